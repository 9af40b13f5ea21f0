// Package explain tells an object's journey through admission, step by step.
package explain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/redact"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/textdiff"
	"github.com/usher/usher/internal/text/yamldoc"
)

// Journey explains an outcome that was traced, from this table with these options.
func Journey(ctx context.Context, table *dispatch.Table, options dispatch.Options, o *apiserver.Outcome) ([]report.Stage, error) {
	options.Trace = false
	j := &journey{model: apiserver.Model{Table: table}, options: options}
	j.start(o)
	j.mutations(o, "")
	for _, pod := range o.Pods {
		j.stages = append(j.stages, report.Stage{
			Title:  "The Pod it will become" + from(pod) + ", as its controller submits it",
			Object: j.yaml(submitted(pod), nil),
		})
		j.mutations(pod, about(pod))
	}
	j.notes("Templates that rules passed over", passedOver(o))
	j.notes("Other objects that rules looked up", lookups(o))
	j.notes("Containers and items that exceptions spared", spared(o))
	if o.Validated {
		j.seen(ctx, o)
		j.notes("Validation", verdicts(o.Events, j.cures(ctx, o)))
	}
	for _, pod := range o.Pods {
		if !pod.Validated {
			continue
		}
		podOnly := slices.DeleteFunc(slices.Clone(pod.Events), func(e apiserver.Event) bool {
			return slices.ContainsFunc(o.Events, func(own apiserver.Event) bool { return name(own) == name(e) && own.Skipped == e.Skipped })
		})
		j.notes(about(pod)+"Validation, when the controller creates it", verdicts(podOnly, j.cures(ctx, pod)))
	}
	if judged, stored := o.Shown(builtin.InExplanation), o.Stored(builtin.InExplanation); !bytes.Equal(judged, stored) {
		j.stages = append(j.stages, report.Stage{Title: "What the CustomResourceDefinition changes once it is stored", Diff: j.diff(judged, stored)})
	}
	j.notCalled(o)
	return j.stages, j.err
}

// from names a Pod's template, if there can be several.
func from(pod *apiserver.Outcome) string {
	if pod.Template() == "" {
		return ""
	}
	return " from " + pod.Template()
}

// about starts the title of a stage for a workload's Pod.
func about(pod *apiserver.Outcome) string { return "Pod" + from(pod) + ": " }

func withPods(o *apiserver.Outcome) []*apiserver.Outcome {
	return append([]*apiserver.Outcome{o}, o.Pods...)
}

type journey struct {
	model   apiserver.Model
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

func (j *journey) start(o *apiserver.Outcome) {
	req := o.Request
	stage := report.Stage{Title: "As submitted by " + req.User(), Object: j.yaml(req.Subject().JSON(), nil)}
	if req.Operation == target.Delete {
		stage.Title = "As stored, to be deleted by " + req.User()
	}
	if o.Assumed {
		stage.Notes = []string{"The input has no Namespace " + req.Namespace + ", so it counts as selected."}
	}
	for _, webhook := range o.Conditional {
		stage.Notes = append(stage.Notes, "The matchConditions of "+webhook+" count as met. Only a cluster can evaluate them.")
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
	var idle, refusals []string
	routineLines := routine(o.Events)
	for _, e := range o.Events {
		switch {
		case e.Phase != dispatch.Mutate:
		case e.Rule == apiserver.Builtin && e.Webhook == "":
			refusals = append(refusals, findings(e)...)
		case e.Builtin != "" && e.Visibility == builtin.Routine:
			j.notes(prefix+"The API server's routine, which is not shown below", routineLines)
			routineLines = nil
		case e.After != nil:
			diff := j.diff(j.shown(e.Edits, e.Before), j.shown(e.Edits, e.After))
			j.stages = append(j.stages, report.Stage{Title: prefix + title(e), Diff: diff, Notes: findings(e)})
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
	j.notes(prefix+"Refused by the API server", refusals)
}

// lookups has each once, though a rule may run many times, and on the Pod too.
func lookups(o *apiserver.Outcome) []string {
	var lines []string
	for _, step := range withPods(o) {
		for _, e := range step.Events {
			lines = withNotes(lines, name(e), e.Lookups)
		}
	}
	return lines
}

// spared leaves out what a rule spared in a workload's Pod, if it has said so of the workload.
func spared(o *apiserver.Outcome) []string {
	var lines []string
	said := map[string]bool{}
	for _, e := range o.Events {
		lines = withNotes(lines, name(e), e.Spared)
		said[name(e)] = said[name(e)] || len(e.Spared) > 0
	}
	for _, pod := range o.Pods {
		for _, e := range pod.Events {
			if !said[name(e)] {
				lines = withNotes(lines, about(pod)+name(e), e.Spared)
			}
		}
	}
	return lines
}

func passedOver(o *apiserver.Outcome) (lines []string) {
	for _, e := range o.Events {
		lines = withNotes(lines, name(e), e.PassedOver)
	}
	return lines
}

func withNotes(lines []string, rule string, notes []string) []string {
	for _, note := range notes {
		if line := rule + ": " + note; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// routine gives each routine step one line, however often it ran.
func routine(events []apiserver.Event) []string {
	var steps []string
	fields := map[string][]string{}
	for _, e := range events {
		if e.Builtin == "" || e.Visibility != builtin.Routine {
			continue
		}
		if !slices.Contains(steps, e.Builtin) {
			steps = append(steps, e.Builtin)
		}
		fields[e.Builtin] = append(fields[e.Builtin], e.Fields...)
	}
	for i, step := range steps {
		steps[i] = "It " + step + ": " + strings.Join(slices.Compact(slices.Sorted(slices.Values(fields[step]))), ", ")
	}
	return steps
}

// shown is an object without the routine edits.
func (j *journey) shown(edits builtin.Edits, object []byte) []byte {
	document, err := patch.Parse(object)
	if j.failed(err) {
		return object
	}
	return edits.Undo(document, builtin.InExplanation).JSON()
}

func submitted(o *apiserver.Outcome) []byte {
	return o.Inherited.Undo(o.Request.Object, builtin.InExplanation).JSON()
}

func changed(o *apiserver.Outcome, e apiserver.Event) bool {
	return slices.ContainsFunc(o.Events, func(other apiserver.Event) bool { return other.After != nil && name(other) == name(e) })
}

func name(e apiserver.Event) string { return dispatch.RuleName(e.Webhook, e.Rule) }

func title(e apiserver.Event) string {
	switch {
	case e.Builtin != "":
		return "The API server " + e.Builtin
	case e.Reinvoked:
		return "Changed by " + name(e) + ", called again after a later change"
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
	if len(o.Validators) == 0 || o.Final.Object == nil {
		return
	}
	j.final("What the validators saw", o)
	for _, pod := range o.Pods {
		if j.final(about(pod)+"What the validators judged the template by", pod); pod.Validated {
			j.foreseen(ctx, o.Validators, pod)
		}
	}
}

// foreseen shows where the Pod that a webhook predicts differs from the played one.
func (j *journey) foreseen(ctx context.Context, webhooks []string, pod *apiserver.Outcome) {
	for _, webhook := range webhooks {
		predicted, _, err := j.model.FuturePod(ctx, j.model.Table.Webhook(webhook), pod.Request.Workload, j.options)
		if err != nil {
			continue // a handler's failure, which is among the findings
		}
		if !predicted.Equal(pod.Final.Object) {
			j.stages = append(j.stages, report.Stage{
				Title: about(pod) + "How " + webhook + " saw it instead",
				Diff:  j.diff(pod.Final.Object.JSON(), predicted.JSON()),
				Notes: []string{
					"The server plays no ServiceAccount or PriorityClass, and LimitRanges only with limitRanges: true.",
					"It counts only on the policies that select every namespace that this one does.",
				},
			})
		}
	}
}

func (j *journey) final(title string, o *apiserver.Outcome) {
	written := submitted(o)
	stage := report.Stage{Title: title, Object: j.yaml(o.Shown(builtin.InExplanation), written)}
	if stage.Object == j.yaml(written, nil) {
		stage.Object, stage.Notes = "", []string{"The same as submitted, but for any routine."}
	}
	j.stages = append(j.stages, stage)
}

// verdicts has a line or more for each validator.
func verdicts(events []apiserver.Event, cures []cure) []string {
	var notes []string
	for _, e := range events {
		if e.Phase != dispatch.Validate {
			continue
		}
		lines := append(findings(e), curedLines(e, cures)...)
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
