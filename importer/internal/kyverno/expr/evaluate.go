package expr

import (
	"fmt"
	"slices"
	"strings"

	jmespath "github.com/kyverno/go-jmespath"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/podschema"
)

// evaluate follows Kyverno's interpreter, which differs from the standard in which operators pass on the error of a missing key.
func (s Scope) evaluate(node jmespath.ASTNode, current term) Value {
	if s.exhausted() {
		return only(null{})
	}
	child := func(i int) Value { return s.evaluate(node.Children[i], current) }
	on := func(i int) func(term) Value { return func(t term) Value { return s.evaluate(node.Children[i], t) } }
	operands := func() []Value {
		return slice.Map(node.Children, func(operand jmespath.ASTNode) Value { return s.evaluate(operand, current).lenient() })
	}
	switch node.NodeType {
	case jmespath.ASTIdentity, jmespath.ASTCurrentNode:
		return only(current)
	case jmespath.ASTLiteral:
		return s.decoded(node.Value)
	case jmespath.ASTField:
		return s.member(current, unmark(fmt.Sprint(node.Value), s.inserted))
	case jmespath.ASTIndex:
		index, _ := node.Value.(int)
		return s.index(current, index)
	case jmespath.ASTSubexpression, jmespath.ASTIndexExpression:
		left := child(0)
		if node.Children[1].NodeType != jmespath.ASTField {
			left = left.settled()
		}
		return left.then(func(t term) Value {
			if t == (missing{}) {
				return only(t)
			}
			return on(1)(t)
		})
	case jmespath.ASTPipe:
		return child(0).lenient().then(on(1)).missingAs(null{})
	case jmespath.ASTOrExpression:
		return s.or(child(0).lenient(), child(1).missingAs(null{}))
	case jmespath.ASTAndExpression:
		return child(0).lenient().then(func(t term) Value { return either(s.truthy(t), child(1), s.falsy(t)) })
	case jmespath.ASTNotExpression:
		return child(0).lenient().then(func(t term) Value { return truth(model.Not(s.truthy(t))) })
	case jmespath.ASTComparator:
		return together(operands(), func(t []term) Value { return s.compare(fmt.Sprint(node.Value), t[0], t[1]) })
	case jmespath.ASTFunctionExpression:
		return together(operands(), func(arguments []term) Value { return s.call(fmt.Sprint(node.Value), arguments) })
	case jmespath.ASTMultiSelectList:
		if current == (null{}) {
			return only(current)
		}
		items := operands()
		return either(model.Any(slice.Map(items, Value.Fails)...), only(failure{}), only(fixed(slice.Map(items, Value.sound)...)))
	case jmespath.ASTFlatten:
		return overList(forgiven(child(0)), func(l list) Value { return only(l.flattened()) })
	case jmespath.ASTProjection:
		return overList(child(0), func(l list) Value {
			if node.Children[1].NodeType == jmespath.ASTIdentity && l.keysOf != nil {
				return only(l)
			}
			return s.project(l, on(1))
		})
	case jmespath.ASTFilterProjection:
		return overList(forgiven(child(0)), func(l list) Value {
			return s.project(l, func(item term) Value {
				picked := on(2)(item).lenient()
				return either(picked.Fails(), only(failure{}), either(model.Simplify(picked.passes(s.truthy)), on(1)(item), only(null{})))
			})
		})
	case jmespath.ASTValueProjection:
		if ofNull := on(1)(null{}); len(ofNull) != 1 || ofNull[0].is != (null{}) { // Kyverno pads the values with nulls
			return s.noValue("a function of each value of a map")
		}
		return forgiven(child(0)).lenient().then(func(t term) Value {
			return overList(forgiven(s.values(t)), func(l list) Value { return s.project(l, on(1)) })
		})
	}
	return s.noValue("a slice, a new map or an &expression")
}

// forgiven makes null of a failure.
func forgiven(v Value) Value {
	return merged(slice.Map(v, func(one variant) variant {
		if one.is == (failure{}) {
			one.is = null{}
		}
		return one
	}))
}

// overList gives null for what is no list.
func overList(v Value, next func(list) Value) Value {
	return v.lenient().then(func(t term) Value {
		if l, ok := asList(t); ok {
			return next(l)
		}
		return only(null{})
	})
}

// asList takes a field of unknown type for what the expression takes it.
func asList(t term) (list, bool) {
	if f, ok := t.(field); ok && f.form().in(listForm, unknownForm) {
		return listOf(f), true
	}
	l, ok := t.(list)
	return l, ok
}

// decoded is a literal of an expression.
func (s Scope) decoded(value any) Value {
	switch value := value.(type) {
	case bool:
		return only(boolean{value: value})
	case float64:
		return only(number{value: value})
	case string:
		t := unmark(value, s.inserted)
		if f, ok := t.(field); ok && !f.form().mayBe(textForm, amountForm) {
			t = text{pieces: []term{t}}
		}
		return only(t)
	case []any:
		return only(fixed(slice.Map(value, s.decoded)...))
	case map[string]any:
		members := map[string]Value{}
		for key, member := range value {
			if strings.HasPrefix(key, markStart) {
				return only(unmark(key, s.inserted))
			}
			members[key] = s.decoded(member)
		}
		return only(recordOf(members))
	}
	return only(null{})
}

func (s Scope) member(of, name term) Value {
	switch t := of.(type) {
	case record:
		if found := t.member(name); found != nil {
			return found
		}
		return s.noValue("a member whose name is a variable")
	case field:
		constant, isConstant := name.(literal)
		switch {
		case t.absent != nil && t.absent != (missing{}):
			return only(t).settled().then(func(t term) Value { return s.member(t, name) })
		case !t.form().in(mapForm, unknownForm):
			return only(t).settled().then(func(t term) Value {
				if t == (missing{}) {
					return only(t)
				}
				return only(null{})
			})
		case isConstant && t.shape.builtin.Shape() == podschema.Struct && slices.Contains([]string{"null", "true", "false"}, constant.value):
			return only(missing{}) // without backticks these are names, which no field of Kubernetes has
		case isConstant:
			return only(t.member(constant.value))
		}
		return only(t.keyed(s.operand(name), "*"))
	}
	return only(null{})
}

func (s Scope) index(t term, i int) Value {
	if split, ok := t.(pieces); ok {
		return split.at(i)
	}
	l, ok := asList(t)
	items, isFixed := l.items()
	switch {
	case !ok:
		return only(null{})
	case isFixed && i >= len(items):
		return only(null{})
	case isFixed && i >= 0:
		return only(items[i])
	case l.of == nil || i < 0:
		return s.noValue("an item by its place in a computed list, or from the end")
	}
	item := l.of.itemAt(l.of.path.Index(i))
	if i > 0 || l.of.shape.name(0) != "containers" {
		item.absent = null{}
	}
	return only(item)
}

// or gives an empty fallback no variant of its own where the field would be the same.
func (s Scope) or(left, right Value) Value {
	if fallback, ok := asList(right[0].is); ok && len(right) == 1 && len(fallback.strands) == 0 &&
		!slices.ContainsFunc(left, func(v variant) bool { return v.is != (null{}) && !isList(v.is) }) {
		var all list
		for _, v := range left {
			if l, ok := asList(v.is); ok {
				all.strands, all.keysOf = append(all.strands, guarded(v.when, l.strands)...), l.keysOf
			}
		}
		if len(all.strands) > 1 {
			all.keysOf = nil
		}
		return only(all)
	}
	return left.then(func(t term) Value {
		if f, ok := t.(field); ok && len(right) == 1 && f.form().in(textForm, scalarForm) && right[0].is == (literal{}) {
			return only(t)
		}
		return either(s.truthy(t), only(t), right)
	})
}

func isList(t term) bool {
	_, ok := asList(t)
	return ok
}

// falsy is a term where it is known not to be truthy.
func (s Scope) falsy(t term) Value {
	if f, ok := t.(field); ok && f.form() == boolForm {
		return only(boolean{})
	}
	return only(t)
}

// compare is JMESPath's comparison, which knows no wildcard and converts no type.
func (s Scope) compare(operator string, a, b term) Value {
	switch operator {
	case "tEQ":
		return truth(s.identical(a, b))
	case "tNE":
		return truth(model.Not(s.identical(a, b)))
	}
	if !formOf(a).mayBe(numberForm, numberOrTextForm) || !formOf(b).mayBe(numberForm, numberOrTextForm) {
		return only(null{})
	}
	return truth(s.ordered(a, map[string]order{"tGT": above, "tGTE": atLeast, "tLT": below, "tLTE": atMost}[operator], b))
}

// formOf is the form of any term. That of null is its own.
func formOf(t term) form {
	switch t := t.(type) {
	case field:
		return t.form()
	case boolean:
		return boolForm
	case number, size:
		return numberForm
	case literal, text, derived:
		return textForm
	case list, pieces, parsed:
		return listForm
	case record:
		return mapForm
	}
	return nullForm
}

// alike reports whether values of two forms can be equal.
func alike(a, b form) bool {
	fits := func(a, b form) bool {
		return a == b || a == unknownForm && b != nullForm || a == scalarForm && b < listForm ||
			a == amountForm && b == textForm || a == numberOrTextForm && b.in(textForm, numberForm)
	}
	return fits(a, b) || fits(b, a)
}

func (s Scope) identical(a, b term) model.Condition {
	if isConstant(a) {
		a, b = b, a
	}
	x, isField := a.(field)
	y, bothFields := b.(field)
	switch {
	case isConstant(a) || !alike(formOf(a), formOf(b)):
		return model.Truth(isConstant(a) && a == b)
	case isField && bothFields && x.path.Is(y.path):
		return model.Truth(true)
	case isEmptyMap(a) && !isEmptyMap(b):
		return s.identical(b, a)
	case isEmptyMap(b) && (isEmptyMap(a) || formOf(a) == mapForm && isField):
		return model.Not(s.truthy(a))
	case isField && isConstant(b):
		return model.Equals(x.path, s.operand(b))
	}
	switch a := a.(type) {
	case size:
		return s.sameSize(a, b)
	case list:
		return s.sameList(a, b)
	case derived:
		if constant, ok := b.(literal); ok {
			return a.matches(s, []glob{exactly(constant.value)})
		}
	}
	switch _, isList := b.(list); {
	case isList:
		return s.identical(b, a)
	case isField && (!bothFields || !y.isElsewhere()):
		return model.Equals(x.path, s.operand(b))
	case bothFields:
		return model.Equals(y.path, s.operand(a))
	}
	return s.unsupported("a comparison of two computed values")
}

func isEmptyMap(t term) bool {
	r, ok := t.(record)
	return ok && r.empty
}

func (s Scope) sameSize(a size, b term) model.Condition {
	if other, ok := b.(size); ok && a.of != nil && other.of != nil {
		for _, pair := range [][2]*list{{a.of, other.of}, {other.of, a.of}} {
			if same, ok := s.sameLength(*pair[0], *pair[1]); ok {
				return same
			}
		}
	}
	return model.All(s.ordered(a, atLeast, b), s.ordered(a, atMost, b))
}

func (s Scope) sameList(a list, t term) model.Condition {
	b, _ := asList(t)
	xs, aFixed := a.items()
	ys, bFixed := b.items()
	switch {
	case aFixed && bFixed && len(xs) != len(ys):
		return model.Truth(false)
	case aFixed && bFixed:
		same := make([]model.Condition, len(xs))
		for i := range xs {
			same[i] = s.identical(xs[i], ys[i])
		}
		return model.All(same...)
	case len(a.strands) == 0 || len(b.strands) == 0:
		return model.Not(model.Any(s.atLeast(a, 1), s.atLeast(b, 1)))
	case a.of != nil:
		return model.Equals(a.of.path, s.operand(b))
	case b.of != nil:
		return model.Equals(b.of.path, s.operand(a))
	case len(a.strands) != len(b.strands) || slices.ContainsFunc(slices.Concat(a.strands, b.strands), func(st strand) bool { return st.each != nil }):
		return s.unsupported("a comparison of two computed lists")
	}
	same := make([]model.Condition, len(a.strands))
	for i := range same {
		same[i] = a.strands[i].item.passes(func(x term) model.Condition {
			return b.strands[i].item.passes(func(y term) model.Condition { return s.identical(x, y) })
		})
	}
	return model.All(same...)
}
