package lint

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
)

func (r rule) lintKind(t target.Target) {
	at := r.Match.Kinds.At
	if t.HasOwnKind() && r.General.Match.ReadsMetadata() {
		r.Warn(at, "labels-on-subresource", "it does not apply to %s, whose requests have no labels or annotations: select by namespaces, names or users, or by a look-up", lower.ShortName(t))
	}
	if t.Is("", "Pod") && t.Subresource == "exec" && !r.Names(t.Sub("attach")) && !r.leavesOut(t.Sub("attach")) {
		r.Warn(at, "attach-gets-past", "kubectl attach reaches a container as exec does: add Pod/attach to match.kinds")
	}
	if lower.IsPod(t) && t.Operations.Has(target.Delete) && !r.Names(t.Sub("eviction")) && !r.leavesOut(t.Sub("eviction")) {
		r.Warn(at, "eviction-gets-past", "an eviction deletes a Pod with no DELETE review: add Pod/eviction to match.kinds, or protect the Pods with a PodDisruptionBudget")
	}
	switch {
	case t.Doubt() != "":
		r.Warn(at, "never-fires", "it can never fire on %s: %s", t, t.Doubt())
	case t.Group == "admissionregistration.k8s.io":
		r.Warn(at, "never-fires", "it can never fire, since the API server calls no webhook for a %s: protect it with RBAC", t.Kind)
	case t.Group == "authentication.k8s.io" || t.Group == "authorization.k8s.io":
		r.Warn(at, "never-fires", "it can never fire from Kubernetes 1.37, which calls no webhook for a %s: limit who may create one with RBAC", t.Kind)
	case !t.ClusterScoped() || t.Kind == "Namespace":
	case r.Match.Namespaces.Given():
		r.Warn(at, "never-fires", "it can never fire on %s, which has no namespace: take out match.namespaces", t.Kind)
	case r.Policy.NamespaceSelector != nil:
		r.Warn(at, "cluster-scoped-kind", "%s is cluster-scoped, so namespaceSelector does not limit this rule: move it to a policy with no selector", t.Kind)
	}
}

// lintStatus warns of writes that the API server drops.
func (r rule) lintStatus(c lower.Case) {
	for _, f := range c.Plan.Using(plan.Writes) {
		toStatus := f.Absolute.Root == fieldpath.Object && f.Absolute.HasPrefix("status")
		switch {
		case toStatus && c.IsWildcard():
			r.Warn(r.At, "dropped-status", "the API server drops a change to %s outside the status subresource: name each kind, as in Deployment/status", f.Path)
		case toStatus && c.Subresource == "":
			remedy := "match " + c.String() + "/status"
			for _, edit := range c.Plan.Edits {
				if edit.Field == f && edit.Operation <= terms.Set && !c.Builtin() && len(f.Absolute.Steps) > 1 && len(edit.Value.Slots) == 0 {
					remedy += ", or for a status from the moment of creation put `default: {}` on status and `default: " +
						string(edit.Value.Document.JSON()) + "` on " + f.Absolute.String() + " in the CRD's schema"
				}
			}
			r.Warn(r.At, "dropped-status", "the API server drops a change to %s outside the status subresource: %s", f.Path, remedy)
		case !toStatus && c.Subresource == "status" && !f.Absolute.HasPrefix("metadata"):
			r.Warn(r.At, "dropped-status", "the API server drops a change to %s on the status subresource: match %s itself", f.Path, c.Kind)
		}
	}
}

// lintControllersOwn warns of an edit that is taken back wherever it would have an effect.
func (r rule) lintControllersOwn() {
	for _, c := range r.Known {
		for _, steps := range c.Plan.WrittenIn(c.Target) {
			if path := plan.MemberNames(steps); c.Plan.Replaces() && len(path) == len(steps) && ownership.IsControllersOwn(c.Target, path) {
				r.Warn(r.At, "controllers-field", "a controller would lose its %s without its own %s, so that is left as it is: write another field", c.Kind, fieldpath.Path{Steps: steps})
			}
		}
	}
}

// lintDoors warns of side doors that the rule cannot judge, or can judge only in part.
func (r rule) lintDoors() {
	for _, gap := range r.Gaps {
		if r.leavesOut(gap.Target) {
			continue
		}
		lacks := gap.Lacks + ": select by namespaces or names"
		if gap.Lacks == "" {
			lacks = "labels for objectSelector: move it to a policy with no objectSelector"
		}
		r.Warn(r.At, "scale-gets-past", "kubectl %s and controllers get past it, since a request to %s has no %s", gap.Subresource, lower.ShortName(gap.Target), lacks)
	}
	for _, door := range r.Doors {
		way, name := door.Plan.Way, lower.ShortName(door.Target)
		for _, c := range r.General.Required() {
			switch lacks := plan.FirstUnshown(plan.Reads(c), way); {
			case lacks == "" || !slices.ContainsFunc(plan.Reads(c), func(f *plan.Field) bool { return f.ChangedBy(way) }):
			case r.General.JudgedThrough(c, way):
				r.Warn(c.At, "alternative-on-scale", "a request to %s has no %s, so there that alternative never holds: use an exception by namespaces or names", name, lacks)
			default:
				r.Warn(c.At, "scale-gets-past", "%s gets past this condition, since its requests have no %s: compare with a constant, $namespace or a look-up", name, lacks)
			}
		}
	}
}
