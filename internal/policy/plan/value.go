package plan

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// A Template is text with references in it.
type Template = terms.Template[Reference]

// A Reference is a ${{ }}.
type Reference struct {
	Field *Field
	// Fallback is text, or nil.
	Fallback *patch.Document
	terms.Conversions
}

// A Value is JSON whose scalars have the types that its field wants: cpu: 1 is "1".
type Value struct {
	// Document is shared between requests, so it is only ever cloned.
	Document *patch.Document
	// Size is that of its JSON.
	Size  int
	Slots []Slot
	Level Level
}

// A Slot is a string in a value that has references.
type Slot struct {
	Steps  []fieldpath.Step
	Text   Template
	Schema podschema.Type
}

// A Lookup names other objects.
type Lookup struct {
	At terms.Position
	// As is the name after $lookup.
	As   string
	Kind target.Target
	// Namespace is empty for the request's.
	Namespace string
	// Name is empty for a list.
	Name  Template
	Where *Condition
	Level Level
	// Inputs are the references through which it reads the request's side.
	Inputs []*Reference
	// Reads has those of its fields, and of the look-ups that they read.
	Reads []*Field
	// Tested are the fields that Where reads in the other object.
	Tested []*Field
	// Index and Key, if set, narrow a list before Where is asked.
	Index *fieldpath.Path
	Key   Operand
	// Public says that a reply may show what it finds outside the request's namespace.
	// The policy's author chose that object, and a requester cannot choose another.
	Public bool
}

// Start is $lookup.NAME.
func (l *Lookup) Start() fieldpath.Path {
	return fieldpath.Path{Root: fieldpath.Lookup, Steps: fieldpath.Members(l.As)}
}

// IsElsewhere reports whether the objects are outside the request's namespace.
func (l *Lookup) IsElsewhere() bool { return l.Namespace != "" || l.Kind.ClusterScoped() }

// Uses reports whether the plan uses a look-up's objects for one of these purposes.
func (p *Plan) Uses(l *Lookup, purposes Purpose) bool {
	return slices.ContainsFunc(p.Using(purposes), func(f *Field) bool { return f.Lookup == l })
}

// CopiesHiddenFrom reports whether the plan copies from a look-up whose objects a reply may not show.
func (p *Plan) CopiesHiddenFrom(l *Lookup) bool {
	return p.Mutates && l.IsElsewhere() && !l.Public && p.Uses(l, Copies)
}

// Text returns text as a JSON value, which requests can share.
func Text(text string) *patch.Document {
	value, _ := patch.Parse("null")
	_ = value.Set(text) // any text can be written
	return value.Clone()
}
