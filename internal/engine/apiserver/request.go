package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/spelling"
)

// Client is who submits manifests.
type Client struct {
	// Namespace is for objects that name none.
	Namespace string
	User      string
	Groups    []string
}

// Key tells stored objects apart.
type Key struct{ Group, Kind, Namespace, Name string }

// Manifest is an object as a client sends it.
type Manifest struct {
	Key Key
	// Arena, if set, is for the documents of its request.
	Arena  *arena.Arena
	target target.Target
	object *patch.Document
}

// Address works out where an object is sent. The object is edited to say so:
// the items of a List may lack their type, and any object its namespace.
func (s *Server) Address(client Client, apiVersion, kind string, object *patch.Document) (*Manifest, error) {
	t := target.Of(apiVersion, kind)
	if err := s.unserved(t); err != nil && !s.namesVersion(t) {
		return nil, err
	}
	return s.AddressOld(client, apiVersion, kind, object)
}

// AddressOld is Address for an earlier revision of a manifest, whose version may no longer be served.
func (s *Server) AddressOld(client Client, apiVersion, kind string, object *patch.Document) (*Manifest, error) {
	t := target.Of(apiVersion, kind)
	if err := s.misspelled(t); err != nil {
		return nil, err
	}
	clusterScoped := t.ClusterScoped()
	if d, ok := s.definitions[groupKind{t.Group, kind}]; ok {
		t.Resource, clusterScoped = cmp.Or(d.Plural, t.Resource), d.ClusterScoped
	} else if !t.Builtin() {
		for _, named := range s.targets(t.Group, kind) {
			t.Resource = named.Resource
		}
	}
	metadata := object.Get("metadata")
	for _, field := range []string{"name", "generateName", "namespace"} {
		if found := metadata.Get(field); found.HasValue() && found.Kind() != patch.String {
			return nil, errors.New("metadata." + field + " must be text: quote it")
		}
	}
	m := &Manifest{Key: Key{Group: t.Group, Kind: kind, Name: metadata.Get("name").Text()}, target: t, object: object}
	if m.Key.Name == "" && metadata.Get("generateName").Text() == "" {
		return nil, errors.New("the object has no metadata.name")
	}
	err := errors.Join(object.Set(apiVersion, "apiVersion"), object.Set(kind, "kind"))
	if clusterScoped {
		metadata.Remove("namespace")
		return m, err
	}
	m.Key.Namespace = cmp.Or(metadata.Get("namespace").Text(), client.Namespace)
	return m, errors.Join(err, metadata.Set(m.Key.Namespace, "namespace"))
}

// misspelled refuses a type that no cluster serves. No rule would match it, so it
// would seem to be admitted.
func (s *Server) misspelled(t target.Target) error {
	if t.Builtin() {
		return nil
	}
	refuse := func(meant target.Target) error {
		return fmt.Errorf("there is no kind %q in %q: did you mean %s in %s?", t.Kind, t.APIVersion(), meant.Kind, meant.APIVersion())
	}
	for _, named := range s.targets(t.Group, t.Kind) {
		if !named.Is(t.Group, t.Kind) {
			return refuse(named)
		}
	}
	if _, defined := s.definitions[groupKind{t.Group, t.Kind}]; !defined && slices.Contains(s.kindNames, t.Kind) {
		meant, _ := s.parser.Parse(t.Kind) // it is built in
		if _, slip := spelling.Slip(strings.TrimSuffix(t.Group, ".k8s.io"), []string{meant.Group, strings.TrimSuffix(meant.Group, ".k8s.io")}); slip && meant.Group != "" {
			return refuse(meant.Stable())
		}
	}
	if strings.HasSuffix(t.Group, ".k8s.io") {
		_, err := s.parser.Parse(t.Group + "/" + t.Kind) // fails on a near miss of a built-in kind
		return err
	}
	if strings.Contains(t.Group, ".") { // as a custom resource's must
		return nil
	}
	if meant, err := s.parser.Parse(t.Kind); err == nil {
		return refuse(meant)
	}
	return fmt.Errorf("there is no kind %q in %q: check its spelling and its apiVersion", t.Kind, t.APIVersion())
}

// Request builds the request for a manifest: a DELETE if asked, an UPDATE if
// there is a stored one to replace, else a CREATE.
func Request(client Client, m, stored *Manifest, deleting bool) (*review.Request, error) {
	if m.target.Version == "" {
		return nil, errors.New("the apiVersion has no version: write it like v1 or apps/v1")
	}
	// It is a dry run, so that handlers which honour that have no side effects.
	spec := review.Spec{
		Target: m.target, Operation: target.Create, Namespace: m.Key.Namespace, Name: m.Key.Name,
		User: client.User, Groups: client.Groups, DryRun: true,
	}
	if !slices.Contains(spec.Groups, wellknown.AuthenticatedGroup) && !slices.Contains(spec.Groups, "system:unauthenticated") {
		spec.Groups = append(slices.Clone(spec.Groups), wellknown.AuthenticatedGroup)
	}
	if m.target.Is("", "Namespace") {
		spec.Namespace = m.Key.Name
	}
	object := m.object.Clone()
	var old *patch.Document
	if deleting {
		spec.Operation, object, old = target.Delete, nil, object
	} else if stored != nil {
		spec.Operation, old = target.Update, stored.object.Clone()
	}
	req := review.NewIn(m.Arena, spec, object, old)
	req.ApplyLimits()
	return req, nil
}
