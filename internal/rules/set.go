package rules

import (
	"strconv"

	"github.com/usher/usher/internal/fieldpath"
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
				if h.path.String() == a.path.String() && (len(t.holes) > 1 || h.before != "" || t.tail != "") {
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
		all = append(all, r.readAssignment(v, func(old *patch.Document) bool { return replaceZero && isZero(old) }))
	}
	return all
}

func (r *rule) readAssignment(v yamlform.Value, overwrites func(*patch.Document) bool) assignment {
	p := r.readWritten(v.Get("path"))
	return assignment{p, r.readValue(v.Get("value"), p.schema), overwrites}
}

func isZero(value *patch.Document) bool {
	switch value.Kind() {
	case patch.Number:
		number, err := strconv.ParseFloat(value.Text(), 64)
		return err == nil && number == 0
	case patch.Bool:
		return value.Text() == "false"
	}
	return value.Kind() == patch.String && value.Text() == ""
}

func (all assignments) apply(s *scope) {
	for i := range all {
		a := &all[i]
		s.forEachPlace(&a.path, a.value.level, func(place fieldpath.Place) {
			if old := place.Value(); old == nil || a.overwrites(old) {
				s.write(place, &a.value)
			}
		})
	}
}
