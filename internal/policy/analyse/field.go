package analyse

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/policy/tree"
)

// Level is how often a part of a rule runs.
type Level uint8

// From the widest to the narrowest.
const (
	PerObject Level = iota
	PerContainer
	PerItem
)

// A Field is a path, with what is known of where it leads.
type Field struct {
	*tree.Path
	Level  Level
	Schema podschema.Type
	// Absolute is the same path with $item spelled out.
	Absolute fieldpath.Path
	// InPod is the same path from the pod, or nil if it does not go there.
	InPod []fieldpath.Step
	// inOtherPod is that for the pod of an object that is looked up.
	inOtherPod []fieldpath.Step
	// mistake says why the path finds nothing, if the schema shows that.
	mistake string
	// lackedBy names those of the rule's kinds that have no such field.
	lackedBy []string
}

// Field describes one of the rule's paths.
func (r *Rule) Field(p *tree.Path) Field { return r.field(p, len(r.Lookups)) }

// field sees only the first look-ups, so that one which names itself is no circle.
func (r *Rule) field(p *tree.Path, lookups int) Field {
	f := Field{Path: p, Absolute: p.Path}
	for _, computed := range p.Computed {
		f.Level = max(f.Level, r.levelOf(computed.Name.References(), lookups))
	}
	switch p.Root {
	case fieldpath.Container:
		f.Level = max(f.Level, PerContainer)
	case fieldpath.Item:
		if f.Level = PerItem; r.Each != nil {
			f.Absolute = fieldpath.Path{Root: r.Each.Root, Steps: slices.Concat(r.Each.Steps, p.Steps)}
		}
	case fieldpath.Lookup:
		if i := r.LookupIndex(p.Path); i >= 0 && i < lookups {
			f.Level = max(f.Level, r.LookupLevel(i))
		}
	}
	r.locate(&f)
	if f.mistake != "" && p.Root == fieldpath.Item && p != r.Each && r.field(r.Each, lookups).mistake != "" {
		f.mistake = "" // it is reported once, for the each
	}
	return f
}

func (r *Rule) levelOf(references []*tree.Reference, lookups int) (level Level) {
	for _, reference := range references {
		level = max(level, r.field(reference.Path, lookups).Level)
	}
	return level
}

// OfObject reports whether the field is in the object under review, or in its stored form.
func (f Field) OfObject() bool {
	root := f.Absolute.Root
	return !f.InOther && root != fieldpath.Request && root != fieldpath.Namespace && root != fieldpath.Lookup
}

// ShownBy reports whether requests to a subresource tell the field's value.
func (f Field) ShownBy(s subresource.Subresource) bool {
	switch root := f.Absolute.Root; {
	case !s.StandIn || !f.OfObject():
		return true
	case root == fieldpath.Pod && !s.Merges, root == fieldpath.Container:
		return false
	}
	return s.Shows(f.Absolute)
}

// ChangedBy reports whether a request with a stand-in for the object can change the field.
func (f Field) ChangedBy(s subresource.Subresource) bool {
	root := f.Absolute.Root
	return f.OfObject() && (root == fieldpath.Object || root == fieldpath.Pod && s.Merges) && s.Keeps(f.Absolute)
}

// IsImage reports whether the field is a container's image.
func (f Field) IsImage() bool {
	_, field := Field{InPod: f.inAnyPod()}.inContainer()
	return field == "image"
}

// ZeroIsUnlimited reports whether the field is a limit for which 0 means no limit.
func (f Field) ZeroIsUnlimited() bool {
	steps := f.inAnyPod()
	n := len(steps)
	return n > 2 && f.Schema.Shape() == podschema.Quantity &&
		(steps[n-1].Name == "sizeLimit" || steps[n-2].Name == "limits" && quantity.CanOvercommit(steps[n-1].Name))
}

func (f Field) inAnyPod() []fieldpath.Step {
	if f.OfObject() {
		return f.InPod
	}
	return f.inOtherPod
}

// inContainer names the list of containers that the path goes through, and the
// container's field that it goes on to.
func (f Field) inContainer() (list, field string) {
	if len(f.InPod) < 2 || f.InPod[0].Name != "spec" {
		return "", ""
	}
	switch list = f.InPod[1].Name; {
	case !podview.IsContainerList(list):
		return "", ""
	case len(f.InPod) > 3:
		field = f.InPod[3].Name
	}
	return list, field
}

func (f Field) inPodUnder(names ...string) bool {
	return f.InPod != nil && fieldpath.Path{Steps: f.InPod}.HasPrefix(names...)
}

func (f Field) fixedInPod() bool { return f.inPodUnder("spec") && !f.IsImage() }

func (f Field) inMetadata() bool {
	return f.inPodUnder("metadata") || f.Absolute.Root == fieldpath.Object && f.Absolute.HasPrefix("metadata")
}

// covers reports whether the field is the one at these steps, is inside it, or holds it.
func covers(steps []fieldpath.Step, names ...string) bool {
	for i := range min(len(steps), len(names)) {
		if step := steps[i]; names[i] != ownership.AnyItem && !step.IsComputed() && step.Name != names[i] && (step.Kind != fieldpath.Matching || !step.Pattern.Matches(names[i])) {
			return false
		}
	}
	return true
}

func (f Field) goesThrough(member string) bool {
	return slices.ContainsFunc(f.Absolute.Steps, func(s fieldpath.Step) bool { return s.Kind == fieldpath.Member && s.Name == member })
}

// same reports whether two paths lead to one field, however they are spelled.
func (f Field) same(other Field) bool {
	if f.InPod != nil && other.InPod != nil && f.Absolute.Root != fieldpath.Old && other.Absolute.Root != fieldpath.Old {
		return fieldpath.Path{Steps: f.InPod}.String() == fieldpath.Path{Steps: other.InPod}.String()
	}
	return f.Absolute.String() == other.Absolute.String()
}
