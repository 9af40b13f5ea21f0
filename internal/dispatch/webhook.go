// Package dispatch routes a request to its handlers, runs them and gathers what
// they found. It knows nothing of HTTP, so the server and offline checks share it.
package dispatch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/target"
)

// Phase is one of the two steps of admission.
type Phase uint8

// The API server mutates first.
const (
	Mutate Phase = iota
	Validate
)

// String is the phase's URL path, without the slash.
func (p Phase) String() string { return [...]string{"mutate", "validate"}[p] }

// A webhook's timeout unless it is given one, and the most that the API server allows.
const (
	DefaultTimeoutSeconds = 10
	MaxTimeoutSeconds     = 30
)

// The names of the webhooks that users do not name.
const (
	// DefaultWebhook holds the rules of the policies that have no name.
	DefaultWebhook = "default"
	// HandlersWebhook holds a program's Go handlers.
	HandlersWebhook = "handlers"
)

// A route's name goes into messages, metrics and comma-separated annotations.
const (
	RouteNamePattern = `^[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$`
	RouteNameRule    = "1 to 63 letters, digits, dashes, dots and underscores, and starts with a letter or digit"
)

// A Route is one policy rule or Go handler.
type Route struct {
	Name  string
	Phase Phase
	// Targets have their operations filled in.
	Targets []target.Target
	// Repeatable mutators run again when a later one has changed the object, so
	// that the outcome is the one that a second review would give.
	Repeatable bool
	// FeedsItself says that its own change calls for another run, too.
	FeedsItself bool
	Handle      func(context.Context, *Call) error
}

// A Webhook is routes that share their entries in the webhook configurations.
type Webhook struct {
	Name              string
	NamespaceSelector *metav1.LabelSelector
	FailurePolicy     admissionregistrationv1.FailurePolicyType
	TimeoutSeconds    int32
	Routes            []Route
}

// NewWebhook returns a webhook with the default settings and no routes.
func NewWebhook(name string) *Webhook {
	return &Webhook{Name: name, FailurePolicy: admissionregistrationv1.Fail, TimeoutSeconds: DefaultTimeoutSeconds}
}

// Rules derives the webhook entry's rules from the routes, in a stable order.
func (w *Webhook) Rules(phase Phase) []admissionregistrationv1.RuleWithOperations {
	type resource struct{ group, version, name string }
	operations := map[resource]target.Operations{}
	for _, route := range w.Routes {
		for _, t := range route.Targets {
			if route.Phase == phase {
				operations[resource{t.Group, t.Version, strings.TrimSuffix(t.Resource+"/"+t.Subresource, "/")}] |= t.Operations
			}
		}
	}
	order := func(a, b resource) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.version, b.version), cmp.Compare(operations[a], operations[b]))
	}
	resources := slices.SortedFunc(maps.Keys(operations), func(a, b resource) int {
		return cmp.Or(order(a, b), cmp.Compare(a.name, b.name))
	})
	var rules []admissionregistrationv1.RuleWithOperations
	for i, r := range resources {
		if i == 0 || order(resources[i-1], r) != 0 {
			rule := admissionregistrationv1.RuleWithOperations{}
			rule.APIGroups, rule.APIVersions = []string{r.group}, []string{r.version}
			for _, name := range operations[r].Names() {
				rule.Operations = append(rule.Operations, admissionregistrationv1.OperationType(name))
			}
			rules = append(rules, rule)
		}
		last := &rules[len(rules)-1]
		last.Resources = append(last.Resources, r.name)
	}
	return rules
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

// surelyCalledWith reports whether other is called in every namespace where w is.
// A nil w counts on all.
func (w *Webhook) surelyCalledWith(other *Webhook) bool {
	if w == nil || w == other {
		return true
	}
	required := terms(w.NamespaceSelector)
	for _, term := range terms(other.NamespaceSelector) {
		if !slices.Contains(required, term) {
			return false
		}
	}
	return true
}

// terms writes each of a selector's requirements in one comparable form.
func terms(selector *metav1.LabelSelector) []string {
	if selector == nil {
		return nil
	}
	var all []string
	for key, value := range selector.MatchLabels {
		all = append(all, key+" In "+value)
	}
	for _, e := range selector.MatchExpressions {
		all = append(all, e.Key+" "+string(e.Operator)+" "+strings.Join(slices.Sorted(slices.Values(e.Values)), ","))
	}
	return all
}
