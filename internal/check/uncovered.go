package check

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// uncoveredTemplates returns a note for a custom kind that holds a pod template which
// no pod rule sees. Such an object is admitted, and its Pods may then be refused.
func uncoveredTemplates(table *dispatch.Table, req *review.Request) (notes []string) {
	kind := target.Target{Group: req.Kind.Group, Version: req.Kind.Version, Kind: req.Kind.Kind}
	if kind.Builtin() || !hasPodRules(table) {
		return nil
	}
	var declared, found target.Templates
	for _, webhook := range table.Webhooks() {
		if templates := webhook.TemplatesOf(req.Kind); templates != nil {
			declared = append(declared, *templates...)
		}
	}
	covered := false
	kind.Templates = &declared
	templatesIn(req.Subject().Get("spec"), fieldpath.Members("spec"), func(template *patch.Document, path fieldpath.Path) {
		if _, within := podview.Within(kind, fieldpath.Place{At: template}.Steps()); within {
			covered = true
		} else if !slices.ContainsFunc(found, func(other fieldpath.Path) bool { return slices.Equal(other.Steps, path.Steps) }) && len(found) < mostPaths {
			found = append(found, path)
		}
	})
	switch {
	case found == nil:
		return nil
	case declared == nil:
		return []string{fmt.Sprintf("%s holds a pod template that the pod rules do not cover, so only its Pods will be judged: add workloads: {%s/%[1]s: %[3]s} to the policy",
			kind.Kind, kind.APIVersion(), &found)}
	case covered:
		return []string{fmt.Sprintf("%s holds a pod template that workloads leaves out, so only its Pods will be judged: add %s to the kind's paths", kind.Kind, &found)}
	}
	return []string{fmt.Sprintf("%s has its pod template at %s, but workloads says %s, so only its Pods will be judged: correct the path", kind.Kind, &found, table.Templates(req))}
}

// mostPaths keeps a note readable.
const mostPaths = 20

func hasPodRules(table *dispatch.Table) bool {
	for _, webhook := range table.Webhooks() {
		for _, route := range webhook.Routes {
			if slices.ContainsFunc(route.Targets, func(to target.Target) bool { return to.Is("", "Pod") && to.Subresource == "" }) {
				return true
			}
		}
	}
	return false
}

// templatesIn visits each object with spec.containers, at or below a value, with a path that also finds its like in other objects.
func templatesIn(value *patch.Document, steps []fieldpath.Step, visit func(*patch.Document, fieldpath.Path)) {
	if containers := value.Get("spec", "containers"); containers.Kind() == patch.Array {
		// The rules of other policy engines have lists of patterns that look like templates.
		if path := (fieldpath.Path{Steps: slices.Clone(steps)}); !path.Has(fieldpath.Every) || len(validation.IsDNS1123Label(containers.Index(0).Get("name").Text())) == 0 {
			visit(value, path)
		}
		return
	}
	for _, item := range value.Items() {
		templatesIn(item, append(steps, fieldpath.Step{Kind: fieldpath.Every}), visit)
	}
	keyed := isMap(value)
	for name, member := range value.Members() {
		if keyed {
			name = "*"
		}
		if member.IsCollection() {
			templatesIn(member, append(steps, fieldpath.Step{Name: name}), visit)
		}
	}
}

// isMap reports whether the members are all objects, under names that their author chose. A field's name is in camel case.
func isMap(value *patch.Document) (chosen bool) {
	for name, member := range value.Members() {
		if member.Kind() != patch.Object {
			return false
		}
		chosen = chosen || name == "" || !unicode.IsLower(rune(name[0])) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	return chosen
}
