package evaluate

import (
	"iter"
	"strconv"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// failingKeys yields the faults of each key that fails one of the leaf's tests of keys. A member that is null is absent.
func (p *pass) failingKeys(l *plan.Leaf, s site, checks []check) iter.Seq[[]fault] {
	return func(yield func([]fault) bool) {
		if value := s.Value(); value != nil && value.Kind() != patch.Object {
			yield([]fault{{site: s, demand: "shape", wanted: "must be " + nameOf(patch.Object)}})
			return
		}
		for name, member := range s.Value().Members() {
			var faults []fault
			key := plan.Text(name)
			for i, c := range checks {
				test := &l.Tests[i]
				if !test.OfKeys || !member.HasValue() || p.passes(l, &c, key) {
					continue
				}
				f := fault{site: site{fieldpath.Place{At: member}, l.Field}, demand: c.demand, alongWith: c.comparedWith, found: "is the key " + strconv.Quote(shortenName(name))}
				if f.wanted = "must not be set"; test.Kind != terms.NoneOf && test.Kind != terms.NotLike { // the other banned keys are no help
					f.wanted = "each key " + c.wanted()
				}
				if l.Field.Lookup == nil { // a Secret's keys are no secret, and the field names them anyway
					f.message = f.found + ", but " + f.wanted
				}
				faults = append(faults, f)
			}
			if p.stopped() || faults != nil && !yield(faults) {
				return
			}
		}
	}
}
