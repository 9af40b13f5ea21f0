// Package fields finds the fields of a manifest that its kind does not have. A cluster refuses
// or drops such a field, and no rule looks into it, so the object would seem to pass.
package fields

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A Checker remembers the types that it has met. Its zero value is ready, and goroutines can share it.
type Checker struct{ roots sync.Map }

// Check returns a [*input.Problem] for the first field that is a slip, and otherwise a note for each
// that may be newer than this program. The templates are the ways to a custom workload's pods.
func (c *Checker) Check(object *input.Object, templates [][]fieldpath.Step) (notes []string, err error) {
	t := target.Of(object.APIVersion, object.Kind)
	w := walk{object: object}
	if kind := podschema.Of(t.Group, t.Version, t.Kind); kind.Shape() != podschema.Unknown {
		w.part(c.root(kind), nil)
		if pod, has := podview.Path(t.Group, t.Kind); has && w.slip == nil && w.unknown != nil && object.Get(append(pod, "spec", "containers")...) == nil {
			w.fail(w.unknown[0].line, "there is no field %s, and the pod has no containers: they belong in %s", w.unknown[0].path, strings.Join(append(pod, "spec", "containers"), "."))
		}
	} else {
		w.envelope()
		w.part(c.root(podschema.Metadata()), fieldpath.Members("metadata"))
		known := len(w.unknown)
		for _, template := range templates {
			w.part(c.root(podschema.Pod()), template)
		}
		w.unknown = w.unknown[:known] // a custom kind may add to its template
	}
	if w.slip != nil {
		return nil, w.slip
	}
	for _, u := range w.unknown {
		notes = append(notes, fmt.Sprintf("%s: no %s has the field %s, unless the cluster is newer than this program", object.File, object.Kind, u.path))
	}
	return notes, nil
}

func (c *Checker) root(t podschema.Type) *field {
	root, known := c.roots.Load(t)
	if !known {
		root, _ = c.roots.LoadOrStore(t, newField(t))
	}
	return root.(*field)
}

// A field is a type whose insides are looked up once, since the table is text.
type field struct {
	shape podschema.Shape
	// members are a struct's, and each is the type of a list's items or a map's values.
	members func() map[string]*field
	each    func() *field
	names   func() []string
}

func newField(t podschema.Type) *field {
	return &field{
		shape: t.Shape(), names: t.Members,
		members: sync.OnceValue(func() map[string]*field {
			members := map[string]*field{}
			for _, name := range t.Members() {
				member, _ := t.Member(name)
				members[name] = newField(member)
			}
			return members
		}),
		each: sync.OnceValue(func() *field {
			if t.Shape() == podschema.List {
				return newField(t.Item())
			}
			value, _ := t.Member("")
			return newField(value)
		}),
	}
}

// A walk goes through one object.
type walk struct {
	object *input.Object
	// steps lead to the value at hand, and around has the field that each step starts from.
	steps  []fieldpath.Step
	around []*field

	slip    *input.Problem
	unknown []unknownField
}

type unknownField struct {
	path string
	line int
}

func (w *walk) fail(line int, format string, args ...any) {
	if w.slip == nil {
		w.slip = &input.Problem{File: w.object.File, Line: line, Message: fmt.Sprintf(format, args...)}
	}
}

// pathTo is the path of the first steps, and then of some members.
func (w *walk) pathTo(steps int, names ...string) string {
	return fieldpath.Path{Steps: slices.Concat(w.steps[:steps], fieldpath.Members(names...))}.String()
}

// envelope looks at the top of a kind whose fields are not known. Such a kind may well have "specs".
func (w *walk) envelope() {
	for pair := w.object.Node.Content; len(pair) > 0; pair = pair[2:] {
		name := pair[0].Value
		if meant, near := spelling.Slip(name, []string{"metadata", "spec"}); near && len(name) == len(meant) && w.object.Get(meant) == nil {
			w.fail(pair[0].Line, "there is no field %s: did you mean %q?", w.pathTo(0, name), meant)
		}
	}
}

// part walks the value that some steps lead to.
func (w *walk) part(f *field, steps []fieldpath.Step) {
	const usualDepth = 16
	w.steps, w.around = slices.Grow(slices.Clip(steps), usualDepth), make([]*field, len(steps), len(steps)+usualDepth)
	w.value(w.object.At(steps), f)
}

func (w *walk) enter(from *field, step fieldpath.Step, node *yaml.Node, f *field) {
	w.steps, w.around = append(w.steps, step), append(w.around, from)
	w.value(node, f)
	w.steps, w.around = w.steps[:len(w.steps)-1], w.around[:len(w.around)-1]
}

// value leaves a scalar of the wrong type to the rules, which do see it.
func (w *walk) value(node *yaml.Node, f *field) {
	switch {
	case node == nil || node.Tag == yamldoc.Null || f.shape == podschema.Unknown || w.slip != nil:
	case f.shape == podschema.Struct && node.Kind == yaml.MappingNode:
		for pair := node.Content; len(pair) > 0; pair = pair[2:] {
			switch name := pair[0].Value; {
			case name == "status" && len(w.steps) == 0, strings.HasPrefix(name, "$"): // $patch and its like are Kustomize's
			case f.members()[name] != nil:
				w.enter(f, fieldpath.Step{Name: name}, pair[1], f.members()[name])
			default:
				w.stray(pair[0], node, f)
			}
		}
	case f.shape == podschema.Map && node.Kind == yaml.MappingNode:
		for pair := node.Content; len(pair) > 0; pair = pair[2:] {
			w.enter(f, fieldpath.Step{Name: pair[0].Value}, pair[1], f.each())
		}
	case f.shape == podschema.List && node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			w.enter(f, fieldpath.Step{Kind: fieldpath.Every}, item, f.each())
		}
	case f.shape <= podschema.List || node.Kind != yaml.ScalarNode:
		w.fail(node.Line, "%s must be %s: check the indentation and the dashes", w.pathTo(len(w.steps)), f.shape)
	}
}

// stray judges a key that its struct lacks.
func (w *walk) stray(key, in *yaml.Node, f *field) {
	path := w.pathTo(len(w.steps), key.Value)
	meant, near := spelling.Slip(key.Value, f.names())
	// Beside the field that it resembles, it may be a new one, as clusterIPs was.
	if beside, _ := yamldoc.Member(in, meant); near && (beside == nil || strings.EqualFold(meant, key.Value)) {
		w.fail(key.Line, "there is no field %s: did you mean %q?", path, meant)
	} else if home := w.homeOf(key.Value, f); home != "" {
		w.fail(key.Line, "there is no field %s: did you mean %s? Check the indentation", path, home)
	} else {
		w.unknown = append(w.unknown, unknownField{path, key.Line})
	}
}

// homeOf finds a member that is indented too much or too little. It looks through no list:
// new fields do cross those, as resources went from the containers to the Pod.
func (w *walk) homeOf(name string, f *field) string {
	if homes := within(f, name); len(homes) == 1 {
		return w.pathTo(len(w.steps), homes[0]...)
	}
	for i, outer := range slices.Backward(w.around) {
		if outer == nil || outer.shape != podschema.Struct {
			break
		}
		if outer.members()[name] != nil {
			return w.pathTo(i, name)
		}
	}
	return ""
}

// within returns the shortest ways to a member of this name, through structs.
func within(f *field, name string) (ways [][]string) {
	if f.members()[name] != nil {
		return [][]string{{name}}
	}
	for step, member := range f.members() {
		if step == "status" {
			continue
		}
		for _, rest := range within(member, name) {
			switch way := append([]string{step}, rest...); {
			case ways == nil || len(way) < len(ways[0]):
				ways = [][]string{way}
			case len(way) == len(ways[0]):
				ways = append(ways, way)
			}
		}
	}
	return ways
}
