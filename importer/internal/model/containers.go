package model

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
)

type containerList struct {
	name  string
	types podview.ContainerType
}

const allContainers = podview.Init | podview.Sidecar | podview.Regular | podview.Ephemeral

func containerLists() []containerList {
	return []containerList{{"containers", podview.Regular}, {"initContainers", podview.Init | podview.Sidecar}, {"ephemeralContainers", podview.Ephemeral}}
}

// TypesIn returns the types of the containers in the list of a pod's spec that has this name, or none.
func TypesIn(list string) podview.ContainerType {
	for _, l := range containerLists() {
		if l.name == list {
			return l.types
		}
	}
	return 0
}

func containerTypes(types podview.ContainerType) *yaml.Node {
	var names []*yaml.Node
	for i, name := range []string{"init", "sidecar", "regular", "ephemeral"} {
		if types.Has(1 << i) {
			names = append(names, text(name))
		}
	}
	return filled(flow(sequence(names...)))
}

// A demand is one condition that some of a pod's containers must meet.
type demand struct {
	Condition
	key   string
	item  *item
	types podview.ContainerType
}

// foldContainers writes what a rule asks of the lists of containers as conditions on $container, where that is the same.
// It binds their items, and may narrow the match by containerTypes.
func (w *writer) foldContainers(r *Rule, required Condition) Condition {
	if r.picksContainers() || required.Reads(fieldpath.Container) {
		return required
	}
	parts := required.conjuncts()
	demands, asked := make([][]demand, len(parts)), map[string]podview.ContainerType{}
	for i, part := range parts {
		demands[i] = r.demandsOf(part)
		for _, d := range demands[i] {
			asked[d.key] |= d.types
		}
	}
	// One set of types can be named in the match. A pod may lack all but regular ones, and what else is required must still be judged.
	var types podview.ContainerType
	for _, t := range asked {
		types |= t
	}
	if !types.Has(podview.Regular) && slices.ContainsFunc(demands, func(d []demand) bool { return d == nil }) {
		return required
	}
	var folded []Condition
	written := map[string]bool{}
	for i, part := range parts {
		if demands[i] == nil || slices.ContainsFunc(demands[i], func(d demand) bool { return asked[d.key] != types }) {
			folded = append(folded, part)
			continue
		}
		for _, d := range demands[i] {
			if !written[d.key] {
				written[d.key], w.names[d.item], folded = true, "$container", append(folded, d.Condition)
			}
		}
	}
	if len(written) > 0 && types != allContainers {
		r.Match.ContainerTypes = types
	}
	return Condition{parts: folded}
}

// pickContainers writes a where that looks for the same in several lists of containers as one condition on $container.
func (w *writer) pickContainers(r *Rule) {
	if r.picksContainers() {
		return
	}
	parts := slices.Clone(r.Match.Where.conjuncts())
	for i, part := range parts {
		searches := part.partsAs(anyOf)
		types := r.searchedAlike(searches)
		if len(searches) < 2 || types == 0 {
			continue
		}
		w.names[searches[0].item], parts[i] = "$container", searches[0].parts[0]
		if r.Match.Where = All(parts...); types != allContainers {
			r.Match.ContainerTypes = types
		}
		return
	}
}

// searchedAlike returns the types of the containers among which these conditions all look for the same, or none.
func (r *Rule) searchedAlike(searches []Condition) (types podview.ContainerType) {
	for _, c := range searches {
		own := r.containersOf(c)
		if own == 0 || c.form != some || c.negated {
			return 0
		}
		sought, first := c.parts[0], searches[0]
		if !mentions(sought.Paths(), c.item) || !sought.readsAlike(c.item, own, false) || sought.onContainer(c.item) != first.parts[0].onContainer(first.item) {
			return 0
		}
		types |= own
	}
	return types
}

func (r *Rule) picksContainers() bool {
	picks := func(s Selector) bool {
		return s.ContainerTypes != 0 || len(s.Containers)+len(s.Images) > 0 || s.Where.Reads(fieldpath.Container)
	}
	return !r.Each.IsZero() || picks(r.Match) || slices.ContainsFunc(r.Except, func(e Exception) bool { return picks(e.Selector) })
}

// demandsOf takes apart a condition on each container of one list, or returns nil.
func (r *Rule) demandsOf(c Condition) (demands []demand) {
	types := r.containersOf(c)
	if types == 0 {
		return nil
	}
	body := Not(c.parts[0])
	if c.form == every {
		body = Any(body, c.parts[1])
	}
	if c.negated != (c.form == some) || !body.readsAlike(c.item, types, true) {
		return nil
	}
	for _, part := range body.conjuncts() {
		if !mentions(part.Paths(), c.item) {
			return nil
		}
		demands = append(demands, demand{part, part.onContainer(c.item), c.item, types})
	}
	return demands
}

// containersOf returns the types of the containers that a some or an every goes through, or none.
func (r *Rule) containersOf(c Condition) podview.ContainerType {
	onPods := len(r.Match.Kinds) > 0 && !slices.ContainsFunc(r.Match.Kinds, func(t target.Target) bool { return !t.Is("", "Pod") || t.HasOwnKind() })
	names := c.path.Names()
	inPod := c.path.root == fieldpath.Pod || c.path.root == fieldpath.Object && onPods
	if c.form <= leaf || !inPod || len(names) != 2 || names[0] != "spec" || len(c.tests) > 0 || c.Reads(fieldpath.Old) {
		return 0
	}
	return TypesIn(names[1])
}

// onContainer is equal for conditions that ask the same of their items.
func (c Condition) onContainer(it *item) string {
	w := newWriter()
	w.names[it] = "$container"
	return fingerprint(w.conditions(c, true))
}

// readsAlike reports whether the condition means the same with $container for the item. Under require,
// a test of a field that such a container cannot have passes, which is right only if an absent one does.
func (c Condition) readsAlike(it *item, types podview.ContainerType, demands bool) bool {
	if c.form >= leaf && c.path.item == it && len(c.path.steps) > 0 {
		field, _ := c.path.steps[0].name.Literal()
		skipped := types.Has(podview.Ephemeral) && !podview.Ephemeral.CanHave(field) || types.Has(podview.Init) && !podview.Init.CanHave(field)
		if passes, known := c.whenAbsent(); skipped && (!demands || !passes || !known) {
			return false
		}
	}
	for i, part := range c.parts {
		if !part.readsAlike(it, types, c.form < leaf && demands || c.form == every && i == 1) {
			return false
		}
	}
	return true
}
