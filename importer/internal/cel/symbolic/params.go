package symbolic

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// SetParams has params be an object whose content is known, or null if that is nil.
func (e *Evaluator) SetParams(object *patch.Document) { e.params = data(object, "") }

// LookUpParams has params be an object in the cluster. It returns where that exists.
func (e *Evaluator) LookUpParams(kind target.Target, namespace, name string) *formula.Formula {
	root := e.find("params", kind, namespace, new(formula.Text(name)))
	e.params = sure(field{path: root})
	return root.Exists()
}

// data names each scalar and list for its key.
func data(d *patch.Document, name string) value {
	switch d.Kind() {
	case patch.Object:
		var r record
		for key, member := range d.Members() {
			r.keys, r.members = append(r.keys, key), append(r.members, data(member, key))
		}
		return sure(r)
	case patch.Array:
		l := list{parameter: name}
		for _, item := range d.Items() {
			l.segments = append(l.segments, single(data(item, "")))
		}
		return sure(l)
	case patch.String:
		return sure(constant{value: types.String(d.Text()), parameter: name})
	case patch.Bool:
		return fixed(types.Bool(d.Text() == "true"))
	case patch.Number:
		if n, err := strconv.ParseInt(d.Text(), 10, 64); err == nil {
			return sure(constant{value: types.Int(n), parameter: name})
		}
		return constant{parameter: name}.becomes(types.String(d.Text()).ConvertToType(types.DoubleType))
	}
	return fixed(types.NullValue)
}

// overParameter keeps a list as one of the policy's values where a loop asks whether a field is, starts with, ends in or contains
// any of its texts. For all but the first, the value is a regular expression.
func (e *Evaluator) overParameter(macro string, over value, item string, body ast.Expr, s *scope) (value, bool) {
	negated := body.AsCall().FunctionName() == operators.LogicalNot
	if negated {
		body = body.AsCall().Args()[0]
	}
	call := body.AsCall()
	test, args := call.FunctionName(), call.Args()
	if call.IsMemberFunction() {
		args = slices.Concat([]ast.Expr{call.Target()}, args)
	} else if len(args) == 2 && args[0].AsIdent() == item {
		args = []ast.Expr{args[1], args[0]}
	}
	if test == operators.NotEquals {
		test, negated = operators.Equals, !negated
	}
	l, texts := parameterTexts(over)
	if texts == nil || macro != map[bool]string{false: "exists", true: "all"}[negated] || len(args) != 2 || args[1].AsIdent() != item || mentions(args[0], item) ||
		!slices.Contains([]string{operators.Equals, "startsWith", "endsWith", "contains"}, test) {
		return nil, false
	}
	subject := e.eval(args[0], s)
	if slices.ContainsFunc(subject, func(c choice) bool { return !isText(c.term) }) {
		return nil, false
	}
	before, after := test != "startsWith", test != "endsWith"
	found := e.truth(subject.then(func(t term) value {
		f, isField := t.(field)
		switch {
		case test == operators.Equals:
			return e.isIn(t, l)
		case !isField:
			return boolean(formula.Constant(slices.ContainsFunc(texts, func(part string) bool { return e.truth(e.hasPart(t, word(part), before, after)).True.IsTrue() })))
		}
		quoted := make([]string, len(texts))
		for i, part := range texts {
			quoted[i] = regexp.QuoteMeta(part)
		}
		anything := map[bool]string{true: ".*"}
		choices := formula.Parameter(l.parameter, false, formula.Text(strings.Join(quoted, "|")))
		return boolean(formula.RegexOf(f.path, formula.Join(formula.Text("(?s)"+anything[before]+"("), choices, formula.Text(")"+anything[after]))))
	}))
	if negated {
		found = found.not()
	}
	return found.value(), true
}

// parameterTexts has none for a value that is not a parameter with a list of texts.
func parameterTexts(v value) (l list, texts []string) {
	if len(v) == 1 && v[0].when.IsTrue() {
		l, _ = v[0].term.(list)
	}
	items, _ := l.items()
	for _, item := range items {
		s, ok := textOf(item)
		if !ok || l.parameter == "" || !item.(constant).fitsValues() {
			return l, nil
		}
		texts = append(texts, s)
	}
	return l, texts
}

func mentions(x ast.Expr, name string) (found bool) {
	ast.PreOrderVisit(x, ast.NewExprVisitor(func(part ast.Expr) { found = found || part.AsIdent() == name }))
	return found
}
