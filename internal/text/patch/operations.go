package patch

import (
	"slices"
	"strconv"
)

// Patch returns the RFC 6902 operations, as JSON, that turn the parsed value into
// the present one, or nil if they are the same. Its paths start at d.
//
// The operations come from the outcome, not from the steps: a value that is added
// and then edited is one add, and an edit that is undone leaves no trace.
func (d *Document) Patch() []byte {
	if d.Edits() == 0 {
		return nil
	}
	w := writer{out: make([]byte, 0, 1024), pointer: make([]byte, 0, 128)}
	if w.changes(d); len(w.out) == 0 {
		return nil
	}
	w.out[0] = '['
	return append(w.out, ']')
}

// writer walks down the edited parts of a document.
type writer struct {
	out     []byte // operations, each after a comma
	pointer []byte // RFC 6901 pointer to where the walk is
}

func (w *writer) changes(d *Document) {
	switch {
	case d.inside.replaced != nil:
		if !d.Equal(d.inside.replaced) {
			w.operation("replace", d)
		}
	case d.kind == Object:
		w.objectChanges(d)
	case d.kind == Array:
		w.arrayChanges(d)
	}
}

func (w *writer) objectChanges(d *Document) {
	var returned map[string]*Document // removed, then set again
	for i := range d.inside.parsed {
		switch was := &d.inside.parsed[i]; {
		case was.parent == d:
		case d.member(was.name) == nil:
			w.operationAt(was.name, "remove", nil)
		default:
			if returned == nil {
				returned = map[string]*Document{}
			}
			returned[was.name] = was.asParsed()
		}
	}
	for i := range d.inside.count() {
		member := d.child(i)
		switch name := member.name; {
		case member.origin != added:
			if member.Edits() != 0 {
				w.descend(member)
			}
		case returned[name] == nil:
			w.operationAt(name, "add", member)
		case !member.Equal(returned[name]):
			w.operationAt(name, "replace", member)
		}
	}
}

func (w *writer) arrayChanges(d *Document) {
	if d.inside.children != nil {
		if d.Len() == len(d.inside.parsed) && d.Equal(d.original()) {
			return
		}
		for i := len(d.inside.parsed) - 1; i >= 0; i-- {
			if d.inside.parsed[i].parent != d {
				w.operationAt(strconv.Itoa(i), "remove", nil)
			}
		}
		w.reorder(d)
	}
	// Going upwards, every item before i is in its final place.
	for i := range d.inside.count() {
		if item := d.child(i); item.origin == added {
			w.operationAt(strconv.Itoa(i), "add", item)
		} else if item.Edits() != 0 {
			w.descend(item)
		}
	}
}

// reorder moves the items that stay in the array into their new order.
func (w *writer) reorder(d *Document) {
	origins := make([]int, 0, 16)
	for _, item := range d.inside.children {
		if item.origin != added {
			origins = append(origins, int(item.origin))
		}
	}
	if slices.IsSorted(origins) {
		return
	}
	for _, m := range movesTo(origins) {
		w.out = append(w.out, `,{"op":"move","from":`...)
		w.out = appendQuote(w.out, appendToken(w.pointer, strconv.Itoa(m.from)))
		w.out = append(w.out, `,"path":`...)
		w.out = appendQuote(w.out, appendToken(w.pointer, strconv.Itoa(m.to)))
		w.out = append(w.out, '}')
	}
}

func (w *writer) descend(child *Document) {
	above := len(w.pointer)
	w.pointer = appendToken(w.pointer, child.Name())
	w.changes(child)
	w.pointer = w.pointer[:above]
}

func (w *writer) operationAt(name, op string, value *Document) {
	above := len(w.pointer)
	w.pointer = appendToken(w.pointer, name)
	w.operation(op, value)
	w.pointer = w.pointer[:above]
}

func (w *writer) operation(op string, value *Document) {
	w.out = append(append(append(w.out, `,{"op":"`...), op...), `","path":`...)
	w.out = appendString(w.out, w.pointer)
	if value != nil {
		w.out = value.appendJSON(append(w.out, `,"value":`...))
	}
	w.out = append(w.out, '}')
}

func appendToken(pointer []byte, name string) []byte {
	pointer = append(pointer, '/')
	for i := range len(name) {
		switch c := name[i]; c {
		case '~':
			pointer = append(pointer, "~0"...)
		case '/':
			pointer = append(pointer, "~1"...)
		default:
			pointer = append(pointer, c)
		}
	}
	return pointer
}

// asParsed is the value before any edit.
func (d *Document) asParsed() *Document {
	if d.inside != nil && d.inside.replaced != nil {
		return d.inside.replaced
	}
	return d.original()
}
