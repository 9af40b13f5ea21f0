package cache

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/review"
)

// What maps and pointers cost beside the text, in bytes. A test holds them to the heap.
const (
	entryCost     = 160
	keyCost       = 96
	namespaceCost = 400
)

// An entry is what is kept of one object. It never changes.
type entry struct {
	namespace, name string
	json            string
	// keys are hashes of the object's values in every index. Objects that only share a hash
	// are sorted out by the rule, which tests each one anyway.
	keys []uint64
	// unreadable says that no review has the memory for it.
	unreadable bool
}

// size is more than any limit for an object that would fail every review that lists it.
func (e *entry) size() int64 {
	if e.unreadable {
		return 1 << 42
	}
	return int64(entryCost + len(e.namespace) + len(e.name) + len(e.json) + len(e.json)/8 + keyCost*len(e.keys))
}

// content is the objects of a scope. Those of a kind that has no namespaces are in the namespace "".
type content struct {
	byNamespace map[string]map[string]*entry
	byKey       map[uint64][]*entry
	count       int
	size        int64
	// sizes has the size of each namespace that is held, and leftOut of each that is not.
	sizes, leftOut map[string]int64
}

func newContent() *content {
	return &content{byNamespace: map[string]map[string]*entry{}, byKey: map[uint64][]*entry{}, sizes: map[string]int64{}, leftOut: map[string]int64{}}
}

func (c *content) get(namespace, name string) *entry { return c.byNamespace[namespace][name] }

func (c *content) lacks(namespace string) bool {
	_, left := c.leftOut[namespace]
	return left
}

func (c *content) grow(namespace string, by int64) {
	c.size += by
	if c.sizes[namespace] += by; c.sizes[namespace] == 0 {
		delete(c.sizes, namespace)
	}
}

// put counts a change to an object that is left out as one more, until the next list.
func (c *content) put(e *entry) {
	if c.lacks(e.namespace) {
		c.leftOut[e.namespace] = min(max(c.leftOut[e.namespace], namespaceCost)+e.size(), math.MaxInt64/2)
		return
	}
	c.remove(e)
	if c.byNamespace[e.namespace] == nil {
		c.byNamespace[e.namespace] = map[string]*entry{}
		c.grow(e.namespace, namespaceCost)
	}
	c.byNamespace[e.namespace][e.name] = e
	for _, key := range e.keys {
		c.byKey[key] = append(c.byKey[key], e)
	}
	c.count++
	c.grow(e.namespace, e.size())
}

func (c *content) leaveOut(namespace string) {
	size := c.sizes[namespace]
	for _, e := range c.byNamespace[namespace] {
		c.remove(e)
	}
	c.leftOut[namespace] = size
}

// remove takes out the object of that name.
func (c *content) remove(named *entry) {
	namespace := named.namespace
	if c.lacks(namespace) {
		c.leftOut[namespace] -= named.size()
	}
	e := c.get(namespace, named.name)
	if e == nil {
		return
	}
	if delete(c.byNamespace[namespace], e.name); len(c.byNamespace[namespace]) == 0 {
		delete(c.byNamespace, namespace)
		c.grow(namespace, -namespaceCost)
	}
	for _, key := range e.keys {
		if c.byKey[key] = slices.DeleteFunc(c.byKey[key], func(other *entry) bool { return other == e }); len(c.byKey[key]) == 0 {
			delete(c.byKey, key)
		}
	}
	c.count--
	c.grow(namespace, -e.size())
}

// within returns the objects of a namespace, or of all if it is empty.
func (c *content) within(namespace string) []*entry {
	if namespace != "" {
		return slices.Collect(maps.Values(c.byNamespace[namespace]))
	}
	all := make([]*entry, 0, c.count)
	for _, objects := range c.byNamespace {
		all = slices.AppendSeq(all, maps.Values(objects))
	}
	return all
}

// withKey returns at least those objects of [content.within] that have the key.
func (c *content) withKey(namespace string, key uint64) []*entry {
	having := c.byKey[key]
	if namespace != "" && len(c.byNamespace[namespace]) < len(having) {
		return slices.DeleteFunc(c.within(namespace), func(e *entry) bool { return !slices.Contains(e.keys, key) })
	}
	return slices.DeleteFunc(slices.Clone(having), func(e *entry) bool { return namespace != "" && e.namespace != namespace })
}

// An index has a seed of its own, so all indexes can share one map, and nobody can choose keys that collide.
type index struct {
	path fieldpath.Path
	seed maphash.Seed
}

func (i index) hash(key string) uint64 { return maphash.String(i.seed, key) }

func (i index) is(path *fieldpath.Path) bool {
	return path != nil && slices.EqualFunc(i.path.Steps, path.Steps, func(a, b fieldpath.Step) bool {
		a.Pattern, b.Pattern = nil, nil // the name has its text
		return a == b
	})
}

// An encoder makes entries of what the API server sends.
type encoder struct {
	projection *lookup.Projection
	indexes    []index
	// typed says that kind or apiVersion is read, which the items of a list lack.
	typed bool
	kind  string
}

func newEncoder(s *spec) encoder {
	e := encoder{projection: lookup.Project(s.needs...), kind: s.kind}
	e.typed = s.reads(func(p fieldpath.Path) bool { return !p.HasPrefix("metadata") && len(p.Steps) <= 1 })
	for _, path := range s.indexes {
		e.indexes = append(e.indexes, index{path, maphash.MakeSeed()})
	}
	return e
}

func (e encoder) encode(item []byte, apiVersion string) (*entry, error) {
	object, err := review.ParseStored(string(item))
	if err != nil {
		return nil, err
	}
	if e.typed {
		if err := object.Set(apiVersion, "apiVersion"); err != nil {
			return nil, err
		}
		_ = object.Set(e.kind, "kind") // it is an object, or the first would have failed
	}
	// A document's strings are parts of its whole text, which they would keep alive.
	kept := &entry{
		namespace: strings.Clone(object.Get("metadata", "namespace").Text()),
		name:      strings.Clone(object.Get("metadata", "name").Text()),
		json:      e.projection.Apply(object),
	}
	kept.unreadable = lookup.Cost(kept.json) > lookup.MostMemory
	for _, index := range e.indexes {
		for _, key := range lookup.Keys(object, index.path) {
			kept.keys = append(kept.keys, index.hash(key))
		}
	}
	return kept, nil
}
