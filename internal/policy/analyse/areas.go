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
	f := dispatch.Footprint{Reads: podview.Elsewhere | areasRead(&r.Match, r.Action)}
	for _, e := range r.Exceptions {
		f.Reads |= areasRead(&e.Selector, e.Action)
	}
	for _, g := range r.Granted {
		f.Reads |= areasRead(&g.Selector, g.Action)
	}
	_, injects := r.Verb.(*tree.Inject)
	for _, u := range r.Uses {
		areas := u.areas()
		if u.Purpose&Writes != 0 {
			f.Writes |= areas
		}
		// Of the containers that are there, an injection reads only the names.
		if addsContainers := injects && u.Purpose == Writes && areas == podview.Everywhere; !addsContainers {
			f.Reads |= areas
		}
	}
	if r.ImageVolumes {
		f.Reads, f.Writes = f.Reads|podview.Volumes, f.Writes|podview.Volumes
	}
	return f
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
	return areas
}

// areas is everywhere, unless the path is sure to stay within one.
func (f Field) areas() podview.Areas {
	steps := f.InPod
	switch {
	case !f.OfObject():
		return 0
	case steps == nil && f.Absolute.HasPrefix("metadata"):
		steps = f.Absolute.Steps
	}
	depth := 2 // as in metadata.labels
	if list, _ := f.inContainer(); list != "" {
		depth = 4
	}
	if len(steps) < depth || slices.ContainsFunc(steps[:depth], mayReadOtherAreas) {
		return podview.Everywhere
	}
	return podview.AreaOf(steps[depth-1].Name)
}

func mayReadOtherAreas(s fieldpath.Step) bool {
	return s.IsComputed() || s.Kind == fieldpath.Matching || s.Kind == fieldpath.Select && s.Name != "name"
}
