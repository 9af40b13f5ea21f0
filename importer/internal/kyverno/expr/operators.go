package expr

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// A Verdict says where conditions hold, where they do not, and where Kyverno gets an error. Exactly one is true.
type Verdict struct{ Yes, No, Fails model.Condition }

func always() Verdict { return Verdict{No: model.Truth(false), Fails: model.Truth(false)} }

func (v Verdict) not() Verdict { return Verdict{v.No, v.Yes, v.Fails} }

// and does not look at the second verdict unless the first is yes.
func (v Verdict) and(next Verdict) Verdict {
	return Verdict{
		Yes:   model.All(v.Yes, next.Yes),
		No:    model.Any(v.No, model.All(model.Not(v.Fails), next.No)),
		Fails: model.Any(v.Fails, model.All(v.Yes, next.Fails)),
	}
}

// Conditions reads preconditions or those of a deny: any and all, or the older plain list.
func (s Scope) Conditions(node *source.Node) Verdict {
	if node.IsList() {
		return s.allOf(node)
	}
	anyOf := always()
	if alternatives := node.Get("any"); len(alternatives.Items()) > 0 {
		for _, c := range alternatives.Items() {
			anyOf = anyOf.and(s.condition(c).not())
		}
		anyOf = anyOf.not()
	} else if alternatives.Exists() {
		node.Refuse(source.Invalid("%s is empty", alternatives.Path()))
	}
	allOf := s.allOf(node.Get("all"))
	v := anyOf.and(allOf)
	if !allOf.Fails.IsFalse() { // Kyverno reads all, whatever any has come to
		v.No, v.Fails = model.All(v.No, model.Not(allOf.Fails)), model.Any(anyOf.Fails, allOf.Fails)
	}
	return Verdict{model.Simplify(v.Yes), model.Simplify(v.No), model.Simplify(v.Fails)}
}

func (s Scope) allOf(conditions *source.Node) Verdict {
	v := always()
	for _, c := range conditions.Items() {
		v = v.and(s.condition(c))
	}
	return v
}

func (s Scope) condition(node *source.Node) Verdict {
	node.Harmless("message")
	s = s.At(node)
	key, value := s.data(node.Get("key")), s.data(node.Get("value"))
	name := node.Get("operator").Required().Text()
	operator := s.operator(name)
	if operator == nil {
		s.refuse("a condition has an operator that the importer does not convert", name)
		return always()
	}
	if strings.HasSuffix(name, "In") {
		key, value = key.shaped(), value.shaped()
	}
	var yes, no []model.Condition
	for _, k := range key.sound() {
		for _, v := range value.sound() {
			if when := both(k.when, v.when); !when.IsFalse() && !s.exhausted() {
				holds := model.Truth(false) // no operator holds for a key that is null
				if k.is != (null{}) {
					holds = operator(k.is, v.is)
				}
				yes, no = append(yes, model.All(when, holds)), append(no, model.All(when, model.Not(holds)))
			}
		}
	}
	return Verdict{model.Simplify(model.Any(yes...)), model.Simplify(model.Any(no...)), model.Any(key.Fails(), value.Fails())}
}

func (s Scope) operator(name string) func(key, value term) model.Condition {
	if o, ok := map[string]order{"LessThan": below, "LessThanOrEquals": atMost, "GreaterThanOrEquals": atLeast, "GreaterThan": above}[name]; ok {
		return func(key, value term) model.Condition { return s.numeric(key, o, value) }
	}
	switch name {
	case "Equal", "Equals":
		return s.equals
	case "NotEqual", "NotEquals":
		return func(key, value term) model.Condition { return model.Not(s.equals(key, value)) }
	case "AnyIn", "AllIn", "AnyNotIn", "AllNotIn":
		return membership{Scope: s, all: strings.HasPrefix(name, "All"), not: strings.Contains(name, "Not")}.holds
	case "In", "NotIn":
		return membership{Scope: s, all: name == "In", not: name == "NotIn", old: true}.holds
	}
	return nil
}

// equals takes the value as a pattern, and as a quantity if the key is one.
func (s Scope) equals(key, value term) model.Condition {
	constant, isText := value.(literal)
	setting, isField := value.(field)
	switch keyForm := formOf(key); {
	case isText && keyForm == numberForm:
		n, err := strconv.ParseFloat(constant.value, 64)
		if err != nil {
			return model.Truth(false)
		}
		return s.identical(key, number{value: n})
	case !alike(keyForm, formOf(value)):
		if keyForm == numberForm && formOf(value).in(textForm, amountForm) {
			return model.All(s.ordered(key, atLeast, value), s.ordered(key, atMost, value))
		}
		return model.Truth(false)
	case isText:
		return s.equalsText(key, constant.value)
	case isField && setting.isSetting() && !isConstant(key):
		return s.fitsSetting(key, setting)
	case !formOf(value).mayBe(textForm) || !keyForm.mayBe(textForm):
		return s.identical(key, value)
	}
	return s.coveredBy(key, value)
}

func (s Scope) equalsText(key term, pattern string) model.Condition {
	s.refuseDuration(key, pattern)
	if constant, ok := key.(literal); isAmount(pattern) && (!ok || isAmount(constant.value)) {
		return s.sameAmount(key, literal{value: pattern})
	}
	fits := s.fits(key, pattern)
	// Text that is a quantity is compared as one, and so fits no pattern.
	if HasWildcard(pattern) && regexp.MustCompile(`^[-+*?.\d]*[numkKMGTPEe]?i?[-+*?\d]*$`).MatchString(pattern) {
		return model.All(fits, model.Not(s.looksLikeAmount(key)))
	}
	return fits
}

// numeric is the operators that compare numbers, quantities, durations and versions.
func (s Scope) numeric(key term, o order, value term) model.Condition {
	keyForm, valueForm := formOf(key), formOf(value)
	if keyForm.in(boolForm, listForm, mapForm, nullForm) || valueForm.in(boolForm, listForm, mapForm, nullForm) {
		return model.Truth(false)
	}
	for _, side := range [][2]term{{key, value}, {value, key}} {
		constant, ok := side[0].(literal)
		if !ok {
			continue
		}
		_, notPlain := strconv.ParseFloat(constant.value, 64)
		if regexp.MustCompile(`^\d+\.\d+\.\d`).MatchString(constant.value) || isDuration(constant.value) && formOf(side[1]) == numberForm {
			s.refuse("a rule compares durations or versions", constant.value)
		}
		if s.refuseDuration(side[1], constant.value); !isAmount(constant.value) || notPlain != nil && formOf(side[1]) == numberForm {
			return model.Truth(false)
		}
	}
	f, isField := key.(field)
	bound, isNumber := value.(number)
	switch {
	case isField && isNumber && keyForm == amountForm:
		// Against a number, 500m is minutes and the number is seconds. No other suffix compares.
		const secondsPerThousandth = 60_000
		return model.Any(
			model.All(model.Regex(f.path, model.Text(`[\d.]+`)), s.ordered(key, o, value)),
			model.All(model.Like(f.path, model.Glob("*m")), s.ordered(key, o, number{value: bound.value / secondsPerThousandth})))
	case isField && keyForm == textForm && !isConstant(value), isField && keyForm == textForm && isNumber,
		!isConstant(value) && valueForm.in(textForm, amountForm) && keyForm != amountForm && formOf(key) != textForm:
		s.refuse("a rule compares durations or versions", "the text in "+s.at.Path()+" may be one")
	}
	return s.ordered(key, o, value)
}
