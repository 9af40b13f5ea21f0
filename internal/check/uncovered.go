package check

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamldoc"
)

// uncoveredTemplate returns a note for a custom kind that holds a pod template which
// no pod rule sees. Such an object is admitted, and its Pods may then be refused.
func uncoveredTemplate(table *dispatch.Table, object *input.Object) (notes []string) {
	t := target.Of(object.APIVersion, object.Kind)
	if t.Builtin() || object.IsReview() {
		return nil
	}
	found := templateIn(object.Get("spec"), "spec")
	if found == "" || !hasPodRules(table) {
		return nil
	}
	declared := table.Template(&review.Request{Kind: review.GroupVersionKind{Group: t.Group, Version: t.Version, Kind: t.Kind}, Operation: target.Create})
	if declared == "" {
		return []string{fmt.Sprintf("%s holds a pod template that the pod rules do not cover, so only its Pods will be judged: add workloads: {%s/%[1]s: %[3]s} to the policy",
			t.Kind, t.APIVersion(), found)}
	}
	node := object.Node
	for name := range strings.SplitSeq(declared+".spec", ".") {
		_, node = yamldoc.Member(node, name)
	}
	if node != nil {
		return nil
	}
	return []string{fmt.Sprintf("%s has its pod template at %s, but workloads says %s, so only its Pods will be judged: correct the path", t.Kind, found, declared)}
}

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

// templateIn returns the path of the first mapping with spec.containers, at or below a node.
func templateIn(node *yaml.Node, path string) string {
	if node == nil || node.Kind != yaml.MappingNode {
		return ""
	}
	_, spec := yamldoc.Member(node, "spec")
	if _, containers := yamldoc.Member(spec, "containers"); containers != nil && containers.Kind == yaml.SequenceNode {
		return path
	}
	for pair := node.Content; len(pair) > 0; pair = pair[2:] {
		if pair[1].Kind != yaml.MappingNode {
			continue
		}
		if found := templateIn(pair[1], path+"."+pair[0].Value); found != "" {
			return found
		}
	}
	return ""
}
