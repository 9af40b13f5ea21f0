package analyse

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// lintPods warns of what surprises people about Pods.
func (r *Rule) lintPods(report *yamlform.Report) {
	coversPods := slices.ContainsFunc(r.Kinds, isPod)
	if in, ok := r.Verb.(*tree.Inject); ok && len(in.Containers) > 0 {
		everyPod := coversPods && len(r.Match.Labels)+len(r.Match.Annotations)+len(r.Match.Where)+len(r.Exceptions) == 0
		if everyPod || slices.ContainsFunc(r.Kinds, func(t target.Target) bool { return t.Is("batch", "Job") || t.Is("batch", "CronJob") }) {
			report.Warn(r.Match.Kinds.At, "a container that keeps running stops a Job from completing: move it from inject.containers to inject.sidecars")
		}
	}
	if !coversPods {
		return
	}
	if r.AboutPods {
		lintPodSelection(&r.Match, report)
		for _, e := range r.Except {
			lintPodException(&e, report)
		}
	}
	if !r.Mutates && slices.ContainsFunc(r.usesAs(Judges), func(u Use) bool { return u.inPodUnder("spec", "nodeName") }) {
		r.lintNodeName(report)
	}
	if assign, ok := r.Verb.(*tree.Assign); ok {
		for _, edit := range assign.Edits {
			r.lintPriority(edit, report)
		}
	}
}

// lintPodSelection warns of selecting Pods by what only their workload has.
func lintPodSelection(s *tree.Selector, report *yamlform.Report) {
	if i := slices.IndexFunc(s.Names.Items, func(pattern string) bool { return !strings.HasSuffix(pattern, "*") }); i >= 0 {
		report.Warn(s.Names.At, "controllers make Pods with generated names, so %q in names will not select a workload's Pods: end it in *, or use labels", s.Names.Items[i])
	}
	for i, list := range [...]tree.List[string]{s.Users, s.UserGroups} {
		if list.Given() {
			report.Warn(list.At, "controllers make Pods under their own user, so %s will not select a workload's Pods: use labels or namespaces",
				[...]string{"users", "userGroups"}[i])
		}
	}
}

func lintPodException(e *tree.Exception, report *yamlform.Report) {
	lintPodSelection(&e.Selector, report)
	if e.Kinds.Given() && !slices.ContainsFunc(e.Kinds.Items, func(t target.Target) bool { return t.Covers("", "Pod") }) {
		report.Warn(e.Kinds.At, "this exempts the workload but not its Pods: except by the template's labels")
	}
}

func (r *Rule) lintNodeName(report *yamlform.Report) {
	report.Warn(r.At, "it sees only a nodeName that an author wrote, since a Pod is placed through pods/binding: "+
		"to cover that, add a rule on Pod/binding and Binding that tests target.name")
}

const onWorkloads = "write it on the workload kinds instead, as in match: {kinds: [Deployment, StatefulSet, DaemonSet, Job, CronJob]}"

// lintPriority warns of writing a field from which the API server has worked out others.
func (r *Rule) lintPriority(edit tree.Assignment, report *yamlform.Report) {
	if field := r.Field(edit.Path); field.isPriority() && !r.recomputesPriority(field.InPod[1].Name) {
		report.Warn(edit.At, "the API server works out a Pod's priority before any webhook, and refuses a Pod whose %s is changed afterwards: %s", field.InPod[1].Name, onWorkloads)
	}
}

func (f Field) isPriority() bool {
	return f.inPodUnder("spec", "priorityClassName") || f.inPodUnder("spec", "priority") || f.inPodUnder("spec", "preemptionPolicy")
}

// recomputesPriority reports whether the policy takes out the priority of a Pod whose
// class it writes. The API server then works it out again. Without a condition, the rule
// would take that one out too.
func (r *Rule) recomputesPriority(written string) bool {
	return written == "priorityClassName" && slices.ContainsFunc(r.Policy.Rules, func(other *tree.Rule) bool {
		remove, ok := other.Verb.(*tree.Remove)
		return ok && len(other.Match.Where) > 0 && slices.ContainsFunc(remove.Paths, func(p *tree.Path) bool { return p.HasPrefix("spec", "priority") })
	})
}

// lintPartialContainers warns of a guardrail that an init or debug container gets past.
func lintPartialContainers(f Field, at tree.Position, report *yamlform.Report) {
	list, field := f.inContainer()
	if list == "containers" && f.Absolute.Root != fieldpath.Container && f.InPod[min(2, len(f.InPod)-1)].Kind == fieldpath.Every &&
		(field == "image" || field == "securityContext") {
		report.Warn(at, "%s leaves out init and ephemeral containers: start the path at $container.%s", f.Path, field)
	}
}

// lintExplicit warns of a check on what authors wrote where another rule writes for them.
func lintExplicit(all []*Rule, report *yamlform.Report) {
	fillers := map[string]string{} // workload kind to a rule that writes containers' resources in its template
	for _, r := range all {
		if r.hidesAuthorsResources() {
			for _, t := range r.Kinds {
				fillers[t.Kind] = r.Name
			}
		}
	}
	for _, r := range all {
		if bounds, ok := r.Verb.(*tree.RequireResources); !ok || !bounds.Explicit {
			continue
		}
		var filled []string
		for _, t := range r.Kinds {
			if names, _ := podview.PathOf(t); names != nil && fillers[t.Kind] != "" {
				filled = append(filled, t.Kind+" (rule "+fillers[t.Kind]+")")
			}
		}
		if len(filled) > 0 {
			report.Warn(r.At, "explicit cannot see what the author wrote in a template that the policy fills first: make the change on Pod only, not on %s", strings.Join(filled, ", "))
		}
	}
}

func (r *Rule) hidesAuthorsResources() bool {
	switch v := r.Verb.(type) {
	case *tree.DefaultResources:
		return true
	case *tree.Inject:
		return slices.ContainsFunc(slices.Concat(v.Sidecars, v.InitContainers, v.Containers), func(c *tree.Value) bool { return c.Member("resources") == nil })
	}
	return false
}
