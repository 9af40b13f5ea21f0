package crd

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/text/patch"
)

// A Schema is the part of one version's schema that changes objects. Each method returns a copy of
// its object, and a nil Schema changes nothing. A value of the wrong type is left for rules to report.
type Schema struct {
	properties map[string]*Schema
	// others is for the members that are not properties.
	others, items *Schema
	// preset is the default, and defaulted names the properties that have one, in order.
	preset    *patch.Document
	defaulted []string

	nullable, keepsUnknown bool
	// resource says that the value has an apiVersion, a kind and metadata, whether or not they are properties.
	resource bool
}

func readSchema(source *patch.Document) *Schema {
	if source == nil {
		return nil
	}
	s := &Schema{
		others: readSchema(source.Get("additionalProperties")), items: readSchema(source.Get("items")),
		nullable:     isTrue(source, "nullable") || source.Kind() == patch.Bool,
		keepsUnknown: isTrue(source, "x-kubernetes-preserve-unknown-fields"), resource: isTrue(source, "x-kubernetes-embedded-resource"),
	}
	if preset := source.Get("default"); preset.HasValue() {
		s.preset, _ = patch.Parse(preset.JSON()) // it was part of a document
	}
	if properties := source.Get("properties"); properties != nil {
		s.properties = make(map[string]*Schema, properties.Len())
		for name, property := range properties.Members() {
			if s.properties[name] = readSchema(property); s.properties[name].preset != nil {
				s.defaulted = append(s.defaulted, name)
			}
		}
	}
	return s
}

func (s *Schema) member(name string) *Schema {
	if property := s.properties[name]; property != nil {
		return property
	}
	return s.others
}

// Pruned drops the fields that the schema lacks, and gives their paths.
func (s *Schema) Pruned(object *patch.Document) (_ *patch.Document, dropped []string) {
	if object = object.Clone(); s != nil {
		s.prune(object, false, nil, &dropped)
	}
	return object, dropped
}

// prune takes keep from a list that keeps unknown fields, since that holds for its items.
func (s *Schema) prune(value *patch.Document, keep bool, path []fieldpath.Step, dropped *[]string) {
	if s == nil {
		s = &Schema{}
	}
	keep = keep || s.keepsUnknown
	for _, item := range value.Items() {
		s.items.prune(item, keep, append(path, fieldpath.Step{Kind: fieldpath.Every}), dropped)
	}
	if value.Kind() != patch.Object {
		return
	}
	value.RemoveFunc(func(member *patch.Document) bool {
		name := member.Name()
		switch own, path := s.member(name), append(path, fieldpath.Step{Name: name}); {
		case s.resource && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name):
		case own != nil:
			own.prune(member, false, path, dropped)
		case !keep:
			*dropped = append(*dropped, fieldpath.Path{Steps: path}.String())
			return true
		}
		return false
	})
}

// Tidied drops the nulls that are neither allowed nor defaulted, and what is empty or unknown in metadata.
func (s *Schema) Tidied(object *patch.Document) *patch.Document {
	return s.edited(object, func(s *Schema, value *patch.Document) {
		if value.Kind() != patch.Object {
			return
		}
		value.RemoveFunc(func(member *patch.Document) bool {
			own := s.member(member.Name())
			return own.refuses(member) && own.preset == nil
		})
		if s.resource {
			tidyMetadata(value.Get("metadata"), podschema.Metadata())
		}
	})
}

// tidyMetadata does what a way through the Go type does.
func tidyMetadata(value *patch.Document, t podschema.Type) {
	switch shape := t.Shape(); {
	case value.Kind() == patch.Null && shape == podschema.String:
		_ = value.Set("") // it is not absent
	case value.Kind() == patch.Null && shape == podschema.Struct:
		_ = value.Set(struct{}{})
	case value.Kind() == patch.Object && shape == podschema.Struct:
		value.RemoveFunc(func(member *patch.Document) bool {
			field, known := t.Member(member.Name())
			return !known || field.Same(member, nil)
		})
	}
	for _, item := range value.Items() {
		tidyMetadata(item, t.Item())
	}
	for name, member := range value.Members() {
		field, _ := t.Member(name)
		tidyMetadata(member, field)
	}
}

// Defaulted fills in the defaults, also those within other defaults.
func (s *Schema) Defaulted(object *patch.Document) *patch.Document {
	return s.edited(object, func(s *Schema, value *patch.Document) {
		if s.refuses(value) && s.preset != nil {
			_ = value.Set(s.preset) // it is not absent
		}
		for _, name := range s.defaulted {
			if value.Kind() == patch.Object && value.Get(name) == nil {
				_ = value.Set(s.properties[name].preset, name) // an object takes any member
			}
		}
	})
}

// refuses reports whether a value is a null where none is allowed.
func (s *Schema) refuses(value *patch.Document) bool {
	return s != nil && !s.nullable && value.Kind() == patch.Null
}

// edited calls edit on each value that has a schema, before the values within it.
func (s *Schema) edited(object *patch.Document, edit func(*Schema, *patch.Document)) *patch.Document {
	var walk func(*Schema, *patch.Document)
	walk = func(s *Schema, value *patch.Document) {
		if s == nil {
			return
		}
		edit(s, value)
		for _, item := range value.Items() {
			walk(s.items, item)
		}
		for name, member := range value.Members() {
			walk(s.member(name), member)
		}
	}
	object = object.Clone()
	walk(s, object)
	return object
}
