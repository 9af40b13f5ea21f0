package evaluate

import (
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/policy/tree"
)

// assignments are the verbs set and default, which differ in what they overwrite.
type assignments []assignment

type assignment struct {
	path       *path
	value      *value
	overwrites tree.Overwrites
}

func (c *compiler) assignments(syntax *tree.Assign) assignments {
	var all assignments
	for _, edit := range syntax.Edits {
		all = append(all, assignment{c.path(edit.Path), c.written(edit.Value), edit.Overwrites})
	}
	return all
}

// apply makes parent objects, but never a list item.
func (all assignments) apply(p *pass) {
	for _, a := range all {
		p.edited(a.path, a.value.level, func(at *binding, place fieldpath.Place) {
			old := place.Value()
			if old != nil && a.overwrites != tree.AnyValue && (a.overwrites == tree.NoValue || !podschema.IsZero(old)) {
				return
			}
			names, reachable := place.Missing()
			if !reachable {
				return
			}
			if document := a.value.render(p, at); document != nil && !a.path.Schema.Same(document, old) {
				p.check(place.At.Set(document, names...))
			}
		})
	}
}
