package plan

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/terms"
)

// Level is how often a part of a rule runs.
type Level uint8

// From the widest to the narrowest. Each some or every adds a level to that of the one around it, or to PerItem.
const (
	PerObject Level = iota
	PerContainer
	PerItem
)

// Purpose is a set of the things that a rule can do with a field.
type Purpose uint8

// A rule Selects and Exempts by fields, Judges or Freezes them in a check, Writes them
// in a mutation, and Copies them into a written value, a message or a look-up.
const (
	Selects Purpose = 1 << iota
	Exempts
	Judges
	Freezes
	Writes
	Copies
)

// A Field is one mention of a path, with what is known of where it leads.
type Field struct {
	At terms.Position
	fieldpath.Path
	Type
	// Absolute is the same path with $item or $NAME spelled out.
	Absolute fieldpath.Path
	// InOther says that it starts at an object that a look-up is considering.
	InOther bool
	// Lookup is the look-up that it is in, if it is in one.
	Lookup *Lookup
	// Computed fills in the steps that depend on the request.
	Computed []ComputedName
	// Level is that of the whole path, and StartLevel that of its start alone.
	Level, StartLevel Level
	// Keys, if set, are patterns for the only keys of the map that make a difference.
	Keys []string

	Purpose Purpose
	// Containers are the types of container in which it is used.
	Containers podview.ContainerType
	// Shared says that it is in an exception that was written for many rules.
	Shared bool
	// Implied says that a verb uses it without being told.
	Implied bool
	// Needed says that it is a reference with no fallback.
	Needed bool
	// Entered says that it picks the items of a some or an every, and that other fields say what is read of them.
	Entered bool
}

// A ComputedName is the name of a path's step or, in [name=value], its value.
type ComputedName struct {
	Step int
	Name Template
}

// A Type is all that a field's meaning takes from its kind.
type Type struct {
	Schema podschema.Type
	// InPod is the same path from the object's pod, or nil if it does not go there.
	InPod []fieldpath.Step
	// IsImage marks a container's image, and ZeroIsUnlimited a limit for which 0 means no limit.
	IsImage, ZeroIsUnlimited bool
	// DeadEnd is set if the schema shows that the path finds nothing.
	DeadEnd *DeadEnd
}

// A DeadEnd is the step that a path cannot take, and the type that lacks it.
type DeadEnd struct {
	Step fieldpath.Step
	In   podschema.Type
	// Left counts the steps from there on.
	Left int
}

// OfObject reports whether the field is in the object under review, or in its stored form.
func (f *Field) OfObject() bool {
	root := f.Absolute.Root
	return !f.InOther && root != fieldpath.Request && root != fieldpath.Namespace && root != fieldpath.Lookup
}

// InContainer names the list of containers that the path goes through, and the
// container's field that it goes on to.
func (t Type) InContainer() (list, field string) {
	if len(t.InPod) < 2 || t.InPod[0].Name != "spec" {
		return "", ""
	}
	switch list = t.InPod[1].Name; {
	case !podview.IsContainerList(list):
		return "", ""
	case len(t.InPod) > 3:
		field = t.InPod[3].Name
	}
	return list, field
}

// InPodUnder reports whether the path goes through these members of the pod.
func (t Type) InPodUnder(names ...string) bool {
	return t.InPod != nil && fieldpath.Path{Steps: t.InPod}.HasPrefix(names...)
}

// InMetadata reports whether the field is in the metadata of the object or of its pod.
func (f *Field) InMetadata() bool {
	return f.InPodUnder("metadata") || f.Absolute.Root == fieldpath.Object && f.Absolute.HasPrefix("metadata")
}

// GoesThrough reports whether any step is this member.
func (f *Field) GoesThrough(member string) bool {
	return slices.ContainsFunc(f.Absolute.Steps, func(s fieldpath.Step) bool { return s.Kind == fieldpath.Member && s.Name == member })
}

// Covers reports whether the steps lead to the field with these names, into it, or to what holds it.
func Covers(steps []fieldpath.Step, names ...string) bool {
	for i := range min(len(steps), len(names)) {
		if step := steps[i]; names[i] != ownership.AnyItem && !step.IsComputed() && step.Name != names[i] && (step.Kind != fieldpath.Matching || !step.Pattern.Matches(names[i])) {
			return false
		}
	}
	return true
}

// MemberNames returns a path's first steps, as far as each is one known member.
func MemberNames(steps []fieldpath.Step) (all []string) {
	for _, step := range steps {
		if step.Kind != fieldpath.Member || step.IsComputed() {
			break
		}
		all = append(all, step.Name)
	}
	return all
}
