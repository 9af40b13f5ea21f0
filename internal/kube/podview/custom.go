package podview

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/wildcard"
)

// Workload returns the target of a custom kind that holds pod templates at path, besides any that it has.
func Workload(t target.Target, path string) (target.Target, error) {
	_, known := Path(t.Group, t.Kind)
	switch {
	case known:
		return t, fmt.Errorf("%s is built in, and its pod is known already: leave it out", t.Kind)
	case t.Builtin():
		return t, fmt.Errorf("%s is built in, and has no pod template: name a custom kind", t.Kind)
	case t.IsWildcard():
		return t, errors.New("a wildcard cannot be a workload: name each kind, as in argoproj.io/v1alpha1/Rollout")
	case t.Subresource != "":
		return t, fmt.Errorf("a workload is a kind, with no subresource: leave out /%s", t.Subresource)
	}
	parsed, err := templatePath(path)
	if err != nil {
		return t, fmt.Errorf("the template of %s: %w", t.Kind, err)
	}
	all := target.Templates(PathsOf(t))
	for _, other := range all {
		if leadsInto(parsed.Steps, other) || leadsInto(other.Steps, parsed) {
			return t, fmt.Errorf("%s and %s lead to the same template of %s: leave one out", other, parsed, t.Kind)
		}
	}
	t.Templates = new(append(slices.Clip(all), parsed))
	return t, nil
}

func templatePath(text string) (fieldpath.Path, error) {
	path, err := fieldpath.Parse(text)
	switch {
	case err != nil:
		return path, err
	case path.Root != fieldpath.Object || slices.ContainsFunc(path.Steps, fieldpath.Step.IsComputed):
		return path, errors.New("its path cannot have $ or ${{ }}: start at the top of the object, as in spec.template")
	case path.Has(fieldpath.Index) || path.Has(fieldpath.Select):
		return path, errors.New("its path cannot pick one item of a list, since the others would go unjudged: write [*]")
	}
	for i, step := range path.Steps {
		if strings.Contains(step.Name, "*") {
			path.Steps[i].Kind, path.Steps[i].Pattern = fieldpath.Matching, new(wildcard.Parse(step.Name))
		}
	}
	return path, nil
}

// leadsInto reports whether steps from the top of an object go to, or through, a template that the path finds.
func leadsInto(steps []fieldpath.Step, template fieldpath.Path) bool {
	return len(steps) >= len(template.Steps) && slices.EqualFunc(steps[:len(template.Steps)], template.Steps, func(step, wanted fieldpath.Step) bool {
		switch byName := step.Kind == fieldpath.Member || step.Kind == fieldpath.Matching; wanted.Kind {
		case fieldpath.Every:
			return !byName
		case fieldpath.Matching:
			return byName && wanted.Pattern.Matches(step.Name)
		}
		return step.Kind == fieldpath.Member && step.Name == wanted.Name
	})
}

// isBlank reports whether a custom kind's template only holds a place. A controller writes
// one, with containers: null, into an object that takes its template from elsewhere.
func isBlank(template *patch.Document) bool {
	for _, value := range template.Get("spec").Members() {
		if value.HasValue() && (!value.IsCollection() || value.Len() > 0) {
			return false
		}
	}
	return true
}

// Misshapen returns the first value that keeps a custom workload's containers from being
// found, and the kind that it should have. The API server refuses such a built-in workload.
func Misshapen(object *patch.Document, req *review.Request) (value *patch.Document, wanted patch.Kind) {
	if req.Template == nil {
		return nil, wanted
	}
	place := find(object, req.Template)
	if needed := place.Obstacle(); needed != patch.Absent {
		return place.At, needed
	}
	wrong := func(d *patch.Document, kind patch.Kind) bool {
		value, wanted = d, kind
		return d.HasValue() && d.Kind() != kind
	}
	template := place.Value()
	if wrong(template, patch.Object) || wrong(template.Get("metadata"), patch.Object) || wrong(template.Get("spec"), patch.Object) {
		return value, wanted
	}
	for field, list := range template.Get("spec").Members() {
		if !IsContainerList(field) {
			continue
		}
		if wrong(list, patch.Array) {
			return value, wanted
		}
		for _, container := range list.Items() {
			if container.Kind() != patch.Object {
				return container, patch.Object
			}
		}
	}
	return nil, wanted
}
