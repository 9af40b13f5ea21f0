package evaluate

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

func (p *pass) edit() {
	// Gathered first, so that no list shifts under a walk and each is rebuilt once.
	var doomed []*patch.Document
	var fronts map[*patch.Document]int // for each list, how many of the rule's items are at its front
	for i := range p.rule.Edits {
		e, level := &p.rule.Edits[i], plan.PerObject
		if e.Value != nil {
			level = e.Value.Level
		}
		p.edited(e.Field, level, func(at *binding, place fieldpath.Place) {
			switch e.Operation {
			case terms.Remove:
				if len(place.Rest) == 0 && p.spend(at, 0) {
					doomed = append(doomed, place.At)
				}
			case terms.Append:
				if e.First && fronts == nil {
					fronts = map[*patch.Document]int{}
				}
				p.append(e, at, place, fronts)
			default:
				p.assign(e, at, place)
			}
		})
	}
	remove(doomed)
}

func remove(values []*patch.Document) {
	doomed, parents := map[*patch.Document]bool{}, map[*patch.Document]bool{}
	for _, value := range values {
		doomed[value], parents[value.Parent()] = true, true
	}
	for parent := range parents {
		parent.RemoveFunc(func(child *patch.Document) bool { return doomed[child] })
	}
}

// assign makes parent objects, but never a list item.
func (p *pass) assign(e *plan.Edit, at *binding, place fieldpath.Place) {
	old := place.Value()
	if old != nil && (e.Operation == terms.Fill || e.Operation == terms.FillZero && !podschema.IsZero(old)) {
		return
	}
	names, reachable := place.Missing()
	if !reachable {
		return
	}
	if document := p.render(e.Value, at); document != nil && !e.Field.Schema.Same(document, old) {
		p.check(place.At.Set(document, names...))
	}
}

func (p *pass) append(e *plan.Edit, at *binding, place fieldpath.Place, fronts map[*patch.Document]int) {
	names, reachable := place.Missing()
	if !reachable || !p.holdsList(place, at) {
		return
	}
	list, item := place.Value(), p.render(e.Value, at)
	if item == nil || p.holdsItem(list, e, item) {
		return
	}
	// The lists of containers share their names.
	if containers, _ := e.Field.InContainer(); containers != "" && len(e.Field.InPod) == 2 {
		spec, name := cmp.Or(list.Parent(), place.At), item.Get("name").Text()
		if p.lists(spec.Get("containers"), name) || p.lists(spec.Get("initContainers"), name) {
			return
		}
	}
	position := list.Len()
	if e.First {
		position = fronts[list]
	}
	if inPod := e.Field.InPod; len(inPod) == 4 && inPod[3].Name == "env" {
		position = p.usesIn(list).placeFor(item, position)
	}
	if p.insert(place.At, position, item, names...); e.First {
		fronts[place.At.Get(names...)]++
	}
}

// keysOf names the members by which an appended item is known again. With none, it is known as a whole.
func keysOf(e *plan.Edit, item *patch.Document) []string {
	if e.Key != "" {
		return []string{e.Key}
	}
	if unique := e.Field.Schema.Unique(); unique != nil && item.Get(unique[0]).Text() != "" { // a port needs no name
		return unique
	}
	return nil
}

func standsFor(list podschema.Type, keys []string, present, item *patch.Document) bool {
	switch {
	case keys != nil:
		return !slices.ContainsFunc(keys, func(key string) bool { return !present.Get(key).Equal(item.Get(key)) })
	case list.Keyed:
		// The API server adds defaults to ports and the like between two reviews.
		return list.Item().Within(item, present)
	default:
		return list.Item().Same(item, present)
	}
}
