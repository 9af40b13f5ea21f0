// Package dispatch routes a request to its handlers, runs them and gathers what
// they found. It knows nothing of HTTP, so the server and offline checks share it.
package dispatch

import (
	"context"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
)

// Phase is one of the two steps of admission.
type Phase uint8

// The API server mutates first.
const (
	Mutate Phase = iota
	Validate
	// Convert is no step of admission, and has no routes. It names the server's third path.
	Convert
)

// String is the phase's URL path, without the slash.
func (p Phase) String() string { return [...]string{"mutate", "validate", "convert"}[p] }

// The names of the webhooks that users do not name.
const (
	// DefaultWebhook holds the rules of the policies that have no name.
	DefaultWebhook = "default"
	// HandlersWebhook holds a program's Go handlers.
	HandlersWebhook = "handlers"
)

// RuleName tells rules of different policies apart. Those of an unnamed policy,
// and a program's Go handlers, go by their own names.
func RuleName(webhook, rule string) string {
	if webhook == "" || webhook == DefaultWebhook || webhook == HandlersWebhook {
		return rule
	}
	return webhook + "/" + rule
}

// A Route is one policy rule or Go handler.
type Route struct {
	Name  string
	Phase Phase
	// Targets have their operations filled in.
	Targets []target.Target
	// WatchedDoors are further targets, which need a call only for some requests.
	WatchedDoors []WatchedDoor
	// Needs are the other objects that it reads.
	Needs []lookup.Need
	// ReadsOwnersOf are the kinds in which it may edit what a controller relies on.
	ReadsOwnersOf []target.Target
	// Audit is empty for a Go handler.
	Audit AuditFacts
	// Repeatable mutators run again after any edit, their own too, so
	// that the outcome is the one that a second review would give.
	Repeatable bool
	// AboutPods says that it runs once for each template of a workload that has several.
	AboutPods bool
	// Advisory says that it never refuses or changes a request.
	Advisory bool
	// LetsGo says that it admits, unchanged, every update that only removes finalizers or owner references.
	LetsGo bool
	// GoHandler marks a user's function, which may wait for other services.
	GoHandler bool
	// KeepsDocuments says that it may still use the request's documents after the call, so they cannot be in an arena.
	KeepsDocuments bool
	Handle         func(context.Context, *Call) error
}

// AllTargets lists the route's targets and its watched doors.
func (r *Route) AllTargets() []target.Target {
	all := slices.Clip(r.Targets)
	for _, door := range r.WatchedDoors {
		all = append(all, door.Target)
	}
	return all
}

// A WatchedDoor is a target that needs a call only when a request changes certain fields. It is a subresource,
// such as status, that can write metadata, or else the update of a field that is fixed after a mutation on CREATE.
type WatchedDoor struct {
	target.Target
	// Labels and Annotations are keys, in which a star stands for any text.
	Labels, Annotations []string
	// Fields are the paths of others, such as metadata.finalizers.
	Fields [][]string
}

// Restores reports whether the door is the update of a fixed field.
func (d WatchedDoor) Restores() bool { return d.Subresource == "" && d.Operations == target.Update }

// Watches reports whether the door names anything.
func (d WatchedDoor) Watches() bool { return len(d.Labels)+len(d.Annotations)+len(d.Fields) > 0 }

// A Webhook is routes that share their entries in the webhook configurations.
type Webhook struct {
	Name              string
	NamespaceSelector *metav1.LabelSelector
	// IncludeNamespaces are covered although they are among [hooklimit.LeftOutNamespaces].
	IncludeNamespaces []string
	// ObjectSelector, if set, is for the object's own labels. It does not limit the
	// requests that lack them: see [HasLabels].
	ObjectSelector *metav1.LabelSelector
	// MatchConditions go into every entry. Only a cluster can evaluate them.
	MatchConditions []admissionregistrationv1.MatchCondition
	// Workloads are custom kinds whose Pods are played offline, even if no route is for them.
	Workloads []target.Target
	// FailurePolicy, if it is empty, is Fail but for the requests that only advisory routes are for.
	FailurePolicy  admissionregistrationv1.FailurePolicyType
	TimeoutSeconds int32
	Routes         []Route
	// SideEffects says that its routes change something outside, unless the request is a dry run.
	SideEffects bool
	// AsksAccess says that its routes may call [Ask].
	AsksAccess bool
	// LimitRanges says that a template's Pod is predicted with their defaults. The routes that ask for it need them.
	LimitRanges bool
	// Annotates says that a new Pod gets the names of the routes that changed it.
	Annotates bool
	// Conversions are not called through the webhook's entries, but are served with it.
	Conversions conversion.Kinds

	counterpart *Webhook // see AsStrictAs
}

// NewWebhook returns a webhook with the default settings and no routes.
func NewWebhook(name string) *Webhook {
	return &Webhook{Name: name, TimeoutSeconds: hooklimit.DefaultTimeoutSeconds}
}

// HasGoHandlers reports whether its routes are Go handlers, which no webhook has beside rules.
func (w *Webhook) HasGoHandlers() bool { return len(w.Routes) > 0 && w.Routes[0].GoHandler }

// Conversions returns those of all the webhooks.
func Conversions(webhooks []*Webhook) (all conversion.Kinds) {
	for _, w := range webhooks {
		all = append(all, w.Conversions...)
	}
	return all
}

// Guesses lists, once each, the kinds whose plural was guessed.
func (w *Webhook) Guesses() []target.Target {
	var guesses []target.Target
	seen := map[[2]string]bool{}
	for _, route := range w.Routes {
		for _, t := range route.Targets {
			if kind := [2]string{t.Group, t.Kind}; t.Guessed && !seen[kind] {
				seen[kind] = true
				t.Subresource, t.Operations = "", 0
				guesses = append(guesses, t)
			}
		}
	}
	return guesses
}
