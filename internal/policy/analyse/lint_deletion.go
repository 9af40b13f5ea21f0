package analyse

import (
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/wildcard"
	"github.com/usher/usher/internal/text/yamlform"
)

// lintNamespaceDeletion warns of a rule that can refuse the deletions by which a namespace is emptied.
func (r *Rule) lintNamespaceDeletion(report *yamlform.Report) {
	inNamespace := func(t target.Target) bool {
		return t.Subresource == "" && t.Operations.Has(target.Delete) && !t.ClusterScoped()
	}
	spares := func(e tree.Exception) bool {
		others := e.Selector
		others.Users, others.UserGroups, others.Operations = tree.List[string]{}, tree.List[string]{}, 0
		return takesNamespaceController(&e.Selector) && (e.Operations == 0 || e.Operations.Has(target.Delete)) && e.LastDay.IsZero() &&
			(selectsAll(&others) || r.mindsDeletedNamespaces(e.Where))
	}
	if r.Action != dispatch.Deny || !slices.ContainsFunc(r.Kinds, inNamespace) || slices.ContainsFunc(r.Exceptions, spares) ||
		!takesNamespaceController(&r.Match) || r.mindsDeletedNamespaces(r.Match.Where) {
		return
	}
	report.Warn(r.At, "it can keep a namespace from ever being deleted, since that deletes each object in it: %s", dispatch.SpareNamespaceController)
}

// takesNamespaceController reports whether a selector's users and groups take that one in.
func takesNamespaceController(s *tree.Selector) bool {
	takes := func(patterns tree.List[string], names ...string) bool {
		return !patterns.Given() || slices.ContainsFunc(patterns.Items, func(pattern string) bool { return slices.ContainsFunc(names, wildcard.Parse(pattern).Matches) })
	}
	return takes(s.Users, wellknown.NamespaceController) && takes(s.UserGroups, wellknown.ControllerGroups()...)
}

// mindsDeletedNamespaces reports conditions that may tell such a deletion from another.
func (r *Rule) mindsDeletedNamespaces(conditions []*tree.Condition) bool {
	return slices.ContainsFunc(r.usesIn(conditions...), func(u Use) bool {
		return readsUser(u) || u.Root == fieldpath.Namespace && (u.HasPrefix("metadata", "deletionTimestamp") || u.HasPrefix("status", "phase"))
	})
}
