package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Convert registers the conversion of a custom resource between two of its versions,
// which the Mux serves at POST /convert. The kind is written group/Kind, or
// group/Kind(plural). Call Convert once for each version that is not the hub: a
// request between two others then goes through the hub.
//
// A function fills in to, which comes with its apiVersion, kind and metadata. Of the
// metadata only labels and annotations can change, as the API server demands. What the
// type of from has is replaced by to, and every other field is kept. So the types need
// only the fields that differ between the versions. Lists are followed as by [Mutate].
//
// An error fails the read or write of the object, and of every list that holds it.
//
// Convert panics on a bad kind or version, and if the two versions are joined already.
func Convert[Hub, Spoke any](mux *Mux, kind, hub, spoke string, fromHub func(from *Hub, to *Spoke) error, toHub func(from *Spoke, to *Hub) error) {
	t, err := parseConverted(kind, hub, spoke)
	if err == nil {
		err = handlers.Of(mux).AddConversion(t,
			conversion.Step{From: hub, To: spoke, Convert: newConverter(t.Group+"/"+spoke, fromHub).convert},
			conversion.Step{From: spoke, To: hub, Convert: newConverter(t.Group+"/"+hub, toHub).convert})
	}
	if err != nil {
		panic(fmt.Sprintf("admission: conversion of %q: %v", kind, err))
	}
}

func parseConverted(kind string, versions ...string) (target.Target, error) {
	for _, version := range versions {
		if len(validation.IsDNS1035Label(version)) > 0 {
			return target.Target{}, fmt.Errorf("%q is not a version, such as v1 or v2beta1", version)
		}
	}
	t, err := target.Parse(kind)
	switch {
	case err != nil:
		return t, err
	case t.Builtin():
		return t, errors.New("the API server converts a built-in kind itself: give a custom one, with its group")
	case t.Operations != 0 || t.Subresource != "" || t.Version != target.AnyVersion || strings.Contains(t.Kind, "*"):
		return t, errors.New("write group/Kind or group/Kind(plural), such as batch.example.com/CronJob")
	case versions[0] == versions[1]:
		return t, errors.New("the two versions are the same")
	}
	return t, nil
}

// A converter carries an object through one of a program's conversion functions.
type converter[From, To any] struct {
	apiVersion string
	function   func(*From, *To) error
	from       *codec[From]
	to         *codec[To]
	// The outlines are made together, so that the same type has the same outline in both.
	fromFields, toFields *outline
}

func newConverter[From, To any](apiVersion string, function func(*From, *To) error) *converter[From, To] {
	all := outlines{}
	return &converter[From, To]{apiVersion, function, newCodec[From](), newCodec[To](), all.of(reflect.TypeFor[From]()), all.of(reflect.TypeFor[To]())}
}

func (c *converter[From, To]) convert(ctx context.Context, object *patch.Document) (*patch.Document, error) {
	header, err := patch.Parse("{}")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(header.Set(c.apiVersion, "apiVersion"), copyMember(header, object, "kind"), copyMember(header, object, "metadata")); err != nil {
		return nil, err
	}
	from, before, errFrom := c.from.open(ctx, object)
	to, blank, errTo := c.to.open(ctx, header)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return nil, err
	}
	if err := c.function(from, to); err != nil {
		return nil, err
	}
	after, err := c.to.document(to)
	if err != nil {
		return nil, err
	}

	for _, name := range []string{"labels", "annotations"} {
		if err := replayTexts(header, blank, after, "metadata", name); err != nil {
			return nil, err
		}
	}
	converted := object.Clone()
	dropOmitted(converted, before, c.fromFields, c.toFields)
	for name := range header.Members() {
		before.Remove(name)
		after.Remove(name)
	}
	if err := c.fromFields.carry(ctx, converted, before, c.to.keepZeroed(before.Clone(), after.Clone()), true); err != nil {
		return nil, err
	}
	for name := range header.Members() {
		err = errors.Join(err, copyMember(converted, header, name))
	}
	got, _ := c.to.reread(ctx, converted)
	return converted, errors.Join(err, missed{converted, c.fromFields, c.toFields, false}.write(got, after))
}

// missed writes the values that were no edit, since both types encode them alike, but which the
// target type reads otherwise in the object. One is a *bool set to false from a bool that is absent.
type missed struct {
	object   *patch.Document
	from, to *outline
	// custom says that a type's own code may have put the lists in here in another order.
	custom bool
}

// write takes the value that names lead to, as the target type reads it and as the function made it.
func (m missed) write(got, want *patch.Document, names ...string) (err error) {
	m.custom = m.custom || m.from != nil && m.from.custom || m.to != nil && m.to.custom
	switch here := m.object.Get(names...); {
	case want.Kind() == patch.Object && (here.Kind() == patch.Object || !here.HasValue()):
		if got.Kind() != patch.Object && !here.HasValue() {
			err = m.object.Set(struct{}{}, names...)
		}
		for name, member := range want.Members() {
			err = errors.Join(err, missed{m.object, m.from.member(name), m.to.member(name), m.custom}.write(got.Get(name), member, append(names, name)...))
		}
	case here.Index(0).IsCollection():
		for i := 0; i < want.Len() && here.Len() == want.Len() && !m.custom; i++ {
			err = errors.Join(err, missed{here.Index(i), m.from.member(""), m.to.member(""), false}.write(got.Index(i), want.Index(i)))
		}
	case want.HasValue() && !got.Equal(want):
		err = m.object.Set(want, names...)
	}
	return err
}

func copyMember(to, from *patch.Document, name string) error {
	if from.Get(name) == nil {
		return nil
	}
	return to.Set(from.Get(name), name)
}

// open returns the object as a T, and as that T encodes.
func (c *codec[T]) open(ctx context.Context, object *patch.Document) (*T, *patch.Document, error) {
	value, faults := c.decode(ctx, object)
	if len(faults) > 0 {
		return nil, nil, fmt.Errorf("%s: %s", faults[0].path(object), faults[0].message(false))
	}
	seen, err := c.document(value)
	return value, seen, err
}

func (c *codec[T]) document(value *T) (*patch.Document, error) {
	text, err := c.encode(value)
	if err != nil {
		return nil, err
	}
	return parseEncoded(nil, text)
}

// replayTexts carries over the edits to a map of strings, which any of the documents may lack.
func replayTexts(object, before, after *patch.Document, names ...string) (err error) {
	was, now := before.Get(names...), after.Get(names...)
	for key := range was.Members() {
		if now.Get(key) == nil {
			object.Get(names...).Remove(key)
		}
	}
	for key, value := range now.Members() {
		if !value.Equal(was.Get(key)) {
			err = errors.Join(err, object.Set(value, append(names, key)...))
		}
	}
	if was.Len() > 0 && object.Get(names...).Len() == 0 {
		object.Remove(names...)
	}
	return err
}

// dropOmitted removes the zeros that one version's type has read but leaves out, unless the
// other has the same type there. They would be kept as unknown, in a field that means something else.
func dropOmitted(object, seen *patch.Document, from, to *outline) {
	if from == nil || from == to {
		return
	}
	to = cmp.Or(to, &outline{})
	for name, member := range object.Members() {
		dropOmitted(member, seen.Get(name), from.member(name), to.member(name))
	}
	if object.Kind() == patch.Object {
		object.RemoveFunc(func(member *patch.Document) bool {
			name := member.Name()
			differs := from.member(name) != to.member(name) || from.declared[name] != to.declared[name]
			return from.member(name) != nil && differs && seen.Get(name) == nil && (!member.IsCollection() || member.Len() == 0)
		})
	}
	if object.Len() == seen.Len() {
		for i, item := range object.Items() {
			dropOmitted(item, seen.Index(i), from.each, to.each)
		}
	}
}
