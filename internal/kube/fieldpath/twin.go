package fieldpath

import (
	"strconv"

	"github.com/usher/usher/internal/text/patch"
)

// A Twin finds in one version of an object what stands for a value of another.
type Twin struct {
	Object *patch.Document
	// Known, if set, is a value and its counterpart.
	Known [2]*patch.Document
	// items maps the named items of the lists in paired to their counterparts.
	items  map[*patch.Document]*patch.Document
	paired map[*patch.Document]bool
}

// Of returns the value's counterpart, or nil if that is absent or null.
func (t *Twin) Of(value *patch.Document) *patch.Document {
	parent := value.Parent()
	switch {
	case value == nil:
		return nil
	case parent == nil:
		return t.Object
	case value == t.Known[0]:
		return t.Known[1]
	}
	twin := t.Of(parent)
	switch {
	case parent.Kind() == patch.Object:
		twin = twin.Get(value.Name())
	case value.Get("name").Kind() == patch.String:
		t.pair(parent, twin)
		twin = t.items[value]
	default:
		index, _ := strconv.Atoi(value.Name())
		twin = twin.Index(index)
	}
	return Place{At: twin}.Value()
}

// pair matches items by name. Equal names are matched from the end, since in an env
// list the last one counts.
func (t *Twin) pair(list, twin *patch.Document) {
	if t.paired[list] {
		return
	}
	if t.paired == nil {
		t.items, t.paired = map[*patch.Document]*patch.Document{}, map[*patch.Document]bool{}
	}
	t.paired[list] = true
	named := map[string][]*patch.Document{}
	for _, item := range twin.Items() {
		name := item.Get("name").Text()
		named[name] = append(named[name], item)
	}
	for i := list.Len() - 1; i >= 0; i-- {
		name := list.Index(i).Get("name").Text()
		if last := len(named[name]) - 1; last >= 0 {
			t.items[list.Index(i)], named[name] = named[name][last], named[name][:last]
		}
	}
}
