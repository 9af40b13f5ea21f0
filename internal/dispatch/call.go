package dispatch

import (
	"context"
	"slices"
	"strings"

	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/review"
	"github.com/usher/usher/patch"
)

// A Call is a request on its way through the routes, as a handler sees it.
type Call struct {
	*review.Request
	Options
	// Guard is set in the mutating phase.
	Guard podview.Guard

	table     *Table
	entry     entry
	result    Result
	repeating bool
	skipped   string
	futures   map[*Webhook]*patch.Document
	olds      map[*Webhook]*patch.Document
}

// Report records a finding of the running route.
func (c *Call) Report(f Finding) {
	f.Webhook, f.Rule = c.entry.webhook.Name, c.entry.route.Name
	c.result.Findings = append(c.result.Findings, f)
}

// Annotate adds an audit annotation.
func (c *Call) Annotate(key, value string) {
	if c.result.Annotations == nil {
		c.result.Annotations = map[string]string{}
	}
	c.result.Annotations[key] = value
}

// Skip tells a trace why the running route did not apply.
func (c *Call) Skip(reason string) { c.skipped = reason }

// FuturePod returns the Pod that the request's template will become, or nil if
// there is no template.
func (c *Call) FuturePod(ctx context.Context) (*patch.Document, error) {
	webhook := c.entry.webhook
	if pod, ok := c.futures[webhook]; ok {
		return pod, nil
	}
	options := c.Options
	options.Trace = false
	future, err := c.table.Predict(ctx, webhook.Name, c.Request, options)
	if err != nil {
		return nil, err
	}
	if c.futures == nil {
		c.futures = map[*Webhook]*patch.Document{}
	}
	c.futures[webhook] = future.Pod
	// Only a warning: the controller may yet add the value that a mutation lacks.
	template, _ := podview.Path(c.Kind.Group, c.Kind.Kind)
	for _, f := range future.Result.Findings {
		if f.Action == Deny {
			f.Action, f.Message = Warn, "its Pods will be refused: "+f.Message
			f.Field = strings.TrimSuffix(strings.Join(template, ".")+"."+f.Field, ".")
			if !slices.Contains(c.result.Findings, f) {
				c.result.Findings = append(c.result.Findings, f)
			}
		}
	}
	return future.Pod, nil
}

// MutatedOldObject returns the old object as an update that changed nothing would leave it.
func (c *Call) MutatedOldObject(ctx context.Context) (*patch.Document, error) {
	webhook := c.entry.webhook
	if old, ok := c.olds[webhook]; ok {
		return old, nil
	}
	idle, options := *c.Request, c.Options
	idle.Object, options.Trace = c.OldObject.Clone(), false
	if _, err := c.table.run(ctx, Mutate, &idle, options, webhook.surelyCalledWith); err != nil {
		return nil, err
	}
	if c.olds == nil {
		c.olds = map[*Webhook]*patch.Document{}
	}
	c.olds[webhook] = idle.Object
	return idle.Object, nil
}

// A Prediction is the way from a workload's template to its Pods.
type Prediction struct {
	// Created is the Pod as its controller sends it, and Defaulted the same with
	// requests taken from limits. Both are JSON, and only there in a trace.
	Created, Defaulted []byte
	// Result is that of the Pod's mutation.
	Result Result
	// Pod is what validators will see. It is nil if the object has no template.
	Pod *patch.Document
}

// Predict plays the creation of a workload's Pod. The server cannot see a namespace's
// labels, so it counts on the mutators of only those webhooks that are sure to be
// called wherever the named one is. An empty name counts on all.
func (t *Table) Predict(ctx context.Context, webhook string, workload *review.Request, options Options) (*Prediction, error) {
	req, err := podview.Creation(workload)
	if err != nil || req == nil {
		return &Prediction{}, err
	}
	p := &Prediction{Pod: req.Object}
	if options.AsWritten {
		return p, nil
	}
	if options.Trace {
		p.Created = p.Pod.JSON()
	}
	podview.DefaultRequests(p.Pod)
	if options.Trace {
		p.Defaulted = p.Pod.JSON()
	}
	result, err := t.run(ctx, Mutate, req, options, t.byName[webhook].surelyCalledWith)
	p.Result = *result
	podview.DefaultRequests(p.Pod)
	return p, err
}
