package gatekeeper

import (
	"slices"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// A place is a mutator's location with its path tests.
type place struct {
	steps []step
	// The first present steps must find something. Absent is the first step that must find nothing, or one past the last.
	present, absent int
}

func readPlace(location, tests *source.Node) place {
	p := place{steps: readLocation(location)}
	p.absent = len(p.steps)
	for _, test := range tests.Items() {
		switch steps := readLocation(test.Get("subPath")); {
		case len(steps) > len(p.steps) || !slices.Equal(steps, p.steps[:len(steps)]):
			test.Refuse(source.Invalid("%s is not a start of the location", test.Get("subPath").Path()))
		case test.Get("condition").Required().OneOf("MustExist", "MustNotExist") == "MustExist":
			p.present = max(p.present, len(steps))
		default:
			p.absent = min(p.absent, len(steps)-1)
		}
	}
	last := len(p.steps) - 1
	switch {
	case p.present > p.absent:
		tests.Refuse(source.Invalid("%s contradict each other", tests.Path()))
	case p.steps[0].field == "metadata" || p.steps[last].all || last > 0 && p.steps[last-1].key == p.steps[last].field && p.steps[last].key == "":
		location.Refuse(source.Invalid("Gatekeeper does not let a mutator change %s", location.Peek().Text()))
	}
	return p
}

// A change is what a mutator does at its location.
type change struct {
	// fresh is what it writes where there is nothing yet.
	fresh model.Value
	// edit gives the rule its verb. With onlyIfAbsent, that must leave alone what is there.
	edit func(r *model.Rule, at model.Path, onlyIfAbsent bool)
	// readsField says that the edit refers to the field, and so must be made for each item by itself.
	readsField bool
	// prunes says that it only takes out, and so does nothing where a test that something exists would fail.
	prunes bool
}

// rules make the change in these kinds. Gatekeeper adds each item that the location names and the object lacks, and that takes a rule of its own.
func (p place) rules(kinds []target.Target, c change) (rules []model.Rule) {
	first := p.belowItems()
	if p.absent < first || c.prunes && p.absent < len(p.steps) {
		return nil // what must be absent has no items
	}
	r, base := p.bind(kinds, !c.prunes && (c.readsField || p.present > first || p.absent < len(p.steps)-1))
	at := func(end int) model.Path { return follow(base, p.steps[first:end]) }
	last := len(p.steps) - 1
	if p.present > first && !c.prunes {
		r.Match.Where = model.Present(at(p.present))
	}
	if p.absent < last && !p.steps[p.absent].isKeyed() {
		r.Match.Where = model.All(r.Match.Where, model.Absent(at(p.absent+1)))
	}
	for i := max(first, p.present); i <= last; i++ {
		if !p.steps[i].isKeyed() {
			continue
		}
		adds := r
		adds.Verb = model.Append{{Path: at(i), Key: p.steps[i].key, Value: madeItem(p.steps[i:], c.fresh)}}
		if rules = append(rules, adds); p.absent <= i {
			return rules
		}
	}
	c.edit(&r, at(last+1), p.absent == last)
	return append(rules, r)
}

// belowItems is the first step below the location's last [key: *], which implies the tests above it.
func (p place) belowItems() (first int) {
	for i, s := range p.steps {
		if s.all {
			first = i + 1
		}
	}
	return first
}

// bind starts a rule for those items, and returns their path. With oneByOne, that stands for one at a time.
func (p place) bind(kinds []target.Target, oneByOne bool) (r model.Rule, items model.Path) {
	r.Match.Kinds = kinds
	steps := p.steps[:p.belowItems()]
	onPods := !slices.ContainsFunc(kinds, func(t target.Target) bool { return !t.Is("", "Pod") })
	if onPods && len(steps) >= 3 && steps[0].field == "spec" && steps[2].all && model.TypesIn(steps[1].field) != 0 {
		r.Match.ContainerTypes, items, steps = model.TypesIn(steps[1].field), model.Container(), steps[3:]
	}
	if len(steps) > 0 && oneByOne {
		r.Each = follow(items, steps[:len(steps)-1])
		return r, model.Item()
	}
	return r, follow(items, steps)
}
