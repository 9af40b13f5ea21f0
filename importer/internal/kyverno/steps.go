package kyverno

import (
	"reflect"
	"slices"

	"github.com/usher/usher/importer/internal/kyverno/expr"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/fieldpath"
)

// A step becomes one rule. Kyverno works out all edits of a patch from the object
// as it was, while each of Usher's rules sees the edits of those before it.
type step struct {
	expr.Change
	// stage counts the entries of a foreach, and fresh says that this one may read the result of earlier ones.
	stage int
	fresh bool
}

func stepsOf(changes []expr.Change, stage int, fresh bool) (steps []step) {
	for _, c := range changes {
		steps = append(steps, step{c, stage, fresh})
	}
	return steps
}

func (s step) verb() string {
	switch s.Verb.(type) {
	case model.Set:
		return "set"
	case model.Default:
		return "default"
	case model.Append:
		return "append"
	case model.Remove:
		return "remove"
	}
	return "variables"
}

func (s step) edits() (edits []model.Edit) {
	switch verb := s.Verb.(type) {
	case model.Set:
		return verb
	case model.Default:
		return verb
	case model.Append:
		return verb
	case model.Remove:
		for _, p := range verb {
			edits = append(edits, model.Edit{Path: p})
		}
	}
	return edits
}

// with returns the verb with the edits of another of its type.
func (s step) with(other step) model.Verb {
	switch verb, edits := s.Verb, slices.Concat(s.edits(), other.edits()); verb := verb.(type) {
	case model.Set:
		return model.Set(edits)
	case model.Default:
		return model.Default(edits)
	case model.Append:
		return model.Append(edits)
	case model.Remove:
		more, _ := other.Verb.(model.Remove)
		return slices.Concat(verb, more)
	}
	return model.Require{Condition: model.Simplify(model.All(s.required(), other.required()))}
}

func (s step) required() model.Condition {
	required, _ := s.Verb.(model.Require)
	return required.Condition
}

// joined puts a step into an earlier one with the same verb and site, unless one between them writes the same field.
func joined(steps []step) (all []step) {
	for _, s := range steps {
		i := len(all) - 1
		for ; i >= 0 && !all[i].takes(s); i-- {
			if overlap(all[i].writes(), s.writes()) && (all[i].verb() != "append" || s.verb() != "set") {
				i = 0
			}
		}
		if i < 0 {
			all = append(all, s)
		} else {
			all[i].Verb = all[i].with(s)
		}
	}
	return all
}

func (s step) takes(other step) bool {
	return s.verb() == other.verb() && s.stage == other.stage && s.Containers == other.Containers && s.Each.Is(other.Each) && s.Where.Same(other.Where)
}

// inOrder puts the checks last, and moves a step behind those whose conditions or values it would change. It reports false if no order does.
func inOrder(steps []step) (ordered []step, ok bool) {
	checks := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.edits() != nil })
	rest := slices.DeleteFunc(steps, func(s step) bool { return s.edits() == nil })
	for i, s := range rest {
		staleLater := func(later step) bool {
			return later.stage > s.stage && (later.fresh && s.spoils(later) || s.reshapes(later))
		}
		if s.feedsItself() || slices.ContainsFunc(slices.Concat(rest[:i], rest[i+1:]), s.feeds) || slices.ContainsFunc(rest[i+1:], staleLater) ||
			s.verb() == "remove" && slices.ContainsFunc(checks, s.takesAway) {
			return nil, false
		}
	}
	for len(rest) > 0 {
		i := 0
		for i < len(rest) && !mayGoFirst(rest, i) {
			i++
		}
		if i == len(rest) {
			return nil, false
		}
		ordered, rest = append(ordered, rest[i]), slices.Delete(rest, i, i+1)
	}
	return append(ordered, checks...), true
}

// feedsItself reports edits whose values come from what they write. Loading judges a single field that is converted in place.
func (s step) feedsItself() bool {
	writes := s.writes()
	return overlap(writes, s.values()) && (len(writes) > 1 || slices.ContainsFunc(s.values(), func(read []string) bool { return len(read) != len(writes[0]) }))
}

// feeds reports a step that, in Usher's next round, would give the other a new value or a new reason to apply.
// Two that copy one field to another and back, each where the other does not, have come to rest by then.
func (s step) feeds(other step) bool {
	own, _ := model.Beyond(s.Where, other.Where)
	if !overlap(s.writes(), append(other.values(), other.named(slices.Collect(own.Paths()))...)) {
		return false
	}
	mutual := reflect.DeepEqual(s.writes(), other.values()) && reflect.DeepEqual(other.writes(), s.values())
	return !mutual || !model.Simplify(model.All(s.Where, other.Where)).IsFalse()
}

func mayGoFirst(steps []step, i int) bool {
	for j, other := range steps {
		if j != i && (steps[i].spoils(other) || j < i && overlap(steps[i].writes(), other.writes()) && !commute(steps[i], other)) {
			return false
		}
	}
	return true
}

// commute reports the two halves of a merge by key: adding the item, and changing the one that is there.
func commute(a, b step) bool {
	return a.stage == b.stage && (a.verb() == "append") != (b.verb() == "append") && a.verb() != "remove" && b.verb() != "remove"
}

// spoils reports whether the step writes what the other reads, where both can apply.
func (s step) spoils(other step) bool {
	return overlap(s.writes(), append(other.values(), other.named(slices.Collect(other.Where.Paths()))...)) &&
		!model.Simplify(model.All(s.Where, other.Where)).IsFalse()
}

// reshapes reports whether the step adds to, or takes from, the list that the other goes through.
func (s step) reshapes(other step) bool {
	list := other.Way
	if !other.Each.IsZero() {
		list = other.names(other.Each)
	}
	return list != nil && slices.ContainsFunc(s.writes(), func(written []string) bool {
		return len(written) <= len(list)+1 && overlap([][]string{written}, [][]string{list})
	})
}

// takesAway reports whether a check, which runs after all edits, would miss what the step has removed.
func (s step) takesAway(check step) bool {
	if edits := s.edits(); len(edits) == 1 && edits[0].Path.Is(model.Item()) && s.Each.Is(check.Each) {
		return false // an item that is gone is not checked
	}
	return slices.ContainsFunc(check.named(slices.Collect(check.required().Paths())), func(read []string) bool {
		return slices.ContainsFunc(s.writes(), func(removed []string) bool { return overlap([][]string{removed}, [][]string{read}) })
	})
}

func (s step) writes() (all [][]string) {
	for _, e := range s.edits() {
		all = append(all, s.names(e.Path))
	}
	return all
}

func (s step) values() (all [][]string) {
	for _, e := range s.edits() {
		all = append(all, s.named(slices.Collect(e.Paths()))...)
	}
	return all
}

// named spells the paths that are in the object. The list of a some stands for what is read of its items.
func (s step) named(paths []model.Path) (all [][]string) {
	for _, p := range paths {
		if slices.Contains([]fieldpath.Root{fieldpath.Object, fieldpath.Pod, fieldpath.Container, fieldpath.Item}, p.Root()) {
			all = append(all, s.names(p))
		}
	}
	return all
}

func (s step) names(p model.Path) []string {
	switch p.Root() {
	case fieldpath.Container:
		return slices.Concat(s.Way, []string{"*"}, p.Names())
	case fieldpath.Item:
		return slices.Concat(s.names(s.Each), []string{"*"}, p.Names())
	}
	return p.Names()
}

// overlap reports whether a path of one list leads to one of the other, or the other way round.
func overlap(these, those [][]string) bool {
	return slices.ContainsFunc(these, func(a []string) bool {
		return slices.ContainsFunc(those, func(b []string) bool {
			n := min(len(a), len(b))
			return slices.EqualFunc(a[:n], b[:n], func(x, y string) bool { return x == y || x == "*" || y == "*" })
		})
	})
}
