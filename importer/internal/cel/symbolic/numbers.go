package symbolic

import (
	"math"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
)

// An amount is a number that a field holds or spells, or a quantity. That is a field's or, with no path, the text of a constant.
type amount struct {
	sealed
	path *formula.Path
	// domain holds wherever the field is an amount.
	domain     *formula.Formula
	isQuantity bool
	written    constant
}

func isNumber(c constant) bool {
	return c.value.Type() == types.IntType || c.value.Type() == types.DoubleType
}

// beyond is a > b or, unless strictly, a >= b.
func (e *Evaluator) beyond(a, b term, strictly bool) Truth {
	if varies(b) && !varies(a) {
		return e.beyond(b, a, !strictly).not()
	}
	holds := func(side int) *formula.Formula { return formula.Constant(side > 0 || side == 0 && !strictly) }
	switch x := a.(type) {
	case size:
		return e.truth(e.sizeBeyond(x, b, strictly))
	case constant:
		y, _ := b.(constant)
		if comparer, ok := x.value.(traits.Comparer); ok && y.value != nil {
			side, ok := comparer.Compare(y.value).(types.Int)
			return e.truth(boolean(holds(int(side))).where(formula.Constant(ok)))
		} else if y.value != nil {
			return e.truth(nil)
		}
	}
	if isText(a) && isText(b) {
		return e.truth(e.unsupported())
	}
	return e.truth(pairs(e.asAmount(a), e.asAmount(b), func(a, b term) value {
		x, y := a.(amount), b.(amount)
		switch {
		case x.isQuantity != y.isQuantity:
			return nil
		case x.path == nil:
			return boolean(holds(x.quantity().Cmp(*y.quantity())))
		case y.path == nil:
			return boolean(formula.Beyond(x.path, y.written.operand(), strictly, x.domain))
		case y.domain.Key() != y.path.Exists().Key(): // as a reference, it might be unusable
			return e.unsupported()
		}
		return boolean(formula.Beyond(x.path, formula.Reference(y.path), strictly, x.domain))
	}))
}

func varies(t term) bool {
	a, isAmount := t.(amount)
	return !isScalar(t) && (!isAmount || a.path != nil)
}

func (a amount) quantity() *resource.Quantity {
	s, _ := textOf(a.written)
	q, _ := resource.ParseQuantity(s) // toQuantity has tried
	return &q
}

// asAmount has no choice where the term is no number.
func (e *Evaluator) asAmount(t term) value {
	switch t := t.(type) {
	case amount:
		return sure(t)
	case constant:
		return sure(amount{written: t}).where(formula.Constant(isNumber(t)))
	case field:
		switch p := t.path; p.Type.Shape {
		case podschema.Int:
			return sure(amount{path: p, domain: p.Exists()})
		case podschema.IntOrString:
			isNumber := formula.IsAmount(p)
			if strings.Contains(strings.ToLower(p.Names[len(p.Names)-1]), "port") { // a name can be 1k
				isNumber = formula.And(formula.Regex(p, `\d+`), isNumber)
			}
			return only(isNumber, amount{path: p, domain: formula.IsAmount(p)})
		case podschema.Unknown:
			return e.untyped(p)
		case podschema.String, podschema.Quantity:
			return nil
		}
	}
	return e.unsupported()
}

func (e *Evaluator) sizeBeyond(s size, bound term, strictly bool) value {
	n, ok := intOf(bound)
	if !ok || max(n, -n, s.more, -s.more) > math.MaxInt32 || n == math.MinInt64 {
		return e.unsupported()
	}
	least := int(n - s.more)
	if strictly {
		least++
	}
	return s.of.then(func(t term) value {
		f, isField := t.(field)
		switch x, isText := e.excerptOf(t, false); {
		case isField && f.path.Type.IsCollection():
			if c := bound.(constant); c.parameter != "" && s.more == 0 && least > 0 {
				return boolean(formula.CountBeyond(f.path, c.operand(), strictly))
			}
			return boolean(formula.Or(formula.Constant(least == 1 && f.path.Type.NeverEmpty()), formula.HasItems(f.path, least)))
		case isField && f.path.Type.Shape == podschema.Unknown:
			return e.untyped(f.path)
		case isText:
			return boolean(e.longAs(x, least))
		}
		switch t := t.(type) {
		case list:
			return boolean(e.atLeast(least, t.segments, anyItem))
		case parts:
			return boolean(e.hasParts(t, least))
		}
		return e.unsupported()
	})
}

// compared has the methods of a quantity.
func (e *Evaluator) compared(method string, a, b term) value {
	x, _ := a.(amount)
	y, _ := b.(amount)
	if !x.isQuantity || !y.isQuantity {
		return e.unsupported()
	}
	from, above := e.beyond(a, b, false), e.beyond(a, b, true)
	switch method {
	case "isGreaterThan":
		return above.value()
	case "isLessThan":
		return from.not().value()
	}
	sign := func(n types.Int) term { return constant{value: n} }
	return value{{from.False, sign(-1)}, {formula.And(from.True, above.False), sign(0)}, {above.True, sign(1)}}
}

func (e *Evaluator) toQuantity(t term) value {
	if s, ok := textOf(t); ok {
		// Usher reads fewer spellings than Kubernetes, and at once.
		if _, ok := quantity.Parse(s); !ok && strings.ContainsAny(s, "0123456789") {
			return e.unsupported()
		} else if !ok {
			return nil
		}
		return sure(amount{isQuantity: true, written: t.(constant)})
	}
	if f, ok := t.(field); ok {
		switch p := e.assume(f.path, podschema.String); p.Type.Shape {
		case podschema.Quantity:
			return sure(amount{path: p, domain: p.Exists(), isQuantity: true})
		case podschema.String:
			return only(formula.IsAmount(p), amount{path: p, domain: formula.IsAmount(p), isQuantity: true})
		}
	}
	return e.unsupported()
}

func (e *Evaluator) toInt(t term) value {
	switch t := t.(type) {
	case constant:
		return t.becomes(t.value.ConvertToType(types.IntType))
	case size:
		return sure(t)
	case field:
		switch p := t.path; p.Type.Shape {
		case podschema.Int, podschema.IntOrString:
			if !p.Type.Fractional {
				return e.asAmount(t)
			}
		case podschema.Unknown:
			return e.untyped(p)
		case podschema.String, podschema.Quantity:
			domain := formula.IsAmount(p)
			fits := formula.And(formula.Regex(p, `[-+]?\d+`),
				formula.Beyond(p, formula.Literal(model.Int(math.MinInt64)), false, domain),
				formula.Not(formula.Beyond(p, formula.Literal(model.Int(math.MaxInt64)), true, domain)))
			return only(fits, amount{path: p, domain: domain})
		}
	}
	return e.unsupported()
}

// becomes is what a function made of the constant, which may have failed.
func (c constant) becomes(result ref.Val) value {
	if types.IsError(result) {
		return nil
	}
	c.value = result
	return sure(c)
}

func (e *Evaluator) negated(t term) value {
	if c, ok := t.(constant); ok && isNumber(c) {
		return constant{}.becomes(c.value.(traits.Negater).Negate())
	}
	return e.unsupported()
}

// computed is +, - and *, of all but lists.
func (e *Evaluator) computed(operator string, a, b term) value {
	x, _ := a.(constant)
	y, _ := b.(constant)
	n, byInt := intOf(b)
	s, ofSize := a.(size)
	switch {
	case x.value != nil && y.value != nil && isNumber(x) && operator == operators.Add:
		return constant{}.becomes(x.value.(traits.Adder).Add(y.value))
	case x.value != nil && y.value != nil && isNumber(x) && operator == operators.Subtract:
		return constant{}.becomes(x.value.(traits.Subtractor).Subtract(y.value))
	case x.value != nil && y.value != nil && isNumber(x):
		return constant{}.becomes(x.value.(traits.Multiplier).Multiply(y.value))
	case ofSize && byInt && max(n, -n) < math.MaxInt32 && operator != operators.Multiply:
		if operator == operators.Subtract {
			n = -n
		}
		return sure(size{of: s.of, more: s.more + n})
	case operator == operators.Add:
		return e.join(a, b)
	}
	return e.unsupported()
}
