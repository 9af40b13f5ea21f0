// Package admission turns Go functions into a Kubernetes admission webhook.
//
// Register functions on a [Mux] with [Mutate], [Validate], [MutatePods],
// [ValidatePods] and [Convert], or kubebuilder's methods with [Defaulter] and [Validator].
// Then hand it to cli.Main, which adds a server, certificates, manifests and offline
// checks, or mount it in a server of your own.
package admission

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/target"
)

// Mux routes AdmissionReviews to handlers. It serves POST /mutate and POST /validate,
// and POST /convert if it has conversions. It also serves the paths that kubebuilder generates
// for its handlers' kinds, such as /mutate-example-com-v1-widget.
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
// Built-in kinds need no group. A target with no subresource covers none. The wildcards
// "*" and "apps/*/*" stand for every namespaced kind, or a group's, but for Leases and Events.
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
// # Fields that do not decode
//
// A field that the handler's type cannot decode is a denial that names the field. A
// stored object with such a field can still be mended, be deleted and lose its
// finalizers. The handler then judges it with that field at its zero value.
//
// # Limits
//
// An object may be 1,000 levels deep and hold 1,000,000 values, of which 50,000 may be
// objects in lists. Its review may be 40 MiB long, and its patch 16 MiB. An object over a
// limit is denied in the name of each handler that matches. A stored one can still be
// deleted and lose finalizers: handlers judge those requests, but their edits are dropped.
//
// A review of more than 256 KiB, or with more than about a thousand objects in lists, has
// two thirds of the timeout. It is then denied, so that padding cannot make a call fail.
//
// Memory for reviews in flight is bounded; the excess waits, then gets HTTP 429. Mounted
// in your own server, a Mux logs to slog's default logger, or as [Mux.SetLogger] says.
//
// The zero Mux has no handlers and is ready for use. Do not copy a Mux.
type Mux struct {
	holder //nolint:unused // handlers.Of calls its method
}

// holder lets cli and admissiontest reach the routes, under a name that users cannot.
type holder = handlers.Holder //nolint:unused // as above

// NewMux returns a Mux with no handlers.
func NewMux() *Mux { return new(Mux) }

// ServeHTTP answers a review. Use [http.StripPrefix] to serve under a prefix.
func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) { handlers.Of(m).ServeHTTP(w, r) }

// Rules returns the rules for the webhook entries that call /mutate and /validate.
// Only a program that registers itself needs them: cli.Main writes whole manifests.
// They leave out the groups. A group has Rules of its own, and is served at /mutate/NAME
// and /validate/NAME. A wildcard's rule takes in Leases and Events, which no handler then gets.
//
// An entry that lists several versions of a kind gets each object in one of them only.
// If handlers name different versions, give each version's rules an entry of their own.
func (m *Mux) Rules() (mutating, validating []admissionregistrationv1.RuleWithOperations) {
	webhook := handlers.Of(m).Webhook()
	return webhook.Rules(dispatch.Mutate), webhook.Rules(dispatch.Validate)
}

// Mutate registers a function that edits r.Object. The patch holds what it changed
// and nothing else, so T needs only the fields that matter. The API server may call
// it again on its own output: a second call should change nothing.
//
// The fields that T lacks stay with their list item. If the edits leave it unclear which item
// is which, and such a field depends on that, the handler fails. It never does if each struct
// in the item has a field that carries the rest:
//
//	Rest map[string]any `json:",embed"`
//
// Mutate panics on a bad target, or on a name that is malformed or taken.
func Mutate[T any](mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets ...string) {
	mutateWith(newCodec[T](), mux, name, handler, targets)
}

func mutateWith[T any](codec *codec[T], mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets []string) {
	origin := originOf(mux, name)
	register[T](mux, name, dispatch.Mutate, targets, nil, func(ctx context.Context, call *dispatch.Call) error {
		return codec.mutate(ctx, origin.input(call, dispatch.Mutate, call.Object, call.OldObject), handler)
	})
}

// Validate registers a function that judges a request after all mutation. Its edits
// to r.Object are dropped. It panics as [Mutate] does.
func Validate[T any](mux *Mux, name string, handler func(context.Context, *Request[T]) error, targets ...string) {
	codec, origin := newCodec[T](), originOf(mux, name)
	register[T](mux, name, dispatch.Validate, targets, nil, func(ctx context.Context, call *dispatch.Call) error {
		return codec.inspect(ctx, origin.input(call, dispatch.Validate, call.Subject(), call.OldObject), handler)
	})
}

func register[T any](m *Mux, name string, phase dispatch.Phase, patterns []string, check func(target.Target) error, handle func(context.Context, *dispatch.Call) error) {
	targets, err := parseTargets(patterns, handlers.Of(m).Workloads(), check)
	if err == nil {
		err = handlers.Of(m).Add(dispatch.Route{Name: name, Phase: phase, Targets: targets, AboutPods: check != nil, KeepsDocuments: isUntyped[T](), Handle: handle})
	}
	if err != nil {
		panic(fmt.Sprintf("admission: handler %q: %v", name, err))
	}
}

// parseTargets takes a check only for a handler of pods, which is also who needs the workloads.
func parseTargets(patterns []string, workloads []target.Target, check func(target.Target) error) ([]target.Target, error) {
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
			t = withTemplate(t, workloads)
			if err := check(t); err != nil {
				return nil, fmt.Errorf("target %q: %w", pattern, err)
			}
		}
		targets = append(targets, t)
	}
	return targets, nil
}
