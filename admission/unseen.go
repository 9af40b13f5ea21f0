package admission

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/text/patch"
)

// carry makes to an object the edits that turn before into after. The outline is that of the type
// which saw it as before. It fails where a field that this type lacks depends on a guess.
func (o *outline) carry(ctx context.Context, object, before, after *patch.Document, converting bool) (err error) {
	object.ReplayNoting(before, after, func(guess patch.Guess) {
		item := o.at(guess.Seen[0])
		if err != nil || guess.Unlike && !converting || guess.ByValues && item != nil && isKubernetes(item.of) {
			return
		}
		if field, differ := item.unseenIn(guess); differ {
			err = unclear(guess.Seen[0], field, converting)
		} else if note := handlers.Risks(ctx); note != nil {
			if partial := item.firstPartial(map[*outline]bool{}); partial != nil {
				note(unclear(guess.Seen[0], unseenField{owner: partial}, converting).Error())
			}
		}
	}, itemKeys()...)
	return err
}

// at returns the outline of a value in the type's encoding, or nil if the type does not say.
func (o *outline) at(value *patch.Document) *outline {
	if value.Parent() == nil {
		return o
	}
	return o.at(value.Parent()).member(value.Name())
}

// An unseenField is a member of an object for which the object's type, its owner, has no place.
type unseenField struct {
	name  string
	owner *outline
}

// unseenIn reports whether the guess makes a difference, and names a field that it does for.
func (o *outline) unseenIn(guess patch.Guess) (field unseenField, differ bool) {
	var first string
	for i, sent := range guess.Sent {
		text := o.unseen(sent, guess.Seen[i], &field)
		if i == 0 {
			first = text
		} else if text != first {
			return field, true
		}
	}
	return field, false
}

// unseen describes all of a value that the type cannot see, and is empty if it sees everything.
// A zero that the type reads but does not write is seen. First is set unless it is set already.
func (o *outline) unseen(sent, seen *patch.Document, first *unseenField) string {
	var parts []string
	for name, member := range sent.Members() {
		if o.member(name) == nil && seen.Get(name) == nil {
			if parts = append(parts, fmt.Sprintf("%q:%s", name, member.JSON())); *first == (unseenField{}) {
				*first = unseenField{name, o}
			}
		} else if inner := o.member(name).unseen(member, seen.Get(name), first); inner != "" {
			parts = append(parts, fmt.Sprintf("%q:{%s}", name, inner))
		}
	}
	for i, item := range sent.Items() {
		if o.member("").unseen(item, seen.Index(i), first) != "" {
			return string(sent.JSON()) // which item has the field matters too
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

// firstPartial returns a struct of the program's own, within the type, that has no place for the rest of its fields.
func (o *outline) firstPartial(met map[*outline]bool) *outline {
	if o == nil || met[o] || o.custom || isKubernetes(o.of) {
		return nil
	}
	if met[o] = true; o.of.Kind() == reflect.Struct && !o.opaque {
		return o
	}
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		if partial := o.members[name].firstPartial(met); partial != nil {
			return partial
		}
	}
	return o.each.firstPartial(met)
}

// unclearItemError has a type of its own since that is all that a log shows of an error.
type unclearItemError string

func (e unclearItemError) Error() string { return string(e) }

// unclear names the list that holds a value, what is at stake, and the remedy. The field has no name if this object lacks it.
func unclear(value *patch.Document, field unseenField, converting bool) unclearItemError {
	doubt := "cannot tell where it went"
	if value.Parent().Kind() == patch.Array {
		value, doubt = value.Parent(), "cannot tell which item is which"
	}
	path := fieldpath.Path{Steps: fieldpath.Place{At: value}.Steps()}
	stake := "a field that the Go type lacks"
	if field.name != "" {
		stake = fmt.Sprintf("the field %.63q, which the Go type lacks,", field.name)
	}
	return unclearItemError(fmt.Sprintf("%s: %s after the edits, so %s could be lost or misplaced; %s", path, doubt, stake, field.owner.remedy(converting)))
}

func (o *outline) remedy(converting bool) string {
	const untyped = "use patch.Document as the object's type"
	switch {
	case o == nil || o.custom || o.of.Kind() != reflect.Struct:
		return untyped
	case isKubernetes(o.of):
		return "build with a newer k8s.io/api, or " + untyped
	}
	where := "the struct that has " + strings.Join(slices.Sorted(maps.Keys(o.members)), ", ")
	if o.of.Name() != "" {
		where = o.of.String()
	} else if len(o.members) == 0 {
		where = "the empty struct"
	}
	if converting {
		where += " and to its counterpart in the other version, and copy it"
	}
	return "add the field Rest map[string]any `json:\",embed\"` to " + where + ", or " + untyped
}
