package podview

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Workload returns the target of a custom kind that holds a pod template at path.
func Workload(t target.Target, path string) (target.Target, error) {
	const name = `[A-Za-z_][-A-Za-z0-9_]*`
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
	case !regexp.MustCompile(`^` + name + `(\.` + name + `)*$`).MatchString(path):
		return t, fmt.Errorf("the template of %s is given as field names with dots between, such as spec.template: it cannot be in a list", t.Kind)
	}
	t.Template = path
	return t, nil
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
	if req.Template == "" {
		return nil, wanted
	}
	wrong := func(d *patch.Document, kind patch.Kind) bool {
		value, wanted = d, kind
		return d.HasValue() && d.Kind() != kind
	}
	template := object
	names, _ := PathIn(req)
	for _, name := range names {
		if template = template.Get(name); wrong(template, patch.Object) {
			return value, wanted
		}
	}
	if wrong(template.Get("metadata"), patch.Object) || wrong(template.Get("spec"), patch.Object) {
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
