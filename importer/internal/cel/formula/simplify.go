package formula

import (
	"slices"

	"github.com/usher/usher/importer/internal/slice"
)

// A Simplifier shortens formulas without changing what they say. Its zero value is ready.
type Simplifier struct {
	done map[string]*Formula
	// effort counts the comparisons. Past maxEffort, formulas stay as they are.
	effort int
}

const (
	maxEffort = 20_000_000
	maxRounds = 8
)

// Exhausted reports that the simplifier has had too much work, and has stopped.
func (s *Simplifier) Exhausted() bool { return s.effort > maxEffort }

// Simplify returns a formula that says the same wherever the facts hold.
func (s *Simplifier) Simplify(f *Formula, facts ...*Formula) *Formula {
	given := And(facts...)
	key := f.key + given.key
	if done, ok := s.done[key]; ok {
		return done
	}
	for round, before := 0, ""; round < maxRounds && before != f.key; round++ {
		before, f = f.key, s.under(f, given.partsAs(false))
	}
	if s.done == nil {
		s.done = map[string]*Formula{}
	}
	s.done[key] = f
	return f
}

func (s *Simplifier) under(f *Formula, facts []*Formula) *Formula {
	for _, fact := range facts {
		s.effort += 1 + len(f.key)*len(fact.key)/20_000
	}
	switch t := f.test; {
	case s.Exhausted():
		return f
	case known(facts, f):
		return Constant(true)
	case known(facts, Not(f)):
		return Constant(false)
	case t == nil:
		return s.parts(f, facts)
	case t.kind != some:
		return f
	case f.negated:
		return Not(s.under(Not(f), facts))
	}
	// An outer item may have this one's name.
	outer := slices.DeleteFunc(slices.Clone(facts), func(fact *Formula) bool { return fact.Mentions(f.test.item) })
	return f.test.with(s.under(f.test.body, append(outer, HasItems(f.test.path, 1))))
}

// parts simplifies each part for the case that the others do not settle the whole.
func (s *Simplifier) parts(f *Formula, facts []*Formula) *Formula {
	parts := slices.Clone(f.parts)
	for i := range parts {
		parts[i] = s.under(parts[i], beside(facts, parts, i, f.either))
	}
	return factored(join(f.either, parts))
}

// beside adds to the facts what can be assumed of the other parts where one of them matters.
func beside(facts, parts []*Formula, i int, either bool) []*Formula {
	facts = slices.Clone(facts)
	for j, other := range parts {
		if either {
			other = Not(other)
		}
		if j != i && !other.IsFalse() {
			facts = append(facts, other.partsAs(false)...)
		}
	}
	return facts
}

// factored takes out a piece of one part that the others have too, or make redundant.
func factored(f *Formula) *Formula {
	if !f.either && len(f.parts) > 1 {
		return Not(factored(Not(f)))
	}
	for _, part := range f.parts {
		pieces := part.partsAs(false)
		if len(pieces) == 1 {
			continue
		}
		for _, piece := range pieces {
			if slices.ContainsFunc(f.parts, func(other *Formula) bool { return !follows(other, piece) }) {
				continue
			}
			return And(piece, factored(Or(slice.Map(f.parts, func(other *Formula) *Formula {
				return And(slices.DeleteFunc(slices.Clone(other.partsAs(false)), func(one *Formula) bool { return one.key == piece.key })...)
			})...)))
		}
	}
	return f
}

// Always reports whether the formula can be shown to hold wherever the facts do. It tries each test both ways.
func (s *Simplifier) Always(f *Formula, facts ...*Formula) bool {
	return s.always(Implies(And(facts...), f), nil)
}

func (s *Simplifier) always(f *Formula, assumed []*Formula) bool {
	if f = s.Simplify(f, assumed...); f.test != nil || len(f.parts) == 0 || s.Exhausted() {
		return f.IsTrue()
	}
	first := f.literals()[0]
	return s.always(f, append(slices.Clip(assumed), first)) && s.always(f, append(slices.Clip(assumed), Not(first)))
}

// Shortest also drops the tests that make no difference in any case, which takes longer.
func (s *Simplifier) Shortest(f *Formula, facts ...*Formula) *Formula {
	f = s.Simplify(f, facts...)
	for _, literal := range f.literals() {
		for _, holds := range []bool{true, false} {
			shorter := s.Simplify(f.replace(literal.test, holds), facts...)
			if len(shorter.key) < len(f.key) && s.Always(Implies(f, shorter), facts...) && s.Always(Implies(shorter, f), facts...) {
				f = shorter
			}
		}
	}
	return f
}

func (f *Formula) literals() (all []*Formula) {
	if f.test != nil {
		return []*Formula{f}
	}
	for _, part := range f.parts {
		all = append(all, part.literals()...)
	}
	return all
}

func (f *Formula) replace(t *test, holds bool) *Formula {
	switch {
	case f.test == nil:
		return join(f.either, slice.Map(f.parts, func(part *Formula) *Formula { return part.replace(t, holds) }))
	case f.test.key == t.key:
		return Constant(holds != f.negated)
	}
	return f
}
