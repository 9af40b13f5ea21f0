package admission

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
	public "github.com/usher/usher/patch"
)

// codec carries an object between its document and a handler's type.
type codec[T any] struct {
	*decoder
	encoding json.Options
	outline  *outline
	// zeros says that some part of the outline has them.
	zeros bool
	// writesAll says that an edited object gets all that its type encodes, and not only the edits.
	writesAll bool
	// buffers and arenas are for the encodings of an object.
	buffers *sync.Pool
	arenas  *arena.Pool
}

func newCodec[T any]() *codec[T] {
	outline, custom, zeros := outlineOf(reflect.TypeFor[T]())
	return &codec[T]{
		decoder:  newDecoder(custom),
		encoding: json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false)),
		outline:  outline,
		zeros:    zeros,
		buffers:  &sync.Pool{New: func() any { return new(bytes.Buffer) }},
		arenas:   new(arena.Pool),
	}
}

func isUntyped[T any]() bool { return reflect.TypeFor[T]() == reflect.TypeFor[public.Document]() }

// decode leaves the fields that have a fault at zero.
func (c *codec[T]) decode(ctx context.Context, object *patch.Document) (*T, []fault) {
	if object == nil {
		return nil, nil
	}
	if isUntyped[T]() {
		object = object.Clone()
		object.CopyStrings()
		return any((*public.Document)(object)).(*T), nil
	}
	value, faults := c.read(ctx, object.JSON(), reflect.TypeFor[T]())
	return value.Interface().(*T), faults
}

// encode returns a string, which a document can use without a copy.
func (c *codec[T]) encode(value *T) (string, error) {
	text := c.buffers.Get().(*bytes.Buffer)
	defer c.buffers.Put(text)
	text.Reset()
	if err := json.MarshalWrite(text, value, c.encoding); err != nil {
		return "", fmt.Errorf("encoding the object: %w", err)
	}
	return text.String(), nil
}

// encodeUnedited blames the object, where encode blames the handler.
func (c *codec[T]) encodeUnedited(value *T) (text string, faults []fault) {
	err := unlessPanic(func() (err error) {
		if text, err = c.encode(value); err != nil {
			// Only these errors say where they arose.
			err = cmp.Or(json.MarshalWrite(io.Discard, value, c.encoding, jsonv1.ReportErrorsWithLegacySemantics(false)), err)
		}
		return err
	})
	if err == nil {
		return text, nil
	}
	return "", []fault{faultOf(err)}
}

// request returns nil and no error if it has denied the request.
func (c *codec[T]) request(ctx context.Context, in input) (*Request[T], error) {
	if in.object == nil {
		return nil, errors.New("the review has no object")
	}
	r := newRequest[T](in)
	if r.Object, r.unread = c.decode(ctx, in.object); !in.mayPass(ctx, r.unread) {
		return nil, nil
	}
	var stored []fault
	r.OldObject, stored = c.decode(ctx, in.old)
	if !in.mayPassStored(stored) {
		return nil, nil
	}
	r.excused = in.excused(r.unread)
	return r, nil
}

// inspect calls the handler on copies, and keeps nothing but what it reports.
func (c *codec[T]) inspect(ctx context.Context, in input, handler func(context.Context, *Request[T]) error) error {
	r, err := c.request(ctx, in)
	if r == nil {
		return err
	}
	return r.run(ctx, handler)
}

// mutate calls the handler and carries its edits over to the object.
func (c *codec[T]) mutate(ctx context.Context, in input, handler func(context.Context, *Request[T]) error) error {
	if in.object == nil {
		in.object = in.old
		return c.inspect(ctx, in, handler)
	}
	r, err := c.request(ctx, in)
	if r == nil {
		return err
	}
	if isUntyped[T]() {
		in.object.CopyStrings()
		r.Object = any((*public.Document)(in.object)).(*T) // it records its own edits
		if err := r.run(ctx, handler); err != nil {
			return err
		}
		return in.object.Set((*patch.Document)(any(r.Object).(*public.Document)))
	}
	if len(r.unread) > 0 {
		return r.run(ctx, handler) // its edits could be built on a value that it did not see
	}
	// What a round trip through T loses or invents is in both encodings, so it is no difference.
	var kept bookkeeping
	if !c.custom && in.object.Get("metadata", "managedFields").Len() > 0 {
		kept = bookkeepingOf(r.Object)
	}
	restore := kept.hideIn(r.Object)
	before, faults := c.encodeUnedited(r.Object)
	if restore(); !in.mayPass(ctx, faults) {
		return nil
	}
	if err := r.run(ctx, handler); err != nil || len(faults) > 0 {
		return err
	}
	if kept.changedIn(r.Object) {
		unedited, _ := c.decode(ctx, in.object) // both worked a moment ago
		before, _ = c.encodeUnedited(unedited)
	} else {
		defer kept.hideIn(r.Object)()
	}
	after, err := c.encode(r.Object)
	if err != nil {
		return err
	}
	// An edit that cannot be carried over must not keep a stored object from being deleted.
	if before != after && in.call.Operation == target.Update && in.isLeaving(ctx) && c.replay(ctx, in.object.Clone(), before, after) != nil {
		return nil
	}
	if err := c.replay(ctx, in.object, before, after); err != nil || !c.writesAll || before == after {
		return err
	}
	encoded, err := parseEncoded(nil, after)
	if err != nil {
		return err
	}
	return overlay(in.object, encoded)
}

func (r *Request[T]) run(ctx context.Context, handler func(context.Context, *Request[T]) error) error {
	switch err := handler(ctx, r); {
	case err != nil:
		return err
	case r.Object == nil:
		return errors.New("the handler set Object to nil")
	}
	return r.err
}

func (c *codec[T]) replay(ctx context.Context, object *patch.Document, before, after string) error {
	if before == after {
		return nil
	}
	room := c.arenas.Get()
	defer c.arenas.Put(room)
	from, err := parseEncoded(room, before)
	if err != nil {
		return err
	}
	to, err := parseEncoded(room, after)
	if err != nil {
		return err
	}
	if err := c.outline.carry(ctx, object, from, c.keepZeroed(from, to), false); err != nil || !c.custom {
		return err
	}
	got, gotWhole := c.reread(ctx, object)
	if want, wantWhole := c.reread(ctx, to); gotWhole && wantWhole {
		c.outline.rewriteMisread(object, to, got, want, &err)
	}
	return err
}

// parseEncoded sets no limits. A type's zero fields add to an object that is within them,
// and an object that is over them must still be able to lose its finalizers.
func parseEncoded(room *arena.Arena, text string) (*patch.Document, error) {
	return patch.ParseIn(room, text, math.MaxInt, math.MaxInt)
}

// itemKeys are where the items of Kubernetes' lists have their names.
func itemKeys() []string { return []string{"name", "/metadata/name"} }

// reread returns the object as the type sees it, and whether the type could read all of it.
func (c *codec[T]) reread(ctx context.Context, object *patch.Document) (seen *patch.Document, whole bool) {
	value, faults := c.decode(ctx, object)
	text, _ := c.encodeUnedited(value)
	seen, err := parseEncoded(nil, text)
	return seen, err == nil && len(faults) == 0
}
