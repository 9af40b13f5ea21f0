// Package lower works out what a rule means, once, for one kind and one subresource at a time.
// It makes the rule's plans, and reads from them which requests the rule needs to see.
package lower

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// A lowering makes one plan.
type lowering struct {
	*plan.Plan
	rule   *Rule
	kind   target.Target
	report *yamlform.Report
	// shared and within say where in the rule it is: in an exception for many rules, or in a look-up.
	shared bool
	within *tree.Lookup
	// named are the items of the some and every that it is in, the innermost last.
	named []namedItem
	tests int
}

// A way is how requests reach a rule. The zero value is the object's own.
type way struct {
	subresource.Subresource
	name string
	door bool
}

// lower makes the plan for a kind. It takes any tree that parses: what cannot run is for package lint to find.
func (r *Rule) lower(kind target.Target, by way, report *yamlform.Report) *lowering {
	l := &lowering{Plan: &plan.Plan{Advice: r.Advice, Action: r.Action, Way: by.Subresource, Door: by.door}, rule: r, kind: kind, report: report}
	for _, syntax := range r.Lookups {
		l.Lookups = append(l.Lookups, l.lookup(syntax))
	}
	selecting := len(l.Fields)
	if r.Each != nil {
		l.Each = l.field(r.Each, plan.Selects)
	}
	l.Match = l.selector(&r.Match, plan.InMatch, plan.Selects)
	selected := l.Fields[selecting:]
	for _, e := range r.Except {
		l.Exceptions = append(l.Exceptions, l.exception(&e))
	}
	if l.verb(r.Verb); l.Refuses {
		for _, f := range selected {
			f.Purpose |= plan.Judges
		}
	}
	l.addTraits(by)
	l.shared = true
	for _, e := range r.Exceptions[len(r.Except):] {
		l.Exceptions = append(l.Exceptions, l.exception(&e))
	}
	if l.StandsIn() {
		l.keepToStandIn()
	}
	return l
}

func (l *lowering) addTraits(by way) {
	writes := l.Using(plan.Writes)
	startsAt := func(root fieldpath.Root) bool {
		return slices.ContainsFunc(l.Fields, func(f *plan.Field) bool { return f.Root == root })
	}
	names := func(member string) bool {
		return slices.ContainsFunc(l.Using(plan.Judges|plan.Freezes|plan.Writes), func(f *plan.Field) bool { return f.OfObject() && f.GoesThrough(member) })
	}
	l.Mutates = len(writes) > 0
	l.PerContainer = startsAt(fieldpath.Container) || l.Match.PicksContainers()
	l.AboutPods = l.PerContainer || startsAt(fieldpath.Pod)
	l.LimitRanges = l.AboutPods && l.rule.Policy.LimitRanges
	l.ImageVolumes = l.ImageVolumes && by.name == "" // no subresource can change a volume
	l.AboutLettingGo = names("finalizers") || names("ownerReferences") || names("status") && by.name != ""
	l.ComputesNames = slices.ContainsFunc(writes, func(f *plan.Field) bool { return len(f.Computed) > 0 })
	l.CopiesHidden = slices.ContainsFunc(l.Lookups, l.CopiesHiddenFrom)
	l.WritesOnlySpec = l.Mutates && !slices.ContainsFunc(writes, func(f *plan.Field) bool { return !f.InPodUnder("spec") || f.IsImage })
	l.WritesOnlyMetadata = l.Mutates && !slices.ContainsFunc(writes, func(f *plan.Field) bool { return !f.InMetadata() })
	l.WritesFromPod = !slices.ContainsFunc(writes, func(f *plan.Field) bool { return f.Absolute.Root == fieldpath.Object })
	l.WritesPod = slices.ContainsFunc(writes, func(f *plan.Field) bool { return f.InPod != nil })
}

// keepToStandIn drops the checks that have no say on a stand-in for the object.
func (l *lowering) keepToStandIn() {
	l.Requirements = slices.DeleteFunc(l.Requirements, func(r plan.Requirement) bool { return r.Control != nil || !l.JudgedThrough(r.Condition, l.Way) })
	l.Frozen = slices.DeleteFunc(l.Frozen, func(f *plan.Field) bool { return !f.ChangedBy(l.Way) && (l.Way.Merges || !f.Is("spec")) })
}

func (l *lowering) selector(s *tree.Selector, role plan.Role, purpose plan.Purpose) plan.Selector {
	out := plan.Selector{
		Namespaces: s.Namespaces.Items, Names: s.Names.Items, Users: s.Users.Items, UserGroups: s.UserGroups.Items,
		Containers: s.Containers.Items, Images: s.Images.Items, Where: l.allOf(s.Where, role, purpose).Parts,
	}
	for _, pair := range s.Labels {
		out.Labels = append(out.Labels, plan.Label{Map: "labels", Key: pair.Key, Value: pair.Value})
	}
	for _, pair := range s.Annotations {
		out.Labels = append(out.Labels, plan.Label{Map: "annotations", Key: pair.Key, Value: pair.Value})
	}
	for _, t := range s.ContainerTypes.Items {
		out.ContainerTypes |= t
	}
	return out
}

func (l *lowering) exception(e *tree.Exception) *plan.Exception {
	return &plan.Exception{
		Selector: l.selector(&e.Selector, plan.InException, plan.Exempts), At: e.At, Kinds: e.Kinds.Items, Operations: e.Operations,
		Action: e.Action, Reason: e.Reason, Controls: e.Controls.Items, End: e.End(), Shared: l.shared,
	}
}

func (l *lowering) lookup(syntax *tree.Lookup) *plan.Lookup {
	out := &plan.Lookup{At: syntax.At, As: syntax.As, Kind: syntax.Kind, Namespace: syntax.Namespace, Public: len(syntax.Name) > 0 && syntax.Name.Constant()}
	first := len(l.Fields)
	l.within, out.Name = syntax, l.template(syntax.Name, plan.Copies)
	out.Where = l.allOf(syntax.Where, plan.InLookup, plan.Copies)
	l.within, out.Reads, out.Inputs = nil, l.readSince(first), out.Name.References()
	for _, leaf := range plan.AllLeaves(out.Where) {
		out.Inputs = append(out.Inputs, leaf.Inputs()...)
	}
	out.Level = levelOutside(l.Fields[first:], plan.PerItem+1)
	out.Tested = slices.DeleteFunc(slices.Clone(l.Fields[first:]), func(f *plan.Field) bool { return !f.InOther })
	out.Index, out.Key = indexFor(out.Where)
	return out
}
