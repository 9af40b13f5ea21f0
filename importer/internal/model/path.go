// Package model is an Usher policy as typed values, and writes it as a person would.
//
// All text that goes in is literal: the writer escapes it, or fails if the format cannot hold it. A condition means
// the same wherever it stands, and the writer chooses among [*], some, every and $container.
package model

import (
	"iter"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/quantity"
)

// A Path names a field. Its zero value is the object itself.
type Path struct {
	root  fieldpath.Root
	item  *item
	steps []step
	// lasting says that $container is never an ephemeral one.
	lasting bool
}

// An item is the variable of a some or an every. Its address tells it from others, and the writer names it.
type item struct{ list Path }

type step struct {
	kind fieldpath.StepKind
	// name is a member's name or pattern, or the value by which key selects.
	name  Value
	key   string
	index int
}

// Object is a field of the request's object or, in the where of a look-up, of the other object.
func Object(fields ...string) Path { return Path{}.Field(fields...) }

// Pod is a field of $pod.
func Pod(fields ...string) Path { return Path{root: fieldpath.Pod}.Field(fields...) }

// Container is a field of $container, which passes over a container that cannot have that field.
// [Every] over the lists of [ContainerLists] does not, and is written as $container where that is the same.
func Container(fields ...string) Path { return Path{root: fieldpath.Container}.Field(fields...) }

// LastingContainer is [Container] in a rule that is not for ephemeral containers.
func LastingContainer() Path { return Path{root: fieldpath.Container, lasting: true} }

// Item is a field of the item of [Rule.Each].
func Item(fields ...string) Path { return Path{root: fieldpath.Item}.Field(fields...) }

// Request is a field of $request.
func Request(fields ...string) Path { return Path{root: fieldpath.Request}.Field(fields...) }

// Old is a field of $old. On CREATE, a test that reads it passes under require, negated or not, and finds it absent under where.
func Old(fields ...string) Path { return Path{root: fieldpath.Old}.Field(fields...) }

// Namespace is a field of $namespace.
func Namespace(fields ...string) Path { return Path{root: fieldpath.Namespace}.Field(fields...) }

// Found is the result of the rule's look-up of this name.
func Found(lookup string) Path { return Path{root: fieldpath.Lookup}.Field(lookup) }

func (p Path) then(s step) Path {
	p.steps = append(slices.Clip(p.steps), s)
	return p
}

// Field goes down through members.
func (p Path) Field(names ...string) Path {
	for _, name := range names {
		p = p.Key(Text(name))
	}
	return p
}

// Key goes to the member with a name that may hold references.
func (p Path) Key(name Value) Path { return p.then(step{kind: fieldpath.Member, name: name}) }

// Index goes to one item of a list.
func (p Path) Index(i int) Path { return p.then(step{kind: fieldpath.Index, index: i}) }

// Select goes to the items whose member key has this value.
func (p Path) Select(key string, value Value) Path {
	return p.then(step{kind: fieldpath.Select, key: key, name: value})
}

// Items goes to every item of a list. Such a path is for a reference, an edit or the list of [Every] and [Some], and not for a test.
func (p Path) Items() Path { return p.then(step{kind: fieldpath.Every}) }

// Members goes to every member whose name fits a pattern, and is used as [Path.Items] is.
func (p Path) Members(pattern Value) Path {
	return p.then(step{kind: fieldpath.Matching, name: pattern})
}

// Root is where the path starts.
func (p Path) Root() fieldpath.Root { return p.root }

// IsZero reports whether the path is the object itself.
func (p Path) IsZero() bool { return p.root == fieldpath.Object && len(p.steps) == 0 }

// Many reports whether the path fans out.
func (p Path) Many() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.kind == fieldpath.Every || s.kind == fieldpath.Matching })
}

// String is the path for a message or a comparison.
func (p Path) String() string { return newWriter().path(p) }

// picksItems reports whether a some or an every takes the path's own values as its items.
func (p Path) picksItems() bool {
	n := len(p.steps)
	return n > 0 && p.steps[n-1].kind != fieldpath.Member && p.steps[n-1].kind != fieldpath.Index
}

func (p Path) items() Path {
	if p.picksItems() {
		return p
	}
	return p.Items()
}

// Names spells the steps from the root, through the lists of any some and every. A step that is no constant member is "*".
func (p Path) Names() (names []string) {
	if p.item != nil {
		names = p.item.list.items().Names()
	}
	for _, s := range p.steps {
		name, constant := s.name.Literal()
		if s.kind != fieldpath.Member || !constant {
			name = "*"
		}
		names = append(names, name)
	}
	return names
}

// endsIn takes "*" for any name.
func (p Path) endsIn(last ...string) bool {
	names := p.Names()
	return len(names) >= len(last) && slices.EqualFunc(names[len(names)-len(last):], last, func(name, wanted string) bool { return wanted == "*" || name == wanted })
}

// isLimit reports a field in which Usher may read 0 as no limit.
func (p Path) isLimit() bool {
	names := p.Names()
	return p.endsIn("sizeLimit") || p.endsIn("limits", "*") && quantity.CanOvercommit(names[len(names)-1])
}

// isImage reports a field in which like may also try an image's full form.
func (p Path) isImage() bool { return p.endsIn("image") }

// isOneLine reports a field whose value is of no use with a line end in it.
func (p Path) isOneLine() bool {
	return p.isImage() || p.endsIn("metadata", "name") || p.endsIn("metadata", "namespace") || p.endsIn("metadata", "labels", "*")
}

// paths yields the path, and those of the references in its names.
func (p Path) paths() iter.Seq[Path] {
	all := []Path{p}
	for _, s := range p.steps {
		all = slices.AppendSeq(all, s.name.paths())
	}
	return slices.Values(all)
}
