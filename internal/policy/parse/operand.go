package parse

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

func (s scope) operands(v yamlform.Value, form testForm) []*tree.Value {
	if !form.kind.TakesList() {
		return []*tree.Value{form.operand(s, v)}
	}
	if whole := s.wholeReference(v); whole != nil {
		return []*tree.Value{whole}
	}
	var all []*tree.Value
	for _, item := range v.Choices() {
		operand := s.wholeReference(item)
		if operand == nil {
			operand = form.operand(s, item)
		}
		all = append(all, operand)
	}
	return all
}

// wholeReference reads a reference that stands for a list or for some of its items, or
// returns nil. Only there may a reference lead to many values.
func (s scope) wholeReference(v yamlform.Value) *tree.Value {
	text, err := s.withMany(true).template(scalarText(v), v)
	if err != nil || text.Whole() == nil {
		return nil
	}
	return &tree.Value{At: v.Position(), Key: v.Key(), Document: v.Document(), Text: text}
}

func (s scope) anyOperand(v yamlform.Value) *tree.Value {
	if v.Tag() == yamldoc.Null {
		v.Fail("%s has no value; to ask for an absent field, write present: false", v.Key())
	}
	return s.value(v, v.Document())
}

func (s scope) textOperand(v yamlform.Value) *tree.Value {
	v.Text()
	return s.value(v, v.Document())
}

func (s scope) amountOperand(v yamlform.Value) *tree.Value {
	operand := s.value(v, v.Document())
	if operand.Text.Constant() {
		amount(v)
	}
	return operand
}

func (s scope) countOperand(v yamlform.Value) *tree.Value {
	operand := s.value(v, v.Document())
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

func (s scope) mappingOperand(v yamlform.Value) *tree.Value {
	operand := s.value(v, v.Document())
	if operand.Document.Kind() != patch.Object && operand.Text.Whole() == nil {
		v.Fail(`%s takes a mapping, such as {app: web}, or one reference, such as "${{ metadata.labels }}"`, v.Key())
	}
	return operand
}

func (s scope) labelsOperand(v yamlform.Value) *tree.Value {
	if v.Tag() == yamldoc.Map {
		for key, label := range v.Entries() {
			if !label.IsScalar() {
				label.Fail("selects takes labels, so %s must be text: to test labels against a selector, use selectedBy", key)
			}
		}
	}
	return s.mappingOperand(v)
}

// selectorOperand takes a reference in place of any part of the selector.
func (s scope) selectorOperand(v yamlform.Value) *tree.Value {
	operand := s.mappingOperand(v)
	if v.Tag() != yamldoc.Map || !slices.ContainsFunc(operand.Children, func(child *tree.Value) bool { return !child.Document.IsScalar() }) {
		return operand // a plain map of labels
	}
	expressions := v.Keys("matchLabels", "matchExpressions").Get("matchExpressions")
	if s.wholeReference(expressions) != nil {
		return operand
	}
	for _, e := range expressions.Items() {
		e.Keys("key", "operator", "values").Get("key").Required()
		if e.Get("operator").Required().Choice(2, "In", "NotIn", "Exists", "DoesNotExist") < 2 && s.wholeReference(e.Get("values")) == nil {
			e.Get("values").Required().Texts()
		}
	}
	return operand
}

func (s scope) regexOperand(v yamlform.Value) *tree.Value {
	operand := s.textOperand(v)
	if references := len(operand.Text.References()); references > 0 {
		// A reference becomes a group. Within [ ] or \Q it would not, and its text would be syntax.
		marked, err := regexp.Compile(operand.Text.With("(?P<usher_reference>)"))
		if err == nil && strings.Count(strings.Join(marked.SubexpNames(), " "), "usher_reference") == references {
			return operand
		}
		v.Warn("literal-reference", "${{ }} stays literal text here, since a group could not stand in its place: move it out of the brackets")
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
