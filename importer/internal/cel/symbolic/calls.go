package symbolic

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/source"
)

func (e *Evaluator) call(c ast.CallExpr, s *scope) value {
	name, args := c.FunctionName(), c.Args()
	if c.IsMemberFunction() {
		if library, ok := libraryOf(c.Target(), s); ok {
			name = library + "." + name
		} else {
			args = slices.Concat([]ast.Expr{c.Target()}, args)
		}
	}
	if v, ok := e.control(name, args, s); ok {
		return v
	}
	if slices.ContainsFunc([]string{"image.", "http.", "globalContext.", "resource.Post"}, func(start string) bool { return strings.HasPrefix(name, start) }) {
		return e.refuse(source.Because("an expression calls a registry or another service", source.Keep))
	}
	values := make([]value, len(args))
	for i, arg := range args {
		values[i] = e.eval(arg, s)
	}
	if v, ok := e.ofValues(name, values); ok {
		return v
	}
	switch unary, binary := e.unary(name), e.binary(name); {
	case len(values) == 1 && unary != nil:
		return values[0].then(unary)
	case len(values) == 2 && binary != nil:
		return pairs(values[0], values[1], binary)
	}
	return e.refuse(source.Because("an expression uses a function that Usher has no counterpart of", source.Keep))
}

// libraryOf tells the names before a function's own from a value that it is called on.
func libraryOf(x ast.Expr, s *scope) (string, bool) {
	name := x.AsIdent()
	for local := s; local.outer != nil; local = local.outer {
		if local.name == name {
			return "", false
		}
	}
	return name, slices.Contains([]string{"cel", "optional", "sets", "jsonpatch", "resource", "image", "http", "globalContext"}, name)
}

// control has the functions that do not simply evaluate all their arguments.
func (e *Evaluator) control(name string, args []ast.Expr, s *scope) (value, bool) {
	arg := func(i int) value { return e.eval(args[i], s) }
	// An argument that cannot matter is not looked at, and so is not refused.
	lazily := func(i int, when *formula.Formula) value {
		if when.IsFalse() {
			return nil
		}
		return arg(i).where(when)
	}
	switch binds := len(args) == 3 && args[1].Kind() == ast.IdentKind; {
	case name == operators.LogicalAnd:
		left := e.truth(arg(0))
		return left.And(e.truth(lazily(1, formula.Constant(!left.False.IsTrue())))).value(), true
	case name == operators.LogicalOr:
		left := e.truth(arg(0))
		return left.not().And(e.truth(lazily(1, formula.Constant(!left.True.IsTrue()))).not()).not().value(), true
	case name == operators.Conditional:
		condition := e.truth(arg(0))
		for _, branch := range args[1:] {
			// There cel-go gives the optional itself, and not whether it has a value.
			if branch.Kind() == ast.SelectKind && branch.AsSelect().IsTestOnly() && has[optional](e.eval(branch.AsSelect().Operand(), s)) {
				e.refuse(source.Because("has of an optional is a branch of a ternary, where the old engine gets it wrong", "write it with hasValue, and import again"))
			}
		}
		return append(lazily(1, condition.True), lazily(2, condition.False)...), true
	case name == "cel.bind" && len(args) == 3 && args[0].Kind() == ast.IdentKind:
		return e.eval(args[2], s.with(args[0].AsIdent(), arg(1))), true
	case (name == "orValue" || name == "or") && len(args) == 2:
		return e.orElse(arg(0), name == "or", func() value { return arg(1) }), true
	case (name == "optMap" || name == "optFlatMap") && binds:
		return arg(0).then(func(t term) value {
			o, ok := t.(optional)
			if !ok || o.content == nil {
				return e.hasValue(t).then(func(term) value { return sure(t) })
			}
			mapped := e.eval(args[2], s.with(args[1].AsIdent(), sure(o.content)))
			if name == "optMap" {
				return mapped.then(some)
			}
			return mapped
		}), true
	case slices.Contains([]string{"all", "exists", "exists_one", "existsOne", "filter", "map"}, name) && len(args) >= 3 && args[1].Kind() == ast.IdentKind:
		return e.loop(name, args, s), true
	}
	return nil, false
}

// orElse is orValue or, if the result is still optional, or.
func (e *Evaluator) orElse(v value, stillOptional bool, fallback func() value) value {
	// Kyverno has an orValue of its own, which evaluates both sides and takes what is no optional as it is.
	own := e.request.Engine != APIServer && !stillOptional
	if own {
		v = v.where(fallback().defined())
	}
	return v.then(func(t term) value {
		switch o, isOptional := t.(optional); {
		case !isOptional && !own:
			return e.refuse(source.Because("orValue is called on what is not optional, which depends on the version of Kubernetes", source.Mend))
		case !isOptional, o.content != nil && stillOptional:
			return sure(t)
		case o.content == nil:
			return fallback()
		default:
			return sure(o.content)
		}
	})
}

// ofValues has the functions that take their arguments whole, and not choice by choice.
func (e *Evaluator) ofValues(name string, args []value) (value, bool) {
	switch n := len(args); {
	case name == operators.LogicalNot:
		return e.truth(args[0]).not().value(), true
	case name == operators.Index, name == operators.OptIndex, name == operators.OptSelect:
		return e.index(args[0], args[1], name != operators.Index), true
	case name == operators.Add && (isList(args[0]) || isList(args[1])):
		return e.concatenated(args[0], args[1]), true
	case name == "size" && n == 1:
		return e.sizeOf(args[0]), true
	case name == "dyn" && n == 1:
		return args[0], true
	case name == "optional.none" && n == 0:
		return sure(optional{}), true
	case strings.HasPrefix(name, "sets.") && n == 2:
		return e.ofSets(name, args[0], args[1]), true
	case name == "resource.Get" && n == 4, name == "resource.List" && n == 3:
		return e.lookUp(args), true
	case name == "replace" && n == 3:
		return e.replaced(args), true
	}
	return nil, false
}

func (e *Evaluator) unary(name string) func(term) value {
	switch name {
	case "hasValue":
		return e.hasValue
	case "value":
		return func(t term) value {
			if o, ok := t.(optional); ok && o.content != nil {
				return sure(o.content)
			}
			return e.hasValue(t).where(formula.Constant(false))
		}
	case "optional.of":
		return some
	case operators.Negate:
		return e.negated
	case "int":
		return e.toInt
	case "string":
		return e.toText
	case "quantity":
		return e.toQuantity
	case "isQuantity":
		return func(t term) value { return boolean(e.toQuantity(t).defined()) }
	case "lowerAscii", "upperAscii", "trim", "jsonpatch.escapeKey":
		return func(t term) value { return e.converted(name, t) }
	}
	return nil
}

func (e *Evaluator) binary(name string) func(a, b term) value {
	switch name {
	case operators.Equals:
		return func(a, b term) value { return boolean(e.equal(a, b)) }
	case operators.NotEquals:
		return func(a, b term) value { return boolean(formula.Not(e.equal(a, b))) }
	case operators.Greater, operators.GreaterEquals:
		return func(a, b term) value { return e.beyond(a, b, name == operators.Greater).value() }
	case operators.Less, operators.LessEquals:
		return func(a, b term) value { return e.beyond(a, b, name == operators.LessEquals).not().value() }
	case "isGreaterThan", "isLessThan", "compareTo":
		return func(a, b term) value { return e.compared(name, a, b) }
	case operators.Add, operators.Subtract, operators.Multiply:
		return func(a, b term) value { return e.computed(name, a, b) }
	case operators.In:
		return e.isIn
	case "startsWith", "endsWith", "contains":
		return func(a, b term) value { return e.hasPart(a, b, name != "startsWith", name != "endsWith") }
	case "matches":
		return e.matches
	case "split":
		return e.split
	case "join":
		return e.joinedBy
	case "indexOf":
		return e.positionOf
	}
	return nil
}
