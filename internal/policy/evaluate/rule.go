// Package evaluate runs rules on requests. Each verb has a file, and the rest is what
// every rule gets: selection, exceptions, actions, side doors and tolerance.
package evaluate

import (
	"fmt"
	"slices"
	"sync"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
)

// A verb is what a rule does to the containers, items or object that a pass has selected.
type verb interface {
	apply(*pass)
}

// A rule is ready to run, on many requests at once. It keeps little of the tree.
type rule struct {
	analyse.Traits
	advice     string
	action     dispatch.Action
	match      selector
	exceptions exceptions
	each       *path
	verb       verb
	// frozen are the paths of immutable conditions.
	frozen []*path
	doors  []entrance
	// restores are the updates in which it only puts back fixed fields.
	restores []dispatch.WatchedDoor
	restorer fixed.Restorer
	// auditObstacle says why a stored object cannot answer to it, if none can.
	auditObstacle string
	// coversNewPods says that it judges the creation of Pods.
	coversNewPods bool
	// limitRanges says that the resources that it writes must be within those of the namespace.
	limitRanges bool
	spares      *sync.Pool
}

// A Compiler turns rules into routes, in the order in which they run.
type Compiler struct {
	// injected has the containers of the rules so far.
	injected []injectedName
	// spares are passes that have ended.
	spares sync.Pool
}

// compiler is at work on one reading of one rule.
type compiler struct {
	facts   *analyse.Rule
	rule    *rule
	lookups []*otherObjects
	// injected has the containers of the earlier rules, and then the rule's own.
	injected []injectedName
	// described are the rule's exceptions, for an audit.
	described []dispatch.Exception
	// tests numbers them, which is how an old violation is known again.
	tests int
}

// Routes returns the route that runs a rule. One that writes a Pod's labels has a second, which judges selectors.
func (all *Compiler) Routes(facts *analyse.Rule) []dispatch.Route {
	c := all.compile(facts)
	r := c.rule
	route := dispatch.Route{
		Name: facts.Name, Phase: dispatch.Validate, Handle: all.byKind(facts, r),
		Targets: slices.Concat(facts.Kinds, facts.Doors), WatchedDoors: facts.WatchedDoors, Needs: facts.Needs,
		Advisory: r.action != dispatch.Deny, LetsGo: !r.NamesFinalizers, Audit: c.auditFacts(c.injected[len(all.injected):]),
	}
	all.injected = c.injected
	if r.limitRanges {
		route.Needs = append(slices.Clip(route.Needs), builtin.LimitRangeNeed())
	}
	if r.Mutates {
		route.Phase, route.Repeatable, route.FeedsItself, route.Footprint = dispatch.Mutate, true, r.FeedsItself, facts.Footprint()
		route.ReadsOwnersOf, route.Restorer = facts.ReadsOwnersOf(), r.restorer
	}
	kinds := facts.SelectingKinds()
	if kinds == nil {
		return []dispatch.Route{route}
	}
	return []dispatch.Route{route, {Name: facts.Name, Phase: dispatch.Validate, Targets: kinds, Advisory: route.Advisory, LetsGo: true, Handle: r.judgeSelector}}
}

func (all *Compiler) compile(facts *analyse.Rule) *compiler {
	r := &rule{
		Traits: facts.Traits, advice: facts.Advice, action: facts.Action, doors: doorsOf(facts), auditObstacle: facts.AuditObstacle(),
		coversNewPods: facts.CoversNewPods(), limitRanges: facts.Policy.LimitRanges && facts.AboutPods, spares: &all.spares,
		restorer: facts.Restorer(),
	}
	r.restores = slices.DeleteFunc(slices.Clone(facts.WatchedDoors), func(door dispatch.WatchedDoor) bool { return !door.Restores() })
	c := &compiler{facts: facts, rule: r, injected: all.injected}
	for i, l := range facts.Lookups {
		c.lookups = append(c.lookups, c.lookup(l, facts.LookupLevel(i)))
	}
	if facts.Each != nil {
		r.each = c.path(facts.Each)
	}
	r.match, r.exceptions, r.verb = c.selector(&facts.Match, selecting), c.exceptions(), c.verb(facts.Verb)
	return c
}

func (c *compiler) verb(syntax tree.Verb) verb {
	switch v := syntax.(type) {
	case *tree.Require:
		return c.requirements(v)
	case *tree.Deny:
		return c.denial(v)
	case *tree.RequireResources:
		return resourceBounds{v}
	case *tree.RequireImages:
		return imageRequirements{v}
	case *tree.PodSecurity:
		return c.standard(v)
	case *tree.Assign:
		return c.assignments(v)
	case *tree.Append:
		return c.additions(v)
	case *tree.Remove:
		return c.removals(v)
	case *tree.Inject:
		return c.injection(v)
	case *tree.DefaultResources:
		return resourceDefaultsOf(v)
	case *tree.RewriteImages:
		return rewrites(v.Rewrites)
	}
	panic(fmt.Sprintf("evaluate: the verb %T has no case here", syntax))
}
