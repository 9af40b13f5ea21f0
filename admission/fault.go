package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/engine/tolerate"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A fault is a value that a handler's type cannot hold.
type fault struct {
	pointer jsontext.Pointer
	// wanted says what a plain type takes. Cause is a custom type's error, which may quote the value.
	wanted string
	cause  error
	// cutShort says that values with no fault were not decoded either, so nothing can be judged.
	cutShort bool
}

func faultOf(err error) fault {
	if located, ok := errors.AsType[*json.SemanticError](err); ok && located.Err != nil {
		return fault{pointer: located.JSONPointer, cause: located.Err}
	}
	return fault{cause: err}
}

func (f fault) in(object *patch.Document) fieldpath.Place {
	return fieldpath.AtPointer(object, string(f.pointer))
}

func (f fault) path(object *patch.Document) string {
	return fieldpath.Path{Steps: f.in(object).Steps()}.String()
}

func (f fault) message(secret bool) string {
	switch {
	case f.wanted != "":
		return "cannot be read: it must be " + f.wanted
	case secret:
		return "cannot be read (the reason is hidden, since it may quote the Secret)"
	}
	return fmt.Sprintf("cannot be read: %.200v", f.cause)
}

// input is what a handler is called on: the request's objects, or the pods in them.
type input struct {
	origin
	call        *dispatch.Call
	phase       dispatch.Phase
	object, old *patch.Document
	report      func(dispatch.Finding)
}

// origin is a handler's place in a program.
type origin struct {
	group handlers.Group
	name  string
}

func originOf(mux *Mux, name string) origin { return origin{handlers.Of(mux), name} }

func (o origin) input(call *dispatch.Call, phase dispatch.Phase, object, old *patch.Document) input {
	return input{o, call, phase, object, old, call.Report}
}

// mayPass denies the request for the object's faults, unless it is a step in deleting
// an object that was stored with them.
func (in input) mayPass(ctx context.Context, faults []fault) bool {
	isStored := func(f fault) bool { return in.old != nil && f.in(in.object).At.Equal(f.in(in.old).At) }
	unpardonable := func(f fault) bool { return f.cutShort || !isStored(f) }
	if len(faults) == 0 || !slices.ContainsFunc(faults, unpardonable) && in.isLeaving(ctx) {
		return true
	}
	in.deny(in.object, faults)
	return false
}

// mayPassStored lets a stored object's faults through, or it could never be mended.
func (in input) mayPassStored(faults []fault) bool {
	if slices.ContainsFunc(faults, func(f fault) bool { return f.cutShort }) {
		in.deny(in.old, faults)
		return false
	}
	for _, f := range faults {
		in.report(dispatch.Finding{Action: dispatch.Warn, Field: f.path(in.old), Message: "the stored value cannot be read, so it is judged as empty"})
	}
	return true
}

func (in input) deny(object *patch.Document, faults []fault) {
	secret := in.call.Kind.Group == "" && in.call.Kind.Kind == "Secret"
	for _, f := range faults {
		in.report(dispatch.Finding{Action: dispatch.Deny, Field: f.path(object), Message: f.message(secret)})
	}
}

// isLeaving reports a DELETE, or an update that asks for no more than a deletion needs.
func (in input) isLeaving(ctx context.Context) bool {
	if in.call.Operation == target.Delete {
		return true
	}
	change, err := tolerate.Asked(ctx, in.call, in.phase == dispatch.Mutate)
	return err == nil && change <= review.LettingGo
}

// excused returns the paths that a handler may not deny in an update that was let
// through with these faults. It would be refusing a zero that the object does not have.
func (in input) excused(faults []fault) (paths []string) {
	if in.call.Operation != target.Update {
		return nil
	}
	for _, f := range faults {
		// A handler may name an item by its index, and a template's field from the template.
		var steps []fieldpath.Step
		for d := f.in(in.object).At; d != in.object; d = d.Parent() {
			step := fieldpath.Step{Name: d.Name()}
			if index, err := strconv.Atoi(d.Name()); err == nil && d.Parent().Kind() == patch.Array {
				step = fieldpath.Step{Kind: fieldpath.Index, Index: index}
			}
			steps = append(steps, step)
		}
		slices.Reverse(steps)
		paths = append(paths, f.path(in.object), fieldpath.Path{Steps: steps}.String())
	}
	return paths
}

func isWithin(field, path string) bool {
	rest, ok := strings.CutPrefix(field, path)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
