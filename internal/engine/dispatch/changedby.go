package dispatch

import (
	"fmt"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// A webhook that annotates adds the names of its routes to those that a new Pod has. It cannot tell who wrote those: a
// requester, another such webhook, or itself before a reinvocation. So an entry of its own, which stands before all
// that mutate and is never called again, first takes back whatever a requester has done to the annotation.

const (
	changedByKey = "usher.internal/changed-by"
	// changedByPath ends the name and the URL path of that entry.
	changedByPath = "changed-by"
	// annotateRule takes a rule's place in a result, for an edit to the annotation.
	annotateRule = "annotate"
)

func changedByField() []string { return []string{"metadata", "annotations", changedByKey} }

// ChangedByEntries has the entry that guards the annotation, if the webhook annotates. It has no object
// selector and none of the webhook's conditions, since a requester could write a Pod that fails them.
func (w *Webhook) ChangedByEntries() []Entry {
	if !w.Annotates {
		return nil
	}
	pod := target.Of("v1", "Pod").OrDefault()
	binding := target.Of("v1", "Binding") // its annotations are copied to the Pod
	binding.Operations = target.Create
	var ways []routeTarget
	for _, t := range [...]target.Target{pod, pod.Sub("status"), pod.Sub("binding"), binding} {
		ways = append(ways, routeTarget{WatchedDoor: WatchedDoor{Target: t}})
	}
	expression := fmt.Sprintf("request.operation == 'CREATE' ? object%[1]s.hasValue() : object%[1]s != oldObject%[1]s", ".metadata.?annotations[?'"+changedByKey+"']")
	return []Entry{{
		Suffix: "." + changedByPath, ChangedBy: true, Rules: rulesFor(ways),
		FailsOpen:  w.FailurePolicy != registration.Fail && w.closedNeeds(Mutate) == nil && w.closedNeeds(Validate) == nil,
		Conditions: []Condition{{Name: "writes-changed-by", Expression: expression, Holds: writesChangedBy}},
	}}
}

// canWriteChangedBy reports whether the request's annotations become a Pod's.
func canWriteChangedBy(req *review.Request) bool {
	return req.Kind.Group == "" && req.Object != nil &&
		(req.Kind.Kind == "Binding" || req.Kind.Kind == "Pod" && (req.Subresource == "" || req.Subresource == "status"))
}

func writesChangedBy(req *review.Request) bool {
	return canWriteChangedBy(req) && !req.Object.Get(changedByField()...).Equal(req.OldObject.Get(changedByField()...))
}

// AnnotatesBeside reports whether a webhook that annotates covers the namespace if the given one does.
func (t *Table) AnnotatesBeside(webhook *Webhook, namespace string) bool {
	return t.annotates && slices.ContainsFunc(t.webhooks, func(other *Webhook) bool { return other.Annotates && webhook.surelyCalledWith(other, namespace) })
}

// GuardChangedBy takes back what the requester has done to the annotation. It returns nil if that is nothing.
func GuardChangedBy(req *review.Request, trace bool) *Result {
	if !writesChangedBy(req) {
		return nil
	}
	result := &Result{Target: "Pod"}
	if req.OverLimit != "" { // its edits are dropped
		result.Findings = []Finding{{Rule: annotateRule, Message: req.OverLimit}}
		return result
	}
	result.Changed = []string{annotateRule}
	result.Steps = editChangedBy(req, trace, func() { fixed.Revert(req.Object, req.OldObject, changedByField()...) })
	return result
}

// editChangedBy returns the edit's step, if it is traced. That has no webhook, since it is no rule's change.
func editChangedBy(req *review.Request, trace bool, edit func()) []Step {
	if !trace {
		edit()
		return nil
	}
	before := req.Object.JSON()
	edit()
	return []Step{{Rule: annotateRule, Before: before, After: req.Object.JSON()}}
}

// annotates reports whether the route is to be named if it changes the object.
func (c *Call) annotates(e *row) bool {
	return e.webhook.Annotates && e.route.Phase == Mutate && c.Operation == target.Create && c.Kind.Kind == "Pod" && canWriteChangedBy(c.Request)
}

// annotate adds the routes that have changed the Pod. The names are sorted, so the order of the calls does not show.
func (c *Call) annotate() {
	if c.changedBy == nil || c.Object.Equal(c.life.sent) {
		return
	}
	earlier := c.Object.Get(changedByField()...).Text()
	names := slices.AppendSeq(c.changedBy, strings.FieldsFuncSeq(earlier, func(r rune) bool { return r == ',' }))
	slices.Sort(names)
	if all := strings.Join(slices.Compact(names), ","); all != earlier {
		c.result.Steps = append(c.result.Steps, editChangedBy(c.Request, c.Trace, func() {
			_ = c.Object.Set(all, changedByField()...) // the API server refuses a Pod whose annotations are no map
		})...)
	}
}
