package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

// derived is text that is made from one field. Usher can refer to it, but can only test the field.
type derived struct {
	isTerm
	reference model.Reference
	// within, if set, finds the text in the field.
	within *window
	// whole is the field, if only its case is changed. No reference gives text that is raised.
	whole  *field
	raised bool
	// group is set for a part of an image, and stands for that in a replacement of [imageParts].
	group string
	// again, if set, does to text what the reference does to its field.
	again func(string) string
	// hints are words of its expressions.
	hints []string
}

// A window is a stretch of a field's text: any number of characters of a class, between two regular expressions.
type window struct {
	path                 model.Path
	before, class, after string
	// recase, if set, is the case that the text is put in.
	recase func(string) string
}

func (w window) text() derived {
	return derived{within: &w, reference: model.From(w.path).Replace("^"+w.before+"("+w.class+"*)"+w.after+"$", "$1")}
}

func (d derived) matches(s Scope, globs []glob) model.Condition {
	w := d.within
	if w == nil {
		return s.unsupported("a test of text after a replacement")
	}
	allowed := regexp.MustCompile("(?s)^" + w.class + "*$")
	var alternatives []string
	for _, g := range globs {
		if fixed := g.fixedText(); allowed.MatchString(fixed) && (w.recase == nil || fixed == w.recase(fixed)) {
			alternatives = append(alternatives, g.regex(w.class))
		}
	}
	flags, expression := "", strings.Join(alternatives, "|")
	switch {
	case alternatives == nil:
		return model.Truth(false)
	case w.recase != nil:
		flags = "(?is)"
	case !strings.HasSuffix(w.path.String(), ".image"):
		flags = "(?s)"
	}
	if len(alternatives) > 1 {
		expression = "(?:" + expression + ")"
	}
	return model.Regex(w.path, model.Text(flags+w.before+expression+w.after))
}

func (s Scope) referenceTo(t term) model.Reference {
	switch t := t.(type) {
	case field:
		return model.From(t.path)
	case derived:
		if t.raised {
			s.unsupported("text in upper case, other than to test it against a constant")
		}
		return t.reference
	}
	s.unsupported("a conversion of joined text")
	return model.Reference{}
}

func (s Scope) toLower(arguments []term) Value {
	if constant, ok := arguments[0].(literal); ok {
		return only(literal{value: strings.ToLower(constant.value)})
	}
	lowered, _ := arguments[0].(derived)
	lowered = derived{reference: s.referenceTo(arguments[0]).Lower(), again: lowered.again, hints: lowered.hints}
	if f, ok := arguments[0].(field); ok {
		lowered.within, lowered.whole = &window{path: f.path, class: ".", recase: strings.ToLower}, &f
	}
	return only(lowered)
}

func (s Scope) toUpper(arguments []term) Value {
	switch t := arguments[0].(type) {
	case literal:
		return only(literal{value: strings.ToUpper(t.value)})
	case field:
		return only(derived{within: &window{path: t.path, class: ".", recase: strings.ToUpper}, whole: &t, raised: true})
	}
	return s.noValue("computed text in upper case")
}

func (s Scope) replace(in term, expression, replacement string) Value {
	compiled, err := regexp.Compile(expression)
	if err != nil {
		s.at.Refuse(err)
		return only(null{})
	}
	if spelled, constant := spelling(in); constant {
		return only(literal{value: compiled.ReplaceAllString(spelled, replacement)})
	}
	return only(replaced(s.referenceTo(in), in, compiled, replacement))
}

func (s Scope) truncate(arguments []term) Value {
	length, ok := arguments[1].(number)
	if !ok {
		return s.noValue("a length that is a variable")
	}
	return s.replace(arguments[0], "(?s)^(.{"+strconv.Itoa(max(int(length.value), 0))+"}).+", "${1}")
}

func replaced(from model.Reference, in term, expression *regexp.Regexp, replacement string) derived {
	earlier, _ := in.(derived)
	return derived{reference: from.Replace(expression.String(), replacement), hints: slices.Concat(earlier.hints, literalsIn(expression)), again: func(text string) string {
		if earlier.again != nil {
			text = earlier.again(text)
		}
		return expression.ReplaceAllString(text, replacement)
	}}
}

func literalsIn(expression *regexp.Regexp) []string {
	return regexp.MustCompile(`[-\w./:]+`).FindAllString(strings.ReplaceAll(expression.String(), `\.`, "."), -1)
}

// grows reports a conversion that changes its own result, as seen on sample texts. Usher repeats a mutation until it changes nothing.
func (d derived) grows() bool {
	for _, start := range append([]string{""}, d.hints...) {
		for _, rest := range samples() {
			if d.again != nil && d.again(d.again(start+rest)) != d.again(start+rest) {
				return true
			}
		}
	}
	return false
}

func samples() []string {
	return []string{"", "app", "app:1", "team/app:1", "/team/app:1", "example.com/team/app:1", "example.com:5000/app@sha256:0", "A b_c"}
}

// prefixedOnce is for text that puts a constant before the field that it is written to. If the constant ends the
// condition, as seen on sample texts, it returns a conversion that Usher can repeat.
func prefixedOnce(t term, to field, where model.Condition) (model.Value, bool) {
	joined, _ := t.(text)
	if len(joined.pieces) != 2 {
		return model.Value{}, false
	}
	prefix, isConstant := joined.pieces[0].(literal)
	rest, isField := joined.pieces[1].(field)
	mayHoldAfter := func(start string) bool {
		return slices.ContainsFunc(samples()[1:], func(sample string) bool {
			return !model.SimplifyGiven(model.Equals(to.path, model.Text(start+sample)), where).IsFalse()
		})
	}
	if !isConstant || !isField || !rest.path.Is(to.path) || !mayHoldAfter("") || mayHoldAfter(prefix.value) {
		return model.Value{}, false
	}
	return model.From(to.path).Replace("^(?:"+regexp.QuoteMeta(prefix.value)+")?", asIs(prefix.value)).Value(), true
}

// pieces are the text of a field, split at a character.
type pieces struct {
	isTerm
	path      model.Path
	separator string
}

func (s Scope) split(arguments []term) Value {
	separator := s.constant(arguments[1])
	if constant, ok := arguments[0].(literal); ok {
		return only(fixed(slice.Map(strings.Split(constant.value, separator), func(piece string) Value { return only(literal{value: piece}) })...))
	}
	f, ok := arguments[0].(field)
	if !ok || len(separator) != 1 {
		return s.noValue("computed text that is split, or a separator of several characters")
	}
	return only(pieces{path: f.path, separator: separator})
}

func (p pieces) at(i int) Value {
	separator := regexp.QuoteMeta(p.separator)
	class, passed := "[^"+separator+"]", max(i, -i-1)
	times := "{" + strconv.Itoa(passed) + "}"
	w := window{path: p.path, before: "(?:" + class + "*" + separator + ")" + times, class: class, after: "(?:" + separator + ".*)?"}
	if i < 0 {
		w.before, w.after = "(?:.*"+separator+")?", "(?:"+separator+class+"*)"+times
	}
	if passed == 0 {
		return only(w.text())
	}
	return either(model.Like(p.path, model.Glob("*"+strings.Repeat(p.separator+"*", passed))), only(w.text()), only(null{}))
}

// serviceAccount cuts the user's name as Kyverno does, which looks at the length of the prefix and not at its text.
func (s Scope) serviceAccount(variable string) Value {
	user := model.Request("userInfo", "username")
	prefix := ".{" + strconv.Itoa(len(ServiceAccountPrefix)) + "}"
	w := window{path: user, before: prefix, class: "[^:]", after: ":.*"}
	if variable == "serviceAccountName" {
		w.before, w.after = prefix+"[^:]*:", "(?::.*)?"
	}
	return either(model.Regex(user, model.Text("(?s)"+prefix+".*:.*")), only(w.text()), only(literal{}))
}

// ServiceAccountPrefix starts the user name of a ServiceAccount.
const ServiceAccountPrefix = "system:serviceaccount:"
