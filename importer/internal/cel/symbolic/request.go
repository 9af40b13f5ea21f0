package symbolic

import (
	"slices"

	"github.com/google/cel-go/common/types"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// An Engine is what runs an expression. They differ in what it is given.
type Engine uint8

// KyvernoRule is the cel of a ClusterPolicy's rule.
const (
	APIServer Engine = iota
	KyvernoRule
	KyvernoValidating
	KyvernoMutating
)

// A Request stands for all that are for one kind and operation.
type Request struct {
	Engine    Engine
	Kind      target.Target
	Operation target.Operations
	// AsPod has the paths into a Pod, or into a template, start at $pod.
	AsPod bool
}

type roots struct {
	object, old, pod, request, namespace *formula.Path
	// template is the way from the object to its pod.
	template []string
	hasPod   bool
	// inNamespace is Always, Never or, for a kind whose scope is not known, Optional.
	inNamespace schema.Presence
}

func (e *Evaluator) findRoots() (r roots) {
	kind, catalog := e.request.Kind, e.tools.Catalog
	if cluster, known := e.tools.Kinds.ClusterScoped(kind); cluster {
		r.inNamespace = schema.Never
	} else if known {
		r.inNamespace = schema.Always
	}
	namespace := catalog.Of(target.Of("v1", "Namespace"))
	namespace.Presence = r.inNamespace
	r.object, r.old = formula.Root(model.Object(), catalog.Of(kind)), formula.Root(model.Old(), catalog.Of(kind))
	r.pod, r.request = formula.Root(model.Pod(), catalog.Of(target.Of("v1", "Pod"))), formula.Root(model.Request(), schema.Request())
	r.namespace = formula.Root(model.Namespace(), namespace)
	r.template, r.hasPod = podview.Path(kind.Group, kind.Kind)
	r.hasPod = r.hasPod && e.request.AsPod && !kind.HasOwnKind()
	return r
}

func (e *Evaluator) named(name string, s *scope) value {
	for local := s; local.outer != nil; local = local.outer {
		if local.name == name {
			return local.value
		}
	}
	switch operation := e.request.Operation; {
	case name == "object" && operation != target.Delete, name == "oldObject" && operation == target.Delete:
		return at(e.roots.object)
	case name == "oldObject" && operation == target.Update:
		return at(e.roots.old)
	case name == "object", name == "oldObject":
		return e.noObject()
	case name == "request":
		return sure(special{member: e.ofRequest})
	case name == "namespaceObject":
		return e.namespaceObject(s)
	case name == "variables":
		return sure(special{member: func(name string) value { return e.variable(name, s) }})
	case name == "params" && e.params != nil:
		return e.params
	}
	return e.unreadable()
}

// noObject is null. In Kyverno's newer kinds it is an empty map, of which it is only safe to ask for members.
func (e *Evaluator) noObject() value {
	if e.request.Engine == APIServer || e.request.Engine == KyvernoRule {
		return fixed(types.NullValue)
	}
	return sure(special{member: func(string) value { return nil }})
}

func (e *Evaluator) variable(name string, s *scope) value {
	i := slices.IndexFunc(e.variables[:s.variables], func(v Variable) bool { return v.Name == name })
	if i < 0 {
		return e.refuse(source.Invalid("variables.%s is not known there", name))
	}
	v, ok := e.known[i]
	if !ok || s.selecting {
		v = e.run(e.variables[i].Expression, scope{variables: i, selecting: s.selecting})
		e.known[i] = v
	}
	return v
}

func (e *Evaluator) namespaceObject(s *scope) value {
	kubernetes := e.request.Engine == APIServer || e.request.Engine == KyvernoRule
	if kubernetes && s.selecting || !kubernetes && e.request.Kind.Is("", "Namespace") {
		return e.refuse(source.Because("namespaceObject is read where the old engine does not set it", source.Mend))
	}
	return e.orNull(e.roots.namespace)
}

func (e *Evaluator) orNull(p *formula.Path) value {
	return append(at(p), choice{formula.Not(p.Exists()), constant{value: types.NullValue}})
}

// Name is the path of the name that the request is for.
func (e *Evaluator) Name() *formula.Path {
	t := schema.Text()
	if e.request.Engine == KyvernoMutating && e.request.Operation == target.Create {
		t.Presence = schema.Optional // it may be generated afterwards
	}
	return e.address("name", t)
}

// Namespace is the path of the request's namespace.
func (e *Evaluator) Namespace() *formula.Path {
	t := schema.Text()
	if t.Presence = e.roots.inNamespace; e.request.Kind.Is("", "Namespace") {
		return e.roots.request.Field("namespace")
	}
	return e.address("namespace", t)
}

// address prefers the object's metadata, by which Usher knows an old violation again.
func (e *Evaluator) address(name string, t schema.Type) *formula.Path {
	if e.request.Kind.HasOwnKind() {
		return e.roots.request.FieldAs(name, t)
	}
	return e.roots.object.Field("metadata").FieldAs(name, t)
}

func (e *Evaluator) ofRequest(name string) value {
	kind := e.request.Kind
	sent := review.KindSentFor(kind)
	// Kyverno makes up a rule's request, with no subresource and no dry run.
	switch madeUp := e.request.Engine == KyvernoRule; {
	case name == "operation":
		return text(e.request.Operation.String())
	case name == "name":
		return at(e.Name())
	case name == "namespace":
		return at(e.Namespace())
	case name == "userInfo":
		return at(e.roots.request.Field(name))
	case madeUp && kind.Subresource != "":
	case name == "subResource":
		return text(kind.Subresource).where(formula.Constant(kind.Subresource != ""))
	case name == "kind":
		return e.typeOfRequest(name, sent.Group, sent.Version, sent.Kind)
	case name == "resource":
		return e.typeOfRequest(name, kind.Group, kind.Version, kind.Resource)
	case !madeUp && slices.Contains([]string{"dryRun", "requestKind", "requestResource"}, name):
		return at(e.roots.request.Field(name))
	}
	return e.unreadable()
}

// typeOfRequest is request.kind or request.resource, whose last member has that name too.
func (e *Evaluator) typeOfRequest(name string, parts ...string) value {
	r := record{keys: []string{"group", "version", name}}
	for i, part := range parts {
		if r.members = append(r.members, text(part)); part == target.Any {
			r.members[i] = at(e.roots.request.Field(name).Field(r.keys[i]))
		}
	}
	return sure(r)
}

// wellKnown gives the members that the request settles, or that are better read elsewhere. It returns nil for any other.
func (e *Evaluator) wellKnown(p *formula.Path, name string) value {
	r, kind := e.roots, e.request.Kind
	sent := review.KindSentFor(kind)
	is := func(root *formula.Path, names ...string) bool {
		return p.IsUnder(root) && slices.Equal(p.Names[1:], names)
	}
	top := is(r.object) || is(r.old)
	switch {
	case top && (name == "kind" || name == "apiVersion") && e.request.Engine == KyvernoRule && kind.Subresource != "":
		e.unsupported()
	case top && name == "kind" && !kind.IsWildcard():
		return text(sent.Kind)
	case top && name == "apiVersion" && !kind.IsWildcard() && sent.Version != target.AnyVersion:
		return text(target.Target{Group: sent.Group, Version: sent.Version}.APIVersion())
	case sent.Kind == "Scale" && name == "replicas" && (is(r.object, "spec") || is(r.old, "spec")):
		// A Scale leaves out 0, which Usher fills in.
		replicas := p.Field(name)
		return at(replicas).where(formula.Beyond(replicas, formula.Literal(model.Int(0)), true, replicas.Exists()))
	case name == "name" && (is(r.object, "metadata") || is(r.old, "metadata")):
		return at(e.Name())
	case name == "namespace" && (is(r.object, "metadata") || is(r.old, "metadata")) && !kind.Is("", "Namespace"), name == "name" && is(r.namespace, "metadata"):
		return at(e.Namespace())
	}
	return nil
}

// inPod gives a member's parent as a path from $pod, if the member is one that a Pod has from its template.
func (e *Evaluator) inPod(parent *formula.Path, name string) *formula.Path {
	switch r := e.roots; {
	case !r.hasPod || !parent.IsUnder(r.object):
	case name == "spec" && slices.Equal(parent.Names[1:], r.template):
		return r.pod
	case (name == "labels" || name == "annotations") && slices.Equal(parent.Names[1:], append(slices.Clip(r.template), "metadata")):
		return r.pod.Field("metadata")
	}
	return parent
}

// NamePrefix is the path of what a name is generated from.
func (e *Evaluator) NamePrefix() *formula.Path {
	return e.roots.object.Field("metadata").Field("generateName")
}

// SentVersion is the path of the version that the requester used.
func (e *Evaluator) SentVersion() *formula.Path {
	return e.roots.request.Field("requestKind").Field("version")
}
