package lookup

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/text/patch"
)

// A Projection is the fields of a kind that are worth keeping. A list is looked through:
// all its items are kept, each with the same fields.
type Projection struct {
	whole   bool
	members map[string]*Projection
}

// Project returns what the needs read, and the object's name and namespace.
func Project(needs ...Need) *Projection {
	p := &Projection{}
	p.keep(fieldpath.Members("metadata", "name"))
	p.keep(fieldpath.Members("metadata", "namespace"))
	for _, need := range needs {
		for _, field := range need.Fields {
			p.keep(field.Steps)
		}
		if need.Index != nil {
			p.keep(need.Index.Steps)
		}
	}
	return p
}

func (p *Projection) keep(steps []fieldpath.Step) {
	for _, step := range steps {
		switch step.Kind {
		case fieldpath.Member:
			p = p.member(step.Name)
		case fieldpath.Select:
			p.member(step.Name).whole = true
		case fieldpath.Matching:
			p.whole = true
			return
		case fieldpath.Index, fieldpath.Every:
		}
	}
	p.whole = true
}

func (p *Projection) member(name string) *Projection {
	if p.members == nil {
		p.members = map[string]*Projection{}
	}
	if p.members[name] == nil {
		p.members[name] = &Projection{}
	}
	return p.members[name]
}

// Apply returns the JSON of what is kept of an object. It never has managedFields.
func (p *Projection) Apply(object *patch.Document) string {
	if object.Get("metadata", "managedFields") != nil {
		object = object.Clone()
		object.Remove("metadata", "managedFields")
	}
	return string(p.appendKept(nil, object))
}

func (p *Projection) appendKept(out []byte, value *patch.Document) []byte {
	if p.whole || !value.IsCollection() {
		return append(out, value.JSON()...)
	}
	if value.Kind() == patch.Array {
		out = append(out, '[')
		for i, item := range value.Items() {
			if i > 0 {
				out = append(out, ',')
			}
			out = p.appendKept(out, item)
		}
		return append(out, ']')
	}
	out = append(out, '{')
	start := len(out)
	for name, member := range value.Members() {
		if kept := p.members[name]; kept != nil {
			if len(out) > start {
				out = append(out, ',')
			}
			out, _ = jsontext.AppendQuote(out, name) // invalid UTF-8 is replaced
			out = kept.appendKept(append(out, ':'), member)
		}
	}
	return append(out, '}')
}

// Keys lists, once each, the [Key] of every value that an index leads to in an object.
func Keys(object *patch.Document, index fieldpath.Path) []string {
	var keys []string
	fieldpath.Walk(object, index.Steps, func(place fieldpath.Place) bool {
		if value := place.Value(); value != nil {
			keys = append(keys, Key(value))
		}
		return true
	})
	slices.Sort(keys)
	return slices.Compact(keys)
}
