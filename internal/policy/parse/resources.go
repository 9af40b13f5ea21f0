package parse

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamlform"
)

func defaultResourcesVerb(v yamlform.Value) tree.Verb {
	failures := v.Failures()
	v.Keys("requests", "limits")
	d := &tree.DefaultResources{Requests: amounts(v.Get("requests")), Limits: amounts(v.Get("limits"))}
	if v.Failures() > failures {
		return d
	}
	if len(d.Requests)+len(d.Limits) == 0 {
		v.Fail("defaultResources fills nothing: give it requests or limits, such as requests: {cpu: 100m}")
	}
	for _, request := range d.Requests {
		i := slices.IndexFunc(d.Limits, func(limit terms.Amount) bool { return limit.Resource == request.Resource })
		switch source := v.Get("requests").Get(request.Resource); {
		case i >= 0 && request.Cmp(d.Limits[i].Amount) > 0:
			source.Fail("the request for %s is above its limit, which makes a Pod invalid: lower it or raise the limit", request.Resource)
		case !quantity.CanOvercommit(request.Resource) && (i < 0 || request.Cmp(d.Limits[i].Amount) != 0):
			source.Fail("Kubernetes wants the request for %s to equal its limit: give only the limit", request.Resource)
		}
	}
	usable := slices.ContainsFunc(slices.Concat(d.Requests, d.Limits), func(a terms.Amount) bool { return a.Resource == "cpu" || a.Resource == "memory" })
	for _, limit := range d.Limits {
		switch source := v.Get("limits").Get(limit.Resource); {
		case strings.Contains(limit.Resource, "/") && limit.Value.MilliValue()%1000 != 0:
			source.Fail("Kubernetes counts %s in whole numbers: round it", limit.Resource)
		case strings.HasPrefix(limit.Resource, "hugepages-") && !usable:
			source.Fail("Kubernetes gives huge pages only to a container with cpu or memory: add a default for one of them")
		}
	}
	return d
}

func requireResourcesVerb(v yamlform.Value) tree.Verb {
	v.Keys("requests", "limits", "min", "max", "maxRatio", "explicit")
	name := func(item yamlform.Value) string { return resourceName(item.Text(), item) }
	b := terms.ResourceBounds{
		Requests: list(v.Get("requests"), name).Items, Limits: list(v.Get("limits"), name).Items,
		Min: amounts(v.Get("min")), Max: amounts(v.Get("max")), MaxRatio: amounts(v.Get("maxRatio")),
		Explicit: v.Get("explicit").Bool(),
	}
	if len(b.Requests)+len(b.Limits)+len(b.Min)+len(b.Max)+len(b.MaxRatio) == 0 && !v.Get("requests").Emptied() && !v.Get("limits").Emptied() {
		v.Fail("requireResources checks nothing: give it requests, limits, min, max or maxRatio")
	}
	for _, lowest := range b.Min {
		if slices.ContainsFunc(b.Max, func(m terms.Amount) bool { return m.Resource == lowest.Resource && m.Cmp(lowest.Amount) < 0 }) {
			v.Get("min").Fail("the min of %s is above its max, so nothing can pass", lowest.Resource)
		}
	}
	for _, ratio := range b.MaxRatio {
		if ratio.Float() < 1 {
			v.Get("maxRatio").Fail("maxRatio is limit divided by request, so it is at least 1")
		}
	}
	return &tree.RequireResources{ResourceBounds: b}
}

func amounts(v yamlform.Value) []terms.Amount {
	var all []terms.Amount
	for name, entry := range v.Entries() {
		a := terms.Amount{Resource: resourceName(name, entry), Amount: amount(entry)}
		if a.Value.Sign() < 0 {
			entry.Fail("%s cannot be negative", name)
		}
		all = append(all, a)
	}
	return all
}

func resourceName(name string, at yamlform.Value) string {
	if !quantity.CanOvercommit(name) && !strings.Contains(name, "/") && !strings.HasPrefix(name, "hugepages-") {
		at.Fail("unknown resource %q: %s", name, spelling.Hint(name, []string{"cpu", "memory", "ephemeral-storage", "hugepages-2Mi", "example.com/device"}))
	}
	return name
}
