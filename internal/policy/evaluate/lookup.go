package evaluate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// An answer is an object, a list of them, or nil. A failure has been reported already.
type answer struct {
	value   *patch.Document
	failure *fault
	// cost is the memory of the value, and faults how many the pass had when it was found.
	cost, faults int
}

func (p *pass) find(l *plan.Lookup, at *binding) answer {
	return p.memo().others.get(l, l.Level, at, func() answer {
		// This answer replaces the last, unless a fault may still refer to that.
		if last := p.memo().others[l].value; last.faults == p.faults {
			p.call.Memory.Used -= last.cost
		}
		found := p.ask(l, at)
		if found.failure != nil {
			p.call.Memory.Used -= found.cost
			return p.failed(at, found.failure)
		}
		if found.faults = p.faults; p.call.Trace {
			p.call.LookedUp(p.traceLookup(l, at, found.value))
		}
		return found
	})
}

func (p *pass) failed(at *binding, failure *fault) answer {
	p.report(at, *failure)
	return answer{failure: &fault{reported: true}}
}

// unanswered is never tolerated as an old violation, or an outage would let any update pass.
func unanswered(start fieldpath.Path, err error) *fault {
	return &fault{site: site{origin: &plan.Field{Absolute: start, Lookup: &plan.Lookup{}}}, message: "cannot be looked up: " + err.Error()}
}

func (p *pass) source() (lookup.Source, error) {
	if p.call.Cluster == nil {
		return nil, errors.New("this server reads no other objects")
	}
	return p.call.Others(reported(p.rule.Action)), nil
}

// get returns nil if there is no such object.
func (p *pass) get(kind target.Target, namespace, name string) (object *patch.Document, cost int, err error) {
	source, err := p.source()
	if err != nil {
		return nil, 0, err
	}
	text, err := source.Get(p.ctx, kind, namespace, name)
	if err != nil || text == "" {
		return nil, 0, err
	}
	return p.call.Memory.Parse(p.ctx, text)
}

// namespace returns the request's Namespace, which for a Namespace is the object itself.
func (p *pass) namespace(at *binding) (*patch.Document, *fault) {
	switch {
	case p.call.Kind.Group == "" && p.call.Kind.Kind == "Namespace":
		return p.object, nil
	case p.call.Namespace == "":
		return nil, nil
	}
	found := p.memo().others.get(nil, plan.PerObject, at, func() answer {
		namespace, _, err := p.get(plan.NamespaceKind(), "", p.call.Namespace)
		if err != nil {
			return p.failed(at, unanswered(fieldpath.Path{Root: fieldpath.Namespace}, err))
		}
		if namespace == nil {
			namespace = namedNamespace(p.call.Namespace)
		}
		if p.call.Trace {
			p.call.LookedUp("$namespace: " + traced(namespace))
		}
		return answer{value: namespace}
	})
	return found.value, found.failure
}

// namedNamespace is all that is sure of a Namespace that an offline check was not given.
func namedNamespace(name string) *patch.Document {
	namespace, _ := patch.Parse(`{}`)
	_ = namespace.Set(name, "metadata", "name") // it is an object
	_ = namespace.Set(name, "metadata", "labels", wellknown.NamespaceNameLabel)
	return namespace
}

// scope is the namespace that is searched, or empty for all.
func (p *pass) scope(l *plan.Lookup) string {
	if l.Namespace == terms.AnyNamespace || l.Kind.ClusterScoped() {
		return ""
	}
	return cmp.Or(l.Namespace, p.call.Namespace)
}

func (p *pass) ask(l *plan.Lookup, at *binding) answer {
	if failure := p.missingInput(l.Where, at); failure != nil {
		return answer{failure: failure}
	}
	if len(l.Name) == 0 {
		return p.list(l, at)
	}
	name, unresolved := p.expand(l.Name, at)
	if unresolved != nil || name.String() == "" {
		return answer{failure: unresolved}
	}
	object, cost, err := p.get(l.Kind, p.scope(l), name.String())
	switch {
	case err != nil:
		return answer{failure: unanswered(l.Start(), err)}
	case object == nil || !p.accepts(l, at, object):
		return answer{cost: cost}
	}
	return answer{value: object, cost: cost}
}

// missingInput returns the fault of a reference that must have a value and has none.
func (p *pass) missingInput(c *plan.Condition, at *binding) *fault {
	for _, l := range plan.AllLeaves(c) {
		var failure *fault
		for _, input := range l.Inputs() {
			failure = cmp.Or(failure, p.resolve(input, at).fault)
		}
		if l.Field.Level <= plan.PerItem {
			_, unusable := p.stepsOf(l.Field, at)
			failure = cmp.Or(unusable, failure)
		}
		if l.TestLevel <= plan.PerItem {
			failure = cmp.Or(failure, p.checks(l, at).fault)
		}
		if failure != nil && (!failure.absent || !l.Optional) {
			return failure
		}
	}
	return nil
}

func (p *pass) accepts(l *plan.Lookup, at *binding, object *patch.Document) bool {
	considering := *at
	considering.other, considering.named = object, nil
	return p.judge(l.Where, &considering, nil) == yes
}

// maxMatches bounds the work that a rule does on one list.
const maxMatches = 5_000

func (p *pass) list(l *plan.Lookup, at *binding) (found answer) {
	source, err := p.source()
	if err != nil {
		return answer{failure: unanswered(l.Start(), err)}
	}
	query := lookup.Query{Kind: l.Kind, Namespace: p.scope(l), Index: l.Index}
	if l.Index != nil {
		key, unresolved := p.operands(l.Key, at, false)
		if unresolved != nil {
			return found // it is optional, and nothing equals it
		}
		query.Key = lookup.Key(key[0].value.Clone())
	}
	var objects []*patch.Document
	for text, err := range source.List(p.ctx, query) {
		var object *patch.Document
		var cost int
		if err == nil {
			object, cost, err = p.call.Memory.Parse(p.ctx, text)
		}
		if err != nil {
			found.failure = unanswered(l.Start(), err)
			return found
		}
		// A request with no namespace has no neighbours.
		elsewhere := l.Namespace == "" && query.Namespace == "" && namespaceOf(object) != ""
		if !elsewhere && !p.isUnderReview(l, object) && p.accepts(l, at, object) {
			objects, found.cost = append(objects, object), found.cost+cost
		} else {
			p.call.Memory.Used -= cost
		}
		if len(objects) > maxMatches {
			found.failure = unanswered(l.Start(), errors.New("more than 5,000 objects match"))
			return found
		}
		if p.check(p.ctx.Err()); p.stopped() { // one object can take long
			break
		}
	}
	if objects != nil {
		slices.SortFunc(objects, func(a, b *patch.Document) int {
			return cmp.Or(cmp.Compare(namespaceOf(a), namespaceOf(b)), cmp.Compare(objectNameOf(a), objectNameOf(b)))
		})
		found.value = listOf(objects)
	}
	return found
}

func namespaceOf(object *patch.Document) string  { return object.Get("metadata", "namespace").Text() }
func objectNameOf(object *patch.Document) string { return object.Get("metadata", "name").Text() }

func (p *pass) isUnderReview(l *plan.Lookup, object *patch.Document) bool {
	sameKind := l.Kind.Is(p.call.Kind.Group, p.call.Kind.Kind) || l.Kind.Group == p.call.Resource.Group && l.Kind.Resource == p.call.Resource.Resource
	return sameKind && objectNameOf(object) == p.objectName() && (namespaceOf(object) == "" || namespaceOf(object) == p.call.Namespace)
}

// namedFromElsewhere reports whether a step's name comes from a look-up whose values may be hidden.
func namedFromElsewhere(to *plan.Field) bool {
	hidden := func(r *plan.Reference) bool { return r.Field.Lookup != nil && !r.Field.Lookup.Public }
	return slices.ContainsFunc(to.Computed, func(c plan.ComputedName) bool { return slices.ContainsFunc(c.Name.References(), hidden) })
}
