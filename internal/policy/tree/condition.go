package tree

import "github.com/usher/usher/internal/policy/terms"

// A Condition is exactly one of AnyOf, AllOf, Not, and a Path with its tests.
type Condition struct {
	At           Position
	AnyOf, AllOf []*Condition
	Not          *Condition

	Path                *Path
	Tests               []Test
	Optional, Immutable bool
	// Items is set for some and every. Path then ends in a step that picks items, and Tests bound their count.
	Items *Items
}

// Items says which items count: those that pass Where and, for every, fail Require.
type Items struct {
	// As is the item's name, with its dollar sign.
	As             string
	Where, Require []*Condition
}

// A Test is one demand on a value or, with OfKeys, on each of its keys.
type Test struct {
	At       Position
	Kind     terms.TestKind
	Operands []*Value
	OfKeys   bool
}
