package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	jmespath "github.com/kyverno/go-jmespath"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A text is constant text with fields in it.
type text struct {
	isTerm
	pieces []term
}

// A mark stands in text for a variable's value, so that the text can be parsed. Its number is the value's place in a list.
const markStart, markEnd = "usherVariable_", "_end"

func mark(i int) string { return markStart + strconv.Itoa(i) + markEnd }

// unmark puts the values in the place of their marks.
func unmark(marked string, values []term) term {
	var pieces []term
	for marked != "" {
		before, rest, found := strings.Cut(marked, markStart)
		if before != "" {
			pieces = append(pieces, literal{value: before})
		}
		place, after, _ := strings.Cut(rest, markEnd)
		if i, err := strconv.Atoi(place); found && err == nil && i < len(values) {
			pieces = append(pieces, values[i])
		}
		marked = after
	}
	switch len(pieces) {
	case 0:
		return literal{}
	case 1:
		return pieces[0]
	}
	return text{pieces: pieces}
}

// innermost finds the first variable that has no other in it.
func innermost(template string) (start, end int, found bool) {
	if !strings.Contains(template, "{{") {
		return 0, 0, false
	}
	at := regexp.MustCompile(`(?:^|[^\\])(\{\{(?:\{[^{}]*\}|[^{}])*\}\})`).FindStringSubmatchIndex(template)
	if at == nil {
		return 0, 0, false
	}
	return at[2], at[3], true
}

// substitute gives next the text with its variables filled in: constants as they are spelled, and others as marks of inserted values.
// Text that is one variable alone is that variable's mark, even for a constant.
func (s Scope) substitute(template string, next func(marked string, s Scope) Value) Value {
	if strings.Contains(template, markStart) || strings.Contains(template, "$(") && regexp.MustCompile(`(^|[^\\])\$\(.[^ ]*\)`).MatchString(template) {
		s.refuse("a value has a reference in $( )", template)
	}
	s.inserted = nil
	return s.fillIn(strings.ReplaceAll(template, `\$(`, "$("), next)
}

func (s Scope) fillIn(template string, next func(marked string, s Scope) Value) Value {
	start, end, found := innermost(template)
	if !found || s.exhausted() {
		return next(strings.ReplaceAll(template, `\{{`, "{{"), s)
	}
	inner := s
	inner.inBraces = true
	return inner.query(strings.TrimPrefix(strings.TrimSpace(template[start+2:end-2]), "-")).strict().then(func(t term) Value {
		s := s
		filling, constant := spelling(t)
		if t == (null{}) {
			filling, constant = "null", true
		}
		if !constant || end-start == len(template) {
			filling, s.inserted = mark(len(s.inserted)), append(slices.Clip(s.inserted), t)
		}
		return s.fillIn(template[:start]+filling+template[end:], next)
	})
}

// expand is the value of text with variables in it.
func (s Scope) expand(template string) Value {
	return s.substitute(template, func(marked string, s Scope) Value { return only(unmark(marked, s.inserted)) })
}

// query evaluates JMESPath against all variables.
func (s Scope) query(expression string) Value {
	return either(s.loadFails(expression), only(failure{}), s.search(expression, s.root()))
}

func (s Scope) search(expression string, in term) Value {
	const longest = 4096 // the parser recurses
	if len(expression) > longest {
		return s.noValue("an expression of more than 4,096 bytes")
	}
	for i := range s.inserted { // between backticks, a variable keeps its type
		expression = strings.ReplaceAll(expression, "`"+mark(i)+"`", "`{\""+mark(i)+"\":0}`")
	}
	tree, err := jmespath.NewParser().Parse(strings.TrimSpace(expression))
	if err != nil {
		s.refuse("an expression cannot be read as JMESPath", s.at.Path())
		return only(null{})
	}
	return s.evaluate(tree, in)
}

// data consumes a node, and fills in the variables of its text.
func (s Scope) data(node *source.Node) Value {
	switch s = s.At(node); node.Tag() {
	case yamldoc.Null:
		return only(null{})
	case yamldoc.Str:
		return s.expand(node.Text())
	case yamldoc.Bool:
		return only(boolean{value: node.Bool()})
	case yamldoc.Seq:
		items := slice.Map(node.Items(), s.data)
		return either(model.Any(slice.Map(items, Value.Fails)...), only(failure{}), only(fixed(slice.Map(items, Value.sound)...)))
	case yamldoc.Map:
		members, fails := map[string]Value{}, model.Truth(false)
		for key, member := range node.Entries() {
			value := s.data(member)
			members[s.Key(key)], fails = value.sound(), model.Any(fails, value.Fails())
		}
		return either(fails, only(failure{}), only(recordOf(members)))
	}
	value, err := strconv.ParseFloat(node.Scalar(), 64)
	node.Refuse(err)
	return only(number{value: value})
}

// Key refuses the key of a mapping that has a variable in it.
func (s Scope) Key(key string) string {
	if _, _, found := innermost(key); found {
		s.refuse("a key has a variable in it", key)
	}
	return key
}

// Unresolved holds where a variable anywhere below the node gets an error.
func (s Scope) Unresolved(node *source.Node) model.Condition {
	var all []model.Condition
	switch node.Tag() {
	case yamldoc.Str:
		if _, _, found := innermost(node.Peek().Text()); found {
			return s.At(node).expand(node.Peek().Text()).Fails()
		}
	case yamldoc.Seq:
		all = slice.Map(node.Items(), s.Unresolved)
	case yamldoc.Map:
		for key, member := range node.Entries() {
			if key != "message" {
				all = append(all, s.Unresolved(member))
			}
		}
	}
	return model.Any(all...)
}

// operand writes a term as what a test compares with, or an edit writes.
func (s Scope) operand(t term) model.Value {
	switch t := t.(type) {
	case literal:
		return model.Text(t.value)
	case boolean:
		return model.Bool(t.value)
	case number:
		return t.model()
	case field:
		return model.Ref(t.path)
	case derived:
		return s.referenceTo(t).Value()
	case text:
		return model.Concat(slice.Map(t.pieces, func(piece term) model.Value {
			if f, ok := piece.(field); ok && f.form().in(listForm, mapForm) {
				s.unsupported("a list or a map as text")
			}
			return s.operand(piece)
		})...)
	case list:
		if items, ok := t.items(); ok {
			return model.List(slice.Map(items, s.operand)...)
		}
		if t.of != nil {
			return model.Ref(t.of.path)
		}
	case record:
		if t.empty {
			return model.Map()
		}
	}
	s.unsupported("a computed value")
	return model.Value{}
}
