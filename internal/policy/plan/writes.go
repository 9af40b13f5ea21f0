package plan

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
)

// WrittenIn lists the paths that the plan writes in a kind, from the top of the object.
func (p *Plan) WrittenIn(t target.Target) (paths [][]fieldpath.Step) {
	for _, f := range p.Using(Writes) {
		if f.Absolute.Root == fieldpath.Object {
			paths = append(paths, f.Absolute.Steps)
			continue
		}
		for _, template := range podview.PathsOf(t) {
			if f.Absolute.Root == fieldpath.Container {
				paths = append(paths, slices.Concat(template.Steps, fieldpath.Members("spec", "initContainers"), f.InPod[2:]))
			}
			paths = append(paths, slices.Concat(template.Steps, f.InPod))
		}
	}
	return paths
}

// Replaces reports whether an edit can take a value away, where others only add to lists.
func (p *Plan) Replaces() bool {
	return slices.ContainsFunc(p.Edits, func(e Edit) bool { return e.Operation != terms.Append })
}

// Restorer lets the stored value take the place of the user's only for a set that would write the same whatever the user wrote.
func (p *Plan) Restorer() fixed.Restorer {
	if !slices.ContainsFunc(p.Edits, func(e Edit) bool { return e.Operation == terms.Set }) {
		return fixed.Restorer{}
	}
	writes := p.Using(Writes)
	dependsOnUser := func(f *Field) bool {
		return f.OfObject() && f != p.Each && (f.Purpose&Copies != 0 || slices.ContainsFunc(writes, f.overlaps))
	}
	return fixed.Restorer{
		Overwrites: !slices.ContainsFunc(p.Using(^Writes), dependsOnUser) && len(p.Match.Images) == 0,
		InItems:    slices.ContainsFunc(writes, func(f *Field) bool { return len(MemberNames(f.Absolute.Steps)) < len(f.Absolute.Steps) }),
	}
}

// overlaps reports whether one of two fields may be, or hold, the other.
func (f *Field) overlaps(other *Field) bool {
	a, b := f.Absolute.Steps, other.Absolute.Steps
	if f.InPod != nil && other.InPod != nil {
		a, b = f.InPod, other.InPod
	}
	for i := range min(len(a), len(b)) {
		if a[i].Kind == fieldpath.Member && b[i].Kind == fieldpath.Member && a[i].Name != b[i].Name {
			return false
		}
	}
	return true
}

// WritesLabel reports whether the plan may write a label of its pod.
func (p *Plan) WritesLabel(key string) bool {
	return slices.ContainsFunc(p.Fields, func(f *Field) bool {
		return f.Purpose&Writes != 0 && f.InPod != nil && Covers(f.InPod, "metadata", "labels", key)
	})
}
