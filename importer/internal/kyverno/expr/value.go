// Package expr works out what Kyverno's variables, conditions and patterns come to, as conditions on the request.
//
// It runs them as Kyverno does, but on names of fields in place of values. So a result is a list of
// variants, each with the condition under which Kyverno would get it, an error included.
package expr

import (
	"maps"
	"slices"
	"strconv"

	"github.com/usher/usher/importer/internal/model"
)

// A Value is the result of an expression. No two of its variants hold at once.
type Value []variant

type variant struct {
	when model.Condition
	is   term
}

// A term is one of the types that embed isTerm.
type term interface{ term() }

type isTerm struct{}

func (isTerm) term() {}

type (
	null struct{ isTerm }
	// missing is the error of a key that is not there. Most operators of JMESPath make null of it.
	missing struct{ isTerm }
	failure struct{ isTerm }
	boolean struct {
		isTerm
		value bool
	}
	number struct {
		isTerm
		value float64
	}
	literal struct {
		isTerm
		value string
	}
	// A record is a map that the request does not hold as such.
	record struct {
		isTerm
		member func(name term) Value
		// values is nil unless the record can be gone through.
		values *list
		empty  bool
	}
	// A size is the length of something.
	size struct {
		isTerm
		atLeast func(n int64) model.Condition
		of      *list
	}
)

func only(t term) Value { return Value{{is: t}} }

func either(when model.Condition, then, otherwise Value) Value {
	return merged(slices.Concat(then.within(when), otherwise.within(model.Not(when))))
}

func truth(holds model.Condition) Value {
	return either(holds, only(boolean{value: true}), only(boolean{}))
}

func (v Value) within(when model.Condition) (narrowed Value) {
	for _, one := range v {
		if one.when = both(when, one.when); !one.when.IsFalse() {
			narrowed = append(narrowed, one)
		}
	}
	return narrowed
}

func both(a, b model.Condition) model.Condition {
	switch {
	case a.IsTrue():
		return b
	case b.IsTrue():
		return a
	}
	return model.Simplify(model.All(a, b))
}

// merged joins the variants that have the same constant.
func merged(v Value) (result Value) {
	for _, one := range v {
		i := -1
		if isConstant(one.is) || one.is == (missing{}) || one.is == (failure{}) {
			i = slices.IndexFunc(result, func(known variant) bool { return known.is == one.is })
		}
		if i < 0 {
			result = append(result, one)
		} else {
			result[i].when = model.Simplify(model.Any(result[i].when, one.when))
		}
	}
	return result
}

// then goes on from each variant but a failure.
func (v Value) then(next func(term) Value) Value {
	var result Value
	for _, one := range v {
		if one.is == (failure{}) {
			result = append(result, one)
		} else {
			result = append(result, next(one.is).within(one.when)...)
		}
	}
	return merged(result)
}

// settled has a variant of its own for each field that may be absent.
func (v Value) settled() Value {
	return v.then(func(t term) Value {
		f, ok := t.(field)
		if !ok || f.absent == nil {
			return only(t)
		}
		absent := f.absent
		f.absent = nil
		return either(model.Present(f.path), only(f), only(absent))
	})
}

// missingAs puts another term in the place of missing.
func (v Value) missingAs(other term) Value {
	return v.then(func(t term) Value {
		if f, ok := t.(field); ok && f.absent == (missing{}) {
			f.absent = other
			return only(f)
		}
		if t == (missing{}) {
			return only(other)
		}
		return only(t)
	})
}

// lenient is the value as an operator of JMESPath takes it.
func (v Value) lenient() Value { return v.missingAs(null{}).settled() }

// strict is the value as a variable gives it.
func (v Value) strict() Value { return v.missingAs(failure{}).settled() }

// passes holds where the variant that holds passes the test. A failure never does.
func (v Value) passes(test func(term) model.Condition) model.Condition {
	var all []model.Condition
	for _, one := range v {
		if one.is != (failure{}) {
			all = append(all, model.All(one.when, test(one.is)))
		}
	}
	return model.Any(all...)
}

// Fails holds where Kyverno gets an error.
func (v Value) Fails() model.Condition {
	for _, one := range v {
		if one.is == (failure{}) {
			return one.when
		}
	}
	return model.Truth(false)
}

// sound leaves out the failure.
func (v Value) sound() Value {
	return slices.DeleteFunc(slices.Clone(v), func(one variant) bool { return one.is == (failure{}) })
}

// together goes on from each choice of a variant of every value.
func together(values []Value, next func([]term) Value) Value {
	var choose func(chosen []term) Value
	choose = func(chosen []term) Value {
		if len(chosen) == len(values) {
			return next(chosen)
		}
		return values[len(chosen)].then(func(t term) Value { return choose(append(slices.Clip(chosen), t)) })
	}
	return choose(nil)
}

func isConstant(t term) bool {
	_, spelled := spelling(t)
	return spelled || t == (null{})
}

// spelling is the text of a constant scalar.
func spelling(t term) (string, bool) {
	switch t := t.(type) {
	case literal:
		return t.value, true
	case boolean:
		return strconv.FormatBool(t.value), true
	case number:
		return t.text(), true
	}
	return "", false
}

func (n number) text() string { return strconv.FormatFloat(n.value, 'f', -1, 64) }

func (n number) model() model.Value {
	if whole := int64(n.value); float64(whole) == n.value {
		return model.Int(whole)
	}
	return model.Float(n.value)
}

func recordOf(members map[string]Value) record {
	return record{empty: len(members) == 0, member: func(name term) Value {
		key, constant := name.(literal)
		switch f, isField := name.(field); {
		case isField && f.form() == textForm:
			found := only(missing{})
			for _, key := range slices.Sorted(maps.Keys(members)) {
				found = either(model.Equals(f.path, model.Text(key)), members[key], found)
			}
			return found
		case !constant:
			return nil
		case members[key.value] == nil:
			return only(missing{})
		}
		return members[key.value]
	}}
}
