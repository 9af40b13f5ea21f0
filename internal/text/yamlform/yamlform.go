// Package yamlform reads a YAML document of a known shape, and gathers every
// mistake in it with its file and line.
package yamlform

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/text/patch"
	"github.com/usher/usher/internal/text/spelling"
	"github.com/usher/usher/internal/text/yamldoc"
)

// A Value is a node, or the absence of one. A reader that meets the wrong shape
// reports it and returns a zero value, so that reading can go on.
type Value struct {
	node   *yaml.Node
	key    string
	at     Position
	report *Report
}

// Root starts reading a document.
func (r *Report) Root(file string, node *yaml.Node) Value {
	return Value{node: node, key: "the document", at: Position{File: file, Line: node.Line}, report: r}
}

// About returns the value with a subject, such as a rule, for every mistake within it.
func (v Value) About(subject string) Value {
	v.at.Subject = subject
	return v
}

// Position is where the value is or, if it is absent, where its parent is.
func (v Value) Position() Position { return v.at }

// Key is the name under which the value, or the list that holds it, was found.
func (v Value) Key() string { return v.key }

// Fail reports an error here.
func (v Value) Fail(format string, args ...any) { v.report.Fail(v.at, format, args...) }

// Warn reports a likely mistake here.
func (v Value) Warn(id, format string, args ...any) { v.report.Warn(v.at, id, format, args...) }

// Failures counts the errors so far, in all files.
func (v Value) Failures() int { return v.report.Failures() }

// Exists reports whether the key was written.
func (v Value) Exists() bool { return v.node != nil }

// Node is nil for an absent value.
func (v Value) Node() *yaml.Node { return v.node }

// Tag is one of yamldoc's tags, or empty for an absent value.
func (v Value) Tag() string {
	if v.node == nil {
		return ""
	}
	return v.node.Tag
}

// IsTagged reports whether the value was written after a "!", which YAML took for a tag.
func (v Value) IsTagged() bool { return v.Exists() && v.node.Style&yaml.TaggedStyle != 0 }

// OrAbsent takes a key with nothing after it for no key.
func (v Value) OrAbsent() Value {
	if v.Tag() == yamldoc.Null {
		v.node = nil
	}
	return v
}

// Required reports an absent value.
func (v Value) Required() Value {
	if !v.Exists() {
		v.Fail("%s is missing", v.key)
	}
	return v
}

func (v Value) is(tag, shape string) bool {
	if v.Exists() && v.node.Tag != tag {
		v.Fail("%s must be %s", v.key, shape)
	}
	return v.Tag() == tag
}

func (v Value) child(key string, line int, node *yaml.Node) Value {
	if v.key, v.at.Line, v.node = key, line, node; node != nil {
		v.at.origins = v.report.originsOf(node)
	}
	return v
}

// Entries iterates over a mapping.
func (v Value) Entries() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := 0; v.is(yamldoc.Map, "a mapping, such as {key: value}") && i < len(v.node.Content); i += 2 {
			key := v.node.Content[i]
			if !yield(key.Value, v.child(key.Value, key.Line, v.node.Content[i+1])) {
				return
			}
		}
	}
}

// Keys reports every key of a mapping that is not among those given.
func (v Value) Keys(valid ...string) Value {
	for key, entry := range v.Entries() {
		if !slices.Contains(valid, key) {
			entry.Fail("unknown key %q in %s: %s", key, v.key, spelling.Hint(key, valid))
		}
	}
	return v
}

// Get returns a mapping's entry, which may be absent.
func (v Value) Get(key string) Value {
	for name, entry := range v.Entries() {
		if name == key {
			return entry
		}
	}
	return v.child(key, v.at.Line, nil)
}

// Items returns a list's items.
func (v Value) Items() []Value {
	if !v.is(yamldoc.Seq, "a list: put it in [ ], or start each item with a dash") {
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.child(v.key, node.Line, node)
	}
	return items
}

// Some is Items, for a list that means nothing when it is empty.
func (v Value) Some() []Value {
	items := v.Items()
	if len(items) == 0 && v.Tag() == yamldoc.Seq {
		v.Fail("%s is empty: give it an item, or leave it out", v.key)
	}
	return items
}

// Emptied reports a list that has no items because of what was filled in from elsewhere.
func (v Value) Emptied() bool {
	return v.Tag() == yamldoc.Seq && len(v.node.Content) == 0 && v.at.origins != ""
}

// Choices is Some, for a list that picks nothing when it is [Value.Emptied].
func (v Value) Choices() []Value {
	if v.Emptied() {
		return nil
	}
	return v.Some()
}

// IsScalar reports whether the value is a string, a number or a boolean.
func (v Value) IsScalar() bool {
	return v.Exists() && v.node.Kind == yaml.ScalarNode && v.node.Tag != yamldoc.Null
}

// Text returns a scalar as it was spelled, so that 1 and "1" are the same.
func (v Value) Text() string {
	if v.IsScalar() {
		return v.node.Value
	}
	if v.Tag() == yamldoc.Null {
		v.Fail("%s has no value: give it text, in quotes if it starts with #, or leave it out", v.key)
		return ""
	}
	v.is(yamldoc.Str, "text; if it has any of [ ] { } : # , put it in quotes")
	return ""
}

// Texts returns the scalars that [Value.Choices] does.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range v.Choices() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Choice returns the index of the value among the choices, or fallback.
func (v Value) Choice(fallback int, choices ...string) int {
	text := v.Text()
	if i := slices.Index(choices, text); i >= 0 {
		return i
	}
	if v.IsScalar() {
		v.Fail("%s cannot be %q: %s", v.key, text, spelling.Hint(text, choices))
	}
	return fallback
}

// Bool returns a boolean, which is false when absent.
func (v Value) Bool() bool {
	if v.Tag() == yamldoc.Bool {
		return v.Document().Text() == "true"
	}
	return v.Choice(0, "false", "true") == 1
}

// Document returns the value as JSON.
func (v Value) Document() *patch.Document {
	if !v.Exists() {
		return nil
	}
	text, err := yamldoc.JSON(v.node)
	if err != nil {
		v.Fail("%s: %v", v.key, err)
		return nil
	}
	document, err := patch.Parse(text)
	if err != nil {
		v.Fail("%s: %v", v.key, err)
	}
	return document
}
