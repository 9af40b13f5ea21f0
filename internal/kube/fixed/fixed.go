// Package fixed knows the fields that an update cannot change, and keeps a mutation from
// making an update that the API server would refuse for them.
package fixed

import (
	"errors"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// A Field is one that the API server does not let an update change.
type Field struct {
	// Path is member names. A star at the end of the last one is any text.
	Path []string
	// unless, if set, reports an update that may change it all the same.
	unless func(Update) bool
	// free, if set, names a member within it that may change.
	free string
}

// An Update is the versions of one object.
type Update struct {
	Kind review.GroupVersionKind
	// Stored is the old object, Sent the new one before any mutation, and Now that one as it stands.
	Stored, Sent, Now *patch.Document
}

// Keep takes back each edit to a fixed field, unless it restores the stored value. Before has the fixed fields
// as they were before the mutation that is to be judged. It reports whether that one has edited any.
func (u Update) Keep(fields []Field, before *patch.Document, r Restorer) (edited bool, err error) {
	for _, f := range fields {
		for _, path := range f.pathsIn(before, u.Now) {
			if now := u.Now.Get(path...); !now.Untouched() && !now.Equal(before.Get(path...)) && (f.unless == nil || !f.unless(u)) {
				r, unmutated := r, u
				r.free, unmutated.Now = f.free, before
				// Where the API server would take the user's value, that must not be what is left of a mutation of it.
				r.Overwrites = r.Overwrites || f.unless != nil && f.unless(unmutated) && before.Get(path...).Kind() != patch.Array
				edited, err = true, errors.Join(err, u.restore(path, before, u.Now, r))
			}
		}
	}
	return edited, err
}

// TakeRestored carries over from a mutated draft what restores a fixed field at one of the paths, and nothing else.
func (u Update) TakeRestored(draft *patch.Document, paths [][]string, r Restorer) (err error) {
	for _, f := range Of(u.Kind.Group, u.Kind.Kind) {
		if f.unless != nil && f.unless(u) {
			continue
		}
		r.free, r.onlyRestores = f.free, true
		for _, path := range paths {
			if f.Holds(path) && !u.Now.Get(path...).Equal(u.Stored.Get(path...)) {
				err = errors.Join(err, u.restore(path, u.Now, draft, r))
				Revert(u.Now, draft, path...)
			}
		}
	}
	return err
}

// Holds reports whether a path is the field's, or leads into it.
func (f Field) Holds(path []string) bool {
	last := len(f.Path) - 1
	if len(path) <= last || !slices.Equal(path[:last], f.Path[:last]) {
		return false
	}
	start, open := strings.CutSuffix(f.Path[last], "*")
	return path[last] == start || open && strings.HasPrefix(path[last], start)
}

// Spares reports whether a member within the field may change.
func (f Field) Spares(member string) bool { return member != "" && member == f.free }

func (f Field) pathsIn(objects ...*patch.Document) (paths [][]string) {
	parent := f.Path[:len(f.Path)-1]
	if !strings.HasSuffix(f.Path[len(parent)], "*") {
		return [][]string{f.Path}
	}
	for _, object := range objects {
		for name := range object.Get(parent...).Members() {
			if path := append(slices.Clip(parent), name); f.Holds(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (u Update) restore(path []string, before, after *patch.Document, r Restorer) error {
	stored, sent, now := u.Stored.Get(path...), before.Get(path...), after.Get(path...)
	switch {
	case now == nil && (stored == nil || sent == nil):
	case now == nil:
		return after.Set(r.forRemoved(sent, stored), path...)
	case sent == nil && stored == nil:
		Revert(after, before, path...)
	default:
		schema := podschema.Of(u.Kind.Group, u.Kind.Version, u.Kind.Kind)
		for _, name := range path {
			schema, _ = schema.Member(name)
		}
		return r.Restore(schema, sent, now, stored)
	}
	return nil
}

// KeepToChanges is for an object that is being deleted. It takes back each edit to a field that
// the update leaves as it is, and to what the deletion waits for.
func (u Update) KeepToChanges() {
	keepToChanges(u.Stored, u.Sent, u.Now)
	Revert(u.Now, u.Sent, "metadata", "finalizers")
	Revert(u.Now, u.Sent, "metadata", "ownerReferences")
}

func keepToChanges(stored, sent, now *patch.Document) {
	var names []string
	for _, object := range [...]*patch.Document{sent, now} {
		for name := range object.Members() {
			names = append(names, name)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch was, is := stored.Get(name), sent.Get(name); {
		case now.Get(name).Untouched():
		case is.Equal(was):
			Revert(now, sent, name)
		case is.Kind() == patch.Object && now.Get(name).Kind() == patch.Object:
			keepToChanges(was, is, now.Get(name))
		}
	}
}
