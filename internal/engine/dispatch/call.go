package dispatch

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// A Call is a request on its way through the routes, as a handler sees it.
type Call struct {
	*review.Request
	Options
	// Guard is set in the mutating phase.
	Guard podview.Guard
	// Restorer, which the running route may set, says how its edit to a fixed field gives way to the stored value.
	Restorer fixed.Restorer
	// Written counts the bytes that rules have written in this call. Its routes share it.
	Written int

	table     *Table
	views     []view
	firstView [1]view
	running   row
	result    Result
	history   history
	life      limits
	repeating bool
	shrinking *bool
	ownMemory lookup.Memory
	// said has the findings by webhook and rule, while routes are repeated.
	said    map[[2]string][]Finding
	skipped string
	lookups []string
	spared  []string
	// passedOver says why the running route did not apply to some of several templates.
	passedOver []string
	// changedBy has the names that a new Pod is to get.
	changedBy   []string
	futures     map[future]*patch.Document
	futureBytes int
	olds        map[*Webhook]*patch.Document
	// shared has a pointer for each type that [Shared] was asked for.
	shared []any
}

// Shared returns the value of a type that the routes of one call share. It starts at zero.
func Shared[T any](c *Call) *T {
	for _, value := range c.shared {
		if found, ok := value.(*T); ok {
			return found
		}
	}
	made := new(T)
	c.shared = append(c.shared, made)
	return made
}

// A future is a template's Pod, as one webhook foresees it.
type future struct {
	webhook  *Webhook
	template *review.Request
}

// Rehearsed reports that the running route must take the request for a dry run, whatever that says itself.
func (c *Call) Rehearsed() bool { return c.Predicted || c.Offline && c.running.webhook.SideEffects }

// Report records a finding of the running route.
func (c *Call) Report(f Finding) {
	f.Webhook, f.Rule = c.running.webhook.Name, c.running.route.Name
	if f.Action == Deny && c.Operation == target.Delete && c.User() == wellknown.NamespaceController {
		remedy := SpareNamespaceController
		if c.running.route.GoHandler {
			remedy = "have the handler admit the user " + wellknown.NamespaceController
		}
		f.Message += "; the namespace cannot be deleted until this object can: mend the object, or " + remedy
	}
	c.result.Findings = append(c.result.Findings, f)
}

// SpareNamespaceController is the remedy for a rule that keeps a namespace from being deleted.
const SpareNamespaceController = `give the rule except: [{users: ["` + wellknown.NamespaceController + `"]}]`

// Reported counts the findings so far, of every route.
func (c *Call) Reported() int { return len(c.result.Findings) }

// Annotate adds an audit annotation.
func (c *Call) Annotate(key, value string) {
	if c.result.Annotations == nil {
		c.result.Annotations = map[string]string{}
	}
	c.result.Annotations[key] = value
}

// Skip tells a trace why the running route did not apply.
func (c *Call) Skip(reason string) { c.skipped = reason }

// LookedUp tells a trace of a look-up by the running route.
func (c *Call) LookedUp(text string) { c.lookups = noted(c.lookups, text) }

// Spared tells a trace of a part of the object that the running route left out.
func (c *Call) Spared(text string) { c.spared = noted(c.spared, text) }

// mostNotes keeps a rule that has a note for each item from burying a trace.
const mostNotes = 20

func noted(notes []string, text string) []string {
	switch {
	case len(notes) > mostNotes || slices.Contains(notes, text):
		return notes
	case len(notes) == mostNotes:
		text = "and more, which are not listed"
	}
	return append(notes, text)
}

// A Predictor knows what the API server would do with a request that it has not sent.
// The webhook is the one that asks.
type Predictor interface {
	// FuturePod returns the Pod that a workload's template will become, or nil if there is
	// no template. The findings are warnings for the workload's author.
	FuturePod(ctx context.Context, webhook *Webhook, workload *review.Request, options Options) (*patch.Document, []Finding, error)
	// MutatedOldObject returns the old object as an update that changed nothing would leave it.
	MutatedOldObject(ctx context.Context, webhook *Webhook, update *review.Request, options Options) (*patch.Document, error)
}

// FuturePod returns the Pod that the request's template will become, or nil if
// there is no template.
func (c *Call) FuturePod(ctx context.Context) (*patch.Document, error) {
	key := future{c.running.webhook, c.Request}
	if pod, ok := c.futures[key]; ok {
		return pod, nil
	}
	pod, warnings, err := c.Predictor.FuturePod(ctx, key.webhook, c.Request, c.Options)
	if err != nil {
		return nil, err
	}
	c.keepFuture(key, pod)
	earlier := c.result.Findings
	for _, f := range warnings {
		if !slices.Contains(earlier, f) {
			c.result.Findings = append(c.result.Findings, f)
		}
	}
	return pod, nil
}

// mostFutureBytes bounds the Pods of several templates, each of which mutations can make far larger
// than its text. Those beyond it are predicted again for each route, within the review's time.
const mostFutureBytes = 3 << 20

func (c *Call) keepFuture(key future, pod *patch.Document) {
	if podview.HasSeveral(c.Request) {
		if c.futureBytes += len(pod.JSON()); c.futureBytes > mostFutureBytes {
			return
		}
	}
	if c.futures == nil {
		c.futures = map[future]*patch.Document{}
	}
	c.futures[key] = pod
}

// MutatedOldObject returns the old object as an update that changed nothing would leave it.
func (c *Call) MutatedOldObject(ctx context.Context) (*patch.Document, error) {
	webhook := c.running.webhook
	if old, ok := c.olds[webhook]; ok {
		return old, nil
	}
	old, err := c.Predictor.MutatedOldObject(ctx, webhook, c.Request, c.Options)
	if err != nil {
		return nil, err
	}
	if old.Equal(c.OldObject) {
		old = c.OldObject // so that what is decoded of it is held once
	}
	if c.olds == nil {
		c.olds = map[*Webhook]*patch.Document{}
	}
	c.olds[webhook] = old
	return old, nil
}
