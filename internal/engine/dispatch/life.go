package dispatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/patch"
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
	// tookBack says that an edit has been taken back, so that counting edits no longer shows a change.
	tookBack bool
}

func (c *Call) limits() *limits {
	l := &c.life
	if !l.known {
		l.known, l.owner = true, ownership.GuardFor(c.Request, l.sent, c.table.workloads, c.Owners)
		if c.Operation == target.Update && c.Subresource == "" {
			l.fixed = fixed.Of(c.Kind.Group, c.Kind.Kind)
		}
	}
	return l
}

// Limit takes back the running route's edits to a version of the object, where they would hold up its
// deletion, be refused for a fixed field, or harm a controller. It returns the findings for the last.
func (c *Call) Limit(ctx context.Context, object *patch.Document) (findings []Finding, err error) {
	l, edits := c.limits(), object.Edits()
	defer func() { l.tookBack = l.tookBack || object.Edits() != edits }()
	update := fixed.Update{Kind: c.Kind, Stored: c.OldObject, Sent: l.sent, Now: object}
	if c.Deleting() {
		update.KeepToChanges()
	}
	edited, err := update.Keep(l.fixed, cmp.Or(l.restored, l.sent), fixed.Restorer{Overwrites: c.entry.route.Overwrites})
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
	if podview.IsWorkload(c.Request) {
		for _, harm := range ownership.KeepTemplateSelected(c.Request, object, l.sent) {
			findings = append(findings, c.Defeated(ctx, harm.Path))
		}
	}
	return findings, err
}

// Defeated is the finding for a label that a workload's selector keeps from a mutation. It refuses
// only a new workload of a user's, since a selector cannot change.
func (c *Call) Defeated(ctx context.Context, label []string) Finding {
	f := Finding{Field: fieldOf(label), Message: ownership.Defeats + ": take the label out of the selector"}
	if c.Operation != target.Create || c.limits().owner.HasOwner(ctx) {
		f.Action, f.Message = Warn, ownership.Defeats+", so it is left as it is"
	}
	return f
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
