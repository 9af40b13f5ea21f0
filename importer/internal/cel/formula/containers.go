package formula

import (
	"slices"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/podview"
)

// overContainers reports a some that asks for one container in a list of a pod's.
func (t *test) overContainers() bool {
	names := t.path.Names
	return t.kind == some && t.least == 1 && len(names) == 3 && names[1] == "spec" && podview.IsContainerList(names[2])
}

// PerContainer moves the loops over containers to the outside of what is required, where they can be written as $container.
func (s *Simplifier) PerContainer(required *Formula) *Formula {
	return And(slice.Map(required.partsAs(false), func(f *Formula) *Formula {
		moved, ok := s.intoContainers(Not(f))
		if !ok {
			moved, ok = outOfLoop(Not(f))
		}
		if !ok {
			return f
		}
		return s.Simplify(Not(moved))
	})...)
}

// A breach is a way to fail that is true of some container in one of several lists, or else of the rest.
type breach struct {
	loops []*test
	rest  *Formula
}

// breaches parts the formulas that loop over several lists of containers from the others.
func breaches(all []*Formula) (found []breach, others *Formula) {
	others = Constant(true)
	for _, f := range all {
		b := breach{rest: Constant(false)}
		for _, part := range f.partsAs(true) {
			if part.test != nil && !part.negated && part.test.overContainers() {
				b.loops = append(b.loops, part.test)
			} else {
				b.rest = Or(b.rest, part)
			}
		}
		if len(b.loops) > 1 {
			found = append(found, b)
		} else {
			others = And(others, f)
		}
	}
	return found, others
}

// intoContainers takes "the pod is so, and some container is so" to "some container is so, and its pod is so".
// Of two such loops, one must find every container that the other does.
func (s *Simplifier) intoContainers(failing *Formula) (*Formula, bool) {
	found, others := breaches(failing.partsAs(false))
	if len(found) == 2 && found[0].rest.IsFalse() {
		slices.Reverse(found)
	}
	if len(found) == 0 || len(found) > 2 || slices.ContainsFunc(found[0].loops, func(t *test) bool { return And(others, found[0].rest).Mentions(t.item) }) {
		return nil, false
	}
	narrow := found[0]
	if len(found) == 1 {
		return Or(append(slice.Map(narrow.loops, func(t *test) *Formula { return t.with(And(others, t.body)) }), And(others, narrow.rest))...), true
	}
	wide := found[1]
	if !wide.rest.IsFalse() || !slices.EqualFunc(narrow.loops, wide.loops, func(a, b *test) bool { return a.item.key == b.item.key && s.Always(b.body, a.body) }) {
		return nil, false
	}
	var all []*Formula
	for i, t := range wide.loops {
		all = append(all, t.with(And(others, Or(narrow.rest, narrow.loops[i].body), t.body)))
	}
	return Or(all...), true
}

// outOfLoop takes "some volume has some container" to "some container has some volume".
func outOfLoop(failing *Formula) (*Formula, bool) {
	outer := failing.test
	if outer == nil || failing.negated || outer.kind != some || outer.least > 1 || outer.overContainers() {
		return nil, false
	}
	found, others := breaches(outer.body.partsAs(false))
	if len(found) != 1 || !found[0].rest.IsFalse() || slices.ContainsFunc(found[0].loops, func(t *test) bool { return outer.path.IsUnder(t.item) || others.Mentions(t.item) }) {
		return nil, false
	}
	return Or(slice.Map(found[0].loops, func(t *test) *Formula { return t.with(outer.with(And(others, t.body))) })...), true
}
