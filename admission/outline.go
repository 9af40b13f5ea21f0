package admission

import (
	"cmp"
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/usher/usher/internal/text/patch"
	public "github.com/usher/usher/patch"
)

// An outline says where a type's JSON is not a plain picture of its value.
type outline struct {
	of reflect.Type
	// members are a struct's fields, and each a list's or map's values.
	members map[string]*outline
	each    *outline
	// declared are the fields' types, with their pointers.
	declared map[string]reflect.Type
	// zeros are the encodings of the structs that omitzero leaves out. Zeroing the last field
	// of one would read as removing it, with every field that the type does not know.
	zeros map[string]*patch.Document
	// custom says that the type reads or writes itself, with code that is not Kubernetes' own.
	custom bool
	// opaque says that the type reads more than its members, by code of its own or by a tag.
	opaque bool
}

// outlineOf also says whether any part of the type is custom, and whether any has zeros.
func outlineOf(t reflect.Type) (o *outline, custom, zeros bool) {
	all := outlines{}
	o = all.of(t)
	for _, part := range all {
		custom, zeros = custom || part.custom, zeros || len(part.zeros) > 0
	}
	return o, custom, zeros
}

func isCustom(t reflect.Type) bool {
	if path := t.PkgPath(); path == "time" || path == "encoding/json" || isKubernetes(t) || t == reflect.TypeFor[public.Document]() {
		return false
	}
	return readsItself(t) || implements[json.Marshaler](t) || implements[json.MarshalerTo](t) || implements[encoding.TextMarshaler](t)
}

func isKubernetes(t reflect.Type) bool {
	return strings.HasPrefix(t.PkgPath(), "k8s.io/apimachinery/") || strings.HasPrefix(t.PkgPath(), "k8s.io/api/")
}

func readsItself(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[json.UnmarshalerFrom](t) || implements[encoding.TextUnmarshaler](t)
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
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
	o := &outline{
		of: t, members: map[string]*outline{}, declared: map[string]reflect.Type{}, zeros: map[string]*patch.Document{},
		custom: isCustom(t), opaque: readsItself(t),
	}
	switch all[t] = o; t.Kind() {
	case reflect.Map:
		o.custom, o.each = o.custom || isCustom(t.Key()), all.of(t.Elem())
	case reflect.Slice, reflect.Array:
		o.each = all.of(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				o.add(field, all.of(field.Type))
			}
		}
	}
	return o
}

func (o *outline) add(field reflect.StructField, inner *outline) {
	tag := strings.Split(field.Tag.Get("json"), ",")
	if tag[0] == "" && (field.Anonymous || slices.Contains(tag, "embed")) {
		for name, member := range inner.members {
			if o.members[name] == nil { // the outer struct's own field counts
				o.members[name], o.declared[name] = member, inner.declared[name]
			}
		}
		maps.Copy(o.zeros, inner.zeros)
		o.opaque = o.opaque || inner.opaque || len(inner.members) == 0
		return
	}
	name := cmp.Or(tag[0], field.Name)
	o.members[name], o.declared[name] = inner, field.Type
	o.opaque = o.opaque || slices.Contains(tag[1:], "case:ignore")
	if field.Type.Kind() == reflect.Struct && slices.Contains(tag[1:], "omitzero") {
		// A time, for one, is a struct in Go but not in JSON.
		text, _ := jsonv1.Marshal(reflect.Zero(field.Type).Interface())
		if zero, _ := patch.Parse(text); zero.Kind() == patch.Object {
			o.zeros[name] = zero
		}
	}
}

// member also gives the items of a list, under any name. It is nil where the type does not say.
func (o *outline) member(name string) *outline {
	if o == nil {
		return nil
	}
	return cmp.Or(o.members[name], o.each)
}

// keepZeroed returns after with the structs that only before has put back, as zero.
func (c *codec[T]) keepZeroed(before, after *patch.Document) *patch.Document {
	if !c.zeros {
		return after
	}
	// Replaying on a copy turns it into after, and each list item into what became of it.
	edited, became := before.Clone(), map[*patch.Document]*patch.Document{}
	c.outline.pairItems(before, edited, became)
	edited.Replay(before, after, itemKeys()...)
	c.outline.putZeros(before, edited, became)
	return edited.Clone()
}

func (o *outline) pairItems(value, copied *patch.Document, pairs map[*patch.Document]*patch.Document) {
	if o == nil {
		return
	}
	for name, member := range value.Members() {
		o.member(name).pairItems(member, copied.Get(name), pairs)
	}
	for i, item := range value.Items() {
		pairs[item] = copied.Index(i)
		o.each.pairItems(item, pairs[item], pairs)
	}
}

func (o *outline) putZeros(before, after *patch.Document, became map[*patch.Document]*patch.Document) {
	if o == nil || !after.IsCollection() {
		return
	}
	for name, member := range before.Members() {
		if zero := o.zeros[name]; zero != nil && after.Get(name) == nil {
			_ = after.Set(zero, name) // fails only if the type now writes a list here
		}
		o.member(name).putZeros(member, after.Get(name), became)
	}
	for _, item := range before.Items() {
		o.each.putZeros(item, became[item], became)
	}
}

// rewriteMisread writes a custom value whole, as after has it, where edits to its parts
// missed their aim: the type reads the edited object as got, and should read it as want.
// A set that ignores case is such a value. It reports whether no difference is left,
// and sets failure if that would cost a list's items a field that the type cannot see.
func (o *outline) rewriteMisread(object, after, got, want *patch.Document, failure *error) bool {
	if got.Equal(want) {
		return true
	}
	if o == nil || object == nil || after == nil {
		return false
	}
	mended := want.IsCollection() && got.Kind() == want.Kind() && got.Len() == want.Len()
	for name, member := range want.Members() {
		mended = o.member(name).rewriteMisread(object.Get(name), after.Get(name), got.Get(name), member, failure) && mended
	}
	// Only in a plain list does an index mean the same item in all four.
	if o.custom && want.Kind() == patch.Array {
		mended = false
	} else {
		for i, item := range want.Items() {
			mended = o.each.rewriteMisread(object.Index(i), after.Index(i), got.Index(i), item, failure) && mended
		}
	}
	if mended || !o.custom {
		return mended
	}
	if field := (unseenField{}); object.Kind() == patch.Array && got.Len() > 0 && o.unseen(object, got, &field) != "" {
		*failure = unclear(got.Index(0), field, false)
	}
	return object.Set(after) == nil
}
