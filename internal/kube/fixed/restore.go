package fixed

import (
	"errors"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/patch"
)

// A Restorer keeps of a mutation only what brings a value back to the stored one. Applying
// a manifest again takes out what was written at creation; this puts it back, with the
// defaults that the API server has added since.
//
// The zero Restorer never replaces what the user wrote by the stored value, so that a
// real change still gets the API server's refusal.
type Restorer struct {
	// Overwrites says that the mutation writes its values whatever the user wrote. Where it
	// does, the stored value stands for what it wrote once.
	Overwrites bool
	// Accepted says that the API server would take the user's change, so an item that the user took out stays out.
	Accepted bool
	// free, if set, names a member that may change.
	free string
}

// Restore edits mutated, which must be there.
func (r Restorer) Restore(schema podschema.Type, submitted, mutated, stored *patch.Document) error {
	sameShape := submitted == nil || submitted.Kind() == mutated.Kind()
	switch {
	case mutated.Equal(submitted) || schema.Same(mutated, stored):
		return nil
	case r.Overwrites && !r.Accepted && stored != nil && mutated.Kind() != patch.Object && !sameItems(submitted, mutated):
		return mutated.Set(stored)
	case sameShape && mutated.Kind() == patch.Object:
		return r.object(schema, submitted, mutated, stored)
	case sameShape && mutated.Kind() == patch.Array:
		return r.list(schema, submitted, mutated, stored)
	case submitted == nil:
		return mutated.Set(stored)
	}
	return mutated.Set(submitted)
}

// sameItems reports whether a list was only edited within its items.
func sameItems(submitted, mutated *patch.Document) bool {
	for i, item := range mutated.Items() {
		if Identity(item) != Identity(submitted.Index(i)) {
			return false
		}
	}
	return mutated.Kind() == patch.Array && mutated.Len() == submitted.Len()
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
	for name, member := range submitted.Members() {
		if mutated.Get(name) == nil && stored.Get(name) != nil {
			errs = append(errs, mutated.Set(r.forRemoved(member, stored.Get(name)), name))
		}
	}
	return errors.Join(errs...)
}

// forRemoved is what takes the place of a value that the mutation removed, and the stored object has.
func (r Restorer) forRemoved(submitted, stored *patch.Document) *patch.Document {
	if r.Overwrites && !r.Accepted {
		return stored
	}
	return submitted
}

func (r Restorer) list(schema podschema.Type, submitted, mutated, stored *patch.Document) error {
	written, kept, old := ByIdentity(submitted), ByIdentity(mutated), ByIdentity(stored)
	for id := range written {
		if kept[id] == nil && old[id] != nil {
			return mutated.Set(submitted)
		}
	}
	index := podschema.Index{Item: schema.Item()}
	for _, item := range stored.Items() {
		index.Add(item)
	}
	var errs []error
	had := mutated.Len()
	mutated.RemoveFunc(func(item *patch.Document) bool {
		id := Identity(item)
		if written[id] != nil {
			errs = append(errs, r.Restore(schema.Item(), written[id], item, old[id]))
			return false
		}
		original := old[id]
		for _, candidate := range index.Candidates(item) {
			if original == nil && schema.Item().Within(item, candidate) {
				original = candidate
			}
		}
		if original != nil {
			errs = append(errs, item.Set(original))
		}
		return original == nil
	})
	if mutated.Len() < had && !r.Accepted {
		errs = append(errs, putBackItems(mutated, stored))
	}
	return errors.Join(errs...)
}

// putBackItems is for a mutation that adds another item than it once did. The stored items that the list lacks stand for that one.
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
	for _, key := range [...]string{"mountPath", "name"} {
		if value := item.Get(key).Text(); value != "" {
			return key + "=" + value
		}
	}
	if name := item.Get("metadata", "name").Text(); name != "" {
		return "name=" + name
	}
	return string(item.JSON())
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
