package evaluate

import (
	"slices"

	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
)

// A truth is ordered so that allOf is the least of its parts, and anyOf the greatest.
type truth uint8

const (
	no truth = iota
	// unresolved is neither: a value that the condition needs is missing.
	unresolved
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// A stance is what a condition is for.
type stance uint8

const (
	// requiring wants every item of a [*] to pass.
	requiring stance = iota
	// The others want some item to pass. They are a match's, an exception's and a look-up's.
	selecting
	exempting
	finding
)

// A condition is a leaf, or parts of which any or all must hold. Every not has been
// moved down into the leaves, so that a failure can be told leaf by leaf.
type condition struct {
	leaf  *leaf
	parts []*condition
	anyOf bool
	level analyse.Level
}

// conjuncts compiles conditions that must all hold, and takes apart those that are an allOf.
func (c *compiler) conjuncts(syntax []*tree.Condition, stance stance) []*condition {
	return c.join(syntax, false, stance, false).parts
}

func (c *compiler) condition(syntax *tree.Condition, stance stance, negated bool) *condition {
	switch {
	case syntax.Not != nil:
		return c.condition(syntax.Not, stance, !negated)
	case syntax.AnyOf != nil:
		return c.join(syntax.AnyOf, !negated, stance, negated)
	case syntax.AllOf != nil:
		return c.join(syntax.AllOf, negated, stance, negated)
	}
	l := c.leaf(syntax, stance, negated)
	return &condition{leaf: l, level: l.level}
}

func (c *compiler) join(syntax []*tree.Condition, anyOf bool, stance stance, negated bool) *condition {
	joined := &condition{anyOf: anyOf}
	for _, s := range syntax {
		part := c.condition(s, stance, negated)
		if joined.level = max(joined.level, part.level); part.leaf == nil && part.anyOf == anyOf {
			joined.parts = append(joined.parts, part.parts...)
		} else {
			joined.parts = append(joined.parts, part)
		}
	}
	return joined
}

func (c *condition) truth(p *pass, at *binding) truth {
	if c.leaf != nil {
		return c.leaf.truth(p, at)
	}
	result := truthOf(!c.anyOf)
	for _, part := range c.parts {
		if c.anyOf {
			result = max(result, part.truth(p, at))
		} else {
			result = min(result, part.truth(p, at))
		}
		if result == truthOf(c.anyOf) {
			break
		}
	}
	return result
}

// maxCauses bounds the faults that are kept of one leaf within a larger condition.
const maxCauses = 32

// faults lists why a condition that does not hold fails. The first fault of each leaf
// is to be shown, after the words that join it to those before.
func (c *condition) faults(p *pass, at *binding, joiner string) (all []fault) {
	if c.leaf != nil {
		c.leaf.faults(p, at, func(faults ...fault) bool {
			if len(all) == 0 {
				faults[0].joiner = joiner
			}
			if all = append(all, faults...); len(all) > maxCauses {
				all[maxCauses].demand = "" // too many to know again
			}
			return len(all) <= maxCauses
		})
		return all
	}
	for _, part := range c.parts {
		if part.truth(p, at) == yes {
			continue
		}
		all = append(all, part.faults(p, at, joiner)...)
		if joiner = ", and "; c.anyOf {
			joiner = "; or else "
		}
	}
	return all
}

// whyNot tells a trace why a condition does not hold.
func (c *condition) whyNot(p *pass, at *binding) string {
	faults := slices.DeleteFunc(c.faults(p, at, " "), func(f fault) bool { return f.reported })
	if len(faults) == 0 {
		return "a look-up has no answer"
	}
	field, message := p.word(faults)
	return field + " " + message
}
