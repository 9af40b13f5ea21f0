package dispatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// limits are what holds every mutation of one request, a rule's or a Go handler's, to its object's life.
type limits struct {
	// sent is the object before any edit. The rest is looked up at the first edit.
	sent  *patch.Document
	known bool
	owner *ownership.Guard
	fixed []fixed.Field
	// restored is the object after the last edit to a fixed field, so that no route answers for an earlier one.
	restored *patch.Document
	// unselectedBy has, for a label of a template, the route by whose edit it first left the selector.
	unselectedBy map[string]row
	// tookBack says that an edit has been taken back, so that counting edits no longer shows a change.
	tookBack bool
}

func (c *Call) limits() *limits {
	l := &c.life
	if !l.known {
		l.known, l.owner = true, ownership.GuardFor(c.Request, l.sent, c.table.relations, c.Owners)
		if c.Operation == target.Update && c.Subresource == "" {
			l.fixed = fixed.Of(c.Kind.Group, c.Kind.Kind)
		}
	}
	return l
}

// Sent is the object before any edit.
func (c *Call) Sent() *patch.Document { return c.life.sent }

// Limit takes back the running route's edits to a version of the object, where they would hold up its
// deletion, be refused for a fixed field, or harm a controller. It returns the findings for the last.
func (c *Call) Limit(ctx context.Context, object *patch.Document) (findings []Finding, err error) {
	l, edits := c.limits(), object.Edits()
	defer func() { l.tookBack = l.tookBack || object.Edits() != edits }()
	update := fixed.Update{Kind: c.Kind, Stored: c.OldObject, Sent: l.sent, Now: object}
	if c.Deleting() {
		update.KeepToChanges()
	}
	edited, err := update.Keep(l.fixed, cmp.Or(l.restored, l.sent), c.Restorer)
	if edited && object == c.Object {
		l.restored = object.Clone()
	}
	for _, harm := range l.owner.Keep(ctx, object) {
		f := Finding{Field: fieldOf(harm.Path), Message: harm.Message, Action: Warn}
		if harm.Refuses {
			f.Action = Deny
		}
		findings = append(findings, f)
	}
	if c.Predicted && c.Auditing != nil {
		findings = nil // an audit would take them for a preview
	}
	if object == c.Object && podview.IsWorkload(c.Request) {
		for _, path := range ownership.Unselected(c.Request, object, l.sent) {
			if l.unselectedBy == nil {
				l.unselectedBy = map[string]row{}
			}
			if _, known := l.unselectedBy[fieldOf(path)]; !known {
				l.unselectedBy[fieldOf(path)] = c.running
			}
		}
	}
	return findings, err
}

// keepTemplatesSelected takes back the edits by which a template has left its own selector. That is known only
// after the last route, since a later one may write the label again, or the selector.
func (c *Call) keepTemplatesSelected(ctx context.Context) {
	if c.life.unselectedBy == nil {
		return
	}
	for _, v := range c.views {
		for _, path := range ownership.Unselected(v.request, c.Object, c.life.sent) {
			e, known := c.life.unselectedBy[fieldOf(path)]
			if before := c.Object.JSON(); known && fixed.Revert(c.Object, c.life.sent, path...) {
				c.enter(e)
				if c.Report(c.Defeated(ctx, path)); c.Trace {
					c.addStep(c.result.Findings[c.Reported()-1:], true, before)
				}
			}
		}
	}
}

// Defeated is the finding for a label that a workload's selector keeps from a mutation. It refuses
// only a selector that a user is writing, since most cannot change.
func (c *Call) Defeated(ctx context.Context, label []string) Finding {
	const defeats = "would be changed, but the selector depends on it"
	stored := c.OldObject != nil && ownership.SelectorIn(c.Object, c.Request).Equal(ownership.SelectorIn(c.OldObject, c.Request))
	if stored || c.limits().owner.HasOwner(ctx) {
		return Finding{Field: fieldOf(label), Action: Warn, Message: defeats + ", so it is left as it is"}
	}
	return Finding{Field: fieldOf(label), Message: defeats + ": take the label out of the selector"}
}

// WithoutOwner returns a predicted Pod as the mutations would leave it if it had no owner to keep to.
func (c *Call) WithoutOwner(ctx context.Context, creation *review.Request) (*patch.Document, error) {
	req, options := creation.WithObject(creation.Object), c.Options
	req.Workload, options.Owners, options.Predicted, options.Trace = nil, ownership.Known{}, true, false
	_, err := c.table.run(ctx, Mutate, req, options, func(w *Webhook) bool { return c.running.webhook.surelyCalledWith(w, c.Namespace) })
	return req.Object, err
}

func fieldOf(names []string) string {
	return fieldpath.Path{Steps: fieldpath.Members(names...)}.String()
}

// OwnersRead lists the kinds of owner that the webhooks' mutations may need to get.
func OwnersRead(webhooks []*Webhook) (kinds []target.Target) {
	workloads := workloadsOf(webhooks)
	for _, owned := range ownership.Kinds() {
		reads := func(r Route) bool {
			return slices.ContainsFunc(r.ReadsOwnersOf, func(t target.Target) bool { return t.Covers(owned.Group, owned.Kind) })
		}
		if !slices.ContainsFunc(webhooks, func(w *Webhook) bool { return slices.ContainsFunc(w.Routes, reads) }) {
			continue
		}
		for _, owner := range ownership.OwnersOf(owned, workloads) {
			if !slices.ContainsFunc(kinds, func(t target.Target) bool { return t.Is(owner.Group, owner.Kind) }) {
				kinds = append(kinds, owner)
			}
		}
	}
	return kinds
}

func workloadsOf(webhooks []*Webhook) (all []target.Target) {
	for _, w := range webhooks {
		all = append(all, w.Workloads...)
	}
	return all
}
