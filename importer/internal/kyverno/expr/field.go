package expr

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/fieldpath"
)

// A field is a value in the request, or in another object.
type field struct {
	isTerm
	path  model.Path
	shape shape
	// absent is what Kyverno gets where there is no such field. It is nil for one that is there.
	absent term
	// sure names more members that are there, as "metadata.namespace".
	sure   []string
	parent *field
	origin origin
}

// An origin says who writes a field, and so whether its stars are meant as a pattern.
type origin uint8

const (
	fromRequester origin = iota
	// fromOperator is an object that the policy names in full, or the request's Namespace.
	fromOperator
	// fromTeam is a ConfigMap that the request chooses. Usher reads no pattern there.
	fromTeam
)

func (f field) member(name string) field {
	m := f.keyed(model.Text(name), name)
	if f.absent == nil && (f.shape.requires(name) || slices.Contains(f.sure, strings.Join(m.shape.trail, "."))) {
		m.absent = nil
	}
	return m
}

func (f field) keyed(key model.Value, name string) field {
	return field{path: f.path.Key(key), shape: f.shape.member(name), absent: missing{}, sure: f.sure, parent: &f, origin: f.origin}
}

func (f field) itemAt(path model.Path) field {
	return field{path: path, shape: f.shape.item(), origin: f.origin}
}

func (f field) form() form { return f.shape.form() }

// isSetting reports text that an operator has written for the policy to read, which may be a pattern or a list.
func (f field) isSetting() bool {
	return f.origin != fromRequester && (f.shape.name(1) == "data" || f.shape.name(1) == "annotations")
}

func (f field) isScalar() model.Condition { return model.Like(f.path, model.Glob("*")) }

func (f field) isElsewhere() bool { return f.path.Root() == fieldpath.Lookup }

// shaped gives a list as one. A field of unknown type is a list unless it is a scalar.
func (v Value) shaped() Value {
	return v.then(func(t term) Value {
		f, ok := t.(field)
		switch {
		case ok && f.form() == listForm:
			return only(listOf(f))
		case ok && f.form() == unknownForm:
			return either(f.isScalar(), only(f), only(listOf(f)))
		}
		return only(t)
	})
}

// truthy holds for all but null, false and what is empty.
func (s Scope) truthy(t term) model.Condition {
	switch t := t.(type) {
	case null, missing:
		return model.Truth(false)
	case boolean:
		return model.Truth(t.value)
	case literal:
		return model.Truth(t.value != "")
	case record:
		return model.Truth(!t.empty)
	case list:
		return s.atLeast(t, 1)
	case derived:
		return model.Not(s.fits(t, ""))
	case text:
		if !slices.ContainsFunc(t.pieces, isConstant) {
			return s.unsupported("whether joined text is empty")
		}
	case field:
		switch t.form() {
		case boolForm:
			return model.Equals(t.path, model.Bool(true))
		case textForm, numberOrTextForm:
			return model.NoneOf(t.path, model.Text(""))
		case listForm, mapForm:
			return model.CountMin(t.path, model.Int(1))
		case scalarForm:
			return model.NoneOf(t.path, model.Text(""), model.Bool(false))
		case unknownForm:
			return model.NoneOf(t.path, model.Text(""), model.Bool(false), model.List(), model.Map())
		}
	}
	return model.Truth(true)
}
