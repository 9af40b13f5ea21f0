// Package lookup is the meeting point of rules that read other objects and whatever
// holds those objects: the server's cache, or the input of an offline check.
package lookup

import (
	"context"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Need is what a route may ask a Source for. Rights and caches are derived from it.
type Need struct {
	Kind target.Target
	// Namespace and Name are set when they are the same for every request.
	Namespace, Name string
	// OfRequest says that only the request's Namespace, or what is in it, is asked for.
	OfRequest bool
	// ByName says that objects are asked for with Get, and not with List.
	ByName bool
	// Fields are what is read of an object, besides its name and namespace. A field
	// stands for all that is inside it.
	Fields []fieldpath.Path
	// Index, if set, is the field by which lists are asked for.
	Index *fieldpath.Path
}

// A Query asks for the objects of a kind.
type Query struct {
	Kind target.Target
	// Namespace is empty for every namespace.
	Namespace string
	// Index, if set, asks only for the objects in which some value there has this Key.
	// It is a hint: a Source may return others too.
	Index *fieldpath.Path
	Key   string
}

// A Source holds other objects, as JSON. It ignores the namespace for a cluster-scoped kind. An error says
// why there is no answer, in words that the requester may read; it never means that there is no such object.
type Source interface {
	// Get returns "" if there is no such object. The name may be any text that a user wrote.
	Get(ctx context.Context, kind target.Target, namespace, name string) (string, error)
	// List yields the objects in any order, or an error. An [Incomplete] comes before the objects that there are.
	List(ctx context.Context, query Query) iter.Seq2[string, error]
}

// Incomplete says that a list lacks the objects of some namespaces, since they do not fit in the cache.
type Incomplete struct {
	Kind string
	// Lacks is asked of "" for a kind that has no namespaces.
	Lacks func(namespace string) bool
}

func (i Incomplete) Error() string {
	return "there are more " + i.Kind + " objects than fit in the server's cache"
}

// Key returns text that is the same for values that a rule's equals takes to be the same.
func Key(value *patch.Document) string {
	if !value.IsCollection() {
		return value.Text()
	}
	text := jsontext.Value(value.JSON())
	_ = text.Canonicalize(jsontext.AllowDuplicateNames(true)) // a document is valid JSON
	return string(text)
}
