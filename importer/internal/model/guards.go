package model

import (
	"slices"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
)

// withoutGuards drops a test of presence beside a comparison with a reference, which no absent field passes.
// The result may be unresolved where it was false, so this is only for a whole require or where, and stops at a negation.
func (c Condition) withoutGuards(inLookup bool) Condition {
	if c.form == leaf || c.form == every && inLookup || c.negated || len(c.tests) > 0 || len(c.parts) == 0 {
		return c
	}
	parts := slice.Map(c.parts, func(part Condition) Condition { return part.withoutGuards(inLookup) })
	if c.form == every {
		parts[0] = c.parts[0]
	}
	if c.form == allOf {
		parts = slices.DeleteFunc(parts, func(guard Condition) bool {
			return guard.only(terms.Present) && slices.ContainsFunc(c.parts, func(other Condition) bool { return other.needsValue(inLookup) && other.path.Is(guard.path) })
		})
		if len(parts) == 1 {
			return parts[0]
		}
	}
	c.parts = parts
	return c
}

func (c Condition) needsValue(inLookup bool) bool {
	if inLookup { // there, optional is about the reference alone
		if !c.optional || c.isConstant() {
			return false
		}
		c.optional = false
	}
	return c.only(terms.Equals, terms.OneOf, terms.Like, terms.Regex, terms.Min, terms.Max, terms.Above, terms.Below, terms.Contains, terms.Selects) && !c.Reads(fieldpath.Old)
}
