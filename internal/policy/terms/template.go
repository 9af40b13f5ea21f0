package terms

import "strings"

// A Template is text with references, of the type R, in it.
type Template[R any] []Part[R]

// A Part is a Reference or, without one, Text.
type Part[R any] struct {
	Text      string
	Reference *R
}

// References lists the template's own references.
func (t Template[R]) References() []*R {
	var all []*R
	for _, part := range t {
		if part.Reference != nil {
			all = append(all, part.Reference)
		}
	}
	return all
}

// Whole returns the reference that the template consists of, if it does.
func (t Template[R]) Whole() *R {
	if len(t) != 1 {
		return nil
	}
	return t[0].Reference
}

// Constant reports whether the template has no reference.
func (t Template[R]) Constant() bool { return len(t.References()) == 0 }

// With returns the text, with a placeholder for each reference.
func (t Template[R]) With(placeholder string) string {
	var text strings.Builder
	for _, part := range t {
		if part.Reference != nil {
			text.WriteString(placeholder)
		}
		text.WriteString(part.Text)
	}
	return text.String()
}
