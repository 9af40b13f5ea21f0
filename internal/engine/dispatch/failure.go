package dispatch

import (
	"slices"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// A request that only advisory routes are for loses nothing but a warning while the server is down. So unless its
// webhook names a failure policy, it goes by an entry that fails open. Any entry's call runs all the request's
// routes, so those entries must leave out every request that the others get.

// AsStrictAs returns a copy of w that also fails closed wherever the other table's webhook of that name does.
// The table may be nil.
func (w *Webhook) AsStrictAs(other *Table) *Webhook {
	strict := *w
	if other != nil {
		strict.counterpart = other.Webhook(w.Name)
	}
	return &strict
}

func (w *Webhook) failsClosed(c routeTarget) bool {
	return w.FailurePolicy == registration.Fail || w.FailurePolicy == "" && !c.route.Advisory
}

// byFailure parts the targets into those for entries that fail closed, and the rest.
func (w *Webhook) byFailure(phase Phase) (closed, open []routeTarget) {
	closedNeeds := w.closedNeeds(phase)
	for _, c := range w.routeTargets(phase) {
		if w.failsClosed(c) {
			closed = append(closed, c)
			continue
		}
		for _, need := range closedNeeds {
			shared := c
			switch shared.Operations &= need.Operations; {
			case shared.Operations == 0, need.Watches() && !c.Watches():
			case resourceOf(c.Target) == resourceOf(need.Target), takesIn(need.Target, c.Target):
				closed, c.Operations = append(closed, shared), c.Operations&^shared.Operations
			case takesIn(c.Target, need.Target):
				shared.Group, shared.Kind, shared.Resource = need.Group, need.Kind, need.Resource
				closed = append(closed, shared)
			}
		}
		if c.Operations != 0 {
			open = append(open, c)
		}
	}
	return closed, open
}

// closedNeeds has one target for all that fail closed on a resource, and one for all such doors.
func (w *Webhook) closedNeeds(phase Phase) (needs []routeTarget) {
	for _, source := range []*Webhook{w, w.counterpart} {
		for _, c := range source.routeTargets(phase) {
			if !source.failsClosed(c) {
				continue
			}
			alike := func(need routeTarget) bool {
				return need.Group == c.Group && need.Resource == c.Resource && need.Subresource == c.Subresource && need.Watches() == c.Watches()
			}
			if i := slices.IndexFunc(needs, alike); i >= 0 {
				needs[i].Operations |= c.Operations
			} else {
				needs = append(needs, c)
			}
		}
	}
	return needs
}

// takesIn reports whether wide is a wildcard that covers all of the other target's kinds.
func takesIn(wide, other target.Target) bool {
	return wide.IsWildcard() && wide.Subresource == other.Subresource && wide.Covers(other.Group, other.Kind)
}

// besideClosed returns the conditions that keep the open targets' entries from the requests of the closed ones.
func besideClosed(open, closed []routeTarget) (conditions []Condition) {
	outright, doors := sortClaims(closed)
	alsoOpen := func(c routeTarget) bool {
		return slices.ContainsFunc(open, func(o routeTarget) bool {
			return o.Operations.Has(c.Operations) && (resourceOf(o.Target) == resourceOf(c.Target) || takesIn(o.Target, c.Target))
		})
	}
	if shared := slices.DeleteFunc(outright, func(c routeTarget) bool { return !alsoOpen(c) }); len(shared) > 0 {
		conditions = append(conditions, notAmong(shared, open))
	}
	doors = slices.DeleteFunc(doors, func(c routeTarget) bool { return !alsoOpen(c) })
	for name, some := range doorsByEntry(doors) {
		changed := fieldChanged(name, some)
		ofUpdates := some[0].Restores() // any other door's subresource has one operation
		unchanged := Condition{Name: "not-" + changed.Name, Expression: "!(" + changed.Expression + ")"}
		if ofUpdates {
			unchanged.Expression = `request.operation != "UPDATE" || ` + unchanged.Expression
		}
		unchanged.Holds = func(req *review.Request) bool {
			return ofUpdates && req.Operation != target.Update || !changed.Holds(req)
		}
		conditions = append(conditions, unchanged)
	}
	return conditions
}

// notAmong holds unless a request is for one of the closed targets. A wildcard among those does not
// stand for what an open target names in its group, such as a cluster-scoped kind.
func notAmong(closed, open []routeTarget) Condition {
	key := func(group, resource, subresource, operation string) string {
		return group + "/" + resource + "/" + subresource + " " + operation
	}
	keys := func(routeTargets []routeTarget) (all []string) {
		for _, c := range routeTargets {
			for _, operation := range c.Operations.Names() {
				all = append(all, key(c.Group, c.Resource, c.Subresource, operation))
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	excluded := keys(closed)
	named := keys(slices.DeleteFunc(slices.Clone(open), func(o routeTarget) bool {
		return o.IsWildcard() || !slices.ContainsFunc(closed, func(c routeTarget) bool { return c.IsWildcard() && c.Group == o.Group })
	}))
	keyOf := func(resource string) string {
		return `(request.resource.group + "/" + ` + resource + ` + "/" + request.?subResource.orValue("") + " " + request.operation)`
	}
	expression := `![request.resource.resource, "*"].exists(r, ` + keyOf("r") + " in " + celList(excluded) + ")"
	if named != nil {
		expression += " || " + keyOf("request.resource.resource") + " in " + celList(named)
	}
	return Condition{Name: "not-enforced", Expression: expression, Holds: func(req *review.Request) bool {
		among := func(keys []string, resource string) bool {
			return slices.Contains(keys, key(req.Resource.Group, resource, req.Subresource, req.Operation.String()))
		}
		return !among(excluded, req.Resource.Resource) && !among(excluded, target.Any) || among(named, req.Resource.Resource)
	}}
}
