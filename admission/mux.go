// Package admission turns Go functions into a Kubernetes admission webhook.
//
// Register functions on a [Mux] with [Mutate], [Validate] and [MutatePods]. Then
// hand it to cli.Main, which adds a server, certificates, manifests and offline
// checks, or mount it in a server of your own.
package admission

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/handlers"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

// Mux routes AdmissionReviews to handlers. It serves POST /mutate and POST /validate.
//
// # Targets
//
// A handler is registered for one or more targets:
//
//	[OPERATION,... ][group/][version/]Kind[(plural)][/subresource]
//
//	Pod                                  CREATE and UPDATE of Pods
//	DELETE batch/v1/Job                  one operation
//	Deployment/scale                     a subresource, with the one operation it has
//	example.com/*/Widget                 every version
//	example.com/v1/Mouse(mice)/status    a plural that could not be guessed
//
// Built-in kinds need no group. A target with no subresource covers none.
//
// # Order
//
// A request goes to every handler that matches, in the order registered; a narrow
// target never switches off a broad one. Each mutator sees the edits of those
// before it, and one patch comes out. All validators run, and all their denials
// come back together. A request with no handler is allowed unchanged.
//
// A handler's error or panic is answered with HTTP 500, so that the webhook's
// failurePolicy decides. To refuse a request, call [Request.Deny].
//
// # Limits
//
// A review may be 40 MiB long, 1,000 levels deep and hold 1,000,000 values, of which
// 50,000 may be objects in lists. Memory for reviews in flight is bounded; the excess
// waits, then gets HTTP 429. Mounted in your own server, a Mux logs to slog's
// default logger.
type Mux handlers.Set

// NewMux returns a Mux with no handlers.
func NewMux() *Mux { return new(Mux) }

// ServeHTTP answers a review. Use [http.StripPrefix] to serve under a prefix.
func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) { (*handlers.Set)(m).ServeHTTP(w, r) }

// Rules returns the rules for the webhook entries that call /mutate and /validate.
// Only a program that registers itself needs them: cli.Main writes whole manifests.
func (m *Mux) Rules() (mutating, validating []admissionregistrationv1.RuleWithOperations) {
	webhook := (*handlers.Set)(m).Webhook()
	return webhook.Rules(dispatch.Mutate), webhook.Rules(dispatch.Validate)
}

// Mutate registers a function that edits r.Object. The patch holds what it changed
// and nothing else, so T needs only the fields that matter. The API server may call
// it again on its own output: a second call should change nothing.
//
// Mutate panics on a bad target, or on a name that is malformed or taken.
func Mutate[T any](mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets ...string) {
	codec := newCodec[T]()
	mux.register(name, dispatch.Mutate, targets, nil, func(ctx context.Context, call *dispatch.Call) error {
		return codec.mutate(ctx, call, call.Object, call.OldObject, handler)
	})
}

// Validate registers a function that judges a request after all mutation. Its edits
// to r.Object are dropped. It panics as [Mutate] does.
func Validate[T any](mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets ...string) {
	codec := newCodec[T]()
	mux.register(name, dispatch.Validate, targets, nil, func(ctx context.Context, call *dispatch.Call) error {
		return codec.inspect(ctx, call, call.Subject(), call.OldObject, handler)
	})
}

// MutatePods registers one function for Pods and for the templates of built-in
// workloads. Its r.Object is the Pod or the template, so T is a type with metadata
// and a pod spec, such as corev1.PodTemplateSpec. With no targets it is for Pod.
//
// Edits that would be illegal or surprising are dropped:
//   - an existing Pod's spec changes only in an image that the update is changing;
//   - an existing Job's template changes only where that restores the stored one;
//   - another existing template changes only when the update is changing it anyway;
//   - on Pod/ephemeralcontainers, only the new containers change;
//   - mirror Pods, and the template of a ReplicaSet that a controller owns, never change.
//
// It panics as [Mutate] does, and on a target that has no pod.
func MutatePods[T any](mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets ...string) {
	if len(targets) == 0 {
		targets = []string{"Pod"}
	}
	codec := newCodec[T]()
	mux.register(name, dispatch.Mutate, targets, podview.CheckMutable, func(ctx context.Context, call *dispatch.Call) error {
		return call.Guard.Edit(call.Object, func(object *patch.Document) error {
			pod := podview.In(object, call.Kind)
			if pod == nil {
				call.Skip("the object has no pod template")
				return nil
			}
			return codec.mutate(ctx, call, pod, podview.In(call.OldObject, call.Kind), handler)
		})
	})
}

func (m *Mux) register(name string, phase dispatch.Phase, patterns []string, check func(target.Target) error, handle func(context.Context, *dispatch.Call) error) {
	targets, err := parseTargets(patterns, check)
	if err == nil {
		err = (*handlers.Set)(m).Add(dispatch.Route{Name: name, Phase: phase, Targets: targets, Handle: handle})
	}
	if err != nil {
		panic(fmt.Sprintf("admission: handler %q: %v", name, err))
	}
}

func parseTargets(patterns []string, check func(target.Target) error) ([]target.Target, error) {
	if len(patterns) == 0 {
		return nil, errors.New(`it needs a target, such as "Pod"`)
	}
	parser := target.NewParser()
	var targets []target.Target
	for _, pattern := range patterns {
		t, err := parser.Parse(pattern)
		if err != nil {
			return nil, err
		}
		t = t.OrDefault()
		if impossible := t.Operations &^ t.Possible(); impossible != 0 {
			return nil, fmt.Errorf("target %q: the API server never sends %s for it, only %s", pattern, impossible, t.Possible())
		}
		if check != nil {
			if err := check(t); err != nil {
				return nil, fmt.Errorf("target %q: %w", pattern, err)
			}
		}
		targets = append(targets, t)
	}
	return targets, nil
}
