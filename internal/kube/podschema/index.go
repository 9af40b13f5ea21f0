package podschema

import (
	"iter"
	"strconv"

	"github.com/usher/usher/internal/text/patch"
)

// An Index narrows the search for an item in a list, so that a search for each of many items is not quadratic.
type Index struct {
	Item Type
	// Key, if set, is the only member that is compared.
	Key string

	items []*patch.Document
	// byMark is made by the second search: most lists get only one.
	byMark   map[mark][]*patch.Document
	searched bool
}

// A mark is a value that is the same in any spelling, and the member that has it.
type mark struct {
	member, text string
	number       bool
}

// Add makes an item known.
func (x *Index) Add(item *patch.Document) {
	if x.items = append(x.items, item); x.byMark != nil {
		x.file(item)
	}
}

// Candidates returns, among others, every item that this one is [Type.Within], or that has its key.
func (x *Index) Candidates(item *patch.Document) []*patch.Document {
	if !x.searched {
		x.searched = true
		return x.items
	}
	if x.byMark == nil {
		x.byMark = map[mark][]*patch.Document{}
		for _, known := range x.items {
			x.file(known)
		}
	}
	fewest := x.items
	for m := range x.marks(item) {
		if marked := x.byMark[m]; len(marked) < len(fewest) {
			fewest = marked
		}
	}
	return fewest
}

func (x *Index) file(item *patch.Document) {
	for m := range x.marks(item) {
		x.byMark[m] = append(x.byMark[m], item)
	}
}

func (x *Index) marks(item *patch.Document) iter.Seq[mark] {
	return func(yield func(mark) bool) {
		offer := func(member string, t Type, value *patch.Document) bool {
			if !value.IsScalar() || IsZero(value) || t.Shape() == Quantity {
				return true
			}
			m := mark{member, value.Text(), value.Kind() == patch.Number}
			if m.number {
				number, _ := strconv.ParseFloat(m.text, 64) // one out of range still gives a mark
				m.text = strconv.FormatFloat(number, 'g', -1, 64)
			}
			return yield(m)
		}
		if x.Key == "" {
			offer("", x.Item, item)
		}
		for name, value := range item.Members() {
			if field, _ := x.Item.Member(name); (x.Key == "" || x.Key == name) && !offer(name, field, value) {
				return
			}
		}
	}
}
