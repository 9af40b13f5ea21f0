package apiserver

import (
	"context"
	"slices"
	"strings"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/patch"
)

// createPod plays a workload's controller. What befalls the Pod cannot refuse
// the workload, so a denial becomes a warning.
func (a *admission) createPod(ctx context.Context) error {
	if !a.Validated || a.Request.Subresource != "" {
		return nil
	}
	workload := *a.Request
	workload.Object = a.object
	req, err := podview.Creation(&workload)
	if err != nil || req == nil {
		return err
	}
	if req.Object, err = typeFirst(req.Object); err != nil {
		return err
	}
	if a.Pod, err = a.Admit(ctx, req); err != nil {
		return err
	}
	a.Assumed = a.Assumed || a.Pod.Assumed
	a.Unselected = merge(a.Unselected, a.Pod.Unselected...)

	template, _ := podview.Path(workload.Kind.Group, workload.Kind.Kind)
	own := a.Findings
	for _, f := range a.Pod.Findings {
		if slices.ContainsFunc(own, func(o dispatch.Finding) bool { return o.Webhook == f.Webhook && o.Rule == f.Rule }) {
			continue
		}
		if f.Action == dispatch.Deny {
			f.Action, f.Message = dispatch.Warn, "its Pods will be refused: "+f.Message
		} else {
			f.Message = "in its Pods: " + f.Message
		}
		if !strings.HasPrefix(f.Field, "$") {
			f.Field = strings.TrimSuffix(strings.Join(template, ".")+"."+f.Field, ".")
		}
		a.Findings = append(a.Findings, f)
	}
	return nil
}

// typeFirst orders the Pod's members as people expect to read them.
func typeFirst(pod *patch.Document) (*patch.Document, error) {
	ordered, err := patch.Parse(`{"apiVersion":"v1","kind":"Pod","metadata":{}}`)
	for name, value := range pod.Members() {
		if err == nil {
			err = ordered.Set(value, name)
		}
	}
	return ordered, err
}
