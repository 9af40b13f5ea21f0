package lower

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
)

// dependsOnKind reports whether the path starts at the top of the object.
func dependsOnKind(f *plan.Field) bool {
	return !f.InOther && (f.Absolute.Root == fieldpath.Object || f.Absolute.Root == fieldpath.Old)
}

// typeOf follows the path through the schema, where one is known.
func (l *lowering) typeOf(f *plan.Field) plan.Type {
	switch root, steps := f.Absolute.Root, f.Absolute.Steps; {
	case dependsOnKind(f):
		return typeIn(l.kind, steps)
	case f.InOther:
		return l.typeInOther(l.within.Kind, steps)
	case root == fieldpath.Container:
		return placed(follow(podschema.Container(), steps), slices.Concat(fieldpath.Members("spec", "containers"), []fieldpath.Step{{Kind: fieldpath.Every}}, steps))
	case root == fieldpath.Pod:
		return typeInPod(append([]fieldpath.Step{}, steps...))
	case root == fieldpath.Request:
		return follow(podschema.Request(), steps)
	case root == fieldpath.Namespace:
		return typeIn(plan.NamespaceKind(), steps)
	}
	i := l.rule.LookupIndex(f.Absolute)
	if i < 0 {
		return plan.Type{}
	}
	lookup, skip := l.rule.Lookups[i], 1
	if len(lookup.Name) == 0 {
		skip++ // the step to the list's items
	}
	if skip > len(f.Absolute.Steps) {
		return plan.Type{}
	}
	return l.typeInOther(lookup.Kind, f.Absolute.Steps[skip:])
}

func (l *lowering) typeInOther(kind target.Target, steps []fieldpath.Step) plan.Type {
	t := typeIn(l.rule.withTemplates([]target.Target{kind})[0], steps)
	t.InPod = nil // that pod is not the object's
	return t
}

// typeIn follows a path from the top of an object of a kind.
func typeIn(kind target.Target, steps []fieldpath.Step) plan.Type {
	path := fieldpath.Path{Steps: steps}
	switch inPod, holdsPod := podview.Within(kind, steps); {
	case holdsPod && !kind.HasOwnKind() && len(steps) > 0:
		return typeInPod(inPod)
	case path.HasPrefix("metadata"):
		return follow(podschema.Metadata(), steps[1:])
	case path.HasPrefix("data") && kind.Is("", "ConfigMap"):
		return follow(podschema.Texts(), steps[1:])
	case !kind.Builtin() && kind.Subresource != "scale":
		return plan.Type{}
	}
	sent := review.KindSentFor(kind.Stable())
	return follow(podschema.Of(sent.Group, sent.Version, sent.Kind), steps)
}

func typeInPod(steps []fieldpath.Step) plan.Type {
	return placed(follow(podschema.Pod(), steps), steps)
}

// placed adds what follows from a field's place in a pod.
func placed(t plan.Type, steps []fieldpath.Step) plan.Type {
	t.InPod = steps
	_, field := t.InContainer()
	n := len(steps)
	t.IsImage = field == "image"
	t.ZeroIsUnlimited = n > 2 && t.Schema.Shape() == podschema.Quantity &&
		(steps[n-1].Name == "sizeLimit" || steps[n-2].Name == "limits" && quantity.CanOvercommit(steps[n-1].Name))
	return t
}

func follow(t podschema.Type, steps []fieldpath.Step) plan.Type {
	for taken, step := range steps {
		shape, byName := t.Shape(), step.Kind == fieldpath.Member || step.Kind == fieldpath.Matching
		if !byName && shape == podschema.List {
			if _, known := t.Item().Member(step.Name); known || step.Kind != fieldpath.Select {
				t = t.Item()
				continue
			}
		}
		switch member, known := t.Member(step.Name); {
		case shape == podschema.Unknown, shape == podschema.Struct && byName && !known && (step.Kind == fieldpath.Matching || step.IsComputed()):
			return plan.Type{}
		case !byName || !known:
			return plan.Type{DeadEnd: &plan.DeadEnd{Step: step, In: t, Left: len(steps) - taken}}
		default:
			t = member
		}
	}
	return plan.Type{Schema: t}
}
