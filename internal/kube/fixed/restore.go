package fixed

import (
	"cmp"
	"errors"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/text/patch"
)

// A Restorer keeps of a mutation only what brings a value back to the stored one. Applying
// a manifest again takes out what was written at creation; this puts it back, with the
// defaults that the API server has added since.
//
// The zero Restorer never replaces what the user wrote by the stored value, so that a
// real change still gets the API server's refusal.
type Restorer struct {
	// Overwrites says that the mutation writes the same values whatever the user wrote, so that the
	// stored value stands for what it wrote once. InItems says that it writes within the items of lists.
	Overwrites, InItems bool
	// Accepted says that the API server may take the user's change. That change is then mutated, and never undone.
	Accepted bool
	// free, if set, names a member that may change. With onlyRestores, the mutation's edit to it is dropped.
	free         string
	onlyRestores bool
}

// Restore edits mutated, which must be there.
func (r Restorer) Restore(schema podschema.Type, submitted, mutated, stored *patch.Document) error {
	sameShape := submitted == nil || submitted.Kind() == mutated.Kind()
	switch {
	case mutated.Equal(submitted) || schema.Same(mutated, stored) && !r.onlyRestores:
		return nil
	case r.replaces() && stored != nil && (mutated.IsScalar() || mutated.Kind() == patch.Array && !r.InItems && !sameItems(submitted, mutated)):
		return mutated.Set(stored)
	case sameShape && mutated.Kind() == patch.Object:
		return r.object(schema, submitted, mutated, stored)
	case sameShape && mutated.Kind() == patch.Array:
		return r.list(schema, submitted, mutated, stored)
	case submitted == nil:
		return mutated.Set(stored)
	case schema.Same(mutated, stored), r.Accepted && !schema.Same(submitted, stored):
		return nil
	}
	return mutated.Set(submitted)
}

func (r Restorer) replaces() bool { return r.Overwrites && !r.Accepted }

// sameItems reports whether a list was only edited within its named items.
func sameItems(submitted, mutated *patch.Document) bool {
	for i, item := range mutated.Items() {
		if Identity(item) != Identity(submitted.Index(i)) {
			return false
		}
	}
	return mutated.Len() == submitted.Len()
}

func (r Restorer) object(schema podschema.Type, submitted, mutated, stored *patch.Document) error {
	mutated.RemoveFunc(func(member *patch.Document) bool {
		return submitted.Get(member.Name()) == nil && stored.Get(member.Name()) == nil
	})
	var errs []error
	for name, member := range mutated.Members() {
		if field, _ := schema.Member(name); name != r.free {
			errs = append(errs, r.Restore(field, submitted.Get(name), member, stored.Get(name)))
		}
	}
	if r.onlyRestores && r.free != "" {
		Revert(mutated, submitted, r.free)
	}
	for name, member := range submitted.Members() {
		if mutated.Get(name) == nil && stored.Get(name) != nil {
			errs = append(errs, mutated.Set(r.forRemoved(member, stored.Get(name)), name))
		}
	}
	return errors.Join(errs...)
}

// forRemoved is what takes the place of a value that the mutation removed, and the stored object has.
func (r Restorer) forRemoved(submitted, stored *patch.Document) *patch.Document {
	if r.replaces() {
		return stored
	}
	return submitted
}

func (r Restorer) list(schema podschema.Type, submitted, mutated, stored *patch.Document) error {
	written, kept, old := ByIdentity(submitted), ByIdentity(mutated), ByIdentity(stored)
	index := podschema.Index{Item: schema.Item()}
	for _, item := range stored.Items() {
		index.Add(item)
	}
	// An edit gives an item with no name another identity, so it is known by its place.
	inPlace := mutated.Len() == submitted.Len()
	for id := range written {
		if !inPlace && kept[id] == nil && old[id] != nil {
			return mutated.Set(submitted)
		}
	}
	var errs []error
	position, lacksNameless := -1, false
	mutated.RemoveFunc(func(item *patch.Document) bool {
		position++
		id, was := Identity(item), submitted.Index(position)
		edited := inPlace && kept[Identity(was)] == nil
		switch {
		case edited && old[Identity(was)] != nil:
			errs = append(errs, item.Set(was))
			return false
		case written[id] != nil:
			errs = append(errs, r.Restore(schema.Item(), written[id], item, old[id]))
			return false
		}
		original := old[id]
		for _, candidate := range index.Candidates(item) {
			if original == nil && schema.Item().Within(item, candidate) {
				original = candidate
			}
		}
		if edited && original == nil {
			return false // the user's new item stays, as it was mutated
		}
		if original != nil {
			errs = append(errs, item.Set(original))
		}
		lacksNameless = lacksNameless || original == nil && nameOf(item) == ""
		return original == nil
	})
	if lacksNameless && !r.Accepted {
		errs = append(errs, putBackItems(mutated, stored))
	}
	return errors.Join(errs...)
}

// putBackItems is for a mutation that adds another item than it once did. An apply replaces a list whose items have no
// names, and the stored items that it has lost stand for that one. A list with names is merged, so there the user took them out.
func putBackItems(list, stored *patch.Document) (err error) {
	present := ByIdentity(list)
	for i, item := range stored.Items() {
		if present[Identity(item)] == nil {
			err = errors.Join(err, list.Insert(min(i, list.Len()), item))
		}
	}
	return err
}

// Identity tells an item of one of Kubernetes' lists from the others.
func Identity(item *patch.Document) string {
	if name := nameOf(item); name != "" {
		return name
	}
	return string(item.JSON())
}

func nameOf(item *patch.Document) string {
	if path := item.Get("mountPath").Text(); path != "" {
		return "mountPath=" + path
	}
	if name := cmp.Or(item.Get("name").Text(), item.Get("metadata", "name").Text()); name != "" {
		return "name=" + name
	}
	return ""
}

// ByIdentity indexes a list.
func ByIdentity(list *patch.Document) map[string]*patch.Document {
	items := make(map[string]*patch.Document, list.Len())
	for _, item := range list.Items() {
		items[Identity(item)] = item
	}
	return items
}

// Revert gives a field the value that it has in was, and reports whether that changed it.
// Parents that were made only for the field go with it.
func Revert(now, was *patch.Document, names ...string) bool {
	old := was.Get(names...)
	if now.Get(names...).Equal(old) {
		return false
	}
	if old != nil {
		return now.Set(old, names...) == nil
	}
	now.Remove(names...)
	for n := len(names) - 1; n > 0 && now.Get(names[:n]...).Len() == 0 && was.Get(names[:n]...) == nil; n-- {
		now.Remove(names[:n]...)
	}
	return true
}
