package analyse

import (
	"slices"
	"time"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// lint warns of a rule that loads but will not do what its author meant.
func (r *Rule) lint(report *yamlform.Report) {
	r.lintUses(report)
	r.lintExceptions(report)
	r.lintLookups(report)
	for _, t := range r.Kinds {
		r.lintKind(t, report)
		r.lintStatus(t, report)
		r.lintIdleKind(t, report)
	}
	for _, e := range r.Exceptions {
		r.lintBlindException(&e, r.At, report)
		r.lintSomeItem(&e, report)
	}
	r.lintNamespaceDeletion(report)
	r.lintControllersOwn(report)
	r.lintDeniedVersion(report)
	r.lintPods(report)
	r.lintVerb(report)
	r.lintOldOnCreate(report)

	r.lintReach(report)

	if len(r.Kinds) > 0 && !slices.ContainsFunc(r.Kinds, func(t target.Target) bool { return t.Operations.Has(target.Update | target.Delete) }) {
		if i := slices.IndexFunc(r.Uses, func(u Use) bool { return u.Root == fieldpath.Old }); i >= 0 {
			report.Warn(r.Uses[i].At, "$old is always absent without UPDATE: add it to match.operations")
		}
	}
	if len(r.Kinds) > 0 && len(r.usesAs(Freezes)) > 0 && !slices.ContainsFunc(r.Kinds, func(t target.Target) bool { return t.Operations.Has(target.Update) }) {
		report.Warn(r.At, "immutable can never fire without UPDATE: add it to match.operations")
	}
}

// lintUses only warns of an unknown field: the cluster may be newer than this program.
func (r *Rule) lintUses(report *yamlform.Report) {
	for _, u := range r.Uses {
		if u.mistake != "" && !u.Shared {
			report.Warn(u.At, "%s", u.mistake)
		}
		if !u.Shared {
			lintLiteralStars(u, report)
		}
	}
	for _, c := range r.conditions() {
		for leaf := range c.Leaves() {
			r.lintTests(leaf, report)
		}
	}
}

func (r *Rule) lintExceptions(report *yamlform.Report) {
	for _, e := range r.Except {
		lintEnd(&e, report)
		if e.Action == tree.Exempt && selectsAll(&e.Selector) && e.LastDay.IsZero() && !e.Controls.Given() {
			report.Warn(e.At, "this exception exempts everything, so the rule can never fire: say whom it is for")
		}
		r.lintControls(&e, report)
		if r.Name == "" || r.PerContainer || !e.PicksContainers() {
			continue // an exception with no rule of its own is for those that do go by container
		}
		key := "containerTypes"
		if e.Containers.Given() {
			key = "containers"
		} else if e.Images.Given() {
			key = "images"
		}
		report.Warn(e.At, "%s exempts nothing, since the rule does not go container by container: start its paths at $container", key)
	}
}

func lintEnd(e *tree.Exception, report *yamlform.Report) {
	if end := e.End(); !end.IsZero() && !time.Now().Before(end) {
		report.Warn(e.LastDayAt, "this exception ended on %s: remove it, or give it a later date", e.LastDay.Format(time.DateOnly))
	}
}

func selectsAll(s *tree.Selector) bool {
	return !s.Kinds.Given() && s.Operations == 0 && !s.Namespaces.Given() && !s.Names.Given() && !s.Users.Given() && !s.UserGroups.Given() &&
		len(s.Labels)+len(s.Annotations)+len(s.Where) == 0 && !s.PicksContainers()
}

// ReadsMetadata reports whether a selector reads the object's labels or annotations.
func (r *Rule) ReadsMetadata(s *tree.Selector) bool {
	return len(s.Labels)+len(s.Annotations) > 0 || slices.ContainsFunc(r.usesIn(s.Where...), func(u Use) bool {
		return u.Absolute.Root == fieldpath.Object && !u.InOther &&
			(u.Absolute.HasPrefix("metadata", "labels") || u.Absolute.HasPrefix("metadata", "annotations"))
	})
}

func (r *Rule) lintBlindException(e *tree.Exception, at tree.Position, report *yamlform.Report) {
	for _, t := range slices.Concat(r.Kinds, r.Doors) {
		if t.HasOwnKind() && (r.ReadsMetadata(&e.Selector) || slices.Contains(r.Doors, t) && r.BlindOn(&e.Selector, subresource.Of(t)) != "") {
			report.Warn(at, "its exception does not apply to %s, whose requests lack the object's labels and fields: except by namespaces, names or users", shortName(t))
		}
	}
}

func (r *Rule) lintKind(t target.Target, report *yamlform.Report) {
	at := r.Match.Kinds.At
	if t.HasOwnKind() && r.ReadsMetadata(&r.Match) {
		report.Warn(at, "it does not apply to %s, whose requests have no labels or annotations: select by namespaces, names or users, or by a look-up", shortName(t))
	}
	if t.Is("", "Pod") && t.Subresource == "exec" && !r.names(t.Sub("attach")) {
		report.Warn(at, "kubectl attach reaches a container as exec does: add Pod/attach to match.kinds")
	}
	if isPod(t) && t.Operations.Has(target.Delete) && !r.names(t.Sub("eviction")) {
		report.Warn(at, "an eviction deletes a Pod with no DELETE review: add Pod/eviction to match.kinds, or protect the Pods with a PodDisruptionBudget")
	}
	switch {
	case t.Doubt() != "":
		report.Warn(at, "it can never fire on %s: %s", t, t.Doubt())
	case t.Group == "admissionregistration.k8s.io":
		report.Warn(at, "it can never fire, since the API server calls no webhook for a %s: protect it with RBAC", t.Kind)
	case t.Group == "authentication.k8s.io" || t.Group == "authorization.k8s.io":
		report.Warn(at, "it can never fire from Kubernetes 1.37, which calls no webhook for a %s: limit who may create one with RBAC", t.Kind)
	case !t.ClusterScoped() || t.Kind == "Namespace":
	case r.Match.Namespaces.Given():
		report.Warn(at, "it can never fire on %s, which has no namespace: take out match.namespaces", t.Kind)
	case r.Policy.NamespaceSelector != nil:
		report.Warn(at, "%s is cluster-scoped, so namespaceSelector does not limit this rule: move it to a policy with no selector", t.Kind)
	}
}

// lintStatus warns of writes that the API server drops.
func (r *Rule) lintStatus(t target.Target, report *yamlform.Report) {
	for i, u := range r.usesAs(Writes) {
		toStatus := u.Absolute.Root == fieldpath.Object && u.Absolute.HasPrefix("status")
		switch {
		case toStatus && t.IsWildcard():
			report.Warn(r.At, "the API server drops a change to %s outside the status subresource: name each kind, as in Deployment/status", u.Path)
		case toStatus && t.Subresource == "":
			remedy := "match " + t.String() + "/status"
			if assign, ok := r.Verb.(*tree.Assign); ok && !t.Builtin() && len(u.Absolute.Steps) > 1 {
				if value := r.Values[assign.Edits[i].Value]; len(value.Slots) == 0 {
					remedy += ", or for a status from the moment of creation put `default: {}` on status and `default: " +
						string(value.Document.JSON()) + "` on " + u.Absolute.String() + " in the CRD's schema"
				}
			}
			report.Warn(r.At, "the API server drops a change to %s outside the status subresource: %s", u.Path, remedy)
		case !toStatus && t.Subresource == "status" && !u.Absolute.HasPrefix("metadata"):
			report.Warn(r.At, "the API server drops a change to %s on the status subresource: match %s itself", u.Path, t.Kind)
		}
	}
}

// lintOldOnCreate warns of a mutation that needs the stored object, and so refuses every new one.
func (r *Rule) lintOldOnCreate(report *yamlform.Report) {
	fromOld := func(u Use) bool { return u.Root == fieldpath.Old }
	both := func(t target.Target) bool { return t.Operations.Has(target.Create) && t.Operations.Has(target.Update) }
	if !slices.ContainsFunc(r.Kinds, both) || len(r.Exceptions) > 0 || slices.ContainsFunc(r.usesAs(Selects), func(u Use) bool { return fromOld(u) || u.Root == fieldpath.Request }) {
		return
	}
	var all []*tree.Reference
	for value := range r.Values {
		all = append(all, value.References()...)
	}
	if slices.ContainsFunc(all, func(ref *tree.Reference) bool { return ref.Path.Root == fieldpath.Old && ref.Fallback == nil }) {
		report.Warn(r.At, "$old is absent on CREATE, so the rule refuses new objects: give the reference a fallback, or add operations: [UPDATE] to match")
	}
}

func (r *Rule) lintVerb(report *yamlform.Report) {
	switch v := r.Verb.(type) {
	case *tree.Require:
		for _, c := range v.Conditions {
			for leaf, negated := range c.Leaves() {
				lintPartialContainers(r.Field(leaf.Path), leaf.At, report)
				lintNegatedList(leaf, negated, report)
				lintPresenceOfMany(leaf, negated, report)
				r.lintAddressOfRequest(leaf, report)
			}
		}
	case *tree.Assign:
		for _, edit := range v.Edits {
			r.lintIdleDefault(edit, report)
		}
	case *tree.RewriteImages:
		for _, w := range v.Rewrites {
			if slices.ContainsFunc(v.Rewrites, func(other tree.Rewrite) bool { return other.To == w.From }) {
				report.Warn(w.At, "this entry can never fire, since images in %s count as rewritten already: send each source straight to its last stop", w.From)
			}
		}
	}
}
