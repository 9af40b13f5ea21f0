// Package plan is what a rule means for one kind and one subresource: the fields that it reads and
// writes, with their types, and the checks and edits that it makes. Package lower makes plans.
// Everything else only reads them.
package plan

import (
	"slices"
	"time"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
)

// A Plan may be shared by the kinds on which a rule means the same.
type Plan struct {
	Traits
	Advice string
	Action terms.Action

	// Way is the subresource. Door says that the rule did not name it, but got it as a side door.
	Way  subresource.Subresource
	Door bool

	Match      Selector
	Exceptions []*Exception
	// Each, if set, ends in a step that picks items.
	Each    *Field
	Lookups []*Lookup

	// A rule has either Requirements, or Edits, or a Builtin. Frozen are the fields of immutable conditions.
	Requirements []Requirement
	Frozen       []*Field
	Edits        []Edit
	Builtin      Builtin

	// Fields has each mention of a field, and Leaves each leaf, wherever they are in the plan. A rule's plans have them in the same order.
	Fields []*Field
	Leaves []*Leaf
}

// Traits follow from a plan's fields and its verb.
type Traits struct {
	Mutates bool
	// Refuses says that the match is all that the rule checks.
	Refuses bool
	// AboutPods is set by a verb about containers, and by a path from $pod or $container.
	AboutPods bool
	// CoversNewPods says that the rule is about pods, and has the creation of Pods among its kinds.
	CoversNewPods bool
	// PerContainer says that the rule goes through the containers one by one.
	PerContainer bool
	// ImageVolumes says that it goes through the images that volumes mount, too.
	ImageVolumes bool
	// AboutLettingGo says that it judges or writes what controllers change in order to delete an object.
	AboutLettingGo bool
	// NeedsAuthorsResources says that it judges a template's resources as they were written,
	// and HidesAuthorsResources that it writes a container's resources or leaves them to a default.
	NeedsAuthorsResources, HidesAuthorsResources bool
	// LimitRanges says that the resources that it writes must be within those of the namespace.
	LimitRanges bool
	// Yields says that its edits only fill what is absent.
	Yields bool
	// WritesOnlySpec says that it writes nothing that an existing Pod could take.
	WritesOnlySpec bool
	// WritesOnlyMetadata says that it writes only metadata, of the object or of its pod.
	WritesOnlyMetadata bool
	// WritesPod says that something that it writes is in the Pod or the template.
	WritesPod bool
	// WritesFromPod says that each path that it writes starts at $pod or $container.
	WritesFromPod bool
	// ComputesNames says that the name of a field that it writes holds a reference.
	ComputesNames bool
	// CopiesHidden says that it copies from objects that a reply may not show.
	CopiesHidden bool
}

// Using lists the fields that have one of these purposes.
func (p *Plan) Using(purposes Purpose) []*Field {
	return slices.DeleteFunc(slices.Clone(p.Fields), func(f *Field) bool { return f.Purpose&purposes == 0 })
}

// A Selector is criteria that must all hold. An empty list selects everything.
type Selector struct {
	Namespaces, Names, Users, UserGroups []string
	Labels                               []Label
	Where                                []*Condition

	Containers, Images []string
	ContainerTypes     podview.ContainerType
}

// A Label is a label or an annotation that a selector asks for.
type Label struct {
	// Map is "labels" or "annotations".
	Map, Key, Value string
}

// PicksContainers reports whether a key picks containers.
func (s *Selector) PicksContainers() bool {
	return len(s.Containers)+len(s.Images) > 0 || s.ContainerTypes != 0
}

// Level is how often the selector must be asked.
func (s *Selector) Level() (level Level) {
	if s.PicksContainers() {
		level = PerContainer
	}
	for _, c := range s.Where {
		level = max(level, c.Level)
	}
	return level
}

// ReadsMetadata reports whether the selector reads the object's labels or annotations.
func (s *Selector) ReadsMetadata() bool {
	return len(s.Labels) > 0 || slices.ContainsFunc(Reads(s.Where...), func(f *Field) bool {
		return f.Absolute.Root == fieldpath.Object && !f.InOther &&
			(f.Absolute.HasPrefix("metadata", "labels") || f.Absolute.HasPrefix("metadata", "annotations"))
	})
}

// An Exception lifts or softens a rule for what it selects.
type Exception struct {
	Selector
	At         terms.Position
	Kinds      []target.Target
	Operations target.Operations
	Action     terms.Action
	Reason     string
	// Controls, if set, are the only parts of the rule that it is for.
	Controls []string
	// End is when its last day is over, or zero.
	End time.Time
	// Shared says that it was written for many rules.
	Shared bool
	// Within, for a team's exception, names the only namespaces in which it holds.
	Within []string
}

// CanPick reports whether the rule goes through the containers, if the exception picks some.
func (p *Plan) CanPick(e *Exception) bool {
	return p.PerContainer || !e.PicksContainers() && !slices.ContainsFunc(e.Where, func(c *Condition) bool { return c.Level == PerContainer })
}
