package evaluate

import (
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

func (p *pass) defaultResources(d *plan.ResourceDefaults) {
	shared := p.pod().Get("spec", "resources")
	for at := range p.bindings(plan.PerContainer) {
		if at.role == podview.Ephemeral {
			continue
		}
		own := at.container.Get("resources")
		var submitted *patch.Document
		if p.rule.LimitRanges {
			submitted = own.Clone()
		}
		// Only a request that was there can be above a default limit: the defaults are compared when the policy loads.
		hadRequests := own.Get("requests").Len() > 0
		// A container's own limit stands for its request: the API server copies it.
		for i := range d.Requests {
			if request := &d.Requests[i]; !mentions(shared, request.Resource) && !mentions(own, request.Resource) {
				own = p.fillResource(at, "requests", request.Resource, request.Document)
			}
		}
		for i := range d.Limits {
			limit := &d.Limits[i]
			if mentions(shared, limit.Resource) || own.Get("limits", limit.Resource).HasValue() {
				continue
			}
			amount := limit.Document
			if hadRequests || !quantity.CanOvercommit(limit.Resource) {
				amount = limitFor(limit, own.Get("requests", limit.Resource))
			}
			own = p.fillResource(at, "limits", limit.Resource, amount)
		}
		switch {
		case p.fitResources(at, own, submitted):
		case submitted == nil:
			at.container.Remove("resources")
		default:
			p.check(own.Set(submitted))
		}
	}
}

// limitFor returns the limit, or the request's amount if that limit would be invalid beside it.
func limitFor(limit *plan.Default, value *patch.Document) *patch.Document {
	if request, ok := quantity.Of(value); ok && (request.Cmp(limit.Amount.Amount) > 0 || !quantity.CanOvercommit(limit.Resource)) {
		return plan.Text(request.Text)
	}
	return limit.Document
}

func mentions(resources *patch.Document, name string) bool {
	return resources != nil && (resources.Get("requests", name).HasValue() || resources.Get("limits", name).HasValue())
}

// fillResource returns the container's resources, which it may have made.
func (p *pass) fillResource(at *binding, list, name string, amount *patch.Document) *patch.Document {
	if err := at.container.Set(amount, "resources", list, name); err != nil {
		if obstacle := misshapen(siteOf(at.container, "resources", list, name)); obstacle != nil {
			p.report(at, *obstacle)
		}
	}
	return at.container.Get("resources")
}
