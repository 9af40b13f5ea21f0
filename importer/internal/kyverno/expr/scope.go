package expr

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
)

// A Request is one kind and one operation that a rule is converted for.
// It notes what is asked of it, so that the result can serve for others too.
type Request struct {
	Input *convert.Input
	// AsPod says that the rule is written for Pods and runs on their controllers too. Its object is then [model.Pod].
	AsPod bool
	// Namespace is that of a Policy, and empty for a ClusterPolicy.
	Namespace string
	// IgnoresErrors says that an error admits the request.
	IgnoresErrors bool
	Mutating      bool

	kind                target.Target
	operation           target.Operations
	askedKind, askedHow bool
}

// For returns the request for a kind and an operation.
func (r Request) For(kind target.Target, operation target.Operations) *Request {
	r.kind, r.operation = kind, operation
	return &r
}

// Kind is that of the request's object.
func (r *Request) Kind() target.Target {
	r.askedKind = true
	return r.kind
}

// Operation is a single one.
func (r *Request) Operation() target.Operations {
	r.askedHow = true
	return r.operation
}

// Deletes reports a DELETE.
func (r *Request) Deletes() bool { return r.operation == target.Delete }

// Serves reports whether what was converted for r is right for the other request too.
func (r *Request) Serves(other *Request) bool {
	return r.AsPod == other.AsPod && (r.AsPod && !r.askedKind || r.kind == other.kind) &&
		(r.operation == other.operation || !r.askedHow && !r.Deletes() && !other.Deletes())
}

// Scoped reports whether the object is in no namespace, and whether that is known.
func (r *Request) Scoped() (cluster, known bool) { return r.Input.Kinds.ClusterScoped(r.kind) }

// A Scope has the variables at one place in a rule.
type Scope struct {
	*work
	// at is what a refusal is about.
	at      *source.Node
	entries map[string]Value
	// element is what a pattern is for, if not the object.
	element term
	// depth counts the foreach around the place, and lists those of a pattern.
	depth, lists int
	loops        []loop
	// inBraces says that the expression stands in {{ }}, where request.object is the stored object on DELETE.
	inBraces bool
	// inserted are the values of the variables within the expression.
	inserted []term
}

// work is what all scopes of a conversion share.
type work struct {
	request *Request
	lookups []model.Lookup
	steps   int
}

// NewScope returns the scope of a rule with no context.
func NewScope(rule *source.Node, r *Request) Scope { return Scope{work: &work{request: r}, at: rule} }

// Lookups are those that the expressions so far may read.
func (s Scope) Lookups() []model.Lookup { return s.lookups }

// At returns the scope for a node below.
func (s Scope) At(node *source.Node) Scope {
	s.at = node
	return s
}

func (s Scope) with(name string, e Value) Scope {
	entries := map[string]Value{}
	maps.Copy(entries, s.entries)
	entries[name], s.entries = e, entries
	return s
}

// withElement enters an item of a foreach.
func (s Scope) withElement(item term) Scope {
	e := only(item)
	s = s.with("element", e).with("element"+strconv.Itoa(s.depth), e)
	s.depth++
	return s
}

// loadFails holds where an entry cannot be loaded. Kyverno loads one when an expression has its name, wherever that stands.
func (s Scope) loadFails(expression string) model.Condition {
	var all []model.Condition
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		if strings.Contains(expression, name) && regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b`).MatchString(expression) {
			all = append(all, s.entries[name].Fails())
		}
	}
	return model.Any(all...)
}

func (s Scope) refuse(reason, detail string) {
	s.at.Refuse(source.Because(reason, source.Keep).About("%s", detail))
}

// unsupported refuses the rule, and returns a condition to carry on with.
func (s Scope) unsupported(what string) model.Condition {
	s.refuse("an expression asks what Usher's conditions cannot", what+", in "+s.at.Path())
	return model.Truth(false)
}

func (s Scope) noValue(what string) Value {
	s.unsupported(what)
	return only(null{})
}

// exhausted counts a step. The variants of nested expressions multiply.
func (s Scope) exhausted() bool {
	const most = 4000
	if s.steps++; s.steps > most {
		s.refuse("the rule has too many cases to convert", s.at.Path())
	}
	return s.at.Refused()
}

// within refuses a result that nobody could read. Each key that can skip doubles the ones after it.
func (s Scope) within(o outcome) outcome {
	const most = 400
	if !o.holds.Exceeds(most) && !o.skips.Exceeds(most) {
		return o
	}
	s.refuse("the rule has too many cases to convert", s.at.Path())
	return plainly(model.Truth(true))
}

func (s Scope) root() record {
	return s.names(func(name string) Value {
		switch {
		case s.entries[name] != nil:
			return s.entries[name].sound()
		case name == "request":
			return only(s.names(s.ofRequest))
		case name == "images":
			return s.images()
		case name == "serviceAccountName" || name == "serviceAccountNamespace":
			return s.serviceAccount(name)
		}
		return s.noValue("the variable " + name)
	})
}

// names is a record whose members are only found by a constant name.
func (s Scope) names(member func(name string) Value) record {
	return record{member: func(name term) Value {
		if constant, ok := name.(literal); ok {
			return member(constant.value)
		}
		return nil
	}}
}

func (s Scope) ofRequest(name string) Value {
	r := s.request
	switch name {
	case "operation":
		return only(literal{value: r.Operation().String()})
	case "namespace":
		return s.namespace()
	case "object":
		if r.Deletes() && !s.inBraces {
			return only(null{})
		}
		return only(s.object())
	case "oldObject":
		switch r.Operation() {
		case target.Delete:
			return only(s.object())
		case target.Update:
			return only(s.oldObject())
		}
		return only(null{})
	case "roles", "clusterRoles":
		return s.noValue("the variable request." + name)
	}
	request := field{path: model.Request(), shape: shape{builtin: podschema.Request(), trail: []string{"request"}}}
	request.sure = []string{"request.userInfo", "request.userInfo.username", "request.userInfo.groups", "request.kind", "request.kind.kind", "request.kind.version"}
	if r.kind.Subresource != "" {
		request.sure = append(request.sure, "request.name")
	}
	return only(request.member(name))
}

func (s Scope) namespace() Value {
	switch cluster, _ := s.request.Scoped(); {
	case s.request.kind.HasOwnKind() && !cluster, s.request.kind.Is("", "Namespace"):
		return only(field{path: model.Request("namespace"), shape: shape{builtin: textType(), trail: []string{"namespace"}}})
	case cluster:
		return only(missing{})
	}
	return only(s.whole(model.Object()).member("metadata").member("namespace"))
}

// whole is the request's object, or the stored one, whatever the rule is written for.
func (s Scope) whole(path model.Path) field {
	r := s.request
	f := field{path: path, shape: shapeOf(r.kind, r.Input)}
	if cluster, known := r.Scoped(); known && !cluster {
		f.sure = []string{"metadata.namespace"}
	}
	if !r.Mutating { // a name is generated after the mutations
		f.sure = append(f.sure, "metadata.name")
	}
	return f
}

// subject is what a pattern or a patch is for.
func (s Scope) subject() field {
	if !s.request.AsPod {
		return s.whole(model.Object())
	}
	return field{path: model.Pod(), shape: shape{builtin: podschema.Pod()}, sure: []string{"metadata.namespace"}}
}

func (s Scope) object() term { return s.shifted(s.subject(), model.Object()) }

func (s Scope) oldObject() term {
	old := s.whole(model.Old())
	if s.request.AsPod {
		old = s.podIn(old)
	}
	return s.shifted(old, model.Old())
}

// shifted reads only spec and metadata from the template, as Kyverno's rules for controllers do.
func (s Scope) shifted(pod field, whole model.Path) term {
	if !s.request.AsPod {
		return pod
	}
	return s.names(func(name string) Value {
		if name == "spec" || name == "metadata" {
			return only(pod.member(name))
		}
		return only(field{path: whole, shape: pod.shape}.member(name))
	})
}

// podIn returns the Pod, or the pod template, in an object of the request's kind.
func (s Scope) podIn(object field) field {
	kind := s.request.Kind()
	names, ok := podview.Path(kind.Group, kind.Kind)
	if !ok {
		s.unsupported("the images of a kind with no pod")
	}
	for _, name := range names {
		object = object.member(name)
	}
	return object
}

func textType() podschema.Type {
	text, _ := podschema.Texts().Member("")
	return text
}
