package admissiontest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/handlers"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/yamldoc"
	"github.com/usher/usher/patch"
)

// A File is the path of a manifest or a saved AdmissionReview, in YAML or JSON.
type File string

// A Request is what somebody asks of the API server.
type Request struct {
	// Object and OldObject are each a [File], YAML or JSON as a string or []byte,
	// or any other value that encodes as JSON. Object alone is a CREATE, both are
	// an UPDATE, and OldObject alone is a DELETE.
	//
	// If Object is a saved AdmissionReview it is sent as it is, and the other
	// fields must be empty.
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
}

// review builds the request that the API server would send to mux.
func (r Request) review(mux *admission.Mux) (*review.Request, error) {
	object, err := load(r.Object)
	if err != nil {
		return nil, fmt.Errorf("reading Object: %w", err)
	}
	old, err := load(r.OldObject)
	if err != nil {
		return nil, fmt.Errorf("reading OldObject: %w", err)
	}
	var registered []target.Target
	for _, route := range (*handlers.Set)(mux).Webhook().Routes {
		registered = append(registered, route.Targets...)
	}

	var req *review.Request
	switch {
	case object.Get("kind").Text() != review.Kind:
		req, err = r.build(object, old, registered)
	case old != nil || r.Target+r.Namespace+r.Name+r.User != "" || r.Groups != nil || r.DryRun:
		err = errors.New("a saved review says everything itself; set only Object")
	default:
		req, err = review.Decode(string(object.JSON()))
	}
	if err != nil {
		return nil, err
	}
	return req, checkRouted(req, registered)
}

func (r Request) build(object, old *patch.Document, registered []target.Target) (*review.Request, error) {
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
		Target: to, Operation: target.Create, User: r.User, Groups: r.Groups, DryRun: r.DryRun,
		Name:      cmp.Or(r.Name, subject.Get("metadata", "name").Text()),
		Namespace: cmp.Or(r.Namespace, subject.Get("metadata", "namespace").Text()),
	}
	if !to.ClusterScoped() {
		spec.Namespace = cmp.Or(spec.Namespace, "default")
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
func checkRouted(req *review.Request, registered []target.Target) error {
	var known []string
	for _, t := range registered {
		if t.Group == req.Resource.Group && t.Resource == req.Resource.Resource && t.Subresource == req.Subresource &&
			(t.Version == req.Resource.Version || t.Version == target.AnyVersion) && t.Operations.Has(req.Operation) {
			return nil
		}
		known = append(known, fmt.Sprintf("\n  %s %s", t.Operations, t))
	}
	slices.Sort(known)
	resource := strings.Trim(strings.Join([]string{req.Resource.Group, req.Resource.Version, req.Resource.Resource, req.Subresource}, "/"), "/")
	return fmt.Errorf("no handler matches %s %s; the Mux handles:%s", req.Operation, resource, cmp.Or(strings.Join(slices.Compact(known), ""), " nothing"))
}

func load(source any) (*patch.Document, error) {
	switch source := source.(type) {
	case nil:
		return nil, nil
	case string:
		return load([]byte(source))
	case []byte:
		return parse(source)
	case File:
		text, err := os.ReadFile(string(source))
		if err != nil {
			return nil, err
		}
		document, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		return document, nil
	}
	document, err := patch.Parse("{}")
	if err != nil {
		return nil, err
	}
	return document, document.Set(source)
}

func parse(text []byte) (*patch.Document, error) {
	decoder := yamldoc.NewDecoder(bytes.NewReader(text), yamldoc.Limits{})
	decoder.MergeOverrides = true
	root, err := decoder.Next()
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case err != nil:
		return nil, err
	case root.Tag != yamldoc.Map:
		return nil, errors.New("it is not an object; for a path, use admissiontest.File")
	}
	if _, err := decoder.Next(); !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds more than one document, and a request is for one object")
	}
	data, err := yamldoc.JSON(root)
	if err != nil {
		return nil, err
	}
	return patch.Parse(data)
}
