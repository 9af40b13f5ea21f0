package analyse

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
)

// AuditObstacle says why a stored object cannot answer to the rule, whatever its kinds.
// It is empty if one can.
func (r *Rule) AuditObstacle() string {
	_, denies := r.Verb.(*tree.Deny)
	switch {
	case namesUsers(&r.Match), slices.ContainsFunc(r.usesAs(^Exempts), readsUser),
		// A denial that spares some users says who may, and not what may be.
		denies && slices.ContainsFunc(r.Except, func(e tree.Exception) bool { return r.dependsOnUser(&e.Selector) }):
		return "it depends on the user, which a stored object does not record"
	case slices.ContainsFunc(r.usesAs(^Exempts), readsWrittenVersion):
		return "it depends on the version in which an object was written, which a cluster does not keep"
	case slices.ContainsFunc(r.usesIn(r.Match.Where...), readsOld), r.onlyCompares():
		return "it judges a change, and not an object"
	}
	return ""
}

// onlyCompares reports whether every requirement is about the old object.
func (r *Rule) onlyCompares() bool {
	require, requires := r.Verb.(*tree.Require)
	return requires && !slices.ContainsFunc(tree.Conjuncts(require.Conditions), func(c *tree.Condition) bool {
		return (!c.Immutable || len(c.Tests) > 0) && !slices.ContainsFunc(r.usesIn(c), readsOld)
	})
}

// OfRequests reports whether an exception can hold for a request, and yet for no stored object.
func (r *Rule) OfRequests(e *tree.Exception) bool {
	return r.dependsOnUser(&e.Selector) || slices.ContainsFunc(r.usesIn(e.Where...), readsOld) || slices.ContainsFunc(r.usesIn(e.Where...), readsWrittenVersion) ||
		e.Operations != 0 && !e.Operations.Has(target.Create) ||
		slices.ContainsFunc(e.Kinds.Items, func(t target.Target) bool { return !t.OrDefault().Stores() })
}

func (r *Rule) dependsOnUser(s *tree.Selector) bool {
	return namesUsers(s) || slices.ContainsFunc(r.usesIn(s.Where...), readsUser)
}

func namesUsers(s *tree.Selector) bool { return s.Users.Given() || s.UserGroups.Given() }

func readsUser(u Use) bool { return u.Root == fieldpath.Request && u.HasPrefix("userInfo") }

func readsWrittenVersion(u Use) bool {
	return u.Root == fieldpath.Request && (u.HasPrefix("requestKind", "version") || u.HasPrefix("requestResource", "version"))
}

func readsOld(u Use) bool {
	return u.Absolute.Root == fieldpath.Old || u.Root == fieldpath.Request && u.HasPrefix("oldObject")
}
