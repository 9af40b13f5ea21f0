package audit

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/text/patch"
)

// A restart is some Pods, and the rules that would treat their successors otherwise.
type restart struct {
	pods                          int
	changedBy, refusedBy, preview []string
}

// plus changes neither, and either may be nil.
func (r *restart) plus(other *restart) *restart {
	if r == nil || other == nil {
		return cmp.Or(r, other)
	}
	return &restart{r.pods + other.pods, with(r.changedBy, other.changedBy...), with(r.refusedBy, other.refusedBy...), with(r.preview, other.preview...)}
}

func with(names []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

func (r *restart) of(object report.Identity) report.Restart {
	return report.Restart{Object: object, Pods: r.pods, ChangedBy: r.changedBy, RefusedBy: r.refusedBy, PreviewedBy: r.preview}
}

// A recipe is what the mutations do to a new Pod. It is far smaller than the Pod, and most
// workloads have the same.
type recipe struct {
	edits              []edit
	refusedBy, preview []string
}

func (r *recipe) signature() string {
	parts := slices.Concat(r.refusedBy, []string{""}, r.preview)
	for _, e := range r.edits {
		parts = append(parts, e.String())
	}
	return strings.Join(parts, "\n")
}

// recipeOf returns nil for a workload that has no template.
func (a *auditor) recipeOf(ctx context.Context, req *review.Request) (*recipe, error) {
	o, err := a.known.Server.Recreate(ctx, req)
	if err != nil || o == nil {
		return nil, err
	}
	r := &recipe{}
	var text []byte
	var after *patch.Document
	for _, event := range o.Events {
		if event.Webhook == "" || event.After == nil {
			continue
		}
		before := after // as a rule, one rule starts where the last one ended
		if !bytes.Equal(event.Before, text) {
			if before, err = patch.Parse(event.Before); err != nil {
				return nil, err
			}
		}
		if after, err = patch.Parse(event.After); err != nil {
			return nil, err
		}
		text = event.After
		r.edits = append(r.edits, editsOf(dispatch.RuleName(event.Webhook, event.Rule), before, after, o.Final.Object)...)
	}
	for _, f := range o.Findings {
		if rule := dispatch.RuleName(f.Webhook, f.Rule); f.Webhook != "" && f.Action == dispatch.Deny {
			r.refusedBy = with(r.refusedBy, rule)
		} else if f.Webhook != "" {
			r.preview = with(r.preview, rule)
		}
	}
	return r, nil
}

// restartOf returns nil for a Pod that is what a restart would make it, and for a mirror Pod.
func (a *auditor) restartOf(ctx context.Context, req *review.Request, owner *named) (_ *restart, err error) {
	pod := req.Object
	if pod.Get("metadata", "annotations", wellknown.MirrorAnnotation) != nil {
		return nil, nil
	}
	var next *recipe
	if owner != nil {
		next = a.recipes[owner.id]
	}
	if next == nil {
		if next, err = a.recipeWithoutTemplate(ctx, req); next == nil {
			return nil, err
		}
	}
	r := &restart{pods: 1, refusedBy: next.refusedBy, preview: next.preview}
	for _, e := range next.edits {
		if !slices.Contains(r.changedBy, e.rule) && !e.isIn(pod) {
			r.changedBy = append(r.changedBy, e.rule)
		}
	}
	if len(r.changedBy)+len(r.refusedBy)+len(r.preview) == 0 {
		return nil, nil
	}
	return r, nil
}

// recipeWithoutTemplate takes the Pod itself for its template, less the containers that rules
// inject, since a rule leaves alone a container that is there.
func (a *auditor) recipeWithoutTemplate(ctx context.Context, req *review.Request) (*recipe, error) {
	bare := req.Object.Clone()
	bare.Remove("spec", "ephemeralContainers")
	for _, list := range [...]string{"initContainers", "containers"} {
		bare.Get("spec", list).RemoveFunc(func(container *patch.Document) bool {
			return slices.ContainsFunc(a.injectors, func(in injector) bool {
				return len(storedTargets(in.route)) > 0 && in.route.Audit.Injects(list, container.Get("name").Text())
			})
		})
	}
	return a.recipeOf(ctx, req.WithObject(bare))
}
