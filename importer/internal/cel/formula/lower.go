package formula

import (
	"maps"
	"slices"

	"github.com/usher/usher/importer/internal/model"
)

// Lower gives the formula as a condition that is right wherever the facts hold, and is never unresolved there.
func (f *Formula) Lower(items Items, facts ...*Formula) model.Condition {
	return lowering{items: items, facts: And(facts...).partsAs(false)}.lower(f)
}

type lowering struct {
	items Items
	// facts hold wherever the condition matters.
	facts []*Formula
	// ofKey says that the tests are of a map's key, where several alternatives must make one test.
	ofKey bool
}

func (l lowering) with(item *Path, at model.Path) lowering {
	items := Items{}
	maps.Copy(items, l.items)
	items[item.key] = at
	l.items, l.facts = items, slices.DeleteFunc(slices.Clone(l.facts), func(f *Formula) bool { return f.Mentions(item) })
	return l
}

func (l lowering) lower(f *Formula) model.Condition {
	if f.test != nil {
		return l.literal(f)
	}
	parts, done := l.gathered(f), map[int]bool{}
	conditions := make([]model.Condition, len(parts))
	for i, part := range parts {
		if !f.either && part.negated {
			// "Is there, and is not above 5" is "is at most 5".
			if j := slices.IndexFunc(parts, part.test.isDomain); j >= 0 {
				conditions[i], done[i], done[j] = l.withinDomain(part.test), true, true
			} else if j := slices.IndexFunc(parts, part.test.isFloor); j >= 0 {
				conditions[i], done[i], done[j] = l.between(parts[j].test, part.test), true, true
			}
		}
	}
	for i, part := range parts {
		if !done[i] {
			inner, others := l, slices.Delete(slices.Clone(parts), i, i+1)
			inner.facts = beside(l.facts, slices.DeleteFunc(others, (*Formula).leans), -1, f.either)
			conditions[i] = inner.lower(part)
		}
	}
	if f.either {
		return model.Any(conditions...)
	}
	return model.All(conditions...)
}

// leans reports whether the lowering may depend on facts. Such a formula is no fact for its neighbours, or two could lean on each other.
func (f *Formula) leans() bool {
	return f.test == nil || f.test.body != nil || len(f.test.references) > 0 || f.negated && f.test.domain != nil
}

func (t *test) isDomain(f *Formula) bool {
	if t.kind == isTrue {
		return !f.leans() && !f.negated && f.test.kind == present && f.test.path.key == t.path.key
	}
	return t.domain != nil && len(t.references) == 0 && f.key == t.domain.key
}

// isFloor reports a some that asks for fewer of the same items.
func (t *test) isFloor(f *Formula) bool {
	return t.kind == some && f.test != nil && !f.negated && f.test.kind == some && f.test.least < t.least && t.implies(f.test) && f.test.body.key == t.body.key
}

func (l lowering) between(floor, beyond *test) model.Condition {
	return model.Between(model.Int(int64(floor.least)), model.Int(int64(beyond.least-1)), l.list(floor), l.passes(floor))
}

func (l lowering) passes(t *test) func(model.Path) model.Condition {
	return func(item model.Path) model.Condition { return l.with(t.item, item).lower(t.body) }
}

func (l lowering) withinDomain(t *test) model.Condition {
	if t.kind == isTrue {
		return model.Equals(t.path.lower(l.items), model.Bool(false))
	}
	return t.fails(t.path.lower(l.items), values(t.operands, l.items))
}

// gathered makes one test of the patterns for one field.
func (l lowering) gathered(f *Formula) (parts []*Formula) {
	isPattern := func(part *Formula) bool {
		return part.test != nil && part.negated != f.either && And(part.test.needs()...).IsTrue() && (part.test.kind == like || l.ofKey && part.test.isFixed())
	}
	for _, part := range f.parts {
		i := slices.IndexFunc(parts, func(earlier *Formula) bool {
			return isPattern(part) && isPattern(earlier) && earlier.test.path.key == part.test.path.key
		})
		if i < 0 {
			parts = append(parts, part)
			continue
		}
		parts[i] = tested(test{kind: like, path: part.test.path, operands: slices.Concat(parts[i].test.operands, part.test.operands)})
		if part.negated {
			parts[i] = Not(parts[i])
		}
	}
	return parts
}

// literal guards a test with the presence of its references.
func (l lowering) literal(f *Formula) model.Condition {
	t := f.test
	var guards []model.Condition
	for _, need := range t.needs() {
		if !known(l.facts, need) {
			guards = append(guards, l.lower(need))
		}
	}
	if f.negated {
		return model.Implies(model.All(guards...), l.fails(t))
	}
	return model.All(append(guards, l.holds(t))...)
}

func (l lowering) holds(t *test) model.Condition {
	if t.kind == someKey {
		c, _ := l.everyKey(t) // it was tried when the test was made
		return model.Not(c)
	}
	if t.kind != some {
		return t.holds(t.path.lower(l.items), values(t.operands, l.items))
	}
	passes := l.passes(t)
	switch inner := t.body.test; {
	case t.least > 1:
		return model.AtLeast(model.Int(int64(t.least)), l.list(t), passes)
	case inner != nil && !t.body.negated && t.operands == nil && inner.isFixed() && len(inner.operands) == 1 && inner.path.key == t.item.key:
		return model.Contains(l.list(t), inner.operands[0].value(nil))
	}
	return model.Some(l.list(t), passes)
}

func (l lowering) fails(t *test) model.Condition {
	p := t.path.lower(l.items)
	switch {
	case t.kind == someKey:
		return model.Not(l.holds(t))
	case t.kind == some:
		return l.fewer(t)
	case t.domain == nil || known(l.facts, t.domain):
		return t.fails(p, values(t.operands, l.items))
	case t.domain.key == t.path.exists.key:
		return model.Optional(p, t.fails(p, values(t.operands, l.items)))
	}
	return model.Not(l.holds(t))
}

// fewer is the opposite of a some. Of what no item may be, the tests of the last field become what is required, and the others select.
func (l lowering) fewer(t *test) model.Condition {
	if t.least > 1 {
		return model.AtMost(model.Int(int64(t.least-1)), l.list(t), l.passes(t))
	}
	parts := t.body.partsAs(false)
	cut := max(len(parts)-1, 0)
	for cut > 0 && (t.overContainers() || parts[cut-1].sameField(parts[cut])) { // $container has no where
		cut--
	}
	return model.EveryWhere(l.list(t), func(item model.Path) (where, require model.Condition) {
		inner := l.with(t.item, item)
		where = inner.lower(And(parts[:cut]...))
		inner.facts = append(inner.facts, parts[:cut]...)
		return where, inner.lower(Not(And(parts[cut:]...)))
	})
}

// sameField reports whether all tests of both formulas are of one field.
func (f *Formula) sameField(other *Formula) bool {
	all := slices.Concat(f.literals(), other.literals())
	return !slices.ContainsFunc(all, func(one *Formula) bool { return one.test.path.key != all[0].test.path.key })
}

func (l lowering) list(t *test) model.Path {
	if t.operands == nil {
		return t.path.lower(l.items)
	}
	return t.path.lower(l.items).Members(t.operands[0].value(l.items))
}
