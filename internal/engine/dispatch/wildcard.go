package dispatch

import (
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

func scopeOf(r resource) registration.ScopeType {
	if r.isWildcard() {
		return registration.NamespacedScope
	}
	return registration.AllScopes
}

// overlap reports whether a wildcard makes some request one for both targets.
func overlap(a, b target.Target) bool {
	if !a.IsWildcard() {
		a, b = b, a
	}
	return a.IsWildcard() && a.Subresource == b.Subresource && (a.Covers(b.Group, b.Kind) || b.Covers(a.Group, a.Kind))
}

// sparing returns the condition that keeps what wildcards leave out from being sent, if the
// targets need one. An operation that a target asks for by name is sent all the same.
func sparing(routeTargets []routeTarget) []Condition {
	var spared, named []string
	for _, name := range target.Spared() {
		group, _, _ := strings.Cut(name, "/")
		if slices.ContainsFunc(routeTargets, func(c routeTarget) bool { return c.IsWildcard() && c.Subresource == "" && c.InGroup(group) }) {
			spared = append(spared, name)
		}
	}
	if spared == nil {
		return nil
	}
	for _, c := range routeTargets {
		if name := c.Group + "/" + c.Resource; slices.Contains(spared, name) {
			for _, operation := range c.Operations.Names() {
				named = append(named, name+" "+operation)
			}
		}
	}
	const sent = `request.resource.group + "/" + request.resource.resource`
	expression := "!((" + sent + ") in " + celList(spared) + ")"
	if named != nil {
		slices.Sort(named)
		expression += " || (" + sent + ` + " " + request.operation) in ` + celList(slices.Compact(slices.Clone(named)))
	}
	return []Condition{{Name: "not-spared", Expression: expression, Holds: func(req *review.Request) bool {
		name := req.Resource.Group + "/" + req.Resource.Resource
		return !slices.Contains(spared, name) || slices.Contains(named, name+" "+req.Operation.String())
	}}}
}

// Within reports whether the target is a wildcard for the call's resource.
func (c *Call) Within(t target.Target) bool {
	return t.IsWildcard() && t.InGroup(c.Resource.Group) && c.Namespaced()
}
