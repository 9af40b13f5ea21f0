package evaluate_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
)

// FuzzWhatAUserWroteStaysText holds each place that takes a reference to plain string operations.
func FuzzWhatAUserWroteStaysText(f *testing.F) {
	texts := []string{
		"a", "", "*", "a*", ".*", "[a-z]+", "a|b", ")|(", "(?i)A", `\E.*\Q`, `\`, "$", "$1", "a\nb", "${{ other }}", "$${{", `"]["b`, "a.b", "a/b~0", "-", "é😀", `","x":"y`, "null",
	}
	for _, text := range texts {
		for _, other := range []string{"a", "b", text, "<" + text + ">", "<x" + text} {
			f.Add(text, other)
		}
	}
	conditions := []struct {
		name, condition string
		holds           func(text, other string) bool
	}{
		{"whole-regex", `{path: other, regex: "${{ text }}"}`, func(text, other string) bool { return other == text }},
		{"regex", `{path: other, regex: "<${{ text }}>"}`, func(text, other string) bool { return other == "<"+text+">" }},
		{"whole-like", `{path: other, like: "${{ text }}"}`, func(text, other string) bool { return other == text }},
		{"like", `{path: other, like: ["<*${{ text }}"]}`, func(text, other string) bool {
			return strings.HasPrefix(other, "<") && strings.HasSuffix(other[1:], text)
		}},
		{"not-like", `{path: other, notLike: ["${{ text }}*"]}`, func(text, other string) bool { return !strings.HasPrefix(other, text) }},
		{"equals", `{path: other, equals: "${{ text }}"}`, func(text, other string) bool { return other == text }},
		{"name", `{path: 'map["${{ text }}"]', present: true}`, func(text, other string) bool { return other == text }},
		{"name-and-star", `{path: 'map["${{ text }}*"]', present: false}`, func(text, other string) bool { return !strings.HasPrefix(other, text) }},
		{"item", `{path: 'list[name="${{ text }}"]', present: false}`, func(text, other string) bool { return other != text }},
		{"keys", `{path: map, keys: {like: ["${{ text }}"]}}`, func(text, other string) bool { return other == text }},
		{"keys-regex", `{path: map, keys: {regex: "<${{ text }}>"}}`, func(text, other string) bool { return other == "<"+text+">" }},
		{"replace", `{path: other, like: ['${{ text | replace "(?s)^(.*)$" "<$1>" }}']}`, func(text, other string) bool { return other == "<"+text+">" }},
		{"lower", `{path: other, regex: "${{ text | lower }}"}`, func(text, other string) bool { return other == strings.ToLower(text) }},
		{"some", `{some: list, where: [{path: text, like: ["${{ $it.name }}"]}]}`, func(text, other string) bool { return other == text }},
		{"selector", `{path: labels, selectedBy: {matchLabels: {a: "${{ text }}"}}}`, func(text, other string) bool { return other == text }},
	}
	rules := onWidget(`set: [{path: 'out["${{ text }}"]', value: ["${{ text }}", "<${{ text }}${{ other }}>", "${{ map | value }}", '${{ text | replace "a" "$$" }}']}]`)
	for _, c := range conditions {
		rules += ", {name: " + c.name + ", match: {kinds: [" + widget + "]}, require: [" + c.condition + "]}"
	}
	c := scenario{rules: rules, to: widget}
	set, table := c.compile(f)
	require.Empty(f, set.Warnings)

	f.Fuzz(func(t *testing.T, text, other string) {
		if !utf8.ValidString(text) || !utf8.ValidString(other) || len(text) > 1000 || len(other) > 10_000 {
			return
		}
		type object = map[string]any
		fields := object{"text": text, "other": other, "map": object{other: text}, "list": []object{{"name": other}}, "labels": object{"a": other}}
		submitted, err := json.Marshal(fields)
		require.NoError(t, err)

		_, judged := c.phase(t, table, dispatch.Validate, submitted)
		for _, condition := range conditions {
			refused := slices.ContainsFunc(judged.Findings, func(f dispatch.Finding) bool { return f.Rule == condition.name })
			assert.Equal(t, condition.holds(text, other), !refused, condition.condition)
		}

		patched, _ := c.phase(t, table, dispatch.Mutate, submitted)
		fields["out"] = object{text: []any{text, "<" + text + other + ">", fields["map"], strings.ReplaceAll(text, "a", "$")}}
		want, err := json.Marshal(fields)
		require.NoError(t, err)
		assert.JSONEq(t, string(want), string(patched))
	})
}
