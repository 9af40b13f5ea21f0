package apiserver

import (
	"slices"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/review"
)

// Outcome is what became of a request.
type Outcome struct {
	// Request is as it was submitted.
	Request *review.Request
	// Object is JSON, as it stood when admission ended. It is nil on DELETE.
	Object   []byte
	Findings []dispatch.Finding
	// Changed has the [RuleName] of each rule that changed the object.
	Changed []string
	// Pod is the creation of a workload's Pod by its controller.
	Pod *Outcome

	// Validated says that no mutating webhook refused, and Validators names the
	// webhooks that were called then.
	Validated  bool
	Validators []string
	// Assumed says that a webhook was called without knowing the namespace's labels.
	Assumed bool
	// Unselected has the webhooks that the namespace kept out.
	Unselected []Unselected
	// Caveats are reasons why a cluster may not do what the policy's author expects.
	Caveats []string
	Events  []Event
}

// Unselected is a webhook, and the term of its selector that did not hold.
type Unselected struct{ Webhook, Term string }

// Event is one rule's turn or, with Builtin, something that the API server did.
type Event struct {
	dispatch.Step
	Phase     dispatch.Phase
	Builtin   string
	Reinvoked bool
}

// Denied reports whether the request was refused.
func (o *Outcome) Denied() bool {
	return slices.ContainsFunc(o.Findings, func(f dispatch.Finding) bool { return f.Action == dispatch.Deny })
}

// RuleName tells rules of different policies apart. Those of an unnamed policy,
// and a program's Go handlers, go by their own names.
func RuleName(webhook, rule string) string {
	if webhook == "default" || webhook == "handlers" {
		return rule
	}
	return webhook + "/" + rule
}

// merge adds the items that earlier calls did not give, as the API server does
// with warnings.
func merge[T comparable](list []T, items ...T) []T {
	earlier := len(list)
	for _, item := range items {
		if !slices.Contains(list[:earlier], item) {
			list = append(list, item)
		}
	}
	return list
}
