package apiserver

import (
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// Outcome is what became of a request.
type Outcome struct {
	// Request is as it was submitted.
	Request *review.Request
	// Final is the request as it stood when admission ended, with every default in its objects.
	Final *review.Request
	// Edits are the API server's own part in Final's object, and Inherited those that a Pod's template had already.
	Edits, Inherited builtin.Edits

	Findings []dispatch.Finding
	// Changed has the [dispatch.RuleName] of each rule that changed the object.
	Changed []string
	// Pods has, for each template of a workload, the creation of a Pod by its controller.
	Pods []*Outcome

	// Validated says that nothing refused before the validating webhooks, and Validators names the
	// webhooks that were called then.
	Validated  bool
	Validators []string
	// Assumed says that a webhook was called without knowing the namespace's labels.
	Assumed bool
	// Unselected has the webhooks that a selector kept out.
	Unselected []Unselected
	// Conditional names the webhooks that were called on the assumption that their match conditions hold.
	Conditional []string
	// Unconverted has the versions whose rules a cluster would run, after a conversion that the model lacks.
	Unconverted []string
	// Caveats are reasons why a cluster may not do what the policy's author expects.
	Caveats []string
	Events  []Event

	// read is a custom resource as a client reads it once it is stored, and readEdits are the API server's part in it.
	read      *patch.Document
	readEdits builtin.Edits
}

// Unselected is a webhook, and the term of its selector that did not hold.
type Unselected struct {
	Webhook, Term string
	// OfObject says that the selector is for the object's labels, not its namespace's.
	OfObject bool
}

// Event is one rule's turn or, with Builtin, something that the API server did.
type Event struct {
	dispatch.Step
	Phase     dispatch.Phase
	Reinvoked bool
	// Edits are the API server's up to the end of the event.
	Edits builtin.Edits

	Builtin    string
	Visibility builtin.Visibility
	// Fields names what a builtin step edited.
	Fields []string
}

// Shown returns the JSON of the object that validators got, without the API server's edits that are less visible than given.
func (o *Outcome) Shown(visibility builtin.Visibility) []byte {
	return o.shown(o.Final.Object, o.Edits, visibility)
}

// Stored is Shown for the object that a client reads afterwards.
func (o *Outcome) Stored(visibility builtin.Visibility) []byte {
	if o.read == nil {
		return o.Shown(visibility)
	}
	return o.shown(o.read, o.readEdits, visibility)
}

func (o *Outcome) shown(object *patch.Document, edits builtin.Edits, visibility builtin.Visibility) []byte {
	if object == nil {
		return nil
	}
	// Replaying keeps the author's order of members, also of those that were dropped and put back.
	submitted := o.Inherited.Undo(o.Request.Object, visibility)
	shown := submitted.Clone()
	shown.Replay(submitted, edits.Undo(object, visibility), "name")
	return shown.JSON()
}

// Template is the field that a workload's Pod was made from, if the workload's kind can have several.
func (o *Outcome) Template() string {
	if !podview.HasSeveral(o.Request.Workload) {
		return ""
	}
	return podview.FieldIn(o.Request.Workload, "")
}

// PodOf returns the Pod of one of a workload's templates, or nil.
func (o *Outcome) PodOf(template *review.Request) *Outcome {
	for _, pod := range o.Pods {
		if podview.SameTemplate(pod.Request.Workload, template) {
			return pod
		}
	}
	return nil
}

// Denied reports whether the request was refused.
func (o *Outcome) Denied() bool {
	return slices.ContainsFunc(o.Findings, func(f dispatch.Finding) bool { return f.Action == dispatch.Deny })
}

// Builtin is the rule in the findings of the API server itself, which have no webhook.
const Builtin = "kube-apiserver"

// merge adds the items that earlier calls did not give, as the API server does
// with warnings.
func merge[T comparable](list []T, items ...T) []T {
	if len(list) == 0 || len(items) == 0 {
		return append(list, items...)
	}
	earlier := make(map[T]bool, len(list))
	for _, item := range list {
		earlier[item] = true
	}
	for _, item := range items {
		if !earlier[item] {
			list = append(list, item)
		}
	}
	return list
}
