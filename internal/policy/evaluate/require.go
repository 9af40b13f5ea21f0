package evaluate

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

func (p *pass) require() {
	for _, r := range p.rule.Requirements {
		if r.Leaf != nil && len(r.Leaf.Tests) == 0 {
			continue // it is only immutable
		}
		for at := range p.bindings(r.Level) {
			switch {
			case p.judge(r.Condition, at, nil) == yes:
			case r.Control == nil:
				p.reportFailure(at, r.Condition)
			case p.judge(r.Control.Unless, at, nil) != yes:
				p.reportControl(at, r)
			}
		}
	}
}

// reportFailure makes one finding of alternatives, and one for each place of a plain condition.
func (p *pass) reportFailure(at *binding, c *plan.Condition) {
	p.explain(c, at, &reasons{each: func(faults ...fault) bool {
		p.report(at, faults...)
		return p.faults <= maxViolations
	}})
}

// reportControl reports a control as hard as the exceptions that name it leave it.
func (p *pass) reportControl(at *binding, r plan.Requirement) {
	softened, earlier := *at, len(p.violations)
	for _, e := range at.partial {
		if slices.ContainsFunc(e.Controls, func(id string) bool { return slices.Contains(r.Control.IDs, id) }) {
			if softened.action = max(softened.action, e.Action); e.Action == terms.Exempt && p.call.Trace {
				p.noteExempted(&softened, r.Control.IDs[0], e)
			}
		}
	}
	if softened.action != terms.Exempt {
		p.reportFailure(&softened, r.Condition)
	}
	for i := range p.violations[earlier:] {
		p.violations[earlier+i].note = r.Control.Note
	}
}

// noteExempted tells a trace of a control that would have refused the pod.
func (p *pass) noteExempted(at *binding, id string, e *exception) {
	note := "exempted from " + id + " by " + e.origin
	if p.noteSpared(at, note); !strings.Contains(p.skipped, note) {
		p.skipped = strings.TrimPrefix(p.skipped+"; "+note, "; ")
	}
}

// reportChangesToFrozen selects by the old object, so that an update cannot drop the label
// that a rule matches and change the field in one go.
func (p *pass) reportChangesToFrozen() {
	r, call := p.rule, p.call
	if len(r.Frozen) == 0 {
		return
	}
	old := r.newPass(p.ctx, call, call.OldObject)
	defer func() {
		// The old object's shape is not this update's fault.
		p.violations = append(p.violations, slices.DeleteFunc(old.violations, func(v violation) bool { return v.faults[0].demand != "" })...)
		p.check(old.err)
	}()
	merging := r.StandsIn() && r.Way.Merges
	if merging {
		old.object = call.Object // there is no old object to compare with
	} else if call.Operation != target.Update {
		return
	}
	if !old.selectAll() {
		return
	}
	updated := fieldpath.Twin{Object: old.completed(call.Object)}
	if call.Template != nil { // it may have moved among others
		updated.Known = [2]*patch.Document{podview.At(old.object, call.Request), podview.At(call.Object, call.Request)}
	}
	for _, to := range r.Frozen {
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
