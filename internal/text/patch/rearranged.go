package patch

import (
	"slices"
)

// inStepWith reports that each item of a list has the same place in seen, the list as
// a program saw it. That is so unless the program's type sorts, thins or respells it.
func (d *Document) inStepWith(seen *Document, keys []string) bool {
	if d.Len() != seen.Len() {
		return false
	}
	if d.Len() == 0 || d.sameText(seen) {
		return true
	}
	met := map[string]bool{}
	for i, item := range d.Items() {
		if item.sameText(seen.child(i)) {
			continue
		}
		key := item.firstKey(keys)
		if key != seen.child(i).firstKey(keys) || (key == "" || met[key]) && !item.covers(seen.child(i)) {
			return false
		}
		met[key] = true
	}
	return true
}

func (d *Document) firstKey(keys []string) string {
	for _, key := range keys {
		if text := d.key(key).Text(); text != "" {
			return text
		}
	}
	return ""
}

// covers reports that d has all that seen has, but for the zeros that a type invents.
func (d *Document) covers(seen *Document) bool {
	if seen.IsScalar() {
		text := seen.Text()
		return d.Equal(seen) || !d.HasValue() && (text == "" || text == "0" || text == "false")
	}
	for name, member := range seen.Members() {
		if !d.Get(name).covers(member) {
			return false
		}
	}
	for i, item := range seen.Items() {
		if !d.Index(i).covers(item) {
			return false
		}
	}
	return true
}

// placesIn returns, for each item of a list, its index in seen, or unmatched if the
// program passed it over. It starts from the indexes that a matcher found, and fails
// if items on both sides are left unexplained.
func (d *Document) placesIn(seen *Document, matched []int, keys []string) (places []int, ok bool) {
	places = slices.Clone(matched)
	identity := func(item *Document) string {
		if key := item.firstKey(keys); key != "" {
			return "key " + key
		}
		return string(item.JSON())
	}
	placed, copies := make([]bool, seen.Len()), map[string]int{}
	for i, place := range places {
		if place != unmatched {
			placed[place], copies[identity(d.child(i))] = true, place
		}
	}
	var vacant []int
	for place := range placed {
		if !placed[place] {
			vacant = append(vacant, place)
		}
	}
	respelled, strays := len(places) == len(placed), false
	for i, place := range places {
		if place != unmatched {
			continue
		}
		if respelled {
			places[i], vacant = vacant[0], vacant[1:]
		} else if original, repeated := copies[identity(d.child(i))]; repeated {
			places[i] = original
		} else {
			strays = true
		}
	}
	return places, !strays || len(vacant) == 0
}

// rearranged is array for a list that is not in step with before.
func (r *replayer) rearranged(d, before, after *Document) {
	if before.Equal(after) {
		return
	}
	asSeen := matchItems(before, d, r.keys)
	places, ok := d.placesIn(before, asSeen.was, r.keys)
	sources := map[int]*Document{}
	for i, place := range slices.Backward(places) {
		if place != unmatched {
			sources[place] = d.child(i)
		}
	}
	sent := func(place int) *Document { return sources[place] }
	if !ok {
		r.noteLoss(d, before)
		d.overwrite(after)
		return
	}
	// That a type respells the items, or moves them, is no surprise.
	if r.note != nil && !slices.Equal(places, indexes(before.Len())) {
		r.noteDoubts(slices.DeleteFunc(asSeen.doubts(), func(d doubt) bool { return d.byValues }), before, sent)
	}
	m := r.match(before, after, sent)
	items, written := make([]*Document, 0, after.Len()), make([]bool, after.Len())
	ranks, rank := map[*Document]int{}, unmatched
	for i, item := range d.Items() {
		if place := places[i]; place != unmatched {
			if m.fates[place].now == unmatched {
				continue
			}
			rank, written[m.fates[place].now] = m.fates[place].now, true
			r.replay(item, before.child(place), after.child(rank))
		}
		items, ranks[item] = append(items, item), rank // one that was passed over follows its neighbour
	}
	for now, item := range after.Items() {
		if !written[now] {
			item = r.newItem(d, item)
			items, ranks[item] = append(items, item), now
		}
	}
	// An order that only the type made is no edit.
	if ascending(places) || !ascending(m.was) {
		slices.SortStableFunc(items, func(a, b *Document) int { return ranks[a] - ranks[b] })
	}
	d.setChildren(items)
}

// noteLoss is for a list that is written whole. Any item that was seen has to stand for each that was sent.
func (r *replayer) noteLoss(list, seen *Document) {
	if r.note == nil {
		return
	}
	for _, item := range list.Items() {
		r.note(Guess{Sent: []*Document{item, nil}, Seen: []*Document{seen.Index(0), nil}})
	}
}

func ascending(indexes []int) bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return i == unmatched }))
}
