package rules

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/quantity"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// resourceDefaults is the verb defaultResources.
type resourceDefaults struct {
	requests, limits []resourceAmount
}

type resourceAmount struct {
	name string
	quantity.Amount
}

func readDefaultResources(r *rule, v yamlform.Value) verb {
	r.mutates, r.podRule, r.containers, r.specOnly = true, true, true, true
	failures := v.Failures()
	v.Keys("requests", "limits")
	d := &resourceDefaults{readAmounts(v.Get("requests")), readAmounts(v.Get("limits"))}
	if v.Failures() > failures {
		return d
	}
	if len(d.requests)+len(d.limits) == 0 {
		v.Fail("defaultResources fills nothing: give it requests or limits, such as requests: {cpu: 100m}")
	}
	for _, request := range d.requests {
		i := slices.IndexFunc(d.limits, func(limit resourceAmount) bool { return limit.name == request.name })
		switch source := v.Get("requests").Get(request.name); {
		case i >= 0 && request.Cmp(d.limits[i].Amount) > 0:
			source.Fail("the request for %s is above its limit, which makes a Pod invalid: lower it or raise the limit", request.name)
		case !canOvercommit(request.name) && (i < 0 || request.Cmp(d.limits[i].Amount) != 0):
			source.Fail("Kubernetes wants the request for %s to equal its limit: give only the limit", request.name)
		}
	}
	usable := slices.ContainsFunc(slices.Concat(d.requests, d.limits), func(a resourceAmount) bool { return a.name == "cpu" || a.name == "memory" })
	for _, limit := range d.limits {
		switch source := v.Get("limits").Get(limit.name); {
		case strings.Contains(limit.name, "/") && limit.Value.MilliValue()%1000 != 0:
			source.Fail("Kubernetes counts %s in whole numbers: round it", limit.name)
		case strings.HasPrefix(limit.name, "hugepages-") && !usable:
			source.Fail("Kubernetes gives huge pages only to a container with cpu or memory: add a default for one of them")
		}
	}
	return d
}

func readAmounts(v yamlform.Value) []resourceAmount {
	var amounts []resourceAmount
	for name, entry := range v.Entries() {
		checkResourceName(name, entry)
		amount := readAmount(entry)
		if amount.Value.Sign() < 0 {
			entry.Fail("%s cannot be negative", name)
		}
		amounts = append(amounts, resourceAmount{name, amount})
	}
	return amounts
}

func checkResourceName(name string, at yamlform.Value) {
	if !canOvercommit(name) && !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-") {
		at.Fail("unknown resource %q: %s", name, spelling.Hint(name, []string{"cpu", "memory", "ephemeral-storage", "hugepages-2Mi", "example.com/device"}))
	}
}

func canOvercommit(name string) bool {
	return name == "cpu" || name == "memory" || name == "ephemeral-storage"
}

func (d *resourceDefaults) apply(s *scope) {
	podLevel := s.pod().Get("spec", "resources")
	s.forEach(perContainer, func() {
		if s.role == podview.Ephemeral {
			return
		}
		// A container's own limit stands for its request: the API server copies it.
		for _, request := range d.requests {
			own := s.container.Get("resources")
			if !mentions(podLevel, request.name) && !mentions(own, request.name) {
				s.fillResource("requests", request.name, request.Text)
			}
		}
		for _, limit := range d.limits {
			own := s.container.Get("resources")
			if mentions(podLevel, limit.name) || own.Get("limits", limit.name).Kind() > patch.Null {
				continue
			}
			request, ok := quantity.Of(own.Get("requests", limit.name))
			if ok && (request.Cmp(limit.Amount) > 0 || !canOvercommit(limit.name)) {
				limit.Amount = request
			}
			s.fillResource("limits", limit.name, limit.Text)
		}
	})
}

func mentions(resources *patch.Document, name string) bool {
	return resources.Get("requests", name).Kind() > patch.Null || resources.Get("limits", name).Kind() > patch.Null
}

func (s *scope) fillResource(list, name, amount string) {
	if err := s.container.Set(amount, "resources", list, name); err != nil {
		s.misshapen(placeOf(s.container, "resources", list, name))
	}
}
