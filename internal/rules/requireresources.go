package rules

import (
	"fmt"
	"math"
	"slices"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/quantity"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// resourceBounds is the verb requireResources.
type resourceBounds struct {
	requests, limits   []string
	min, max, maxRatio []resourceAmount
	explicit           bool
}

func readRequireResources(r *rule, v yamlform.Value) verb {
	r.podRule, r.containers, r.resources = true, true, true
	v.Keys("requests", "limits", "min", "max", "maxRatio", "explicit")
	b := &resourceBounds{
		requests: readResourceNames(v.Get("requests")), limits: readResourceNames(v.Get("limits")),
		min: readAmounts(v.Get("min")), max: readAmounts(v.Get("max")), maxRatio: readAmounts(v.Get("maxRatio")),
		explicit: v.Get("explicit").Bool(),
	}
	if len(b.requests)+len(b.limits)+len(b.min)+len(b.max)+len(b.maxRatio) == 0 {
		v.Fail("requireResources checks nothing: give it requests, limits, min, max or maxRatio")
	}
	for _, lowest := range b.min {
		if slices.ContainsFunc(b.max, func(m resourceAmount) bool { return m.name == lowest.name && m.Cmp(lowest.Amount) < 0 }) {
			v.Get("min").Fail("the min of %s is above its max, so nothing can pass", lowest.name)
		}
	}
	for _, ratio := range b.maxRatio {
		if ratio.Float() < 1 {
			v.Get("maxRatio").Fail("maxRatio is limit divided by request, so it is at least 1")
		}
	}
	return b
}

func readResourceNames(v yamlform.Value) []string {
	for _, item := range v.Items() {
		checkResourceName(item.Text(), item)
	}
	return v.Texts()
}

func (b *resourceBounds) apply(s *scope) {
	pod := s.pod()
	var written map[string]*patch.Document
	if b.explicit && s.predict {
		written = podview.ByName(s.template())
	}
	s.forEach(perContainer, func() {
		if s.role == podview.Ephemeral {
			return
		}
		// A container that the template lacks was injected, and has no author to ask.
		if own := written[s.container.Get("name").Text()]; own != nil {
			b.checkPresent(s, s.template(), own, "must be written in the template")
		} else {
			b.checkPresent(s, pod, s.container, "must be set")
		}
		b.checkAmounts(s, s.container.Get("resources"))
	})
	b.checkAmounts(s, pod.Get("spec", "resources"))
}

func (b *resourceBounds) checkPresent(s *scope, pod, container *patch.Document, wanted string) {
	check := func(list string, names []string) {
		for _, name := range names {
			if container.Get("resources", list, name).Kind() <= patch.Null && pod.Get("spec", "resources", list, name).Kind() <= patch.Null {
				s.report(placeOf(container, "resources", list, name), violation{wanted: wanted})
			}
		}
	}
	check("requests", b.requests)
	check("limits", b.limits)
}

func (b *resourceBounds) checkAmounts(s *scope, resources *patch.Document) {
	if resources.Len() == 0 {
		return
	}
	for _, list := range [...]string{"requests", "limits"} {
		for _, lowest := range b.min {
			s.checkBound(resources.Get(list, lowest.name), lowest.Amount, 1, "at least")
		}
		for _, highest := range b.max {
			s.checkBound(resources.Get(list, highest.name), highest.Amount, -1, "at most")
		}
	}
	for _, most := range b.maxRatio {
		request, hasRequest := quantity.Of(resources.Get("requests", most.name))
		limit, hasLimit := quantity.Of(resources.Get("limits", most.name))
		const rounding = 1e-9 // 300m over 100m is 3, whatever floats make of it
		if ratio := limit.Float() / request.Float(); hasRequest && hasLimit && ratio > most.Float()*(1+rounding) {
			place, wanted := placeOf(resources, "limits", most.name), "must be at most "+most.Text+" times the request"
			s.report(place, violation{
				wanted: wanted, bounded: true, excess: math.Round(ratio / rounding),
				message: fmt.Sprintf("is %s, but %s of %s: lower the limit or raise the request", s.show(place.Value()), wanted, request.Text),
			})
		}
	}
}

// checkBound wants a value that is set to be above the bound for side 1, below it for -1.
func (s *scope) checkBound(value *patch.Document, bound quantity.Amount, side int, words string) {
	if amount, ok := quantity.Of(value); value.Kind() > patch.Null && (!ok || amount.Cmp(bound)*side < 0) {
		s.report(fieldpath.Place{At: value}, beyond(value, &bound, "must be "+words+" "+bound.Text))
	}
}
