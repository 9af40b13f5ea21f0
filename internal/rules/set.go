package rules

import (
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/podschema"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// assignments are the verbs set and default, which differ in what they overwrite.
type assignments []assignment

type assignment struct {
	path       path
	value      value
	overwrites func(*patch.Document) bool
}

func readSet(r *rule, list yamlform.Value) verb {
	var all assignments
	for _, v := range list.Some() {
		a := r.readAssignment(v.Keys("path", "value"), func(*patch.Document) bool { return true })
		for _, slot := range a.value.slots {
			t := slot.template
			for _, h := range t.holes {
				// ${{ x | "y" }} alone, written to x, gives the same the second time.
				if h.path.sameField(a.path) && (len(t.holes) > 1 || h.before != "" || t.tail != "") {
					v.Fail("%s is built from itself, so it would grow each time the object is reviewed: build it from another field", a.path)
				}
			}
		}
		all = append(all, a)
	}
	return all
}

func readDefault(r *rule, list yamlform.Value) verb {
	var all assignments
	for _, v := range list.Some() {
		replaceZero := v.Keys("path", "value", "replaceZero").Get("replaceZero").Bool()
		all = append(all, r.readAssignment(v, func(old *patch.Document) bool { return replaceZero && podschema.IsZero(old) }))
	}
	return all
}

func (r *rule) readAssignment(v yamlform.Value, overwrites func(*patch.Document) bool) assignment {
	p := r.readWritten(v.Get("path"))
	return assignment{p, r.readValue(v.Get("value"), p.schema), overwrites}
}

func (all assignments) apply(s *scope) {
	for i := range all {
		a := &all[i]
		s.forEachPlace(&a.path, a.value.level, func(place fieldpath.Place) {
			if old := place.Value(); old == nil || a.overwrites(old) {
				s.write(place, a)
			}
		})
	}
}

// write sets a place, making its parent objects but never a list item.
func (s *scope) write(place fieldpath.Place, a *assignment) {
	if names, ok := place.Missing(); ok {
		if document := a.value.render(s); document != nil && !a.path.schema.Same(document, place.Value()) {
			s.check(place.At.Set(document, names...))
		}
	}
}
