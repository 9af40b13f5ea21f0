package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Cache reads the objects of one kind, with no call to the API server as a rule.
//
// Its methods take a context that comes from Usher: a handler's, or one that cli gives to
// OnServe, Ready or Handle. That context says where the objects are. Under serve they are
// in the cluster, under check in the input, and under admissiontest in the Request.
// A Mux in a server of your own has none, so every read is an error.
//
// An error means that there is no answer now. It never means that there is no such object.
type Cache[T any] struct {
	kind  target.Target
	needs []lookup.Need
	codec *codec[T]
	// namespace, if set, stands for every namespace in the needs.
	namespace *string
}

// Watch has the server keep the objects of a kind, and the manifests command grant the rights to read them.
// Only the fields that T has are kept. The kind is written as a target is, and a custom one needs its version.
//
// With no scopes, all objects of the kind are kept. A scope narrows both the cache and the rights:
//
//	platform             one namespace
//	platform/settings    one object
//	*/default            one name, in every namespace or of a cluster-scoped kind
//
// Watch panics on a bad kind or scope.
func Watch[T any](mux *Mux, kind string, scopes ...string) *Cache[T] {
	c := &Cache[T]{codec: newCodec[T]()}
	if err := c.declare(kind, scopes); err != nil {
		panic(fmt.Sprintf("admission: watch of %q: %v", kind, err))
	}
	handlers.Of(mux).AddWatch(c.needsNow)
	return c
}

// In narrows the scopes that are for every namespace to the one in a variable, such as a flag's. That is read
// once the flags are parsed. Its value is a namespace, or "*" for all. Any other is an error, the empty one too.
//
//	settings := admission.Watch[corev1.ConfigMap](mux, "ConfigMap", "*/settings").In(&namespace)
//
// In returns c. It panics for a cluster-scoped kind.
func (c *Cache[T]) In(namespace *string) *Cache[T] {
	if c.kind.ClusterScoped() {
		panic(fmt.Sprintf("admission: watch of %q: it has no namespace", c.kind.Kind))
	}
	c.namespace = namespace
	return c
}

func (c *Cache[T]) needsNow() ([]lookup.Need, error) {
	if c.namespace == nil || *c.namespace == "*" {
		return c.needs, nil
	}
	if len(validation.IsDNS1123Label(*c.namespace)) > 0 {
		return nil, fmt.Errorf(`the program watches %s in the namespace %q: give it a namespace, or "*" for all`, c.kind.Kind, *c.namespace)
	}
	needs := slices.Clone(c.needs)
	for i := range needs {
		needs[i].Namespace = cmp.Or(needs[i].Namespace, *c.namespace)
	}
	return needs, nil
}

func (c *Cache[T]) declare(kind string, scopes []string) (err error) {
	switch c.kind, err = target.Parse(kind); {
	case err != nil:
		return err
	case c.kind.Operations != 0 || c.kind.Subresource != "" || c.kind.IsWildcard():
		return errors.New("name one kind, with no operation or subresource")
	case c.kind.Version == target.AnyVersion:
		return fmt.Errorf("give the version that the Go type is for, as in %s/v1/%s", c.kind.Group, c.kind.Kind)
	}
	if len(scopes) == 0 {
		scopes = []string{"*"}
	}
	fields := outlines{}.of(reflect.TypeFor[T]()).fields(nil)
	for _, scope := range scopes {
		namespace, name, named := strings.Cut(scope, "/")
		switch {
		case namespace != "*" && len(validation.IsDNS1123Label(namespace)) > 0, named && (slices.Contains([]string{"", "*", ".", ".."}, name) || strings.ContainsAny(name, "/%")):
			return fmt.Errorf("the scope %q is not NAMESPACE, NAMESPACE/NAME or */NAME", scope)
		case namespace != "*" && c.kind.ClusterScoped():
			return fmt.Errorf("%s has no namespace: write the scope as */NAME", c.kind.Kind)
		}
		need := lookup.Need{Kind: c.kind, Namespace: strings.TrimPrefix(namespace, "*"), Name: name, Fields: fields, ByName: true}
		if c.needs = append(c.needs, need); !named {
			need.ByName = false
			c.needs = append(c.needs, need)
		}
	}
	return nil
}

// fields lists what a type reads. Deeper down, and in a list or a map, a field stands for all that is in it.
func (o *outline) fields(at []string) (paths []fieldpath.Path) {
	const deepest = 3
	if len(at) == deepest || len(o.members) == 0 || o.opaque {
		return []fieldpath.Path{{Steps: fieldpath.Members(at...)}}
	}
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		paths = append(paths, o.members[name].fields(append(slices.Clip(at), name))...)
	}
	return paths
}

// Get returns a copy of an object, or nil if there is none. The namespace is ignored for
// a cluster-scoped kind. Where the cache has no such object the API server is asked, so
// one that was made a moment ago is found.
func (c *Cache[T]) Get(ctx context.Context, namespace, name string) (*T, error) {
	source, needs, err := c.sourceIn(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(needs, func(n lookup.Need) bool {
		return cmp.Or(n.Namespace, namespace) == namespace && cmp.Or(n.Name, name) == name
	}) {
		return nil, fmt.Errorf("the %s %q in %q is outside the scopes that were given to Watch", c.kind.Kind, name, namespace)
	}
	text, err := source.Get(ctx, c.kind, namespace, name)
	if err != nil || text == "" {
		return nil, err
	}
	object, err := review.ParseStored(text)
	if err != nil {
		return nil, err
	}
	return c.decode(ctx, object)
}

// List returns copies of the objects in a namespace, or in all if it is empty, sorted by namespace
// and name. The namespace must be watched whole. A list can lag behind the cluster by milliseconds.
func (c *Cache[T]) List(ctx context.Context, namespace string) ([]*T, error) {
	source, needs, err := c.sourceIn(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(needs, func(n lookup.Need) bool { return !n.ByName && cmp.Or(n.Namespace, namespace) == namespace }) {
		return nil, fmt.Errorf("a list of every %s in %q is outside the scopes that were given to Watch", c.kind.Kind, cmp.Or(namespace, "*"))
	}
	byKey := map[string]*T{}
	for text, err := range source.List(ctx, lookup.Query{Kind: c.kind, Namespace: namespace}) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		object, err := review.ParseStored(text)
		if err != nil {
			return nil, err
		}
		key := object.Get("metadata", "namespace").Text() + " " + object.Get("metadata", "name").Text()
		if byKey[key], err = c.decode(ctx, object); err != nil {
			return nil, err
		}
	}
	list := make([]*T, 0, len(byKey))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		list = append(list, byKey[key])
	}
	return list, nil
}

// sourceIn returns where the objects are, and which of them may be read.
func (c *Cache[T]) sourceIn(ctx context.Context) (lookup.Source, []lookup.Need, error) {
	source := handlers.Objects(ctx)
	if source == nil {
		return nil, nil, errors.New("other objects can be read only under cli or admissiontest, with the context that they give")
	}
	needs, err := c.needsNow()
	return source, needs, err
}

// decode gives every object its type, which the items of the API server's lists lack. Its
// error may reach a requester who cannot read the object, so it has no name and no value.
func (c *Cache[T]) decode(ctx context.Context, object *patch.Document) (*T, error) {
	if err := errors.Join(object.Set(c.kind.APIVersion(), "apiVersion"), object.Set(c.kind.Kind, "kind")); err != nil {
		return nil, err
	}
	value, faults := c.codec.decode(ctx, object)
	if len(faults) > 0 {
		return nil, fmt.Errorf("a stored %s does not fit the type %T, at %s", c.kind.Kind, *value, faults[0].pointer)
	}
	return value, nil
}
