package evaluate

import (
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// resolved is a reference's value and where it came from, or the fault that it has none.
type resolved struct {
	site
	value *patch.Document
	// sources are the values that a path with [*] led to.
	sources []*patch.Document
	fault   *fault
}

func (p *pass) resolve(r *plan.Reference, at *binding) resolved {
	if (searches(r.Field) || r.Conversions != nil) && at.narrowerThan(r.Field.Level) {
		return p.memo().references.get(r, r.Field.Level, at, func() resolved { return p.read(r, at) })
	}
	return p.read(r, at)
}

func (p *pass) read(r *plan.Reference, at *binding) resolved {
	out, many := resolved{site: site{origin: r.Field}}, r.Field.Many()
	out.fault = p.walk(r.Field, at, func(place fieldpath.Place) bool {
		out.Place = place // of equal names, the last counts
		if value := place.Value(); many && value != nil {
			out.sources = append(out.sources, value)
		}
		return place.Obstacle() == patch.Absent
	})
	if out.fault == nil {
		out.fault = misshapen(out.site)
	}
	switch out.value = out.Value(); {
	case out.fault != nil:
	case many && (len(out.sources) > 0 || r.Fallback == nil):
		out.value = listOf(out.sources)
		p.convert(&out, r.Conversions, true)
	case out.value == nil && r.Fallback == nil:
		out.fault = &fault{site: out.site, demand: "value", wanted: "must be set, since the rule uses its value", absent: true}
		out.fault.found = p.missingObject(r.Field.Lookup, at)
	case out.value == nil:
		out.value = r.Fallback
		p.convert(&out, r.Conversions, false)
	default:
		p.convert(&out, r.Conversions, false)
	}
	return out
}

func (r *resolved) refuse(wanted string) {
	r.fault = &fault{site: r.site, demand: "usable value", wanted: wanted}
}

func listOf(items []*patch.Document) *patch.Document {
	list := constant("[]")
	for _, item := range items {
		_ = list.Append(item) // it is a list
	}
	return list
}

// constant parses JSON that is known to be valid.
func constant(text string) *patch.Document {
	value, _ := patch.Parse(text)
	return value
}
