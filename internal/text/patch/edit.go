package patch

import (
	"errors"
	"fmt"
	"slices"

	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Set writes a value at the member that names lead to, or over d itself if there
// are none. Absent and null parents become objects; a parent of any other kind is
// an error and is left as it is. Setting a value that is already there is no edit.
//
// The value is a *Document, which is copied, or anything that encoding/json encodes.
func (d *Document) Set(value any, names ...string) error {
	v, err := d.memory().documentOf(value)
	if err != nil {
		return err
	}
	return d.set(v, names)
}

// Insert puts a value before item i of the array that names lead to. An absent or
// null array is made first, with its parents, as by Set.
func (d *Document) Insert(i int, value any, names ...string) error {
	v, err := d.memory().documentOf(value)
	if err != nil {
		return err
	}
	list := d.Get(names...)
	if list.HasValue() && list.Kind() != Array {
		return fmt.Errorf("cannot insert into a JSON %s", list.Kind())
	}
	if i < 0 || i > list.Len() {
		return fmt.Errorf("cannot insert at %d in an array of %d", i, list.Len())
	}
	if list.Kind() != Array {
		if err := d.set(d.memory().empty("[]"), names); err != nil {
			return err
		}
		list = d.Get(names...)
	}
	list.insert(i, v)
	return nil
}

// Append is Insert at the end of the array.
func (d *Document) Append(value any, names ...string) error {
	return d.Insert(d.Get(names...).Len(), value, names...)
}

// Remove takes out the member that names lead to, or d itself from its parent if
// there are none. Removing what is absent does nothing.
func (d *Document) Remove(names ...string) {
	doomed := d.Get(names...)
	doomed.Parent().RemoveFunc(func(child *Document) bool { return child == doomed })
}

// RemoveFunc takes out every item or member for which remove returns true, in one pass.
func (d *Document) RemoveFunc(remove func(*Document) bool) {
	kept := make([]*Document, 0, d.Len())
	for i := range d.Len() {
		if child := d.child(i); !remove(child) {
			kept = append(kept, child)
		}
	}
	if len(kept) < d.Len() {
		d.setChildren(kept)
	}
}

// Edits counts the edits made to the value and beneath it. Compare two counts to
// learn whether something was written in between.
func (d *Document) Edits() int {
	if d.Kind() == Absent || d.inside == nil {
		return 0
	}
	return int(d.inside.edits)
}

// Untouched reports whether the value is as the parsed text had it: no edit has
// changed it, and none has put it there. An absent value is not untouched.
func (d *Document) Untouched() bool {
	if d == nil || d.Edits() != 0 {
		return false
	}
	for ; d != nil; d = d.parent {
		if d.origin == added || d.inside != nil && d.inside.replaced != nil {
			return false
		}
	}
	return true
}

func (m *memory) documentOf(value any) (*Document, error) {
	switch v := value.(type) {
	case *Document:
		if v != nil {
			return m.copyOf(v), nil
		}
	case string:
		text := string(appendString(make([]byte, 0, 64), v))
		return m.newDocument(m.newSource(text, nil), 0, int32(len(text)), 0), nil
	}
	text, err := jsonv1.Marshal(value)
	if err != nil {
		return nil, err
	}
	return parse(string(text), maxDepth, maxValues, m)
}

// copyOf is Clone for a value that is to be written into a document in this memory.
// The copy needs nothing of another arena, which may be reset first.
func (m *memory) copyOf(v *Document) *Document {
	switch {
	case v.Edits() == 0 && v.src.memory == m:
		return v.original()
	case v.Edits() == 0 && v.src.memory == nil:
		return m.newDocument(m.newSource(v.src.text, v.src.spans), v.start, v.end, v.span)
	}
	return m.flatten(v)
}

// empty returns a new "{}" or "[]".
func (m *memory) empty(brackets string) *Document {
	return m.newDocument(m.newSource(brackets, append(m.roomForSpans(1), span{end: 2, next: 1})), 0, 2, 0)
}

// set takes v for its own.
func (d *Document) set(v *Document, names []string) error {
	if d == nil {
		return errors.New("cannot edit an absent value")
	}
	for i, name := range names {
		if d.kind == Null {
			d.overwrite(d.memory().empty("{}"))
		}
		if d.kind != Object {
			return fmt.Errorf("cannot set the member %q of a JSON %s", name, d.kind)
		}
		next := d.member(name)
		switch {
		case next == nil && i == len(names)-1:
			d.addMember(name, v)
			return nil
		case next == nil:
			next = d.memory().empty("{}")
			d.addMember(name, next)
		}
		d = next
	}
	d.overwrite(v)
	return nil
}

// overwrite changes d in place, so that those who hold it see the new value.
func (d *Document) overwrite(v *Document) {
	if d.Equal(v) {
		return
	}
	replaced, edits := d.asParsed(), int32(d.Edits())
	v = d.memory().copyOf(v)
	d.src, d.start, d.end, d.span, d.kind, d.escaped = v.src, v.start, v.end, v.span, v.kind, v.escaped
	d.expand()
	d.inside.replaced, d.inside.edits = replaced, edits
	d.touch()
}

func (d *Document) addMember(name string, v *Document) {
	v.name, v.plainName = name, isPlain(name)
	d.insert(d.Len(), v)
	if c := d.inside; c.byName == nil && len(c.children) > smallObject {
		d.indexNames()
	} else {
		d.indexName(v)
	}
}

func (d *Document) insert(i int, v *Document) {
	c := d.open()
	if c.children == nil {
		c.children = d.src.memory.roomForChildren(len(c.parsed) + 4)[:len(c.parsed)] // one addition seldom comes alone
		for j := range c.children {
			c.children[j] = &c.parsed[j]
		}
	}
	v.parent, v.origin, v.copies = d, added, d.copies
	if i == len(c.children) {
		c.children = append(c.children, v)
	} else {
		c.children = slices.Insert(c.children, i, v)
	}
	for ; i < len(c.children); i++ {
		c.children[i].index = int32(i)
	}
	d.touch()
}

// setChildren takes present children and new ones, in a slice that is not nil.
func (d *Document) setChildren(children []*Document) {
	for i := range d.Len() {
		d.child(i).parent = nil
	}
	for i, child := range children {
		child.parent, child.index = d, int32(i)
	}
	d.inside.children = children
	if d.kind == Object {
		d.indexNames()
	}
	d.touch()
}

func (d *Document) indexNames() {
	c := d.inside
	clear(c.slots[:])
	if c.byName = nil; d.Len() > smallObject {
		c.byName = make(map[string]*Document, d.Len())
	}
	for _, member := range d.Members() {
		d.indexName(member)
	}
}

func (d *Document) indexName(member *Document) {
	if d.inside.byName != nil {
		d.inside.byName[member.name] = member
		return
	}
	*d.inside.slotFor(member.name, hashOf(member.name)) = uint8(member.index + 1)
}

// touch takes a value that is open, as all those above it are.
func (d *Document) touch() {
	for ; d != nil; d = d.parent {
		d.inside.edits++
	}
}
