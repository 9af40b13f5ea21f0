package symbolic

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
)

// equal never fails: in CEL, values of different types are just not equal.
func (e *Evaluator) equal(a, b term) *formula.Formula {
	if rank(a) < rank(b) {
		a, b = b, a
	}
	c, withConstant := b.(constant)
	switch a := a.(type) {
	case constant:
		return formula.Constant(a.value.Equal(c.value) == types.True)
	case optional:
		if b, ok := b.(optional); ok && a.content != nil && b.content != nil {
			return e.equal(a.content, b.content)
		} else if ok || withConstant {
			return formula.Constant(ok && a.content == nil && b.content == nil)
		}
	case amount, size:
		if from, beyond := e.beyond(a, b, false), e.beyond(a, b, true); !from.Decided().IsFalse() {
			return formula.And(from.True, beyond.False)
		}
	case excerpt:
		if s, ok := textOf(b); ok {
			return a.fits(s, false, false)
		}
	case field:
		if withConstant {
			return e.equalsConstant(a.path, c)
		} else if b, ok := b.(field); ok {
			return e.equalFields(a.path, b.path)
		}
	case joined:
		whole, ok := e.textOperand(a)
		if b, isField := b.(field); ok && isField && e.assume(b.path, podschema.String).Type.Shape == podschema.String {
			return formula.Equals(b.path, whole)
		}
	case special:
		if c.value == types.NullValue {
			return e.refuse(source.Because("an object is compared with null, where Kyverno gives an empty one", "test request.operation instead, and import again")).defined()
		}
	case list:
		return e.equalsList(a, b)
	case record:
		return e.equalsRecord(a, b)
	}
	return e.undecidable()
}

// rank puts first the term that says most about how to compare.
func rank(t term) int {
	switch t.(type) {
	case constant:
		return 0
	case field:
		return 1
	}
	return 2
}

func (e *Evaluator) equalsConstant(p *formula.Path, c constant) *formula.Formula {
	s, isText := textOf(c)
	// Usher's equals goes by the spelling, so it is exact only where the type is settled, or no other type is spelled so.
	_, err := strconv.ParseFloat(s, 64)
	onlyText := isText && err != nil && s != "true" && s != "false"
	switch shape := p.Type.Shape; {
	case c.value == types.NullValue:
	case shape == podschema.Unknown && !onlyText:
		return e.untyped(p).defined()
	case shape == podschema.Quantity && isText && mayHold(p, s): // to equals, 1Gi would be 1073741824
		return formula.Regex(p, regexp.QuoteMeta(s))
	case shape == podschema.Bool && c.value == types.True:
		return formula.IsSet(p)
	case shape == podschema.Bool && c.value == types.False:
		return formula.Not(formula.IsSet(p))
	case isText && (shape == podschema.String || shape == podschema.Unknown || shape == podschema.IntOrString && !isWhole(s)),
		isNumber(c) && (shape == podschema.Int || shape == podschema.IntOrString):
		return formula.OneOf(p, c.operand())
	}
	return formula.Constant(false)
}

// mayHold reports whether a valid object can have this text in a field that is a quantity.
func mayHold(p *formula.Path, s string) bool {
	_, isAmount := quantity.Parse(s)
	return isAmount && (s[0] != '-' || !slices.Contains(p.Names, "resources"))
}

// isWhole reports a spelling that no built-in kind admits for the text in a field that may also be a number.
func isWhole(s string) bool {
	_, err := strconv.Atoi(s)
	return err == nil
}

func (e *Evaluator) equalFields(a, b *formula.Path) *formula.Formula {
	if a.Key() == b.Key() {
		return formula.Constant(true)
	}
	// The rule reads best with the innermost item, or else the object's own field, as its path.
	depth := func(p *formula.Path) int { return strings.Count(p.String(), "*") }
	if depth(b) > depth(a) || depth(b) == depth(a) && a.Names[0] != "" && a.Names[0] != "$pod" {
		a, b = b, a
	}
	a, b = e.assume(a, b.Type.Shape), e.assume(b, a.Type.Shape)
	both := func(shapes ...podschema.Shape) bool {
		return slices.Contains(shapes, a.Type.Shape) && slices.Contains(shapes, b.Type.Shape)
	}
	switch {
	case both(podschema.Bool):
		return formula.And(formula.Implies(formula.IsSet(a), formula.IsSet(b)), formula.Implies(formula.IsSet(b), formula.IsSet(a)))
	case a.Type.Shape == podschema.Quantity && both(podschema.Quantity, podschema.String):
		return formula.Like(a, formula.Reference(b))
	case a.Type.Shape == b.Type.Shape, both(podschema.Quantity, podschema.String), both(podschema.Int, podschema.IntOrString), both(podschema.Map, podschema.Struct):
		return formula.Equals(a, formula.Reference(b))
	case both(podschema.String, podschema.Quantity, podschema.IntOrString):
		return e.undecidable()
	}
	return formula.Constant(false)
}

func (e *Evaluator) equalsList(l list, other term) *formula.Formula {
	items, ok := l.items()
	if o, isList := other.(list); isList && !ok {
		l, other = o, l
		items, ok = l.items()
	}
	f, isField := other.(field)
	if isField {
		f.path = e.assume(f.path, podschema.List)
	}
	switch {
	case isScalar(other), isField && f.path.Type.Shape != podschema.List:
		return formula.Constant(false)
	case !ok || !isField && !has[list](sure(other)) && !has[parts](sure(other)):
		return e.undecidable()
	case isField:
		other = f
	}
	all := []*formula.Formula{e.hasSize(other, len(items))}
	for i, item := range items {
		all = append(all, e.member(other, constant{value: types.Int(i)}).holds(func(t term) *formula.Formula { return e.equal(t, item) }))
	}
	return formula.And(all...)
}

func (e *Evaluator) equalsRecord(r record, other term) *formula.Formula {
	f, isField := other.(field)
	if isField {
		f.path = e.assume(f.path, podschema.Map)
	}
	switch _, isRecord := other.(record); {
	case isScalar(other), isField && f.path.Type.Shape != podschema.Map && f.path.Type.Shape != podschema.Struct:
		return formula.Constant(false)
	case !isRecord && !isField:
		return e.undecidable()
	}
	sized := other
	if isField {
		sized = f
	}
	all := []*formula.Formula{e.hasSize(sized, len(r.keys))}
	for i, key := range r.keys {
		all = append(all, e.truth(pairs(e.member(other, word(key)), r.members[i], e.binary("_==_"))).True)
	}
	return formula.And(all...)
}

func (e *Evaluator) hasSize(t term, n int) *formula.Formula {
	return e.sizeOf(sure(t)).holds(func(s term) *formula.Formula { return e.equal(s, constant{value: types.Int(n)}) })
}

// among makes one test of a field in a list of constants of its own type, so that a parameter stays whole.
func (e *Evaluator) among(x term, l list) (*formula.Formula, bool) {
	f, isField := x.(field)
	items, ok := l.items()
	if !ok || !isField || len(items) == 0 {
		return nil, false
	}
	var operands []formula.Operand
	for _, item := range items {
		c, isConstant := item.(constant)
		if !isConstant {
			return nil, false
		}
		if l.parameter != "" {
			c.parameter = ""
		}
		if operands = append(operands, c.operand()); e.equalsConstant(f.path, c).Key() != formula.OneOf(f.path, c.operand()).Key() {
			return nil, false
		}
	}
	if l.parameter != "" && !slices.ContainsFunc(items, func(t term) bool { return !t.(constant).fitsValues() }) {
		operands = []formula.Operand{formula.Parameter(l.parameter, true, operands...)}
	}
	return formula.OneOf(f.path, operands...), true
}

// operand is for a constant that is not null.
func (c constant) operand() formula.Operand {
	var v model.Value
	switch value := c.value.(type) {
	case types.String:
		v = model.Text(string(value))
	case types.Bool:
		v = model.Bool(bool(value))
	case types.Int:
		v = model.Int(int64(value))
	case types.Double:
		v = model.Float(float64(value))
	}
	if c.parameter != "" && c.fitsValues() {
		return formula.Parameter(c.parameter, false, formula.Literal(v))
	}
	return formula.Literal(v)
}

// fitsValues reports whether the constant is still plain text as one of a policy's values.
func (c constant) fitsValues() bool {
	s, _ := textOf(c)
	return !strings.ContainsAny(s, "*$")
}
