package model

import (
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
)

// Every holds if each item of the list passes, and so for an absent list. For a map's values, end the path in [Path.Members].
func Every(list Path, passes func(item Path) Condition) Condition {
	return EveryWhere(list, func(item Path) (Condition, Condition) { return Truth(true), passes(item) })
}

// EveryWhere is Every, for the items that pass where.
func EveryWhere(list Path, build func(item Path) (where, require Condition)) Condition {
	it := &item{list}
	where, require := build(it.path())
	return everyOf(it, where, require)
}

// Some holds if an item of the list passes.
func Some(list Path, passes func(item Path) Condition) Condition {
	it := &item{list}
	return someOf(it, passes(it.path()))
}

// AtLeast holds if so many items of the list pass.
func AtLeast(n Value, list Path, passes func(item Path) Condition) Condition {
	return counted(terms.CountMin, n, list, passes)
}

// AtMost holds if no more items of the list pass.
func AtMost(n Value, list Path, passes func(item Path) Condition) Condition {
	return counted(terms.CountMax, n, list, passes)
}

// Between holds if the number of items that pass is from least to most.
func Between(least, most Value, list Path, passes func(item Path) Condition) Condition {
	c := AtLeast(least, list, passes)
	c.tests = append(c.tests, test{kind: terms.CountMax, operands: []Value{most}})
	return c
}

func counted(bound terms.TestKind, n Value, list Path, passes func(Path) Condition) Condition {
	it := &item{list}
	where := passes(it.path())
	switch {
	case where.IsFalse():
		where = Absent(it.path())
	case !mentions(where.Paths(), it):
		where = All(Present(it.path()), where)
	}
	return Condition{form: some, path: list, item: it, parts: []Condition{where}, tests: []test{{kind: bound, operands: []Value{n}}}}
}

func (it *item) path() Path { return Path{root: fieldpath.Named, item: it} }

func everyOf(it *item, where, require Condition) Condition {
	c := Condition{form: every, path: it.list, item: it, parts: []Condition{where, require}}
	switch {
	case where.IsFalse() || require.IsTrue():
		return Truth(true)
	case !mentions(c.Paths(), it) && !where.Reads(fieldpath.Old):
		return Any(it.none(), Not(where), require)
	case require.IsFalse():
		return Not(someOf(it, where))
	}
	return c
}

func someOf(it *item, where Condition) Condition {
	if where.IsFalse() {
		return where
	}
	if !mentions(where.Paths(), it) {
		if !it.list.Many() && !it.list.picksItems() && !where.Reads(fieldpath.Old) {
			return All(CountMin(it.list, Int(1)), where)
		}
		where = All(Present(it.path()), where)
	}
	return Condition{form: some, path: it.list, item: it, parts: []Condition{where}}
}

// none holds if the list has no item.
func (it *item) none() Condition {
	if it.list.Many() || it.list.picksItems() {
		return everyOf(it, Truth(true), Absent(it.path()))
	}
	return CountMax(it.list, Int(0))
}

// ContainerLists are the three lists of containers in a pod, which is [Pod] or, in a rule on Pods alone, [Object].
func ContainerLists(pod Path) []Path {
	return slice.Map(containerLists(), func(list containerList) Path { return pod.Field("spec", list.name) })
}

// EveryContainer holds if each regular, init and ephemeral container of the pod passes.
func EveryContainer(pod Path, passes func(container Path) Condition) Condition {
	return All(slice.Map(ContainerLists(pod), func(list Path) Condition { return Every(list, passes) })...)
}
