package evaluate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// An operand is a value that a test compares with.
type operand struct {
	// value may be shared between requests: clone a collection before reading it.
	value *patch.Document
	// text is a scalar's spelling.
	text expansion
	// source is set if a request gave the value, or a part of it.
	source *resolved
	// shown is the operand in a message.
	shown func() string
}

// operands needs no pass for a constant. With spread, a reference to a list gives its items.
func (p *pass) operands(form plan.Operand, at *binding, spread bool) ([]operand, *fault) {
	if whole := form.Text.Whole(); whole != nil {
		from := p.resolve(whole, at)
		if from.fault != nil {
			return nil, from.fault
		}
		return p.operandsFrom(&from, spread), nil
	}
	if form.Document.IsCollection() {
		return p.collection(form, at)
	}
	text, unresolved := p.expand(form.Text, at)
	if unresolved != nil {
		return nil, unresolved
	}
	o := operand{value: form.Document, text: text, source: text.source(), shown: func() string { return text.shown(p) }}
	if o.source != nil || o.value.Kind() == patch.String {
		o.value = plan.Text(text.String())
	}
	return []operand{o}, nil
}

func (p *pass) collection(form plan.Operand, at *binding) ([]operand, *fault) {
	o := operand{value: form.Document}
	o.shown = func() string { return string(form.Document.JSON()) }
	if len(form.Slots) > 0 {
		o.value = o.value.Clone()
		// Where a value may have to be hidden, a message has the references in its place.
		if !p.isSecret() && !slices.ContainsFunc(form.References(), func(r *plan.Reference) bool { return r.Field.Lookup != nil }) {
			o.shown = func() string { return shorten(string(o.value.JSON())) }
		}
	}
	for i := range form.Slots {
		filling, unresolved := p.fill(&form.Slots[i], at)
		if unresolved != nil {
			return nil, unresolved
		}
		p.put(&form.Slots[i], o.value, filling)
	}
	return []operand{o}, nil
}

func (p *pass) operandsFrom(from *resolved, spread bool) []operand {
	of := func(value, source *patch.Document) operand {
		return operand{value: value, text: expansion{{value.Text(), from}}, source: from, shown: func() string {
			switch {
			case p.hides(from.origin, source):
				return hidden
			case value.IsCollection():
				return shorten(string(value.JSON()))
			}
			return shorten(value.Text())
		}}
	}
	if !spread || from.value.Kind() != patch.Array {
		return []operand{of(from.value, from.At)}
	}
	all := make([]operand, from.value.Len())
	for i, item := range from.value.Items() {
		if all[i] = of(item, from.At); from.sources != nil {
			all[i] = of(item, from.sources[i])
		}
	}
	return all
}

// quoted is the operand in a message, in quotes if it is text.
func (o operand) quoted() string {
	text := o.shown()
	if _, isAmount := quantity.Parse(text); isAmount || text == "true" || text == "false" || text == hidden || o.value.IsCollection() {
		return text
	}
	return strconv.Quote(text)
}

// listed names operands in a message: all of a policy's own, and the first of a request's.
func listed(operands []operand) string {
	const most = 20
	var texts []string
	for i, o := range operands {
		if i >= most && o.source != nil {
			texts = append(texts, "and "+strconv.Itoa(len(operands)-i)+" more")
			break
		}
		texts = append(texts, o.quoted())
	}
	if len(texts) == 0 {
		return "an empty list"
	}
	return strings.Join(texts, ", ")
}
