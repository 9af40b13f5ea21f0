package plan

import (
	"slices"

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
	// Items is set for some and every. Field then picks items, and Tests bound the number of those that count.
	Items *Items

	// Demands says that the nearest key above it is require, where every item of a [*] must pass. In a where, some item must.
	Demands bool
	// Inverted says that an object which passes its tests is further from meeting the whole condition, as under not.
	Inverted bool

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

// Items says which items count: those that pass Where and, if there is a Require, fail that.
type Items struct {
	Where, Require *Condition
	// Level is that of what reads the item.
	Level Level
	// Own are the values that it reads of an item, and Given those from outside. An old violation is known again by them.
	Own, Given []*Field
}

// AsksOfEach reports whether the leaf is an every, under no not.
func (l *Leaf) AsksOfEach() bool { return l.Items != nil && l.Items.Require != nil && !l.Negated }

// A Role is the part of a rule that a condition is in.
type Role uint8

// A control's Unless counts as InException.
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
	// OfKeys makes it a test of each of the value's keys.
	OfKeys bool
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

// Leaves lists those within the conditions. A some or an every is one leaf.
func Leaves(conditions ...*Condition) (all []*Leaf) {
	for _, c := range conditions {
		if all = append(all, Leaves(c.Parts...)...); c.Leaf != nil {
			all = append(all, c.Leaf)
		}
	}
	return all
}

// AllLeaves is [Leaves] with those within each some and every.
func AllLeaves(conditions ...*Condition) (all []*Leaf) {
	for _, l := range Leaves(conditions...) {
		if all = append(all, l); l.Items != nil {
			all = append(all, AllLeaves(l.Items.Where)...)
		}
		if l.Items != nil && l.Items.Require != nil {
			all = append(all, AllLeaves(l.Items.Require)...)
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

// References lists those in the leaf's operands.
func (l *Leaf) References() (all []*Reference) {
	for _, test := range l.Tests {
		for _, operand := range test.Operands {
			all = append(all, operand.References()...)
		}
	}
	return all
}

// Inputs lists the references in the leaf's operands and names that read no item of a some or an every.
func (l *Leaf) Inputs() []*Reference {
	all := l.References()
	for _, computed := range l.Field.Computed {
		all = append(all, computed.Name.References()...)
	}
	return slices.DeleteFunc(all, func(r *Reference) bool { return r.Field.Level > PerItem })
}
