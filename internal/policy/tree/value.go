package tree

import (
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// A Path leads to fields.
type Path struct {
	At Position
	fieldpath.Path
	// InOther says that it starts at an object that a look-up is considering.
	InOther bool
	// Computed has the quoted names that hold references.
	Computed []ComputedName
}

// A ComputedName is the name of a path's step or, in [name=value], its value.
type ComputedName struct {
	Step int
	Name Template
}

// A Reference is a ${{ }}.
type Reference struct {
	Path     *Path
	Fallback *string
	terms.Conversions
}

// A Template is text with references in it.
type Template = terms.Template[Reference]

// A Value is JSON that a rule writes or compares with.
type Value struct {
	At Position
	// Key is the name under which it, or the list that holds it, was written.
	Key string
	// Document is the value with YAML's types. Clone it before use.
	Document *patch.Document
	// Text is a scalar as it was spelled, so that 1.10 keeps its zero.
	Text Template
	// Children are a list's items or an object's members.
	Children []*Value
}

// Member returns an object's member, or nil.
func (v *Value) Member(key string) *Value {
	for _, child := range v.Children {
		if child.Key == key && v.Document.Kind() == patch.Object {
			return child
		}
	}
	return nil
}
