package formula

import (
	"slices"

	"github.com/usher/usher/internal/kube/quantity"
)

// follows reports whether b plainly holds wherever a does.
func follows(a, b *Formula) bool {
	switch {
	case a.key == b.key:
		return true
	case a.test == nil && a.either:
		return !slices.ContainsFunc(a.parts, func(part *Formula) bool { return !follows(part, b) })
	case b.test == nil && !b.either:
		return !slices.ContainsFunc(b.parts, func(part *Formula) bool { return !follows(a, part) })
	case a.test == nil || b.test == nil:
		return slices.ContainsFunc(a.parts, func(part *Formula) bool { return follows(part, b) }) ||
			slices.ContainsFunc(b.parts, func(part *Formula) bool { return follows(a, part) })
	case a.negated:
		return b.negated && b.test.implies(a.test)
	case b.negated:
		return a.test.excludes(b.test)
	}
	return a.test.implies(b.test)
}

func known(facts []*Formula, f *Formula) bool {
	return f.IsTrue() || slices.ContainsFunc(facts, func(fact *Formula) bool { return follows(fact, f) })
}

func (t *test) implies(other *test) bool {
	if other.kind == present || other.kind == hasItems && other.least == 1 {
		proves := func(p *Path) bool { return p.IsUnder(other.path) && (other.kind == present || p.key != other.path.key) }
		if proves(t.path) || slices.ContainsFunc(t.references, proves) {
			return true
		}
	}
	if t.path.key != other.path.key {
		return false
	}
	if slices.ContainsFunc(t.entails, func(f *Formula) bool { return f.key == other.key }) {
		return true
	}
	switch other.kind {
	case hasItems:
		return (t.kind == hasItems || t.kind == some || t.kind == someKey) && max(t.least, 1) >= other.least
	case longAs:
		return t.kind == longAs && t.least >= other.least
	case oneOf:
		return t.isFixed() && other.isFixed() && t.shared(other) == len(t.operands)
	case amount:
		return t.isBound()
	case atLeast, above:
		if !t.isBound() {
			return false
		}
		side, ok := compare(t.operands[0], other.operands[0])
		return ok && (side > 0 || side == 0 && (t.kind == above || other.kind == atLeast))
	case some:
		return t.kind == some && t.item.key == other.item.key && t.least >= other.least &&
			List(t.operands...).key == List(other.operands...).key && follows(t.body, other.body)
	}
	return false
}

func (t *test) excludes(other *test) bool {
	return t.path.key == other.path.key && t.isFixed() && other.isFixed() && t.shared(other) == 0
}

// shared counts the operands that the other test has too.
func (t *test) shared(other *test) (n int) {
	for _, o := range t.operands {
		if slices.ContainsFunc(other.operands, func(its Operand) bool { return its.key == o.key }) {
			n++
		}
	}
	return n
}

func (t *test) isBound() bool { return t.kind == atLeast || t.kind == above }

func compare(a, b Operand) (side int, ok bool) {
	if a.key == b.key {
		return 0, true
	}
	x, isAmount := quantity.Parse(a.text)
	y, alsoAmount := quantity.Parse(b.text)
	if !isAmount || !alsoAmount {
		return 0, false
	}
	return x.Cmp(y), true
}
