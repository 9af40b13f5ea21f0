package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/text/patch"
)

// An edit is one thing that a rule leaves in a new Pod. A stored Pod has more in it, from
// the API server and from other webhooks, so it is searched for each edit and not compared whole.
type edit struct {
	rule   string
	steps  []fieldpath.Step
	schema podschema.Type
	// value is JSON, or empty if there is to be none.
	value string
	// item says that the value is one of a list's, and removed that it is not to be.
	item, removed bool
}

func (e edit) String() string {
	return fmt.Sprintln(e.rule, fieldpath.Path{Steps: e.steps}, e.value, e.item, e.removed)
}

// editsOf lists what a rule did, with the values that the later rules left.
func editsOf(rule string, before, after, final *patch.Document) []edit {
	var edits []edit
	differences(nil, before, after, func(e edit) {
		if e.rule, e.schema = rule, schemaAt(e.steps); !e.item && e.value != "" {
			if values := valuesAt(final, e.steps); len(values) == 1 {
				e.value = string(values[0].JSON())
			}
		}
		if e.isIn(final) {
			edits = append(edits, e)
		}
	})
	return edits
}

func differences(steps []fieldpath.Step, before, after *patch.Document, found func(edit)) {
	member := func(name string) []fieldpath.Step {
		return append(slices.Clip(steps), fieldpath.Step{Name: strings.Clone(name)})
	}
	switch {
	case !after.HasValue() && !before.HasValue(), before != nil && after != nil && before.Equal(after):
	case !after.HasValue():
		found(edit{steps: steps})
	case after.Kind() == patch.Object:
		for name, value := range after.Members() {
			if was := before.Get(name); !was.Equal(value) { // most are, and need no path
				differences(member(name), was, value, found)
			}
		}
		for name, value := range before.Members() {
			if after.Get(name) == nil {
				differences(member(name), value, nil, found)
			}
		}
	case after.Kind() == patch.Array && (before != nil || after.Index(0).IsCollection()):
		itemDifferences(steps, before, after, found)
	default: // also a new list of scalars, such as a sidecar's arguments
		found(edit{steps: steps, value: string(after.JSON())})
	}
}

// itemDifferences follows an item by its name, if it has one.
func itemDifferences(steps []fieldpath.Step, before, after *patch.Document, found func(edit)) {
	byName := func(item *patch.Document) (fieldpath.Step, bool) {
		return fieldpath.Step{Kind: fieldpath.Select, Name: "name", Value: strings.Clone(item.Get("name").Text())}, item.Get("name").Kind() == patch.String
	}
	for _, item := range after.Items() {
		step, named := byName(item)
		namesakes := valuesAt(before, []fieldpath.Step{step})
		switch {
		case podview.HasItem(before, item.Equal):
		case named && len(namesakes) <= 1 && len(valuesAt(after, []fieldpath.Step{step})) == 1:
			differences(append(slices.Clip(steps), step), append(namesakes, nil)[0], item, found)
		default:
			found(edit{steps: steps, value: string(item.JSON()), item: true})
		}
	}
	for _, item := range before.Items() {
		if step, named := byName(item); !podview.HasItem(after, item.Equal) && (!named || len(valuesAt(after, []fieldpath.Step{step})) == 0) {
			found(edit{steps: steps, value: string(item.JSON()), item: true, removed: true})
		}
	}
}

func valuesAt(from *patch.Document, steps []fieldpath.Step) (values []*patch.Document) {
	fieldpath.Walk(from, steps, func(place fieldpath.Place) bool {
		if value := place.Value(); value != nil {
			values = append(values, value)
		}
		return true
	})
	return values
}

// isIn reports whether a Pod shows the edit, as the API server would have stored it.
func (e edit) isIn(pod *patch.Document) bool {
	stored := append(valuesAt(pod, e.steps), nil)[0]
	if e.value == "" {
		return stored == nil
	}
	wanted, _ := patch.Parse(e.value) // it was a document
	if e.item {
		return podview.HasItem(stored, func(item *patch.Document) bool { return e.schema.Item().Within(wanted, item) }) != e.removed
	}
	return e.schema.Within(wanted, stored)
}

// schemaAt is the type of a Pod's field.
func schemaAt(steps []fieldpath.Step) podschema.Type {
	schema := podschema.Pod()
	for _, step := range steps {
		if step.Kind == fieldpath.Member {
			schema, _ = schema.Member(step.Name)
		} else {
			schema = schema.Item()
		}
	}
	return schema
}
