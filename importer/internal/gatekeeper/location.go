package gatekeeper

import (
	"regexp"
	"strconv"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// A step of a mutator's location is a field or, with a key, some items of a list.
type step struct {
	field, key string
	// The items are all, or those whose key has the value.
	all, numeric bool
	value        string
}

func (s step) isKeyed() bool { return s.key != "" && !s.all }

func (s step) keyValue() model.Value {
	if number, err := strconv.ParseInt(s.value, 10, 64); s.numeric && err == nil {
		return model.Int(number)
	}
	return model.Text(s.value)
}

// readLocation reads one such as spec.containers[name: *].env[name: "A.B"].value.
// Gatekeeper's own parser comes only with its whole module, which would raise all of k8s.io.
func readLocation(n *source.Node) (steps []step) {
	const name = `([-A-Za-z_][-\w]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`
	segment := regexp.MustCompile(`^\.\s*` + name + `\s*(?:\[\s*` + name + `\s*:\s*(?:(\*)|(\d{1,18})|` + name + `)\s*\]\s*)?`)
	unquote := func(text string) string {
		if text == "" || text[0] != '"' && text[0] != '\'' {
			return text
		}
		return regexp.MustCompile(`\\(.)`).ReplaceAllString(text[1:len(text)-1], "$1")
	}
	for rest := "." + n.Required().Text(); rest != ""; {
		parts := segment.FindStringSubmatch(rest)
		if parts == nil || len(steps) > maxSteps || parts[2] != "" && unquote(parts[2]) == "" {
			n.Refuse(source.Invalid("%s is no location", n.Path()))
			return []step{{field: "spec"}}
		}
		if steps, rest = append(steps, step{field: unquote(parts[1])}), rest[len(parts[0]):]; parts[2] != "" {
			steps = append(steps, step{key: unquote(parts[2]), all: parts[3] != "", numeric: parts[4] != "", value: parts[4] + unquote(parts[5])})
		}
	}
	return steps
}

// maxSteps is the most that a path of Usher has.
const maxSteps = 100

func follow(p model.Path, steps []step) model.Path {
	for _, s := range steps {
		switch {
		case s.all:
			p = p.Items()
		case s.isKeyed():
			p = p.Select(s.key, s.keyValue())
		default:
			p = p.Field(s.field)
		}
	}
	return p
}

// made is what Gatekeeper makes where these steps find nothing: all that leads to the value.
func made(steps []step, value model.Value) model.Value {
	switch {
	case len(steps) == 0:
		return value
	case steps[0].isKeyed():
		return model.List(madeItem(steps, value))
	}
	return model.Map().With(steps[0].field, made(steps[1:], value))
}

// madeItem is made, for the item that the first step picks.
func madeItem(steps []step, value model.Value) model.Value {
	if len(steps) == 1 {
		return value
	}
	return model.Map().With(steps[0].key, steps[0].keyValue()).With(steps[1].field, made(steps[2:], value))
}
