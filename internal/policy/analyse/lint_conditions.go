package analyse

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
	"github.com/usher/usher/patch"
)

// lintTests warns of tests that cannot tell one value of their field from another.
func (r *Rule) lintTests(leaf *tree.Condition, report *yamlform.Report) {
	field := r.Field(leaf.Path)
	shape := field.Schema.Shape()
	for _, test := range leaf.Tests {
		has := func(is func(*tree.Value) bool) bool { return slices.ContainsFunc(test.Operands, is) }
		givesList := has(func(v *tree.Value) bool { return v.Document.Kind() == patch.Array })
		switch kind := test.Kind; {
		case shape == podschema.List && (kind == tree.NoneOf && !givesList || kind == tree.NotLike):
			report.Warn(test.At, "%s is a list, which is never one of these: put [*] after it to test its items", leaf.Path)
		case shape == podschema.List && (kind == tree.OneOf && !givesList || kind == tree.Like || kind == tree.Regex):
			report.Warn(test.At, "%s is a list, which never passes %s: put [*] after it to test its items", leaf.Path, kind)
		case shape == podschema.List && (kind == tree.Min || kind == tree.Max || kind == tree.Above || kind == tree.Below):
			report.Warn(test.At, "%s is a list, which never passes %s: use count for its length, or put [*] after it", leaf.Path, kind)
		case (kind == tree.CountMin || kind == tree.CountMax) && shape > podschema.List:
			report.Warn(test.At, "%s is %s, which has no items to count: use min or max, or count the list that holds it", leaf.Path, shape)
		case !fits(shape, test):
			report.Warn(test.At, "%s is %s, so %s cannot tell one value from another: %s", leaf.Path, shape, kind, remedyFor(field.Schema))
		case kind == tree.NoneOf && has(func(v *tree.Value) bool { return isPattern(v.Text.With(""), field) }):
			report.Warn(test.At, "noneOf takes a star for a star, so nothing with other text there is refused: use notLike for patterns")
		case (kind == tree.OneOf || kind == tree.Equals) && has(func(v *tree.Value) bool { return isPattern(v.Text.With(""), field) }):
			report.Warn(test.At, "%s takes a star for a star, so nothing with other text there passes: use like for patterns", kind)
		}
	}
}

// fits reports whether some value of the shape could pass the test, and another fail it.
func fits(shape podschema.Shape, test tree.Test) bool {
	object, scalar := shape == podschema.Struct || shape == podschema.Map, shape > podschema.List
	switch test.Kind {
	case tree.Contains:
		return !object && !scalar
	case tree.Regex, tree.Like, tree.NotLike:
		return !object
	case tree.Min, tree.Max, tree.Above, tree.Below:
		return !object && shape != podschema.Bool
	case tree.Selects, tree.SelectedBy:
		return object || shape == podschema.Unknown
	case tree.Equals, tree.OneOf, tree.NoneOf:
		return shape == podschema.Unknown || slices.ContainsFunc(test.Operands, func(v *tree.Value) bool {
			return v.Text.Whole() != nil || v.Document.IsScalar() == scalar && (v.Document.Kind() == patch.Object) == object
		})
	}
	return true
}

func remedyFor(t podschema.Type) string {
	switch t.Shape() {
	case podschema.Struct:
		return "test one of its fields"
	case podschema.Map:
		return `name a member, or put ["*"] after it to test them all`
	case podschema.List:
		return "put [*] after it to test its items, or use contains"
	}
	return "compare it with one value, by equals, oneOf or like"
}

// isPattern tells a likely pattern from the stars that fields really hold: a Role's * and
// pods/*, a host's *.example.com, and a schedule's.
func isPattern(text string, field Field) bool {
	switch {
	case !strings.Contains(text, "*") || strings.Contains(text, "${{"):
		return false
	case field.IsImage():
		return true
	}
	holdsStars := slices.ContainsFunc([]string{"rules", "host", "hosts", "hostnames", "dnsNames", "path", "schedule", "args", "command"}, field.goesThrough)
	return text != "*" && !holdsStars && !strings.HasPrefix(text, "*.")
}

// lintNegatedList warns of a not that reads as "no item" but means "not every item".
func lintNegatedList(leaf *tree.Condition, negated bool, report *yamlform.Report) {
	refuses := func(t tree.Test) bool {
		return t.Kind == tree.NoneOf || t.Kind == tree.NotLike || t.Kind == tree.Absent
	}
	if negated && leaf.Path.Many() && !slices.ContainsFunc(leaf.Tests, refuses) {
		report.Warn(leaf.At, "under not, %s passes as soon as one item fails the test: to refuse every such item, use noneOf, notLike or each", leaf.Path)
	}
}

// lintSomeItem warns of an exception that holds for one item of a list, and so spares the items
// beside it that the rule is about.
func (r *Rule) lintSomeItem(e *tree.Exception, report *yamlform.Report) {
	var some []*tree.Condition
	bounded := map[string]bool{}
	for _, c := range e.Where {
		for leaf, negated := range c.Leaves() {
			counts := slices.ContainsFunc(leaf.Tests, func(t tree.Test) bool { return t.Kind == tree.CountMax })
			if negated || counts {
				bounded[r.Field(leaf.Path).list()] = true
			} else if leaf.Path.Many() {
				some = append(some, leaf)
			}
		}
	}
	for _, leaf := range some {
		list := r.Field(leaf.Path).list()
		if bounded[list] || !slices.ContainsFunc(r.usesAs(Judges|Writes), func(u Use) bool { return u.OfObject() && u.list() == list }) {
			continue
		}
		report.Warn(leaf.At, "this holds as soon as one item of %s passes, and then spares the others too: to ask it of every item, write not: {path: %q, noneOf: [...]}",
			leaf.Path, leaf.Path.String())
	}
}

// list is the path as far as its first [*] or pattern.
func (f Field) list() string {
	path := f.Absolute
	if f.InPod != nil && path.Root != fieldpath.Container {
		path = fieldpath.Path{Root: fieldpath.Pod, Steps: f.InPod}
	}
	if i := slices.IndexFunc(path.Steps, func(s fieldpath.Step) bool { return s.Kind == fieldpath.Every || s.Kind == fieldpath.Matching }); i >= 0 {
		path.Steps = path.Steps[:i]
	}
	return path.String()
}

// lintPresenceOfMany warns of a test that reads as "some item is there" but asks it of every item.
func lintPresenceOfMany(leaf *tree.Condition, negated bool, report *yamlform.Report) {
	n := len(leaf.Path.Steps)
	if negated || n == 0 || len(leaf.Tests) != 1 || leaf.Tests[0].Kind != tree.Present {
		return
	}
	if last := leaf.Path.Steps[n-1].Kind; last == fieldpath.Every || last == fieldpath.Matching {
		report.Warn(leaf.At, "present: true always passes on %s, even with no such item: to ask for one, put present: false under not", leaf.Path)
	}
}

// lintAddressOfRequest warns of a test that is meant for the object, but never tolerates an old one.
func (r *Rule) lintAddressOfRequest(leaf *tree.Condition, report *yamlform.Report) {
	updates := func(t target.Target) bool { return t.Subresource == "" && t.Operations.Has(target.Update) }
	for _, name := range [...]string{"namespace", "name"} {
		if leaf.Path.Root == fieldpath.Request && leaf.Path.HasPrefix(name) && slices.ContainsFunc(r.Kinds, updates) {
			report.Warn(leaf.At, "an object that already fails a test of %s cannot even be labelled or scaled down: test metadata.%s", leaf.Path, name)
		}
	}
}

// lintLiteralStars warns of the places in a path where a star is no wildcard.
func lintLiteralStars(u Use, report *yamlform.Report) {
	for i, step := range u.Steps {
		switch {
		case step.Kind == fieldpath.Select && (step.Value == "*" || isPattern(step.Value, u.Field)):
			report.Warn(u.At, "a star is literal in [%s=%s]: to pick items by a pattern, use each, with like in match.where", step.Name, step.Value)
		case step.Kind == fieldpath.Member && i == len(u.Steps)-1 && u.Schema.InMap() && !step.IsComputed() && strings.Contains(step.Name, "*"):
			report.Warn(u.At, "a star is literal in the name that is written, and the API server refuses such a name: name one member, or use each and write to $item")
		}
	}
}
