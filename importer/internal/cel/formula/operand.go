package formula

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

// An Operand is what a test compares with, or an edit writes.
type Operand struct {
	key string
	// text is a scalar's spelling, if it is fixed. A parameter's is not, since its value may be edited.
	text  string
	fixed bool
	// wild says that it is a pattern with a wildcard.
	wild bool
	// glob is a pattern's spelling, if it is fixed and its text has no star.
	glob       string
	references []*Path
	value      func(Items) model.Value
}

// Literal is a scalar.
func Literal(v model.Value) Operand {
	text, _ := v.Literal()
	return Operand{key: strconv.Quote(text), text: text, fixed: true, value: func(Items) model.Value { return v }}
}

// Text is literal text.
func Text(text string) Operand { return Literal(model.Text(text)) }

// Parameter is a scalar, or a list of them, that the policy declares in its values.
func Parameter(name string, list bool, items ...Operand) Operand {
	whole := List(items...)
	if !list {
		whole = items[0]
	}
	return Operand{key: "parameter" + strconv.Quote(name) + whole.key, value: func(Items) model.Value { return model.Parameter(name, whole.value(nil)) }}
}

// Reference is the text of a field, or its value if it is all that a test has.
func Reference(to *Path) Operand { return reference(to, "", model.Ref) }

// Copy is a field's value with its type, for an edit.
func Copy(of *Path) Operand {
	return reference(of, "copy", func(p model.Path) model.Value { return model.From(p).Copy().Value() })
}

func reference(to *Path, how string, value func(model.Path) model.Value) Operand {
	return Operand{key: how + "{" + to.key + "}", references: append(slices.Clip(to.references), to), value: func(items Items) model.Value { return value(to.lower(items)) }}
}

// Anything stands for any text in a pattern.
func Anything() Operand {
	return Operand{key: "*", wild: true, glob: "*", value: func(Items) model.Value { return model.Glob("*") }}
}

// Join makes one text of several.
func Join(pieces ...Operand) Operand {
	if len(pieces) == 1 {
		return pieces[0]
	}
	joined := composed("join", pieces, func(values []model.Value) model.Value { return model.Concat(values...) })
	if !slices.ContainsFunc(pieces, func(o Operand) bool { return o.glob == "" && (!o.fixed || strings.Contains(o.text, "*")) }) {
		joined.glob = strings.Join(slice.Map(pieces, func(o Operand) string { return o.glob + o.text }), "")
	}
	return joined
}

// List is a list.
func List(items ...Operand) Operand {
	return composed("list", items, func(values []model.Value) model.Value { return model.List(values...) })
}

// Map is a mapping.
func Map(keys []string, members []Operand) Operand {
	name := "map" + List(slice.Map(keys, Text)...).key
	return composed(name, members, func(values []model.Value) model.Value {
		mapping := model.Map()
		for i, key := range keys {
			mapping = mapping.With(key, values[i])
		}
		return mapping
	})
}

func composed(name string, parts []Operand, build func([]model.Value) model.Value) Operand {
	o := Operand{key: name + "(", value: func(items Items) model.Value { return build(values(parts, items)) }}
	for _, part := range parts {
		o.key, o.references, o.wild = o.key+part.key+",", append(o.references, part.references...), o.wild || part.wild
	}
	o.key += ")"
	return o
}

func values(operands []Operand, items Items) []model.Value {
	return slice.Map(operands, func(o Operand) model.Value { return o.value(items) })
}

// Key is equal for operands that are written alike.
func (o Operand) Key() string { return o.key }

// Reads lists the fields that the operand is made of.
func (o Operand) Reads() []*Path { return o.references }

// Value gives the operand as the model has it.
func (o Operand) Value(items Items) model.Value { return o.value(items) }
