package analyse

import (
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/tree"
)

// Footprint says where a mutation writes, and where another's edit could change its outcome.
// It counts the granted exceptions too.
func (r *Rule) Footprint() dispatch.Footprint {
	selects := areasRead(&r.Match, r.Action)
	for _, e := range r.Exceptions {
		selects |= areasRead(&e.Selector, e.Action)
	}
	for _, g := range r.Granted {
		selects |= areasRead(&g.Selector, g.Action)
	}
	f := dispatch.Footprint{Reads: podview.Elsewhere}
	for _, u := range r.Uses {
		switch {
		case r.injectsContainers(u): // of those that are there, it reads only the names
			f.Writes |= podview.Everywhere &^ (podview.Labels | podview.Annotations)
		case u.Purpose&Writes != 0:
			f.Reads, f.Writes = f.Reads|u.areas(), f.Writes|u.areas()
		case u.Purpose&(Selects|Exempts) != 0:
			selects |= u.areas()
		default:
			f.Reads |= u.areas()
		}
	}
	if r.ImageVolumes {
		f.Reads, f.Writes = f.Reads|podview.Volumes, f.Writes|podview.Volumes
	}
	f.Reads |= selects
	if selects&f.Writes != 0 {
		f.Reads = podview.Everywhere // its own edit may change what it selects, so any second run may differ
	}
	return f
}

func (r *Rule) injectsContainers(u Use) bool {
	_, injects := r.Verb.(*tree.Inject)
	return injects && u.Purpose == Writes && len(u.InPod) == 2 && podview.IsContainerList(u.InPod[1].Name)
}

// areasRead leaves out the selector's conditions, which are among the rule's uses.
func areasRead(s *tree.Selector, action dispatch.Action) (areas podview.Areas) {
	if action == dispatch.Warn || action == dispatch.Audit {
		return podview.Everywhere // a preview shows what the guard makes of the edit
	}
	if len(s.Labels) > 0 {
		areas |= podview.Labels
	}
	if len(s.Annotations) > 0 {
		areas |= podview.Annotations
	}
	if s.Images.Given() {
		areas |= podview.Images
	}
	if s.Names.Given() || s.Containers.Given() || s.ContainerTypes.Given() {
		areas |= podview.Elsewhere
	}
	return areas
}

// areas is everywhere, unless the path is sure to stay within one. It is empty for a path in another object.
func (f Field) areas() podview.Areas {
	var steps []fieldpath.Step
	switch root := f.Absolute.Root; {
	case !f.OfObject():
		return 0
	case root == fieldpath.Pod || root == fieldpath.Container:
		steps = f.InPod
	case f.Absolute.HasPrefix("metadata"): // any other path from the object may lead to another place in each kind
		steps = f.Absolute.Steps
	}
	depth := 2 // as in metadata.labels
	if list, _ := f.inContainer(); list != "" {
		depth = 4 // as in spec.containers[*].env
	}
	if len(steps) < depth || slices.ContainsFunc(steps[:depth], mayReadOtherAreas) {
		return podview.Everywhere
	}
	return podview.AreaOf(steps[depth-1].Name)
}

func mayReadOtherAreas(s fieldpath.Step) bool {
	return s.IsComputed() || s.Kind == fieldpath.Matching || s.Kind == fieldpath.Select && s.Name != "name"
}
