package rules

import (
	"github.com/usher/usher/internal/fieldpath"
	"github.com/usher/usher/internal/yamlform"
	"github.com/usher/usher/patch"
)

// removals is the verb remove.
type removals []path

func readRemove(r *rule, list yamlform.Value) verb {
	var all removals
	for _, v := range list.Some() {
		p := r.readWritten(v)
		if n := len(p.Steps); n > 0 && p.Steps[n-1].Kind == fieldpath.Index {
			v.Fail("%s would take out one more item each time the object is reviewed: pick it with [name=…], or with each and where", p)
		}
		all = append(all, p)
	}
	return all
}

func (all removals) apply(s *scope) {
	// Gathered first, so that no list shifts under a walk and each is rebuilt once.
	doomed, parents := map[*patch.Document]bool{}, map[*patch.Document]bool{}
	for i := range all {
		s.forEachPlace(&all[i], perObject, func(place fieldpath.Place) {
			if len(place.Rest) == 0 {
				doomed[place.At], parents[place.At.Parent()] = true, true
			}
		})
	}
	for parent := range parents {
		parent.RemoveFunc(func(child *patch.Document) bool { return doomed[child] })
	}
}
