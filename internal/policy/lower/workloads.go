package lower

import (
	"github.com/usher/usher/internal/kube/target"
)

// withTemplates gives the targets that are among the policy's workloads their templates.
func (r *Rule) withTemplates(asked []target.Target) []target.Target {
	if len(r.Policy.Workloads) == 0 {
		return asked
	}
	var all []target.Target
	for _, t := range asked {
		var versions []target.Target // that have templates of their own, where t is for all
		whole := t
		for _, w := range r.Policy.Workloads {
			if !w.Is(t.Group, t.Kind) {
				continue
			}
			if whole.Guessed {
				whole.Resource, whole.Guessed = w.Resource, w.Guessed
			}
			switch {
			case w.Version == t.Version, w.Version == target.AnyVersion && whole.Templates == nil:
				whole.Templates = w.Templates
			case t.Version == target.AnyVersion:
				version := whole
				version.Version, version.Templates = w.Version, w.Templates
				versions = append(versions, version)
			}
		}
		if all = append(all, versions...); whole.Templates != nil || r.General == nil || !r.General.AboutPods || versions == nil {
			all = append(all, whole)
		}
	}
	return all
}

// workloadKinds are the policy's workloads, for a pod rule that names no kinds.
func (r *Rule) workloadKinds() []target.Target {
	kinds := make([]target.Target, len(r.Policy.Workloads))
	for i, w := range r.Policy.Workloads {
		kinds[i] = w.Target
	}
	return kinds
}
