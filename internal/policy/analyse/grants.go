package analyse

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/wildcard"
	"github.com/usher/usher/internal/text/yamlform"
)

// A Grant is an exception from an Exceptions document.
type Grant struct {
	tree.Exception
	// Within names the only namespaces in which it holds.
	Within []string
}

// PolicyName is the name of the rule's webhook.
func (r *Rule) PolicyName() string { return cmp.Or(r.Policy.Name, dispatch.DefaultWebhook) }

func (r *Rule) fullName() string { return r.PolicyName() + "/" + r.Name }

// GrantExceptions gives each rule the exceptions that name it. The rules' kinds and side
// doors are settled by then, so a team's file cannot change what other namespaces meet.
func GrantExceptions(files []*tree.Exceptions, rules []*Rule, report *yamlform.Report) {
	named := map[string][]*Rule{}
	var names []string
	for _, r := range rules {
		for _, name := range [...]string{r.Name, r.fullName()} {
			if named[name] = append(named[name], r); len(named[name]) == 1 {
				names = append(names, name)
			}
		}
	}
	for _, file := range files {
		for _, e := range file.Except {
			grant := Grant{e.Exception, selected(file.Namespaces, e.Namespaces)}
			grant.lint(report)
			for _, name := range e.Rules.Items {
				switch {
				case len(rules) == 0:
					report.Warn(e.Rules.At, "this exception exempts nothing, since there are no rules: add the policy, or remove the exception")
				case named[name] == nil:
					report.Warn(e.Rules.At, "this exception exempts nothing from %q, since there is no such rule: %s", name, spelling.Hint(name, names))
				case len(grant.Within) > 0:
					grant.give(name, named[name], report)
				}
			}
		}
	}
	for _, r := range rules {
		if len(r.Granted) > 0 {
			r.Needs = r.needs()
		}
	}
}

// selected returns the names that match one of the patterns, or all if there are none.
func selected(names []string, patterns tree.List[string]) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return patterns.Given() && !slices.ContainsFunc(patterns.Items, func(pattern string) bool { return wildcard.Parse(pattern).Matches(name) })
	})
}

// lint reports what is wrong with the exception, whatever its rules.
func (g *Grant) lint(report *yamlform.Report) {
	lintEnd(&g.Exception, report)
	if len(g.Within) == 0 && g.Namespaces.Given() {
		report.Warn(g.Namespaces.At, "this exception exempts nothing, since it can only narrow the namespaces at the top of its document: add these there")
	}
	for _, t := range g.Kinds.Items {
		if t.ClusterScoped() {
			report.Warn(g.Kinds.At, "an Exceptions document never exempts a %s, which is cluster-scoped: write that exception in the rule", t.Kind)
		}
	}
	for _, c := range g.Where {
		for leaf := range c.Leaves() {
			checkBounds(leaf, report)
		}
	}
}

// give hands the exception to the rules of one name. Policies may share a rule's name, so
// it is a mistake only if none of them can take it.
func (g *Grant) give(name string, rules []*Rule, report *yamlform.Report) {
	var why string
	taken := false
	for _, r := range rules {
		uses := gatherer{rule: r, shared: true}
		uses.conditions(g.Where, Exempts)
		if obstacle := r.obstacleTo(g, uses.uses); obstacle != "" {
			why = obstacle
			continue
		}
		taken = true
		r.Granted, r.Uses = append(r.Granted, *g), append(r.Uses, uses.uses...)
		r.FeedsItself = r.FeedsItself || r.Mutates && r.exemptsOneByOne(g.Exception)
		r.lintGrant(g, uses.uses, report)
	}
	if !taken {
		report.Warn(g.At, "this exception exempts nothing from %s, since %s", name, why)
	}
}

// obstacleTo says why an exception can never hold for the rule, and what to do about it.
func (r *Rule) obstacleTo(g *Grant, uses []Use) string {
	namespaced := slices.DeleteFunc(slices.Concat(r.Kinds, r.Doors), target.Target.ClusterScoped)
	sharesAKind := slices.ContainsFunc(g.Kinds.Items, func(t target.Target) bool {
		return slices.ContainsFunc(namespaced, func(own target.Target) bool { return own.Covers(t.Group, t.Kind) || t.Covers(own.Group, own.Kind) })
	})
	switch {
	case len(namespaced) == 0:
		return "that rule is only about cluster-scoped objects: write the exception in the rule"
	case len(selected(g.Within, r.Match.Namespaces)) == 0:
		return "that rule's match.namespaces leaves these namespaces out: remove the exception"
	case !slices.ContainsFunc(g.Within, r.reaches):
		return "that rule's policy leaves these namespaces out already: remove the exception"
	case g.Operations != 0 && !slices.ContainsFunc(namespaced, func(t target.Target) bool { return t.Operations.Has(g.Operations) }):
		return "that rule is about other operations: take out operations"
	case g.Kinds.Given() && !sharesAKind:
		return "that rule is about other kinds: take out kinds"
	case !r.CanPick(&g.Exception):
		return "that rule does not go container by container: select by labels or names"
	case r.Each == nil && slices.ContainsFunc(uses, func(u Use) bool { return u.Root == fieldpath.Item }):
		return "that rule has no each, and so no $item: start the path elsewhere"
	case slices.ContainsFunc(uses, func(u Use) bool { return u.Root == fieldpath.Lookup && r.LookupIndex(u.Path.Path) < 0 }):
		return "that rule has no such look-up: start the path elsewhere"
	}
	return ""
}

// CanPick reports whether the rule goes through the containers, if the exception picks some.
func (r *Rule) CanPick(e *tree.Exception) bool {
	return r.PerContainer || !e.PicksContainers() &&
		!slices.ContainsFunc(tree.Conjuncts(e.Where), func(c *tree.Condition) bool { return r.ConditionLevel(c) == PerContainer })
}

func (r *Rule) lintGrant(g *Grant, uses []Use, report *yamlform.Report) {
	r.lintControls(&g.Exception, report)
	r.lintSomeItem(&g.Exception, report)
	for _, u := range uses {
		if u.mistake != "" {
			report.Warn(u.At, "%s", u.mistake)
		}
	}
	for _, c := range g.Where {
		for leaf := range c.Leaves() {
			r.lintTests(leaf, report)
		}
	}
	r.lintBlindException(&g.Exception, tree.Position{File: g.At.File, Line: g.At.Line, Subject: r.At.Subject}, report)
	if r.AboutPods && slices.ContainsFunc(r.Kinds, isPod) {
		lintPodException(&g.Exception, report)
	}
}
