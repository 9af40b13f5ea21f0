package evaluate

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/patch"
)

// requirements is the verb require.
type requirements []requirement

type requirement struct {
	*condition
	// through are the doors with a stand-in for the object on which it has a say.
	through []*target.Target
}

func (c *compiler) requirements(syntax *tree.Require) requirements {
	var all requirements
	for _, conjunct := range tree.Conjuncts(syntax.Conditions) {
		var through []*target.Target
		for _, way := range c.rule.doors {
			if way.StandIn && c.facts.JudgedThrough(conjunct, way.Subresource) {
				through = append(through, way.door)
			}
		}
		if conjunct.Immutable {
			c.rule.frozen = append(c.rule.frozen, c.path(conjunct.Path))
		}
		if conjunct.Immutable && len(conjunct.Tests) == 0 {
			continue
		}
		for _, part := range c.conjuncts([]*tree.Condition{conjunct}, requiring) {
			all = append(all, requirement{part, through})
		}
	}
	return all
}

func (all requirements) apply(p *pass) {
	for _, r := range all {
		if p.way.standsIn() && !slices.Contains(r.through, p.way.door) {
			continue
		}
		for at := range p.bindings(r.level) {
			if r.truth(p, at) != yes {
				p.reportFailure(at, r.condition)
			}
		}
	}
}

// reportFailure makes one finding of alternatives, and one for each place of a plain condition.
func (p *pass) reportFailure(at *binding, c *condition) {
	if c.leaf == nil {
		p.report(at, c.faults(p, at, " ")...)
		return
	}
	c.leaf.faults(p, at, func(faults ...fault) bool {
		p.report(at, faults...)
		return p.faults <= maxViolations
	})
}

// reportChangesToFrozen selects by the old object, so that an update cannot drop the label
// that a rule matches and change the field in one go.
func (p *pass) reportChangesToFrozen() {
	r, call := p.rule, p.call
	if len(r.frozen) == 0 {
		return
	}
	old := r.newPass(p.ctx, call, call.OldObject)
	defer func() {
		// The old object's shape is not this update's fault.
		p.violations = append(p.violations, slices.DeleteFunc(old.violations, func(v violation) bool { return v.faults[0].demand != "" })...)
		p.check(old.err)
	}()
	merging := old.way.standsIn() && old.way.Merges
	if merging {
		old.object = call.Object // there is no old object to compare with
	} else if call.Operation != target.Update {
		return
	}
	if !old.selectAll() {
		return
	}
	updated := fieldpath.Twin{Object: old.completed(call.Object)}
	for _, to := range r.frozen {
		if old.way.standsIn() && !to.ChangedBy(old.way.Subresource) && (merging || !to.Is("spec")) {
			continue
		}
		for at := range old.bindings(to.Level) {
			// A name that the old object cannot give leads to nothing that was set.
			_ = old.walk(to, at, func(place fieldpath.Place) bool {
				switch was := place.Value(); {
				case was == nil:
				case merging:
					old.report(at, fault{site: site{place, to}, message: "cannot change once set, so a " + call.Kind.Kind + " cannot carry it"})
				case !to.Schema.Same(was, updated.Of(was)):
					old.report(at, fault{site: site{place, to}, message: old.describeChange(was, updated.Of(was))})
				}
				return true
			})
		}
	}
}

func (p *pass) describeChange(was, now *patch.Document) string {
	if was.IsCollection() && now.Kind() == was.Kind() {
		return "has changed, but cannot change once set"
	}
	return "is " + p.show(nil, now) + ", but cannot change once set: it was " + p.show(nil, was)
}
