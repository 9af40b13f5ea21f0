package rules

import (
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// additions is the verb append.
type additions []addition

type addition struct {
	path  path
	value value
	key   string
}

func readAppend(r *rule, list yamlform.Value) verb {
	var all additions
	for _, v := range list.Some() {
		v.Keys("path", "value", "key")
		a := addition{path: r.readWritten(v.Get("path")), key: v.Get("key").Text()}
		a.value = r.readValue(v.Get("value"), a.path.schema.Item())
		if a.key != "" && a.value.document != nil && a.value.document.Clone().Get(a.key) == nil {
			v.Get("key").Fail("the value has no field %q to know it by", a.key)
		}
		all = append(all, a)
	}
	return all
}

func (all additions) apply(s *scope) {
	for i := range all {
		a := &all[i]
		s.forEachPlace(&a.path, a.value.level, func(place fieldpath.Place) {
			names, reachable := place.Missing()
			if !reachable || !s.isList(place) {
				return
			}
			if item := a.value.render(s); item != nil && !a.isIn(place.Value(), item) {
				s.check(place.At.Append(item, names...))
			}
		})
	}
}

func (a *addition) isIn(list, item *patch.Document) bool {
	for _, present := range list.Items() {
		if a.standsFor(present, item) {
			return true
		}
	}
	return false
}

func (a *addition) standsFor(present, item *patch.Document) bool {
	switch schema := a.path.schema; {
	case a.key != "":
		return present.Get(a.key).Equal(item.Get(a.key))
	case schema.Keyed:
		// The API server adds defaults to ports, volumes and the like between two reviews.
		return schema.Item().Within(item, present)
	default:
		return schema.Item().Same(item, present)
	}
}
