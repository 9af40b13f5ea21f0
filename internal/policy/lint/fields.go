package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/spelling"
)

// lintFields only warns of an unknown field: the cluster may be newer than this program.
func (r rule) lintFields() {
	for i, f := range r.General.Fields {
		if !f.Shared {
			r.lintField(r.mentions(i))
		}
	}
	for _, p := range r.plans() {
		for _, leaf := range p.Leaves {
			if !leaf.Field.Shared {
				r.lintTests(leaf)
			}
		}
	}
}

// mentions returns one of the rule's fields as each plan has it.
func (r rule) mentions(i int) (all []*plan.Field) {
	for _, p := range r.plans() {
		all = append(all, p.Fields[i])
	}
	return all
}

func isFound(f *plan.Field) bool { return f.DeadEnd == nil }

// lintField takes a field in each kind. It is a mistake only if no kind has it, and the kind in which it gets furthest says why.
func (r rule) lintField(inEachKind []*plan.Field) {
	for _, f := range inEachKind {
		r.lintLiteralStars(f)
	}
	if slices.ContainsFunc(inEachKind, isFound) {
		return
	}
	f := slices.MinFunc(inEachKind, func(a, b *plan.Field) int { return a.DeadEnd.Left - b.DeadEnd.Left })
	if f.DeadEnd.Left <= len(f.Steps) { // or it is reported once, for the list whose item it starts at
		r.Warn(f.At, "unknown-field", "%s %s", f.Path, findsNothing(f.DeadEnd))
	}
}

func findsNothing(end *plan.DeadEnd) string {
	step, in := end.Step, end.In
	byName := step.Kind == fieldpath.Member || step.Kind == fieldpath.Matching
	if !byName && in.Shape() == podschema.List {
		if in, byName = in.Item(), true; in.Shape() != podschema.Struct {
			return fmt.Sprintf("finds nothing, since each item is %s and has no field %q: use [*]", in.Shape(), step.Name)
		}
	}
	switch shape := in.Shape(); {
	case !byName && shape == podschema.Map:
		return `takes an item from a field that is not a list, so it finds nothing: for every member of a map, write ["*"]`
	case !byName:
		return "takes an item from a field that is not a list, so it finds nothing"
	case shape == podschema.Struct:
		return fmt.Sprintf("finds nothing, since there is no field %q: %s", step.Name, spelling.Hint(step.Name, in.Members()))
	case shape == podschema.List:
		return "finds nothing: put [*] after the list, before ." + step.Name
	case in.InMap():
		return `finds nothing: put a name that has dots in brackets, as in labels["example.com/name"]`
	default:
		return fmt.Sprintf("finds nothing, since the field before .%s is %s: end the path there", step.Name, shape)
	}
}

// lintIdleKind warns of a kind that has none of the fields that the rule's other kinds are judged or changed in.
func (r rule) lintIdleKind(c lower.Case) {
	var first *plan.Field
	for i, f := range c.Plan.Fields {
		if f.Purpose&(plan.Judges|plan.Writes) == 0 || !f.OfObject() {
			continue
		}
		if first = cmp.Or(first, f); isFound(f) || !slices.ContainsFunc(r.mentions(i), isFound) {
			return
		}
	}
	if first == nil || c.HasOwnKind() {
		return
	}
	remedy := "take it out of match.kinds, or give it a rule of its own"
	if podview.PathsOf(c.Target) != nil && slices.ContainsFunc([]string{"template", "containers"}, first.GoesThrough) {
		remedy = "start the path at $pod or $container"
	}
	r.Warn(first.At, "kind-lacks-field", "a %s has no %s: %s", c.Kind, first.Path, remedy)
}

// lintLiteralStars warns of the places in a path where a star is no wildcard.
func (r rule) lintLiteralStars(f *plan.Field) {
	for i, step := range f.Steps {
		switch {
		case step.Kind == fieldpath.Select && (step.Value == "*" || isPattern(step.Value, f)):
			r.Warn(f.At, "literal-star", "a star is literal in [%s=%s]: to pick items by a pattern, use each, with like in match.where", step.Name, step.Value)
		case step.Kind == fieldpath.Member && i == len(f.Steps)-1 && f.Schema.InMap() && !step.IsComputed() && strings.Contains(step.Name, "*"):
			r.Warn(f.At, "literal-star", "a star is literal in the name that is written, and the API server refuses such a name: name one member, or use each and write to $item")
		}
	}
}
