package symbolic

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/internal/kube/podschema"
)

// loop has the macros. Their arguments are the range, the names of the item, and the bodies.
func (e *Evaluator) loop(name string, args []ast.Expr, s *scope) value {
	const plain, long = 3, 4
	twoNames := len(args) == long && name != "map" && name != "filter" && args[2].Kind() == ast.IdentKind
	if len(args) != plain && !twoNames && (name != "map" || len(args) != long) {
		return e.unsupported()
	}
	over, first, last := e.eval(args[0], s), args[1].AsIdent(), args[len(args)-1]
	if v, ok := e.overParameter(name, over, first, last, s); ok && len(args) == plain {
		return v
	}
	shape := podschema.Unknown
	if !twoNames {
		shape = shownShape(args[0], first, last)
	}
	all, defined := e.segments(over, shape)
	inner := func(in segment, item term) *scope {
		switch {
		case !twoNames:
			return s.with(first, sure(item))
		case in.keys:
			return s.with(first, sure(item)).with(args[2].AsIdent(), e.index(over, sure(item), false))
		}
		index := special{member: func(string) value { return e.unsupported() }} // nothing can be asked of it
		return s.with(first, sure(index)).with(args[2].AsIdent(), sure(item))
	}
	if name == "filter" || name == "map" {
		return e.transformed(all, func(in segment, item term) (Truth, value) {
			keep, result := Truth{formula.Constant(true), formula.Constant(false)}, sure(item)
			if name == "filter" || len(args) == long {
				keep = e.truth(e.eval(args[2], inner(in, item)))
			}
			if name == "map" {
				result = e.eval(last, inner(in, item))
			}
			return keep, result
		}).where(defined)
	}
	count := func(least int, passes func(Truth) *formula.Formula) *formula.Formula {
		return e.atLeast(least, all, func(in segment, item term) *formula.Formula { return passes(e.truth(e.eval(last, inner(in, item)))) })
	}
	isTrue, isFalse := func(t Truth) *formula.Formula { return t.True }, func(t Truth) *formula.Formula { return t.False }
	every := func(passes func(Truth) *formula.Formula) *formula.Formula {
		return formula.Not(count(1, func(t Truth) *formula.Formula { return formula.Not(passes(t)) }))
	}
	switch name {
	case "all":
		return Truth{every(isTrue), count(1, isFalse)}.value().where(defined)
	case "exists":
		return Truth{count(1, isTrue), every(isFalse)}.value().where(defined)
	}
	// Unlike those two, exists_one absorbs no failure.
	return boolean(formula.And(count(1, isTrue), formula.Not(count(2, isTrue)))).where(formula.And(defined, every(Truth.Decided)))
}

// transformed is the list of the results of the items that are kept. It fails if it does for one item.
func (e *Evaluator) transformed(all []segment, step func(segment, term) (keep Truth, result value)) value {
	fails := e.atLeast(1, all, func(in segment, item term) *formula.Formula {
		keep, result := step(in, item)
		return formula.Not(formula.Or(keep.False, formula.And(keep.True, result.defined())))
	})
	made := slices.Clone(all)
	for i, in := range all {
		made[i].item = func(item term) value {
			return e.settle(in.item(item).then(func(t term) value {
				keep, result := step(in, t)
				return result.where(keep.True)
			}))
		}
		if in.over == nil {
			v := made[i].item(nil)
			made[i].item = func(term) value { return v }
		}
		made[i].keys = false
	}
	return only(formula.Not(fails), list{segments: made})
}

// shownShape tells a list by a body that asks for a field of the item, and a map by one that looks the item up in it.
func shownShape(over ast.Expr, item string, body ast.Expr) (shape podschema.Shape) {
	ast.PreOrderVisit(body, ast.NewExprVisitor(func(x ast.Expr) {
		switch name, args := x.AsCall().FunctionName(), x.AsCall().Args(); {
		case x.Kind() == ast.SelectKind && x.AsSelect().Operand().AsIdent() == item, name == operators.OptSelect && args[0].AsIdent() == item:
			shape = podschema.List
		case name == operators.Index && args[1].AsIdent() == item && spelling(over) != "" && spelling(args[0]) == spelling(over):
			shape = podschema.Map
		}
	}))
	return shape
}

// spelling is that of a variable's field, whether or not the way there is optional. It is empty for anything else.
func spelling(x ast.Expr) string {
	for fields := ""; ; {
		switch call := x.AsCall(); {
		case x.Kind() == ast.IdentKind:
			return x.AsIdent() + fields
		case x.Kind() == ast.SelectKind:
			x, fields = x.AsSelect().Operand(), "."+x.AsSelect().FieldName()+fields
		case call.FunctionName() == operators.OptSelect:
			x, fields = call.Args()[0], fmt.Sprintf(".%v%s", call.Args()[1].AsLiteral(), fields)
		case call.FunctionName() == "orValue" && call.IsMemberFunction():
			x = call.Target()
		default:
			return ""
		}
	}
}
