package evaluate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/patch"
)

// otherObjects is a look-up.
type otherObjects struct {
	// start is $lookup.NAME or $namespace, as a finding names it.
	start     fieldpath.Path
	kind      target.Target
	namespace string
	name      template
	where     *condition
	level     analyse.Level
	public    bool
	// inputs read the request's side.
	inputs []*reference
	// index and key, if set, narrow a list before where is asked.
	index *fieldpath.Path
	key   operandForm
}

func (c *compiler) lookup(syntax *tree.Lookup, level analyse.Level) *otherObjects {
	l := &otherObjects{
		start: fieldpath.Path{Root: fieldpath.Lookup, Steps: fieldpath.Members(syntax.As)},
		kind:  syntax.Kind, namespace: syntax.Namespace, name: c.template(syntax.Name),
		where: c.join(syntax.Where, false, finding, false), level: level, public: analyse.IsPublic(syntax),
	}
	for _, input := range analyse.Inputs(syntax) {
		l.inputs = append(l.inputs, c.reference(input))
	}
	if leaf, test := c.facts.Index(syntax); leaf != nil {
		l.index, l.key = &leaf.Path.Path, c.operandForm(test.Operands[0])
	}
	return l
}

// An answer is an object, a list of them, or nil. A failure has been reported already.
type answer struct {
	value   *patch.Document
	failure *fault
	// cost is the memory of the value, and faults how many the pass had when it was found.
	cost, faults int
}

func (l *otherObjects) find(p *pass, at *binding) answer {
	return p.memo().others.get(l, l.level, at, func() answer {
		// This answer replaces the last, unless a fault may still refer to that.
		if last := p.memo().others[l].value; last.faults == p.faults {
			p.call.Memory.Used -= last.cost
		}
		found := l.ask(p, at)
		if found.failure != nil {
			p.call.Memory.Used -= found.cost
			return p.failed(at, found.failure)
		}
		if found.faults = p.faults; p.call.Trace {
			p.call.LookedUp(l.trace(p, at, found.value))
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
	return &fault{site: site{origin: &path{Field: analyse.Field{Absolute: start}, lookup: &otherObjects{}}}, message: "cannot be looked up: " + err.Error()}
}

func (p *pass) source() (lookup.Source, error) {
	if p.call.Cluster == nil {
		return nil, errors.New("this server reads no other objects")
	}
	return p.call.Others(p.rule.action), nil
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
	found := p.memo().others.get(nil, analyse.PerObject, at, func() answer {
		namespace, _, err := p.get(analyse.NamespaceKind(), "", p.call.Namespace)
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
func (l *otherObjects) scope(p *pass) string {
	if l.namespace == tree.AnyNamespace || l.kind.ClusterScoped() {
		return ""
	}
	return cmp.Or(l.namespace, p.call.Namespace)
}

func (l *otherObjects) ask(p *pass, at *binding) answer {
	if failure := l.where.missingInput(p, at); failure != nil {
		return answer{failure: failure}
	}
	if len(l.name) == 0 {
		return l.list(p, at)
	}
	name, unresolved := l.name.expand(p, at)
	if unresolved != nil || name.String() == "" {
		return answer{failure: unresolved}
	}
	object, cost, err := p.get(l.kind, l.scope(p), name.String())
	switch {
	case err != nil:
		return answer{failure: unanswered(l.start, err)}
	case object == nil || !l.accepts(p, at, object):
		return answer{cost: cost}
	}
	return answer{value: object, cost: cost}
}

// missingInput returns the fault of a reference that must have a value and has none.
func (c *condition) missingInput(p *pass, at *binding) *fault {
	for _, part := range c.parts {
		if failure := part.missingInput(p, at); failure != nil {
			return failure
		}
	}
	if c.leaf == nil {
		return nil
	}
	_, failure := p.stepsOf(c.leaf.path, at)
	if failure = cmp.Or(failure, c.leaf.checks(p, at).fault); failure != nil && failure.absent && c.leaf.optional {
		return nil
	}
	return failure
}

func (l *otherObjects) accepts(p *pass, at *binding, object *patch.Document) bool {
	considering := *at
	considering.other = object
	return l.where.truth(p, &considering) == yes
}

// maxMatches bounds the work that a rule does on one list.
const maxMatches = 5_000

func (l *otherObjects) list(p *pass, at *binding) (found answer) {
	source, err := p.source()
	if err != nil {
		return answer{failure: unanswered(l.start, err)}
	}
	query := lookup.Query{Kind: l.kind, Namespace: l.scope(p), Index: l.index}
	if l.index != nil {
		key, unresolved := l.key.resolve(p, at, false)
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
			found.failure = unanswered(l.start, err)
			return found
		}
		// A request with no namespace has no neighbours.
		elsewhere := l.namespace == "" && query.Namespace == "" && namespaceOf(object) != ""
		if !elsewhere && !l.isUnderReview(p, object) && l.accepts(p, at, object) {
			objects, found.cost = append(objects, object), found.cost+cost
		} else {
			p.call.Memory.Used -= cost
		}
		if len(objects) > maxMatches {
			found.failure = unanswered(l.start, errors.New("more than 5,000 objects match"))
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

func (l *otherObjects) isUnderReview(p *pass, object *patch.Document) bool {
	sameKind := l.kind.Is(p.call.Kind.Group, p.call.Kind.Kind) || l.kind.Group == p.call.Resource.Group && l.kind.Resource == p.call.Resource.Resource
	return sameKind && objectNameOf(object) == p.objectName() && (namespaceOf(object) == "" || namespaceOf(object) == p.call.Namespace)
}

// namedFromElsewhere reports whether a step's name comes from a look-up whose values may be hidden.
func (to *path) namedFromElsewhere() bool {
	for _, name := range to.names {
		for _, part := range name {
			if r := part.reference; r != nil && r.path.lookup != nil && !r.path.lookup.public {
				return true
			}
		}
	}
	return false
}
