package policy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/evaluate"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
)

// routesOf returns the route that runs a rule. One that writes a Pod's labels has a second, which judges selectors.
func routesOf(r *lower.Rule) []dispatch.Route {
	general, cases := r.General, casesOf(r)
	route := dispatch.Route{
		Name: r.Name, Phase: dispatch.Validate, Handle: cases.handle, Targets: lower.Targets(r.Kinds, r.Doors),
		Needs:    general.Needs(slices.ContainsFunc(r.Kinds, func(c lower.Case) bool { return !c.ClusterScoped() })),
		Advisory: r.Action != terms.Enforce, LetsGo: !general.AboutLettingGo, Audit: auditFacts(r), AboutPods: general.AboutPods,
	}
	for _, door := range r.Watched {
		route.WatchedDoors = append(route.WatchedDoors, door.WatchedDoor)
	}
	if general.LimitRanges {
		route.Needs = append(route.Needs, builtin.LimitRangeNeed())
	}
	if general.Mutates {
		route.Phase, route.Repeatable, route.ReadsOwnersOf = dispatch.Mutate, true, r.ReadsOwnersOf()
	}
	labeller, selecting := r.PodLabeller()
	if labeller == nil {
		return []dispatch.Route{route}
	}
	judge := cases.prepared(labeller)
	return []dispatch.Route{route, {
		Name: r.Name, Phase: dispatch.Validate, Targets: selecting, Advisory: route.Advisory, LetsGo: true, AboutPods: true,
		Handle: func(ctx context.Context, call *dispatch.Call) error { return judge().JudgeSelector(ctx, call) },
	}}
}

func auditFacts(r *lower.Rule) dispatch.AuditFacts {
	facts := dispatch.AuditFacts{Obstacle: r.General.AuditObstacle()}
	for _, e := range r.General.Exceptions {
		if r.General.CanPick(e) {
			facts.Exceptions = append(facts.Exceptions, evaluate.Describe(e))
		}
	}
	if r.Injects != nil {
		facts.Injects = r.Injects.Has
	}
	return facts
}

// cases finds a rule's plan for a request. The targets that were asked for come before their doors.
type cases struct {
	// named has the kinds by name. With a subresource, it also has them by resource.
	named     map[caseKey][]*planned
	wildcards []*planned
	rules     map[*plan.Plan]func() *evaluate.Rule
}

type caseKey struct{ group, name, subresource string }

// planned is a target, and how its requests are run.
type planned struct {
	target.Target
	rule func() *evaluate.Rule
	// concerns, for a metadata door, tells the requests that change a key which the rule uses.
	concerns func(*review.Request) bool
	// restores, for an update that the rule gets only for them, are the fixed fields that it writes.
	restores [][]string
}

func casesOf(r *lower.Rule) *cases {
	all := &cases{named: map[caseKey][]*planned{}, rules: map[*plan.Plan]func() *evaluate.Rule{}}
	covered := slices.DeleteFunc(slices.Clone(r.Known), func(c lower.Case) bool { return slices.Contains(r.Kinds, c) })
	for _, c := range slices.Concat(r.Kinds, r.Doors, covered) {
		all.add(&planned{Target: c.Target, rule: all.prepared(c.Plan)})
	}
	for _, door := range r.Watched {
		c := &planned{Target: door.Target, rule: all.prepared(door.Plan)}
		if door.Restores() {
			c.restores = door.Fields
		} else {
			c.concerns = door.Watcher()
		}
		all.add(c)
	}
	return all
}

// prepared waits for a plan's first request, since most never get one.
func (all *cases) prepared(p *plan.Plan) func() *evaluate.Rule {
	if all.rules[p] == nil {
		all.rules[p] = sync.OnceValue(func() *evaluate.Rule { return evaluate.New(p) })
	}
	return all.rules[p]
}

func (all *cases) add(c *planned) {
	if c.IsWildcard() {
		all.wildcards = append(all.wildcards, c)
		return
	}
	byKind, byResource := caseKey{c.Group, c.Kind, c.Subresource}, caseKey{c.Group, c.Resource, c.Subresource}
	if all.named[byKind] = append(all.named[byKind], c); c.Subresource != "" {
		all.named[byResource] = append(all.named[byResource], c)
	}
}

func (all *cases) find(call *dispatch.Call) *planned {
	named, version := all.named[caseKey{call.Kind.Group, call.Kind.Kind, call.Subresource}], call.Kind.Version
	if named == nil && call.Subresource != "" {
		named, version = all.named[caseKey{call.Resource.Group, call.Resource.Resource, call.Subresource}], call.Resource.Version
	}
	for _, list := range [...][]*planned{named, all.wildcards} {
		for _, c := range list {
			if c.Operations.Has(call.Operation) && (c.Version == version || c.Version == target.AnyVersion) && (!c.IsWildcard() || c.Subresource == call.Subresource && call.Within(c.Target)) {
				return c
			}
		}
	}
	return nil
}

func (all *cases) handle(ctx context.Context, call *dispatch.Call) error {
	switch c := all.find(call); {
	case c == nil:
		return fmt.Errorf("it has no plan for %s of %s", call.Operation, call.Kind.Kind)
	case c.restores != nil:
		return c.rule().Restore(ctx, call, c.restores)
	case c.concerns == nil || c.concerns(call.Request):
		return c.rule().Run(ctx, call)
	case c.rule().Mutates: // the call was made for another rule's sake
		call.Skip("the request changes no metadata that the rule writes")
	default:
		call.Skip("the request changes no metadata that the rule reads")
	}
	return nil
}
