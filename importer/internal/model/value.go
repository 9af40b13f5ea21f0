package model

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A Value is what a test compares with, or an edit writes. Its zero value is empty text.
type Value struct {
	// tag is yamldoc's, or empty for text.
	tag   string
	parts []part
	// items are a list's, or the values of a mapping's keys.
	items []Value
	keys  []string
}

// A part of a scalar is one of these.
type part struct {
	text string
	// wildcard is * for any text, or ? for any one character.
	wildcard  rune
	reference *Reference
	parameter *parameter
}

type parameter struct {
	name  string
	value Value
}

// Text is literal text.
func Text(text string) Value { return Concat(Value{parts: []part{{text: text}}}) }

// Texts makes a value of each.
func Texts(texts ...string) []Value { return slice.Map(texts, Text) }

// Int is a whole number.
func Int(n int64) Value { return scalar(yamldoc.Int, strconv.FormatInt(n, 10)) }

// Float is a number.
func Float(n float64) Value { return scalar(yamldoc.Float, strconv.FormatFloat(n, 'f', -1, 64)) }

// Bool is true or false.
func Bool(b bool) Value { return scalar(yamldoc.Bool, strconv.FormatBool(b)) }

func scalar(tag, text string) Value { return Value{tag: tag, parts: []part{{text: text}}} }

// List is a list.
func List(items ...Value) Value { return Value{tag: yamldoc.Seq, items: items} }

// And returns a list with one more item.
func (v Value) And(item Value) Value { return List(append(slices.Clip(v.items), item)...) }

// Map is an empty mapping.
func Map() Value { return Value{tag: yamldoc.Map} }

// With returns a mapping with one more member.
func (v Value) With(key string, value Value) Value {
	v.keys, v.items = append(slices.Clip(v.keys), key), append(slices.Clip(v.items), value)
	return v
}

// Data is a node from yamldoc's decoder, with all its text literal.
func Data(node *yaml.Node) Value {
	switch node.Tag {
	case yamldoc.Str:
		return Text(node.Value)
	case yamldoc.Seq:
		return List(slice.Map(node.Content, Data)...)
	case yamldoc.Map:
		mapping := Map()
		for pair := range slices.Chunk(node.Content, 2) {
			mapping.keys, mapping.items = append(mapping.keys, pair[0].Value), append(mapping.items, Data(pair[1]))
		}
		return mapping
	}
	text, _ := yamldoc.Text(node) // the decoder has refused what JSON cannot hold
	return scalar(node.Tag, text)
}

// Parameter is constant data that the policy declares in its values, under this name after its own.
// The simplifier does not look into it. In [Like], a star in it is a pattern.
func Parameter(name string, value Value) Value {
	return Value{parts: []part{{parameter: &parameter{name, value}}}}
}

// Concat joins scalars, references and patterns into text.
func Concat(values ...Value) (joined Value) {
	for _, v := range values {
		for _, p := range v.parts {
			switch last := len(joined.parts) - 1; {
			case p == part{}:
			case last >= 0 && p.text != "" && joined.parts[last].text != "":
				joined.parts[last].text += p.text
			default:
				joined.parts = append(joined.parts, p)
			}
		}
	}
	return joined
}

// Literal returns a scalar's text, unless it holds a reference, a parameter or a wildcard.
func (v Value) Literal() (string, bool) {
	if len(v.parts) == 0 {
		return "", v.tag == ""
	}
	return v.parts[0].text, len(v.parts) == 1 && v.parts[0].text != ""
}

// paths yields those of the value's references.
func (v Value) paths() iter.Seq[Path] {
	var all []Path
	for _, p := range v.parts {
		if p.reference != nil {
			all = slices.AppendSeq(all, p.reference.path.paths())
		}
	}
	for _, item := range v.items {
		all = slices.AppendSeq(all, item.paths())
	}
	return slices.Values(all)
}

// mayBeList reports a value that, among the operands of oneOf, could stand for several.
func (v Value) mayBeList() bool {
	if len(v.parts) == 1 && v.parts[0].parameter != nil {
		return v.parts[0].parameter.value.tag == yamldoc.Seq
	}
	return v.tag == yamldoc.Seq || len(v.parts) == 1 && v.parts[0].reference != nil
}

// A Reference is the value of a field. With no value and no fallback, it makes its condition neither true nor false.
type Reference struct {
	path        Path
	fallback    *string
	conversions []string
}

// Ref is the plain reference to a field.
func Ref(to Path) Value { return From(to).Value() }

// From starts a reference that has a fallback or conversions.
func From(field Path) Reference { return Reference{path: field} }

// Or gives the text that stands for an absent field.
func (r Reference) Or(fallback string) Reference {
	r.fallback = &fallback
	return r
}

func (r Reference) then(conversion ...string) Reference {
	r.conversions = append(slices.Clip(r.conversions), strings.Join(conversion, " "))
	return r
}

// Lower is | lower.
func (r Reference) Lower() Reference { return r.then("lower") }

// Number is | number.
func (r Reference) Number() Reference { return r.then("number") }

// List is | list, which also trims each item and takes off brackets and quotes.
func (r Reference) List() Reference { return r.then("list") }

// Copy is | value.
func (r Reference) Copy() Reference { return r.then("value") }

// Replace is | replace. In the replacement, $1 is a group and $$ a dollar sign.
func (r Reference) Replace(regex, replacement string) Reference {
	return r.then("replace", argument(regex), argument(replacement))
}

// Value ends the reference.
func (r Reference) Value() Value { return Value{parts: []part{{reference: &r}}} }

// argument quotes text within a reference, where \x24 keeps a dollar sign from starting another.
func argument(text string) string {
	if strings.Contains(text, `\`) && !strings.Contains(text, "'") && !strings.Contains(text, opening) && isPrintable(text) {
		return "'" + text + "'"
	}
	return strings.ReplaceAll(strconv.Quote(text), opening, `\x24{{`)
}

func (v Value) yamlTag() string { return cmp.Or(v.tag, yamldoc.Str) }
