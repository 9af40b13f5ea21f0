package admission

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A salvage decodes an object that did not decode at one go. It takes one value at
// a time, to learn which are at fault and to keep all the others.
type salvage struct {
	*decoder
	limit  timeLimit
	faults []fault
	sifted int // bytes that sieves have decoded
}

// maxFaults is as many as a reply lists.
const maxFaults = 25

func (s *salvage) read(text []byte, t reflect.Type) (reflect.Value, []fault) {
	value := reflect.New(t)
	err := unlessPanic(func() error {
		return json.Unmarshal(text, value.Interface(), s.lenient, json.WithUnmarshalers(json.UnmarshalFromFunc(s.visit)))
	})
	if err != nil {
		s.faults = append(s.faults, fault{cause: err, cutShort: true})
	}
	return value, s.faults
}

// visit is called for every value and map key, with a pointer to where it goes.
func (s *salvage) visit(in *jsontext.Decoder, into any) error {
	target := reflect.ValueOf(into).Elem()
	t := target.Type()
	if holdsParts(t, in.PeekKind()) {
		return errors.ErrUnsupported // the library goes on to them
	}
	parent, tokens := in.StackIndex(in.StackDepth())
	isKey := parent == '{' && tokens%2 == 0
	options := json.JoinOptions(in.Options(), json.WithUnmarshalers(s.unmarshalers)) // with the field's own tags
	text, err := in.ReadValue()
	if err != nil {
		return err
	}
	text = slices.Clone(text) // a slow call outlives the decoder's buffer
	decode := func(text []byte) error { return s.decodeValue(text, target, options) }
	if isKey {
		decode = func(text []byte) error { return s.decodeKey(text, target) }
	}
	switch err = decode(text); {
	case err == nil:
	case errors.Is(err, errOutOfTime):
		return err
	case len(s.faults) >= maxFaults:
	case !readsItself(t):
		s.faults = append(s.faults, fault{pointer: in.StackPointer(), wanted: describe(t)})
	default:
		s.faults = append(s.faults, s.faultsIn(text, fault{pointer: in.StackPointer(), cause: err}, decode)...)
	}
	return nil
}

func holdsParts(t reflect.Type, next jsontext.Kind) bool {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return true
	case readsItself(t):
		return false
	case next == '{':
		return kind == reflect.Struct || kind == reflect.Map || kind == reflect.Interface
	case next == '[':
		return kind == reflect.Slice || kind == reflect.Array || kind == reflect.Interface
	}
	return false
}

// decodeValue leaves target as it is unless it succeeds.
func (s *salvage) decodeValue(text []byte, target reflect.Value, options json.Options) error {
	limit, value := s.limit, reflect.New(target.Type())
	if !readsItself(target.Type()) && !isCustom(target.Type()) {
		limit = timeLimit{}
	}
	err := limit.run(func() error { return json.Unmarshal(text, value.Interface(), options) })
	if err == nil {
		target.Set(value.Elem())
	}
	return err
}

// decodeKey goes through a map, since a key such as "80" has rules of its own.
func (s *salvage) decodeKey(text []byte, target reflect.Value) error {
	holder := reflect.New(reflect.MapOf(target.Type(), reflect.TypeFor[bool]())).Elem()
	err := s.decodeValue(fmt.Appendf(nil, "{%s:true}", text), holder, s.lenient)
	if err == nil {
		target.Set(holder.MapKeys()[0])
	}
	return err
}

// describe says what JSON a plain type takes.
func describe(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		most := int64(math.MaxInt64) >> (64 - t.Bits())
		return fmt.Sprintf("a whole number from %d to %d", -most-1, most)
	case zero.CanUint():
		return fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-t.Bits()))
	case zero.CanFloat(), t.Kind() == reflect.Interface:
		return "a number that is within range"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "base64 text"
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return "a list"
	}
	return "an object"
}
