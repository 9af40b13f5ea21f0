package patch

// Diff returns the RFC 6902 patch that turns one JSON text into another, or nil if
// they mean the same. Keys identify list items, as for [Document.Replay].
func Diff(before, after []byte, keys ...string) ([]byte, error) {
	from, err := Parse(before)
	if err != nil {
		return nil, err
	}
	to, err := Parse(after)
	if err != nil {
		return nil, err
	}
	edited := from.Clone()
	edited.Replay(from, to, keys...)
	return edited.Patch(), nil
}

// Replay makes the edits to d that turn before into after, and no others.
//
// Before is d as some program saw it, typically decoded into a struct and encoded
// again, and after is what that program made of it. What d has and before lacks is
// kept, and what before has and d lacks is not added unless it changed. An object that
// d lacks is added whole once anything in it changes, with its zeros but not its nulls.
//
// List items are followed by identity, not by position: first by a member named in
// keys, such as "name", then by being equal, and last by the values that they still have
// and by their places. An item with another key is another item, unless the key only
// gained a prefix or a suffix. A key that starts with a slash is a path into the item,
// such as "/metadata/name". Before may have sorted or thinned d's lists.
//
// If before is all of d, the outcome is after, whichever item was taken for which.
// Otherwise use [Document.ReplayNoting], to learn where that was a guess.
func (d *Document) Replay(before, after *Document, keys ...string) {
	d.ReplayNoting(before, after, nil, keys...)
}

type replayer struct {
	keys      []string
	note      func(Guess) // may be nil
	removals  []removal
	additions []*Document
}

func (r *replayer) replay(d, before, after *Document) {
	switch {
	case d == nil || after == nil:
	case before.Kind() == after.kind && before.sameText(after):
	case after.kind == Object && d.kind == Object:
		r.object(d, before, after)
	case after.kind == Array && d.kind == Array && (before.Kind() == Array || !before.HasValue()):
		r.array(d, before, after)
	case !before.Equal(after):
		r.added(after)
		if d.IsCollection() {
			r.removed(d.Clone(), before, false)
		}
		if d.kind != Null {
			d.overwrite(after)
		} else if made := fromNothing(before, after); made != nil {
			d.overwrite(made)
		}
	}
}

func (r *replayer) object(d, before, after *Document) {
	shared := 0
	for name, now := range after.Members() {
		was := before.Get(name)
		if was != nil {
			shared++
		}
		if member := d.member(name); member != nil {
			r.replay(member, was, now)
		} else if made := fromNothing(was, now); made != nil {
			r.added(made)
			d.addMember(name, d.src.memory.copyOf(made))
		}
	}
	if shared < before.Len() {
		d.RemoveFunc(func(member *Document) bool {
			gone := before.Get(member.name) != nil && after.member(member.name) == nil
			if gone {
				r.removed(member, before.Get(member.name), false)
			}
			return gone
		})
	}
}

// fromNothing returns what to write where the document has no value, or nil for nothing.
// In an object that before only imagined, a zero that was assigned looks like one that
// was not, so all are written. Only what is unchanged and holds no value is left out.
func fromNothing(before, after *Document) *Document {
	if after.kind == Null && before != nil || before.Equal(after) {
		return nil
	}
	made := after.Clone()
	if before.Kind() == Object && after.kind == Object {
		if made.dropHollow(before); made.Len() == 0 {
			return nil
		}
	}
	return made
}

func (d *Document) dropHollow(imagined *Document) {
	if d.kind != Object {
		return
	}
	d.RemoveFunc(func(member *Document) bool {
		was := imagined.Get(member.name)
		if was == nil {
			return false
		}
		member.dropHollow(was)
		return member.kind == Null || member.kind == Object && was.kind == Object && member.Len() == 0
	})
}

func (r *replayer) array(d, before, after *Document) {
	if !d.inStepWith(before, r.keys) {
		r.rearranged(d, before, after)
		return
	}
	m := r.match(before, after, d.Index)
	items := make([]*Document, after.Len())
	unmoved := len(items) == d.Len()
	for i, was := range m.was {
		unmoved = unmoved && was == i
		if was == unmatched {
			items[i] = r.newItem(d, after.child(i))
			continue
		}
		items[i] = d.child(was)
		r.replay(items[i], before.child(was), after.child(i))
	}
	if !unmoved {
		d.setChildren(items)
	}
}

// match takes a function that finds an item of before in the document.
func (r *replayer) match(before, after *Document, sent func(int) *Document) matcher {
	m := matchItems(before, after, r.keys)
	if r.note != nil {
		r.noteDoubts(m.doubts(), before, sent)
	}
	for was, f := range m.fates {
		if f.now == unmatched {
			r.removed(sent(was), before.child(was), true)
		}
	}
	return m
}

func (r *replayer) newItem(list, value *Document) *Document {
	r.added(value)
	item := list.src.memory.copyOf(value)
	item.origin = added
	return item
}
