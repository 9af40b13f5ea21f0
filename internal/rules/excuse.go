package rules

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
)

// excuseOld turns into warnings the denials that the old object had too, so that an
// object from before the rule can still be labelled, scaled down and deleted.
func (s *scope) excuseOld() {
	excusable := func(v violation) bool { return v.action == dispatch.Deny && !v.strict }
	if s.call.Operation != target.Update || !slices.ContainsFunc(s.violations, excusable) {
		return
	}
	rolling := podview.TemplateChanging(s.call.Request)
	old := s.rule.newScope(s.ctx, s.call, s.call.OldObject.Clone())
	old.predict = s.predict && !rolling // the same template becomes the same Pod
	old.run()

	var current []*violation
	for i, v := range s.violations {
		if excusable(v) && (!rolling || !v.inTemplate) {
			current = append(current, &s.violations[i])
		}
	}
	// Each old violation excuses one new one. The worst meets the worst.
	slices.SortStableFunc(current, func(a, b *violation) int { return cmp.Compare(b.excess, a.excess) })
	slices.SortStableFunc(old.violations, func(a, b violation) int { return cmp.Compare(b.excess, a.excess) })
	earlier := map[identity][]float64{}
	for _, v := range old.violations {
		id := v.identity()
		earlier[id] = append(earlier[id], v.excess)
	}
	note := "; allowed since this update makes it no worse"
	if s.rule.podRule && slices.ContainsFunc(s.rule.kinds, func(t target.Target) bool { return isPod(t) && t.Operations.Has(target.Create) }) {
		note += ", but new Pods like this are refused"
	}
	for _, v := range current {
		if id := v.identity(); len(earlier[id]) > 0 && v.excess <= earlier[id][0] {
			earlier[id] = earlier[id][1:]
			v.action, v.message = dispatch.Warn, v.message+note
		}
	}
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
