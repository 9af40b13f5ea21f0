package evaluate

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/terms"
)

// noteExemptions finds the exceptions that make a difference to the object. Each is tried
// alone, so that two which overlap do not both seem to be of no use.
func (r *Rule) noteExemptions(ctx context.Context, call *dispatch.Call) {
	unproven := func(e *exception) bool { return !e.described.OfRequests && !call.Auditing.Has(e.described) }
	all := r.exceptions.of(call.Request)
	if !slices.ContainsFunc(all, unproven) {
		return
	}
	bare := r.effectWith(ctx, call)
	if bare == (effect{}) || bare == r.effectWith(ctx, call, all...) {
		return
	}
	for _, e := range all {
		if unproven(e) && r.effectWith(ctx, call, e) != bare {
			call.Auditing.Add(e.described)
		}
	}
}

// An effect is enough of what a rule does to tell whether an exception has changed it.
type effect struct {
	findings [terms.Exempt + 1]int
	patch    string
}

// effectWith tries the rule with only these exceptions, and leaves the call as it is.
func (r *Rule) effectWith(ctx context.Context, call *dispatch.Call, only ...*exception) (e effect) {
	trial := *r
	trial.exceptions = exceptions{everywhere: only}
	var p *pass
	if r.Mutates {
		trial.Plan = new(*r.Plan)
		trial.Action = terms.Enforce // a rule that only previews its edit makes none
		p = trial.edit(ctx, call, call.Object.Clone(), terms.Enforce)
		e.patch = string(p.object.Patch())
	} else {
		p = trial.newPass(ctx, call, call.Subject())
		p.predict = podview.IsWorkload(call.Request)
		p.run()
	}
	for _, v := range p.violations {
		e.findings[v.action]++
	}
	return e
}
