package patch

import "slices"

// A doubt names items of a list that other edits, with the same outcome, would have put in each
// other's places. Unmatched stands for a new item. ByValues is as in a [Guess].
type doubt struct {
	items    []int
	byValues bool
}

func (m *matcher) doubts() (doubts []doubt) {
	var keyless []int // those that their key has not paired
	var places []int
	shifted := false
	for was, f := range m.fates {
		if f.by != itsKey {
			keyless, places, shifted = append(keyless, was), append(places, f.now), shifted || f.now != was
		}
	}
	if m.keysMayHaveMoved() {
		doubts = append(doubts, doubt{items: m.withNew(indexes(len(m.fates)))})
	}
	if len(keyless) == 0 {
		return doubts
	}
	unsure, plain := m.replaced()
	if unsure = append(unsure, m.contested()...); len(unsure) > 0 {
		slices.Sort(unsure)
		doubts = append(doubts, doubt{items: append(slices.Compact(unsure), unmatched)})
	}
	if shifted {
		doubts = append(doubts, m.lookAlikes(keyless)...)
	}
	if !ascending(places) || !plain || shifted && m.mayHaveGrown(keyless) {
		doubts = append(doubts, doubt{m.withNew(keyless), true})
	}
	return doubts
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// isLost and isNew report that nothing but its neighbours has paired an item.
func (m *matcher) isLost(was int) bool {
	return m.fates[was].by == nothing || m.fates[was].by == itsNeighbours
}

func (m *matcher) isNew(now int) bool { return m.was[now] == unmatched || m.isLost(m.was[now]) }

func (m *matcher) withNew(items []int) []int {
	if slices.ContainsFunc(indexes(len(m.was)), m.isNew) {
		return append(items, unmatched)
	}
	return items
}

// keysMayHaveMoved reports that every item still stands in its place but for its key, while
// by its key one of them has moved and lost a value.
func (m *matcher) keysMayHaveMoved() bool {
	var moved []int
	for was, f := range m.fates {
		if f.by == itsKey && f.now != was && !m.before.child(was).sameText(m.after.child(f.now)) {
			moved = append(moved, was)
		}
	}
	// An item that was put before others is reason enough for them to have moved.
	if len(moved) == 0 || len(m.was) < len(m.fates) || len(m.was) > len(m.fates) && slices.Contains(m.was[:len(m.fates)], unmatched) {
		return false
	}
	for i := range m.fates {
		old, current := m.before.child(i).Clone(), m.after.child(i).Clone()
		for _, key := range m.keys {
			old.key(key).Remove()
			current.key(key).Remove()
		}
		if !old.Equal(current) {
			return false
		}
	}
	return slices.ContainsFunc(moved, func(was int) bool { return m.likeness(was, m.fates[was].now).worst != same })
}

// contested returns the items that their values have paired, but not clearly.
func (m *matcher) contested() (items []int) {
	chosen := map[int]likeness{}
	for _, c := range m.candidates {
		if m.fates[c.was] == (fate{c.now, itsValues}) {
			if chosen[c.was] = c.likeness; c.worst == replaced && m.oldGap[c.was] != m.newGap[c.now] {
				items = append(items, c.was)
			}
		}
	}
	for _, c := range m.candidates {
		for _, was := range []int{c.was, m.was[c.now]} {
			if own, paired := chosen[was]; paired && c.was != m.was[c.now] && !own.beats(c.likeness) {
				items = append(items, was, c.was)
			}
		}
	}
	return items
}

// replaced is for a list that has lost items and gained others, which edits alone could have brought about.
// It returns the lost items that a new one may well be. Plain says that each is told from every new
// one by a key and by its other values, in a list that kept its order.
func (m *matcher) replaced() (items []int, plain bool) {
	lost := slices.DeleteFunc(slices.Clone(m.oldRest), func(was int) bool { return !m.isLost(was) })
	gaps, sizes, plain := map[int]bool{}, map[int]bool{}, ascending(m.was)
	for _, now := range m.newRest {
		if item := m.after.child(now); m.isNew(now) {
			gaps[m.newGap[now]], sizes[item.Len()], plain = true, true, plain && item.firstKey(m.keys) != ""
		}
	}
	if len(lost) == 0 || len(gaps) == 0 {
		return nil, true
	}
	for _, was := range lost {
		item := m.before.child(was)
		keyed := item.firstKey(m.keys) != ""
		renamed := keyed && sizes[item.Len()] && (gaps[m.oldGap[was]] || len(leavesOf(item).byName) == 1)
		if plain = plain && keyed; renamed || m.fates[was].by == itsNeighbours {
			items = append(items, was)
		}
	}
	for _, c := range m.candidates {
		if !m.isLost(c.was) || !m.isNew(c.now) {
			continue
		}
		old, current := m.before.child(c.was).firstKey(m.keys), m.after.child(c.now).firstKey(m.keys)
		if old != "" {
			c.most -= stringScore
		}
		if plain = plain && c.score < leastKept; 2*c.score >= c.most || resemblance(old, current) > 0 {
			items = append(items, c.was)
		}
	}
	return items, plain
}

// lookAlikes doubts equal items, where the list has fewer or more of them than it had.
func (m *matcher) lookAlikes(keyless []int) (doubts []doubt) {
	var texts []string
	old, current := map[string][]int{}, map[string]int{}
	for _, was := range keyless {
		text := string(m.before.child(was).JSON())
		if old[text] = append(old[text], was); len(old[text]) == 1 {
			texts = append(texts, text)
		}
	}
	for _, item := range m.after.Items() {
		current[string(item.JSON())]++
	}
	for _, text := range texts {
		if items, left := old[text], current[text]; left > len(items) {
			doubts = append(doubts, doubt{items: append(items, unmatched)})
		} else if left > 0 && left < len(items) {
			doubts = append(doubts, doubt{items: items})
		}
	}
	return doubts
}

// mayHaveGrown reports that the items may as well have stayed in their places, and gained a prefix or a suffix.
func (m *matcher) mayHaveGrown(keyless []int) bool {
	return len(m.was) > len(m.fates) && !slices.ContainsFunc(keyless, func(was int) bool {
		return m.fates[was].by != itsText || m.likeness(was, was).worst != affixed
	})
}
