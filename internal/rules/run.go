package rules

import (
	"context"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/patch"
)

func (s *scope) run() {
	if s.selects() {
		s.rule.verb.apply(s)
	}
}

func (r *rule) validate(ctx context.Context, call *dispatch.Call) error {
	s := r.newScope(ctx, call, call.Subject())
	s.predict = podview.IsWorkload(call.Kind) && call.Operation != target.Delete
	s.run()
	s.excuseOld()
	if len(r.immutable) > 0 && call.Operation == target.Update {
		s.violations = append(s.violations, r.changesToImmutable(ctx, call)...)
	}
	if len(s.violations) == 0 {
		call.Skip(s.skipped)
	}
	return s.publish()
}

func (r *rule) mutate(ctx context.Context, call *dispatch.Call) error {
	if call.Subresource == "" && call.OldObject.Get("metadata", "deletionTimestamp").Kind() > patch.Null {
		call.Skip("an object that is being deleted is left alone")
		return nil
	}
	s, err := r.edit(ctx, call, call.Object, dispatch.Deny)
	if err != nil {
		return err
	}
	s.excuseOld()
	for action, met := range s.others {
		if !met {
			continue
		}
		preview, err := r.edit(ctx, call, call.Object.Clone(), dispatch.Action(action))
		if err != nil {
			return err
		}
		preview.reportChanges(dispatch.Action(action))
		s.violations = append(s.violations, preview.violations...)
	}
	return s.publish()
}

// edit applies the rule to object, where its action is the one given.
func (r *rule) edit(ctx context.Context, call *dispatch.Call, object *patch.Document, action dispatch.Action) (*scope, error) {
	s := r.newScope(ctx, call, object)
	s.only = &action
	edits := object.Edits()
	err := call.Guard.Edit(object, func(draft *patch.Document) error {
		s.object = draft
		s.run()
		return s.err
	})
	s.object = object
	if restriction := call.Guard.Restriction(); restriction != "" && (r.podRule || r.specOnly) {
		s.violations = nil // a value that is missing for an edit that would be dropped is no fault
		if s.skipped == "" {
			s.skipped = restriction
		}
	}
	if object.Edits() == edits {
		call.Skip(s.skipped)
	}
	return s, err
}

// reportChanges says what a pass did to its copy of the object.
func (s *scope) reportChanges(action dispatch.Action) {
	text := s.object.Patch()
	if text == nil {
		return
	}
	operations, err := patch.Parse(text)
	if err != nil {
		s.err = err
		return
	}
	s.action = action
	original := s.call.Object.Clone()
	for _, operation := range operations.Items() {
		place, message := fieldpath.AtPointer(s.object, operation.Get("path").Text()), "would be added"
		switch value := operation.Get("value"); {
		case operation.Get("op").Text() == "remove":
			place, message = fieldpath.AtPointer(original, operation.Get("path").Text()), "would be removed"
		case value.Kind() > patch.Null && value.Kind() < patch.Array:
			message = "would be set to " + s.show(value)
		case !s.isSecret():
			message = "would be set to " + shorten(string(value.JSON()))
		}
		s.report(place, violation{message: message})
	}
}
