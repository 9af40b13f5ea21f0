// Package lint reads a rule's plans for what keeps it from running, and for likely mistakes.
package lint

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// A rule is being read for mistakes.
type rule struct {
	*lower.Rule
	*yamlform.Report
	// Kinds and Doors are those of the rule, less what its exceptions take out altogether.
	Kinds, Doors []lower.Case
	kinds        []target.Target
}

func reading(r *lower.Rule, report *yamlform.Report) rule {
	left := func(cases []lower.Case) (kept []lower.Case) {
		for _, c := range cases {
			if c.Operations &^= exempted(r, c.Target); c.Operations != 0 {
				kept = append(kept, c)
			}
		}
		return kept
	}
	kinds := left(r.Kinds)
	return rule{r, report, kinds, left(r.Doors), lower.Targets(kinds)}
}

// exempted returns the operations in which the rule's exceptions spare every request to a target, for good.
func exempted(r *lower.Rule, t target.Target) (operations target.Operations) {
	const all = target.Create | target.Update | target.Delete | target.Connect
	for _, e := range r.Exceptions {
		others := e.Selector
		others.Kinds, others.Operations = tree.List[target.Target]{}, 0
		if e.Action != terms.Exempt || !e.LastDay.IsZero() || e.Controls.Given() || !selectsAll(&others) {
			continue
		}
		if !e.Kinds.Given() {
			operations |= e.Operations // with none, it has a warning of its own
		}
		for _, kind := range e.Kinds.Items {
			throughDoor := kind.Subresource == "" && !r.Names(t)
			if kind.Covers(t.Group, t.Kind) && (kind.Version == t.Version || kind.Version == target.AnyVersion) && (kind.Subresource == t.Subresource || throughDoor) {
				operations |= cmp.Or(e.Operations, all) & cmp.Or(kind.Operations, all)
			}
		}
	}
	return operations
}

// leavesOut reports whether the rule's author has said that a target is not the rule's business.
func (r rule) leavesOut(t target.Target) bool {
	return t.OrDefault().Operations&^exempted(r.Rule, t) == 0
}

// plans lists, once each, those of the kinds that the rule asks for.
func (r rule) plans() []*plan.Plan {
	var all []*plan.Plan
	for _, c := range r.Rule.Kinds {
		if !slices.Contains(all, c.Plan) {
			all = append(all, c.Plan)
		}
	}
	if all == nil {
		return []*plan.Plan{r.General}
	}
	return all
}

// Exceptions reads what a policy excepts from all its rules, and reports whether that can run.
func Exceptions(shared *lower.Rule, report *yamlform.Report) bool {
	r := reading(shared, report)
	if !Check(shared, report) {
		return false
	}
	r.lintFields()
	r.lintExceptions()
	return true
}

// Rules warns of the rules of one document that load, but will not do what their author meant.
func Rules(all []*lower.Rule, report *yamlform.Report) {
	for _, lowered := range all {
		r := reading(lowered, report)
		r.lintDoors()
		r.lintFields()
		r.lintExceptions()
		r.lintLookups()
		for _, c := range r.Kinds {
			r.lintKind(c.Target)
			r.lintStatus(c)
			r.lintIdleKind(c)
		}
		for i, e := range r.General.Exceptions {
			r.lintBlindException(e, r.At)
			for _, p := range r.plans() {
				r.lintSomeItem(p, p.Exceptions[i])
			}
		}
		r.lintNamespaceDeletion()
		r.lintControllersOwn()
		r.lintDeniedVersion()
		r.lintPods(all)
		r.lintRequirements()
		r.lintIdleDefaults()
		r.lintReach()
		r.lintOld()
	}
	for _, r := range all {
		reading(r, report).lintExplicit(all)
	}
}

func (r rule) has(operations target.Operations) bool {
	return slices.ContainsFunc(r.kinds, func(t target.Target) bool { return t.Operations.Has(operations) })
}

// lintOld warns of a rule that needs a stored object where there is none.
func (r rule) lintOld() {
	fromOld := func(f *plan.Field) bool { return f.Root == fieldpath.Old }
	both := func(t target.Target) bool { return t.Operations.Has(target.Create) && t.Operations.Has(target.Update) }
	tellsApart := len(r.Exceptions) > 0 || slices.ContainsFunc(r.General.Using(plan.Selects), func(f *plan.Field) bool { return fromOld(f) || f.Root == fieldpath.Request })
	if r.General.Mutates && slices.ContainsFunc(r.kinds, both) && !tellsApart &&
		slices.ContainsFunc(r.General.Using(plan.Copies), func(f *plan.Field) bool { return fromOld(f) && f.Needed }) {
		r.Warn(r.At, "old-on-create", "$old is absent on CREATE, so the rule refuses new objects: give the reference a fallback, or add operations: [UPDATE] to match")
	}
	if i := slices.IndexFunc(r.General.Fields, fromOld); i >= 0 && len(r.kinds) > 0 && !r.has(target.Update|target.Delete) {
		r.Warn(r.General.Fields[i].At, "no-old-object", "$old is always absent without UPDATE: add it to match.operations")
	}
	if len(r.kinds) > 0 && len(r.General.Frozen) > 0 && !r.has(target.Update) {
		r.Warn(r.At, "no-old-object", "immutable can never fire without UPDATE: add it to match.operations")
	}
}
