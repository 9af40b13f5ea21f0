package fieldpath

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/text/patch"
)

// A Place is where a path led, or as far as it got.
type Place struct {
	// At is the last value that was reached, and Rest the steps that were left.
	At   *patch.Document
	Rest []Step
}

// Value is what is there, or nil if it is absent or null.
func (p Place) Value() *patch.Document {
	if len(p.Rest) > 0 || p.At.Kind() == patch.Null {
		return nil
	}
	return p.At
}

// Obstacle is the kind that the next step needed, if it met a value of another.
// Otherwise it is Absent.
func (p Place) Obstacle() patch.Kind {
	if len(p.Rest) == 0 || !p.At.HasValue() {
		return patch.Absent
	}
	needed := patch.Array
	if kind := p.Rest[0].Kind; kind == Member || kind == Matching {
		needed = patch.Object
	}
	if p.At.Kind() == needed {
		return patch.Absent
	}
	return needed
}

// Missing returns the member names to set on At to reach the place. It fails
// where that would take a new list item.
func (p Place) Missing() (names []string, ok bool) {
	for _, step := range p.Rest {
		if step.Kind != Member {
			return nil, false
		}
		names = append(names, step.Name)
	}
	return names, p.At != nil
}

// Walk calls visit with each place that the steps lead to, until it returns false.
// A [*] or a pattern with nothing to pick leads nowhere. Any other dead end is a place
// with no value. A match visits every item that fits, since names may repeat.
func Walk(from *patch.Document, steps []Step, visit func(Place) bool) bool {
	for ; len(steps) > 0; steps = steps[1:] {
		var next *patch.Document
		switch step := steps[0]; step.Kind {
		case Member:
			next = from.Get(step.Name)
		case Index:
			next = from.Index(step.Index)
		case Matching:
			for name, member := range from.Members() {
				if step.Pattern.Matches(name) && !Walk(member, steps[1:], visit) {
					return false
				}
			}
		default:
			matched := false
			for _, item := range from.Items() {
				if step.Kind == Every || item.Get(step.Name) != nil && item.Get(step.Name).Text() == step.Value {
					matched = true
					if !Walk(item, steps[1:], visit) {
						return false
					}
				}
			}
			if matched {
				return true
			}
		}
		if next == nil {
			break
		}
		from = next
	}
	place := Place{from, steps}
	if (Path{Steps: steps}).Many() && place.Obstacle() == patch.Absent {
		return true
	}
	return visit(place)
}

// At returns the place that member names lead to.
func At(from *patch.Document, names ...string) Place {
	for i, name := range names {
		next := from.Get(name)
		if next == nil {
			return Place{At: from, Rest: Members(names[i:]...)}
		}
		from = next
	}
	return Place{At: from}
}

// Steps returns the way to the place from the top of its document. An item that
// has a name goes by it, which says more than an index and survives reordering.
func (p Place) Steps() []Step {
	var steps []Step
	for d := p.At; d.Parent() != nil; d = d.Parent() {
		if d.Parent().Kind() == patch.Object {
			steps = append(steps, Step{Name: d.Name()})
			continue
		}
		step := Step{Kind: Index}
		step.Index, _ = strconv.Atoi(d.Name())
		if name := d.Get("name"); name.Kind() == patch.String {
			step.Kind, step.Name, step.Value = Select, "name", name.Text()
		}
		steps = append(steps, step)
	}
	slices.Reverse(steps)
	return append(steps, p.Rest...)
}

// AtPointer returns the place that an RFC 6901 pointer names, going by members
// from where the document ends.
func AtPointer(from *patch.Document, pointer string) Place {
	place := Place{At: from}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, token := range strings.Split(pointer, "/")[1:] {
		step := Step{Name: unescape.Replace(token)}
		next := place.At.Get(step.Name)
		if index, err := strconv.Atoi(token); err == nil && place.At.Kind() == patch.Array {
			step, next = Step{Kind: Index, Index: index}, place.At.Index(index)
		}
		if next == nil || len(place.Rest) > 0 {
			place.Rest = append(place.Rest, step)
		} else {
			place.At = next
		}
	}
	return place
}
