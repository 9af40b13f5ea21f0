package lower

import (
	"slices"
	"strconv"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
)

func (l *lowering) allOf(syntax []*tree.Condition, role plan.Role, purpose plan.Purpose) *plan.Condition {
	return conditions{lowering: l, role: role, purpose: purpose, demands: role == plan.Required}.join(syntax, false, false)
}

// conditions lowers those of one role.
type conditions struct {
	*lowering
	role    plan.Role
	purpose plan.Purpose
	// These two are as in a leaf, but for its own not.
	demands, inverted bool
}

func (l conditions) condition(syntax *tree.Condition, negated bool) (c *plan.Condition) {
	switch {
	case syntax.Not != nil:
		c = l.condition(syntax.Not, !negated)
	case syntax.AnyOf != nil:
		c = l.join(syntax.AnyOf, !negated, negated)
	case syntax.AllOf != nil:
		c = l.join(syntax.AllOf, negated, negated)
	default:
		leaf := l.leaf(syntax, negated)
		c = &plan.Condition{Leaf: leaf, Level: leaf.Level}
	}
	c.At = syntax.At
	return c
}

// join takes apart the parts that are joined in the same way.
func (l conditions) join(syntax []*tree.Condition, anyOf, negated bool) *plan.Condition {
	joined := &plan.Condition{AnyOf: anyOf}
	for _, s := range syntax {
		part := l.condition(s, negated)
		if joined.Level = max(joined.Level, part.Level); part.Leaf == nil && part.AnyOf == anyOf {
			joined.Parts = append(joined.Parts, part.Parts...)
		} else {
			joined.Parts = append(joined.Parts, part)
		}
	}
	return joined
}

func (l conditions) leaf(syntax *tree.Condition, negated bool) *plan.Leaf {
	first := len(l.Fields)
	leaf := &plan.Leaf{
		At: syntax.At, Field: l.field(syntax.Path, l.purpose), Number: len(l.Leaves), Role: l.role,
		Demands: l.demands, Inverted: l.inverted != negated, Negated: negated, Optional: syntax.Optional, Immutable: syntax.Immutable,
	}
	if l.Leaves = append(l.Leaves, leaf); leaf.Immutable {
		leaf.Field.Purpose |= plan.Freezes
	}
	for _, t := range syntax.Tests {
		l.tests++
		test := plan.Test{At: t.At, Kind: t.Kind, OfKeys: t.OfKeys, Demand: "test " + strconv.Itoa(l.tests)}
		for _, operand := range t.Operands {
			test.Operands = append(test.Operands, l.operand(operand, l.purpose))
		}
		leaf.Tests = append(leaf.Tests, test)
	}
	references := leaf.References()
	leaf.Compares, leaf.TestLevel, leaf.Field.Keys = len(references) > 0, levelOf(references), bannedKeys(leaf)
	if leaf.Level = max(leaf.Field.Level, leaf.TestLevel); syntax.Items != nil {
		l.items(leaf, syntax.Items, first)
	} else {
		leaf.Reads = l.readSince(first)
		leaf.ReadsOld = readsOld(leaf.Reads)
	}
	if l.StandsIn() {
		leaf.Merges = l.Way.Merges && l.role == plan.Required && len(l.named) == 0 && leaf.Field.ChangedBy(l.Way)
		if i := slices.IndexFunc(leaf.Reads, func(f *plan.Field) bool { return !f.ShownBy(l.Way) && (f != leaf.Field || !leaf.Merges) }); i >= 0 {
			leaf.Lacks = leaf.Reads[i]
		}
	}
	return leaf
}

func readsOld(fields []*plan.Field) bool {
	return slices.ContainsFunc(fields, func(f *plan.Field) bool { return f.Absolute.Root == fieldpath.Old })
}

// bannedKeys lists the keys that a leaf rules out, if it asks nothing else.
func bannedKeys(leaf *plan.Leaf) (patterns []string) {
	for _, test := range leaf.Tests {
		if !test.OfKeys || test.Kind != terms.NoneOf && test.Kind != terms.NotLike || leaf.Immutable || len(leaf.References()) > 0 {
			return nil
		}
		for _, operand := range test.Operands {
			patterns = append(patterns, operand.Text.With(""))
		}
	}
	return patterns
}

// readSince lists the plan's fields from this position on, and those of the look-ups that they read.
func (l *lowering) readSince(first int) []*plan.Field {
	fields := slices.Clone(l.Fields[first:])
	for _, lookup := range l.Lookups {
		if slices.ContainsFunc(l.Fields[first:], func(f *plan.Field) bool { return f.Lookup == lookup }) {
			fields = append(fields, slices.DeleteFunc(slices.Clone(lookup.Reads), func(f *plan.Field) bool { return slices.Contains(fields, f) })...)
		}
	}
	return fields
}
