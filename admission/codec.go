package admission

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/patch"
)

// codec carries an object between its document and a handler's type.
type codec[T any] struct {
	// lenient also takes the odd struct tags that encoding/json does, but scans its input twice.
	decoding, lenient, encoding json.Options
	outline                     *outline
}

// newCodec follows Kubernetes, whose JSON is encoding/json's except that names are
// case-sensitive and whole numbers in an interface are int64.
func newCodec[T any]() *codec[T] {
	lenient := json.JoinOptions(jsonv1.DefaultOptionsV1(), json.MatchCaseInsensitiveNames(false),
		json.WithUnmarshalers(json.UnmarshalFromFunc(decodeWholeNumber)))
	return &codec[T]{
		decoding: json.JoinOptions(lenient, jsonv1.ReportErrorsWithLegacySemantics(false)),
		lenient:  lenient,
		encoding: json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false)),
		outline:  outlineOf(reflect.TypeFor[T]()),
	}
}

func decodeWholeNumber(in *jsontext.Decoder, into *any) error {
	if in.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	text, err := in.ReadValue()
	if err != nil {
		return err
	}
	if *into, err = strconv.ParseInt(string(text), 10, 64); err != nil {
		*into, err = strconv.ParseFloat(string(text), 64)
	}
	return err
}

func (c *codec[T]) decode(object *patch.Document) (*T, error) {
	if object == nil {
		return nil, nil
	}
	if document, untyped := any(object.Clone()).(*T); untyped {
		return document, nil
	}
	text, value := object.JSON(), new(T)
	if json.Unmarshal(text, value, c.decoding) == nil {
		return value, nil
	}
	value = new(T)
	if err := json.Unmarshal(text, value, c.lenient); err != nil {
		return nil, fmt.Errorf("decoding the object: %w", err)
	}
	return value, nil
}

// encode returns a string, which a document can use without a copy.
func (c *codec[T]) encode(value *T, size int) (string, error) {
	var text strings.Builder
	text.Grow(size)
	if err := json.MarshalWrite(&text, value, c.encoding); err != nil {
		return "", fmt.Errorf("encoding the object: %w", err)
	}
	return text.String(), nil
}

func (c *codec[T]) request(call *dispatch.Call, object, old *patch.Document) (r *Request[T], err error) {
	r = newRequest[T](call)
	if r.Object, err = c.decode(object); err != nil {
		return nil, err
	}
	if r.Object == nil {
		return nil, errors.New("the review has no object")
	}
	r.OldObject, err = c.decode(old)
	return r, err
}

// inspect calls the handler on copies, and keeps nothing but what it reports.
func (c *codec[T]) inspect(ctx context.Context, call *dispatch.Call, object, old *patch.Document, handler func(context.Context, *Request[T]) error) error {
	r, err := c.request(call, object, old)
	if err != nil {
		return err
	}
	return r.run(ctx, handler)
}

// mutate calls the handler and carries its edits over to object.
func (c *codec[T]) mutate(ctx context.Context, call *dispatch.Call, object, old *patch.Document, handler func(context.Context, *Request[T]) error) error {
	if object == nil {
		return c.inspect(ctx, call, old, old, handler)
	}
	r, err := c.request(call, object, old)
	if err != nil {
		return err
	}
	if document, untyped := any(object).(*T); untyped {
		r.Object = document // it records its own edits
		if err := r.run(ctx, handler); err != nil {
			return err
		}
		return object.Set(r.Object)
	}
	// What a round trip through T loses or invents is in both encodings, so it is no difference.
	before, err := c.encode(r.Object, 8<<10)
	if err != nil {
		return err
	}
	if err := r.run(ctx, handler); err != nil {
		return err
	}
	after, err := c.encode(r.Object, len(before)+len(before)/8)
	if err != nil {
		return err
	}
	return c.replay(object, before, after)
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

func (c *codec[T]) replay(object *patch.Document, before, after string) error {
	if before == after {
		return nil
	}
	from, err := patch.Parse(before)
	if err != nil {
		return err
	}
	to, err := patch.Parse(after)
	if err != nil {
		return err
	}
	c.outline.keepZeroed(from, &fieldpath.Twin{Object: to})
	object.Replay(from, to.Clone(), "name")
	return nil
}
