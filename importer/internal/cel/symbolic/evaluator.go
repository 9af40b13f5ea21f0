// Package symbolic evaluates CEL for all requests of one kind at once. The result says for which
// of them an expression is true, for which it is false, and so for which it fails.
package symbolic

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

// The limits keep an expression from taking long, or giving a rule that nobody could read.
const (
	maxText        = 32_000
	maxDepth       = 100
	maxSteps       = 100_000
	maxPolicySteps = 10 * maxSteps
	maxChoices     = 32
	maxFormula     = 200_000
)

// Tools are what the evaluators of one policy share.
type Tools struct {
	Kinds   *convert.Kinds
	Catalog *schema.Catalog
	formula.Simplifier
	parsed map[string]*ast.AST
	// steps are those of all the expressions that are finished.
	steps int
}

func (t *Tools) parse(expression string) (*ast.AST, error) {
	if tree, ok := t.parsed[expression]; ok {
		return tree, nil
	}
	if len(expression) > maxText {
		return nil, TooLarge().About("it has %d bytes, and the limit is %d", len(expression), maxText)
	}
	// Without their macros, all and the like stay calls, and do not become loops.
	p, err := parser.NewParser(parser.Macros(parser.HasMacro), parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true),
		parser.PopulateMacroCalls(true), parser.MaxRecursionDepth(maxDepth))
	if err != nil {
		return nil, err
	}
	tree, faults := p.Parse(common.NewTextSource(expression))
	if all := faults.GetErrors(); len(all) > 0 && strings.Contains(all[0].Message, "recursion") {
		return nil, TooLarge().About("it nests more than %d deep", maxDepth)
	} else if len(all) > 0 {
		return nil, source.Because("an expression is not valid CEL", source.Mend).About("%s", all[0].Message)
	}
	if t.parsed == nil {
		t.parsed = map[string]*ast.AST{}
	}
	t.parsed[expression] = tree
	return tree, nil
}

// A Variable is an expression that later ones can name.
type Variable struct{ Name, Expression string }

// An Evaluator works out expressions for one [Request].
type Evaluator struct {
	tools   *Tools
	request Request
	roots   roots

	variables []Variable
	known     map[int]value
	params    value
	lookups   []lookup
	// nested counts, for each list, the loops over it that are open.
	nested map[string]int
	// touched are the fields that have been asked for.
	touched []*formula.Path

	// Assumed says that the result holds only if custom fields have the types that the expressions use them as.
	Assumed bool
	steps   int
	// place is the part of the expression that is being worked out.
	place   place
	refusal error
}

type place struct {
	tree *ast.AST
	part ast.Expr
}

// A scope is what names mean in one part of an expression.
type scope struct {
	tree *ast.AST
	// variables is how many of the policy's can be named.
	variables int
	// selecting says that this is a match condition.
	selecting bool

	name  string
	value value
	outer *scope
}

func (s *scope) with(name string, v value) *scope {
	inner := *s
	inner.name, inner.value, inner.outer = name, v, s
	return &inner
}

// Evaluator starts on a request.
func (t *Tools) Evaluator(r Request, variables []Variable) *Evaluator {
	e := &Evaluator{tools: t, request: r, variables: variables, known: map[int]value{}, nested: map[string]int{}}
	e.roots = e.findRoots()
	return e
}

// Check works out a validation.
func (e *Evaluator) Check(expression string) (Truth, error) {
	return e.decide(expression, scope{variables: len(e.variables)})
}

// Match works out a match condition, to which the engines give less.
func (e *Evaluator) Match(expression string) (Truth, error) {
	s := scope{selecting: true}
	if e.request.Engine == KyvernoRule || e.request.Engine == KyvernoMutating {
		s.variables = len(e.variables)
	}
	return e.decide(expression, s)
}

func (e *Evaluator) decide(expression string, s scope) (Truth, error) {
	v := e.run(expression, s)
	if slices.ContainsFunc(v, func(c choice) bool { return !isBoolean(c.term) }) {
		e.refuse(source.Because("an expression may give something else than true or false", source.Mend))
	}
	t := e.truth(v)
	return Truth{e.tools.Simplify(t.True), e.tools.Simplify(t.False)}, e.finish()
}

// finish returns what was refused. A variable that was worked out since is not to be trusted.
func (e *Evaluator) finish() (err error) {
	if e.tools.Exhausted() {
		e.refuse(TooLarge())
	}
	e.tools.steps += e.steps
	if err, e.refusal, e.steps = e.refusal, nil, 0; err != nil {
		clear(e.known)
	}
	return err
}

func (e *Evaluator) run(expression string, s scope) value {
	var err error
	if s.tree, err = e.tools.parse(expression); err != nil {
		if e.refusal == nil {
			e.refusal = err
		}
		return nil
	}
	if e.steps == 0 {
		e.place = place{s.tree, s.tree.Expr()}
	}
	return e.eval(s.tree.Expr(), &s)
}

func (e *Evaluator) eval(x ast.Expr, s *scope) value {
	if e.steps++; e.steps > maxSteps || e.tools.steps > maxPolicySteps || e.tools.Exhausted() {
		e.refuse(TooLarge())
	}
	if e.refusal != nil {
		return nil
	}
	outer := e.place
	defer func() { e.place = outer }()
	e.place = place{s.tree, x}
	return e.settle(e.node(x, s))
}

func (e *Evaluator) node(x ast.Expr, s *scope) value {
	switch x.Kind() {
	case ast.LiteralKind:
		if t := x.AsLiteral().Type(); t != types.BytesType && t != types.UintType {
			return fixed(x.AsLiteral())
		}
	case ast.IdentKind:
		return e.named(x.AsIdent(), s)
	case ast.SelectKind:
		from, name := e.eval(x.AsSelect().Operand(), s), text(x.AsSelect().FieldName())
		if x.AsSelect().IsTestOnly() {
			return e.hasMember(from, name)
		}
		return e.index(from, name, false)
	case ast.ListKind:
		return e.listOf(x.AsList(), s)
	case ast.MapKind, ast.StructKind:
		return e.recordOf(x, s)
	case ast.CallKind:
		return e.call(x.AsCall(), s)
	}
	return e.unsupported()
}

// settle simplifies a value's choices, and makes one of those with the same term.
func (e *Evaluator) settle(v value) (settled value) {
	for _, c := range v {
		if i := slices.IndexFunc(settled, func(earlier choice) bool { return same(earlier.term, c.term) }); i >= 0 {
			settled[i].when = formula.Or(settled[i].when, c.when)
		} else {
			settled = append(settled, c)
		}
	}
	for i, c := range settled {
		if len(c.when.Key()) > maxFormula {
			return e.refuse(TooLarge())
		}
		settled[i].when = e.tools.Simplify(c.when)
	}
	if settled = slices.DeleteFunc(settled, func(c choice) bool { return c.when.IsFalse() }); len(settled) > maxChoices {
		return e.refuse(TooLarge())
	}
	return settled
}

func isBoolean(t term) bool {
	c, _ := t.(constant)
	f, isField := t.(field)
	_, isConstant := c.value.(types.Bool)
	return isConstant || isField && (f.path.Type.Shape == podschema.Bool || f.path.Type.Shape == podschema.Unknown)
}

// truth counts what is no boolean as a failure.
func (e *Evaluator) truth(v value) Truth {
	is := func(wanted types.Bool) *formula.Formula {
		return v.holds(func(t term) *formula.Formula {
			if !isBoolean(t) {
				return formula.Constant(false)
			}
			return e.equal(t, constant{value: wanted})
		})
	}
	return Truth{is(true), is(false)}
}
