package known

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Cluster is a real cluster, read a kind at a time.
type Cluster struct {
	API *kubeapi.Client
	// Remember keeps every answer, for a caller that makes many small checks.
	Remember bool

	answers map[Selection][]*patch.Document
}

// A Selection is the objects of a kind, or those in one namespace, or one by name.
type Selection struct {
	// Kind is as [Cluster.Served] gives it.
	Kind            kubeapi.Kind
	Namespace, Name string
}

// Served says how a kind is served. If it is not, the error satisfies [kubeapi.IsNotFound].
func (c *Cluster) Served(ctx context.Context, t target.Target) (kubeapi.Kind, error) {
	if t.Builtin() && t.Version != target.AnyVersion {
		return kubeapi.Kind{Name: t.Kind, Resource: kubeapi.Resource{APIVersion: t.APIVersion(), Plural: t.Resource, Namespaced: !t.ClusterScoped()}}, nil
	}
	resource, err := c.API.Discover(ctx, t)
	return kubeapi.Kind{Name: t.Kind, Resource: resource}, err
}

// Each visits the selected objects, each with its apiVersion and kind.
func (c *Cluster) Each(ctx context.Context, s Selection, visit func(*patch.Document) error) error {
	if !s.Kind.Namespaced {
		s.Namespace = ""
	}
	typed := func(object *patch.Document) error {
		if err := errors.Join(object.Set(s.Kind.APIVersion, "apiVersion"), object.Set(s.Kind.Name, "kind")); err != nil {
			return err
		}
		return visit(object)
	}
	if !c.Remember {
		return c.read(ctx, s, typed)
	}
	objects, asked := c.answers[s]
	if !asked {
		err := c.read(ctx, s, func(object *patch.Document) error {
			objects = append(objects, object.Clone())
			return nil
		})
		if err != nil {
			return err
		}
		if c.answers == nil {
			c.answers = map[Selection][]*patch.Document{}
		}
		c.answers[s] = objects
	}
	for _, object := range objects {
		if err := typed(object.Clone()); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) read(ctx context.Context, s Selection, visit func(*patch.Document) error) error {
	if s.Name == "" {
		return c.list(ctx, kubeapi.Collection{APIVersion: s.Kind.APIVersion, Resource: s.Kind.Plural, Namespace: s.Namespace}, visit)
	}
	// A tenant may well get its own Namespace, and not list any.
	var text jsontext.Value
	err := c.API.Get(ctx, kubeapi.Ref{APIVersion: s.Kind.APIVersion, Kind: s.Kind.Name, Resource: s.Kind.Plural, Namespace: s.Namespace, Name: s.Name}, &text)
	if kubeapi.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	object, err := review.ParseStored(string(text))
	if err != nil {
		return err
	}
	return visit(object)
}

// listAttempts is how often a list is begun. A list expires after about five minutes.
const listAttempts = 4

// list begins again when its place has expired, and passes over what it has visited.
func (c *Cluster) list(ctx context.Context, collection kubeapi.Collection, visit func(*patch.Document) error) (err error) {
	seed, visited := maphash.MakeSeed(), map[uint64]bool{}
	for range listAttempts {
		err = c.API.List(ctx, collection, func(item jsontext.Value) error {
			object, err := review.ParseStored(string(item))
			if err != nil {
				return err
			}
			metadata := object.Get("metadata")
			id := maphash.String(seed, metadata.Get("namespace").Text()+"/"+metadata.Get("name").Text())
			if visited[id] {
				return nil
			}
			visited[id] = true
			return visit(object)
		})
		if !kubeapi.IsExpired(err) {
			break
		}
	}
	return err
}
