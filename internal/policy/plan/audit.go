package plan

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
)

// AuditObstacle says why a stored object cannot answer to the rule. It is empty if one can.
func (p *Plan) AuditObstacle() string {
	// A denial that spares some users says who may, and not what may be.
	sparesUsers := p.Refuses && slices.ContainsFunc(p.Exceptions, func(e *Exception) bool { return !e.Shared && e.dependsOnUser() })
	switch fields := p.Using(^Exempts); {
	case p.Match.dependsOnUser(), slices.ContainsFunc(fields, (*Field).IsUser), sparesUsers:
		return "it depends on the user, which a stored object does not record"
	case slices.ContainsFunc(fields, isWrittenVersion):
		return "it depends on the version in which an object was written, which a cluster does not keep"
	case slices.ContainsFunc(Reads(p.Match.Where...), isOld), len(p.Required()) > 0 && onlyCompare(p.Required()):
		return "it judges a change, and not an object"
	}
	return ""
}

// onlyCompare reports whether each of the conditions is about the old object.
func onlyCompare(conditions []*Condition) bool {
	return !slices.ContainsFunc(conditions, func(c *Condition) bool {
		if c.Leaf != nil && c.Leaf.AsksOfEach() && !c.Leaf.ReadsOld {
			return !onlyCompare(c.Leaf.Items.Require.Parts)
		}
		return (c.Leaf == nil || len(c.Leaf.Tests) > 0) && !slices.ContainsFunc(Reads(c), isOld)
	})
}

// OfRequests reports whether the exception can hold for a request, and yet for no stored object.
func (e *Exception) OfRequests() bool {
	return e.dependsOnUser() || slices.ContainsFunc(Reads(e.Where...), func(f *Field) bool { return isOld(f) || isWrittenVersion(f) }) ||
		e.Operations != 0 && !e.Operations.Has(target.Create) ||
		slices.ContainsFunc(e.Kinds, func(t target.Target) bool { return !t.OrDefault().Stores() })
}

func (s *Selector) dependsOnUser() bool {
	return len(s.Users)+len(s.UserGroups) > 0 || slices.ContainsFunc(Reads(s.Where...), (*Field).IsUser)
}

// IsUser reports whether the field tells who made the request.
func (f *Field) IsUser() bool { return f.Root == fieldpath.Request && f.HasPrefix("userInfo") }

func isWrittenVersion(f *Field) bool {
	return f.Root == fieldpath.Request && (f.HasPrefix("requestKind", "version") || f.HasPrefix("requestResource", "version"))
}

func isOld(f *Field) bool {
	return f.Absolute.Root == fieldpath.Old || f.Root == fieldpath.Request && f.HasPrefix("oldObject")
}
