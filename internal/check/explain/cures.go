package explain

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// cure is a finding against the object as written that a later step cured.
type cure struct {
	dispatch.Finding
	by string
}

// curedLines tells what a validator would have found in the object as written.
func curedLines(e apiserver.Event, cures []cure) []string {
	var lines []string
	by := ""
	for _, r := range cures {
		if r.Webhook != e.Webhook || r.Rule != e.Rule {
			continue
		}
		if r.by != by {
			verdict := ": passed only"
			if len(e.Findings) > 0 {
				verdict = ": passed in part"
			}
			by, lines = r.by, append(lines, name(e)+verdict+" because of what "+r.by+" filled in. As written:")
		}
		lines = append(lines, "  "+report.Finding{Field: r.Field, Message: r.Message}.Text())
	}
	return lines
}

// cures judges the object as written, and again after each change, to learn
// which change each passing check owes itself to.
func (j *journey) cures(ctx context.Context, o *apiserver.Outcome) []cure {
	if o.Final.Object == nil {
		return nil
	}
	var cures []cure
	for _, f := range j.judgeAsWritten(ctx, o, o.Request.WithObject(o.Request.Object)) {
		if !has(o.Findings, f) {
			cures = append(cures, cure{Finding: f})
		}
	}
	if len(cures) == 0 {
		return nil
	}
	credit := func(e apiserver.Event, req *review.Request) {
		remaining := j.judgeAsWritten(ctx, o, req)
		for i, r := range cures {
			switch {
			case has(remaining, r.Finding):
				cures[i].by = ""
			case r.by != "":
			case e.Builtin != "":
				cures[i].by = "the API server"
			default:
				cures[i].by = name(e)
			}
		}
	}
	for _, e := range o.Events {
		if e.After != nil {
			credit(e, j.request(o, e.After))
		}
	}
	object := o.Final.Object
	for _, pod := range o.Pods {
		for _, e := range pod.Events {
			if e.After == nil {
				continue
			}
			if req := j.withTemplate(pod, object, e.After); req != nil {
				credit(e, req)
				object = req.Object // what one Pod has cured stays so for the next
			}
		}
	}
	return slices.DeleteFunc(cures, func(r cure) bool { return r.by == "" })
}

func has(findings []dispatch.Finding, f dispatch.Finding) bool {
	return slices.ContainsFunc(findings, func(other dispatch.Finding) bool {
		return other.Webhook == f.Webhook && other.Rule == f.Rule && other.Field == f.Field
	})
}

func (j *journey) judgeAsWritten(ctx context.Context, o *apiserver.Outcome, req *review.Request) []dispatch.Finding {
	if req == nil {
		return nil
	}
	options := j.options
	options.AsWritten = true
	var found []dispatch.Finding
	for _, webhook := range o.Validators {
		// A handler may fail on an object that a cluster would never send it.
		result, _ := j.model.Review(ctx, dispatch.Validate, webhook, req, options)
		found = append(found, result.Findings...)
	}
	return found
}

// request is the outcome's request with another object, or nil after a failure.
func (j *journey) request(o *apiserver.Outcome, object []byte) *review.Request {
	document, err := patch.Parse(object)
	if j.failed(err) {
		return nil
	}
	return o.Final.WithObject(document)
}

// withTemplate is a workload's request as if its author had written the Pod.
func (j *journey) withTemplate(pod *apiserver.Outcome, object *patch.Document, written []byte) *review.Request {
	workload, template := pod.Request.Workload.WithObject(object), j.request(pod, written)
	if template == nil || j.failed(podview.At(workload.Object, workload).Set(template.Object)) {
		return nil
	}
	return workload
}
