package rules

import (
	"strconv"
	"strings"

	"github.com/usher/usher/internal/podschema"
	"github.com/usher/usher/internal/quantity"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// A literal is a value to compare with. YAML's guess at its type does not matter:
// 1 equals "1", and where the field is a quantity, 1Gi equals 1024Mi.
type literal struct {
	value    *patch.Document
	spelling string
	amount   *quantity.Amount
}

type literals []literal

func readLiterals(schema podschema.Type, values ...yamlform.Value) literals {
	all := make(literals, len(values))
	for i, v := range values {
		l := &all[i]
		if l.value = v.Document(); l.value.Kind() == patch.Null {
			v.Fail("%s has no value; to ask for an absent field, write present: false", v.Key())
		}
		if v.IsScalar() {
			l.spelling = v.Text()
		}
		if amount, ok := quantity.Of(l.value); ok && schema.Shape() == podschema.Quantity {
			l.amount = &amount
		}
	}
	return all
}

func (all literals) has(value *patch.Document) bool {
	for _, l := range all {
		if l.equals(value) {
			return true
		}
	}
	return false
}

func (all literals) inList(list *patch.Document) bool {
	for _, item := range list.Items() {
		if all.has(item) {
			return true
		}
	}
	return false
}

func (l literal) equals(value *patch.Document) bool {
	switch {
	case l.amount != nil:
		amount, ok := quantity.Of(value)
		return ok && amount.Cmp(*l.amount) == 0
	case l.value.Kind() >= patch.Array:
		return l.value.Clone().Equal(value) // comparing decodes, and the literal is shared
	case value.Kind() <= patch.Null || value.Kind() >= patch.Array:
		return false
	}
	return value.Text() == l.spelling || l.value.Equal(value)
}

func (all literals) String() string {
	texts := make([]string, len(all))
	for i, l := range all {
		switch _, isAmount := quantity.Parse(l.spelling); {
		case l.value.Kind() >= patch.Array:
			texts[i] = string(l.value.JSON())
		case isAmount || l.spelling == "true" || l.spelling == "false":
			texts[i] = l.spelling
		default:
			texts[i] = strconv.Quote(l.spelling)
		}
	}
	return strings.Join(texts, ", ")
}
