package evaluate

import (
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// What rules write in one review stops here, so that it takes bounded memory. The API
// server accepts no larger object.
const (
	maxWritten = 3 << 20
	maxWrites  = 100_000
)

// render returns a copy of the value for the pass to write, or nil after reporting why not.
func (p *pass) render(v *plan.Value, at *binding) *patch.Document {
	if !p.spend(at, v.Size) {
		return nil
	}
	document, complete := v.Document.Clone(), true
	for i := range v.Slots {
		filling, failure := p.fill(&v.Slots[i], at)
		switch {
		case failure != nil:
			p.report(at, *failure)
			complete = false
		case !p.spend(at, len(filling.JSON())):
			return nil
		default:
			p.put(&v.Slots[i], document, filling)
		}
	}
	if !complete {
		return nil
	}
	return document
}

func (p *pass) put(s *plan.Slot, document, filling *patch.Document) {
	fieldpath.Walk(document, s.Steps, func(place fieldpath.Place) bool {
		p.check(place.At.Set(filling))
		return false
	})
}

// fill makes the slot's value. One that the API server would refuse is the fault of its source.
func (p *pass) fill(s *plan.Slot, at *binding) (*patch.Document, *fault) {
	var (
		filling *patch.Document
		source  *resolved
	)
	if whole := s.Text.Whole(); whole != nil && whole.Gives() != "" {
		if source = new(p.resolve(whole, at)); source.fault != nil {
			return nil, source.fault
		}
		filling = source.value.Clone()
	} else {
		text, unresolved := p.expand(s.Text, at)
		if unresolved != nil {
			return nil, unresolved
		}
		filling, source = plan.Text(text.String()), text.source()
	}
	if field, wanted := s.Schema.Fit(filling); wanted != "" {
		return nil, &fault{site: source.site, demand: "usable value", wanted: "must give " + wanted + ", since the rule writes it to " + field}
	}
	return filling, nil
}

// spend counts one write against the review's limits, and reports the first that passes them.
func (p *pass) spend(at *binding, bytes int) bool {
	if p.writes < 0 {
		return false
	}
	p.writes, p.written = p.writes+1, p.written+bytes
	switch {
	case p.writes > maxWrites:
		p.report(at, fault{message: "it would write more than 100,000 values in this object"})
	case p.call.Written+p.written > maxWritten:
		p.report(at, fault{message: "the rules would write more than 3 MiB in this object"})
	default:
		return true
	}
	p.writes = -1
	return false
}

// edited visits the places that a mutation's path leads to, for each container or item
// that the path or a value of the given level reads.
func (p *pass) edited(to *plan.Field, level plan.Level, visit func(*binding, fieldpath.Place)) {
	// Every operation of a patch spells out its path, in which these names are the requester's.
	chosenNames := len(to.Computed) > 0 || to.Absolute.Has(fieldpath.Matching)
	for at := range p.bindings(max(to.Level, level)) {
		p.places(to, at, func(place fieldpath.Place) {
			if !chosenNames || p.spend(at, lengthOfNames(place)) {
				visit(at, place)
			}
		})
	}
}

func lengthOfNames(place fieldpath.Place) (length int) {
	for d := place.At; d != nil; d = d.Parent() {
		length += len(d.Name())
	}
	for _, step := range place.Rest {
		length += len(step.Name)
	}
	return length
}
