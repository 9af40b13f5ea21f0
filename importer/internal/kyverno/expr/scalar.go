package expr

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

// A glob is a pattern, by its characters. Its wildcards are negative.
type glob []rune

func exactly(text string) glob { return glob(text) }

func wildcards(pattern string) glob {
	return slice.Map([]rune(pattern), func(r rune) rune {
		if r == '*' || r == '?' {
			return -r
		}
		return r
	})
}

// HasWildcard reports a pattern that is more than its text.
func HasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

// Matches is Kyverno's wildcard match, in which ? is any one character.
func Matches(pattern, text string) bool { return wildcards(pattern).matches(text) }

func (g glob) matches(text string) bool {
	if fixed := g.fixedText(); !slices.ContainsFunc(g, func(r rune) bool { return r < 0 }) {
		return fixed == text
	} else if len(g) == 1 && g[0] == -'*' {
		return true
	}
	return regexp.MustCompile("(?s)^" + g.regex(".") + "$").MatchString(text)
}

func (g glob) regex(class string) string {
	return strings.Join(slice.Map(g, func(r rune) string {
		switch -r {
		case '*':
			return class + "*"
		case '?':
			return class
		}
		return regexp.QuoteMeta(string(r))
	}), "")
}

func (g glob) fixedText() string {
	return string(slices.DeleteFunc(slices.Clone(g), func(r rune) bool { return r < 0 }))
}

func (g glob) model() model.Value {
	return model.Concat(slice.Map(g, func(r rune) model.Value {
		if r < 0 {
			return model.Wildcard(string(-r))
		}
		return model.Text(string(r))
	})...)
}

// fits holds where a scalar's text fits one of the patterns.
func (s Scope) fits(t term, patterns ...string) model.Condition {
	return s.matches(t, slice.Map(patterns, wildcards)...)
}

func (s Scope) matches(t term, globs ...glob) model.Condition {
	if spelled, constant := spelling(t); constant || len(globs) == 0 {
		return model.Truth(slices.ContainsFunc(globs, func(g glob) bool { return g.matches(spelled) }))
	}
	switch t := t.(type) {
	case derived:
		return t.matches(s, globs)
	case field:
		if t.form() == boolForm {
			values := slices.DeleteFunc([]bool{true, false}, func(b bool) bool { return s.matches(boolean{value: b}, globs...).IsFalse() })
			return model.OneOf(t.path, slice.Map(values, model.Bool)...)
		}
		if t.form() != unknownForm && slices.ContainsFunc(globs, func(g glob) bool { return slices.Equal(g, wildcards("*")) }) {
			return model.Truth(true)
		}
		return model.Like(t.path, slice.Map(globs, glob.model)...)
	}
	return s.unsupported("a pattern on a count, or on text that is joined from several fields")
}

// An order compares two numbers.
type order uint8

const (
	below order = iota
	atMost
	atLeast
	above
)

func (o order) mirrored() order { return above - o }

// holds takes the result of a comparison.
func (o order) holds(sign int) bool {
	return [...]bool{sign < 0, sign <= 0, sign >= 0, sign > 0}[o]
}

// ordered compares two numbers or quantities.
func (s Scope) ordered(a term, o order, b term) model.Condition {
	x, aConstant := amountOf(a)
	y, bConstant := amountOf(b)
	_, bField := b.(field)
	switch a := a.(type) {
	case field:
		bound := s.operand(b)
		if constant, ok := b.(literal); ok && bConstant && constant.value == y.AsDec().String() {
			bound = number{value: y.AsApproximateFloat64()}.model()
		}
		return [...]func(model.Path, model.Value) model.Condition{model.Below, model.Max, model.Min, model.Above}[o](a.path, bound)
	case size:
		if !bConstant {
			return s.unsupported("a comparison of a count with another number of the request")
		}
		n := math.Ceil(y.AsApproximateFloat64())
		if o == above || o == atMost {
			n = math.Floor(y.AsApproximateFloat64()) + 1
		}
		enough := model.Truth(true)
		if n > 0 {
			enough = a.atLeast(int64(n))
		}
		if o <= atMost {
			return model.Not(enough)
		}
		return enough
	}
	switch _, bSize := b.(size); {
	case aConstant && bConstant:
		return model.Truth(o.holds(x.Cmp(y)))
	case bField || bSize:
		return s.ordered(b, o.mirrored(), a)
	}
	return s.unsupported("computed text as a number")
}

// sameAmount holds where a field is this number or quantity, however that is spelled.
func (s Scope) sameAmount(t term, amount term) model.Condition {
	if f, ok := t.(field); ok && f.form() == amountForm {
		return model.Equals(f.path, s.operand(amount))
	}
	if f, ok := t.(field); ok && f.form() == numberForm {
		value, _ := amountOf(amount)
		return model.Equals(f.path, number{value: value.AsApproximateFloat64()}.model())
	}
	return model.All(s.ordered(t, atLeast, amount), s.ordered(t, atMost, amount))
}

func amountOf(t term) (resource.Quantity, bool) {
	spelled, _ := spelling(t)
	if _, exponent, _ := strings.Cut(strings.ToLower(spelled), "e"); len(strings.TrimLeft(exponent, "+-")) > 2 { // such a number would take long to compare
		return resource.Quantity{}, false
	}
	amount, err := resource.ParseQuantity(spelled)
	return amount, err == nil
}

func isAmount(text string) bool {
	_, ok := amountOf(literal{value: text})
	return ok
}

// isDuration leaves out "0", which is a plain number too.
func isDuration(text string) bool {
	_, err := time.ParseDuration(text)
	return err == nil && text != "0"
}

// refuseDuration refuses a constant that Kyverno would compare with the term as a span of time. In a quantity, 100m keeps its order either way.
func (s Scope) refuseDuration(t term, constant string) {
	if isDuration(constant) && (!isAmount(constant) || formOf(t) == textForm) {
		s.refuse("a rule compares durations or versions", constant)
	}
}

// looksLikeAmount holds for text that Kubernetes parses as a quantity.
func (s Scope) looksLikeAmount(t term) model.Condition {
	if spelled, constant := spelling(t); constant {
		return model.Truth(isAmount(spelled))
	}
	const amount = `[-+]?\d*\.?\d*(?:[KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?`
	switch t := t.(type) {
	case field:
		if t.form() == amountForm {
			return model.Truth(true)
		}
		return model.All(model.Regex(t.path, model.Text(amount)), model.NoneOf(t.path, model.Text("")))
	case derived:
		if w := t.within; w != nil && t.whole == nil {
			return model.All(model.Regex(w.path, model.Text(w.before+amount+w.after)), model.Not(s.fits(t, "")))
		}
	}
	return s.unsupported("a pattern on computed text that may be a number")
}
