package model

import (
	"cmp"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
)

func (r Rule) isForUpdates() bool {
	if len(r.Match.Kinds) == 0 {
		return r.Match.Operations == 0 || r.Match.Operations.Has(target.Update)
	}
	return slices.ContainsFunc(r.Match.Kinds, func(kind target.Target) bool {
		kind.Operations = cmp.Or(kind.Operations, r.Match.Operations)
		return kind.OrDefault().Operations.Has(target.Update)
	})
}

// SelectsByRequester reports whether who asks has a say in whether the rule applies.
func (r Rule) SelectsByRequester() bool {
	names := func(s Selector) bool { return len(s.Users)+len(s.UserGroups) > 0 }
	asks := func(c registration.MatchCondition) bool {
		return strings.Contains(c.Expression, "authorizer") || strings.Contains(c.Expression, "userInfo")
	}
	r.Verb = Require{}
	return names(r.Match) || slices.ContainsFunc(r.Except, func(e Exception) bool { return names(e.Selector) }) ||
		slices.ContainsFunc(r.Scope.MatchConditions, asks) || r.mentions("$request.userInfo")
}

// Intolerant returns a rule that refuses an update even if the stored object has the same fault.
// A deny does that, and so does a condition that reads the stored object or the request.
func (r Rule) Intolerant() Rule {
	required, ok := r.Verb.(Require)
	isAboutObject := func(c Condition) bool {
		stored := c.path
		stored.root = fieldpath.Old
		askedOfBoth := c.only("present") && c.Same(Present(c.path)) && slices.ContainsFunc(required.conjuncts(), Present(stored).Same)
		return !askedOfBoth && !c.Reads(fieldpath.Old) && !c.Reads(fieldpath.Request)
	}
	if ok && r.isForUpdates() && slices.ContainsFunc(required.conjuncts(), isAboutObject) {
		r.Match.Where, r.Verb = Simplify(All(r.Match.Where, Not(required.Condition))), Require{Truth(false)}
	}
	return r
}
