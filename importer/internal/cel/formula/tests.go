package formula

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

type kind uint8

const (
	present kind = iota
	isTrue
	oneOf
	equals
	like
	regex
	search
	amount
	atLeast
	above
	longAs
	hasItems
	countMin
	countAbove
	some
	someKey
)

// A test holds only if its field and its references have values.
type test struct {
	key      string
	kind     kind
	path     *Path
	operands []Operand
	// references are those of the operands and of the path.
	references []*Path
	// least is the number of items or characters that are asked for.
	least int
	// domain, if set, is where the test's opposite is a plain test too.
	domain  *Formula
	entails []*Formula
	// item is what body is about. In a some over a map, the operand is the pattern of its keys.
	item *Path
	body *Formula
}

func tested(t test) *Formula {
	all := List(t.operands...)
	t.references = slices.Concat(t.path.references, all.references)
	key := fmt.Sprintf("%d(%s,%d,%s", t.kind, t.path.key, t.least, all.key)
	for _, part := range append(t.needs(), t.domain, t.body) {
		if part != nil {
			key += "," + part.key
		}
	}
	if t.item != nil {
		key += "," + t.item.key
	}
	t.key = key + ")"
	return &Formula{key: t.key, test: &t}
}

func (t *test) needs() []*Formula { return slice.Map(t.references, (*Path).Exists) }

// IsSet holds if the field is true.
func IsSet(p *Path) *Formula { return tested(test{kind: isTrue, path: p}) }

// OneOf takes a parameter that is a list as its items. Like Equals, it does not tell 1 from "1".
func OneOf(p *Path, values ...Operand) *Formula {
	if len(values) == 0 {
		return Constant(false)
	}
	return tested(test{kind: oneOf, path: p, operands: values})
}

// Equals compares with what may hold references, or be a list.
func Equals(p *Path, value Operand) *Formula {
	return tested(test{kind: equals, path: p, operands: []Operand{value}})
}

// Like holds if the field, as it is written, fits the pattern.
func Like(p *Path, pattern Operand) *Formula {
	return tested(test{kind: like, path: p, operands: []Operand{pattern}})
}

// Regex is for the whole text, as [model.Regex] is. It may name formulas that follow from it.
func Regex(p *Path, expression string, entails ...*Formula) *Formula {
	return tested(test{kind: regex, path: p, operands: []Operand{Text(expression)}, entails: entails})
}

// RegexOf is Regex for an expression with a parameter in it.
func RegexOf(p *Path, expression Operand) *Formula {
	return tested(test{kind: regex, path: p, operands: []Operand{expression}})
}

// Search looks for a match anywhere in the text. The expression must be valid.
func Search(p *Path, expression string) *Formula {
	return tested(test{kind: search, path: p, operands: []Operand{Text(expression)}})
}

// IsAmount holds for a number, or text that is a quantity.
func IsAmount(p *Path) *Formula { return tested(test{kind: amount, path: p}) }

// Beyond holds for an amount that is above the bound or, unless strictly, equal to it. The field is an amount where domain holds.
func Beyond(p *Path, bound Operand, strictly bool, domain *Formula) *Formula {
	t := test{kind: atLeast, path: p, operands: []Operand{bound}, domain: domain}
	if strictly {
		t.kind = above
	}
	return tested(t)
}

// LongAs holds for text with at least so many characters, which must be from 1 to 1,000.
func LongAs(p *Path, least int) *Formula {
	return tested(test{kind: longAs, path: p, least: least, domain: p.exists})
}

// HasItems holds for a list or a map with at least so many items.
func HasItems(p *Path, least int) *Formula {
	if least < 1 {
		return Constant(true)
	}
	return tested(test{kind: hasItems, path: p, least: least})
}

// CountBeyond is [Beyond] for the number of items. The bound must not hold of an empty list.
func CountBeyond(p *Path, bound Operand, strictly bool) *Formula {
	t := test{kind: countMin, path: p, operands: []Operand{bound}}
	if strictly {
		t.kind = countAbove
	}
	return tested(t)
}

// holds is the plain test as the model has it, given that its references have values.
func (t *test) holds(p model.Path, operands []model.Value) model.Condition {
	switch t.kind {
	case present:
		return model.Present(p)
	case isTrue:
		return model.Equals(p, model.Bool(true))
	case oneOf:
		return model.OneOf(p, operands...)
	case equals:
		return model.Equals(p, operands[0])
	case like:
		return model.Like(p, operands...)
	case regex:
		return model.Regex(p, operands[0])
	case search:
		c, _ := model.Search(p, t.operands[0].text) // it has been compiled
		return c
	case amount:
		return model.Any(model.Min(p, model.Int(0)), model.Below(p, model.Int(0)))
	case atLeast:
		return model.Min(p, operands[0])
	case above:
		return model.Above(p, operands[0])
	case longAs:
		return model.Regex(p, model.Text("(?s).{"+strconv.Itoa(t.least)+",}"))
	case hasItems:
		return model.CountMin(p, model.Int(int64(t.least)))
	case countMin:
		return model.CountMin(p, operands[0])
	}
	return model.Not(model.CountMax(p, operands[0]))
}

// fails is the opposite of a test, within its domain if it has one.
func (t *test) fails(p model.Path, operands []model.Value) model.Condition {
	switch t.kind {
	case atLeast:
		return model.Below(p, operands[0])
	case above:
		return model.Max(p, operands[0])
	case longAs:
		return model.Regex(p, model.Text("(?s).{0,"+strconv.Itoa(t.least-1)+"}"))
	case hasItems:
		return model.CountMax(p, model.Int(int64(t.least-1)))
	}
	return model.Not(t.holds(p, operands))
}
