package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// An injector is a rule with the verb inject. It leaves alone what a pod has already, so
// what it once put into a template stays as it was.
type injector struct {
	rule  string
	route *dispatch.Route
}

// A part is a container, volume, mount or variable, as its path from the pod.
type part []fieldpath.Step

func (p part) isContainer() bool { return podview.IsContainerList(p[len(p)-2].Name) }

func (p part) in(pod *patch.Document) *patch.Document { return append(valuesAt(pod, p), nil)[0] }

// partsOf lists those of a pod that have the names of the rule's.
func (in injector) partsOf(pod *patch.Document) (parts []part) {
	within := func(owner part, list, key string, others func(part)) {
		for _, item := range owner.in(pod).Get(list).Items() {
			id := item.Get(key).Text()
			p := append(slices.Clip(owner), fieldpath.Step{Name: list}, fieldpath.Step{Kind: fieldpath.Select, Name: key, Value: id})
			if in.route.Audit.Injects(list, id) {
				parts = append(parts, p)
			} else if others != nil {
				others(p)
			}
		}
	}
	inApp := func(container part) {
		within(container, "volumeMounts", "mountPath", nil)
		within(container, "env", "name", nil)
	}
	spec := part{{Name: "spec"}}
	within(spec, "initContainers", "name", inApp)
	within(spec, "containers", "name", inApp)
	within(spec, "volumes", "name", nil)
	return parts
}

// injectedIn is partsOf a workload's template, less those that seem to be its author's own.
func (in injector) injectedIn(workload *review.Request) []part {
	writesTemplate := slices.ContainsFunc(in.route.Targets, func(t target.Target) bool { return t.Is(workload.Kind.Group, workload.Kind.Kind) })
	return slices.DeleteFunc(in.partsOf(podview.In(workload.Object, workload)), func(p part) bool {
		written, known := p.wasWritten(workload)
		if writesTemplate {
			return written && !p.isContainer() // an export may have carried a sidecar into the manifest
		}
		return written || !known // the rule may once have been for the workload's kind
	})
}

// wasWritten reports whether a client wrote the part, if the object tells: what a webhook adds has no manager.
func (p part) wasWritten(workload *review.Request) (written, known bool) {
	managers := workload.Object.Get("metadata", "managedFields")
	if managers.Len() == 0 || workload.Templates != nil { // a custom kind's lists may be owned whole
		return false, false
	}
	var keys []string
	for _, step := range p.from(workload) {
		if step.Kind == fieldpath.Select {
			id, _ := jsontext.AppendQuote(nil, step.Value) // the error only says that bad UTF-8 was replaced
			keys = append(keys, `k:{"`+step.Name+`":`+string(id)+`}`)
		} else {
			keys = append(keys, "f:"+step.Name)
		}
	}
	keys = append(keys, "f:"+p[len(p)-1].Name)
	return podview.HasItem(managers, func(manager *patch.Document) bool { return manager.Get("fieldsV1").Get(keys...) != nil }), true
}

// from returns the part's path from the workload.
func (p part) from(workload *review.Request) []fieldpath.Step {
	return slices.Concat(podview.PathIn(workload), p)
}

// outdatedIn submits a workload as it is, and again without what was injected, and compares the Pods
// that they would make. So what other rules and the API server do to a part is in both.
func (a *auditor) outdatedIn(ctx context.Context, workload *review.Request) ([]report.Outdated, error) {
	bare := workload.Object.Clone()
	templates, _ := podview.Templates(workload)
	held, some := make([][]injected, len(a.injectors)), false
	for i, in := range a.injectors {
		for _, template := range templates {
			parts := in.injectedIn(template)
			for _, p := range parts {
				p.in(podview.In(bare, template)).Remove()
			}
			if len(parts) > 0 {
				held[i], some = append(held[i], injected{template, parts}), true
			}
		}
	}
	if !some {
		return nil, nil
	}
	kept, err := a.known.Server.Resubmit(ctx, workload)
	if err != nil {
		return nil, err
	}
	fresh, err := a.known.Server.Resubmit(ctx, workload.WithObject(bare))
	if err != nil {
		return nil, err
	}
	var all []report.Outdated
	for i, in := range a.injectors {
		o := report.Outdated{Rule: in.rule}
		for _, h := range held[i] {
			in.compare(&o, h, kept, fresh)
		}
		if o.Differs != nil || o.Lacks != nil {
			all = append(all, o)
		}
	}
	return all, nil
}

// injected is what one template holds of a rule's.
type injected struct {
	template *review.Request
	parts    []part
}

// compare adds to o what is outdated in one template.
func (in injector) compare(o *report.Outdated, held injected, kept, fresh *apiserver.Outcome) {
	template := held.template
	keptPod, freshPod := kept.PodOf(template), fresh.PodOf(template)
	if keptPod == nil || freshPod == nil || !slices.Contains(fresh.Changed, in.rule) && !slices.Contains(freshPod.Changed, in.rule) {
		return
	}
	for _, p := range held.parts {
		if p.differs(keptPod.Final.Object, freshPod.Final.Object) {
			o.Differs = append(o.Differs, fieldpath.Path{Steps: p.from(template)}.String())
		}
	}
	for _, p := range in.partsOf(podview.In(kept.Final.Object, template)) {
		if p.in(podview.In(template.Object, template)) == nil {
			o.Lacks = append(o.Lacks, fieldpath.Path{Steps: p.from(template)}.String())
		}
	}
}

// differs is false for a part that the fresh Pod does not get.
func (p part) differs(kept, fresh *patch.Document) bool {
	now := p.in(fresh)
	if now == nil { // it may have moved to the other list of containers
		return p.isContainer() && podview.ByName(fresh)[p[len(p)-1].Value] != nil
	}
	return !schemaAt(p).Same(inOrder(now), inOrder(p.in(kept)))
}

// inOrder returns a copy of a part in which mounts and variables are sorted, since it varies when each is added.
func inOrder(value *patch.Document) *patch.Document {
	sorted := value.Clone()
	for list, key := range map[string]string{"volumeMounts": "mountPath", "env": "name"} {
		var items []*patch.Document
		for _, item := range value.Get(list).Items() {
			items = append(items, item)
		}
		slices.SortStableFunc(items, func(a, b *patch.Document) int { return strings.Compare(a.Get(key).Text(), b.Get(key).Text()) })
		sorted.Remove(list)
		for _, item := range items {
			_ = sorted.Append(item, list) // what had a list is an object
		}
	}
	return sorted
}
