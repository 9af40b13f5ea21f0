package admission

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/quantity"
)

// A decoder reads JSON into a handler's type. No input makes it fail, panic or miss
// its deadline, since a failed call lets a request past a webhook that fails open.
type decoder struct {
	// lenient also takes the odd struct tags that encoding/json does, but scans its input twice.
	strict, lenient json.Options
	unmarshalers    *json.Unmarshalers
	// custom says that the type runs code of its own, which may take any time.
	custom bool
}

// newDecoder follows Kubernetes, whose JSON is encoding/json's except that names are
// case-sensitive and whole numbers in an interface are int64.
func newDecoder(custom bool) *decoder {
	unmarshalers := json.JoinUnmarshalers(json.UnmarshalFromFunc(decodeWholeNumber), json.UnmarshalFromFunc(decodeQuantity))
	lenient := json.JoinOptions(jsonv1.DefaultOptionsV1(), json.MatchCaseInsensitiveNames(false), json.WithUnmarshalers(unmarshalers))
	return &decoder{json.JoinOptions(lenient, jsonv1.ReportErrorsWithLegacySemantics(false)), lenient, unmarshalers, custom}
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

// decodeQuantity refuses what would take minutes to parse or compare, such as 1e-999999999.
func decodeQuantity(in *jsontext.Decoder, into *resource.Quantity) error {
	text, err := in.ReadValue()
	if err != nil {
		return err
	}
	const surelyQuick = 32
	if len(text) > surelyQuick || bytes.ContainsAny(text, "eE") {
		if _, ok := quantity.Parse(strings.Trim(string(text), `" `)); !ok {
			return errors.New("it must be a quantity of a usual size, such as 500m or 2Gi")
		}
	}
	return into.UnmarshalJSON(text)
}

// read returns a pointer to a new value of type t, in which the faults are left at zero.
func (d *decoder) read(ctx context.Context, text []byte, t reflect.Type) (reflect.Value, []fault) {
	var limit timeLimit
	if d.custom {
		limit = timeLimitOf(ctx)
	}
	for _, options := range []json.Options{d.strict, d.lenient} {
		value := reflect.New(t)
		err := limit.run(func() error { return json.Unmarshal(text, value.Interface(), options) })
		if err == nil {
			return value, nil
		}
		if errors.Is(err, errSlow) {
			break
		}
	}
	s := salvage{decoder: d, limit: limit}
	return s.read(text, t)
}

var (
	errSlow      = errors.New("decoding it takes too long")
	errOutOfTime = errors.New("decoding the object takes too long")
)

// A timeLimit bounds each call of a type's own code, and all of them together. The zero value bounds none.
type timeLimit struct {
	each time.Duration
	end  time.Time
}

// timeLimitOf leaves half of the time to the handlers, and has room for several slow calls.
func timeLimitOf(ctx context.Context) timeLimit {
	const throttled = 250 * time.Millisecond // how long a CPU limit may hold up a quick call
	left := hooklimit.DefaultTimeoutSeconds * time.Second
	if deadline, ok := ctx.Deadline(); ok {
		left = time.Until(deadline)
	}
	return timeLimit{each: max(left/16, min(left/5, throttled)), end: time.Now().Add(left / 2)}
}

// run stops waiting for a slow call, which goes on: Go cannot end it. So after
// errSlow, nothing that the call writes to may be used.
func (l timeLimit) run(call func() error) error {
	if l.end.IsZero() {
		return unlessPanic(call)
	}
	if time.Now().After(l.end) {
		return errOutOfTime
	}
	done := make(chan error, 1)
	go func() { done <- unlessPanic(call) }()
	select {
	case err := <-done:
		return err
	case <-time.After(l.each):
		return errSlow
	}
}

func unlessPanic(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return call()
}
