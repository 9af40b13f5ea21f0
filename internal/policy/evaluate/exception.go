package evaluate

import (
	"slices"
	"time"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
)

type exception struct {
	selector
	action dispatch.Action
	// controls, if set, are the only parts of the rule that it is for.
	controls []string
	// origin names the exception in a trace.
	origin    string
	described dispatch.Exception
}

// exceptions are all that a rule has.
type exceptions struct {
	everywhere []*exception
	// byNamespace has those too, followed by the ones granted for that namespace.
	byNamespace map[string][]*exception
}

// of returns the exceptions that a request can have.
func (all *exceptions) of(req *review.Request) []*exception {
	// A request about a Namespace has its name as the namespace, but the object is the cluster's.
	if granted, ok := all.byNamespace[req.Namespace]; ok && (req.Resource.Group != "" || req.Resource.Resource != "namespaces") {
		return granted
	}
	return all.everywhere
}

func (c *compiler) exceptions() exceptions {
	all := exceptions{byNamespace: map[string][]*exception{}}
	for _, syntax := range c.facts.Exceptions {
		if c.facts.CanPick(&syntax) {
			all.everywhere = append(all.everywhere, c.exception(&syntax))
		}
	}
	for _, grant := range c.facts.Granted {
		e := c.exception(&grant.Exception)
		for _, namespace := range grant.Within {
			if all.byNamespace[namespace] == nil {
				all.byNamespace[namespace] = slices.Clone(all.everywhere)
			}
			all.byNamespace[namespace] = append(all.byNamespace[namespace], e)
		}
	}
	return all
}

func (c *compiler) exception(syntax *tree.Exception) *exception {
	e := &exception{action: syntax.Action, controls: syntax.Controls.Items, origin: "the exception at " + syntax.At.String()}
	e.described = dispatch.Exception{At: syntax.At.String(), Reason: syntax.Reason, End: syntax.End(), OfRequests: c.facts.OfRequests(syntax)}
	c.described = append(c.described, e.described)
	if syntax.Reason != "" {
		e.origin += " (" + syntax.Reason + ")"
	}
	require := func(holds func(*pass) bool) {
		e.add(criterion{holds: func(p *pass, _ *binding) bool { return holds(p) }})
	}
	if kinds := syntax.Kinds.Items; len(kinds) > 0 {
		require(func(p *pass) bool { return slices.ContainsFunc(kinds, p.isFor) })
	}
	if operations := syntax.Operations; operations != 0 {
		require(func(p *pass) bool { return operations.Has(p.call.Operation) })
	}
	if end := syntax.End(); !end.IsZero() {
		require(func(*pass) bool { return time.Now().Before(end) })
	}
	if c.facts.ReadsMetadata(&syntax.Selector) {
		require(func(p *pass) bool { return !p.way.StandIn }) // an Eviction's labels are its sender's, not the Pod's
	}
	for _, criterion := range c.selector(&syntax.Selector, exempting).criteria {
		e.add(criterion)
	}
	return e
}

// isFor reports whether the request is to the target, or to a side door of it.
func (p *pass) isFor(t target.Target) bool {
	req := p.call
	sameKind := t.Is(req.Kind.Group, req.Kind.Kind) || t.Group == req.Resource.Group && t.Resource == req.Resource.Resource || takesIn(t, req.Request)
	return sameKind && (t.Version == target.AnyVersion || t.Version == req.Resource.Version || t.Version == req.Kind.Version) &&
		(t.Subresource == req.Subresource || t.Subresource == "" && p.way.door != nil) &&
		(t.Operations == 0 || t.Operations.Has(req.Operation))
}
