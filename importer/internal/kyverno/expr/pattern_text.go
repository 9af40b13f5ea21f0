package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

// scalarPattern holds where a value that is no list, or null for an absent one, passes a pattern that is no list or map.
func (s Scope) scalarPattern(value, pattern term) model.Condition {
	valueForm := formOf(value)
	switch p := pattern.(type) {
	case null:
		if f, ok := value.(field); ok {
			return model.OneOf(f.path, model.Text(""), model.Int(0), model.Bool(false))
		}
		return model.Truth(value == (null{}))
	case boolean:
		return s.identical(value, pattern)
	case number:
		if f, ok := value.(field); ok && valueForm == textForm {
			return model.All(model.Regex(f.path, model.Text(`[-+.\deE]+`)), s.sameAmount(value, pattern))
		} else if ok && valueForm == amountForm {
			return s.sameAmount(value, pattern)
		}
		return s.identical(value, pattern)
	case literal:
		return s.textPattern(value, p.value)
	case field:
		if p.form().in(numberForm, boolForm) {
			return s.identical(value, pattern)
		}
	}
	s.inserted = []term{pattern}
	return s.textPattern(value, mark(0))
}

// textPattern reads alternatives between |, each of tests between &. The pattern may have marks of inserted values.
func (s Scope) textPattern(value term, pattern string) model.Condition {
	if formOf(value).in(mapForm, listForm) {
		return model.Truth(false)
	}
	var globs []string
	var alternatives []model.Condition
	for alternative := range strings.SplitSeq(pattern, "|") {
		if plain := strings.TrimSpace(alternative); value != (null{}) && isPlainGlob(plain) {
			globs = append(globs, plain)
			continue
		}
		alternatives = append(alternatives, model.All(slice.Map(strings.Split(alternative, "&"), func(test string) model.Condition {
			return s.textTest(value, strings.Trim(test, " "))
		})...))
	}
	return model.Any(append(alternatives, s.fits(value, globs...))...)
}

func isPlainGlob(test string) bool {
	_, _, _, isRange := rangeIn(test)
	return !isRange && !strings.ContainsAny(test, "&!<>") && !strings.Contains(test, markStart) && !isAmount(test) && !isDuration(test)
}

// rangeIn reads 1-5 and 1!-5.
func rangeIn(test string) (from, to string, outside, ok bool) {
	const bound = `([-+]?\d+(?:\.\d+)?[A-Za-z]*)`
	if !strings.Contains(test, "-") {
		return "", "", false, false
	}
	found := regexp.MustCompile("^" + bound + "(!?)-" + bound + "$").FindStringSubmatch(test)
	if found == nil {
		return "", "", false, false
	}
	return found[1], found[3], found[2] != "", true
}

func (s Scope) textTest(value term, test string) model.Condition {
	if from, to, outside, ok := rangeIn(test); ok && outside {
		return model.Any(s.bounded(value, below, from), s.bounded(value, above, to))
	} else if ok {
		return model.All(s.bounded(value, atLeast, from), s.bounded(value, atMost, to))
	}
	if len(test) < 2 {
		return s.sameText(value, test, false)
	}
	for i, operator := range []string{"<=", ">=", "<", ">"} {
		if operand, ok := strings.CutPrefix(test, operator); ok {
			return s.bounded(value, [...]order{atMost, atLeast, below, above}[i], strings.TrimSpace(operand))
		}
	}
	operand, negated := strings.CutPrefix(test, "!")
	return s.sameText(value, strings.TrimSpace(operand), negated)
}

// bounded reads an absent value as 0.
func (s Scope) bounded(value term, o order, operand string) model.Condition {
	bound := s.variable(operand)
	if constant, ok := bound.(literal); ok {
		if s.refuseDuration(value, constant.value); !isAmount(constant.value) {
			return model.Truth(false)
		}
	}
	switch {
	case value == (null{}):
		value = number{}
	case formOf(value) == boolForm:
		return model.Truth(false)
	}
	holds := s.ordered(value, o, bound)
	if operand == "0" {
		return model.Any(holds, durationBy(value, o.holds))
	}
	return holds
}

// durationBy holds for text that is a duration whose sign passes, since 0 is a duration too.
func durationBy(value term, passes func(sign int) bool) model.Condition {
	f, ok := value.(field)
	if !ok || !f.form().mayBe(textForm) {
		return model.Truth(false)
	}
	const duration = `(?:[\d.]+(?:[nuµm]?s|m|h))+`
	is := func(expression string) model.Condition { return model.Regex(f.path, model.Text(expression)) }
	notZero := is("(?s).*[1-9].*")
	signs := []model.Condition{model.All(is("-"+duration), notZero), model.All(is("[-+]?"+duration), model.Not(notZero)), model.All(is(`\+?`+duration), notZero)}
	for i := range signs {
		signs[i] = model.All(signs[i], model.Truth(passes(i-1)))
	}
	return model.Any(signs...)
}

// sameText is a test with no operator, or with a !. Neither holds for an absent value, unless the operand is a number.
func (s Scope) sameText(value term, operand string, negated bool) model.Condition {
	pattern := s.variable(operand)
	constant, isConstant := pattern.(literal)
	numeric := isAmount(constant.value) || formOf(pattern).in(numberForm, amountForm)
	var same model.Condition
	switch s.refuseDuration(value, constant.value); {
	case value == (null{}) && !numeric:
		return model.Truth(false)
	case value == (null{}):
		same = s.sameAmount(pattern, number{})
	case isConstant && numeric && formOf(value) != boolForm:
		if same = s.sameAmount(value, pattern); formOf(value) == numberOrTextForm {
			if n, err := strconv.ParseFloat(constant.value, 64); err == nil {
				same = s.identical(value, number{value: n})
			}
		}
		if operand == "0" {
			same = model.Any(same, durationBy(value, func(sign int) bool { return sign == 0 }))
		}
	case isConstant:
		same = s.fits(value, constant.value)
	case isJoined(pattern):
		same = s.coveredBy(value, pattern)
	default:
		same = model.Any(s.identical(value, pattern), s.starCovers(pattern, value))
	}
	if !negated {
		return same
	}
	if f, ok := value.(field); ok && f.form() == unknownForm {
		return model.All(f.isScalar(), model.Not(same))
	}
	return model.Not(same)
}

func isJoined(t term) bool {
	_, ok := t.(text)
	return ok
}

// variable gives an operand its inserted values. What an operator has written there would be a pattern of its own.
func (s Scope) variable(operand string) term {
	t := unmark(operand, s.inserted)
	joined, _ := t.(text)
	if slices.ContainsFunc(append([]term{t}, joined.pieces...), func(piece term) bool {
		f, ok := piece.(field)
		return ok && f.isSetting() || formOf(piece).in(listForm, mapForm)
	}) {
		s.unsupported("a pattern that comes from another object, or from a list or a map")
	}
	return t
}
