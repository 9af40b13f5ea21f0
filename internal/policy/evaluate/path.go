package evaluate

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// fits reports whether the binding's container can have the path's field at all.
func fits(to *plan.Field, at *binding) bool {
	return to.Absolute.Root != fieldpath.Container || len(to.Absolute.Steps) == 0 || at.role.CanHave(to.Absolute.Steps[0].Name)
}

// searches reports whether following the path takes longer in a larger object.
func searches(to *plan.Field) bool { return to.Many() || to.Has(fieldpath.Select) }

// walk visits the places that a path leads to, until visit returns false. It returns a
// fault if the path cannot be followed at all.
func (p *pass) walk(to *plan.Field, at *binding, visit func(fieldpath.Place) bool) *fault {
	start, unresolved := p.startOf(to, at)
	if unresolved == nil {
		fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool { return !p.stopped() && visit(place) })
	}
	return unresolved
}

// startOf returns a path's root, with all of its steps still to go.
func (p *pass) startOf(to *plan.Field, at *binding) (start fieldpath.Place, unresolved *fault) {
	if start.Rest, unresolved = p.stepsOf(to, at); unresolved != nil {
		return start, unresolved
	}
	switch {
	case to.Root == fieldpath.Named:
		start.At = at.named.at(to.StartLevel).value
	case to.InOther:
		start.At = at.other
	case to.Root == fieldpath.Container:
		start.At = at.container
	case to.Root == fieldpath.Item:
		start.At = at.item
	case to.Root == fieldpath.Request:
		start.At = p.call.Fields()
	case to.Root == fieldpath.Namespace:
		start.At, unresolved = p.namespace(at)
	case to.Root == fieldpath.Lookup:
		found := p.find(to.Lookup, at)
		start.At, start.Rest, unresolved = found.value, start.Rest[1:], found.failure
	default:
		start.At = p.rootOf(to.Path)
	}
	return start, unresolved
}

func (p *pass) stepsOf(to *plan.Field, at *binding) ([]fieldpath.Step, *fault) {
	if to.Computed == nil {
		return to.Steps, nil
	}
	steps := slices.Clone(to.Steps)
	for _, computed := range to.Computed {
		name, unresolved := p.expand(computed.Name, at)
		if unresolved != nil {
			return nil, unresolved
		}
		switch step := &steps[computed.Step]; step.Kind {
		case fieldpath.Select:
			step.Value = name.String()
		case fieldpath.Matching:
			step.Pattern = new(name.pattern())
		default:
			step.Name = name.String()
		}
	}
	return steps, nil
}

// places visits where a path leads, and reports what stands in its way.
func (p *pass) places(to *plan.Field, at *binding, visit func(fieldpath.Place)) {
	if !fits(to, at) {
		return
	}
	unresolved := p.walk(to, at, func(place fieldpath.Place) bool {
		if obstacle := misshapen(site{place, to}); obstacle != nil {
			p.report(at, *obstacle)
		} else {
			visit(place)
		}
		return true
	})
	if unresolved != nil {
		p.report(at, *unresolved)
	}
}

// misshapen returns the fault of a value of the wrong kind that stands in a path's way, or nil.
func misshapen(s site) *fault {
	needed := s.Obstacle()
	if needed == patch.Absent {
		return nil
	}
	s.Rest = nil
	return &fault{site: s, demand: "shape", wanted: "must be " + nameOf(needed)}
}

// holdsList reports a place that holds something else than a list or nothing.
func (p *pass) holdsList(place fieldpath.Place, at *binding) bool {
	obstacle := misshapen(site{Place: place})
	if list := place.Value(); list != nil && list.Kind() != patch.Array {
		obstacle = misshapen(site{Place: fieldpath.Place{At: list, Rest: []fieldpath.Step{{Kind: fieldpath.Every}}}})
	}
	if obstacle != nil {
		p.report(at, *obstacle)
	}
	return obstacle == nil
}
