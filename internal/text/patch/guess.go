package patch

import (
	"slices"
	"strings"
)

// A Guess is a place where a replay could not tell which value became which. It
// matters only if the values differ in something that the program did not see.
type Guess struct {
	// Sent are the values in the document, before any edit to them, and Seen the same values as the
	// program saw them. They have one parent. A last nil in both stands for a value that the program added.
	Sent, Seen []*Document
	// ByValues says that the replay is right if the program sees all that tells one item from another.
	ByValues bool
	// Unlike says that the value was taken out with its member, and that objects were added, though none resembles it.
	// The replay is right unless the program rebuilds values in another shape.
	Unlike bool
}

// ReplayNoting is [Document.Replay], and calls note for each guess that it makes.
func (d *Document) ReplayNoting(before, after *Document, note func(Guess), keys ...string) {
	r := replayer{keys: keys, note: note}
	r.replay(d, before, after)
	r.noteMoves()
}

// noteDoubts takes a function that finds an item of before in the document.
func (r *replayer) noteDoubts(doubts []doubt, before *Document, sent func(int) *Document) {
	for _, doubt := range doubts {
		guess := Guess{ByValues: doubt.byValues}
		for _, i := range doubt.items {
			guess.Sent, guess.Seen = append(guess.Sent, sent(i)), append(guess.Seen, before.Index(i))
		}
		r.note(guess)
	}
}

// A removal is an object that a replay has taken out. Filtered says that it went from a list which stays.
type removal struct {
	sent, seen *Document
	filtered   bool
}

// removed remembers a value, and the objects in it down to the items of its lists.
func (r *replayer) removed(sent, seen *Document, filtered bool) {
	if r.note == nil || sent.Kind() != seen.Kind() {
		return
	}
	if seen.Kind() == Object {
		r.removals = append(r.removals, removal{sent, seen, filtered})
	}
	for name, member := range seen.Members() {
		if seen.Parent().Kind() != Array {
			r.removed(sent.Get(name), member, filtered)
		}
	}
	for i, item := range seen.Items() {
		r.removed(sent.Index(i), item, filtered)
	}
}

func (r *replayer) added(value *Document) {
	if r.note != nil && value.IsCollection() {
		r.additions = append(r.additions, value)
	}
}

// noteMoves finds the objects that were removed in one place and added in another.
func (r *replayer) noteMoves() {
	if len(r.removals) == 0 {
		return
	}
	keys, values, objects := map[string]bool{}, map[string]bool{}, false
	for left := r.additions; len(left) > 0; left = left[1:] {
		added := left[0]
		keys[added.firstKey(r.keys)], values[added.ownValues()] = true, true
		objects = objects || added.kind == Object
		for i := range added.Len() {
			if child := added.child(i); child.IsCollection() {
				left = append(left, child)
			}
		}
	}
	keys[""], values[""] = false, false
	for _, gone := range r.removals {
		if alike := keys[gone.seen.firstKey(r.keys)] || values[gone.seen.ownValues()]; alike || objects && !gone.filtered {
			r.note(Guess{Sent: []*Document{gone.sent, nil}, Seen: []*Document{gone.seen, nil}, Unlike: !alike})
		}
	}
}

// ownValues joins an object's strings and numbers, whatever their names. With none, it is the object's text.
func (d *Document) ownValues() string {
	var texts []string
	for _, member := range d.Members() {
		if text := member.Text(); member.kind != Bool && text != "" && text != "0" {
			texts = append(texts, text)
		}
	}
	if texts == nil && d.kind == Object && d.Len() > 0 {
		return d.raw()
	}
	slices.Sort(texts)
	return strings.Join(texts, "\n")
}
