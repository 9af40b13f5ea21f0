package expr

import (
	"slices"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podview"
)

// A Site is the containers or the items that a change is made for, and on what condition.
type Site struct {
	// Containers names the list of the pod that $container goes through. Way leads to it.
	Containers string
	Way        []string
	Each       model.Path
	Where      model.Condition
}

// A Change is one edit of a mutation. Its Verb may also be a Require, for what Kyverno refuses with an error.
type Change struct {
	Site
	Verb model.Verb
}

// A loop is a foreach that a patch stands in.
type loop struct {
	list, item field
	// indexed says that the list is a field's own, so that elementIndex is the item's place in that.
	indexed, descending bool
}

func (at Site) when(c model.Condition) Site {
	at.Where = both(at.Where, c)
	return at
}

// Patches converts the patchStrategicMerge or the patchesJson6902 of a node.
func (s Scope) Patches(node *source.Node, at Site) []Change {
	merge, operations := node.Get("patchStrategicMerge"), node.Get("patchesJson6902")
	if !merge.Exists() {
		return s.At(operations).jsonPatch(operations.Required().Text(), at)
	}
	operations.Take() // Kyverno does not look at it
	fails := s.Unresolved(merge)
	return append(s.failing(at, fails), s.At(merge).strategicMerge(merge, at.when(model.Not(fails)))...)
}

// failing is the check for where a patch gets an error.
func (s Scope) failing(at Site, fails model.Condition) []Change {
	switch {
	case both(at.Where, fails).IsFalse():
		return nil
	case !s.request.IgnoresErrors:
		return []Change{{at, model.Require{Condition: model.SimplifyGiven(at.Where, model.Not(fails))}}}
	case len(s.loops) > 0:
		s.RefuseErrorInLoop()
	}
	return nil
}

// RefuseErrorInLoop is for a foreach that Kyverno gives up at an error, if that admits the request.
func (s Scope) RefuseErrorInLoop() {
	s.at.Refuse(source.Because("under failurePolicy Ignore, an error at one item of a foreach spares the others",
		"give each variable a fallback with ||, and import it again"))
}

// EachPatch converts an entry of a mutation's foreach.
func (s Scope) EachPatch(entry *source.Node, at Site) (changes []Change) {
	s = s.At(entry)
	all, absent := s.elements(entry.Get("list"))
	descending := entry.Get("order").OneOf("Ascending", "Descending") == "Descending"
	for _, st := range all.strands {
		if st.each == nil || st.way != byItem {
			s.unsupported("a foreach of a mutation over what is no list of the object")
			continue
		}
		inner, item := s.enter(at.when(model.SimplifyGiven(model.CountMin(st.over.path, model.Int(1)), st.when)), *st.over)
		given := st.each(item)
		if len(given) != 1 || len(given[0].item) != 1 {
			s.unsupported("a foreach of a mutation over the items of nested lists")
			continue
		}
		element := given[0].item[0]
		own := s.withElement(element.is)
		picks := both(given[0].when, element.when)
		indexed := len(all.strands) == 1 && picks.IsTrue()
		own.loops = append(slices.Clip(s.loops), loop{*st.over, item, indexed, descending})
		own = own.with("elementIndex", only(place{depth: s.depth})).with("elementIndex"+number{value: float64(s.depth)}.text(), only(place{depth: s.depth}))
		changes = append(changes, own.WithContext(entry.Get("context")).forItem(entry, inner.when(picks))...)
	}
	return append(s.failing(at, absent), changes...)
}

// place is elementIndex.
type place struct {
	isTerm
	depth int
}

func (s Scope) forItem(entry *source.Node, at Site) []Change {
	applies := s.Conditions(entry.Get("preconditions"))
	changes, at := s.failing(at, applies.Fails), at.when(applies.Yes)
	if !entry.Get("foreach").Exists() {
		return append(changes, s.Patches(entry, at)...)
	}
	for _, nested := range entry.Get("foreach").Items() {
		changes = append(changes, s.EachPatch(nested, at)...)
	}
	return changes
}

// enter goes through a list of the object.
func (s Scope) enter(at Site, items field) (Site, field) {
	pod, hasPod := podview.Path(s.request.kind.Group, s.request.kind.Kind)
	if s.request.AsPod {
		pod = nil
	}
	name := items.shape.name(0)
	switch {
	case !at.Each.IsZero() || items.origin != fromRequester || items.isElsewhere():
		s.unsupported("a patch for the items of two lists at once, or of another object")
		return at, items.itemAt(items.path.Items())
	case hasPod && at.Containers == "" && (name == "containers" || name == "initContainers") && slices.Equal(items.shape.trail, slices.Concat(pod, []string{"spec", name})):
		at.Containers, at.Way = name, items.shape.trail
		return at, items.itemAt(model.LastingContainer())
	}
	at.Each = items.path
	return at, items.itemAt(model.Item())
}
