package patch

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// A leaf is a scalar inside an item. Name is that of the nearest member, since a
// full path would cost the depth for every leaf.
type leaf struct {
	name, text string
	isString   bool
}

// leaves are all those of one item, sorted in two ways. Those of one name keep their order in byName.
type leaves struct{ byName, byText []leaf }

func compareNames(a, b leaf) int { return strings.Compare(a.name, b.name) }
func compareTexts(a, b leaf) int { return strings.Compare(a.text, b.text) }

func compareLeaves(a, b leaf) int { return cmp.Or(compareTexts(a, b), compareNames(a, b)) }

func leavesOf(item *Document) leaves {
	if !item.IsCollection() {
		return leaves{}
	}
	all := appendLeaves(make([]leaf, 0, item.Len()), "", item)
	found := leaves{all, slices.Clone(all)}
	slices.SortStableFunc(found.byName, compareNames)
	slices.SortFunc(found.byText, compareLeaves)
	return found
}

func appendLeaves(all []leaf, name string, d *Document) []leaf {
	if text := d.Text(); text != "" {
		return append(all, leaf{name, strings.ToLower(text), d.kind == String})
	}
	for _, item := range d.Items() {
		all = appendLeaves(all, name, item)
	}
	for name, member := range d.Members() {
		all = appendLeaves(all, name, member)
	}
	return all
}

// wordsOf returns the runs of letters in some of a list's items.
func (d *Document) wordsOf(items ...int) map[string]bool {
	words := map[string]bool{}
	for _, i := range items {
		for _, l := range appendLeaves(nil, "", d.child(i)) {
			for word := range strings.FieldsFuncSeq(l.text, func(r rune) bool { return !unicode.IsLetter(r) }) {
				words[word] = true
			}
		}
	}
	return words
}

// A likeness says how much of one item is found in another.
type likeness struct {
	// score is out of most. Overwritten is the part of most whose members have other values.
	score, most, overwritten int
	// worst is what became of the leaf that fared worst.
	worst change
}

type change uint8

const (
	replaced change = iota
	inside          // the text is a part of the new one
	affixed         // and is its first or last words
	same
)

// What a leaf adds to the score. A number or a flag says less about which item this is than a string does.
const (
	stringScore = 100
	otherScore  = 50
	// slight is taken off for a leaf that is inside another, or under another name. A mere resemblance scores less than this.
	slight = 10
	// leastKept is the least that a leaf scores if it is still there.
	leastKept = otherScore - slight
)

func (m *matcher) likeness(was, now int) likeness {
	return leavesOf(m.before.child(was)).in(leavesOf(m.after.child(now)))
}

func (found leaves) in(other leaves) likeness {
	l := likeness{worst: same}
	for i, old := range found.byName {
		most := otherScore
		if old.isString {
			most = stringScore
		}
		// The counterpart of the nth leaf of a name is the nth of that name.
		first, _ := slices.BinarySearchFunc(found.byName, old, compareNames)
		at, named := slices.BinarySearchFunc(other.byName, old, compareNames)
		at += i - first
		_, equal := slices.BinarySearchFunc(other.byText, old, compareLeaves)
		_, anywhere := slices.BinarySearchFunc(other.byText, old, compareTexts)

		score, what := 0, replaced
		switch {
		case equal:
			score, what = most, same
		case anywhere && !named:
			score = most - slight
		case at >= len(other.byName) || other.byName[at].name != old.name:
		case !old.isString:
			l.overwritten += most
		case isAffixed(old.text, other.byName[at].text):
			score, what = most-slight, affixed
		case strings.Contains(other.byName[at].text, old.text):
			score, what = most-slight, inside
		default:
			score, l.overwritten = resemblance(old.text, other.byName[at].text), l.overwritten+most
		}
		l.score, l.most, l.worst = l.score+score, l.most+most, min(l.worst, what)
	}
	return l
}

func isAffixed(old, current string) bool {
	const separators = "-_."
	extra := len(current) - len(old)
	return extra > 0 && (strings.HasPrefix(current, old) && strings.IndexByte(separators, current[len(old)]) >= 0 ||
		strings.HasSuffix(current, old) && strings.IndexByte(separators, current[extra-1]) >= 0)
}

// resemblance scores two strings by their common start and end.
func resemblance(a, b string) int {
	shorter, start, end := min(len(a), len(b)), 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	if 2*(start+end) <= shorter {
		return 0
	}
	return 1 + (slight-1)*(start+end)/(len(a)+1)
}

// grew reports that the item has all that it had, and that a string got longer.
func (l likeness) grew() bool { return l.worst == inside || l.worst == affixed }

// beats reports a lead that chance does not explain.
func (l likeness) beats(rival likeness) bool {
	lead := l.score - rival.score
	return lead > rival.score || lead >= leastKept || lead > 0 && l.worst == same
}

// A candidate is two items that have something in common.
type candidate struct {
	was, now int
	likeness
}

// findCandidates compares each item with those near its place, and with those that alone have one of its leaves.
func (m *matcher) findCandidates() {
	// The reach shrinks as the list grows, which keeps the work and the memory linear.
	const comparisons = 1 << 13
	reach := max(1, min(comparisons/len(m.oldRest), 32))
	current, holders := make([]leaves, len(m.was)), map[leaf]int{}
	for _, now := range m.newRest {
		current[now] = leavesOf(m.after.child(now))
		for _, l := range current[now].byName {
			if holder, held := holders[l]; held && holder != now {
				holders[l] = unmatched
			} else {
				holders[l] = now
			}
		}
	}
	var others []int
	for i, was := range m.oldRest {
		old, end := leavesOf(m.before.child(was)), min(i+reach+1, len(m.newRest))
		others = append(others[:0], m.newRest[max(end-2*reach-1, 0):end]...)
		for _, l := range old.byName {
			if now, held := holders[l]; held && now != unmatched && len(others) < 2*reach+4 && !slices.Contains(others, now) {
				others = append(others, now)
			}
		}
		for _, now := range others {
			if l := old.in(current[now]); l.score > 0 {
				m.candidates = append(m.candidates, candidate{was, now, l})
			}
		}
	}
}
