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
	// unselected has the labels by whose edits a template has left its selector at some time.
	unselected []unselected
	// tookBack says that an edit has been taken back, so that counting edits no longer shows a change.
	tookBack bool
}

// unselected is a label of a template, and the first route by whose edit that left the selector.
type unselected struct {
	template *review.Request
	label    []string
	by       row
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
// deletion, write Usher's own annotation, be refused for a fixed field, or harm a controller. It returns the findings for the last.
func (c *Call) Limit(ctx context.Context, object *patch.Document) (findings []Finding, err error) {
	l, edits := c.limits(), object.Edits()
	defer func() { l.tookBack = l.tookBack || object.Edits() != edits }()
	update := fixed.Update{Kind: c.Kind, Stored: c.OldObject, Sent: l.sent, Now: object}
	if c.Deleting() {
		update.KeepToChanges()
	}
	if c.table.annotates && canWriteChangedBy(c.Request) {
		fixed.Revert(object, l.sent, changedByField()...)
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
	if object == c.Object {
		c.noteUnselected()
	}
	return findings, err
}

func (c *Call) noteUnselected() {
	note := func(template *review.Request) {
		for _, label := range ownership.Unselected(template, c.Object, c.life.sent) {
			if !slices.ContainsFunc(c.life.unselected, func(u unselected) bool { return u.template == template && slices.Equal(u.label, label) }) {
				c.life.unselected = append(c.life.unselected, unselected{template, label, c.running})
			}
		}
	}
	if several := c.viewFor(c.running).several; several != nil && c.Template == nil {
		for _, v := range several.present {
			note(v.request)
		}
	} else if podview.IsWorkload(c.Request) {
		note(c.Request)
	}
}

// keepTemplatesSelected takes back the edits by which a template has left its own selector. That is known only
// after the last route, since a later one may write the label again, or the selector.
func (c *Call) keepTemplatesSelected(ctx context.Context) {
	for _, u := range c.life.unselected {
		if !slices.ContainsFunc(ownership.Unselected(u.template, c.Object, c.life.sent), func(label []string) bool { return slices.Equal(label, u.label) }) {
			continue
		}
		var before []byte
		if c.Trace {
			before = c.Object.JSON()
		}
		if fixed.Revert(podview.At(c.Object, u.template), podview.At(c.life.sent, u.template), u.label...) {
			c.enter(u.by, view{request: u.template})
			if c.Report(c.Defeated(ctx, u.label)); c.Trace {
				c.addStep(c.result.Findings[c.Reported()-1:], true, before)
			}
		}
	}
}

// Defeated is the finding for a template's label that a workload's selector keeps from a mutation. It refuses
// only a selector that a user is writing, since most cannot change.
func (c *Call) Defeated(ctx context.Context, label []string) Finding {
	const defeats = "would be changed, but the selector depends on it"
	field := podview.FieldIn(c.Request, fieldOf(label))
	stored := c.OldObject != nil && ownership.SelectorIn(c.Object, c.Request).Equal(ownership.SelectorIn(c.OldObject, c.Request))
	if stored || c.limits().owner.HasOwner(ctx) {
		return Finding{Field: field, Action: Warn, Message: defeats + ", so it is left as it is"}
	}
	return Finding{Field: field, Message: defeats + ": take the label out of the selector"}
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
