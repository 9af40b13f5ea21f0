package apiserver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/crd"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// A chain is one request on its way through admission. Everything that plays the API server goes through it.
type chain struct {
	Outcome
	object  builtin.Object
	options dispatch.Options

	webhooks []*dispatch.Webhook
	// selects, if set, says which of the webhooks are called.
	selects func(dispatch.Phase, *dispatch.Webhook, *review.Request, *Outcome) bool
	call    Caller
	// mutators are the webhooks that have been called to mutate.
	mutators []*dispatch.Webhook
	// foreseeing is set where a webhook plays the chain during a review of its own. It needs an
	// object to judge, so a refusal does not stop the chain, and the failure of a webhook that
	// fails closed is its own failure.
	foreseeing bool
	// annotated says that a webhook that annotates covers the namespace.
	annotated bool
	// rulesOnly leaves the API server's own steps out of a trace.
	rulesOnly bool

	// schema is set for a custom resource whose definition is known.
	schema *crd.Schema
	// defaulted is set by a call that converts: the patched object, with the defaults of the version that was patched.
	defaulted *patch.Document
}

// newChain leaves req as it is.
func newChain(req *review.Request, cluster *builtin.Cluster, options dispatch.Options) *chain {
	final := *req
	final.Object = req.Object.Clone()
	if req.Templates != nil { // the API server does not know that a custom kind holds a pod
		req = new(*req)
		podview.Declare(req, nil)
	}
	return &chain{
		Outcome: Outcome{Request: req, Final: &final},
		object:  builtin.Object{Document: final.Object, Request: req, Cluster: cluster},
		options: options,
	}
}

// prepare takes the object as far as the validating webhooks.
func (c *chain) prepare(ctx context.Context) error {
	c.receive()
	c.run(builtin.Decoding()...)
	c.run(builtin.Plugins()...)
	if err := c.mutate(ctx); err != nil || c.stopped() || c.Final.Object == nil {
		return err
	}
	c.run(builtin.Preparation()...)
	c.object.Validate()
	c.recordRefusals()
	return nil
}

// finish calls the validating webhooks, unless the request is refused already, and completes the outcome.
func (c *chain) finish(ctx context.Context) error {
	if c.Validated = !c.Denied(); c.Validated {
		if c.Final.Operation == target.Create {
			c.Final.Name = cmp.Or(c.Final.Name, c.Final.Object.Get("metadata", "name").Text())
		}
		if err := c.validate(ctx); err != nil {
			return err
		}
	}
	c.Edits = c.object.Edits
	return nil
}

func (c *chain) stopped() bool { return !c.foreseeing && c.Denied() }

func (c *chain) setObject(object *patch.Document) { c.Final.Object, c.object.Document = object, object }

// run does steps of the API server's own, and reports whether they changed the object.
func (c *chain) run(steps ...builtin.Step) (changed bool) {
	object := c.object.Document
	if object == nil {
		return false
	}
	start := object.Edits()
	for _, step := range steps {
		if !c.options.Trace || c.rulesOnly {
			c.object.Run(step)
			continue
		}
		before, edits, recorded := object.JSON(), object.Edits(), len(c.object.Edits)
		if c.object.Run(step); object.Edits() != edits {
			c.Events = append(c.Events, Event{
				Step: dispatch.Step{Before: before, After: object.JSON()}, Edits: c.object.Edits,
				Builtin: step.Does, Visibility: step.Visibility, Fields: c.object.Edits[recorded:].Fields(),
			})
		}
	}
	c.recordRefusals()
	return object.Edits() != start
}

func (c *chain) recordRefusals() {
	var findings []dispatch.Finding
	for _, r := range c.object.Refusals {
		findings = append(findings, dispatch.Finding{Rule: Builtin, Field: r.Field, Message: r.Message, Advice: r.Advice})
	}
	if c.object.Refusals = nil; findings != nil {
		c.record(dispatch.Mutate, false, resultWith(findings...))
	}
}

// mutate calls each webhook in order. If one changed the object, the plugins run once more,
// and so does each webhook that has not seen the last change.
func (c *chain) mutate(ctx context.Context) error {
	var current, outdated []*dispatch.Webhook
	mutated := c.annotated && c.guardChangedBy()
	for _, again := range [...]bool{false, true} {
		if again && mutated && !c.stopped() && c.run(builtin.Plugins()...) {
			current, outdated = nil, append(outdated, current...)
		}
		for _, webhook := range c.webhooks {
			if c.stopped() || again && !slices.Contains(outdated, webhook) || !c.selected(dispatch.Mutate, webhook) {
				continue
			}
			changed, err := c.callMutator(ctx, webhook, again)
			if err != nil {
				return err
			}
			if changed {
				mutated, current, outdated = true, nil, append(outdated, current...)
			}
			if current = append(current, webhook); !again {
				c.mutators = append(c.mutators, webhook)
			}
		}
	}
	return nil
}

// guardChangedBy plays the entries that stand before all mutators, and reports whether they were called.
func (c *chain) guardChangedBy() bool {
	result := dispatch.GuardChangedBy(c.Final, c.options.Trace)
	if result != nil {
		c.record(dispatch.Mutate, false, result)
		c.Changed = merge(c.Changed, result.Changed...)
	}
	return result != nil
}

func (c *chain) selected(phase dispatch.Phase, webhook *dispatch.Webhook) bool {
	return c.selects == nil || c.selects(phase, webhook, c.Final, &c.Outcome)
}

func (c *chain) callMutator(ctx context.Context, webhook *dispatch.Webhook, again bool) (changed bool, err error) {
	req := c.Final.WithObject(c.Final.Object)
	sent := req.Object
	c.setObject(sent.Clone()) // copies of an unedited document cost nothing
	c.defaulted = nil
	result, err := c.send(ctx, dispatch.Mutate, webhook, req, again)
	if result == nil || c.stopped() || req.Object.Equal(c.Final.Object) {
		if result != nil && req.Object == sent && sent.Edits() == 0 {
			c.setObject(sent) // so that what the webhook has read is not decoded again
		}
		return false, err
	}
	if req.Object != sent { // it was not edited but replaced, as after a call over HTTP
		c.object.Defaulted = false
	}
	if c.setObject(req.Object); c.defaulted != nil {
		c.run(defaulting(c.defaulted))
	} else if c.schema != nil {
		c.run(defaulting(c.schema.Defaulted(req.Object)))
	}
	c.run(builtin.Decoding()...)
	names := make([]string, len(result.Changed))
	for i, rule := range result.Changed {
		names[i] = dispatch.RuleName(webhook.Name, rule)
	}
	c.Changed = merge(c.Changed, names...)
	return true, nil
}

func (c *chain) validate(ctx context.Context) error {
	for _, webhook := range c.webhooks {
		if !c.selected(dispatch.Validate, webhook) {
			continue
		}
		c.Validators = append(c.Validators, webhook.Name)
		req := c.Final.Resent() // validators only read, so they can share what is decoded of the object
		req.OldObject = req.OldObject.Clone()
		if _, err := c.send(ctx, dispatch.Validate, webhook, req, false); err != nil {
			return err
		}
	}
	return nil
}

// send calls a webhook. A call that fails has no result, and leaves a finding as the failure policy says.
func (c *chain) send(ctx context.Context, phase dispatch.Phase, webhook *dispatch.Webhook, req *review.Request, again bool) (*dispatch.Result, error) {
	limited, cancel := c.limit(ctx, webhook)
	defer cancel()
	result, err := c.call(limited, phase, webhook.Name, req, c.options)
	if err == nil {
		c.record(phase, again, result)
		return result, nil
	}

	failure, failed := errors.AsType[*dispatch.HandlerError](err)
	ignored := webhook.FailurePolicy == registration.Ignore
	if !failed || ctx.Err() != nil || c.foreseeing && !ignored {
		return nil, err
	}
	f := dispatch.Finding{Webhook: failure.Webhook, Rule: failure.Rule, Message: "failed: " + failure.Err.Error(), Advice: "failurePolicy is Fail"}
	if ignored {
		f.Action, f.Advice = dispatch.Warn, "failurePolicy is Ignore, so the whole webhook was skipped"
	}
	c.record(phase, again, resultWith(f))
	return nil, nil
}

// limit gives a call its time. Within a review, a slow webhook that fails open must leave time for the verdict.
func (c *chain) limit(ctx context.Context, webhook *dispatch.Webhook) (context.Context, context.CancelFunc) {
	if c.foreseeing && webhook.FailurePolicy != registration.Ignore {
		return ctx, func() {}
	}
	timeout := time.Duration(cmp.Or(webhook.TimeoutSeconds, hooklimit.DefaultTimeoutSeconds)) * time.Second
	if end, ok := ctx.Deadline(); ok && c.foreseeing {
		timeout = min(timeout, time.Until(end)/2)
	}
	return context.WithTimeout(ctx, timeout)
}

// resultWith makes a result of findings that are all of one rule.
func resultWith(findings ...dispatch.Finding) *dispatch.Result {
	return &dispatch.Result{Findings: findings, Steps: []dispatch.Step{{Webhook: findings[0].Webhook, Rule: findings[0].Rule, Findings: findings}}}
}

func (c *chain) record(phase dispatch.Phase, again bool, result *dispatch.Result) {
	if c.Findings = merge(c.Findings, result.Findings...); !c.options.Trace {
		return
	}
	for _, step := range result.Steps {
		c.Events = append(c.Events, Event{Step: step, Phase: phase, Reinvoked: again, Edits: c.object.Edits})
	}
}
