package lint

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
)

// lintPods warns of what surprises people about Pods.
func (r rule) lintPods(all []*lower.Rule) {
	pod := slices.IndexFunc(r.kinds, lower.IsPod)
	addsContainers := func(f *plan.Field) bool {
		return f.Implied && f.Root == fieldpath.Pod && f.InPodUnder("spec", "containers")
	}
	if slices.ContainsFunc(r.General.Fields, addsContainers) {
		everyPod := pod >= 0 && len(r.Match.Labels)+len(r.Match.Annotations)+len(r.Match.Where)+len(r.Exceptions) == 0
		if everyPod || slices.ContainsFunc(r.kinds, func(t target.Target) bool { return t.Is("batch", "Job") || t.Is("batch", "CronJob") }) {
			r.Warn(r.Match.Kinds.At, "job-never-ends", "a container that keeps running stops a Job from completing: move it from inject.containers to inject.sidecars")
		}
	}
	if pod < 0 {
		return
	}
	p := r.Kinds[pod].Plan
	if p.AboutPods {
		r.lintPodSelection(&r.Match)
		for _, e := range r.Except {
			r.lintPodException(&e)
		}
	}
	if slices.ContainsFunc(p.Using(plan.Judges), func(f *plan.Field) bool { return f.InPodUnder("spec", "nodeName") }) {
		r.Warn(r.At, "binding-gets-past", "it sees only a nodeName that an author wrote, since a Pod is placed through pods/binding: "+
			"to cover that, add a rule on Pod/binding and Binding that tests target.name")
	}
	for _, edit := range p.Edits {
		if f := edit.Field; edit.Operation <= terms.Set && isPriority(f) && (f.InPod[1].Name != "priorityClassName" || !slices.ContainsFunc(all, removesPriority)) {
			r.Warn(edit.At, "pod-priority", "the API server works out a Pod's priority before any webhook, and refuses a Pod whose %s is changed afterwards: %s", f.InPod[1].Name, onWorkloads)
		}
	}
}

// lintPodSelection warns of selecting Pods by what only their workload has.
func (r rule) lintPodSelection(s *tree.Selector) {
	if i := slices.IndexFunc(s.Names.Items, func(pattern string) bool { return !strings.HasSuffix(pattern, "*") }); i >= 0 {
		r.Warn(s.Names.At, "generated-names", "controllers make Pods with generated names, so %q in names will not select a workload's Pods: end it in *, or use labels", s.Names.Items[i])
	}
	for i, list := range [...]tree.List[string]{s.Users, s.UserGroups} {
		if list.Given() {
			r.Warn(list.At, "controller-user", "controllers make Pods under their own user, so %s will not select a workload's Pods: use labels or namespaces",
				[...]string{"users", "userGroups"}[i])
		}
	}
}

func (r rule) lintPodException(e *tree.Exception) {
	r.lintPodSelection(&e.Selector)
	whole := slices.ContainsFunc(e.Kinds.Items, func(t target.Target) bool { return t.Subresource == "" })
	if whole && !slices.ContainsFunc(e.Kinds.Items, func(t target.Target) bool { return t.Covers("", "Pod") }) {
		r.Warn(e.Kinds.At, "pods-not-exempt", "this exempts the workload but not its Pods: except by the template's labels")
	}
}

const onWorkloads = "write it on the workload kinds instead, as in match: {kinds: [Deployment, StatefulSet, DaemonSet, Job, CronJob]}"

// isPriority reports a field from which the API server has worked out others.
func isPriority(f *plan.Field) bool {
	return f.InPodUnder("spec", "priorityClassName") || f.InPodUnder("spec", "priority") || f.InPodUnder("spec", "preemptionPolicy")
}

// removesPriority reports whether a rule takes out the priority of a Pod whose class is written. The
// API server then works it out again. Without a condition, the rule would take that one out too.
func removesPriority(r *lower.Rule) bool {
	return len(r.Match.Where) > 0 && slices.ContainsFunc(r.General.Edits, func(e plan.Edit) bool {
		return e.Operation == terms.Remove && e.Field.HasPrefix("spec", "priority")
	})
}

// lintPartialContainers warns of a guardrail that an init or debug container gets past.
func (r rule) lintPartialContainers(leaf *plan.Leaf) {
	f := leaf.Field
	list, field := f.InContainer()
	if list == "containers" && f.Absolute.Root != fieldpath.Container && f.InPod[min(2, len(f.InPod)-1)].Kind == fieldpath.Every &&
		(field == "image" || field == "securityContext") {
		r.Warn(leaf.At, "other-containers", "%s leaves out init and ephemeral containers: start the path at $container.%s", f.Absolute, field)
	}
}

// lintExplicit warns of a check on what authors wrote where another rule writes for them.
func (r rule) lintExplicit(all []*lower.Rule) {
	var filled []string
	for _, t := range r.kinds {
		if podview.PathsOf(t) == nil || t.Is("", "Pod") || !r.General.NeedsAuthorsResources {
			continue
		}
		for _, other := range slices.Backward(all) {
			if other.General.HidesAuthorsResources && slices.ContainsFunc(other.Kinds, func(c lower.Case) bool { return c.Kind == t.Kind }) {
				filled = append(filled, t.Kind+" (rule "+other.Name+")")
				break
			}
		}
	}
	if len(filled) > 0 {
		r.Warn(r.At, "explicit-after-fill", "explicit cannot see what the author wrote in a template that the policy fills first: make the change on Pod only, not on %s", strings.Join(filled, ", "))
	}
}
