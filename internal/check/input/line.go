package input

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// LineOf returns the line of a finding's field, such as
// spec.containers[name=app].image. A field that was not written, or that a Go
// handler spelled in a way of its own, gets the line of its nearest parent.
func (o *Object) LineOf(field string) int {
	node := o.Node
	if o.IsReview() {
		if node = o.Get("request", "object"); node == nil || node.Kind != yaml.MappingNode {
			node = o.Get("request", "oldObject")
		}
		if rest, ok := strings.CutPrefix(field, "$request"); ok {
			node, field = o.Get("request"), rest
		}
	}
	line := o.Node.Line
	for field != "" {
		var at *yaml.Node
		if at, node, field = step(node, field); at == nil {
			break
		}
		line = at.Line
	}
	return line
}

// step follows the first part of a field. at is the key or item that it names.
func step(node *yaml.Node, field string) (at, value *yaml.Node, rest string) {
	inside, bracketed := strings.CutPrefix(field, "[")
	if !bracketed {
		name, rest := word(strings.TrimPrefix(field, "."), ".[")
		at, value = member(node, name)
		return at, value, rest
	}
	name, rest := word(inside, "=]")
	if node == nil || node.Kind != yaml.SequenceNode {
		at, value = member(node, name)
		return at, value, strings.TrimPrefix(rest, "]")
	}
	index, err := strconv.Atoi(name)
	if selector, keyed := strings.CutPrefix(rest, "="); keyed {
		var wanted string
		wanted, rest = word(selector, "]")
		index, err = slices.IndexFunc(node.Content, func(item *yaml.Node) bool {
			_, found := member(item, name)
			return found != nil && found.Value == wanted
		}), nil
	}
	if err != nil || index < 0 || index >= len(node.Content) {
		return nil, nil, ""
	}
	return node.Content[index], node.Content[index], strings.TrimPrefix(rest, "]")
}

// word cuts off a quoted string, or the text up to one of the stop characters.
func word(text, stop string) (first, rest string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		first, _ = strconv.Unquote(quoted)
		return first, text[len(quoted):]
	}
	if end := strings.IndexAny(text, stop); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}
