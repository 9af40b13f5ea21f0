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
// kept, and what before has and d lacks is not added unless it changed.
//
// List items are followed by identity, not by position: first by a member named in
// keys, such as "name", then by being equal, then by having at least half of their
// distinguishing values in common, and last by standing between the same neighbours.
func (d *Document) Replay(before, after *Document, keys ...string) {
	switch {
	case d == nil || after == nil:
	case before.Kind() == after.kind && before.sameText(after):
	case after.kind == Object && d.kind == Object:
		d.replayObject(before, after, keys)
	case after.kind == Array && d.kind == Array && d.Len() == before.Len() && before.Kind() != Object:
		d.replayArray(before, after, keys)
	case !before.Equal(after):
		if d.kind != Null {
			d.overwrite(after)
		} else if made := fromNothing(before, after, keys); made != nil {
			d.overwrite(made)
		}
	}
}

func (d *Document) replayObject(before, after *Document, keys []string) {
	shared := 0
	for name, now := range after.Members() {
		was := before.Get(name)
		if was != nil {
			shared++
		}
		if member := d.member(name); member != nil {
			member.Replay(was, now, keys...)
		} else if made := fromNothing(was, now, keys); made != nil {
			d.addMember(name, made)
		}
	}
	if shared < before.Len() {
		d.RemoveFunc(func(member *Document) bool {
			return before.Get(member.name) != nil && after.member(member.name) == nil
		})
	}
}

// fromNothing returns what to write where the document has no value, or nil for
// nothing. Of an object that before only imagined, that is just what changed.
func fromNothing(before, after *Document, keys []string) *Document {
	if after.kind == Null && before != nil || before.Equal(after) {
		return nil
	}
	if before.Kind() != Object || after.kind != Object {
		return after.Clone()
	}
	made := empty("{}")
	made.replayObject(before, after, keys)
	if made.Len() == 0 {
		return nil
	}
	return made.Clone()
}

func (d *Document) replayArray(before, after *Document, keys []string) {
	items := make([]*Document, after.Len())
	unmoved := len(items) == d.Len()
	for i, was := range matchItems(before, after, keys) {
		unmoved = unmoved && was == i
		if was == unmatched {
			items[i] = after.child(i).Clone()
			items[i].origin = added
			continue
		}
		items[i] = d.child(was)
		items[i].Replay(before.child(was), after.child(i), keys...)
	}
	if !unmoved {
		d.setChildren(items)
	}
}
