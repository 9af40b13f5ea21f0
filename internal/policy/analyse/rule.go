// Package analyse works out what a rule means: what it reads and writes, the requests
// that it needs to see, the other objects that it needs, and its likely mistakes. It
// only reads the tree.
package analyse

import (
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// A Rule is a rule's tree, and the facts that follow from it.
type Rule struct {
	*tree.Rule
	Traits
	Policy *tree.Policy
	// Exceptions are the rule's own, and then those written for many rules.
	Exceptions []tree.Exception
	// Granted are the exceptions from Exceptions documents.
	Granted []Grant
	// Uses has every field that the rule reads or writes.
	Uses []Use
	// Values has what the rule writes, with the types that the API server wants.
	Values map[*tree.Value]*Written

	// Kinds are the targets that were asked for. The doors are those that come with them.
	Kinds, Doors []target.Target
	WatchedDoors []dispatch.WatchedDoor
	// Needs are the other objects that it reads.
	Needs []lookup.Need

	// named are the kinds in its match, also in a reading for one of them.
	named []target.Target
}

// Traits are what running a rule depends on.
type Traits struct {
	Mutates bool
	// AboutPods is set by a verb about containers, and by a path from $pod or $container.
	AboutPods bool
	// PerContainer says that the rule goes through the containers one by one.
	PerContainer bool
	// ImageVolumes says that it goes through the images that volumes mount, too.
	ImageVolumes bool
	// FeedsItself says that one pass may write what the next would read.
	FeedsItself bool
	// WritesOnlySpec says that it writes nothing that an existing Pod could take.
	WritesOnlySpec bool
	// WritesOnlyMetadata says that it writes only metadata, of the object or of its pod.
	WritesOnlyMetadata bool
	// WritesPod says that something that it writes is in the Pod or the template.
	WritesPod bool
	// ComputesNames says that the name of a field that it writes holds a reference.
	ComputesNames bool
	// CopiesHidden says that it copies from objects that a reply may not show.
	CopiesHidden bool
	// NamesFinalizers says that it judges or writes finalizers or owner references, and
	// NamesStatus the status. Controllers change those in order to delete an object.
	NamesFinalizers, NamesStatus bool
}

// Policy analyses a document's rules, and leaves out those with a mistake.
func Policy(policy *tree.Policy, report *yamlform.Report) []*Rule {
	shared := &Rule{Rule: &tree.Rule{Except: policy.Except, Verb: &tree.Require{}}, Policy: policy}
	shared.Uses = shared.uses(nil)
	if !shared.check(report) {
		return nil
	}
	shared.lintUses(report)
	shared.lintExceptions(report)

	var all []*Rule
	for _, syntax := range policy.Rules {
		if r := analyse(policy, syntax, policy.Except, report); r != nil {
			all = append(all, r)
		}
	}
	lintExplicit(all, report)
	return all
}

func analyse(policy *tree.Policy, syntax *tree.Rule, shared []tree.Exception, report *yamlform.Report) *Rule {
	r := &Rule{Rule: syntax, Policy: policy, Exceptions: slices.Concat(syntax.Except, shared), named: syntax.Match.Kinds.Items}
	r.Uses = r.uses(shared)
	r.Traits = r.traits()
	failures := report.Failures()
	r.Values = r.values(report)
	if !r.check(report) {
		return nil
	}
	if r.Kinds = r.kinds(report); report.Failures() > failures {
		return nil
	}
	if r.Mutates {
		r.Readings(report)
	}
	r.Doors, r.WatchedDoors, r.Needs = r.doors(report), append(r.metadataDoors(), r.fixedDoors()...), r.needs()
	r.lint(report)
	return r
}

func (r *Rule) traits() Traits {
	writes := r.usesAs(Writes)
	startsAt := func(root fieldpath.Root) bool {
		return slices.ContainsFunc(r.Uses, func(u Use) bool { return !u.Shared && u.Root == root })
	}
	names := func(field string) bool {
		return slices.ContainsFunc(r.usesAs(Judges|Freezes|Writes), func(u Use) bool { return u.OfObject() && u.goesThrough(field) })
	}
	t := Traits{
		Mutates:         len(writes) > 0,
		PerContainer:    startsAt(fieldpath.Container) || r.Match.PicksContainers(),
		NamesFinalizers: names("finalizers") || names("ownerReferences"), NamesStatus: names("status"),
	}
	t.ComputesNames = slices.ContainsFunc(writes, func(u Use) bool { return len(u.Computed) > 0 })
	for i := range r.Lookups {
		t.CopiesHidden = t.CopiesHidden || t.Mutates && r.copiesHidden(i)
	}
	t.AboutPods = t.PerContainer || startsAt(fieldpath.Pod)
	t.WritesOnlySpec = t.Mutates && !slices.ContainsFunc(writes, func(u Use) bool { return !u.fixedInPod() })
	t.WritesOnlyMetadata = t.Mutates && !slices.ContainsFunc(writes, func(u Use) bool { return !u.inMetadata() })
	t.WritesPod = slices.ContainsFunc(writes, func(u Use) bool { return u.InPod != nil })
	t.FeedsItself = t.Mutates && (r.Level(&r.Match) > PerObject ||
		slices.ContainsFunc(r.Exceptions, r.exemptsOneByOne) ||
		len(writes) > 1 && writes[0].At != r.At || // a built-in verb's own writes do not feed one another
		slices.ContainsFunc(r.usesAs(Copies), func(u Use) bool { return u.OfObject() }))
	switch r.Verb.(type) {
	case *tree.RequireImages:
		t.ImageVolumes = true
	case *tree.RewriteImages:
		t.ImageVolumes, t.FeedsItself = true, true
	}
	return t
}

// exemptsOneByOne reports an exception that decides by a condition for each container or item.
// An edit to one of them may then end the exception for another.
func (r *Rule) exemptsOneByOne(e tree.Exception) bool {
	return len(e.Where) > 0 && r.Level(&e.Selector) > PerObject
}

// Level is how often a selector must be asked.
func (r *Rule) Level(s *tree.Selector) (level Level) {
	if s.PicksContainers() {
		level = PerContainer
	}
	for _, c := range s.Where {
		level = max(level, r.ConditionLevel(c))
	}
	return level
}

// ConditionLevel is how often a condition must be decided.
func (r *Rule) ConditionLevel(c *tree.Condition) (level Level) {
	for leaf := range c.Leaves() {
		level = max(level, r.Field(leaf.Path).Level, r.ReferenceLevel(leaf.References()))
	}
	return level
}

// ReferenceLevel is how often references must be resolved.
func (r *Rule) ReferenceLevel(references []*tree.Reference) (level Level) {
	for _, reference := range references {
		level = max(level, r.Field(reference.Path).Level)
	}
	return level
}
