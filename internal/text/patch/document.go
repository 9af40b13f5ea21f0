// Package patch edits JSON and reports the edits as an RFC 6902 patch.
//
// A [Document] is a lazy view over JSON text: it decodes only what is read, and
// its patch applies to the text that was parsed and holds only what changed.
// Members that nobody touched, number spellings and absent fields stay as they
// were, also when a list gains, loses or reorders items.
//
// Edit a document directly with [Document.Set] and its kin, or edit a Go value
// and carry the difference over with [Document.Replay].
//
// The public package of the same name has the part of this one that handlers get.
package patch

import (
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Kind is the JSON type of a value.
type Kind uint8

// The kinds of value. Absent is the kind of a nil *Document.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// String names the kind in lower case.
func (k Kind) String() string {
	return [...]string{"absent", "null", "boolean", "number", "string", "array", "object"}[k]
}

// A Document is a JSON value together with the edits made to it. The values
// inside it are Documents too, and editing one edits the whole.
//
// A nil *Document is an absent value and is safe to read, so look-ups chain:
//
//	doc.Get("spec", "containers").Index(0).Get("image").Text()
//
// Reading decodes, so a Document is for one goroutine at a time. One that nobody
// reads or edits may be cloned, or written into others, from many at once.
type Document struct {
	src    *source
	parent *Document
	name   string
	inside *contents // nil until a child is read or the value is edited

	start, end int32 // the value's place in src.text
	span       int32 // an array's or object's entry in src.spans
	index      int32 // the present position in parent
	origin     int32 // the position among the parent's parsed children, or added
	kind       Kind
	escaped    bool // a string may have a backslash
	plainName  bool // the name can be written as it is
	copies     bool // see CopyStrings
}

// added is the origin of a value that its parent's text did not have.
const added = -1

// contents holds what most values never need, which keeps each of those to 64 bytes.
type contents struct {
	parsed   []Document  // the children in the text
	children []*Document // replaces parsed once a child is added or removed
	byName   map[string]*Document
	replaced *Document // the value in the text, once it is overwritten
	// slots is a small object's hash table, in place of byName. It holds positions, from 1.
	slots [2 * smallObject]uint8
	edits int32
}

// smallObject is the most members that are found without a map, which is costly to make.
const smallObject = 32

// Kind reports the type of the value.
func (d *Document) Kind() Kind {
	if d == nil {
		return Absent
	}
	if d.kind == stale {
		panic("patch: the document is used after the end of its review")
	}
	return d.kind
}

// HasValue reports whether the value is there and is not null.
func (d *Document) HasValue() bool { return d.Kind() > Null }

// IsScalar reports whether the value is a boolean, a number or a string.
func (d *Document) IsScalar() bool { return d.HasValue() && !d.IsCollection() }

// IsCollection reports whether the value is an array or an object.
func (d *Document) IsCollection() bool { return d.Kind() >= Array }

// Get follows member names down through objects. It returns nil if one is missing.
func (d *Document) Get(names ...string) *Document {
	for _, name := range names {
		d = d.member(name)
	}
	return d
}

// Index returns an array's item, or nil if there is none at i.
func (d *Document) Index(i int) *Document {
	if d.Kind() != Array || i < 0 || i >= d.Len() {
		return nil
	}
	return d.child(i)
}

// Len counts an array's items or an object's members. Other values have none.
func (d *Document) Len() int {
	if !d.IsCollection() {
		return 0
	}
	return d.open().count()
}

func (c *contents) count() int {
	if c.children != nil {
		return len(c.children)
	}
	return len(c.parsed)
}

// Items iterates over an array. Other values have no items.
func (d *Document) Items() iter.Seq2[int, *Document] {
	return func(yield func(int, *Document) bool) {
		for i := 0; d.Kind() == Array && i < d.open().count(); i++ {
			if !yield(i, d.child(i)) {
				return
			}
		}
	}
}

// Members iterates over an object, in order. Other values have no members.
func (d *Document) Members() iter.Seq2[string, *Document] {
	return func(yield func(string, *Document) bool) {
		for i := 0; d.Kind() == Object && i < d.open().count(); i++ {
			if member := d.child(i); !yield(d.handOut(member.name), member) {
				return
			}
		}
	}
}

// Parent returns the array or object that holds the value, or nil at the top.
func (d *Document) Parent() *Document {
	if d.Kind() == Absent {
		return nil
	}
	return d.parent
}

// Name returns the value's member name in its parent, or its index in decimal.
func (d *Document) Name() string {
	switch d.Parent().Kind() {
	case Object:
		return d.handOut(d.name)
	case Array:
		return strconv.Itoa(int(d.index))
	}
	return ""
}

// Text returns a string's contents, or a number or boolean as it is spelled.
// It is empty for every other value.
func (d *Document) Text() string {
	switch d.Kind() {
	case String:
		if d.escaped {
			return d.handOut(unquote(d.raw()))
		}
		return d.handOut(d.src.text[d.start+1 : d.end-1])
	case Number, Bool:
		return d.handOut(d.raw())
	}
	return ""
}

// CopyStrings makes the texts and names that are read from the value, and from its clones, copies.
// Otherwise they are parts of the parsed text, and whoever keeps one keeps all of that in memory.
func (d *Document) CopyStrings() {
	if d == nil {
		return
	}
	d.copies = true
	for i := 0; d.inside != nil && i < d.inside.count(); i++ {
		d.child(i).CopyStrings()
	}
}

func (d *Document) handOut(text string) string {
	if d.copies {
		return strings.Clone(text)
	}
	return text
}

// Decode stores the value in a Go value, as encoding/json does.
// An absent value decodes as null.
func (d *Document) Decode(into any) error {
	return jsonv1.Unmarshal(d.JSON(), into)
}

// JSON returns the value with its edits. An absent value is null.
func (d *Document) JSON() []byte {
	if d == nil {
		return []byte("null")
	}
	bytes, _ := d.size()
	return d.appendJSON(make([]byte, 0, bytes))
}

// MarshalJSON lets a Document be part of a Go value that is encoded.
func (d *Document) MarshalJSON() ([]byte, error) { return d.JSON(), nil }

// Clone returns the value as a document of its own, with no edits yet.
func (d *Document) Clone() *Document {
	if d.Kind() == Absent {
		return nil
	}
	clone := d.memory().copyOf(d)
	clone.copies = d.copies
	return clone
}

func (d *Document) memory() *memory {
	if d.Kind() == Absent {
		return nil
	}
	return d.src.memory
}

func (d *Document) raw() string { return d.src.text[d.start:d.end] }

func (d *Document) sameText(other *Document) bool {
	return d.Edits() == 0 && other.Edits() == 0 && d.raw() == other.raw()
}

// original is a fresh view of the value's text, without the edits beneath it.
func (d *Document) original() *Document {
	return d.src.memory.newDocument(d.src, d.start, d.end, d.span)
}

func (d *Document) open() *contents {
	if d.inside == nil {
		d.expand()
	}
	return d.inside
}

// child takes a value that is open.
func (d *Document) child(i int) *Document { return d.inside.child(i) }

func (c *contents) child(i int) *Document {
	if c.children != nil {
		return c.children[i]
	}
	return &c.parsed[i]
}

func (d *Document) member(name string) *Document {
	if d.Kind() != Object {
		return nil
	}
	c := d.open()
	if c.byName != nil {
		return c.byName[name]
	}
	if position := *c.slotFor(name, hashOf(name)); position != 0 {
		return c.child(int(position) - 1)
	}
	return nil
}

// slotFor returns the slot that has this name, or else the free one in which it belongs.
// The caller gives the hash, which keeps this short enough to be inlined.
func (c *contents) slotFor(name string, hash uint8) *uint8 {
	for ; ; hash++ {
		if slot := &c.slots[hash%(2*smallObject)]; *slot == 0 || c.child(int(*slot)-1).name == name {
			return slot
		}
	}
}

func hashOf(name string) uint8 {
	if name == "" {
		return 0
	}
	return name[0] + 3*name[len(name)-1] + 11*uint8(len(name))
}

func unquote(quoted string) string {
	if strings.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return string(text)
}
