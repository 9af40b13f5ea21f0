package evaluate

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/patch"
)

// A candidate is a binding on its way through selection.
type candidate struct {
	binding
	// open are the exceptions that have held so far, and have narrower criteria left.
	open []*exception
}

func (p *pass) start() *candidate {
	at := &p.candidates[plan.PerObject]
	*at = candidate{binding{action: p.rule.Action}, p.rule.exceptions.of(p.call.Request)}
	if p.call.Enforce {
		at.action = terms.Enforce
	}
	return at
}

func (p *pass) selectsObject(at *candidate) bool {
	if p.rule.AboutPods && !p.rule.StandsIn() && p.template() == nil && p.misshapenTemplate() == nil {
		p.skipped = "the object has no pod template"
		return false
	}
	return p.admits(at, plan.PerObject)
}

// misshapenTemplate returns the fault of a custom workload in which a pod rule cannot find its way, or nil.
func (p *pass) misshapenTemplate() *fault {
	if p.call.Template == "" || !p.rule.AboutPods || p.rule.Way.StandIn || p.call.Operation == target.Delete {
		return nil
	}
	value, wanted := podview.Misshapen(p.object, p.call.Request)
	if value == nil {
		return nil
	}
	return &fault{site: siteOf(value), demand: "shape", wanted: "must be " + nameOf(wanted)}
}

// selectAll decides whether the rule applies, and to which containers and items.
func (p *pass) selectAll() bool {
	r, at := p.rule, p.start()
	if !p.selectsObject(at) {
		return false
	}
	if obstacle := p.misshapenTemplate(); obstacle != nil {
		p.report(&at.binding, *obstacle)
		return false
	}
	switch p.whole = at.binding; {
	case p.rule.StandsIn():
		return true
	case r.PerContainer:
		p.pickContainers(at)
	case r.Each != nil:
		p.pickItems(at)
	}
	if r.Each != nil || r.match.level > plan.PerObject {
		// What the rule does once is done for the sake of its picks, as hard as the hardest.
		p.whole.action = terms.Exempt
		for _, pick := range p.picks {
			p.whole.action = min(p.whole.action, pick.action)
		}
		if len(p.picks) == 0 && p.skipped == "" {
			p.skipped = "there is no container or item to apply it to"
		}
	}
	if len(p.picks) > 0 {
		p.skipped = ""
	}
	return p.whole.action != terms.Exempt
}

func (p *pass) pickContainers(whole *candidate) {
	var settled map[string]*patch.Document
	if p.rule.Way.AddsContainers {
		settled = podview.ByName(p.call.OldObject) // these can never change again
	}
	at := &p.candidates[plan.PerContainer]
	pick := func(b binding) {
		b.action, b.partial = whole.action, whole.partial
		switch *at = (candidate{b, whole.open}); {
		case p.stopped() || !p.admits(at, plan.PerContainer):
		case p.rule.Each != nil:
			p.pickItems(at)
		default:
			p.picks = append(p.picks, at.binding)
		}
	}
	for role, container := range podview.Containers(p.pod()) {
		if settled == nil || role == podview.Ephemeral && settled[container.Get("name").Text()] == nil {
			pick(binding{container: container, image: container.Get("image"), role: role})
		}
	}
	if !p.rule.ImageVolumes {
		return
	}
	for _, volume := range p.pod().Get("spec", "volumes").Items() {
		if reference := volume.Get("image", "reference"); reference != nil {
			pick(binding{image: reference})
		}
	}
}

// maxPicks bounds the memory of a selection.
const maxPicks = 100_000

func (p *pass) pickItems(owner *candidate) {
	at := &p.candidates[plan.PerItem]
	p.places(p.rule.Each, &owner.binding, func(place fieldpath.Place) {
		*at = *owner
		switch at.item = place.Value(); {
		case at.item == nil || !p.admits(at, plan.PerItem):
		case len(p.picks) < maxPicks:
			p.picks = append(p.picks, at.binding)
		case !p.overflowed[at.action]:
			p.overflowed[at.action] = true
			p.report(&at.binding, fault{site: site{fieldpath.Place{At: at.item.Parent()}, p.rule.Each}, message: "has too many items: each takes at most 100,000"})
		}
	})
}

// admits applies one level of the match and of the exceptions.
func (p *pass) admits(at *candidate, level plan.Level) bool {
	earlier := len(p.violations)
	failed := p.rule.match.failing(p, &at.binding, level)
	if failed != nil && p.call.Trace {
		p.skipped = "match." + failed.whyNot(p, &at.binding)
	}
	if failed == nil || len(p.violations) > earlier {
		p.soften(at, level)
	}
	if len(p.violations) > earlier {
		// A look-up that failed while selecting is a finding only as hard as the rule is here.
		for i := range p.violations[earlier:] {
			p.violations[earlier+i].action = at.action
		}
		p.violations = slices.DeleteFunc(p.violations, func(v violation) bool { return v.action == terms.Exempt })
	}
	return failed == nil && at.action != terms.Exempt
}

func (p *pass) soften(at *candidate, level plan.Level) {
	var open []*exception
	for _, e := range at.open {
		switch {
		case e.Action <= at.action || e.failing(p, &at.binding, level) != nil:
		case e.level > level:
			open = append(open, e)
		case e.Controls != nil:
			at.partial = append(slices.Clip(at.partial), e)
		default:
			if at.action = e.Action; e.Action == terms.Exempt && p.call.Trace {
				p.skipped = "exempted by " + e.origin
				p.noteSpared(&at.binding, p.skipped)
			}
		}
	}
	at.open = open
}

// noteSpared tells a trace how the binding's item or container was exempted, if it has one.
func (p *pass) noteSpared(at *binding, how string) {
	var part string
	switch each := p.rule.Each; {
	case at.item != nil && each.Lookup != nil: // the way to it is hidden
		part = "an item of " + each.Absolute.String()
	case at.item != nil:
		part = p.showField(site{fieldpath.Place{At: at.item}, each})
	case at.container != nil || at.image != nil:
		part = p.showField(siteOf(cmp.Or(at.container, at.image)))
	default:
		return
	}
	p.spared = append(p.spared, part+" is "+how)
}
