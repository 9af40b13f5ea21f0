package tree

import (
	"iter"

	"github.com/usher/usher/internal/policy/terms"
)

// A Condition is exactly one of AnyOf, AllOf, Not, and a Path with its tests.
type Condition struct {
	At           Position
	AnyOf, AllOf []*Condition
	Not          *Condition

	Path                *Path
	Tests               []Test
	Optional, Immutable bool
}

// Leaves yields each condition within c that has a path, and whether it is negated.
func (c *Condition) Leaves() iter.Seq2[*Condition, bool] {
	return func(yield func(*Condition, bool) bool) { c.leaves(false, yield) }
}

func (c *Condition) leaves(negated bool, yield func(*Condition, bool) bool) bool {
	switch {
	case c.Path != nil:
		return yield(c, negated)
	case c.Not != nil:
		return c.Not.leaves(!negated, yield)
	}
	for _, parts := range [...][]*Condition{c.AnyOf, c.AllOf} {
		for _, part := range parts {
			if !part.leaves(negated, yield) {
				return false
			}
		}
	}
	return true
}

// A Test is one demand on a value.
type Test struct {
	At       Position
	Kind     terms.TestKind
	Operands []*Value
}
