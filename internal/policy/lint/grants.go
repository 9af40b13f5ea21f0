package lint

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/wildcard"
	"github.com/usher/usher/internal/text/yamlform"
)

// A grant is an exception from an Exceptions document, and the only namespaces in which it holds.
type grant struct {
	*tree.Exception
	within []string
}

// Grant gives each rule the teams' exceptions that name it, and warns of those that would exempt nothing.
// Idle names the rules that values have switched off.
func Grant(files []*tree.Exceptions, rules []*lower.Rule, idle []string, report *yamlform.Report) {
	named := map[string][]rule{}
	var names []string
	for _, r := range rules {
		for _, name := range [...]string{r.Name, r.PolicyName() + "/" + r.Name} {
			if named[name] = append(named[name], reading(r, report)); len(named[name]) == 1 {
				names = append(names, name)
			}
		}
	}
	noRule := reading(lower.Exceptions(&tree.Policy{}, report), report)
	for _, file := range files {
		for _, e := range file.Except {
			g := grant{&e.Exception, selected(file.Namespaces, e.Namespaces)}
			noRule.lintAlone(g)
			for _, name := range e.Rules.Items {
				switch {
				case named[name] == nil && slices.Contains(idle, name):
				case len(rules) == 0:
					report.Warn(e.Rules.At, "exempts-nothing", "this exception exempts nothing, since there are no rules: add the policy, or remove the exception")
				case named[name] == nil:
					report.Warn(e.Rules.At, "exempts-nothing", "this exception exempts nothing from %q, since there is no such rule: %s", name, spelling.Hint(name, names))
				case len(g.within) > 0:
					g.give(name, named[name])
				}
			}
		}
	}
}

// selected returns the names that match one of the patterns, or all if there are none.
func selected(names []string, patterns tree.List[string]) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return patterns.Given() && !slices.ContainsFunc(patterns.Items, func(pattern string) bool { return wildcard.Parse(pattern).Matches(name) })
	})
}

// lintAlone reports what is wrong with the exception, whatever its rules.
func (r rule) lintAlone(g grant) {
	r.lintEnd(g.Exception)
	if len(g.within) == 0 && g.Namespaces.Given() {
		r.Warn(g.Namespaces.At, "exempts-nothing", "this exception exempts nothing, since it can only narrow the namespaces at the top of its document: add these there")
	}
	for _, t := range g.Kinds.Items {
		if t.ClusterScoped() {
			r.Warn(g.Kinds.At, "exempts-nothing", "an Exceptions document never exempts a %s, which is cluster-scoped: write that exception in the rule", t.Kind)
		}
	}
	for _, leaf := range plan.AllLeaves(r.Try(g.Exception).Where...) {
		r.checkBounds(leaf)
	}
}

// give hands the exception to the rules of one name. Policies may share a rule's name, so
// it is a mistake only if none of them can take it.
func (g grant) give(name string, rules []rule) {
	var why string
	taken := false
	for _, r := range rules {
		if obstacle := r.obstacleTo(g); obstacle != "" {
			why = obstacle
			continue
		}
		taken = true
		first := len(r.General.Fields)
		r.Grant(g.Exception, g.within)
		r.lintGranted(g, first)
	}
	if !taken {
		rules[0].Warn(g.At, "exempts-nothing", "this exception exempts nothing from %s, since %s", name, why)
	}
}

// obstacleTo says why an exception can never hold for the rule, and what to do about it.
func (r rule) obstacleTo(g grant) string {
	e := r.Try(g.Exception)
	namespaced := slices.DeleteFunc(lower.Targets(r.Rule.Kinds, r.Rule.Doors), target.Target.ClusterScoped)
	sharesAKind := slices.ContainsFunc(g.Kinds.Items, func(t target.Target) bool {
		return slices.ContainsFunc(namespaced, func(own target.Target) bool { return own.Covers(t.Group, t.Kind) || t.Covers(own.Group, own.Kind) })
	})
	switch {
	case len(namespaced) == 0:
		return "that rule is only about cluster-scoped objects: write the exception in the rule"
	case len(selected(g.within, r.Match.Namespaces)) == 0:
		return "that rule's match.namespaces leaves these namespaces out: remove the exception"
	case !slices.ContainsFunc(g.within, r.reaches):
		return "that rule's policy leaves these namespaces out already: remove the exception"
	case g.Operations != 0 && !slices.ContainsFunc(namespaced, func(t target.Target) bool { return t.Operations.Has(g.Operations) }):
		return "that rule is about other operations: take out operations"
	case g.Kinds.Given() && !sharesAKind:
		return "that rule is about other kinds: take out kinds"
	case !r.General.CanPick(e):
		return "that rule does not go container by container: select by labels or names"
	case r.Each == nil && slices.ContainsFunc(plan.Reads(e.Where...), func(f *plan.Field) bool { return f.Root == fieldpath.Item }):
		return "that rule has no each, and so no $item: start the path elsewhere"
	case slices.ContainsFunc(plan.Reads(e.Where...), func(f *plan.Field) bool { return f.Root == fieldpath.Lookup && r.LookupIndex(f.Path) < 0 }):
		return "that rule has no such look-up: start the path elsewhere"
	}
	return ""
}

// lintGranted reads the exception that the rule has just got, whose fields start at the position given.
func (r rule) lintGranted(g grant, first int) {
	last := len(r.General.Exceptions) - 1
	r.lintControls(g.Exception, r.General.Exceptions[last])
	for i := first; i < len(r.General.Fields); i++ {
		r.lintField(r.mentions(i))
	}
	for _, p := range r.plans() {
		r.lintSomeItem(p, p.Exceptions[last])
		for _, leaf := range plan.AllLeaves(p.Exceptions[last].Where...) {
			r.lintTests(leaf)
		}
	}
	at := g.At
	at.Subject = r.At.Subject
	r.lintBlindException(r.General.Exceptions[last], at)
	if r.General.AboutPods && slices.ContainsFunc(r.kinds, lower.IsPod) {
		r.lintPodException(g.Exception)
	}
}
