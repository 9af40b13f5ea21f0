package expr

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/text/yamldoc"
)

func (s Scope) strategicMerge(patch *source.Node, at Site) []Change {
	return s.mergeMap(s.subject(), patch, at.when(s.mergeConditions(s.subject(), patch)), "")
}

func (s Scope) refuseMerge(node *source.Node, what string) {
	node.Refuse(source.Because("a strategic merge does what the importer does not convert", source.Hand).About("%s, in %s", what, node.Path()))
}

// mergeConditions are the anchors that decide whether a map, with all that is in it, is patched.
func (s Scope) mergeConditions(f field, patch *source.Node) model.Condition {
	var all []model.Condition
	for key, node := range patch.Entries() {
		anchor, name := AnchorOf(key)
		switch member := f.member(name); {
		case anchor == Conditional || anchor == Global:
			if !vanishes(node) || HasWildcard(name) {
				s.refuseMerge(node, "a condition that Kyverno also writes into the object")
			}
			all = append(all, s.meets(member, node))
		case anchor != Plain:
		case node.IsMap():
			all = append(all, s.mergeConditions(member, node))
		case node.IsList() && HasAnchor(node, Global):
			item := s.anchoredItem(node)
			if HasAnchor(item, Conditional, IfAbsent) || !vanishes(item) {
				s.refuseMerge(node, "a global anchor beside other keys of an item")
			}
			all = append(all, model.Some(member.path, func(path model.Path) model.Condition { return s.mergeConditions(member.itemAt(path), item) }))
		}
	}
	return model.All(all...)
}

// meets is a condition of a patch, which takes a scalar as text.
func (s Scope) meets(f field, pattern *source.Node) model.Condition {
	present := model.Truth(true)
	if f.absent != nil {
		present, f.absent = model.Present(f.path), nil
	}
	if pattern.IsMap() || pattern.IsList() || pattern.Tag() == yamldoc.Str {
		return model.All(present, s.match(f, pattern).passes())
	}
	return model.All(present, s.At(pattern).textPattern(f, pattern.Required().Scalar()))
}

// vanishes reports the value of an anchor of which nothing stays in the patch.
func vanishes(node *source.Node) bool {
	if node.IsList() {
		return len(node.Items()) == 1 && HasAnchor(node, Conditional, Global)
	}
	if node.IsMap() {
		for key, member := range node.Entries() {
			anchor, _ := AnchorOf(key)
			if !vanishes(member) || anchor != Conditional && anchor != Global && !member.IsMap() && !member.IsList() || anchor == IfAbsent {
				return false
			}
		}
	}
	return true
}

func (s Scope) anchoredItem(list *source.Node) *source.Node {
	if len(list.Items()) > 1 {
		s.refuseMerge(list, "an item with anchors beside other items")
	}
	return list.Items()[0]
}

// mergeMap passes over the key that tells an item.
func (s Scope) mergeMap(f field, patch *source.Node, at Site, itemKey string) (changes []Change) {
	for key, node := range patch.Entries() {
		anchor, name := AnchorOf(s.At(node).Key(key))
		member, r := f.member(name), s.At(node).merging()
		switch {
		case anchor == Conditional || anchor == Global:
		case name == itemKey:
			node.Take()
		case anchor == IfAbsent:
			changes = append(changes, r.write(at, member, node.Take(), fill)...)
		case anchor != Plain || strings.HasPrefix(name, "$"):
			s.refuseMerge(node, "the key "+key)
		case node.IsMap():
			changes = append(changes, s.mergeMap(member, node, at, "")...)
		case node.IsList():
			changes = append(changes, s.At(node).mergeList(member, node, at)...)
		case node.Tag() == yamldoc.Str && member.form().in(mapForm, listForm):
			s.refuseMerge(node, "a variable for a whole map or list")
		default:
			changes = append(changes, r.write(at, member, node.Take(), set)...)
		}
	}
	return changes
}

func (s Scope) merging() renderer {
	return renderer{s, func(node *yaml.Node) Value { return s.expand(node.Value) }, true}
}

// mergeKey is the member by which the items of a list are merged. It is empty for a list that is replaced.
func (s Scope) mergeKey(f field, node *source.Node) string {
	switch name := f.shape.name(0); {
	case !f.shape.builtin.Keyed && name != "finalizers":
		return ""
	case slices.Contains([]string{"containers", "initContainers", "ephemeralContainers", "volumes", "env", "secrets"}, name):
		return "name"
	case name == "imagePullSecrets":
		if f.shape.name(1) == "spec" { // a ServiceAccount's are replaced
			return "name"
		}
		return ""
	case name == "volumeMounts":
		return "mountPath"
	case name == "volumeDevices":
		return "devicePath"
	case name == "hostAliases":
		return "ip"
	}
	s.refuseMerge(node, "a list that is merged by several keys, or by its values")
	return ""
}

func (s Scope) mergeList(f field, patch *source.Node, at Site) (changes []Change) {
	key := s.mergeKey(f, patch)
	switch {
	case HasAnchor(patch, Global):
		return nil
	case HasAnchor(patch, Conditional, IfAbsent):
		if key != "name" {
			s.refuseMerge(patch, "anchors in a list that is not merged by name")
		}
		return s.mergeEach(f, s.anchoredItem(patch), at)
	case key == "":
		return s.merging().write(at, f, patch.Take(), set)
	}
	var within []Change
	for _, item := range patch.Items() {
		if own, ok := s.ownItem(f, item.Get(key)); ok {
			within = append(within, s.mergeMap(own, item, at, key)...)
			continue
		}
		value := s.data(item.Get(key).Required()).sound()
		if len(value) != 1 {
			s.refuseMerge(item, "a key of an item that has several cases")
			continue
		}
		existing := f.itemAt(f.path.Select(key, s.operand(value[0].is)))
		if item.Get("$patch").Exists() {
			item.Get("$patch").OneOf("delete")
			changes = append(changes, Change{at, model.Remove{existing.path}})
			continue
		}
		within = append(within, s.mergeMap(existing, item, at, key)...)
		changes = append(changes, s.merging().write(at, f, item.Take(), add(key, true))...)
	}
	return append(changes, within...)
}

// ownItem returns the item of the foreach, if the node names it and the list is the one that it is from.
func (s Scope) ownItem(list field, name *source.Node) (field, bool) {
	if name.Tag() != yamldoc.Str || len(s.loops) == 0 {
		return field{}, false
	}
	value := s.data(name).sound()
	for _, l := range s.loops {
		if len(value) != 1 || !l.list.path.Is(list.path) {
			continue
		}
		if f, ok := value[0].is.(field); ok && f.path.Is(l.item.path.Field(s.mergeKey(list, name))) {
			return l.item, true
		}
	}
	return field{}, false
}

// mergeEach patches the items that meet an item's conditions.
func (s Scope) mergeEach(list field, patch *source.Node, at Site) []Change {
	name := patch.Get("(name)")
	item, own := s.ownItem(list, name)
	single := own || name.Tag() == yamldoc.Str && !strings.ContainsAny(name.Text(), "*?!|&<>{")
	for key, member := range patch.Entries() {
		anchor, _ := AnchorOf(key)
		if anchor == IfAbsent || !single && HasAnchor(member, IfAbsent) {
			member.Refuse(source.Because("Kyverno decides a +( ) in a list by the first item, and then treats all items alike",
				"write a default by hand, or put the patch in a foreach that picks its item by (name)"))
		}
		if anchor == Plain && hasAnchoredList(member) {
			s.refuseMerge(member, "anchors in nested lists")
		}
	}
	if !own {
		at, item = s.enter(at, list)
	}
	return s.mergeMap(item, patch, at.when(s.mergeConditions(item, patch)), "name")
}

func hasAnchoredList(node *source.Node) bool {
	if node.IsMap() {
		for _, member := range node.Entries() {
			if hasAnchoredList(member) {
				return true
			}
		}
	}
	return node.IsList() && HasAnchor(node, Conditional, Global, IfAbsent)
}
