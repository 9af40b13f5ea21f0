package expr

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

// membership is the operators that end in In.
type membership struct {
	Scope
	all, not bool
	// old is for In and NotIn, which know no range, and no pattern if the key is a list.
	old bool
}

func (m membership) holds(key, value term) model.Condition {
	keys, several := key.(list)
	if constant, ok := value.(literal); ok && several && !m.old && isPlainGlob(constant.value) && !json.Valid([]byte(constant.value)) {
		value = fixed(only(value))
	}
	in := m.test(value, several)
	switch {
	case formOf(key) == listForm && !several:
		return m.unsupported("the items of text that is split")
	case in == nil || formOf(key) == mapForm:
		return model.Truth(false)
	}
	passes := in
	if m.not {
		passes = func(t term) model.Condition { return model.Not(in(t)) }
	}
	values, isList := value.(list)
	_, fixedValues := values.items()
	_, fixedKeys := keys.items()
	switch {
	case !several:
		return passes(key)
	case m.all == m.not && isList && !m.old && (fixedKeys && !fixedValues || keys.keysOf != nil && fixedValues):
		// A match goes both ways, so the side that is constant can be the patterns.
		inKeys := m.test(keys, true)
		if m.not {
			return model.Not(m.some(values, inKeys))
		}
		return m.some(values, inKeys)
	case m.all:
		return m.every(keys, passes)
	}
	return m.some(keys, passes)
}

// test returns the test of one key, or nil for a value with which neither an operator nor its opposite holds.
func (m membership) test(value term, several bool) func(key term) model.Condition {
	switch value := value.(type) {
	case list:
		return func(key term) model.Condition { return m.inList(key, value, m.old && several) }
	case literal:
		return m.inText(value.value, several)
	case parsed:
		return func(key term) model.Condition { return m.listedIn(key, value.setting) }
	case pieces:
		m.unsupported("the items of text that is split")
	case number, boolean:
		if several && !m.all && !m.old {
			return m.test(fixed(only(value)), several)
		}
	case field, text, derived:
		if m.old {
			m.unsupported("In or NotIn with text that is a variable")
		}
		if f, ok := value.(field); ok && f.isSetting() {
			return func(key term) model.Condition { return m.inSetting(key, f, several) }
		}
		if formOf(value).mayBe(textForm, amountForm, numberOrTextForm) {
			return func(key term) model.Condition { return m.coveredBy(key, value) }
		}
		if formOf(value) != mapForm && several && !m.all {
			return m.test(fixed(only(value)), several)
		}
	}
	return nil
}

// inText reads the value as a range, a list in JSON, or one pattern.
func (m membership) inText(value string, several bool) func(term) model.Condition {
	var items []string
	isJSON := json.Unmarshal([]byte(value), &items) == nil
	switch _, _, outside, isRange := rangeIn(value); {
	case isRange && !outside && !m.old:
		return func(key term) model.Condition {
			if formOf(key) != numberForm && !isConstant(key) {
				return m.unsupported("a range, for a key that may be no number")
			}
			return m.textPattern(key, value)
		}
	case isJSON && several:
		return m.test(fixed(slice.Map(items, func(item string) Value { return only(literal{value: item}) })...), several)
	case isJSON:
		return func(key term) model.Condition { return m.matches(key, slice.Map(items, exactly)...) }
	case m.old || json.Valid([]byte(value)):
		// Such a value is of no use to Kyverno, unless it is the key itself.
		if several {
			m.unsupported("a list of keys in text that is no list")
		}
		if m.not {
			return nil
		}
	case several:
		return m.test(fixed(only(literal{value: value})), several)
	}
	return func(key term) model.Condition { return m.fits(key, value) }
}

// inList holds where the key and an item match, whichever is taken as the pattern.
func (m membership) inList(key term, values list, plain bool) model.Condition {
	spelled, constant := spelling(key)
	switch {
	case key == (null{}) || formOf(key).in(listForm, mapForm):
		return model.Truth(false)
	case values.keysOf != nil && constant && !HasWildcard(spelled):
		return model.Present(values.keysOf.path.Field(spelled))
	}
	var patterns []term
	values.strands = slices.DeleteFunc(slices.Clone(values.strands), func(st strand) bool {
		items, isFixed := list{strands: []strand{st}}.items()
		if isFixed && isConstant(items[0]) {
			patterns = append(patterns, items[0])
		}
		return isFixed && isConstant(items[0])
	})
	return model.Any(m.among(key, patterns, plain), m.some(values, func(item term) model.Condition {
		f, isField := item.(field)
		switch {
		case formOf(item).in(listForm, mapForm, nullForm):
			return model.Truth(false)
		case isConstant(item):
			return m.among(key, []term{item}, plain)
		case constant:
			return m.among(item, []term{key}, plain)
		case plain:
			return m.identical(item, key)
		case isField && f.isSetting():
			return m.fitsSetting(key, f)
		}
		return model.Any(m.identical(item, key), m.starCovers(item, key), m.starCovers(key, item))
	}))
}

// among is inList for constants.
func (m membership) among(key term, constants []term, plain bool) model.Condition {
	var globs []glob
	var numbers []model.Value
	for _, constant := range constants {
		spelled, ok := spelling(constant)
		own, isConstant := spelling(key)
		_, isNumber := constant.(number)
		f, isField := key.(field)
		switch {
		case !ok:
		case isField && isNumber && f.form() != textForm:
			numbers = append(numbers, m.operand(constant))
		case plain:
			globs = append(globs, exactly(spelled))
		case isConstant && Matches(own, spelled):
			return model.Truth(true)
		default:
			globs = append(globs, wildcards(spelled))
			if isField {
				globs = append(globs, f.starredFormsOf(spelled)...)
			} else if recased, _ := key.(derived); recased.whole != nil {
				globs = append(globs, recased.whole.starredFormsOf(spelled)...)
			}
		}
	}
	if f, ok := key.(field); ok && numbers != nil {
		return model.Any(model.OneOf(f.path, numbers...), m.matches(key, globs...))
	}
	// The starred forms go last, after what the author wrote.
	slices.SortStableFunc(globs, func(a, b glob) int { return strings.Count(a.fixedText(), "*") - strings.Count(b.fixedText(), "*") })
	return m.matches(key, globs...)
}

// starredFormsOf lists the values of the field that cover the text, of those whose star means something to Kubernetes:
// a star alone, a wildcard host, and a star for a resource or for its subresource.
func (f field) starredFormsOf(text string) (forms []glob) {
	if !f.shape.mayHoldStar() {
		return nil
	}
	forms = []glob{exactly("*")}
	for i, r := range text {
		switch name := f.shape.name(0); {
		case r == '.' && f.shape.isHost():
			forms = append(forms, exactly("*"+text[i:]))
		case r == '/' && name == "resources":
			forms = append(forms, exactly("*"+text[i:]), exactly(text[:i+1]+"*"))
		case r == '/' && name == "nonResourceURLs":
			forms = append(forms, exactly(text[:i+1]+"*"))
		}
	}
	return forms
}

// coveredBy holds where the key fits a value that is a variable.
func (s Scope) coveredBy(key, value term) model.Condition {
	if joined, ok := value.(text); ok && slices.ContainsFunc(joined.pieces, isPattern) {
		return s.fitsJoined(key, joined)
	}
	spelled, constant := spelling(key)
	if f, ok := value.(field); ok && constant {
		return s.matches(f, append([]glob{exactly(spelled)}, f.starredFormsOf(spelled)...)...)
	}
	return model.Any(s.identical(key, value), s.starCovers(value, key))
}

// isPattern reports a piece of text that may bring a wildcard.
func isPattern(piece term) bool {
	f, isField := piece.(field)
	constant, _ := piece.(literal)
	return HasWildcard(constant.value) || isField && f.isSetting()
}

func (s Scope) fitsJoined(key term, pattern text) model.Condition {
	f, ok := key.(field)
	if !ok {
		return s.unsupported("a comparison of two computed values")
	}
	return model.Like(f.path, model.Concat(slice.Map(pattern.pieces, func(piece term) model.Value {
		if constant, ok := piece.(literal); ok {
			return model.Wildcard(constant.value)
		}
		if isPattern(piece) {
			s.unsupported("a setting within a pattern")
		}
		return s.operand(text{pieces: []term{piece}})
	})...))
}

// starCovers holds where a field is a star alone, or a wildcard host that takes in the other.
func (s Scope) starCovers(starred, other term) model.Condition {
	f, isField := starred.(field)
	covered, bothFields := other.(field)
	switch {
	case !isField || !f.shape.mayHoldStar():
		return model.Truth(false)
	case !f.shape.isHost() || !bothFields:
		return model.Equals(f.path, model.Text("*"))
	}
	return model.All(model.Regex(f.path, model.Text(`\*.*`)), model.Like(covered.path, model.Suffix(model.From(f.path).Replace(`^\*`, "").Value())))
}

func (f field) isJSONList() model.Condition {
	return model.Regex(f.path, model.Text(`(?s)\s*\[.*\]\s*`))
}

// listedIn holds where the key fits one of the patterns that | list makes of a setting.
func (s Scope) listedIn(key term, setting field) model.Condition {
	f, ok := key.(field)
	switch {
	case setting.origin == fromTeam:
		return s.unsupported("patterns from a ConfigMap that the request chooses")
	case key == (literal{}): // the usual fallback, which only stars or nothing can fit
		return model.Regex(setting.path, model.Text(`(?s)\*+|.*[\[,]\s*"\**"\s*[,\]].*`))
	case !ok || f.shape.name(0) == "image":
		return s.unsupported("patterns from another object, for an image or for computed text")
	}
	return model.Like(f.path, model.From(setting.path).List().Value())
}

// fitsSetting takes the whole setting as one pattern.
func (s Scope) fitsSetting(key term, setting field) model.Condition {
	single := model.Regex(setting.path, model.Text(`[^\s,"'\[]*\*[^\s,]*`))
	return model.Any(s.identical(key, setting), model.All(single, s.listedIn(key, setting)))
}

// inSetting takes a setting as a list in JSON, or else as one pattern. For a single key, the list's items are no patterns.
func (s Scope) inSetting(key term, setting field, several bool) model.Condition {
	listed := s.listedIn(key, setting)
	if f, ok := key.(field); ok && !several {
		listed = model.OneOf(f.path, model.From(setting.path).List().Value())
	} else if !several {
		listed = model.Regex(setting.path, model.Text(`(?s).*[\[,]\s*""\s*[,\]].*`))
	}
	return model.Any(model.All(setting.isJSONList(), listed), s.fitsSetting(key, setting))
}
