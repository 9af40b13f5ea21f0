package evaluate

import (
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/patch"
)

// resourceDefaults is the verb defaultResources.
type resourceDefaults struct{ requests, limits []defaultAmount }

type defaultAmount struct {
	tree.Amount
	// document is shared between requests, so it is only ever copied.
	document *patch.Document
}

func resourceDefaultsOf(syntax *tree.DefaultResources) *resourceDefaults {
	written := func(amounts []tree.Amount) (all []defaultAmount) {
		for _, amount := range amounts {
			all = append(all, defaultAmount{amount, textValue(amount.Text)})
		}
		return all
	}
	return &resourceDefaults{written(syntax.Requests), written(syntax.Limits)}
}

func (d *resourceDefaults) apply(p *pass) {
	shared := p.pod().Get("spec", "resources")
	for at := range p.bindings(analyse.PerContainer) {
		if at.role == podview.Ephemeral {
			continue
		}
		own := at.container.Get("resources")
		var submitted *patch.Document
		if p.rule.limitRanges {
			submitted = own.Clone()
		}
		// Only a request that was there can be above a default limit: the defaults are compared when the policy loads.
		hadRequests := own.Get("requests").Len() > 0
		// A container's own limit stands for its request: the API server copies it.
		for i := range d.requests {
			if request := &d.requests[i]; !mentions(shared, request.Resource) && !mentions(own, request.Resource) {
				own = p.fillResource(at, "requests", request.Resource, request.document)
			}
		}
		for i := range d.limits {
			limit := &d.limits[i]
			if mentions(shared, limit.Resource) || own.Get("limits", limit.Resource).HasValue() {
				continue
			}
			amount := limit.document
			if hadRequests || !quantity.CanOvercommit(limit.Resource) {
				amount = limit.forRequest(own.Get("requests", limit.Resource))
			}
			own = p.fillResource(at, "limits", limit.Resource, amount)
		}
		p.fitResources(at, own, submitted)
	}
}

// forRequest returns the limit, or the request's amount if that limit would be invalid beside it.
func (limit *defaultAmount) forRequest(value *patch.Document) *patch.Document {
	if request, ok := quantity.Of(value); ok && (request.Cmp(limit.Amount.Amount) > 0 || !quantity.CanOvercommit(limit.Resource)) {
		return textValue(request.Text)
	}
	return limit.document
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
