package lookup

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A Store is a [Source] of objects that were handed to it. It cannot convert, so an object
// answers for every version of its kind. Once it is filled, many goroutines can read it.
type Store struct {
	shelves map[groupKind]*shelf
}

type groupKind struct{ group, kind string }

type objectName struct{ namespace, name string }

// A shelf has the objects of one kind, as JSON.
type shelf struct {
	needs      []Need
	projection *Projection
	objects    map[objectName]string
	namespaces map[string][]objectName
	indexes    map[string]*index // by path
}

// An index may also list an object under a key that it had before it was replaced.
type index struct {
	path  fieldpath.Path
	names map[string][]objectName
}

// NewStore returns an empty store that keeps what the needs read, and nothing else.
func NewStore(needs ...Need) *Store {
	s := &Store{shelves: map[groupKind]*shelf{}}
	for _, need := range needs {
		kind := s.shelf(need.Kind)
		if kind == nil {
			kind = &shelf{objects: map[objectName]string{}, namespaces: map[string][]objectName{}, indexes: map[string]*index{}}
			s.shelves[groupKind{need.Kind.Group, need.Kind.Kind}] = kind
		}
		kind.needs = append(kind.needs, need)
		if need.Index != nil {
			kind.indexes[need.Index.String()] = &index{*need.Index, map[string][]objectName{}}
		}
	}
	for _, kind := range s.shelves {
		kind.projection = Project(kind.needs...)
	}
	return s
}

func (s *Store) shelf(kind target.Target) *shelf { return s.shelves[groupKind{kind.Group, kind.Kind}] }

// Keeps reports whether a need names the kind.
func (s *Store) Keeps(kind target.Target) bool { return s.shelf(kind) != nil }

// Len counts the objects of a kind.
func (s *Store) Len(kind target.Target) int {
	if !s.Keeps(kind) {
		return 0
	}
	return len(s.shelf(kind).objects)
}

// Add stores an object, in place of an earlier one of its name. An object with no
// metadata.namespace is cluster-scoped.
func (s *Store) Add(kind target.Target, object *patch.Document) {
	if !s.Keeps(kind) {
		return
	}
	shelf, metadata := s.shelf(kind), object.Get("metadata")
	// A document's strings are parts of its whole text, which they would keep alive.
	id := objectName{strings.Clone(metadata.Get("namespace").Text()), strings.Clone(metadata.Get("name").Text())}
	_, replaces := shelf.objects[id]
	shelf.objects[id] = shelf.projection.Apply(object)
	if !replaces {
		shelf.namespaces[id.namespace] = append(shelf.namespaces[id.namespace], id)
	}
	for _, index := range shelf.indexes {
		for _, key := range Keys(object, index.path) {
			if !replaces || !slices.Contains(index.names[key], id) {
				key = strings.Clone(key)
				index.names[key] = append(index.names[key], id)
			}
		}
	}
}

// Get implements [Source].
func (s *Store) Get(_ context.Context, kind target.Target, namespace, name string) (string, error) {
	if !s.Keeps(kind) {
		return "", undeclared(kind)
	}
	objects := s.shelf(kind).objects
	return cmp.Or(objects[objectName{namespace, name}], objects[objectName{"", name}]), nil
}

// List implements [Source].
func (s *Store) List(_ context.Context, query Query) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if !s.Keeps(query.Kind) {
			yield("", undeclared(query.Kind))
			return
		}
		shelf := s.shelf(query.Kind)
		for id := range shelf.candidates(query) {
			within := query.Namespace == "" || id.namespace == "" || id.namespace == query.Namespace
			if within && !yield(shelf.objects[id], nil) {
				return
			}
		}
	}
}

func (s *shelf) candidates(query Query) iter.Seq[objectName] {
	switch {
	case query.Index != nil && s.indexes[query.Index.String()] != nil:
		return slices.Values(s.indexes[query.Index.String()].names[query.Key])
	case query.Namespace != "" && len(s.namespaces[""]) == 0:
		return slices.Values(s.namespaces[query.Namespace])
	}
	return maps.Keys(s.objects)
}

func undeclared(kind target.Target) error {
	return errors.New("no rule or handler has said that it reads " + kind.Kind)
}
