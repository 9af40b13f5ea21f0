package admissiontest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A File is the path of a manifest or a saved AdmissionReview, in YAML or JSON.
type File string

// A Request is what somebody asks of the API server.
type Request struct {
	// Object and OldObject are each a [File], YAML or JSON as a string or []byte,
	// or any other value that encodes as JSON. Object alone is a CREATE, both are
	// an UPDATE, and OldObject alone is a DELETE. A nil pointer counts as none.
	//
	// If Object is a saved AdmissionReview it is sent as it is, and the other
	// fields must be empty, but for Objects and Context.
	Object, OldObject any

	// Target is needed for a subresource, and for an object with no apiVersion and
	// kind. It is written as for a handler: "Pod", "Deployment/scale", "Pod/exec".
	Target string

	// Namespace and Name are by default the object's. A namespaced object with no
	// namespace is in "default".
	Namespace, Name string
	User            string
	Groups          []string
	DryRun          bool
	// ClusterScoped says that a custom kind has no namespace, if its definition is not among Objects.
	ClusterScoped bool
	// Extra is what the authenticator has added to the user.
	Extra map[string][]string
	// Options are the request's, such as a metav1.DeleteOptions, given as Object is.
	Options any

	// Objects are in the cluster already. Each is given as Object is, and may hold several
	// documents. Handlers read them through admission.Watch, and a Namespace among them
	// decides a group's namespace selector. Without one, that selector counts as met.
	// The roles and bindings among them tell admission.Authorizer who may do what.
	Objects []any
	// Context is the parent of the handlers' contexts. It may be nil.
	Context context.Context
}

// review builds the request that the API server would send, unless it is a saved one.
func (r Request) review(table *dispatch.Table, server *apiserver.Server) (req *review.Request, saved bool, err error) {
	object, err := load(r.Object)
	if err != nil {
		return nil, false, fmt.Errorf("reading Object: %w", err)
	}
	old, err := load(r.OldObject)
	if err != nil {
		return nil, false, fmt.Errorf("reading OldObject: %w", err)
	}
	var registered []target.Target
	for _, webhook := range table.Webhooks() {
		for _, route := range webhook.Routes {
			registered = append(registered, route.Targets...)
		}
	}

	switch saved = object.Get("kind").Text() == review.Kind; {
	case !saved:
		req, err = r.build(object, old, registered, server)
	case old != nil || r.Target+r.Namespace+r.Name+r.User != "" || r.Groups != nil || r.DryRun || r.ClusterScoped || r.Extra != nil || r.Options != nil:
		err = errors.New("a saved review says everything itself; set only Object")
	default:
		req, err = review.Decode(string(object.JSON()))
	}
	if err != nil {
		return nil, false, err
	}
	return req, saved, checkRouted(req, registered, dispatch.Conversions(table.Webhooks()))
}

func (r Request) build(object, old *patch.Document, registered []target.Target, server *apiserver.Server) (*review.Request, error) {
	subject := cmp.Or(object, old)
	to, err := r.target(subject)
	if err != nil {
		return nil, err
	}
	// A handler may have given a plural that cannot be guessed.
	if at := slices.IndexFunc(registered, func(t target.Target) bool { return t.Is(to.Group, to.Kind) }); at >= 0 && to.Guessed {
		to.Resource = registered[at].Resource
	}

	spec := review.Spec{
		Target: to, Operation: target.Create, User: r.User, Groups: r.Groups, Extra: r.Extra, DryRun: r.DryRun,
		Name:      cmp.Or(r.Name, subject.Get("metadata", "name").Text()),
		Namespace: cmp.Or(r.Namespace, subject.Get("metadata", "namespace").Text()),
	}
	switch {
	case to.Is("", "Namespace"):
		spec.Namespace = spec.Name
	case to.ClusterScoped(), r.ClusterScoped, server.ClusterScoped(to):
		spec.Namespace = ""
	default:
		spec.Namespace = cmp.Or(spec.Namespace, "default")
	}
	if options, err := load(r.Options); err != nil {
		return nil, fmt.Errorf("reading Options: %w", err)
	} else if options != nil {
		spec.Options = options.JSON()
	}
	if object != nil {
		spec.Object = object.JSON()
	}
	if old != nil {
		spec.OldObject = old.JSON()
	}
	switch {
	case object == nil:
		spec.Operation = target.Delete
	case old != nil:
		spec.Operation = target.Update
	case to.Possible() == target.Connect:
		spec.Operation = target.Connect
	}
	if possible := cmp.Or(to.Operations, to.Possible()); !possible.Has(spec.Operation) {
		return nil, fmt.Errorf("%s takes %s, not %s: Object alone is a CREATE, with OldObject an UPDATE, and OldObject alone a DELETE", to, possible, spec.Operation)
	}
	return review.New(spec)
}

func (r Request) target(subject *patch.Document) (target.Target, error) {
	apiVersion, kind := subject.Get("apiVersion").Text(), subject.Get("kind").Text()
	switch {
	case subject == nil:
		return target.Target{}, errors.New("the request has neither Object nor OldObject")
	case r.Target == "" && (apiVersion == "" || kind == ""):
		return target.Target{}, errors.New(`the object has no apiVersion and kind; give it them, or set Target, such as "Pod"`)
	case r.Target == "":
		return target.Of(apiVersion, kind), nil
	}
	to, err := target.Parse(r.Target)
	if err == nil && to.Version == target.AnyVersion {
		err = fmt.Errorf("the target %q needs a version", r.Target)
	}
	return to, err
}

// checkRouted keeps a test with a mistyped kind from passing because nothing ran.
func checkRouted(req *review.Request, registered []target.Target, conversions conversion.Kinds) error {
	versions := []string{req.Resource.Version, target.AnyVersion}
	if kind := conversions.Find(req.Kind.Group, req.Kind.Kind); kind != nil && slices.Contains(kind.Versions(), req.Kind.Version) {
		versions = append(versions, kind.Versions()...)
	}
	var known []string
	for _, t := range registered {
		named := t.Resource == req.Resource.Resource || t.IsWildcard() && req.Namespaced() && !target.IsSpared(req.Resource.Group, req.Resource.Resource)
		if t.InGroup(req.Resource.Group) && named && t.Subresource == req.Subresource && slices.Contains(versions, t.Version) && t.Operations.Has(req.Operation) {
			return nil
		}
		known = append(known, fmt.Sprintf("\n  %s %s", t.Operations, t))
	}
	slices.Sort(known)
	resource := strings.Trim(strings.Join([]string{req.Resource.Group, req.Resource.Version, req.Resource.Resource, req.Subresource}, "/"), "/")
	return fmt.Errorf("no handler matches %s %s; the Mux handles:%s", req.Operation, resource, cmp.Or(strings.Join(slices.Compact(known), ""), " nothing"))
}
