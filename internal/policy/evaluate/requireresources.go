package evaluate

import (
	"fmt"
	"math"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

type resourceBounds struct{ *plan.ResourceBounds }

func (b resourceBounds) apply(p *pass) {
	pod := p.pod()
	shared := pod.Get("spec", "resources")
	var written map[string]*patch.Document
	if b.Explicit && p.predict {
		written = podview.ByName(p.template())
	}
	for at := range p.bindings(plan.PerContainer) {
		if at.role == podview.Ephemeral {
			continue
		}
		// A container that the template lacks was injected, and has no author to ask.
		if own := written[at.container.Get("name").Text()]; own != nil {
			b.checkPresent(p, at, own, p.template().Get("spec", "resources"), "must be written in the template")
		} else {
			b.checkPresent(p, at, at.container, shared, "must be set")
		}
		b.checkAmounts(p, at, at.container.Get("resources"), shared)
	}
	for at := range p.bindings(plan.PerObject) {
		b.checkAmounts(p, at, shared, nil)
	}
}

// isNoLimit reports a limit that is written but limits nothing.
func isNoLimit(resources *patch.Document, name string) bool {
	return quantity.CanOvercommit(name) && quantity.IsZero(resources.Get("limits", name))
}

func hasLimit(resources *patch.Document, name string) bool {
	limit := resources.Get("limits", name)
	return limit.HasValue() && (!quantity.IsZero(limit) || !quantity.CanOvercommit(name))
}

func (b resourceBounds) checkPresent(p *pass, at *binding, container, shared *patch.Document, wanted string) {
	own := container.Get("resources")
	for _, name := range b.Requests {
		if !own.Get("requests", name).HasValue() && !shared.Get("requests", name).HasValue() {
			p.report(at, fault{site: siteOf(container, "resources", "requests", name), demand: "present", wanted: wanted})
		}
	}
	for _, name := range b.Limits {
		if !hasLimit(own, name) && !hasLimit(shared, name) {
			f := fault{site: siteOf(container, "resources", "limits", name), demand: "present", wanted: wanted}
			if isNoLimit(own, name) {
				f.found = unlimited
			}
			p.report(at, f)
		}
	}
}

// checkAmounts judges a container's resources, with those that it shares, or a pod's own.
func (b resourceBounds) checkAmounts(p *pass, at *binding, resources, shared *patch.Document) {
	if resources.Len() == 0 {
		return
	}
	for _, list := range [...]string{"requests", "limits"} {
		amounts := resources.Get(list)
		check := func(limit *terms.Amount, kind terms.TestKind) {
			value := amounts.Get(limit.Resource)
			if !value.HasValue() {
				return
			}
			edge := bound{limit.Amount, kind, list == "limits" && quantity.CanOvercommit(limit.Resource) && !hasLimit(shared, limit.Resource)}
			if !edge.passes(value) {
				c := edge.check(says(limit.Text))
				c.demand = string(kind)
				p.report(at, c.fault(siteOf(value)))
			}
		}
		for i := range b.Min {
			check(&b.Min[i], terms.Min)
		}
		for i := range b.Max {
			check(&b.Max[i], terms.Max)
		}
	}
	for _, most := range b.MaxRatio {
		checkRatio(p, at, resources, most)
	}
}

func checkRatio(p *pass, at *binding, resources *patch.Document, most terms.Amount) {
	const rounding = 1e-9 // 300m over 100m is 3, whatever floats make of it
	request, hasRequest := quantity.Of(resources.Get("requests", most.Resource))
	limit, hasLimit := quantity.Of(resources.Get("limits", most.Resource))
	ratio := limit.Float() / request.Float()
	if isNoLimit(resources, most.Resource) {
		ratio = math.Inf(1)
	}
	if !hasRequest || !hasLimit || !(ratio > most.Float()*(1+rounding)) {
		return
	}
	f := fault{site: siteOf(resources, "limits", most.Resource), demand: "ratio", bounded: true, excess: math.Round(ratio / rounding)}
	found := "is " + p.show(nil, f.Value())
	if isNoLimit(resources, most.Resource) {
		found = unlimited
	}
	f.message = fmt.Sprintf("%s, but must be at most %s times the request of %s: lower the limit or raise the request", found, most.Text, request.Text)
	p.report(at, f)
}
