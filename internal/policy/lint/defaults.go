package lint

import (
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

func (r rule) lintIdleDefaults() {
	for i := range r.General.Edits {
		r.lintIdleDefault(i)
	}
}

// lintIdleDefault warns of a default for a field that the API server has filled in already.
func (r rule) lintIdleDefault(i int) {
	for _, kind := range r.Kinds {
		edit := kind.Plan.Edits[i]
		field := edit.Field
		if !kind.Plan.Yields || field.InMetadata() || isPriority(field) {
			return
		}
		filled := filledOn(field, kind.Target)
		// With replaceZero the rule still has work: an author may write 0 or false.
		if filled == nil || edit.Operation == terms.FillZero && filled.Kind() != patch.String {
			continue
		}
		where, remedy := "on every "+kind.Kind, "use set, with a where that picks the objects"
		if filled.Kind() == patch.Object {
			remedy = "write a default for each field in it"
		}
		switch {
		case field.InPod == nil:
		case filledOn(field, target.Of("apps/v1", "Deployment")) == nil:
			r.Warn(edit.At, "filled-by-server", "the API server fills in a Pod's %s before any webhook, so this default never applies to a Pod: %s", filled.Name(), onWorkloads)
			return
		default:
			where = "on Pods and on the workload kinds alike"
		}
		r.Warn(edit.At, "filled-by-server", "the API server fills in %s before any webhook, %s, so this default never applies: %s", filled.Name(), where, remedy)
		return
	}
}

// filledOn returns what the model of the API server gives the field, in an object that has only its parents.
func filledOn(f *plan.Field, kind target.Target) (filled *patch.Document) {
	steps := f.Absolute.Steps
	if names, ok := podview.Path(kind.Group, kind.Kind); ok && f.InPod != nil {
		steps = slices.Concat(fieldpath.Members(names...), f.InPod)
	} else if f.Absolute.Root != fieldpath.Object {
		return nil
	}
	if !kind.Builtin() || kind.IsWildcard() || kind.Subresource != "" || len(steps) == 0 || steps[len(steps)-1].Kind != fieldpath.Member {
		return nil
	}
	steps = slices.Clone(steps)
	parents := "{}"
	for i, step := range slices.Backward(steps[:len(steps)-1]) {
		switch step.Kind {
		case fieldpath.Member, fieldpath.Matching:
			parents = `{"` + step.Name + `":` + parents + `}` // a name that needs escapes is no built-in field
		default:
			parents, steps[i] = "["+parents+"]", fieldpath.Step{Kind: fieldpath.Every}
		}
	}
	request, err := review.New(review.Spec{Target: kind, Operation: target.Create, Object: []byte(parents)})
	if err != nil {
		return nil
	}
	object := builtin.Object{Document: request.Object.Clone(), Request: request, Cluster: &builtin.Cluster{}}
	for _, step := range slices.Concat(builtin.Decoding(), builtin.Plugins()) {
		object.Run(step)
	}
	fieldpath.Walk(object.Document, steps, func(place fieldpath.Place) bool {
		filled = place.Value()
		return false
	})
	return filled
}
