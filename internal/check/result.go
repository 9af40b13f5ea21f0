package check

import (
	"cmp"
	"errors"
	"slices"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

func savedRequest(object *input.Object) (*review.Request, error) {
	text, err := object.JSON()
	if err != nil {
		return nil, err
	}
	req, err := review.Decode(string(text))
	if err == nil && (req.Resource.Resource == "" || req.Resource.Version == "") {
		// Webhooks are chosen by resource, so without one everything would be admitted.
		err = errors.New("request.resource needs its version and resource, as in {version: v1, resource: pods}")
	}
	return req, err
}

func resultOf(object *input.Object, o *apiserver.Outcome) *report.Result {
	req := o.Request
	result := &report.Result{
		File: object.File, Line: object.Node.Line, Object: identity(req),
		Operation: req.Operation.String(), Verdict: report.Admitted, ChangedBy: o.Changed,
	}
	for _, f := range o.Findings {
		result.Findings = append(result.Findings, report.Finding{
			Action: report.Action(f.Action.String()), Rule: dispatch.RuleName(f.Webhook, f.Rule),
			Field: f.Field, Line: object.LineOf(f.Field), Message: f.Message, Advice: f.Advice, Others: f.Others,
		})
	}
	if o.Denied() {
		result.Verdict = report.Denied
		return result
	}
	for _, pod := range o.Pods {
		for _, rule := range pod.Changed {
			if !pod.Denied() && !slices.Contains(result.PodsChangedBy, rule) {
				result.PodsChangedBy = append(result.PodsChangedBy, rule)
			}
		}
	}
	return result
}

// show gives a result the objects that were admitted.
func (r *run) show(result *report.Result, o *apiserver.Outcome) {
	if o.Denied() {
		return
	}
	visibility := builtin.InCheck
	if r.Golden {
		visibility = builtin.InGolden
	}
	if o.Request.Operation != target.Connect {
		result.Stored = o.Stored(visibility)
	}
	for _, pod := range o.Pods {
		if !pod.Denied() && len(pod.Changed) > 0 {
			result.Pods = append(result.Pods, report.Pod{Template: pod.Template(), JSON: pod.Stored(visibility)})
		}
	}
}

func identity(req *review.Request) report.Identity {
	t := target.Target{Group: req.Resource.Group, Version: req.Resource.Version, Kind: req.Kind.Kind, Subresource: req.Subresource}
	if t.HasOwnKind() {
		t.Kind = parentKind(t.APIVersion(), req.Resource.Resource)
	}
	id := report.Identity{APIVersion: t.APIVersion(), Kind: t.Kind, Subresource: req.Subresource, Namespace: req.Namespace}
	if t.ClusterScoped() {
		id.Namespace = "" // a Namespace's request has its own name there
	}
	if id.Name = req.Name; id.Name == "" {
		metadata := req.Subject().Get("metadata")
		id.Name = cmp.Or(metadata.Get("name").Text(), metadata.Get("generateName").Text())
	}
	return id
}

// parentKind names what a Scale or the like belongs to. Of a custom kind, a
// request has only the plural.
func parentKind(apiVersion, resource string) string {
	for _, kind := range append(podview.Kinds(), "Service", "ServiceAccount", "Node") {
		if t := target.Of(apiVersion, kind); t.Builtin() && t.Resource == resource {
			return kind
		}
	}
	return resource
}
