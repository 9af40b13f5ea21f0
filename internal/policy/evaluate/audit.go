package evaluate

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/wildcard"
)

// auditFacts are what an audit needs to know of the rule. Injected are the rule's own containers.
func (c *compiler) auditFacts(injected []injectedName) dispatch.AuditFacts {
	facts := dispatch.AuditFacts{Obstacle: c.rule.auditObstacle, Exceptions: c.described}
	if inject, ok := c.facts.Verb.(*tree.Inject); ok {
		var containers []wildcard.Pattern
		for _, name := range injected {
			containers = append(containers, name.Pattern)
		}
		ids := map[string][]wildcard.Pattern{
			"initContainers": containers, "containers": containers,
			"volumes": idsOf(inject.Volumes, "name"), "volumeMounts": idsOf(inject.Mounts, "mountPath"), "env": idsOf(inject.Env, "name"),
		}
		facts.Injects = func(list, id string) bool {
			return slices.ContainsFunc(ids[list], func(pattern wildcard.Pattern) bool { return pattern.Matches(id) })
		}
	}
	return facts
}

// noteExemptions finds the exceptions that make a difference to the object. Each is tried
// alone, so that two which overlap do not both seem to be of no use.
func (r *rule) noteExemptions(ctx context.Context, call *dispatch.Call) {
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
	findings [tree.Exempt + 1]int
	patch    string
}

// effectWith tries the rule with only these exceptions, and leaves the call as it is.
func (r *rule) effectWith(ctx context.Context, call *dispatch.Call, only ...*exception) (e effect) {
	trial := *r
	trial.exceptions = exceptions{everywhere: only}
	var p *pass
	if r.Mutates {
		trial.action = dispatch.Deny // a rule that only previews its edit makes none
		p = trial.edit(ctx, call, call.Object.Clone(), dispatch.Deny)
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
