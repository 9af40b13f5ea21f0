package plan

import (
	"github.com/usher/usher/internal/policy/terms"
)

// A Condition is a leaf, or parts of which any or all must hold. Every not has been
// moved down into the leaves, so that a failure can be told leaf by leaf.
type Condition struct {
	At    terms.Position
	Leaf  *Leaf
	Parts []*Condition
	AnyOf bool
	Level Level
}

// A Leaf is a field, and tests of what is there.
type Leaf struct {
	At    terms.Position
	Field *Field
	Tests []Test
	// Number is its position among the plan's leaves.
	Number int
	// Level is that of the whole leaf, and TestLevel that of its operands.
	Level, TestLevel Level
	Role             Role

	Negated, Optional, Immutable bool
	// Compares says that an operand has a reference.
	Compares bool

	// Reads are the fields that it depends on, its own first.
	Reads    []*Field
	ReadsOld bool
	// Lacks is one of them that a stand-in for the object does not show.
	Lacks *Field
	// Merges says that the field keeps its stored value unless the request carries one.
	Merges bool
}

// A Role is what a condition is for.
type Role uint8

// Under Required, every item of a [*] must pass. The others want some item to pass.
const (
	Required Role = iota
	InMatch
	InException
	InLookup
)

// A Test is one demand on a value.
type Test struct {
	At       terms.Position
	Kind     terms.TestKind
	Operands []Operand
	// Demand tells it from the plan's other tests, which is how an old violation is known again.
	Demand string
}

// An Operand is a value to compare with. Text is a scalar as it was spelled, so that 1.10 keeps its zero.
type Operand struct {
	*Value
	Text Template
}

// References lists those in all of the operand's strings.
func (o Operand) References() []*Reference {
	all := o.Text.References()
	for _, slot := range o.Slots {
		all = append(all, slot.Text.References()...)
	}
	return all
}

// Leaves lists those within the conditions.
func Leaves(conditions ...*Condition) (all []*Leaf) {
	for _, c := range conditions {
		if all = append(all, Leaves(c.Parts...)...); c.Leaf != nil {
			all = append(all, c.Leaf)
		}
	}
	return all
}

// Reads lists the fields that the conditions depend on.
func Reads(conditions ...*Condition) (all []*Field) {
	for _, l := range Leaves(conditions...) {
		all = append(all, l.Reads...)
	}
	return all
}
