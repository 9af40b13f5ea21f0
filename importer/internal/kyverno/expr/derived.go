package expr

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
)

// derived is text that is made from one field. Usher can refer to it, but can only test the field.
type derived struct {
	isTerm
	reference model.Reference
	// within, if set, finds the text in the field.
	within *window
}

// A window is a stretch of a field's text: any number of characters of a class, between two regular expressions.
type window struct {
	path                 model.Path
	before, class, after string
	lowered              bool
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
		if fixed := g.fixedText(); allowed.MatchString(fixed) && (!w.lowered || fixed == strings.ToLower(fixed)) {
			alternatives = append(alternatives, g.regex(w.class))
		}
	}
	flags, expression := "", strings.Join(alternatives, "|")
	switch {
	case alternatives == nil:
		return model.Truth(false)
	case w.lowered:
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
		return t.reference
	}
	s.unsupported("a conversion of joined text")
	return model.Reference{}
}

func (s Scope) toLower(arguments []term) Value {
	if constant, ok := arguments[0].(literal); ok {
		return only(literal{value: strings.ToLower(constant.value)})
	}
	lowered := derived{reference: s.referenceTo(arguments[0]).Lower()}
	if f, ok := arguments[0].(field); ok {
		lowered.within = &window{path: f.path, class: ".", lowered: true}
	}
	return only(lowered)
}

func (s Scope) replace(in term, expression, replacement string) Value {
	compiled, err := regexp.Compile(expression)
	s.at.Refuse(err)
	if spelled, constant := spelling(in); constant && err == nil {
		return only(literal{value: compiled.ReplaceAllString(spelled, replacement)})
	}
	return only(derived{reference: s.referenceTo(in).Replace(expression, replacement)})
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
		return only(fixed(each(strings.Split(constant.value, separator), func(piece string) Value { return only(literal{value: piece}) })...))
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

// images is Kyverno's variable of that name: by each list of containers and a container's name, the parts of its image.
func (s Scope) images() Value {
	pod := s.subject()
	if !s.request.AsPod {
		pod = s.podIn(pod)
	}
	return only(s.names(func(name string) Value {
		containers := pod.member("spec").member(name)
		if model.TypesIn(name) == 0 {
			return s.noValue("the variable images." + name)
		}
		all := listOf(containers).replace(func(item Value) []strand { return []strand{{item: item.then(s.imageOf)}} })
		byName := only(record{values: &all, member: func(key term) Value {
			if f, ok := key.(field); ok && f.shape.name(0) == "name" && f.shape.name(1) == name {
				return s.imageOf(*f.parent)
			}
			return nil
		}})
		if containers.absent == nil {
			return byName
		}
		return either(model.CountMin(containers.path, model.Int(1)), byName, only(missing{}))
	}))
}

func (s Scope) imageOf(container term) Value {
	f, _ := container.(field)
	image := f.path.Field("image")
	part := func(before, class, after string) Value {
		return only(window{path: image, before: before, class: class, after: after}.text())
	}
	has := func(expression string) model.Condition { return model.Regex(image, model.Text(expression)) }
	hasRegistry, hasDigest := has(`(?:[^/]*[.:A-Z][^/]*|localhost)/.*`), has(".*@.*")
	return only(s.names(func(name string) Value {
		switch name {
		case "registry":
			return either(hasRegistry, part("", "[^/]", "/.*"), only(literal{value: "docker.io"}))
		case "path":
			return either(hasRegistry, part("[^/]*/", "[^:@]", "(?:[:@].*)?"), part("", "[^:@]", "(?:[:@].*)?"))
		case "name":
			return part("(?:.*/)?", "[^/:@]", "(?:[:@][^/]*)?")
		case "tag":
			return either(has("[^@]*:[^/:@]*(?:@.*)?"), part("[^@]*:", "[^/:@]", "(?:@.*)?"), either(hasDigest, only(missing{}), only(literal{value: "latest"})))
		case "digest":
			return either(hasDigest, part(".*@", ".", ""), only(missing{}))
		}
		return s.noValue("the " + name + " of an image")
	}))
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
