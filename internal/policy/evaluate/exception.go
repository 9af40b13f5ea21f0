package evaluate

import (
	"slices"
	"time"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
)

type exception struct {
	*plan.Exception
	selector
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

func (r *Rule) newExceptions() exceptions {
	all := exceptions{byNamespace: map[string][]*exception{}}
	for _, planned := range r.Exceptions { // those of teams come last
		// An Eviction's labels are its sender's, not the Pod's.
		if !r.CanPick(planned) || r.Way.StandIn && planned.ReadsMetadata() {
			continue
		}
		e := r.exception(planned)
		if e.Within == nil {
			all.everywhere = append(all.everywhere, e)
		}
		for _, namespace := range e.Within {
			if all.byNamespace[namespace] == nil {
				all.byNamespace[namespace] = slices.Clone(all.everywhere)
			}
			all.byNamespace[namespace] = append(all.byNamespace[namespace], e)
		}
	}
	return all
}

// Describe is what an audit reports of an exception.
func Describe(e *plan.Exception) dispatch.Exception {
	return dispatch.Exception{At: e.At.String(), Reason: e.Reason, End: e.End, OfRequests: e.OfRequests()}
}

func (r *Rule) exception(planned *plan.Exception) *exception {
	e := &exception{Exception: planned, origin: "the exception at " + planned.At.String(), described: Describe(planned)}
	if e.Reason != "" {
		e.origin += " (" + e.Reason + ")"
	}
	require := func(holds func(*pass) bool) {
		e.add(criterion{holds: func(p *pass, _ *binding) bool { return holds(p) }})
	}
	if len(e.Kinds) > 0 {
		require(func(p *pass) bool { return slices.ContainsFunc(e.Kinds, p.isFor) })
	}
	if e.Operations != 0 {
		require(func(p *pass) bool { return e.Operations.Has(p.call.Operation) })
	}
	if !e.End.IsZero() {
		require(func(*pass) bool { return time.Now().Before(e.End) })
	}
	for _, criterion := range r.selector(&e.Selector).criteria {
		e.add(criterion)
	}
	return e
}

// isFor reports whether the request is to the target, or to a side door of it.
func (p *pass) isFor(t target.Target) bool {
	req := p.call
	sameKind := t.Is(req.Kind.Group, req.Kind.Kind) || t.Group == req.Resource.Group && t.Resource == req.Resource.Resource || req.Within(t)
	return sameKind && (t.Version == target.AnyVersion || t.Version == req.Resource.Version || t.Version == req.Kind.Version) &&
		(t.Subresource == req.Subresource || t.Subresource == "" && p.rule.Door) &&
		(t.Operations == 0 || t.Operations.Has(req.Operation))
}
