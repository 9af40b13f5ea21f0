package expr

import (
	"slices"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
)

// A list is the items of its strands, in their order.
type list struct {
	isTerm
	strands []strand
	// of is the field that the list is, and keysOf the map whose keys it is.
	of, keysOf *field
}

// A strand is one item, which is left out unless one of its variants holds, or else what a field's items each give.
type strand struct {
	when model.Condition
	item Value

	over *field
	way  way
	each func(item field) []strand
}

type way uint8

const (
	byItem way = iota
	byValue
	byKey
)

func listOf(f field) list { return list{of: &f, strands: through(f, byItem)} }

func through(f field, w way) []strand {
	return []strand{{over: &f, way: w, each: func(item field) []strand { return []strand{{item: only(item)}} }}}
}

func fixed(items ...Value) list {
	return list{strands: slice.Map(items, func(item Value) strand { return strand{item: item} })}
}

func (st strand) path() model.Path {
	if st.way == byValue {
		return st.over.path.Members(model.Glob("*"))
	}
	return st.over.path
}

// at gives the strands for the item that has this path.
func (st strand) at(path model.Path) list {
	item := st.over.itemAt(path)
	switch st.way {
	case byValue:
		item.shape = st.over.shape.member("*")
	case byKey:
		item.shape = shape{builtin: textType()}
	}
	return list{strands: st.each(item)}
}

// items returns the items of a list that has a fixed number of them, each with one variant.
func (l list) items() (items []term, ok bool) {
	for _, st := range l.strands {
		if len(st.item) != 1 || !st.when.IsTrue() || !st.item[0].when.IsTrue() {
			return nil, false
		}
		items = append(items, st.item[0].is)
	}
	return items, true
}

// replace puts strands in the place of each item.
func (l list) replace(with func(item Value) []strand) (result list) {
	for _, st := range l.strands {
		if inner := st.each; inner != nil {
			st.each = func(item field) []strand { return list{strands: inner(item)}.replace(with).strands }
			result.strands = append(result.strands, st)
		} else {
			result.strands = append(result.strands, guarded(st.when, with(st.item))...)
		}
	}
	return result
}

func guarded(when model.Condition, strands []strand) []strand {
	return slice.Map(strands, func(st strand) strand {
		if st.each == nil || !model.SimplifyGiven(model.CountMin(st.over.path, model.Int(1)), when).IsTrue() { // an item implies its list
			st.when = both(when, st.when)
		}
		return st
	})
}

// project replaces each item, and leaves out those that come to null. One failure is that of the whole list.
func (s Scope) project(l list, with func(term) Value) Value {
	fails := s.some(l, func(item term) model.Condition { return with(item).Fails() })
	return either(fails, only(failure{}), only(l.replace(func(item Value) []strand {
		return []strand{{item: slices.DeleteFunc(item.then(with).lenient().sound(), func(v variant) bool { return v.is == (null{}) })}}
	})))
}

func (l list) flattened() list {
	flat := l.replace(func(item Value) (strands []strand) {
		var rest Value
		for _, v := range item.shapedWithin() {
			if inner, ok := v.is.(list); ok {
				strands = append(strands, guarded(v.when, inner.strands)...)
			} else {
				rest = append(rest, v)
			}
		}
		if rest != nil {
			strands = append(strands, strand{item: rest})
		}
		return strands
	})
	flat.keysOf = l.keysOf
	return flat
}

// shapedWithin is shaped for an item of a list. Kubernetes' kinds have no lists of lists, so a list's own item is taken for none.
func (v Value) shapedWithin() Value {
	return v.then(func(t term) Value {
		if f, ok := t.(field); ok && f.parent != nil {
			return only(t).shaped()
		}
		return only(t)
	})
}

func (s Scope) some(l list, passes func(item term) model.Condition) model.Condition {
	return model.Any(slice.Map(l.strands, func(st strand) model.Condition {
		switch {
		case s.exhausted():
			return model.Truth(false)
		case st.each == nil:
			return model.All(st.when, st.item.passes(passes))
		case st.way == byKey:
			return model.Not(s.every(list{strands: []strand{st}}, func(key term) model.Condition { return model.Not(passes(key)) }))
		}
		return model.All(st.when, model.Some(st.path(), func(item model.Path) model.Condition { return s.some(st.at(item), passes) }))
	})...)
}

func (s Scope) every(l list, passes func(item term) model.Condition) model.Condition {
	return s.everyWhere(l, func(item term) (_, _ model.Condition) { return model.Truth(true), passes(item) })
}

func (s Scope) everyWhere(l list, asks func(item term) (where, require model.Condition)) model.Condition {
	where, require := s.demand(l, asks)
	return model.Implies(where, require)
}

// demand keeps apart what picks an item, if the list has only one.
func (s Scope) demand(l list, asks func(item term) (where, require model.Condition)) (where, require model.Condition) {
	var all []model.Condition
	for _, st := range l.strands {
		switch {
		case s.exhausted():
		case st.each == nil:
			for _, v := range st.item {
				where, require := asks(v.is)
				if where = model.All(st.when, v.when, where); len(l.strands) == 1 && len(st.item) == 1 {
					return where, require
				}
				all = append(all, model.Implies(where, require))
			}
		case st.way == byKey:
			passes := func(key model.Path) model.Condition { return model.Simplify(s.everyWhere(st.at(key), asks)) }
			keys, ok := model.Keys(st.path(), passes)
			if !ok {
				keys, ok = model.KeysAmong(st.path(), passes)
			}
			if !ok {
				s.unsupported("more than plain tests of a map's keys")
			}
			all = append(all, model.Implies(st.when, keys))
		default:
			all = append(all, model.Implies(st.when, model.EveryWhere(st.path(), func(item model.Path) (_, _ model.Condition) { return s.demand(st.at(item), asks) })))
		}
	}
	return model.Truth(true), model.All(all...)
}

func anything(term) model.Condition { return model.Truth(true) }

// atLeast holds for a list with so many items.
func (s Scope) atLeast(l list, n int64) model.Condition {
	items, isFixed := l.items()
	switch {
	case n <= 0 || isFixed:
		return model.Truth(int64(len(items)) >= n)
	case l.keysOf != nil:
		return model.CountMin(l.keysOf.path, model.Int(n))
	case n == 1:
		return s.some(l, anything)
	case len(l.strands) > 1 || l.strands[0].each == nil || l.strands[0].way == byKey:
		return s.unsupported("the number of the items of several lists")
	}
	st, all := l.strands[0], false
	counted := model.AtLeast(model.Int(n), st.path(), func(item model.Path) model.Condition {
		inner := st.at(item)
		if len(inner.strands) != 1 || inner.strands[0].each != nil {
			return s.unsupported("the number of the items of several lists")
		}
		counts := model.Simplify(s.some(inner, anything))
		all = counts.IsTrue()
		return counts
	})
	if all {
		counted = model.CountMin(st.over.path, model.Int(n))
	}
	return model.All(st.when, counted)
}

// sameLength compares two lists of which the second picks among the same items as the first, but by more conditions.
func (s Scope) sameLength(a, b list) (same model.Condition, ok bool) {
	if len(a.strands) != len(b.strands) {
		return same, false
	}
	ok = true
	for i, x := range a.strands {
		switch y := b.strands[i]; {
		case x.each == nil && y.each == nil:
			inA, inB := s.some(list{strands: []strand{x}}, anything), s.some(list{strands: []strand{y}}, anything)
			rest, within := model.Beyond(inA, inB)
			same, ok = model.All(same, model.Implies(inA, rest)), ok && within
		case x.each == nil || y.each == nil || x.way != byItem || y.way != byItem || !x.over.path.Is(y.over.path) || !x.when.Same(y.when):
			return same, false
		default:
			same = model.All(same, model.Implies(x.when, model.Every(x.path(), func(item model.Path) model.Condition {
				inner, fits := s.sameLength(x.at(item), y.at(item))
				ok = ok && fits
				return inner
			})))
		}
	}
	return same, ok
}
