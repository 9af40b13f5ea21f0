package review

import (
	"slices"

	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Change is how much an update asks for. Controllers must make the two lesser
// kinds in order to delete an object, so refusing one wedges it.
type Change uint8

// From the least to the most.
const (
	// Nothing leaves the object as it is.
	Nothing Change = iota
	// LettingGo only removes finalizers or owner references, stops a reference from
	// blocking its owner's deletion, or reports the status of an object that is being deleted.
	LettingGo
	// Anything is every other update, and every other operation.
	Anything
)

// Change compares the request's object, as it stands, with the stored one.
func (r *Request) Change() Change { return r.ChangeFrom(r.OldObject) }

// ChangeFrom is Change, against another version of the stored object.
func (r *Request) ChangeFrom(old *patch.Document) Change {
	// The spec settles most updates, and the annotations before it can be long.
	if r.Operation != target.Update || r.Subresource != "finalize" && !old.Get("spec").Equal(r.Object.Get("spec")) {
		return Anything
	}
	deleting := old.Get("metadata", "deletionTimestamp").HasValue()
	return compareMembers(old, r.Object, func(name string, was, now *patch.Document) Change {
		switch {
		case name == "metadata":
			return compareMembers(was, now, metadataChange)
		case was.Equal(now):
			return Nothing
		case name == "status" && deleting && r.Subresource != "":
			return LettingGo
		case name == "spec" && r.Subresource == "finalize":
			return shrinkage(was.Get("finalizers"), now.Get("finalizers"), nil)
		}
		return Anything
	})
}

// compareMembers returns the greatest change of any member that either object has.
func compareMembers(was, now *patch.Document, compare func(name string, was, now *patch.Document) Change) (most Change) {
	for name, member := range now.Members() {
		if most = max(most, compare(name, was.Get(name), member)); most == Anything {
			return most
		}
	}
	for name, member := range was.Members() {
		if now.Get(name) == nil {
			most = max(most, compare(name, member, nil))
		}
	}
	return most
}

func metadataChange(name string, was, now *patch.Document) Change {
	switch {
	case slices.Contains([]string{"managedFields", "resourceVersion", "generation"}, name), was.Equal(now):
		return Nothing // the API server's own bookkeeping
	case name == "finalizers":
		return shrinkage(was, now, nil)
	case name == "ownerReferences":
		return shrinkage(was, now, unblocked)
	}
	return Anything
}

// shrinkage allows a list to lose items, and those that stay to be loosened.
func shrinkage(was, now *patch.Document, loosened func(was, now *patch.Document) bool) Change {
	next := 0
	for _, item := range was.Items() {
		if kept := now.Index(next); kept != nil && (kept.Equal(item) || loosened != nil && loosened(item, kept)) {
			next++
		}
	}
	if next == now.Len() || holdsAll(was, now) {
		return LettingGo
	}
	return Anything
}

// holdsAll is for controllers that keep a list as a set, and write it back in another order.
func holdsAll(was, now *patch.Document) bool {
	left := make(map[string]int, was.Len())
	for _, item := range was.Items() {
		left[string(item.JSON())]++
	}
	for _, item := range now.Items() {
		text := string(item.JSON())
		if left[text]--; left[text] < 0 {
			return false
		}
	}
	return true
}

// unblocked is how the garbage collector breaks a circle of owners.
func unblocked(was, now *patch.Document) bool {
	return Nothing == compareMembers(was, now, func(name string, was, now *patch.Document) Change {
		if was.Equal(now) || name == "blockOwnerDeletion" && now.Text() != "true" {
			return Nothing
		}
		return Anything
	})
}
