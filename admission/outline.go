package admission

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/patch"
)

// An outline says where a type has structs that omitzero leaves out. Zeroing the last
// field of one would read as removing it, with every field that the type does not know.
type outline struct {
	// members are a struct's fields, and each a list's or map's values.
	members map[string]*outline
	each    *outline
	// zeros are the encodings of the members that are left out when zero.
	zeros map[string]*patch.Document
}

// outlineOf returns nil for a type with no such struct.
func outlineOf(t reflect.Type) *outline {
	all := outlines{}
	o := all.of(t)
	for _, part := range all {
		if len(part.zeros) > 0 {
			return o
		}
	}
	return nil
}

// outlines has one for each type, since a type may contain itself.
type outlines map[reflect.Type]*outline

func (all outlines) of(t reflect.Type) *outline {
	if t.Kind() == reflect.Pointer {
		return all.of(t.Elem())
	}
	if all[t] != nil {
		return all[t]
	}
	o := &outline{members: map[string]*outline{}, zeros: map[string]*patch.Document{}}
	switch all[t] = o; t.Kind() {
	case reflect.Slice, reflect.Array, reflect.Map:
		o.each = all.of(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() || field.Anonymous {
				o.add(field, all.of(field.Type))
			}
		}
	}
	return o
}

func (o *outline) add(field reflect.StructField, inner *outline) {
	tag := strings.Split(field.Tag.Get("json"), ",")
	if field.Anonymous && tag[0] == "" {
		maps.Copy(o.members, inner.members)
		maps.Copy(o.zeros, inner.zeros)
		return
	}
	name := cmp.Or(tag[0], field.Name)
	o.members[name] = inner
	if field.Type.Kind() == reflect.Struct && slices.Contains(tag[1:], "omitzero") {
		// A time, for one, is a struct in Go but not in JSON.
		text, _ := jsonv1.Marshal(reflect.Zero(field.Type).Interface())
		if zero, _ := patch.Parse(text); zero.Kind() == patch.Object {
			o.zeros[name] = zero
		}
	}
}

// keepZeroed puts back into after, as zero, the structs that only before has.
func (o *outline) keepZeroed(before *patch.Document, after *fieldpath.Twin) {
	if o == nil {
		return
	}
	for name, member := range before.Members() {
		if zero := o.zeros[name]; zero != nil && after.Of(member) == nil {
			_ = after.Of(before).Set(zero, name) // fails if the handler removed the parent too
		}
		cmp.Or(o.members[name], o.each).keepZeroed(member, after)
	}
	for _, item := range before.Items() {
		o.each.keepZeroed(item, after)
	}
}
