package symbolic

import (
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/usher/usher/importer/internal/cel/formula"
)

// A value is what an expression may come to. At most one of its choices holds for a request. If none does, the expression fails.
type value []choice

type choice struct {
	when *formula.Formula
	term term
}

// A term is one of the types below.
type term interface{ isTerm() }

type sealed struct{}

func (sealed) isTerm() {}

type (
	// A constant is a scalar or null. Parameter is its name, if it comes from the policy's parameters.
	constant struct {
		sealed
		value     ref.Val
		parameter string
	}
	// A field is there, and is not null. If it is the key of a map's item, member is that item.
	field struct {
		sealed
		path, member *formula.Path
	}
	// An optional has no content if it is none.
	optional struct {
		sealed
		content term
	}
	// A record is a map that is written out, or an object of the type that is named.
	record struct {
		sealed
		name    string
		keys    []string
		members []value
	}
	// A joined is text of constants, fields and positions.
	joined struct {
		sealed
		pieces []term
	}
	// A position is where an item stands in its list.
	position struct {
		sealed
		item *formula.Path
	}
	// A size is that of a list, a map or a text, and so much more.
	size struct {
		sealed
		of   value
		more int64
	}
	// A special is a name whose members are worked out as they are asked for.
	special struct {
		sealed
		member func(name string) value
	}
)

func sure(t term) value { return only(formula.Constant(true), t) }

func only(when *formula.Formula, t term) value { return value{{when, t}} }

func fixed(v ref.Val) value { return sure(constant{value: v}) }

func word(s string) term { return constant{value: types.String(s)} }

func text(s string) value { return sure(word(s)) }

func at(p *formula.Path) value { return only(p.Exists(), field{path: p}) }

// boolean is true where the formula holds, and false elsewhere.
func boolean(holds *formula.Formula) value { return Truth{holds, formula.Not(holds)}.value() }

// A Truth says where an expression is true, and where it is false. Elsewhere it fails.
type Truth struct{ True, False *formula.Formula }

// Decided holds where the expression does not fail.
func (t Truth) Decided() *formula.Formula { return formula.Or(t.True, t.False) }

// And is CEL's, in which a false absorbs a failure.
func (t Truth) And(other Truth) Truth {
	return Truth{formula.And(t.True, other.True), formula.Or(t.False, other.False)}
}

func (t Truth) not() Truth { return Truth{t.False, t.True} }

func (t Truth) value() value {
	return value{{t.True, constant{value: types.True}}, {t.False, constant{value: types.False}}}
}

// where narrows a value to the requests of which the formula holds.
func (v value) where(when *formula.Formula) (narrowed value) {
	for _, c := range v {
		if both := formula.And(when, c.when); !both.IsFalse() {
			narrowed = append(narrowed, choice{both, c.term})
		}
	}
	return narrowed
}

// then goes on from each choice.
func (v value) then(next func(term) value) (all value) {
	for _, c := range v {
		all = append(all, next(c.term).where(c.when)...)
	}
	return all
}

// pairs goes on from each pair of choices.
func pairs(a, b value, next func(a, b term) value) value {
	return a.then(func(x term) value { return b.then(func(y term) value { return next(x, y) }) })
}

func (v value) defined() *formula.Formula {
	return v.holds(func(term) *formula.Formula { return formula.Constant(true) })
}

// holds is where the value is a term that passes.
func (v value) holds(passes func(term) *formula.Formula) *formula.Formula {
	all := make([]*formula.Formula, len(v))
	for i, c := range v {
		all[i] = formula.And(c.when, passes(c.term))
	}
	return formula.Or(all...)
}

func has[T term](v value) bool {
	return slices.ContainsFunc(v, func(c choice) bool { _, ok := c.term.(T); return ok })
}

// same reports terms whose choices can be made one.
func same(a, b term) bool {
	switch a := a.(type) {
	case constant:
		b, ok := b.(constant)
		return ok && a == b
	case field:
		b, ok := b.(field)
		return ok && a.path.Key() == b.path.Key() && a.path.Type.Shape == b.path.Type.Shape
	case optional:
		b, ok := b.(optional)
		return ok && (a.content == nil && b.content == nil || same(a.content, b.content))
	}
	return false
}

// textOf returns a constant's text, if it is a string.
func textOf(t term) (string, bool) {
	c, _ := t.(constant)
	s, ok := c.value.(types.String)
	return string(s), ok
}

// intOf returns a constant's number, if it is a whole one.
func intOf(t term) (int64, bool) {
	c, _ := t.(constant)
	n, ok := c.value.(types.Int)
	return int64(n), ok
}

// onlyText returns a value's text, if that is the same for all requests.
func (v value) onlyText() (string, bool) {
	if len(v) != 1 || !v[0].when.IsTrue() {
		return "", false
	}
	return textOf(v[0].term)
}
