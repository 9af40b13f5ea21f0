package model

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/wildcard"
)

// Simplify takes out of each part what the parts beside it have settled, and what all alternatives share it says once.
// It takes a field that is counted for a list or a map, and $old to be there.
func Simplify(c Condition) Condition { return c.given(nil) }

// SimplifyGiven is Simplify for a condition that is only asked where known holds.
func SimplifyGiven(known, c Condition) Condition { return c.given(known.facts()) }

// Same reports whether two conditions are written alike.
func (c Condition) Same(other Condition) bool {
	return c.form == other.form && c.negated == other.negated && len(c.parts) == len(other.parts) && len(c.tests) == len(other.tests) &&
		len(c.path.steps) == len(other.path.steps) && (len(c.tests) == 0 || c.tests[0].kind == other.tests[0].kind) && c.key() == other.key()
}

func (c Condition) given(facts []Condition) Condition {
	switch c.form {
	case leaf:
		return c.leafGiven(facts)
	case every, some:
		return c.itemsGiven(facts)
	}
	parts, shown := slices.Clone(c.parts), make([][]Condition, len(c.parts))
	show := func(i int) {
		if shown[i] = parts[i].facts(); c.form == anyOf {
			shown[i] = Not(parts[i]).facts()
		}
	}
	for i := range parts {
		show(i)
	}
	for i := range parts {
		shown[i] = nil
		parts[i] = parts[i].given(slices.Concat(facts, slices.Concat(shown...)))
		show(i)
	}
	if c.form == allOf {
		return All(parts...).unguarded().factored()
	}
	return Any(parts...).unguarded().factored()
}

// unguarded drops a test of presence if another part settles the whole for a field that is absent.
func (c Condition) unguarded() Condition {
	if c.form >= leaf {
		return c
	}
	for i, guard := range c.parts {
		absent := Absent(guard.path)
		if guard.form != leaf || !guard.Same(absent) && !guard.Same(Not(absent)) || guard.Same(absent) != (c.form == anyOf) {
			continue
		}
		rest := slices.Delete(slices.Clone(c.parts), i, i+1)
		if slices.ContainsFunc(rest, func(part Condition) bool { return part.given(absent.facts()).Same(Truth(c.form == anyOf)) }) {
			if c.form == allOf {
				return All(rest...).unguarded()
			}
			return Any(rest...).unguarded()
		}
	}
	return c
}

// factored makes "a and (b or c)" of "a and b, or a and c", and likewise the other way round.
func (c Condition) factored() Condition {
	if c.form >= leaf || len(c.parts) < 2 || len(c.parts) > 8 {
		return c
	}
	inner, joinInner, joinOuter := allOf, All, Any
	if c.form == allOf {
		inner, joinInner, joinOuter = anyOf, Any, All
	}
	if slices.ContainsFunc(c.parts, func(part Condition) bool { return part.form != inner }) {
		return c
	}
	shared := slices.DeleteFunc(slices.Clone(c.parts[0].parts), func(one Condition) bool {
		return slices.ContainsFunc(c.parts[1:], func(part Condition) bool { return !slices.ContainsFunc(part.parts, one.Same) })
	})
	if len(shared) == 0 {
		return c
	}
	return joinInner(append(shared, joinOuter(slice.Map(c.parts, func(part Condition) Condition {
		return joinInner(slices.DeleteFunc(slices.Clone(part.parts), func(one Condition) bool { return slices.ContainsFunc(shared, one.Same) })...)
	})...))...)
}

// facts are the parts of a true condition that say something of one field. A test with a reference is none, since it may be unresolved.
func (c Condition) facts() (facts []Condition) {
	for _, part := range c.conjuncts() {
		switch part = part.counting(); {
		case part.form < leaf || part.path.skipsContainers() || part.hasReference():
		case part.form == leaf && !part.negated && !part.optional:
			for i := range part.tests {
				facts = append(facts, Condition{form: leaf, path: part.path, tests: part.tests[i : i+1]})
			}
		default:
			facts = append(facts, part)
		}
	}
	return facts
}

func (c Condition) hasReference() bool {
	return slices.ContainsFunc(c.parts, Condition.hasReference) || len(slices.Collect(c.path.paths())) > 1 ||
		slices.ContainsFunc(c.tests, func(t test) bool { return len(slices.Collect(List(t.operands...).paths())) > 0 })
}

// counting says the opposite of a count as a count.
func (c Condition) counting() Condition {
	plain := c
	plain.negated = false
	if !c.negated || !plain.only(terms.CountMin, terms.CountMax) || c.path.skipsContainers() {
		return c
	}
	text, _ := c.tests[0].operands[0].Literal()
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err != nil:
		return c
	case plain.only(terms.CountMax):
		return CountMin(c.path, Int(n+1))
	case n < 1:
		return Truth(false)
	default:
		return CountMax(c.path, Int(n-1))
	}
}

func (c Condition) leafGiven(facts []Condition) Condition {
	if c = c.counting(); !c.isConstant() || c.path.skipsContainers() {
		return c
	}
	if holds, known := c.settledBy(facts); known {
		return Truth(holds)
	}
	parts := slice.Map(c.tests, func(t test) Condition {
		one := Condition{form: leaf, path: c.path, tests: []test{t}}
		if holds, known := one.settledBy(facts); known {
			return Truth(holds)
		}
		return one
	})
	result := All(parts...)
	if absent, known := Absent(c.path).settledBy(facts); c.optional && (absent || !known) {
		result = Optional(c.path, result)
	}
	if c.negated {
		return Not(result).counting()
	}
	return result
}

func (c Condition) itemsGiven(facts []Condition) Condition {
	if holds, known := c.settledBy(facts); known {
		return Truth(holds)
	}
	where := c.parts[0].given(facts)
	var result Condition
	switch {
	case len(c.tests) > 0:
		return c
	case c.form == some && c.negated && Not(where).form == every:
		return everyOf(c.item, Truth(true), Not(where))
	case c.form == some:
		result = someOf(c.item, where).containing()
	case where.only(terms.Present):
		result = everyOf(c.item, Truth(true), Implies(where, c.parts[1]).given(facts))
	default:
		result = everyOf(c.item, where, c.parts[1].given(slices.Concat(facts, where.facts())))
	}
	if c.negated {
		return Not(result)
	}
	return result
}

// containing writes "some item is x" as contains.
func (c Condition) containing() Condition {
	if c.form != some || c.path.Many() || c.path.picksItems() {
		return c
	}
	if where := c.parts[0]; where.only(terms.Equals) && where.isConstant() && where.path.item == c.item && len(where.path.steps) == 0 {
		return Contains(c.path, where.tests[0].operands[0])
	}
	return c
}

// settledBy gives the truth of a leaf, a some or an every, if one of the facts decides it.
func (c Condition) settledBy(facts []Condition) (holds, known bool) {
	for _, fact := range facts {
		same := fact.path.leadsTo(c.path) && len(fact.path.steps) == len(c.path.steps)
		passesAbsent, sure := fact.whenAbsent()
		switch filled := sure && !passesAbsent; {
		case fact.only(terms.Absent) && fact.path.leadsTo(c.path), same && c.form > leaf && fact.counts(terms.CountMax, "0"):
			holds, known = c.whenAbsent()
		case filled && c.only(terms.Absent, terms.Present) && c.path.leadsTo(fact.path) && !c.path.isLimit():
			holds, known = c.only(terms.Present), true
		case filled && (same && (fact.form > leaf || fact.only(terms.Contains)) || !same && c.path.leadsTo(fact.path)) &&
			(c.counts(terms.CountMin, "1") || c.counts(terms.CountMax, "0")):
			holds, known = c.only(terms.CountMin), true
		case !same:
		case c.Same(fact):
			holds, known = true, true
		case Not(c).counting().Same(fact) || Not(fact).counting().Same(c):
			holds, known = false, true
		case fact.only(terms.Equals, terms.OneOf):
			holds, known = c.holdsForEach(fact.tests[0].operands)
		case c.only(terms.Equals, terms.OneOf, terms.NoneOf):
			possible, sure := fact.holdsForEach(c.tests[0].operands)
			holds, known = c.only(terms.NoneOf), sure && !possible
		}
		if known {
			return holds, true
		}
	}
	return false, false
}

func (c Condition) counts(bound terms.TestKind, n string) bool {
	return c.only(bound) && c.tests[0].operands[0].key() == scalar("!!int", n).key()
}

// holdsForEach gives a leaf's truth for a field with one of these values, if that is the same for all.
func (c Condition) holdsForEach(values []Value) (holds, known bool) {
	for i, v := range values {
		text, literal := v.Literal()
		if _, amount := quantity.Parse(text); !literal || amount || c.form != leaf { // an amount has many spellings
			return false, false
		}
		passes := true
		for _, t := range c.tests {
			one, sure := t.passes(text)
			if passes = passes && one; !sure {
				return false, false
			}
		}
		if i > 0 && holds != (passes != c.negated) {
			return false, false
		}
		holds = passes != c.negated
	}
	return holds, true
}

func (t test) passes(text string) (passes, known bool) {
	found := false
	for _, operand := range t.operands {
		written, literal := operand.Literal()
		switch {
		case t.ofKeys:
			return false, false
		case t.kind == terms.Like || t.kind == terms.NotLike:
			pattern := ""
			for _, p := range operand.parts {
				if pattern += p.text; p.wildcard != 0 {
					pattern += "*"
				} else if p.text == "" {
					return false, false
				}
			}
			found = found || wildcard.Parse(pattern).Matches(text)
		case literal && t.kind == terms.Regex:
			found, _ = regexp.MatchString("^(?:"+written+")$", text) // one that does not compile does not load either
		case literal && slices.Contains([]terms.TestKind{terms.Equals, terms.OneOf, terms.NoneOf}, t.kind):
			found = found || written == text
		default:
			return false, false
		}
	}
	return found != (t.kind == terms.NoneOf || t.kind == terms.NotLike || t.kind == terms.Present), true
}

// leadsTo reports whether the other path is this one, or goes on from it, by steps that each name one place.
func (p Path) leadsTo(other Path) bool {
	return p.root == other.root && p.item == other.item && len(p.steps) <= len(other.steps) && !other.has(fieldpath.Select) &&
		slices.EqualFunc(p.steps, other.steps[:len(p.steps)], func(a, b step) bool {
			return a.kind == b.kind && a.index == b.index && slices.Equal(a.name.parts, b.name.parts)
		})
}

// Is reports whether two paths are the same.
func (p Path) Is(other Path) bool { return p.item == other.item && p.String() == other.String() }

// Beyond returns what the second condition asks beyond the first, if it has every part of the first.
func Beyond(first, second Condition) (Condition, bool) {
	rest := slices.DeleteFunc(slices.Clone(second.conjuncts()), func(c Condition) bool { return slices.ContainsFunc(first.conjuncts(), c.Same) })
	return All(rest...), len(rest)+len(first.conjuncts()) == len(second.conjuncts())
}

// Exceeds reports a condition with more than so many parts, as it would be written. It stops counting there.
func (c Condition) Exceeds(most int) bool { return c.room(most) < 0 }

func (c Condition) room(left int) int {
	for _, part := range c.parts {
		if left = part.room(left - 1); left < 0 {
			break
		}
	}
	return left
}
