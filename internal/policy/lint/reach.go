package lint

import (
	"regexp"
	"slices"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// lintReach warns where the policy's keys do not fit the requests that the rule needs.
func (r rule) lintReach() {
	if namespaces := r.Match.Namespaces; namespaces.Given() && !slices.ContainsFunc(namespaces.Items, r.reaches) {
		r.Warn(namespaces.At, "left-out-namespace", "it can never fire, since the webhooks always leave out kube-system and kube-node-lease unless the policy includes them: add includeNamespaces: [%s]",
			strings.Join(namespaces.Items, ", "))
	}
	for _, t := range lower.Targets(r.Kinds, r.Doors) {
		if dispatch.HasLabels(t) {
			continue
		}
		if r.Policy.ObjectSelector != nil {
			r.Warn(r.At, "selector-on-subresource", "a request to %s lacks its object's labels, so objectSelector does not limit the rule there: move it to a policy with no objectSelector", lower.ShortName(t))
		}
		for _, c := range r.Policy.MatchConditions {
			if readsAnyObject(c.Expression) {
				r.Warn(r.At, "condition-on-subresource", "the condition %s reads the object, but a request to %s carries another: start it with has(request.subResource) ||", c.Name, lower.ShortName(t))
			}
		}
	}
}

// readsAnyObject reports whether an expression reads the object without asking what it is.
func readsAnyObject(expression string) bool {
	return regexp.MustCompile(`\b(object|oldObject)\.`).MatchString(expression) && !regexp.MustCompile(`\b(subResource|kind)\b`).MatchString(expression)
}

// Reach warns of a policy's keys that do nothing, or that endanger the cluster. The
// rules are all of its webhook's. Idle says that values have switched off others, which may have a use for any key.
func Reach(policy *tree.Policy, rules []*lower.Rule, idle bool, report *yamlform.Report) {
	for _, w := range policy.Workloads {
		lintWorkload(w, rules, idle, report)
	}
	if policy.Annotate && !idle && !slices.ContainsFunc(rules, changesNewPods) {
		report.Warn(policy.AnnotateAt, "no-effect", "annotate will name no rule, since none of this policy changes a new Pod: move it to the policy that has those mutations")
	}
	for _, name := range policy.IncludeNamespaces {
		lintIncluded(policy, name, rules, report)
	}
}

func changesNewPods(r *lower.Rule) bool {
	return r.General.Mutates && slices.ContainsFunc(r.Known, func(c lower.Case) bool { return lower.IsPod(c.Target) && c.Operations.Has(target.Create) })
}

func lintWorkload(w tree.Workload, rules []*lower.Rule, idle bool, report *yamlform.Report) {
	for _, path := range *w.Templates {
		if found := regexp.MustCompile(`^(.*[tT]emplate)\.spec(\.containers)?$`).FindStringSubmatch(path.String()); found != nil {
			report.Warn(w.At, "workload-path", "%s is inside a template, so rules would find no pod there: give the path of what holds metadata and spec, such as %s", path, found[1])
		}
	}
	if !idle && !slices.ContainsFunc(rules, func(r *lower.Rule) bool {
		return r.General.Mutates && r.General.CoversNewPods || slices.ContainsFunc(lower.Targets(r.Kinds), func(t target.Target) bool { return t.Covers(w.Group, w.Kind) })
	}) {
		report.Warn(w.At, "unused-workload", "no rule of this policy is for %s: add it to the match.kinds of a pod rule, or move workloads to the policy that has the pod rules", w.Kind)
	}
}

func lintIncluded(policy *tree.Policy, namespace string, rules []*lower.Rule, report *yamlform.Report) {
	at := policy.IncludeNamespacesAt
	if selector, err := metav1.LabelSelectorAsSelector(policy.NamespaceSelector); err == nil {
		terms, _ := selector.Requirements()
		for _, term := range terms {
			if term.Key() == wellknown.NamespaceNameLabel && !term.Matches(labels.Set{wellknown.NamespaceNameLabel: namespace}) {
				report.Warn(at, "left-out-namespace", "%s is still left out, by the namespaceSelector's term %q: let that term select it", namespace, term.String())
				return
			}
		}
	}
	gates := func(group, kind string) bool {
		return policy.FailurePolicy != registration.Ignore && slices.ContainsFunc(rules, func(r *lower.Rule) bool {
			if r.Action != terms.Enforce && policy.FailurePolicy == "" {
				return false
			}
			return r.General.AboutPods && kind == "Pod" || slices.ContainsFunc(lower.Targets(r.Kinds), func(t target.Target) bool {
				return t.Covers(group, kind) && t.Subresource == "" && t.Operations.Has(target.Create|target.Update)
			})
		})
	}
	const remedy = "set failurePolicy: Ignore"
	if namespace == metav1.NamespaceSystem && gates("", "Pod") {
		report.Warn(at, "system-pods", "while Usher is down, the cluster's own Pods in %s cannot start, and Usher may need them to come back: %s", namespace, remedy)
	}
	if gates("coordination.k8s.io", "Lease") {
		report.Warn(at, "system-leases", "while Usher is down, the Leases in %s cannot be renewed, so nodes or controllers count as lost: %s", namespace, remedy)
	}
}

// reaches reports whether the rule's policy can be called for a namespace.
func (r rule) reaches(namespace string) bool {
	return !slices.Contains(hooklimit.LeftOutNamespaces(), namespace) || slices.Contains(r.Policy.IncludeNamespaces, namespace)
}
