package evaluate

import (
	"slices"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// equality is the tests equals, oneOf, noneOf and contains.
func (t test) equality(operands []operand) check {
	schema := t.field.Schema
	if t.Kind == terms.Contains {
		schema = schema.Item()
	}
	set := newValueSet(operands, schema.Shape() == podschema.Quantity)
	must := func(words string) func() string { return func() string { return words + listed(operands) } }
	switch t.Kind {
	case terms.Equals:
		return check{passes: set.has, wanted: must("must be ")}
	case terms.OneOf:
		if len(operands) == 0 {
			return check{passes: set.has, wanted: says("must be in a list that has no items")}
		}
		return check{passes: set.has, wanted: must("must be one of ")}
	case terms.NoneOf:
		return check{passes: func(value *patch.Document) bool { return !set.has(value) }, absentPasses: true, wanted: must("must not be ")}
	}
	return check{
		passes: set.hasItemOf, wanted: must("must be a list that contains "),
		found: func(value *patch.Document) string {
			if value.Kind() != patch.Array {
				return ""
			}
			return "is a list without " + listed(operands)
		},
		wantedOfFound: "must contain it",
		// Whatever else a list holds, it is no further from holding the item.
		excess: func(*patch.Document) (float64, bool) { return 0, operands[0].source == nil },
	}
}

// A valueSet is values to compare with. YAML's guess at a type does not matter: 1 equals
// "1", and where the field is a quantity, 1Gi equals 1024Mi.
type valueSet struct {
	texts   map[string]bool
	amounts []quantity.Amount
	// others are compared one by one: numbers, booleans, lists and objects.
	others []*patch.Document
}

func newValueSet(operands []operand, quantities bool) *valueSet {
	set := &valueSet{texts: make(map[string]bool, len(operands))}
	for _, o := range operands {
		if amount, ok := quantity.Of(o.value); ok && quantities {
			set.amounts = append(set.amounts, amount)
			continue
		}
		if o.value.IsScalar() {
			set.texts[o.text.String()] = true
		}
		if o.value.HasValue() && o.value.Kind() != patch.String {
			set.others = append(set.others, o.value.Clone())
		}
	}
	return set
}

func (s *valueSet) has(value *patch.Document) bool {
	if value.IsScalar() && s.texts[value.Text()] {
		return true
	}
	if len(s.amounts) > 0 {
		if amount, ok := quantity.Of(value); ok && slices.ContainsFunc(s.amounts, func(a quantity.Amount) bool { return amount.Cmp(a) == 0 }) {
			return true
		}
	}
	return slices.ContainsFunc(s.others, func(other *patch.Document) bool {
		if other.IsCollection() && other.Kind() == value.Kind() {
			other = other.Clone() // comparing decodes, and it may be shared
		}
		return other.Equal(value)
	})
}

func (s *valueSet) hasItemOf(list *patch.Document) bool {
	for _, item := range list.Items() {
		if s.has(item) {
			return true
		}
	}
	return false
}
