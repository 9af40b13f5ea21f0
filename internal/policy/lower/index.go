package lower

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
)

// indexFor returns the equals test by which a look-up's list is best asked for, if it has one.
func indexFor(where *plan.Condition) (index *fieldpath.Path, key plan.Operand) {
	for _, leaf := range mustPass(where) {
		// An index goes by spelling, and a quantity has many.
		if slices.ContainsFunc(leaf.Field.Absolute.Steps, fieldpath.Step.IsComputed) || leaf.Field.Schema.Shape() == podschema.Quantity {
			continue
		}
		for _, test := range leaf.Tests {
			if test.Kind != terms.Equals || test.OfKeys || leaf.TestLevel > plan.PerItem {
				continue
			}
			switch operand := test.Operands[0]; {
			case len(operand.References()) > 0:
				return &leaf.Field.Absolute, operand
			// A constant picks out less, and YAML may have spelled it otherwise than JSON does.
			case index == nil && !leaf.Optional && operand.Document.Text() == operand.Text.With(""):
				index, key = &leaf.Field.Absolute, operand
			}
		}
	}
	return index, key
}

// mustPass lists the leaves that some value passes in every object which meets all of where.
func mustPass(where *plan.Condition) (all []*plan.Leaf) {
	for _, c := range where.Parts {
		switch leaf := c.Leaf; {
		case leaf == nil || leaf.Negated:
		case leaf.Items == nil:
			all = append(all, leaf)
		case leaf.Tests[0].Kind == terms.CountMin && !leaf.Compares && !quantity.IsZero(leaf.Tests[0].Operands[0].Document):
			all = append(all, mustPass(leaf.Items.Where)...)
		}
	}
	return all
}
