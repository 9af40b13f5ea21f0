package expr

import (
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// elements is the list of a foreach. What is no list is its only item, and what is missing has none.
func (s Scope) elements(node *source.Node) (all list, absent model.Condition) {
	s = s.At(node)
	s.inBraces, s.inserted = false, nil
	value := s.query(s.Key(node.Required().Text())).settled()
	if !value.Fails().IsFalse() {
		s.unsupported("a list of a foreach that may be an error")
	}
	absent = model.Truth(false)
	for _, v := range value.sound() {
		switch l, ok := asList(v.is); {
		case ok:
			all.strands = append(all.strands, guarded(v.when, l.strands)...)
		case v.is == (missing{}):
			absent = v.when
		case formOf(v.is) == listForm:
			s.unsupported("the items of text that is split")
		case v.is != (null{}):
			all.strands = append(all.strands, strand{item: Value{v}})
		}
	}
	return all, absent
}

// ForEach holds where each item of a validation's foreach passes require, of those that pass where.
func (s Scope) ForEach(entry *source.Node, asks func(Scope) (where, require model.Condition)) model.Condition {
	all, _ := s.elements(entry.Get("list"))
	scoped, asked := !entry.Get("elementScope").Exists() || entry.Get("elementScope").Bool(), false
	holds := s.At(entry).everyWhere(all, func(item term) (where, require model.Condition) {
		if item == (null{}) {
			return model.Truth(false), require
		}
		inner := s.withElement(item)
		if asked = true; scoped && formOf(item).in(mapForm, unknownForm) {
			inner.element = item
		}
		return asks(inner.WithContext(entry.Get("context")))
	})
	if !asked && s.request.Deletes() { // the other operations read it
		entry.Take()
	}
	return holds
}
