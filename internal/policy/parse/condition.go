package parse

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

// maxNesting is how deep conditions may go within conditions.
const maxNesting = 16

// testForm is a test's key, and the reader of one of its operands.
type testForm struct {
	kind    terms.TestKind
	operand func(scope, yamlform.Value) *tree.Value
}

// testForms are in the order in which a condition's tests run.
func testForms() []testForm {
	return []testForm{
		{terms.Equals, scope.anyOperand}, {terms.OneOf, scope.anyOperand}, {terms.NoneOf, scope.anyOperand}, {terms.Contains, scope.anyOperand},
		{terms.Regex, scope.regexOperand}, {terms.Like, scope.textOperand}, {terms.NotLike, scope.textOperand},
		{terms.Min, scope.amountOperand}, {terms.Max, scope.amountOperand}, {terms.Above, scope.amountOperand}, {terms.Below, scope.amountOperand},
		{terms.Selects, scope.labelsOperand}, {terms.SelectedBy, scope.selectorOperand},
	}
}

// keyForms are the tests that text can pass.
func keyForms() []testForm {
	return slices.DeleteFunc(testForms(), func(form testForm) bool {
		return form.kind == terms.Contains || form.kind == terms.Selects || form.kind == terms.SelectedBy
	})
}

func keysOf(forms []testForm) (keys []string) {
	for _, form := range forms {
		keys = append(keys, string(form.kind))
	}
	return keys
}

func testKeys() []string {
	return slices.Concat([]string{"present"}, keysOf(testForms()), []string{"count", "keys", "immutable"})
}

// where reads conditions that select.
func (s scope) where(list yamlform.Value) []*tree.Condition {
	s.selects = true
	return s.conditions(list)
}

func (s scope) conditions(list yamlform.Value) []*tree.Condition {
	var all []*tree.Condition
	for _, v := range list.Some() {
		all = append(all, s.condition(v))
	}
	return all
}

func (s scope) condition(v yamlform.Value) *tree.Condition {
	joiners := []string{"anyOf", "allOf", "not", "some", "every"}
	i := slices.IndexFunc(joiners, func(key string) bool { return v.Get(key).Exists() })
	if i < 0 {
		return s.leaf(v, joiners)
	}
	c, inner := &tree.Condition{At: v.Position()}, v.Get(joiners[i])
	if s.nesting++; s.nesting > maxNesting {
		inner.Fail("conditions nest more than %d deep here: split the rule", maxNesting)
		return c
	}
	if inner.Key() == "some" || inner.Key() == "every" {
		return s.overItems(v, inner)
	}
	for key, entry := range v.Entries() {
		if key != inner.Key() {
			entry.Fail("%s stands alone in its condition: move %s into it, or into a condition of its own", inner.Key(), key)
		}
	}
	switch {
	case inner.Key() == "anyOf":
		c.AnyOf = s.conditions(inner)
	case inner.Key() == "allOf":
		c.AllOf = s.conditions(inner)
	case inner.Tag() == yamldoc.Seq:
		inner.Fail("not takes one condition: put several under an anyOf or an allOf within it")
	default:
		c.Not = s.condition(inner)
	}
	return c
}

func (s scope) leaf(v yamlform.Value, joiners []string) *tree.Condition {
	failures := v.Failures()
	v.Keys(slices.Concat(testKeys(), []string{"path", "optional"}, joiners)...)
	c := &tree.Condition{At: v.Position(), Path: &tree.Path{}, Optional: v.Get("optional").Bool(), Immutable: v.Get("immutable").Bool()}
	if v.Failures() == failures || v.Get("path").Exists() { // a misspelled anyOf lacks no path
		c.Path = s.tested(s.path(v.Get("path")), v)
	}
	if key := v.Get("present"); key.Exists() {
		test := tree.Test{At: key.Position(), Kind: terms.Absent}
		if key.Bool() {
			test.Kind = terms.Present
		}
		c.Tests = append(c.Tests, test)
	}
	c.Tests = slices.Concat(c.Tests, s.tests(v, testForms()), s.count(v.Get("count")), s.keys(v.Get("keys")))
	switch {
	case v.Failures() > failures:
	case c.Immutable && s.selects:
		v.Fail("immutable compares two objects, so it belongs in require")
	case len(c.Tests) == 0 && !c.Immutable:
		v.Fail("the condition on %s tests nothing: add one of %s", c.Path, strings.Join(testKeys(), ", "))
	}
	return c
}

// tested takes the path of a condition, which in a look-up starts at the other object.
func (s scope) tested(p *tree.Path, condition yamlform.Value) *tree.Path {
	if p.InOther = s.inOther; s.inOther && p.Root != fieldpath.Object && p.Root != fieldpath.Named {
		condition.Fail("the paths of a look-up start at the other object: put %s in a test, as in equals: \"${{ %[1]s }}\"", p)
	}
	return p
}

func (s scope) tests(v yamlform.Value, forms []testForm) (all []tree.Test) {
	for _, form := range forms {
		if key := v.Get(strings.TrimPrefix(string(form.kind), "count.")); key.Exists() {
			all = append(all, tree.Test{At: key.Position(), Kind: form.kind, Operands: s.operands(key, form)})
		}
	}
	return all
}

func (s scope) count(v yamlform.Value) []tree.Test {
	failures := v.Failures()
	all := s.tests(v.Keys("min", "max"), []testForm{{terms.CountMin, scope.countOperand}, {terms.CountMax, scope.countOperand}})
	if v.Exists() && all == nil && v.Failures() == failures {
		v.Fail("count tests nothing: give it min or max")
	}
	return all
}

func (s scope) keys(v yamlform.Value) []tree.Test {
	if v.Tag() == yamldoc.Seq {
		v.Fail("keys takes tests: to allow only these keys, write keys: {oneOf: [...]}")
		return nil
	}
	failures := v.Failures()
	all := s.tests(v.Keys(keysOf(keyForms())...), keyForms())
	if v.Exists() && all == nil && v.Failures() == failures {
		v.Fail("keys tests nothing: give it one of %s", strings.Join(keysOf(keyForms()), ", "))
	}
	for i := range all {
		all[i].OfKeys = true
	}
	return all
}
