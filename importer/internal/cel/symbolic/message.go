package symbolic

import (
	"regexp"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// Message gives the text of a message expression, with an ellipsis for each part that depends on the request.
func (e *Evaluator) Message(expression string) string {
	s := scope{variables: len(e.variables)}
	var err error
	if s.tree, err = e.tools.parse(expression); err != nil {
		return ""
	}
	assumed := e.Assumed
	defer func() { e.Assumed = assumed }()
	return e.words(s.tree.Expr(), &s)
}

func (e *Evaluator) words(x ast.Expr, s *scope) string {
	switch call := x.AsCall(); {
	case call.FunctionName() == operators.Add:
		return e.words(call.Args()[0], s) + e.words(call.Args()[1], s)
	case call.FunctionName() == "format" && call.IsMemberFunction():
		return regexp.MustCompile(`%(\.\d+)?[a-zX]`).ReplaceAllString(e.words(call.Target(), s), "…")
	}
	if words, ok := e.eval(x, s).onlyText(); e.finish() == nil && ok {
		return words
	}
	return "…"
}
