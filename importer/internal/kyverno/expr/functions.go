package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
)

// A function is given arguments that fit its forms. Others are an error, as they are to Kyverno.
type function struct {
	takes [][]form
	call  func(s Scope, arguments []term) Value
}

func functions() map[string]function {
	var (
		texts   = []form{textForm, amountForm, numberOrTextForm}
		scalars = append([]form{numberForm, boolForm}, texts...)
		maps    = []form{mapForm}
		lists   = []form{listForm}
		all     = slices.Concat(scalars, maps, lists, []form{nullForm})
	)
	takes := func(forms ...[]form) [][]form { return forms }
	return map[string]function{
		"contains":        {takes(slices.Concat(texts, lists), all), Scope.contains},
		"starts_with":     {takes(texts, texts), func(s Scope, a []term) Value { return truth(s.hasText(a[0], "", a[1], "*")) }},
		"ends_with":       {takes(texts, texts), func(s Scope, a []term) Value { return truth(s.hasText(a[0], "*", a[1], "")) }},
		"pattern_match":   {takes(texts, scalars), func(s Scope, a []term) Value { return truth(s.fits(a[1], s.constant(a[0]))) }},
		"regex_match":     {takes(texts, append([]form{numberForm}, texts...)), Scope.regexMatch},
		"label_match":     {takes(maps, maps), Scope.labelMatch},
		"length":          {takes(slices.Concat(texts, maps, lists)), Scope.length},
		"keys":            {takes(maps), Scope.keys},
		"values":          {takes(maps), func(s Scope, a []term) Value { return s.values(a[0]) }},
		"sort":            {takes(lists), Scope.sorted},
		"to_array":        {takes(all), Scope.toArray},
		"to_string":       {takes(all), Scope.toString},
		"to_lower":        {takes(texts), Scope.toLower},
		"to_upper":        {takes(texts), Scope.toUpper},
		"type":            {takes(all), Scope.typeOf},
		"split":           {takes(texts, texts), Scope.split},
		"parse_json":      {takes(texts), Scope.parseJSON},
		"truncate":        {takes(texts, []form{numberForm}), Scope.truncate},
		"image_normalize": {takes(texts), Scope.normalized},
		"replace_all": {takes(texts, texts, texts), func(s Scope, a []term) Value {
			return s.replace(a[0], regexp.QuoteMeta(s.constant(a[1])), asIs(s.constant(a[2])))
		}},
		"regex_replace_all":         {takes(texts, scalars, scalars), func(s Scope, a []term) Value { return s.replace(a[1], s.constant(a[0]), s.constant(a[2])) }},
		"regex_replace_all_literal": {takes(texts, scalars, scalars), func(s Scope, a []term) Value { return s.replace(a[1], s.constant(a[0]), asIs(s.constant(a[2]))) }},
	}
}

func (s Scope) call(name string, arguments []term) Value {
	if name == "not_null" {
		if i := slices.IndexFunc(arguments, func(t term) bool { return t != (null{}) }); i >= 0 {
			return only(arguments[i])
		}
		return only(null{})
	}
	f, known := functions()[name]
	if !known || len(arguments) != len(f.takes) {
		s.refuse("an expression computes with a function that Usher lacks", name+", in "+s.at.Path())
		return only(null{})
	}
	for i, argument := range arguments {
		if !slices.ContainsFunc(f.takes[i], func(wanted form) bool { return alike(formOf(argument), wanted) }) {
			return only(failure{})
		}
	}
	return f.call(s, arguments)
}

// constant is the text of an argument that Usher takes only as a constant.
func (s Scope) constant(t term) string {
	spelled, ok := spelling(t)
	if !ok {
		s.unsupported("a pattern or a separator that is a variable")
	}
	return spelled
}

func asIs(replacement string) string { return strings.ReplaceAll(replacement, "$", "$$") }

func (s Scope) contains(arguments []term) Value {
	wanted := arguments[1]
	return only(arguments[0]).shaped().then(func(in term) Value {
		l, isList := in.(list)
		key, constant := wanted.(literal)
		switch {
		case isList && l.keysOf != nil && constant:
			return truth(model.Present(l.keysOf.path.Field(key.value)))
		case isList:
			return truth(s.some(l, func(item term) model.Condition { return s.identical(item, wanted) }))
		case formOf(in) == listForm:
			return s.noValue("the items of text that is split")
		case !alike(formOf(wanted), textForm):
			return only(boolean{})
		}
		return truth(s.hasText(in, "*", wanted, "*"))
	})
}

// hasText holds where the text has the other one, with a star before or after it.
func (s Scope) hasText(in term, before string, wanted term, after string) model.Condition {
	if constant, ok := wanted.(literal); ok {
		return s.matches(in, slices.Concat(wildcards(before), exactly(constant.value), wildcards(after)))
	}
	if f, ok := in.(field); ok {
		return model.Like(f.path, model.Concat(model.Glob(before), s.operand(wanted), model.Glob(after)))
	}
	return s.unsupported("a comparison of two computed values")
}

func (s Scope) regexMatch(arguments []term) Value {
	expression := s.constant(arguments[0])
	compiled, err := regexp.Compile(expression)
	if err != nil {
		s.at.Refuse(err)
		return only(null{})
	}
	if spelled, ok := spelling(arguments[1]); ok {
		return only(boolean{value: compiled.MatchString(spelled)})
	}
	f, ok := arguments[1].(field)
	if !ok {
		return s.noValue("a regular expression on computed text")
	}
	found, _ := model.Search(f.path, expression) // it compiles
	return truth(found)
}

func (s Scope) labelMatch(arguments []term) Value {
	wanted, isField := arguments[0].(field)
	labels, bothFields := arguments[1].(field)
	switch {
	case !isField || !bothFields:
		return s.noValue("label_match of a map that is no field")
	case wanted.origin == fromRequester && wanted.shape.name(0) == "labels":
		return truth(model.SelectedBy(labels.path, model.Ref(wanted.path)))
	}
	return truth(model.Selects(wanted.path, model.Ref(labels.path)))
}

func (s Scope) length(arguments []term) Value {
	switch t := arguments[0].(type) {
	case literal:
		return only(number{value: float64(len([]rune(t.value)))})
	case list:
		return only(size{of: &t, atLeast: func(n int64) model.Condition { return s.atLeast(t, n) }})
	case record:
		if t.empty {
			return only(number{})
		}
	case field:
		items := size{atLeast: func(n int64) model.Condition { return model.CountMin(t.path, model.Int(n)) }}
		letters := size{atLeast: func(n int64) model.Condition {
			return model.Regex(t.path, model.Text("(?s).{"+strconv.FormatInt(n, 10)+",}"))
		}}
		switch t.form() {
		case listForm, mapForm:
			return only(items)
		case unknownForm:
			return either(t.isScalar(), only(letters), only(items))
		}
		return only(letters)
	}
	return s.noValue("the length of a computed value")
}

func (s Scope) keys(arguments []term) Value {
	if f, ok := arguments[0].(field); ok {
		return only(list{keysOf: &f, strands: through(f, byKey)})
	}
	return s.emptyOr(arguments[0], "the keys of a computed map")
}

func (s Scope) values(of term) Value {
	switch t := of.(type) {
	case field:
		if t.form().in(mapForm, unknownForm) {
			return only(list{strands: through(t, byValue)})
		}
	case record:
		if t.values != nil {
			return only(*t.values)
		}
		return s.emptyOr(t, "the values of a computed map")
	}
	return only(failure{})
}

func (s Scope) emptyOr(t term, what string) Value {
	if isEmptyMap(t) {
		return only(list{})
	}
	return s.noValue(what)
}

// sorted keeps the items, and forgets their places.
func (s Scope) sorted(arguments []term) Value {
	l, ok := asList(arguments[0])
	if items, isFixed := l.items(); !ok || isFixed && len(items) > 1 {
		return s.noValue("the order of a list")
	}
	return only(list{strands: l.strands, keysOf: l.keysOf})
}

func (s Scope) toArray(arguments []term) Value {
	return only(arguments[0]).shaped().then(func(t term) Value {
		if formOf(t) == listForm {
			return only(t)
		}
		return only(fixed(only(t)))
	})
}

func (s Scope) toString(arguments []term) Value {
	t := arguments[0]
	switch spelled, constant := spelling(t); {
	case constant:
		return only(literal{value: spelled})
	case t == (null{}):
		return only(literal{value: "null"})
	case formOf(t).in(textForm, amountForm):
		return only(t)
	}
	f, ok := t.(field)
	if !ok || f.form().in(listForm, mapForm, unknownForm) {
		return s.noValue("a list or a map as text")
	}
	f.shape = shape{builtin: textType()}
	return only(f)
}

func (s Scope) typeOf(arguments []term) Value {
	name, known := map[form]string{
		textForm: "string", amountForm: "string", numberForm: "number", boolForm: "boolean", listForm: "array", mapForm: "object", nullForm: "null",
	}[formOf(arguments[0])]
	if !known {
		return s.noValue("the type of a field that may have several")
	}
	return only(literal{value: name})
}

// parsed is the JSON list in a setting.
type parsed struct {
	isTerm
	setting field
}

func (s Scope) parseJSON(arguments []term) Value {
	if f, ok := arguments[0].(field); ok && f.isSetting() {
		return either(f.isJSONList(), only(parsed{setting: f}), only(failure{}))
	}
	return s.noValue("JSON in the text of a request")
}
