package analyse

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamlform"
)

// locate follows the path through the schema, where one is known.
func (r *Rule) locate(f *Field) {
	steps, kinds := f.Absolute.Steps, r.Match.Kinds.Items
	templated := r.withTemplates(kinds)
	switch root := f.Absolute.Root; {
	case root == fieldpath.Container:
		f.InPod = slices.Concat(fieldpath.Members("spec", "containers"), []fieldpath.Step{{Kind: fieldpath.Every}}, steps)
		f.follow(podschema.Container(), steps)
	case root == fieldpath.Pod:
		f.InPod = append([]fieldpath.Step{}, steps...)
		f.follow(podschema.Pod(), steps)
	case root == fieldpath.Item: // the rule has no each
	case root == fieldpath.Request:
		f.follow(podschema.Request(), steps)
	case root == fieldpath.Namespace:
		f.followIn([]target.Target{NamespaceKind()}, steps)
	case root == fieldpath.Lookup || f.InOther:
		r.locateInOther(f)
	case leadsIntoPods(templated, f.Absolute):
		f.followInPods(templated)
	case f.Absolute.HasPrefix("data") && len(kinds) == 1 && kinds[0].Is("", "ConfigMap"):
		f.follow(podschema.Texts(), steps[1:])
	case len(kinds) == 0 && r.Name != "": // a rule about pods
		f.followIn(append(podview.Targets(), r.workloadKinds()...), steps)
	default:
		f.followIn(kinds, steps)
	}
}

// leadsIntoPods reports whether a path starts as the way to the pod does, in each of the kinds.
func leadsIntoPods(kinds []target.Target, p fieldpath.Path) bool {
	return len(kinds) > 0 && len(p.Steps) > 0 && !slices.ContainsFunc(kinds, func(t target.Target) bool {
		names, ok := podview.PathOf(t)
		return !ok || t.HasOwnKind() || !p.HasPrefix(names...)
	})
}

// followInPods follows a path through the pod of each kind. Their pods may lie at different
// depths, as a Pod's and a Deployment's do. The kind in which the path gets furthest counts.
func (f *Field) followInPods(kinds []target.Target) {
	furthest := -1
	for _, t := range kinds {
		names, _ := podview.PathOf(t)
		inKind := Field{Path: f.Path, InPod: f.Absolute.Steps[len(names):]}
		taken := len(names) + inKind.follow(podschema.Pod(), inKind.InPod)
		if inKind.mistake != "" {
			f.lackedBy = append(f.lackedBy, t.Kind)
		}
		if taken > furthest {
			f.InPod, f.Schema, f.mistake, furthest = inKind.InPod, inKind.Schema, inKind.mistake, taken
		}
	}
}

// locateInOther follows a path from $lookup, or one in a look-up's where.
func (r *Rule) locateInOther(f *Field) {
	i, skip := r.LookupIndex(f.Absolute), 1
	if f.InOther {
		i, skip = slices.IndexFunc(r.Lookups, func(l *tree.Lookup) bool { return hasPath(l.Where, f.Path) }), 0
	} else if i >= 0 && len(r.Lookups[i].Name) == 0 {
		skip++ // the step to the list's items
	}
	if i < 0 || skip > len(f.Absolute.Steps) {
		return
	}
	kinds, path := []target.Target{r.Lookups[i].Kind}, fieldpath.Path{Steps: f.Absolute.Steps[skip:]}
	f.followIn(kinds, path.Steps)
	if templated := r.withTemplates(kinds); leadsIntoPods(templated, path) {
		names, _ := podview.PathOf(templated[0])
		f.inOtherPod = path.Steps[len(names):]
	}
}

func hasPath(conditions []*tree.Condition, p *tree.Path) bool {
	for _, c := range conditions {
		for leaf := range c.Leaves() {
			if leaf.Path == p {
				return true
			}
		}
	}
	return false
}

// schemaOf is the type of the object in a request to the target.
func schemaOf(t target.Target) podschema.Type {
	if !t.Builtin() && t.Subresource != "scale" {
		return podschema.Type{}
	}
	sent := review.KindSentFor(t.Stable())
	return podschema.Of(sent.Group, sent.Version, sent.Kind)
}

// followIn follows a path from the top of an object of one of these kinds. It is a mistake
// only if no kind has the field, and has a type only if those that have it agree.
func (f *Field) followIn(kinds []target.Target, steps []fieldpath.Step) {
	if (fieldpath.Path{Steps: steps}).HasPrefix("metadata") {
		f.follow(podschema.Metadata(), steps[1:])
		return
	}
	var types []podschema.Type
	furthest := -1
	for _, t := range kinds {
		inKind := Field{Path: f.Path}
		taken := inKind.follow(schemaOf(t), steps)
		if inKind.mistake == "" {
			types = append(types, inKind.Schema)
			continue
		}
		if f.lackedBy = append(f.lackedBy, t.Kind); taken > furthest {
			f.mistake, furthest = inKind.mistake, taken
		}
	}
	if len(types) == 0 {
		return
	}
	if f.mistake = ""; !slices.ContainsFunc(types, func(t podschema.Type) bool { return !t.Is(types[0]) }) {
		f.Schema = types[0]
	}
}

// follow returns how many of the steps it could take.
func (f *Field) follow(t podschema.Type, steps []fieldpath.Step) int {
	for taken, step := range steps {
		shape, byName := t.Shape(), step.Kind == fieldpath.Member || step.Kind == fieldpath.Matching
		member, known := t.Member(step.Name)
		switch {
		case shape == podschema.Unknown:
		case !byName && shape == podschema.List:
			t = t.Item()
			if _, known := t.Member(step.Name); known || step.Kind != fieldpath.Select {
				continue
			}
			f.mistake = f.noSuchField(step.Name, t)
		case !byName && shape == podschema.Map:
			f.mistake = fmt.Sprintf(`%s takes an item from a field that is not a list, so it finds nothing: for every member of a map, write ["*"]`, f.Path)
		case !byName:
			f.mistake = fmt.Sprintf("%s takes an item from a field that is not a list, so it finds nothing", f.Path)
		case known:
			t = member
			continue
		case shape == podschema.Struct && (step.Kind == fieldpath.Matching || step.IsComputed()):
		case shape == podschema.Struct:
			f.mistake = f.noSuchField(step.Name, t)
		case shape == podschema.List:
			f.mistake = fmt.Sprintf("%s finds nothing: put [*] after the list, before .%s", f.Path, step.Name)
		case t.InMap():
			f.mistake = fmt.Sprintf(`%s finds nothing: put a name that has dots in brackets, as in labels["example.com/name"]`, f.Path)
		default:
			f.mistake = fmt.Sprintf("%s finds nothing, since the field before .%s is %s: end the path there", f.Path, step.Name, shape)
		}
		return taken
	}
	f.Schema = t
	return len(steps)
}

func (f *Field) noSuchField(name string, in podschema.Type) string {
	if in.Shape() != podschema.Struct {
		return fmt.Sprintf("%s finds nothing, since each item is %s and has no field %q: use [*]", f.Path, in.Shape(), name)
	}
	return fmt.Sprintf("%s finds nothing, since there is no field %q: %s", f.Path, name, spelling.Hint(name, in.Members()))
}

// lintIdleKind warns of a kind that has none of the fields that the rule's other kinds are judged or changed in.
func (r *Rule) lintIdleKind(t target.Target, report *yamlform.Report) {
	uses := slices.DeleteFunc(r.usesAs(Judges|Writes), func(u Use) bool { return !u.OfObject() })
	if len(uses) == 0 || t.HasOwnKind() || slices.ContainsFunc(uses, func(u Use) bool { return u.mistake != "" || !slices.Contains(u.lackedBy, t.Kind) }) {
		return
	}
	remedy := "take it out of match.kinds, or give it a rule of its own"
	if _, holdsPod := podview.PathOf(t); holdsPod && slices.ContainsFunc([]string{"template", "containers"}, uses[0].goesThrough) {
		remedy = "start the path at $pod or $container"
	}
	report.Warn(uses[0].At, "a %s has no %s: %s", t.Kind, uses[0].Path, remedy)
}
