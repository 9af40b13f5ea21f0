package evaluate

import (
	"cmp"
	posix "path"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

const (
	// A short list is quicker to read than to index.
	shortList = 32
	// mostListed bounds the items whose indexes outlast a rule.
	mostListed = 50_000
)

// A listing indexes a list that is being added to, so that each addition need not read it all.
// Each part is made when it is first needed.
type listing struct {
	// edits is the list's count when the listing was last right.
	edits int
	ids   map[string]bool
	uses  uses
	// byKey has an index for each key by which items are appended.
	byKey map[string]*podschema.Index
}

// listings are those of one version of the object. The rules of a call share them.
type listings struct {
	object *patch.Document
	byList map[*patch.Document]*listing
	items  int
}

func (p *pass) listingOf(list *patch.Document) *listing {
	if list.Len() <= shortList {
		return &listing{}
	}
	all := dispatch.Shared[listings](p.call)
	if list.Len() > mostListed {
		all = &p.memo().listings
	}
	if l := all.byList[list]; l != nil && l.edits == list.Edits() {
		return l
	}
	if all.items += list.Len(); all.object != p.object || all.items > mostListed {
		*all = listings{p.object, map[*patch.Document]*listing{}, list.Len()}
	}
	all.byList[list] = &listing{edits: list.Edits()}
	return all.byList[list]
}

// insert is [patch.Document.Insert], and keeps the list's listing right.
func (p *pass) insert(owner *patch.Document, position int, item *patch.Document, names ...string) {
	list := owner.Get(names...)
	if list.Len() <= shortList {
		p.check(owner.Insert(position, item, names...))
		return
	}
	l := p.listingOf(list)
	if p.check(list.Insert(position, item)); p.err != nil {
		return
	}
	item, l.edits = list.Index(position), list.Edits()
	if l.ids != nil {
		key := idKey(list)
		l.ids[cleanID(key, item.Get(key).Text())] = true
	}
	if l.uses != nil {
		l.uses.note(item)
	}
	for _, index := range l.byKey {
		index.Add(item)
	}
}

// lists reports whether one of a pod's lists has an item with this name, or a mount with this path.
func (p *pass) lists(list *patch.Document, id string) bool {
	key := idKey(list)
	id = cleanID(key, id)
	if list.Len() <= shortList {
		for _, item := range list.Items() {
			if cleanID(key, item.Get(key).Text()) == id {
				return true
			}
		}
		return false
	}
	l := p.listingOf(list)
	if l.ids == nil {
		l.ids = make(map[string]bool, list.Len())
		for _, item := range list.Items() {
			l.ids[cleanID(key, item.Get(key).Text())] = true
		}
	}
	return l.ids[id]
}

func idKey(list *patch.Document) string {
	if list.Name() == "volumeMounts" {
		return "mountPath"
	}
	return "name"
}

func cleanID(key, id string) string {
	// Cleaning is slow, and most paths have none of these.
	if key == "mountPath" && (id == "" || id[0] == '.' || id[len(id)-1] == '/' || strings.Contains(id, "//") || strings.Contains(id, "/.")) {
		return posix.Clean(id) // /data/ is /data
	}
	return id
}

// usesIn is for a container's variables.
func (p *pass) usesIn(list *patch.Document) uses {
	l := p.listingOf(list)
	if l.uses == nil {
		l.uses = uses{}
		for _, variable := range list.Items() {
			l.uses.note(variable)
		}
	}
	return l.uses
}

// holdsItem reports whether a list has something that stands for the item which an edit appends.
func (p *pass) holdsItem(list *patch.Document, e *plan.Edit, item *patch.Document) bool {
	keys := keysOf(e, item)
	same := func(present *patch.Document) bool { return standsFor(e.Field.Schema, keys, present, item) }
	if list.Len() <= shortList {
		return podview.HasItem(list, same)
	}
	l, key := p.listingOf(list), cmp.Or(keys...)
	if l.byKey == nil {
		l.byKey = map[string]*podschema.Index{}
	}
	if l.byKey[key] == nil {
		l.byKey[key] = &podschema.Index{Item: e.Field.Schema.Item(), Key: key}
		for _, present := range list.Items() {
			l.byKey[key].Add(present)
		}
	}
	return slices.ContainsFunc(l.byKey[key].Candidates(item), same)
}
