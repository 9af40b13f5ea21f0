// Package patch lets a handler read and edit an object that it has no Go type for.
//
// A [Document] is a lazy view over JSON text: it decodes only what is read, and
// its patch applies to the text that was parsed and holds only what changed.
// Members that nobody touched, number spellings and absent fields stay as they
// were, also when a list gains, loses or reorders items.
package patch

import (
	"iter"

	inner "github.com/usher/usher/internal/text/patch"
)

// Kind is the JSON type of a value.
type Kind uint8

// The kinds of value. Absent is the kind of a nil *Document.
const (
	Absent = Kind(inner.Absent)
	Null   = Kind(inner.Null)
	Bool   = Kind(inner.Bool)
	Number = Kind(inner.Number)
	String = Kind(inner.String)
	Array  = Kind(inner.Array)
	Object = Kind(inner.Object)
)

// String names the kind in lower case.
func (k Kind) String() string { return inner.Kind(k).String() }

// A Document is a JSON value together with the edits made to it. The values
// inside it are Documents too, and editing one edits the whole.
//
// A nil *Document is an absent value and is safe to read, so look-ups chain:
//
//	doc.Get("spec", "containers").Index(0).Get("image").Text()
//
// Reading decodes, so a Document is for one goroutine at a time. One that nobody
// reads or edits may be cloned, or written into others, from many at once.
type Document inner.Document

func (d *Document) inner() *inner.Document { return (*inner.Document)(d) }

// Parse checks JSON text and returns a document over it. It refuses text that is
// nested more than 1,000 deep or holds more than 1,000,000 values. Of members
// with the same name, the last counts. An error gives an offset, never contents.
func Parse[Text ~string | ~[]byte](text Text) (*Document, error) {
	d, err := inner.Parse(text)
	return (*Document)(d), err
}

// Get follows member names down through objects. It returns nil if one is missing.
func (d *Document) Get(names ...string) *Document { return (*Document)(d.inner().Get(names...)) }

// Index returns an array's item, or nil if there is none at i.
func (d *Document) Index(i int) *Document { return (*Document)(d.inner().Index(i)) }

// Items iterates over an array. Other values have no items.
func (d *Document) Items() iter.Seq2[int, *Document] { return children(d.inner().Items()) }

// Members iterates over an object, in order. Other values have no members.
func (d *Document) Members() iter.Seq2[string, *Document] { return children(d.inner().Members()) }

func children[Key any](all iter.Seq2[Key, *inner.Document]) iter.Seq2[Key, *Document] {
	return func(yield func(Key, *Document) bool) {
		all(func(key Key, child *inner.Document) bool { return yield(key, (*Document)(child)) })
	}
}

// Len counts an array's items or an object's members. Other values have none.
func (d *Document) Len() int { return d.inner().Len() }

// Parent returns the array or object that holds the value, or nil at the top.
func (d *Document) Parent() *Document { return (*Document)(d.inner().Parent()) }

// Name returns the value's member name in its parent, or its index in decimal.
func (d *Document) Name() string { return d.inner().Name() }

// Kind reports the type of the value.
func (d *Document) Kind() Kind { return Kind(d.inner().Kind()) }

// HasValue reports whether the value is there and is not null.
func (d *Document) HasValue() bool { return d.inner().HasValue() }

// IsScalar reports whether the value is a boolean, a number or a string.
func (d *Document) IsScalar() bool { return d.inner().IsScalar() }

// IsCollection reports whether the value is an array or an object.
func (d *Document) IsCollection() bool { return d.inner().IsCollection() }

// Text returns a string's contents, or a number or boolean as it is spelled.
// It is empty for every other value.
func (d *Document) Text() string { return d.inner().Text() }

// Decode stores the value in a Go value, as encoding/json does. An absent value decodes as null.
func (d *Document) Decode(into any) error { return d.inner().Decode(into) }

// JSON returns the value with its edits. An absent value is null.
func (d *Document) JSON() []byte { return d.inner().JSON() }

// MarshalJSON lets a Document be part of a Go value that is encoded.
func (d *Document) MarshalJSON() ([]byte, error) { return d.JSON(), nil }

// Equal reports whether two values mean the same, whatever the order of their
// members and the spelling of their strings and numbers.
func (d *Document) Equal(other *Document) bool { return d.inner().Equal(other.inner()) }

// Clone returns the value as a document of its own, with no edits yet.
func (d *Document) Clone() *Document { return (*Document)(d.inner().Clone()) }

// Set writes a value at the member that names lead to, or over d itself if there
// are none. Absent and null parents become objects; a parent of any other kind is
// an error and is left as it is. Setting a value that is already there is no edit.
//
// The value is a *Document, which is copied, or anything that encoding/json encodes.
func (d *Document) Set(value any, names ...string) error {
	return d.inner().Set(written(value), names...)
}

// Insert puts a value before item i of the array that names lead to. An absent or
// null array is made first, with its parents, as by Set.
func (d *Document) Insert(i int, value any, names ...string) error {
	return d.inner().Insert(i, written(value), names...)
}

// Append is Insert at the end of the array.
func (d *Document) Append(value any, names ...string) error {
	return d.inner().Append(written(value), names...)
}

// written spares a document the way through its JSON.
func written(value any) any {
	if d, ok := value.(*Document); ok {
		return d.inner()
	}
	return value
}

// Remove takes out the member that names lead to, or d itself from its parent if
// there are none. Removing what is absent does nothing.
func (d *Document) Remove(names ...string) { d.inner().Remove(names...) }

// RemoveFunc takes out every item or member for which remove returns true, in one pass.
func (d *Document) RemoveFunc(remove func(*Document) bool) {
	d.inner().RemoveFunc(func(child *inner.Document) bool { return remove((*Document)(child)) })
}

// Patch returns the RFC 6902 operations, as JSON, that turn the parsed value into
// the present one, or nil if they are the same. Its paths start at d.
//
// The operations come from the outcome, not from the steps: a value that is added
// and then edited is one add, and an edit that is undone leaves no trace.
func (d *Document) Patch() []byte { return d.inner().Patch() }
