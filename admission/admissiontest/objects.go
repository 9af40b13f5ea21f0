package admissiontest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A cluster has a Request's other objects, for the handlers and for the API server.
type cluster struct {
	table  *dispatch.Table
	server *apiserver.Server
	store  *lookup.Store
	owners ownership.Known
	roles  access.Roles
	// namespace is for objects that name none.
	namespace string
}

// eachObject visits the objects in a Request's sources, each with the name of its Go type.
func eachObject(sources []any, visit func(object *patch.Document, goType string) error) error {
	for i, source := range sources {
		objects, err := loadAll(source)
		for _, object := range objects {
			goType := reflect.Indirect(reflect.ValueOf(source)).Type().Name()
			if !strings.HasSuffix(object.Get("kind").Text(), "List") || object.Get("items") == nil {
				err = errors.Join(err, visit(object, goType))
				continue
			}
			for _, item := range object.Get("items").Items() {
				err = errors.Join(err, visit(item.Clone(), strings.TrimSuffix(object.Get("kind").Text(), "List")))
			}
		}
		if err != nil {
			return fmt.Errorf("reading Objects[%d]: %w", i, err)
		}
	}
	return nil
}

// learnDefinitions comes first, since they bear on the request and on the other objects.
func learnDefinitions(server *apiserver.Server, sources []any) error {
	return eachObject(sources, func(object *patch.Document, goType string) error {
		if kind := cmp.Or(object.Get("kind").Text(), goType); kind == "CustomResourceDefinition" {
			server.Learn(apiserver.Client{}, "apiextensions.k8s.io/v1", kind, object)
		}
		return nil
	})
}

func (c cluster) add(ctx context.Context, object *patch.Document, goType string) (err error) {
	needs := c.table.Needs()
	kind := target.Of(object.Get("apiVersion").Text(), object.Get("kind").Text())
	// A value of an API type seldom has its TypeMeta filled in.
	if kind.Kind == "" {
		if at := slices.IndexFunc(needs, func(n lookup.Need) bool { return n.Kind.Kind == goType }); at >= 0 {
			kind = needs[at].Kind
		} else if kind, err = target.Parse(goType); err != nil {
			return errors.New("it has no apiVersion and kind")
		}
	}
	if object.Get("metadata", "name").Text() == "" {
		return fmt.Errorf("a %s has no metadata.name", kind.Kind)
	}
	if kind.Builtin() && !kind.ClusterScoped() && object.Get("metadata", "namespace").Text() == "" {
		if err := object.Set(c.namespace, "metadata", "namespace"); err != nil {
			return err
		}
	}
	c.server.Learn(apiserver.Client{Namespace: c.namespace}, kind.APIVersion(), kind.Kind, object)
	c.owners.Add(kind, object)
	if err := c.roles.Add(kind, object.Get("metadata", "namespace").Text(), object); err != nil {
		return err
	}

	if !c.store.Keeps(kind) {
		return nil
	}
	if err := errors.Join(object.Set(kind.APIVersion(), "apiVersion"), object.Set(kind.Kind, "kind")); err != nil {
		return err
	}
	stored, err := apiserver.Stored(apiserver.Listed(kind, object))
	if err != nil {
		return err
	}
	if object, err = c.server.AsLookedUp(ctx, stored); err != nil {
		return err
	}
	c.store.Add(kind, object)
	return nil
}
