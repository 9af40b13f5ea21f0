package evaluate

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// selectsObject sets the binding for the whole object. It returns the exceptions that have held so far, and have narrower criteria left.
func (p *pass) selectsObject() (open []*exception, selects bool) {
	if p.whole.action = p.rule.Action; p.call.Enforce {
		p.whole.action = terms.Enforce
	}
	if p.rule.AboutPods && !p.rule.StandsIn() && p.template() == nil && p.misshapenTemplate() == nil {
		p.skipped = "the object has no pod template"
		return nil, false
	}
	return p.admits(&p.whole, p.rule.exceptions.of(p.call.Request), plan.PerObject)
}

// misshapenTemplate returns the fault of a custom workload in which a pod rule cannot find its way, or nil.
func (p *pass) misshapenTemplate() *fault {
	if p.call.Template == nil || !p.rule.AboutPods || p.rule.Way.StandIn || p.call.Operation == target.Delete {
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
	r := p.rule
	open, selects := p.selectsObject()
	if !selects {
		return false
	}
	if obstacle := p.misshapenTemplate(); obstacle != nil {
		p.report(&p.whole, *obstacle)
		return false
	}
	switch {
	case r.StandsIn():
		return true
	case r.PerContainer:
		p.pickContainers(open)
	case r.Each != nil:
		p.pickItems(&p.whole, open)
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

// containers are the bindings of one version of a pod, enforced. The rules of a call share them, and only read them.
type containers struct {
	pod   *patch.Document
	edits int
	all   []binding
}

func (p *pass) containers() []binding {
	pod, known := p.pod(), dispatch.Shared[containers](p.call)
	if known.pod != pod || known.edits != pod.Edits() {
		*known = containers{pod, pod.Edits(), make([]binding, 0, max(len(known.all), 4))}
		for role, container := range podview.Containers(pod) {
			known.all = append(known.all, binding{container: container, image: container.Get("image"), role: role})
		}
	}
	all := slices.Clip(known.all)
	if p.rule.ImageVolumes {
		for _, volume := range pod.Get("spec", "volumes").Items() {
			if reference := volume.Get("image", "reference"); reference != nil {
				all = append(all, binding{image: reference})
			}
		}
	}
	return all
}

func (p *pass) pickContainers(open []*exception) {
	r, all := p.rule, p.containers()
	if r.match.level == plan.PerObject && r.Each == nil && open == nil && !r.Way.AddsContainers && p.whole.action == terms.Enforce && p.whole.partial == nil {
		p.picks = all // nothing tells one from another
		return
	}
	var settled map[string]*patch.Document
	if r.Way.AddsContainers {
		settled = podview.ByName(p.call.OldObject) // these can never change again
	}
	var at binding
	p.picks = make([]binding, 0, len(all))
	for _, at = range all {
		if p.stopped() || settled != nil && (at.role != podview.Ephemeral || settled[at.container.Get("name").Text()] != nil) {
			continue
		}
		at.action, at.partial = p.whole.action, p.whole.partial
		switch open, admitted := p.admits(&at, open, plan.PerContainer); {
		case admitted && r.Each != nil:
			p.pickItems(&at, open)
		case admitted:
			p.picks = append(p.picks, at)
		}
	}
}

// maxPicks bounds the memory of a selection.
const maxPicks = 100_000

func (p *pass) pickItems(owner *binding, open []*exception) {
	var at binding
	p.places(p.rule.Each, owner, func(place fieldpath.Place) {
		at = *owner
		if at.item = place.Value(); at.item == nil {
			return
		}
		switch _, admitted := p.admits(&at, open, plan.PerItem); {
		case !admitted:
		case len(p.picks) < maxPicks:
			p.picks = append(p.picks, at)
		case !p.overflowed[at.action]:
			p.overflowed[at.action] = true
			p.report(&at, fault{site: site{fieldpath.Place{At: at.item.Parent()}, p.rule.Each}, message: "has too many items: each takes at most 100,000"})
		}
	})
}

// admits applies one level of the match and of the exceptions.
func (p *pass) admits(at *binding, open []*exception, level plan.Level) (stillOpen []*exception, admitted bool) {
	earlier := len(p.violations)
	failed := p.rule.match.failing(p, at, level)
	if failed != nil && p.call.Trace {
		p.skipped = "match." + failed.whyNot(p, at)
	}
	if failed == nil || len(p.violations) > earlier {
		stillOpen = p.soften(at, open, level)
	}
	if len(p.violations) > earlier {
		// What failed while selecting is a finding only as hard as the rule is here.
		for i := range p.violations[earlier:] {
			p.violations[earlier+i].action = at.action
		}
		if at.action == terms.Exempt {
			p.violations, p.memos = p.violations[:earlier], nil // the next container or item must meet the failure too
		}
	}
	return stillOpen, failed == nil && at.action != terms.Exempt
}

func (p *pass) soften(at *binding, exceptions []*exception, level plan.Level) (open []*exception) {
	for _, e := range exceptions {
		switch {
		case e.Action <= at.action || e.failing(p, at, level) != nil:
		case e.level > level:
			open = append(open, e)
		case e.Controls != nil:
			at.partial = append(slices.Clip(at.partial), e)
		default:
			if at.action = e.Action; e.Action == terms.Exempt && p.call.Trace {
				p.skipped = "exempted by " + e.origin
				p.noteSpared(at, p.skipped)
			}
		}
	}
	return open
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
