package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// Options say how a request is run.
type Options struct {
	// Enforce treats warn and audit rules as enforced.
	Enforce bool
	// AsWritten judges a template without what its Pods will be given.
	AsWritten bool
	// Trace fills in Result.Steps.
	Trace bool
	// Predicted says that nobody has sent the request. It is for the Pod that a template will
	// become, or for an update that changes nothing.
	Predicted bool
	// Offline says that no API server waits for the answer, although one may once have sent the request.
	Offline bool
	// Predictor answers [Call.FuturePod] and [Call.MutatedOldObject].
	Predictor Predictor
	// Cluster has the other objects that routes have said they need.
	Cluster lookup.Source
	// Memory counts what routes hold of them. If it is nil, the run has its own.
	Memory *lookup.Memory
	// Owners, if set, reads the controllers of objects.
	Owners ownership.Reader
	// Authorizer answers [Ask].
	Authorizer access.Authorizer
	// Auditing, if set, says that the request stands for a stored object. It is told which
	// exceptions spare that object something.
	Auditing *Exemptions
}

// A HandlerError is a handler's error or panic.
type HandlerError struct {
	Webhook, Rule string
	// Err may quote the object, so it is for the requester and not for a log.
	Err error
	// Stack is set after a panic.
	Stack []byte
}

func (e *HandlerError) Error() string { return fmt.Sprintf("%s failed: %v", e.Rule, e.Err) }

func (e *HandlerError) Unwrap() error { return e.Err }

// Run takes a request through one phase of the named webhook, or of every webhook
// if the name is empty. Mutators edit req.Object. The result is never nil; an error
// is a *HandlerError.
func (t *Table) Run(ctx context.Context, phase Phase, webhook string, req *review.Request, options Options) (*Result, error) {
	var guarded *Result
	if phase == Mutate && (t.guardsOnly || t.annotates && webhook == "") {
		guarded = GuardChangedBy(req, options.Trace)
	}
	if t.guardsOnly || guarded != nil && guarded.Denied() {
		return cmp.Or(guarded, &Result{}), nil
	}
	result, err := t.run(ctx, phase, req, options, func(w *Webhook) bool { return webhook == "" || w.Name == webhook })
	if guarded != nil {
		result.Target, result.Changed, result.Steps = cmp.Or(result.Target, guarded.Target), append(guarded.Changed, result.Changed...), append(guarded.Steps, result.Steps...)
	}
	return result, err
}

// MutatorsBeside lists, in order, the webhooks that have a mutator for the request and
// cover its namespace if the given one does.
func (t *Table) MutatorsBeside(webhook *Webhook, req *review.Request) []*Webhook {
	routes, _ := t.match(Mutate, req, func(other *Webhook) bool { return webhook.surelyCalledWith(other, req.Namespace) })
	var webhooks []*Webhook
	for i, e := range routes {
		if i == 0 || e.webhook != routes[i-1].webhook {
			webhooks = append(webhooks, e.webhook)
		}
	}
	return webhooks
}

func (t *Table) run(ctx context.Context, phase Phase, req *review.Request, options Options, wanted func(*Webhook) bool) (*Result, error) {
	c := &Call{Request: req, Options: options, table: t}
	c.Memory = cmp.Or(c.Memory, &c.ownMemory)
	var routes []row
	routes, c.result.Target = t.match(phase, req, wanted)
	if len(routes) > 0 {
		c.life.sent = req.Object
		if phase == Mutate {
			c.life.sent = req.Object.Clone()
		}
	}
	c.views = c.firstView[:0]
	c.prepareViews(phase, routes)
	defer func() { c.result.Changed = distinct(c.result.Changed) }()
	for i := range routes {
		if err := c.invoke(ctx, &routes[i]); err != nil {
			return &c.result, err
		}
	}
	err := c.settle(ctx, routes)
	c.keepTemplatesSelected(ctx)
	c.annotate()
	return &c.result, err
}

func (c *Call) invoke(ctx context.Context, e *row) error {
	c.lookups, c.spared, c.passedOver = nil, nil, nil
	found, edits := len(c.result.Findings), c.Object.Edits()
	var before []byte
	if e.route.Phase == Mutate && (c.Trace || c.life.tookBack) {
		before = c.Object.JSON()
	}
	var unchanged *patch.Document
	if c.annotates(e) {
		unchanged = c.Object.Clone() // an edit that is taken back still counts as one, but must not be named
	}
	if err := c.handleViews(ctx, *e); err != nil {
		return err
	}
	if unchanged != nil && c.Object.Edits() != edits && !c.Object.Equal(unchanged) {
		c.changedBy = append(c.changedBy, RuleName(e.webhook.Name, e.route.Name))
	}
	if c.repeating {
		found = c.supersede(found)
	}
	if before == nil && c.life.tookBack && c.history.edits == 0 {
		before = c.life.sent.JSON()
	}
	edited := c.Object.Edits() != edits && (before == nil || !bytes.Equal(before, c.Object.JSON()))
	c.history.note(e, edited)
	if edited {
		if c.result.Changed == nil {
			c.result.Changed = make([]string, 0, 4) // one seldom comes alone
		}
		c.result.Changed = append(c.result.Changed, e.route.Name)
	}
	if c.Trace {
		c.addStep(c.result.Findings[found:], edited, before)
	}
	return nil
}

// addStep traces the run that has just ended, unless it was a repeat that brought nothing new.
func (c *Call) addStep(findings []Finding, edited bool, before []byte) {
	if c.repeating && !edited && len(findings) == 0 {
		return
	}
	step := Step{Webhook: c.running.webhook.Name, Rule: c.running.route.Name, Skipped: c.skipped, Lookups: c.lookups, Spared: c.spared, PassedOver: c.passedOver, Findings: slices.Clone(findings)}
	if edited {
		step.Before, step.After = before, c.Object.JSON()
	}
	c.result.Steps = append(c.result.Steps, step)
}

func (c *Call) handle(ctx context.Context) (failure error) {
	fail := func(err error, stack []byte) {
		failure = &HandlerError{Webhook: c.running.webhook.Name, Rule: c.running.route.Name, Err: err, Stack: stack}
	}
	defer func() {
		if cause := recover(); cause != nil {
			fail(fmt.Errorf("panic: %v", cause), debug.Stack())
		}
	}()
	err, edits, used := ctx.Err(), c.Object.Edits(), c.Memory.Used
	if err == nil {
		err = c.running.route.Handle(c.asking(ctx), c)
	}
	c.Memory.Used = used
	if err == nil && c.running.route.Phase == Mutate && c.Object.Edits() != edits {
		var findings []Finding
		findings, err = c.Limit(ctx, c.Object)
		for _, f := range findings {
			c.Report(f)
		}
	}
	if err != nil {
		fail(err, nil)
	}
	return failure
}
