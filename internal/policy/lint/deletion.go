package lint

import (
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/wildcard"
)

// lintNamespaceDeletion warns of a rule that can refuse the deletions by which a namespace is emptied.
func (r rule) lintNamespaceDeletion() {
	inNamespace := func(t target.Target) bool {
		return t.Subresource == "" && t.Operations.Has(target.Delete) && !t.ClusterScoped()
	}
	spared := false
	for i, e := range r.Exceptions {
		others := e.Selector
		others.Users, others.UserGroups, others.Operations = tree.List[string]{}, tree.List[string]{}, 0
		spared = spared || takesNamespaceController(&e.Selector) && (e.Operations == 0 || e.Operations.Has(target.Delete)) && e.LastDay.IsZero() &&
			(selectsAll(&others) || mindsDeletedNamespaces(r.General.Exceptions[i].Where))
	}
	if r.Action != terms.Enforce || !slices.ContainsFunc(r.kinds, inNamespace) || spared ||
		!takesNamespaceController(&r.Match) || mindsDeletedNamespaces(r.General.Match.Where) {
		return
	}
	r.Warn(r.At, "blocks-namespace-deletion", "it can keep a namespace from ever being deleted, since that deletes each object in it: %s", dispatch.SpareNamespaceController)
}

// takesNamespaceController reports whether a selector's users and groups take that one in.
func takesNamespaceController(s *tree.Selector) bool {
	takes := func(patterns tree.List[string], names ...string) bool {
		return !patterns.Given() || slices.ContainsFunc(patterns.Items, func(pattern string) bool { return slices.ContainsFunc(names, wildcard.Parse(pattern).Matches) })
	}
	return takes(s.Users, wellknown.NamespaceController) && takes(s.UserGroups, wellknown.ControllerGroups()...)
}

// mindsDeletedNamespaces reports conditions that may tell such a deletion from another.
func mindsDeletedNamespaces(conditions []*plan.Condition) bool {
	return slices.ContainsFunc(plan.Reads(conditions...), func(f *plan.Field) bool {
		return f.IsUser() || f.Root == fieldpath.Namespace && (f.HasPrefix("metadata", "deletionTimestamp") || f.HasPrefix("status", "phase"))
	})
}
