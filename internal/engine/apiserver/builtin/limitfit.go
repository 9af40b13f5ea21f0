package builtin

import (
	"context"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// LimitRangeNeed is what a route needs for [AllowanceIn] and [Cluster.ReadLimitRanges].
func LimitRangeNeed() lookup.Need {
	return lookup.Need{Kind: target.Of("v1", "LimitRange"), Fields: []fieldpath.Path{{Steps: fieldpath.Members("spec", "limits")}}}
}

// limitRangesIn returns a namespace's LimitRanges, in the order of their names.
func limitRangesIn(ctx context.Context, source lookup.Source, memory *lookup.Memory, namespace string) ([]LimitRange, error) {
	var all []LimitRange
	for text, err := range source.List(ctx, lookup.Query{Kind: LimitRangeNeed().Kind, Namespace: namespace}) {
		if err != nil {
			return nil, err
		}
		object, _, err := memory.Parse(ctx, text)
		if err != nil {
			return nil, err
		}
		all = append(all, ReadLimitRange(object))
	}
	slices.SortFunc(all, func(a, b LimitRange) int { return strings.Compare(a.name, b.name) })
	return all, nil
}

// An Allowance is what a namespace's LimitRanges together allow each container. The zero value allows anything.
type Allowance struct {
	min, max, ratio amounts
	// limits are those that the API server gives a container that has none.
	limits amounts
}

// AllowanceIn takes the tightest of each bound. It takes the lowest default limit too, as the
// API server may apply the ranges in any order.
func AllowanceIn(ctx context.Context, source lookup.Source, memory *lookup.Memory, namespace string) (Allowance, error) {
	ranges, err := limitRangesIn(ctx, source, memory, namespace)
	a := Allowance{amounts{}, amounts{}, amounts{}, amounts{}}
	tighten := func(all, more amounts, direction int) {
		for name, amount := range more {
			if known, ok := all[name]; !ok || amount.Cmp(known) == direction {
				all[name] = amount
			}
		}
	}
	for _, r := range ranges {
		tighten(a.limits, r.limits, -1)
		for _, b := range r.bounds {
			if b.of == "Container" {
				tighten(a.min, b.min, +1)
				tighten(a.max, b.max, -1)
				tighten(a.ratio, b.ratio, -1)
			}
		}
	}
	return a, err
}

// Fit moves a container's amounts of one resource as little as it takes to be allowed. It moves
// only those that a rule wrote, as ownRequest and ownLimit say.
func (a Allowance) Fit(resources *patch.Document, name string, ownRequest, ownLimit bool) {
	if !slices.ContainsFunc([]amounts{a.min, a.max, a.ratio, a.limits}, func(bound amounts) bool { return bound[name].Text != "" }) {
		return
	}
	request, hasRequest := quantity.Of(resources.Get("requests", name))
	limit, hasLimit := quantity.Of(resources.Get("limits", name))
	ratio, hasRatio := a.ratio[name]
	hasRatio = hasRatio && ratio.Float() >= 1
	if hasLimit && ownLimit {
		// A request that the rule may move is raised instead: a lower limit can kill the container.
		if hasRatio && hasRequest && !ownRequest {
			limit = lower(limit, rounded(request.Float()*ratio.Float(), request, name, math.Floor))
		}
		limit = a.within(limit, name)
		if hasRequest && !ownRequest {
			limit = higher(limit, request)
		}
		write(resources, "limits", name, limit)
	}
	if !hasRequest || !ownRequest {
		return
	}
	request = a.within(request, name)
	if !hasLimit {
		limit, hasLimit = a.limits[name]
	}
	switch {
	case hasLimit && hasRatio:
		request = lower(higher(request, rounded(limit.Float()/ratio.Float(), limit, name, math.Ceil)), limit)
	case hasLimit:
		request = lower(request, limit)
	case hasRatio:
		write(resources, "limits", name, rounded(request.Float()*ratio.Float(), request, name, math.Floor)) // a ratio needs both
	}
	write(resources, "requests", name, request)
}

func (a Allowance) within(amount quantity.Amount, name string) quantity.Amount {
	if least, ok := a.min[name]; ok {
		amount = higher(amount, least)
	}
	if most, ok := a.max[name]; ok {
		amount = lower(amount, most)
	}
	return amount
}

// lower and higher return a where the two are equal, which keeps its spelling.
func lower(a, b quantity.Amount) quantity.Amount {
	if b.Cmp(a) < 0 {
		return b
	}
	return a
}

func higher(a, b quantity.Amount) quantity.Amount {
	if b.Cmp(a) > 0 {
		return b
	}
	return a
}

// rounded makes an amount in the style of another: CPU in thousandths, and the rest in whole units.
func rounded(value float64, like quantity.Amount, name string, round func(float64) float64) quantity.Amount {
	const most = 1 << 62
	q := resource.NewQuantity(int64(min(round(value), most)), like.Value.Format)
	if name == "cpu" {
		q = resource.NewMilliQuantity(int64(min(round(math.Round(value*1e9)/1e6), most)), resource.DecimalSI)
	}
	return quantity.Amount{Value: *q, Text: q.String()}
}

// write leaves an equal amount as it is, and a list of the wrong shape for rules to report.
func write(resources *patch.Document, list, name string, amount quantity.Amount) {
	if resources.Get(list, name).Text() != amount.Text {
		_ = resources.Set(amount.Text, list, name)
	}
}
