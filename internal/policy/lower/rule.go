package lower

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/wildcard"
	"github.com/usher/usher/internal/text/yamlform"
)

// A Rule is a rule's tree, and its plan for each kind of request that it gets.
type Rule struct {
	*tree.Rule
	Policy *tree.Policy
	// Exceptions are the rule's own, and then its policy's. Each plan has them in this order.
	Exceptions []tree.Exception
	// General is the plan for a kind of which nothing is known. It has all that does not depend on the kind.
	General *plan.Plan

	// Kinds are the targets that were asked for. In Known, a wildcard gives way to the built-in kinds and the workloads.
	Kinds, Known []Case
	// Doors and Watched are the targets that come with them, and Gaps the doors that the rule cannot have.
	Doors   []Case
	Watched []WatchedCase
	Gaps    []Gap

	// Injects is nil unless it does.
	Injects Injects
	// earlier are the containers of the rules before it, and injected those with its own.
	earlier, injected []plan.Injected
	lowerings         []shareable
	// kindFields are the paths whose type depends on the kind, also in the teams' exceptions that it may be given.
	kindFields []*plan.Field
}

// Injects has, by list, patterns for the names of the items that a rule injects.
type Injects map[string][]wildcard.Pattern

// listName counts the lists of containers as one, since they share their names.
func listName(list string) string {
	if podview.IsContainerList(list) {
		return "containers"
	}
	return list
}

// Has reports whether an item with this name, or a mount with this path, is among those for a list.
func (in Injects) Has(list, id string) bool {
	return slices.ContainsFunc(in[listName(list)], func(pattern wildcard.Pattern) bool { return pattern.Matches(id) })
}

// A Case is a target, and the plan for it.
type Case struct {
	target.Target
	Plan *plan.Plan
}

// Targets lists those of the cases.
func Targets(cases ...[]Case) (all []target.Target) {
	for _, c := range slices.Concat(cases...) {
		all = append(all, c.Target)
	}
	return all
}

// A Sequence lowers rules in the order in which they run.
type Sequence struct{ injected []plan.Injected }

// Rule lowers a policy's rule. Teams are the exceptions that name it, and that it may be granted later.
// It reports kinds that the rule cannot have, and values that do not fit their fields.
func (s *Sequence) Rule(policy *tree.Policy, syntax *tree.Rule, teams []*tree.Exception, report *yamlform.Report) *Rule {
	r := &Rule{Rule: syntax, Policy: policy, Exceptions: slices.Concat(syntax.Except, policy.Except), earlier: s.injected, injected: s.injected}
	r.addGeneral(teams, report)
	r.addKinds(report)
	s.injected = r.injected
	return r
}

// Exceptions lowers what a policy excepts from all its rules, as a rule that has only those.
func Exceptions(policy *tree.Policy, report *yamlform.Report) *Rule {
	r := &Rule{Rule: &tree.Rule{Except: policy.Except, Verb: &tree.Require{}}, Policy: policy, Exceptions: policy.Except}
	r.addGeneral(nil, report)
	return r
}

// PolicyName is the name of the rule's webhook.
func (r *Rule) PolicyName() string { return cmp.Or(r.Policy.Name, dispatch.DefaultWebhook) }

// shareable is a plan, and what it has taken from its kind and subresource.
type shareable struct {
	*lowering
	by    way
	types []plan.Type
}

func (r *Rule) addGeneral(teams []*tree.Exception, report *yamlform.Report) {
	l := r.lower(target.Target{}, way{}, report)
	r.General, r.kindFields = l.Plan, slices.Clone(l.Fields)
	for _, e := range teams {
		r.kindFields = append(r.kindFields, plan.Reads(r.Try(e).Where...)...)
	}
	r.kindFields = slices.DeleteFunc(r.kindFields, func(f *plan.Field) bool { return !dependsOnKind(f) })
	r.lowerings = []shareable{{l, way{}, r.typesIn(l.kind)}}
}

// planFor shares a plan among the kinds in which each path has the same type. For a kind
// that only a wildcard covers, it does not matter where a path that finds nothing ends.
func (r *Rule) planFor(kind target.Target, by way, covered bool, report *yamlform.Report) *plan.Plan {
	types := r.typesIn(kind)
	same := func(a, b plan.Type) bool {
		sameEnd := (a.DeadEnd == nil) == (b.DeadEnd == nil) && (a.DeadEnd == nil || covered || *a.DeadEnd == *b.DeadEnd)
		return sameEnd && a.Schema == b.Schema && (a.InPod == nil) == (b.InPod == nil) && len(a.InPod) == len(b.InPod)
	}
	for _, known := range r.lowerings {
		if known.by.name == by.name && known.by.door == by.door && slices.EqualFunc(known.types, types, same) {
			return known.Plan
		}
	}
	l := r.lower(kind, by, report)
	r.lowerings = append(r.lowerings, shareable{l, by, types})
	return l.Plan
}

func (r *Rule) typesIn(kind target.Target) (types []plan.Type) {
	for _, f := range r.kindFields {
		types = append(types, typeIn(kind, f.Absolute.Steps))
	}
	return types
}

// Try lowers a team's exception for the rule, and leaves the rule as it is.
func (r *Rule) Try(e *tree.Exception) *plan.Exception {
	l := lowering{Plan: &plan.Plan{Lookups: r.General.Lookups}, rule: r, shared: true}
	return l.exception(e)
}

// Grant gives the rule a team's exception, within some namespaces. The rule's kinds and side
// doors are settled by then, so a team's file cannot change what other namespaces meet.
func (r *Rule) Grant(e *tree.Exception, within []string) {
	for _, l := range r.lowerings {
		granted := l.exception(e)
		granted.Within = within
		l.Exceptions = append(l.Exceptions, granted)
	}
}
