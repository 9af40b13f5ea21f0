package builtin

import (
	"slices"
	"strconv"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/text/patch"
)

// Visibility says where people are shown an edit. Rules see every edit.
type Visibility uint8

// Each is shown wherever the one before it is.
const (
	// Routine edits are only named, in one line of an explanation.
	Routine Visibility = iota
	// InExplanation edits get a diff there.
	InExplanation
	// InGolden is no edit's. It asks for what InCheck does, but for those that are Declared.
	InGolden
	// InCheck edits are in -o yaml and in the golden files of policies.
	InCheck
	// Always adds the results of admissiontest.
	Always
	// Declared edits are a definition's defaults. Users write those, so only a policy's golden files leave them out.
	Declared
)

// Edits are what the API server did to an object, in order. They can be taken out again
// after webhooks have edited it further, so that a golden file holds what rules did
// and does not change when the model learns a default.
type Edits []edit

type edit struct {
	// in is the object or list that was edited, in the document of that time.
	in *patch.Document
	// top is that document, or the part of it which has since become an object of its own.
	top *patch.Document
	// name is the member's, and empty for an item that was appended.
	name       string
	was, now   *patch.Document
	visibility Visibility
}

// Fields names, once each, the members that were edited. Those inside a new member are left out.
func (edits Edits) Fields() []string {
	var names []string
	made := map[*patch.Document]bool{}
	for _, e := range edits {
		if e.name == "" {
			e.name = e.in.Name()
		} else if e.now.IsCollection() {
			made[e.in.Get(e.name)] = true
		}
		if !made[e.in] && !slices.Contains(names, e.name) {
			names = append(names, e.name)
		}
	}
	return names
}

// Within returns the edits in a part of the object, as edits of an object that is made from that part.
func (edits Edits) Within(partOf func(object *patch.Document) *patch.Document) Edits {
	var root, top *patch.Document
	var within Edits
	for _, e := range edits {
		above := e.in
		for above.Parent() != nil {
			above = above.Parent()
		}
		if above != root {
			root, top = above, partOf(above)
		}
		if e.top = top; top != nil {
			within = append(within, e)
		}
	}
	return within
}

// NotIn returns the edits of members that another version of the object does not show.
func (edits Edits) NotIn(other *patch.Document) Edits {
	return slices.DeleteFunc(slices.Clone(edits), func(e edit) bool {
		return (counterpart(e.in, e.top, other).Get(e.name) == nil) == (e.now == nil)
	})
}

// Undo returns a copy of object without the edits that are less visible than shown.
// A value that a webhook has changed since is the webhook's, and stays.
func (edits Edits) Undo(object *patch.Document, shown Visibility) *patch.Document {
	object = object.Clone()
	for _, e := range slices.Backward(edits) {
		if e.visibility >= shown && (e.visibility != Declared || shown != InGolden) {
			continue
		}
		in := counterpart(e.in, e.top, object)
		switch value := in.Get(e.name); {
		case in == nil:
		case e.name == "":
			removeLast(in, e.now)
		case !value.Equal(e.now):
		case e.was == nil:
			value.Remove()
		default:
			_ = in.Set(e.was, e.name) // fails only if a webhook has made the object something else
		}
	}
	return object
}

func removeLast(list, item *patch.Document) {
	for i := list.Len() - 1; i >= 0; i-- {
		if list.Index(i).Equal(item) {
			list.Index(i).Remove()
			return
		}
	}
}

// counterpart finds, in a later version of a document, the value that was at node.
func counterpart(node, top, later *patch.Document) *patch.Document {
	parent := node.Parent()
	switch {
	case node == top:
		return later
	case parent == nil: // it has been removed
		return nil
	case parent.Kind() == patch.Object:
		return counterpart(parent, top, later).Get(node.Name())
	}
	return sameItem(node, counterpart(parent, top, later))
}

// sameItem follows an item that webhooks may have moved or edited.
func sameItem(item, list *patch.Document) *patch.Document {
	identity := func(item *patch.Document) *patch.Document {
		for _, key := range [...]string{"mountPath", "containerPort", "port", "name"} {
			if value := item.Get(key); value != nil {
				return value
			}
		}
		return item
	}
	position, _ := strconv.Atoi(item.Name())
	id, unmoved := identity(item), list.Index(position)
	if identity(unmoved).Equal(id) {
		return unmoved
	}
	for _, other := range list.Items() {
		if identity(other).Equal(id) {
			return other
		}
	}
	if list.Len() == item.Parent().Len() {
		return unmoved
	}
	return nil
}

func (o *Object) note(in *patch.Document, name string, was, now *patch.Document) {
	if o.Record && o.visibility != Always {
		o.Edits = append(o.Edits, edit{in: in, top: o.Document, name: name, was: was, now: now.Clone(), visibility: o.visibility})
	}
}

// set writes a member, unless in is not an object. The value is text or a document.
func set[Value string | *patch.Document](o *Object, in *patch.Document, name string, value Value) {
	if in.Kind() != patch.Object {
		return
	}
	var was *patch.Document
	if o.Record {
		was = in.Get(name).Clone()
	}
	edits := in.Edits()
	if _ = in.Set(value, name); o.Record && in.Edits() != edits { // both kinds of value encode
		o.note(in, name, was, in.Get(name))
	}
}

// isUnset is true of what the API server cannot tell from an absent value.
func isUnset(value *patch.Document) bool {
	return !value.HasValue() || value.Kind() == patch.String && value.Text() == ""
}

// text gives an unset member a string.
func (o *Object) text(in *patch.Document, name, value string) {
	if in != nil && isUnset(in.Get(name)) {
		set(o, in, name, value)
	}
}

// value gives an unset member any JSON value, and returns the member.
func (o *Object) value(in *patch.Document, name, json string) *patch.Document {
	if present := in.Get(name); present.HasValue() || in.Kind() != patch.Object {
		return present
	}
	set(o, in, name, o.Request.Literal(json))
	return in.Get(name)
}

// object returns a member, which is made if it is unset.
func (o *Object) object(in *patch.Document, name string) *patch.Document {
	return o.value(in, name, "{}")
}

// add appends to a list, which is made if it is unset.
func (o *Object) add(in *patch.Document, name string, item *patch.Document) {
	if list := o.value(in, name, "[]"); list.Kind() == patch.Array && list.Append(item) == nil {
		o.note(list, "", nil, item)
	}
}

func (o *Object) remove(in *patch.Document, name string) {
	if was := in.Get(name); was != nil {
		o.note(in, name, was.Clone(), nil)
		was.Remove()
	}
}

// dropZero removes members that are false, 0 or "", for the fields that the API server writes only when set.
func (o *Object) dropZero(in *patch.Document, names ...string) {
	for _, name := range names {
		if value := in.Get(name); value != nil && podschema.IsZero(value) {
			o.remove(in, name)
		}
	}
}

// Change is the step that makes the object equal to another.
func Change(does string, visibility Visibility, to *patch.Document) Step {
	return Step{does, visibility, func(o *Object) { o.change(o.Document, to) }}
}

// change edits member by member, so that each edit can be undone whatever webhooks do to the others.
func (o *Object) change(value, to *patch.Document) {
	alike := func(a, b *patch.Document) bool {
		return a.Kind() == b.Kind() && (a.Kind() == patch.Object || a.Kind() == patch.Array && a.Len() == b.Len())
	}
	for i, item := range value.Items() {
		if alike(item, to.Index(i)) {
			o.change(item, to.Index(i))
		} else {
			_ = item.Set(to.Index(i)) // it is not absent
		}
	}
	var gone []string
	for name := range value.Members() {
		if to.Get(name) == nil {
			gone = append(gone, name)
		}
	}
	for _, name := range gone {
		o.remove(value, name)
	}
	for name, member := range to.Members() {
		if member.Kind() == patch.Object {
			o.object(value, name)
		}
		if present := value.Get(name); alike(present, member) {
			o.change(present, member)
		} else if !present.Equal(member) {
			set(o, value, name, member)
		}
	}
}
