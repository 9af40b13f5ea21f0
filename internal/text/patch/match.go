package patch

import (
	"cmp"
	"slices"
	"strings"
)

const unmatched = -1

// matcher pairs the items of a list with those of its edited form.
type matcher struct {
	before, after *Document
	keys          []string
	was           []int  // for each item of after, its index in before
	fates         []fate // for each item of before
	open          int    // how many more pairs there can be

	// The rest is about the items that neither a key nor equal text has paired.
	oldRest, newRest []int
	oldGap, newGap   []int // for each item, how many paired ones come before it
	candidates       []candidate
}

// A fate is an item's index in the edited list, and what it was recognised by.
type fate struct {
	now int
	by  sign
}

type sign uint8

const (
	nothing sign = iota
	itsKey
	itsText
	itsPlace
	itsValues
	itsNeighbours
)

func matchItems(before, after *Document, keys []string) matcher {
	m := matcher{
		before: before, after: after, keys: keys,
		was:   slices.Repeat([]int{unmatched}, after.Len()),
		fates: slices.Repeat([]fate{{now: unmatched}}, before.Len()),
		open:  min(before.Len(), after.Len()),
	}
	for _, key := range keys {
		m.byKey(key)
	}
	if m.byText(); m.open > 0 {
		m.oldRest, m.oldGap = unpaired(len(m.fates), func(i int) int { return m.fates[i].now })
		m.newRest, m.newGap = unpaired(len(m.was), func(i int) int { return m.was[i] })
		m.findCandidates()
		m.byPlace()
		m.byValues()
		m.byNeighbours()
	}
	return m
}

func (m *matcher) pair(was, now int, by sign) {
	m.was[now], m.fates[was] = was, fate{now, by}
	m.open--
}

func unpaired(length int, partner func(int) int) (rest, gaps []int) {
	gaps = make([]int, length)
	for i := range gaps {
		if gaps[i] = i - len(rest); partner(i) == unmatched {
			rest = append(rest, i)
		}
	}
	return rest, gaps
}

// key returns what a key of Replay names in an item.
func (d *Document) key(key string) *Document {
	path, nested := strings.CutPrefix(key, "/")
	if !nested {
		return d.Get(key)
	}
	for name := range strings.SplitSeq(path, "/") {
		d = d.Get(name)
	}
	return d
}

// byKey pairs the items whose key is theirs alone in both lists.
func (m *matcher) byKey(key string) {
	if m.open == 0 {
		return
	}
	type holders struct{ was, now, inBefore, inAfter int }
	byValue := map[string]holders{}
	for i, item := range m.before.Items() {
		if value := item.key(key).Text(); value != "" && m.fates[i].by == nothing {
			byValue[value] = holders{was: i, inBefore: byValue[value].inBefore + 1}
		}
	}
	for i, item := range m.after.Items() {
		value := item.key(key).Text()
		if h, ok := byValue[value]; ok && m.was[i] == unmatched {
			h.now, h.inAfter = i, h.inAfter+1
			byValue[value] = h
		}
	}
	for _, h := range byValue {
		if h.inBefore == 1 && h.inAfter == 1 {
			m.pair(h.was, h.now, itsKey)
		}
	}
}

// byText pairs equal items. Those at the two ends go first, so that among
// look-alikes each keeps its own place.
func (m *matcher) byText() {
	same := func(was, now int) bool {
		if m.was[now] == unmatched && m.fates[was].by == nothing && m.before.child(was).Equal(m.after.child(now)) {
			m.pair(was, now, itsText)
		}
		return m.was[now] == was
	}
	for i := 0; m.open > 0 && same(i, i); {
		i++
	}
	for i := 1; m.open > 0 && same(len(m.fates)-i, len(m.was)-i); {
		i++
	}
	// In a list that kept its length, an equal item in the same place is the same item.
	for i := 0; m.open > 0 && len(m.was) == len(m.fates) && i < len(m.was); i++ {
		same(i, i)
	}
	if m.open == 0 {
		return
	}
	waiting := map[string][]int{}
	for i, item := range m.before.Items() {
		if m.fates[i].by == nothing {
			text := string(item.JSON())
			waiting[text] = append(waiting[text], i)
		}
	}
	for i, item := range m.after.Items() {
		if m.was[i] != unmatched {
			continue
		}
		if text := string(item.JSON()); len(waiting[text]) > 0 {
			m.pair(waiting[text][0], i, itsText)
			waiting[text] = waiting[text][1:]
		}
	}
}

// byPlace takes the list as edited in place and perhaps appended to, if nothing speaks against
// that. Where the list has grown, something must also speak for it.
func (m *matcher) byPlace() {
	if len(m.oldRest) > len(m.newRest) {
		return
	}
	places, appended := m.newRest[:len(m.oldRest)], len(m.newRest) > len(m.oldRest)
	ofOld, ofNew := make([]likeness, len(m.fates)), make([]likeness, len(m.was))
	elsewhere := m.after.wordsOf(m.newRest[len(places):]...)
	for i, was := range m.oldRest {
		now := places[i]
		l := m.likeness(was, now)
		unfounded := appended && (l.score == 0 || l.score < leastKept && m.lostAWordOf(elsewhere, was, now))
		if m.oldGap[was] != m.newGap[now] || unfounded || m.keysDiffer(was, now) && !m.keyGrew(was, now, l) {
			return
		}
		ofOld[was], ofNew[now] = l, l
	}
	for _, c := range m.candidates {
		own := ofOld[c.was]
		if c.score > own.score && c.score >= ofNew[c.now].score || c.now > places[len(places)-1] && !own.grew() && !own.beats(c.likeness) {
			return
		}
	}
	for i, was := range m.oldRest {
		// Several values that are all overwritten look as much like another item as like an edit.
		if l := ofOld[was]; l.score >= leastKept || l.overwritten <= stringScore {
			m.pair(was, places[i], itsPlace)
		}
	}
}

// lostAWordOf reports that one of the words is in an item, and not in what it is taken to have become.
func (m *matcher) lostAWordOf(words map[string]bool, was, now int) bool {
	kept := m.after.wordsOf(now)
	for word := range m.before.wordsOf(was) {
		if words[word] && !kept[word] {
			return true
		}
	}
	return false
}

// keysDiffer reports that both items have a key, and not the same one.
func (m *matcher) keysDiffer(was, now int) bool {
	old, current := m.before.child(was).firstKey(m.keys), m.after.child(now).firstKey(m.keys)
	return old != "" && current != "" && old != current
}

// keyGrew reports that a key has gained a prefix or a suffix, in an item that has lost and gained nothing.
func (m *matcher) keyGrew(was, now int, l likeness) bool {
	old, current := m.before.child(was), m.after.child(now)
	return l.worst >= inside && old.Len() == current.Len() && isAffixed(old.firstKey(m.keys), current.firstKey(m.keys))
}

// byValues pairs the items that still have half of their values, the most alike first.
func (m *matcher) byValues() {
	distance := func(c candidate) int { return max(c.was-c.now, c.now-c.was) }
	slices.SortStableFunc(m.candidates, func(a, b candidate) int { return cmp.Or(b.score-a.score, distance(a)-distance(b)) })
	for _, c := range m.candidates {
		// Just half is too little to believe that an item was both edited and moved.
		alike := 2*c.score > c.most || 2*c.score == c.most && m.oldGap[c.was] == m.newGap[c.now]
		if alike && m.fates[c.was].by == nothing && m.was[c.now] == unmatched && !m.keysDiffer(c.was, c.now) {
			m.pair(c.was, c.now, itsValues)
		}
	}
}

// byNeighbours takes a gap that kept its length for items edited in place.
func (m *matcher) byNeighbours() {
	gaps := map[int]struct{ old, current []int }{}
	for _, was := range m.oldRest {
		if gap := gaps[m.oldGap[was]]; m.fates[was].by == nothing {
			gap.old = append(gap.old, was)
			gaps[m.oldGap[was]] = gap
		}
	}
	for _, now := range m.newRest {
		if gap := gaps[m.newGap[now]]; m.was[now] == unmatched {
			gap.current = append(gap.current, now)
			gaps[m.newGap[now]] = gap
		}
	}
	for _, gap := range gaps {
		for i, was := range gap.old {
			if len(gap.old) == len(gap.current) && !m.keysDiffer(was, gap.current[i]) {
				m.pair(was, gap.current[i], itsNeighbours)
			}
		}
	}
}
