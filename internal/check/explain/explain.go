// Package explain tells an object's journey through admission, step by step.
package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/check/apiserver"
	"github.com/usher/usher/internal/check/redact"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/target"
	"github.com/usher/usher/internal/textdiff"
	"github.com/usher/usher/internal/yamldoc"
)

// Journey explains an outcome that was traced, from this table with these options.
func Journey(ctx context.Context, table *dispatch.Table, options dispatch.Options, o *apiserver.Outcome) ([]report.Stage, error) {
	options.Trace = false
	j := &journey{table: table, options: options}
	j.submitted(o)
	j.mutations(o, "")
	if o.Pod != nil {
		j.stages = append(j.stages, report.Stage{
			Title:  "The Pod it will become, as its controller submits it",
			Object: j.yaml(o.Pod.Request.Object.JSON(), nil),
		})
		j.mutations(o.Pod, "Pod: ")
	}
	if o.Validated {
		j.seen(ctx, o)
		j.notes("Validation", verdicts(o.Events, j.rescues(ctx, o)))
	}
	if o.Pod != nil && o.Pod.Validated {
		podOnly := slices.DeleteFunc(slices.Clone(o.Pod.Events), func(e apiserver.Event) bool {
			return slices.ContainsFunc(o.Events, func(own apiserver.Event) bool { return name(own) == name(e) && own.Skipped == e.Skipped })
		})
		j.notes("Pod: Validation, when the controller creates it", verdicts(podOnly, j.rescues(ctx, o.Pod)))
	}
	j.notCalled(o)
	return j.stages, j.err
}

type journey struct {
	table   *dispatch.Table
	options dispatch.Options
	stages  []report.Stage
	err     error
}

func (j *journey) failed(err error) bool {
	j.err = errors.Join(j.err, err)
	return err != nil
}

func (j *journey) yaml(object, earlier []byte) string {
	shown, err := redact.Secret(object, earlier)
	if j.failed(err) {
		return ""
	}
	text, err := yamldoc.FromJSON(shown)
	j.failed(err)
	return string(text)
}

func (j *journey) diff(before, after []byte) string {
	return textdiff.Diff(j.yaml(before, nil), j.yaml(after, before))
}

// notes adds a stage of notes alone, if there are any.
func (j *journey) notes(title string, notes []string) {
	if len(notes) > 0 {
		j.stages = append(j.stages, report.Stage{Title: title, Notes: notes})
	}
}

func (j *journey) submitted(o *apiserver.Outcome) {
	req := o.Request
	stage := report.Stage{Title: "As submitted by " + req.User(), Object: j.yaml(req.Subject().JSON(), nil)}
	if req.Operation == target.Delete {
		stage.Title = "As stored, to be deleted by " + req.User()
	}
	if o.Assumed {
		stage.Notes = []string{"The input has no Namespace " + req.Namespace + ", so it counts as selected."}
	}
	j.stages = append(j.stages, stage)
	if req.Operation == target.Update {
		stage = report.Stage{Title: "What this changes in the stored object", Diff: j.diff(req.OldObject.JSON(), req.Object.JSON())}
		if stage.Diff == "" {
			stage.Notes = []string{"Nothing."}
		}
		j.stages = append(j.stages, stage)
	}
}

// mutations gives each change a stage, and the rules that made none a last one.
func (j *journey) mutations(o *apiserver.Outcome, prefix string) {
	var idle []string
	for _, e := range o.Events {
		switch {
		case e.Phase != dispatch.Mutate:
		case e.After != nil:
			j.stages = append(j.stages, report.Stage{Title: prefix + title(e), Diff: j.diff(e.Before, e.After), Notes: findings(e)})
		case len(e.Findings) > 0:
			idle = append(idle, findings(e)...)
		case e.Reinvoked || changed(o, e):
		case e.Skipped != "":
			idle = append(idle, name(e)+": did not apply: "+e.Skipped)
		default:
			idle = append(idle, name(e)+": found nothing to change")
		}
	}
	j.notes(prefix+"Mutations that changed nothing", idle)
}

func changed(o *apiserver.Outcome, e apiserver.Event) bool {
	return slices.ContainsFunc(o.Events, func(other apiserver.Event) bool { return other.After != nil && name(other) == name(e) })
}

func name(e apiserver.Event) string { return apiserver.RuleName(e.Webhook, e.Rule) }

func title(e apiserver.Event) string {
	switch {
	case e.Builtin != "":
		return "The API server " + e.Builtin
	case e.Reinvoked:
		return "Changed by " + name(e) + ", called again after a later webhook's change"
	}
	return "Changed by " + name(e)
}

func findings(e apiserver.Event) []string {
	var notes []string
	for _, f := range e.Findings {
		notes = append(notes, fmt.Sprintf("%s: %s: %s", name(e), f.Action, report.Finding{Field: f.Field, Message: f.Message}.Text()))
	}
	return notes
}

// seen shows the object that nobody wrote.
func (j *journey) seen(ctx context.Context, o *apiserver.Outcome) {
	if len(o.Validators) == 0 || o.Object == nil {
		return
	}
	j.final("What the validators saw", o.Request.Object.JSON(), o.Object)
	if o.Pod == nil {
		return
	}
	j.final("Pod: What the validators judged the template by", o.Pod.Request.Object.JSON(), o.Pod.Object)
	workload, pod := j.request(o, o.Object), j.request(o.Pod, o.Pod.Object)
	if j.err != nil || !o.Pod.Validated {
		return
	}
	for _, webhook := range o.Validators {
		predicted, err := j.table.Predict(ctx, webhook, workload, j.options)
		if err != nil {
			continue // a handler's failure, which is among the findings
		}
		if !predicted.Pod.Equal(pod.Object) {
			j.stages = append(j.stages, report.Stage{
				Title: "Pod: How " + webhook + " saw it instead",
				Diff:  j.diff(o.Pod.Object, predicted.Pod.JSON()),
				Notes: []string{"The server cannot see a namespace's labels, so it counts only on policies that select every namespace that this one does."},
			})
		}
	}
}

func (j *journey) final(title string, submitted, object []byte) {
	stage := report.Stage{Title: title, Object: j.yaml(object, submitted)}
	if stage.Object == j.yaml(submitted, nil) {
		stage.Object, stage.Notes = "", []string{"The same as submitted."}
	}
	j.stages = append(j.stages, stage)
}

// verdicts has a line or more for each validator.
func verdicts(events []apiserver.Event, rescues []rescue) []string {
	var notes []string
	for _, e := range events {
		if e.Phase != dispatch.Validate {
			continue
		}
		lines := append(findings(e), debts(e, rescues)...)
		switch {
		case len(lines) > 0:
			notes = append(notes, lines...)
		case e.Skipped != "":
			notes = append(notes, name(e)+": did not apply: "+e.Skipped)
		default:
			notes = append(notes, name(e)+": passed")
		}
	}
	return notes
}
