package evaluate

import (
	"strconv"
	"strings"

	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// These bound the memory of text that is split into a list, and the time of a replacement.
const (
	maxListItems    = 50_000
	maxReplacedText = 16 << 10
)

// convert takes the value through each conversion in turn. Listed says that the rule expects a list.
func (p *pass) convert(r *resolved, all terms.Conversions, listed bool) {
	for _, c := range all {
		var wanted string
		switch isList := r.value.Kind() == patch.Array; {
		case c.Kind == terms.AsValue:
		case c.Kind == terms.AsList:
			r.value, wanted = listValue(r.value)
			listed = true
		case isList && (listed || c.Kind != terms.AsNumber):
			r.value, wanted = p.convertItems(c, r.value)
		default:
			r.value, wanted = convertOne(c, r.value)
		}
		if wanted != "" {
			r.refuse(wanted)
			return
		}
	}
}

// These return what the value must be, if it cannot be converted.

func convertOne(c terms.Conversion, value *patch.Document) (_ *patch.Document, wanted string) {
	switch {
	case c.Kind == terms.AsNumber:
		if number := numberValue(value); number != nil {
			return number, ""
		}
		return nil, "must be a number, since the rule uses it as one"
	case value.IsCollection():
		return nil, "must be text or a list of texts, since the rule uses it in " + string(c.Kind)
	case c.Kind == terms.Replace && len(value.Text()) > maxReplacedText:
		return nil, "must have at most 16 KiB of text, since the rule uses it in replace"
	}
	return plan.Text(c.OfText(value.Text())), ""
}

func (p *pass) convertItems(c terms.Conversion, list *patch.Document) (_ *patch.Document, wanted string) {
	converted, size := constant("[]"), 0
	for _, item := range list.Items() {
		if p.check(p.ctx.Err()); p.err != nil { // one replacement can take long
			break
		}
		if item.HasValue() {
			if item, wanted = convertOne(c, item); wanted != "" {
				return nil, wanted
			}
		}
		if size += len(item.Text()); size > maxWritten || converted.Len() == maxListItems {
			return nil, "must have at most 50,000 items that come to 3 MiB, since the rule converts each"
		}
		_ = converted.Append(item) // it is a list
	}
	return converted, ""
}

func listValue(value *patch.Document) (_ *patch.Document, wanted string) {
	switch value.Kind() {
	case patch.Array:
		return value, ""
	case patch.Object:
		return nil, "must be text or a list, since the rule uses it as a list"
	}
	var items []*patch.Document
	for item := range itemsIn(value.Text()) {
		if items = append(items, plan.Text(item)); len(items) > maxListItems {
			return nil, "must have at most 50,000 items, since the rule uses it as a list"
		}
	}
	return listOf(items), ""
}

// numberValue returns nil for a value that is not a number, and does not spell one.
func numberValue(value *patch.Document) *patch.Document {
	text := strings.TrimSpace(value.Text())
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return constant(strconv.FormatInt(whole, 10))
	}
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return nil
	}
	if number, err := patch.Parse(text); err == nil && number.Kind() == patch.Number {
		return number
	}
	return nil
}
