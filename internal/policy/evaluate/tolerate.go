package evaluate

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/patch"
)

// tolerate turns into warnings the denials that would only wedge an object.
func (p *pass) tolerate() {
	switch {
	case !p.denies():
	case p.call.Subresource == "" && podview.IsMirror(p.call.Request):
		p.excuseAll("; allowed since its node runs a static Pod whether or not the cluster shows it")
	case p.call.Operation == target.Update:
		p.excuseOld()
		p.excuseIdle()
	}
}

func (p *pass) denies() bool {
	return slices.ContainsFunc(p.violations, func(v violation) bool { return v.action == dispatch.Deny })
}

func (p *pass) excuseAll(excuse string) {
	for i := range p.violations {
		if v := &p.violations[i]; v.action == dispatch.Deny {
			v.action, v.excuse = dispatch.Warn, excuse
		}
	}
}

// excuseIdle lets through the updates that controllers must make in order to delete an object.
func (p *pass) excuseIdle() {
	if !p.denies() {
		return
	}
	change := p.call.Change()
	if change == review.Anything && !p.mutating {
		// What mutations add to every update is not something that this one asked for.
		mutated, err := p.call.MutatedOldObject(p.ctx)
		if p.check(err); err != nil {
			return
		}
		change = p.call.ChangeFrom(mutated)
	}
	switch {
	case change == review.Nothing:
		p.excuseAll("; allowed since this update changes nothing")
	case change == review.LettingGo && !p.rule.namesWhatIsLetGo(p.call):
		p.excuseAll("; allowed since this update only lets go of the object")
	}
}

// namesWhatIsLetGo reports whether the rule is about the fields that such an update changes.
func (r *rule) namesWhatIsLetGo(call *dispatch.Call) bool {
	return r.NamesFinalizers || r.NamesStatus && call.Subresource != ""
}

// excuseOld lets through what the old object had too, so that an object from before the
// rule can still be labelled and scaled down.
func (p *pass) excuseOld() {
	fresh := p.newCode()
	if p.call.Kind.Group == wellknown.RBACGroup {
		fresh = newGrant(p.object, p.call.OldObject)
	}
	var current []*violation
	for i := range p.violations {
		v := &p.violations[i]
		if v.action == dispatch.Deny && !slices.ContainsFunc(v.faults, func(f fault) bool { return f.demand == "" || f.root() == fieldpath.Request || fresh(f.site) }) {
			current = append(current, v)
		}
	}
	// Each old fault excuses one new one. The worst meets the worst.
	slices.SortStableFunc(current, func(a, b *violation) int { return cmp.Compare(b.faults[0].excess, a.faults[0].excess) })
	excuse := "; allowed since this update makes it no worse"
	if p.rule.coversNewPods {
		excuse += ", but new Pods like this are refused"
	}
	excuseBy := func(earlier oldFaults) {
		current = slices.DeleteFunc(current, func(v *violation) bool {
			if earlier.take(p, v.faults) {
				v.action, v.excuse = dispatch.Warn, excuse
			}
			return v.action == dispatch.Warn
		})
	}
	if len(current) == 0 {
		return
	}
	stored := p.faultsOf(p.call.OldObject)
	if excuseBy(stored); len(current) == 0 || p.mutating {
		return
	}
	// What the policy's own mutations bring about is not this update's fault either.
	mutated, err := p.call.MutatedOldObject(p.ctx)
	if p.check(err); err == nil && mutated != p.call.OldObject {
		excuseBy(p.faultsOf(mutated).without(stored))
	}
}

// newCode returns a test for sites where the update brings in code that has not run
// before. A fault there is new, even if the old object had one like it.
func (p *pass) newCode() func(site) bool {
	if podview.TemplateChanging(p.call.Request) {
		template := p.template()
		return func(s site) bool { return isWithin(s.At, template) || p.future != nil && isWithin(s.At, p.future) }
	}
	replaced := map[*patch.Document]bool{}
	if pod := p.template(); pod != nil && !podview.IsWorkload(p.call.Request) {
		stored := podview.ByName(p.call.OldObject)
		for _, container := range podview.Containers(pod) {
			if old := stored[container.Get("name").Text()]; old == nil || !old.Get("image").Equal(container.Get("image")) {
				replaced[container] = true
			}
		}
	}
	return func(s site) bool {
		if len(replaced) == 0 {
			return false
		}
		for d := s.At; d != nil; d = d.Parent() {
			if podview.IsContainerList(d.Parent().Name()) {
				return replaced[d]
			}
		}
		return isWithin(s.At, p.object.Get("spec")) // the new code gets what the whole Pod has
	}
}

func isWithin(d, ancestor *patch.Document) bool {
	for d != nil && d != ancestor {
		d = d.Parent()
	}
	return d != nil
}

// oldFaults has the excess of each fault of an old object, the worst first.
type oldFaults map[identity][]float64

func (p *pass) faultsOf(object *patch.Document) oldFaults {
	if !p.call.Selects(object) && p.call.Selects(p.object) {
		return oldFaults{} // it was never judged, so a label must not bring its faults in
	}
	old := p.rule.newPass(p.ctx, p.call, object.Clone())
	old.predict = p.predict && !podview.TemplateChanging(p.call.Request) // the same template becomes the same Pod
	old.lookupAcrossLines = p.lookupAcrossLines
	old.run()
	p.check(old.err)
	found := oldFaults{}
	for _, v := range old.violations {
		bounded := boundedIn(v.faults)
		for i := range v.faults {
			// One that an exception softened excuses nothing once the exception is gone.
			if f := &v.faults[i]; v.action == dispatch.Deny && !p.stopped() {
				id := old.identify(f, bounded)
				found[id] = append(found[id], f.excess)
			}
		}
	}
	for _, excesses := range found {
		slices.SortFunc(excesses, func(a, b float64) int { return cmp.Compare(b, a) })
	}
	return found
}

// take uses up an old fault for each of these, if there is one that was no better.
func (old oldFaults) take(p *pass, faults []fault) bool {
	bounded := boundedIn(faults)
	for i := range faults {
		id := p.identify(&faults[i], bounded)
		if p.stopped() || len(old[id]) == 0 || faults[i].excess > old[id][0] {
			return false
		}
		old[id] = old[id][1:]
	}
	return true
}

func (old oldFaults) without(known oldFaults) oldFaults {
	for id := range known {
		delete(old, id)
	}
	return old
}

// An identity is a digest of a fault's demand, field and values. It leaves out positions
// in lists, and the value of what has a bound.
type identity [sha256.Size]byte

// boundedIn returns the values for which one of several alternatives is a bound. Such a
// value may move towards its bound, though it still fails the others.
func boundedIn(alternatives []fault) map[*patch.Document]bool {
	if len(alternatives) < 2 {
		return nil
	}
	values := map[*patch.Document]bool{}
	for i := range alternatives {
		if f := &alternatives[i]; f.bounded && f.Value() != nil {
			values[f.Value()] = true
		}
	}
	return values
}

func (p *pass) identify(f *fault, bounded map[*patch.Document]bool) identity {
	field := p.fieldOf(f.site)
	field.Steps = slices.Clone(field.Steps)
	for i := range field.Steps {
		if field.Steps[i].Kind == fieldpath.Index {
			field.Steps[i].Kind = fieldpath.Every
		}
	}
	text := []byte(f.demand + "\n" + field.String())
	if !f.bounded && !bounded[f.Value()] {
		text = append(append(text, '\n'), f.Value().JSON()...)
	}
	for _, value := range f.alongWith {
		text = append(append(text, '\n'), value.JSON()...)
	}
	return sha256.Sum256(text)
}
