// Package redact keeps a Secret's values out of what people are shown.
package redact

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/text/patch"
)

// Secret returns an object's JSON, with the values hidden if it is a Secret. One
// that differs from its counterpart in earlier, which may be nil, is marked as
// changed, so that a diff still shows where.
func Secret(object, earlier []byte) ([]byte, error) {
	document, err := patch.Parse(object)
	if err != nil || document.Get("kind").Text() != "Secret" {
		return object, err
	}
	var before *patch.Document
	if earlier != nil {
		if before, err = patch.Parse(earlier); err != nil {
			return nil, err
		}
	}
	hide := func(path ...string) {
		mask := "(hidden)"
		if old := before.Get(path...); old != nil && !old.Equal(document.Get(path...)) {
			mask = "(hidden, changed)"
		}
		_ = document.Set(mask, path...) // it is there
	}
	var values []string
	for field, content := range document.Members() {
		// Any other field counts as data, since it may be a misspelling of that.
		if slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field) {
			continue
		}
		if content.HasValue() && content.Kind() != patch.Object {
			hide(field)
		}
		for key, value := range content.Members() {
			values = append(values, value.Text())
			hide(field, key)
		}
	}
	// kubectl keeps a copy of the whole object in an annotation, and a rule may copy a value.
	for _, field := range []string{"annotations", "labels"} {
		for key, value := range document.Get("metadata", field).Members() {
			text := value.Text()
			if strings.HasPrefix(strings.TrimSpace(text), "{") || slices.ContainsFunc(values, func(v string) bool { return copies(text, v) }) {
				hide("metadata", field, key)
			}
		}
	}
	return document.JSON(), nil
}

// copies ignores values so short that any text could have them by chance.
func copies(text, value string) bool { return len(value) >= 4 && strings.Contains(text, value) }
