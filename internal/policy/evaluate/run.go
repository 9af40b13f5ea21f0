package evaluate

import (
	"context"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// Run runs the rule, for a review or for an audit.
func (r *Rule) Run(ctx context.Context, call *dispatch.Call) error {
	switch {
	case call.Auditing == nil:
	case r.auditObstacle != "" && !call.Predicted: // a predicted Pod has its controller as the user
		return nil
	case call.OverLimit == "":
		r.noteExemptions(ctx, call)
	}
	if r.Mutates {
		return r.mutate(ctx, call)
	}
	return r.validate(ctx, call)
}

func (r *Rule) validate(ctx context.Context, call *dispatch.Call) error {
	p := r.newPass(ctx, call, call.Subject())
	if call.OverLimit != "" {
		p.refuseUnread()
		return nil
	}
	p.predict = podview.IsWorkload(call.Request) && call.Operation != target.Delete
	p.run()
	if p.lookupMetLines && len(p.violations) == 0 {
		p.selection, p.memos, p.visitsLeft, p.lookupAcrossLines = selection{}, nil, maxVisits, true
		p.run()
	}
	p.reportChangesToFrozen()
	p.tolerate()
	if len(p.violations) == 0 {
		call.Skip(p.skipped)
	}
	return p.publish()
}

// refuseUnread answers for an object that is too large to be judged.
func (p *pass) refuseUnread() {
	if _, selects := p.selectsObject(); selects && p.whole.action == terms.Enforce {
		p.call.Report(dispatch.Finding{Message: p.call.OverLimit})
	}
}

func (r *Rule) mutate(ctx context.Context, call *dispatch.Call) error {
	switch {
	case call.OverLimit != "":
		r.newPass(ctx, call, call.Subject()).refuseUnread()
		return nil
	case call.Deleting() && call.Change() != review.Anything:
		call.Skip("an object that is being deleted is left alone, but for what an update changes")
		return nil
	case !r.AboutLettingGo && call.Change() == review.LettingGo:
		// With an edit in it, a check could no longer tell this update from any other.
		call.Skip("an update that only lets go of an object is left alone")
		return nil
	}
	edits := call.Object.Edits()
	call.Restorer = r.restorer
	p := r.edit(ctx, call, call.Object, terms.Enforce)
	if call.Object.Edits() == edits {
		call.Skip(p.skipped)
	} else {
		call.Written += p.written
	}
	p.tolerate()
	for _, action := range [...]terms.Action{terms.Warn, terms.Audit} {
		if p.err == nil && p.selected[action] {
			preview := r.edit(ctx, call, call.Object.Clone(), action)
			_, err := call.Limit(ctx, preview.object)
			preview.check(err)
			preview.reportChanges(action)
			p.violations, p.err = append(p.violations, preview.violations...), preview.err
		}
	}
	return p.publish()
}

// edit applies the rule to object, where its action is the one given.
func (r *Rule) edit(ctx context.Context, call *dispatch.Call, object *patch.Document, action terms.Action) *pass {
	p := r.newPass(ctx, call, object)
	p.check(r.guarded(call.Guard, object, func(draft *patch.Document) error {
		p.object = draft
		selects := p.selectAll()
		if action != terms.Enforce {
			p.violations = nil // the first pass has reported what went wrong in selecting
		}
		if selects && p.keepOnly(action) {
			p.apply()
		}
		return p.err
	}))
	p.object = object
	if restriction := call.Guard.Restriction(); restriction != "" && (r.AboutPods || r.WritesOnlySpec) {
		p.violations = nil // a value that is missing for an edit that would be dropped is no fault
		if p.skipped == "" {
			p.skipped = restriction
		}
	}
	return p
}

func (r *Rule) guarded(guard podview.Guard, object *patch.Document, edit func(*patch.Document) error) error {
	guard = guard.Restoring(r.restorer)
	if r.Yields {
		guard = guard.Yielding()
	}
	if r.WritesFromPod {
		guard = guard.PodOnly()
	}
	if r.WritesOnlyMetadata {
		return guard.EditMetadata(object, r.WritesPod, edit)
	}
	return guard.Edit(object, edit)
}

// reportChanges says what a pass did to its copy of the object.
func (p *pass) reportChanges(action terms.Action) {
	text := p.object.Patch()
	if text == nil {
		return
	}
	at := &binding{action: action}
	operations, err := patch.Parse(text)
	// The patch is too long to read back, or even its paths could give away a hidden value.
	if err != nil || p.rule.CopiesHidden || p.rule.ComputesNames && p.isSecret() {
		p.report(at, fault{message: "would be changed"})
		return
	}
	original := p.call.Object.Clone()
	for _, operation := range operations.Items() {
		pointer, value := operation.Get("path").Text(), operation.Get("value")
		f := fault{site: site{Place: fieldpath.AtPointer(p.object, pointer)}, message: "would be added"}
		switch {
		case operation.Get("op").Text() == "remove":
			f.Place, f.message = fieldpath.AtPointer(original, pointer), "would be removed"
		case value.IsScalar():
			f.message = "would be set to " + p.show(nil, value)
		case !p.isSecret():
			f.message = "would be set to " + shorten(string(value.JSON()))
		}
		p.report(at, f)
	}
}
