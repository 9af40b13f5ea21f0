package admission

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"

	jsonv1 "github.com/go-json-experiment/json/v1"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Defaulter registers the method Default(context.Context, *T) error of a defaulter that was written for controller-runtime.
//
//	admission.Defaulter(mux, "defaults", &WidgetDefaulter{}, "example.com/v1/Widget")
//
// As in controller-runtime, an error or a panic denies the request, a DELETE makes no call, and
// an object that is changed at all gets every field that T encodes, its zeros too.
// Defaulter panics as [Mutate] does.
func Defaulter[T any](mux *Mux, name string, defaulter defaulter[*T], targets ...string) {
	addDefaulter[T](mux, name, defaulter, targets)
}

// CustomDefaulter is [Defaulter] for a method that takes a runtime.Object. Give only T, the API type.
//
//	admission.CustomDefaulter[v1.Widget](mux, "defaults", &WidgetDefaulter{}, "example.com/v1/Widget")
func CustomDefaulter[T any, _ apiType[T]](mux *Mux, name string, defaulter defaulter[runtime.Object], targets ...string) {
	addDefaulter[T](mux, name, defaulter, targets)
}

// Validator registers a validator that was written for controller-runtime, as [Defaulter] does a defaulter.
// It has ValidateCreate, ValidateUpdate and ValidateDelete, whose warnings reach the requester as they are.
// A kind with no operations stands for CREATE, UPDATE and DELETE.
func Validator[T any, W ~[]string](mux *Mux, name string, validator validator[*T, W], targets ...string) {
	addValidator[T](mux, name, validator, targets)
}

// CustomValidator is [Validator] for methods that take a runtime.Object. Give only T, the API type.
func CustomValidator[T any, _ apiType[T], W ~[]string](mux *Mux, name string, validator validator[runtime.Object, W], targets ...string) {
	addValidator[T](mux, name, validator, targets)
}

type apiType[T any] interface {
	*T
	runtime.Object
}

type defaulter[O any] interface {
	Default(ctx context.Context, object O) error
}

type validator[O any, W ~[]string] interface {
	ValidateCreate(ctx context.Context, object O) (W, error)
	ValidateUpdate(ctx context.Context, old, object O) (W, error)
	ValidateDelete(ctx context.Context, object O) (W, error)
}

func addDefaulter[T, O any](mux *Mux, name string, defaulter defaulter[O], targets []string) {
	codec := newCodec[T]()
	codec.writesAll = true
	mutateWith(codec, mux, name, adapted[T](func(ctx context.Context, operation Operation, object, _ O) ([]string, error) {
		if operation == Delete {
			return nil, nil
		}
		return nil, defaulter.Default(ctx, object)
	}), targets)
}

// overlay gives an object the values of its encoding, and keeps what that lacks. So it gets the zeros
// that controller-runtime writes, on which a schema's required fields and inner defaults may rely.
func overlay(object, encoded *patch.Document) (err error) {
	if object.Kind() != encoded.Kind() || !encoded.IsCollection() || encoded.Kind() == patch.Array && object.Len() != encoded.Len() {
		if encoded.HasValue() && !object.Equal(encoded) {
			return object.Set(encoded)
		}
		return nil
	}
	for name, member := range encoded.Members() {
		if own := object.Get(name); own != nil {
			err = errors.Join(err, overlay(own, member))
		} else if member.HasValue() {
			err = errors.Join(err, object.Set(member, name))
		}
	}
	for i, item := range encoded.Items() {
		err = errors.Join(err, overlay(object.Index(i), item))
	}
	return err
}

func addValidator[T, O any, W ~[]string](mux *Mux, name string, validator validator[O, W], targets []string) {
	targets = slices.Clone(targets)
	for i, pattern := range targets {
		if t, err := target.Parse(pattern); err == nil && t.Operations == 0 && t.Subresource == "" {
			targets[i] = "CREATE,UPDATE,DELETE " + pattern
		}
	}
	Validate(mux, name, adapted[T](func(ctx context.Context, operation Operation, object, old O) ([]string, error) {
		switch operation {
		case Create:
			return validator.ValidateCreate(ctx, object)
		case Update:
			return validator.ValidateUpdate(ctx, old, object)
		case Delete:
			return validator.ValidateDelete(ctx, object)
		}
		return nil, nil
	}), targets...)
}

// SetContext gives a function that makes the context for each call of a [Defaulter] or a [Validator].
// They need one if they call controller-runtime's RequestFromContext. Call it before the first request.
func (m *Mux) SetContext(derive func(context.Context, admissionv1.AdmissionRequest) context.Context) {
	handlers.Of(m).DeriveContext = derive
}

// adapted makes a handler of a method that takes its objects as O, which a *T is.
func adapted[T, O any](method func(ctx context.Context, operation Operation, object, old O) ([]string, error)) func(context.Context, *Request[T]) error {
	return func(ctx context.Context, r *Request[T]) error {
		defer func() {
			if cause := recover(); cause != nil {
				r.Logger().Error("panic", "stack", string(debug.Stack()))
				r.Deny("", "panic: %v", cause)
			}
		}()
		if derive := r.in.group.DeriveContext; derive != nil {
			request, err := r.asSent()
			if err != nil {
				return err
			}
			ctx = derive(ctx, request)
		}
		warnings, err := method(ctx, r.Operation, any(r.Object).(O), any(r.OldObject).(O))
		for _, warning := range warnings {
			r.report(dispatch.Finding{Action: dispatch.Warn, Message: warning, Verbatim: true})
		}
		r.DenyError(err)
		return nil
	}
}

// asSent returns what the API server would send if the handler were a webhook of its own.
func (r *Request[T]) asSent() (request admissionv1.AdmissionRequest, err error) {
	err = jsonv1.Unmarshal(r.in.call.Resent().Fields().JSON(), &request)
	request.DryRun = new(r.DryRun)
	return request, err
}
