package model

import (
	"slices"
	"strconv"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
)

// Narrowed moves what a some asks of each object of a listed look-up into a look-up's own where, which can use an
// index and is not limited by the number of the other objects. It drops the look-ups that nothing reads.
func (r Rule) Narrowed() Rule {
	if len(r.Lookups) == 0 {
		return r
	}
	listed := r.Lookups
	r.Lookups = slices.Clone(listed)
	var narrow func(c Condition) Condition
	narrow = func(c Condition) Condition {
		c.parts = slice.Map(c.parts, narrow)
		i := slices.IndexFunc(listed, func(l Lookup) bool { return len(l.Name.parts) == 0 && Found(l.As).Is(c.path) })
		if c.form <= leaf || i < 0 {
			return c
		}
		where := c.parts[0]
		if c.form == every {
			where = All(where, Not(c.parts[1]))
		}
		where, ok := where.onOther(c.item, nil)
		if !ok {
			return c
		}
		found := Found(r.lookUp(listed[i], where))
		result := Present(found)
		if len(c.tests) > 0 {
			result = Condition{form: leaf, path: found, tests: c.tests}
		}
		if c.negated != (c.form == every) {
			return Not(result).counting()
		}
		return result
	}
	r.Match.Where = narrow(r.Match.Where)
	if required, ok := r.Verb.(Require); ok {
		r.Verb = Require{narrow(required.Condition)}
	}
	r.Except = slice.Map(r.Except, func(e Exception) Exception {
		e.Where = narrow(e.Where)
		return e
	})
	for i, l := range slices.Backward(r.Lookups) {
		if !r.mentions("$lookup." + l.As) {
			r.Lookups = slices.Delete(r.Lookups, i, i+1)
		}
	}
	return r
}

// lookUp returns the name of a look-up that is narrower than l by where.
func (r *Rule) lookUp(l Lookup, where Condition) string {
	base := l.As + "-found"
	l.Where = All(l.Where, where)
	for n := 2; ; n++ {
		if l.As = base; n > 2 {
			l.As += strconv.Itoa(n - 1)
		}
		switch i := slices.IndexFunc(r.Lookups, func(known Lookup) bool { return known.As == l.As }); {
		case i < 0:
			r.Lookups = append(r.Lookups, l)
			return l.As
		case r.Lookups[i].Where.Same(l.Where):
			return l.As
		}
	}
}

// onOther rewrites a condition on an item as one on the other object of a look-up, if it tests
// nothing else and refers to no item. A reference that has no value then matches nothing.
func (c Condition) onOther(it *item, inner []*item) (Condition, bool) {
	ok := true
	if c.form >= leaf {
		references := slices.Collect(List(slices.Concat(slice.Map(c.tests, func(t test) []Value { return t.operands })...)...).paths())
		ok = (c.path.item == it || slices.Contains(inner, c.path.item)) && len(slices.Collect(c.path.paths())) == 1 &&
			!slices.ContainsFunc(references, func(p Path) bool { return p.root == fieldpath.Named })
		if c.path.item == it {
			c.path.root, c.path.item = fieldpath.Object, nil
		}
		if c.optional = c.optional || len(references) > 0; c.form > leaf {
			inner = append(slices.Clip(inner), c.item)
		} else if c.path.IsZero() {
			return Truth(c.only("present")), c.tests[0].isPresence()
		}
	}
	c.parts = slice.Map(c.parts, func(part Condition) Condition {
		moved, fits := part.onOther(it, inner)
		ok = ok && fits
		return moved
	})
	return c, ok
}
