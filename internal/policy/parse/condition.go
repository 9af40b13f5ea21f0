package parse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

// maxNesting is how deep anyOf, allOf and not may go.
const maxNesting = 16

// testForm is a test's key, and the reader of one of its operands.
type testForm struct {
	kind    terms.TestKind
	operand func(yamlform.Value) *tree.Value
}

// testForms are in the order in which a condition's tests run.
func testForms() []testForm {
	return []testForm{
		{terms.Equals, anyOperand}, {terms.OneOf, anyOperand}, {terms.NoneOf, anyOperand}, {terms.Contains, anyOperand},
		{terms.Regex, regexOperand}, {terms.Like, textOperand}, {terms.NotLike, textOperand},
		{terms.Min, amountOperand}, {terms.Max, amountOperand}, {terms.Above, amountOperand}, {terms.Below, amountOperand},
		{terms.Selects, labelsOperand}, {terms.SelectedBy, selectorOperand},
	}
}

func testKeys() []string {
	keys := []string{"present"}
	for _, form := range testForms() {
		keys = append(keys, string(form.kind))
	}
	return append(keys, "count", "immutable")
}

// where reads conditions that select.
func where(list yamlform.Value) []*tree.Condition {
	all := conditions(list, 0)
	for _, c := range all {
		for leaf := range c.Leaves() {
			if leaf.Immutable {
				list.Fail("immutable compares two objects, so it belongs in require")
			}
		}
	}
	return all
}

func conditions(list yamlform.Value, depth int) []*tree.Condition {
	var all []*tree.Condition
	for _, v := range list.Some() {
		all = append(all, condition(v, depth))
	}
	return all
}

func condition(v yamlform.Value, depth int) *tree.Condition {
	joiners := []string{"anyOf", "allOf", "not"}
	i := slices.IndexFunc(joiners, func(key string) bool { return v.Get(key).Exists() })
	if i < 0 {
		return leaf(v, joiners)
	}
	c, inner := &tree.Condition{At: v.Position()}, v.Get(joiners[i])
	for key, entry := range v.Entries() {
		if key != inner.Key() {
			entry.Fail("%s stands alone in its condition: move %s into it, or into a condition of its own", inner.Key(), key)
		}
	}
	switch {
	case depth == maxNesting:
		inner.Fail("anyOf, allOf and not nest more than %d deep here: split the rule", maxNesting)
	case inner.Key() == "anyOf":
		c.AnyOf = conditions(inner, depth+1)
	case inner.Key() == "allOf":
		c.AllOf = conditions(inner, depth+1)
	case inner.Tag() == yamldoc.Seq:
		inner.Fail("not takes one condition: put several under an anyOf or an allOf within it")
	default:
		c.Not = condition(inner, depth+1)
	}
	return c
}

func leaf(v yamlform.Value, joiners []string) *tree.Condition {
	failures := v.Failures()
	v.Keys(slices.Concat(testKeys(), []string{"path", "optional"}, joiners)...)
	c := &tree.Condition{At: v.Position(), Path: &tree.Path{}, Optional: v.Get("optional").Bool(), Immutable: v.Get("immutable").Bool()}
	if v.Failures() == failures || v.Get("path").Exists() { // a misspelled anyOf lacks no path
		c.Path = path(v.Get("path"))
	}
	if key := v.Get("present"); key.Exists() {
		test := tree.Test{At: key.Position(), Kind: terms.Absent}
		if key.Bool() {
			test.Kind = terms.Present
		}
		c.Tests = append(c.Tests, test)
	}
	add := func(key yamlform.Value, form testForm) {
		if key.Exists() {
			c.Tests = append(c.Tests, tree.Test{At: key.Position(), Kind: form.kind, Operands: operands(key, form)})
		}
	}
	for _, form := range testForms() {
		add(v.Get(string(form.kind)), form)
	}
	count, counted := v.Get("count").Keys("min", "max"), len(c.Tests)
	add(count.Get("min"), testForm{terms.CountMin, countOperand})
	add(count.Get("max"), testForm{terms.CountMax, countOperand})
	switch {
	case v.Failures() > failures:
	case count.Exists() && len(c.Tests) == counted:
		count.Fail("count tests nothing: give it min or max")
	case len(c.Tests) == 0 && !c.Immutable:
		v.Fail("the condition on %s tests nothing: add one of %s", c.Path, strings.Join(testKeys(), ", "))
	}
	return c
}

func operands(v yamlform.Value, form testForm) []*tree.Value {
	if !form.kind.TakesList() {
		return []*tree.Value{form.operand(v)}
	}
	if whole := wholeReference(v); whole != nil {
		return []*tree.Value{whole}
	}
	var all []*tree.Value
	for _, item := range v.Some() {
		operand := wholeReference(item)
		if operand == nil {
			operand = form.operand(item)
		}
		all = append(all, operand)
	}
	return all
}

// wholeReference reads a reference that stands for a list or for some of its items, or
// returns nil. Only there may a reference lead to many values.
func wholeReference(v yamlform.Value) *tree.Value {
	text, err := template(scalarText(v), v, manyValues())
	if err != nil || text.Whole() == nil {
		return nil
	}
	return &tree.Value{At: v.Position(), Key: v.Key(), Document: v.Document(), Text: text}
}

func anyOperand(v yamlform.Value) *tree.Value {
	if v.Tag() == yamldoc.Null {
		v.Fail("%s has no value; to ask for an absent field, write present: false", v.Key())
	}
	return value(v, v.Document(), oneText)
}

func textOperand(v yamlform.Value) *tree.Value {
	v.Text()
	return value(v, v.Document(), oneText)
}

func amountOperand(v yamlform.Value) *tree.Value {
	operand := value(v, v.Document(), oneText)
	if operand.Text.Constant() {
		amount(v)
	}
	return operand
}

func countOperand(v yamlform.Value) *tree.Value {
	operand := value(v, v.Document(), oneText)
	if _, err := strconv.ParseUint(scalarText(v), 10, 31); err != nil && operand.Text.Constant() {
		v.Fail("the %s of count is a number of items: write a whole number, 0 or more", v.Key())
	}
	return operand
}

func amount(v yamlform.Value) quantity.Amount {
	amount, ok := quantity.Of(v.Document())
	if !ok && strings.HasSuffix(scalarText(v), "%") {
		v.Fail("%s must be a number or a quantity, and a percentage is not a number: test one with regex or oneOf", v.Key())
	} else if !ok {
		v.Fail("%s must be a number or a quantity, such as 2, 500m or 1.5Gi", v.Key())
	}
	return amount
}

func mappingOperand(v yamlform.Value) *tree.Value {
	operand := value(v, v.Document(), oneText)
	if operand.Document.Kind() != patch.Object && operand.Text.Whole() == nil {
		v.Fail(`%s takes a mapping, such as {app: web}, or one reference, such as "${{ metadata.labels }}"`, v.Key())
	}
	return operand
}

func labelsOperand(v yamlform.Value) *tree.Value {
	if v.Tag() == yamldoc.Map {
		for key, label := range v.Entries() {
			if !label.IsScalar() {
				label.Fail("selects takes labels, so %s must be text: to test labels against a selector, use selectedBy", key)
			}
		}
	}
	return mappingOperand(v)
}

// selectorOperand takes a reference in place of any part of the selector.
func selectorOperand(v yamlform.Value) *tree.Value {
	operand := mappingOperand(v)
	if v.Tag() != yamldoc.Map || !slices.ContainsFunc(operand.Children, func(child *tree.Value) bool { return !child.Document.IsScalar() }) {
		return operand // a plain map of labels
	}
	expressions := v.Keys("matchLabels", "matchExpressions").Get("matchExpressions")
	if wholeReference(expressions) != nil {
		return operand
	}
	for _, e := range expressions.Items() {
		e.Keys("key", "operator", "values").Get("key").Required()
		if e.Get("operator").Required().Choice(2, "In", "NotIn", "Exists", "DoesNotExist") < 2 && wholeReference(e.Get("values")) == nil {
			e.Get("values").Required().Texts()
		}
	}
	return operand
}

func regexOperand(v yamlform.Value) *tree.Value {
	operand := textOperand(v)
	if references := len(operand.Text.References()); references > 0 {
		// A reference becomes a group. Within [ ] or \Q it would not, and its text would be syntax.
		marked, err := regexp.Compile(operand.Text.With("(?P<usher_reference>)"))
		if err == nil && strings.Count(strings.Join(marked.SubexpNames(), " "), "usher_reference") == references {
			return operand
		}
		v.Warn("${{ }} stays literal text here, since a group could not stand in its place: move it out of the brackets")
		operand.Text = tree.Template{{Text: v.Text()}}
	}
	_, err := regexp.Compile(operand.Text.With(""))
	if err == nil {
		_, err = regexp.Compile(`^(?:` + operand.Text.With("") + `)$`)
	}
	if err != nil {
		v.Fail("%v (the syntax is RE2's)", err)
	}
	return operand
}
