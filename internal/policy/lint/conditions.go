package lint

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/spelling"
)

func (r rule) lintRequirements() {
	for _, p := range r.plans() {
		for _, leaf := range plan.AllLeaves(p.Required()...) {
			if leaf.Items == nil && (leaf.Demands || leaf.Inverted) { // or it picks out what is refused
				r.lintPartialContainers(leaf)
			}
			if leaf.Items != nil || !leaf.Demands {
				continue
			}
			r.lintNegatedList(leaf)
			r.lintPresenceOfMany(leaf)
			r.lintAddressOfRequest(leaf)
		}
	}
}

// lintTests warns of tests that cannot tell one value of their field from another.
func (r rule) lintTests(leaf *plan.Leaf) {
	field := leaf.Field
	if leaf.Items != nil {
		if !field.Entered {
			r.Warn(leaf.At, "unread-item", "no condition in it reads the item of %s, so all items pass or fail alike: start a path at $it, or at the name that as gives", field.Path)
		}
		return
	}
	for _, test := range leaf.Tests {
		shape := field.Schema.Shape()
		if test.OfKeys {
			r.lintKeys(field, test)
			shape = podschema.Unknown
		}
		has := func(is func(plan.Operand) bool) bool { return slices.ContainsFunc(test.Operands, is) }
		givesList := has(func(v plan.Operand) bool { return v.Document.Kind() == patch.Array })
		switch kind := test.Kind; {
		case shape == podschema.List && (kind == terms.NoneOf && !givesList || kind == terms.NotLike):
			r.Warn(test.At, "wrong-shape", "%s is a list, which is never one of these: put [*] after it to test its items", leaf.Field.Path)
		case shape == podschema.List && (kind == terms.OneOf && !givesList || kind == terms.Like || kind == terms.Regex):
			r.Warn(test.At, "wrong-shape", "%s is a list, which never passes %s: put [*] after it to test its items", leaf.Field.Path, kind)
		case shape == podschema.List && (kind == terms.Min || kind == terms.Max || kind == terms.Above || kind == terms.Below):
			r.Warn(test.At, "wrong-shape", "%s is a list, which never passes %s: use count for its length, or put [*] after it", leaf.Field.Path, kind)
		case (kind == terms.CountMin || kind == terms.CountMax) && shape > podschema.List:
			r.Warn(test.At, "wrong-shape", "%s is %s, which has no items to count: use min or max, or count the list that holds it", leaf.Field.Path, shape)
		case !fits(shape, test):
			r.Warn(test.At, "wrong-shape", "%s is %s, so %s cannot tell one value from another: %s", leaf.Field.Path, shape, kind, remedyFor(field.Schema))
		case kind == terms.NoneOf && has(func(v plan.Operand) bool { return isPattern(v.Text.With(""), field) }):
			r.Warn(test.At, "literal-star", "noneOf takes a star for a star, so nothing with other text there is refused: use notLike for patterns")
		case (kind == terms.OneOf || kind == terms.Equals) && has(func(v plan.Operand) bool { return isPattern(v.Text.With(""), field) }):
			r.Warn(test.At, "literal-star", "%s takes a star for a star, so nothing with other text there passes: use like for patterns", kind)
		}
	}
}

// lintKeys warns of a test of keys that a field does not have.
func (r rule) lintKeys(field *plan.Field, test plan.Test) {
	switch shape := field.Schema.Shape(); {
	case shape == podschema.List:
		r.Warn(test.At, "wrong-shape", "%s is a list, which has no keys: put [*] after it to test those of its items", field.Path)
	case shape > podschema.List:
		r.Warn(test.At, "wrong-shape", "%s is %s, which has no keys: test the map that holds it", field.Path, shape)
	case shape == podschema.Struct && (test.Kind == terms.Equals || test.Kind == terms.OneOf || test.Kind == terms.NoneOf):
		for _, operand := range test.Operands {
			key := operand.Text.With("")
			if _, known := field.Schema.Member(key); !known && operand.Text.Constant() && !strings.Contains(key, "*") {
				r.Warn(test.At, "unknown-field", "%s has no field %q: %s", field.Path, key, spelling.Hint(key, field.Schema.Members()))
			}
		}
	}
}

// fits reports whether some value of the shape could pass the test, and another fail it.
func fits(shape podschema.Shape, test plan.Test) bool {
	object, scalar := shape == podschema.Struct || shape == podschema.Map, shape > podschema.List
	switch test.Kind {
	case terms.Contains:
		return !object && !scalar
	case terms.Regex, terms.Like, terms.NotLike:
		return !object
	case terms.Min, terms.Max, terms.Above, terms.Below:
		return !object && shape != podschema.Bool
	case terms.Selects, terms.SelectedBy:
		return object || shape == podschema.Unknown
	case terms.Equals, terms.OneOf, terms.NoneOf:
		return shape == podschema.Unknown || test.Operands == nil || slices.ContainsFunc(test.Operands, func(v plan.Operand) bool {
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
func isPattern(text string, field *plan.Field) bool {
	switch {
	case !strings.Contains(text, "*") || strings.Contains(text, "${{"):
		return false
	case field.IsImage:
		return true
	}
	holdsStars := slices.ContainsFunc([]string{"rules", "host", "hosts", "hostnames", "dnsNames", "path", "schedule", "args", "command"}, field.GoesThrough)
	return text != "*" && !holdsStars && !strings.HasPrefix(text, "*.")
}

// lintNegatedList warns of a not that reads as "no item" but means "not every item".
func (r rule) lintNegatedList(leaf *plan.Leaf) {
	refuses := func(t plan.Test) bool {
		return t.Kind == terms.NoneOf || t.Kind == terms.NotLike || t.Kind == terms.Absent
	}
	if leaf.Negated && leaf.Field.Many() && !slices.ContainsFunc(leaf.Tests, refuses) {
		r.Warn(leaf.At, "not-every-item", "under not, %s passes as soon as one item fails the test: to refuse every such item, use noneOf, notLike or some", leaf.Field.Path)
	}
}

// lintPresenceOfMany warns of a test that reads as "some item is there" but asks it of every item.
func (r rule) lintPresenceOfMany(leaf *plan.Leaf) {
	n := len(leaf.Field.Steps)
	if leaf.Negated || n == 0 || len(leaf.Tests) != 1 || leaf.Tests[0].Kind != terms.Present {
		return
	}
	if last := leaf.Field.Steps[n-1].Kind; last == fieldpath.Every || last == fieldpath.Matching {
		r.Warn(leaf.At, "always-present", "present: true always passes on %s, even with no such item: to ask for one, use some, or put present: false under not", leaf.Field.Path)
	}
}

// lintAddressOfRequest warns of a test that is meant for the object, but never tolerates an old one.
func (r rule) lintAddressOfRequest(leaf *plan.Leaf) {
	updates := func(t target.Target) bool { return t.Subresource == "" && t.Operations.Has(target.Update) }
	for _, name := range [...]string{"namespace", "name"} {
		if leaf.Field.Root == fieldpath.Request && leaf.Field.HasPrefix(name) && slices.ContainsFunc(r.kinds, updates) {
			r.Warn(leaf.At, "request-name", "an object that already fails a test of %s cannot even be labelled or scaled down: test metadata.%s", leaf.Field.Path, name)
		}
	}
}
