package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// excuseOld turns into warnings the denials that the old object had too, so that an
// object from before the rule can still be labelled, scaled down and deleted.
func (s *scope) excuseOld() {
	if s.call.Operation != target.Update || len(s.violations) == 0 {
		return
	}
	rolling := podview.TemplateChanging(s.call.Request)
	var current []*violation
	for i, v := range s.violations {
		if v.action == dispatch.Deny && !v.strict && (!rolling || !v.inTemplate) {
			current = append(current, &s.violations[i])
		}
	}
	if len(current) == 0 {
		return
	}
	earlier := s.denialsOf(s.call.OldObject, rolling)
	if !s.rule.mutates && slices.ContainsFunc(current, func(v *violation) bool { return earlier[v.identity()] == nil }) {
		// What the policy's own mutations bring about is not this update's fault either.
		mutated, err := s.call.MutatedOldObject(s.ctx)
		s.check(err)
		more := s.denialsOf(mutated, rolling)
		maps.Copy(more, earlier)
		earlier = more
	}
	note := "; allowed since this update makes it no worse"
	if s.rule.podRule && slices.ContainsFunc(s.rule.kinds, func(t target.Target) bool { return isPod(t) && t.Operations.Has(target.Create) }) {
		note += ", but new Pods like this are refused"
	}
	// Each old violation excuses one new one. The worst meets the worst.
	slices.SortStableFunc(current, func(a, b *violation) int { return cmp.Compare(b.excess, a.excess) })
	for _, v := range current {
		if id := v.identity(); len(earlier[id]) > 0 && v.excess <= earlier[id][0] {
			earlier[id] = earlier[id][1:]
			v.action, v.message = dispatch.Warn, v.message+note
		}
	}
}

// denialsOf returns the excess of each denial of an old object, the worst first.
func (s *scope) denialsOf(object *patch.Document, rolling bool) map[identity][]float64 {
	old := s.rule.newScope(s.ctx, s.call, object.Clone())
	old.predict = s.predict && !rolling // the same template becomes the same Pod
	old.run()
	slices.SortStableFunc(old.violations, func(a, b violation) int { return cmp.Compare(b.excess, a.excess) })
	denials := map[identity][]float64{}
	for _, v := range old.violations {
		// One that an exception softened excuses nothing once the exception is gone.
		if id := v.identity(); v.action == dispatch.Deny {
			denials[id] = append(denials[id], v.excess)
		}
	}
	return denials
}

type identity struct{ field, wanted, value string }

// identity leaves out positions in lists, and the value of what has a bound.
func (v *violation) identity() identity {
	steps := slices.Clone(v.field.Steps)
	for i := range steps {
		if steps[i].Kind == fieldpath.Index {
			steps[i].Kind = fieldpath.Every
		}
	}
	id := identity{field: fieldpath.Path{Steps: steps}.String(), wanted: v.wanted}
	if !v.bounded {
		id.value = string(v.value.JSON())
	}
	return id
}
