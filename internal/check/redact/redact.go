// Package redact keeps a Secret's values out of what people are shown.
package redact

import (
	"strings"

	"github.com/usher/usher/patch"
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
	for _, field := range []string{"data", "stringData"} {
		if kind := document.Get(field).Kind(); kind > patch.Null && kind != patch.Object {
			hide(field)
		}
		for key := range document.Get(field).Members() {
			hide(field, key)
		}
	}
	// kubectl and other tools keep a copy of the whole object in an annotation.
	for key, value := range document.Get("metadata", "annotations").Members() {
		if strings.HasPrefix(strings.TrimSpace(value.Text()), "{") {
			hide("metadata", "annotations", key)
		}
	}
	return document.JSON(), nil
}
