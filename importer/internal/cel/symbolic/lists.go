package symbolic

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

// A list is the items of its segments, one after the other. Parameter is as in a constant.
type list struct {
	sealed
	segments  []segment
	parameter string
}

// A segment is one item or, with over, one for each item of a field. It is in its list only where when holds.
type segment struct {
	when *formula.Formula
	over *formula.Path
	// keys says that the items are a map's keys, and that nothing has been made of them.
	keys bool
	// item gives what has become of the field's item, with no choice where that was filtered out.
	item func(term) value
}

const maxSegments = 1000

func single(v value) segment {
	return segment{when: formula.Constant(true), item: func(term) value { return v }}
}

func (e *Evaluator) listOf(x ast.ListExpr, s *scope) value {
	if len(x.OptionalIndices()) > 0 {
		return e.unsupported()
	}
	var l list
	var defined []*formula.Formula
	for _, element := range x.Elements() {
		v := e.eval(element, s)
		l.segments, defined = append(l.segments, single(v)), append(defined, v.defined())
	}
	return only(formula.And(defined...), l)
}

// items returns the items of a list that is the same for all requests.
func (l list) items() (terms []term, ok bool) {
	for _, s := range l.segments {
		if s.over != nil || !s.when.IsTrue() {
			return nil, false
		}
		switch v := s.item(nil); {
		case len(v) == 1 && v[0].when.IsTrue():
			terms = append(terms, v[0].term)
		case len(v) > 0:
			return nil, false
		}
	}
	return terms, true
}

func isList(v value) bool {
	return has[list](v) || slices.ContainsFunc(v, func(c choice) bool { f, ok := c.term.(field); return ok && f.path.Type.Shape == podschema.List })
}

// segments takes a value as a list or as a map's keys, and says where it is one. UsedAs is the shape that the expression shows it to have, if any.
func (e *Evaluator) segments(v value, usedAs podschema.Shape) (all []segment, defined *formula.Formula) {
	defined = v.holds(func(t term) *formula.Formula { return formula.Constant(!isScalar(t)) })
	for _, c := range v {
		var own []segment
		switch t := c.term.(type) {
		case constant:
		case list:
			own = slices.Clone(t.segments)
		case record:
			for _, key := range t.keys {
				own = append(own, single(text(key)))
				own[len(own)-1].keys = true
			}
		case field:
			p := e.assume(t.path, usedAs)
			if members, ok := p.Type.AsMap(); ok && p.Type.Shape == podschema.Struct {
				p = p.AsType(members)
			}
			switch shape := p.Type.Shape; shape {
			case podschema.List, podschema.Map:
				own = []segment{{when: formula.Constant(true), over: p, keys: shape == podschema.Map, item: sure}}
			case podschema.Unknown:
				e.untyped(p)
			default:
				e.unsupported()
			}
		default:
			e.unsupported()
		}
		for i := range own {
			own[i].when = e.tools.Simplify(formula.And(c.when, own[i].when), defined)
		}
		all = append(all, own...)
	}
	if len(all) > maxSegments {
		return nil, e.refuse(TooLarge()).defined()
	}
	return all, defined
}

func isScalar(t term) bool { _, ok := t.(constant); return ok }

func (e *Evaluator) concatenated(a, b value) value {
	first, firstDefined := e.segments(a, podschema.List)
	second, secondDefined := e.segments(b, podschema.List)
	all := slices.Concat(first, second)
	if has[record](a) || has[record](b) || slices.ContainsFunc(all, func(s segment) bool { return s.keys }) {
		return e.unsupported()
	}
	return only(formula.And(firstDefined, secondDefined), list{segments: all})
}

// within calls visit while an item of the field is in scope.
func (e *Evaluator) within(over *formula.Path, visit func(item *formula.Path)) {
	item := over.Item(e.nested[over.Key()])
	e.nested[over.Key()]++
	visit(item)
	e.nested[over.Key()]--
}

// count holds where so many of the segment's items pass.
func (e *Evaluator) count(least int, s segment, passes func(segment, term) *formula.Formula) (f *formula.Formula) {
	body := func(item term) *formula.Formula {
		return s.item(item).holds(func(t term) *formula.Formula { return passes(s, t) })
	}
	switch {
	case least < 1 || s.over == nil && least > 1:
		return formula.Constant(least < 1)
	case s.over == nil:
		return formula.And(s.when, body(nil))
	}
	e.within(s.over, func(item *formula.Path) {
		if s.over.Type.Shape != podschema.Map {
			f = formula.Some(least, item, body(field{path: item}))
			return
		}
		ofKey := e.tools.Simplify(body(field{path: formula.KeyOf(item), member: item}), formula.HasItems(s.over, 1))
		var ok bool
		if f, ok = formula.SomeMember(least, item, ofKey, func(key string) *formula.Formula { return body(word(key)) }); !ok {
			f = e.refuse(source.Because("a map's keys are tested in a way that Usher's conditions cannot", source.Keep)).defined()
		}
	})
	return formula.And(s.when, f)
}

// atLeast holds where so many items of all segments together pass.
func (e *Evaluator) atLeast(least int, all []segment, passes func(segment, term) *formula.Formula) *formula.Formula {
	var ways []*formula.Formula
	switch e.steps++; {
	case e.steps > maxSteps || least > 1 && len(all) > 1 && least*len(all) > maxSegments:
		return e.refuse(TooLarge()).defined()
	case least < 1 || len(all) == 0 || e.refusal != nil:
		return formula.Constant(least < 1)
	case least == 1 || len(all) == 1:
		for _, s := range all {
			ways = append(ways, e.count(least, s, passes))
		}
		return formula.Or(ways...)
	}
	for own := least; own >= 0; own-- {
		if first := e.count(own, all[0], passes); !first.IsFalse() {
			ways = append(ways, formula.And(first, e.atLeast(least-own, all[1:], passes)))
		}
	}
	if f := formula.Or(ways...); len(f.Key()) <= maxFormula {
		return f
	}
	return e.refuse(TooLarge()).defined()
}

func anyItem(segment, term) *formula.Formula { return formula.Constant(true) }

func (e *Evaluator) itemAt(l list, key term) value {
	i, isIndex := intOf(key)
	items, ok := l.items()
	switch {
	case len(l.segments) == 0:
		return nil
	case !ok || !isIndex:
		return e.unsupported()
	case i < 0 || i >= int64(len(items)):
		return nil
	}
	return sure(items[i])
}

func (e *Evaluator) sizeOf(v value) value {
	// Of a list and a map it does not matter which a field is.
	counted := isList(v) || has[record](v)
	return v.then(func(t term) value {
		if s, ok := textOf(t); ok {
			return fixed(types.Int(len([]rune(s))))
		}
		switch t := t.(type) {
		case constant:
			return nil
		case record:
			return fixed(types.Int(len(t.keys)))
		case list:
			if items, ok := t.items(); ok {
				return fixed(types.Int(len(items)))
			}
		case field:
			if counted {
				return sure(size{of: sure(field{path: e.assume(t.path, podschema.List)})})
			}
		}
		return sure(size{of: sure(t)})
	})
}

// isIn is the operator in.
func (e *Evaluator) isIn(x, container term) value {
	switch c := container.(type) {
	case parts:
		return e.amongParts(x, c)
	case record:
		return boolean(e.member(c, x).defined())
	case field:
		if c.path.Type.Shape == podschema.Map || c.path.Type.Shape == podschema.Struct {
			return boolean(e.member(c, x).defined())
		}
	case list:
		if f, ok := e.among(x, c); ok {
			return boolean(f)
		}
	}
	all, defined := e.segments(sure(container), podschema.Unknown)
	return boolean(e.atLeast(1, all, func(_ segment, item term) *formula.Formula { return e.equal(item, x) })).where(defined)
}

func (e *Evaluator) ofSets(name string, a, b value) value {
	if !isList(a) || !isList(b) {
		return e.unsupported()
	}
	someOf := func(these, others value, inside types.Bool) *formula.Formula {
		all, _ := e.segments(these, podschema.List)
		return e.atLeast(1, all, func(_ segment, item term) *formula.Formula {
			return others.then(func(t term) value { return e.isIn(item, t) }).holds(func(t term) *formula.Formula { return e.equal(t, constant{value: inside}) })
		})
	}
	_, aDefined := e.segments(a, podschema.List)
	_, bDefined := e.segments(b, podschema.List)
	defined := formula.And(aDefined, bDefined)
	switch name {
	case "sets.contains":
		return boolean(formula.Not(someOf(b, a, false))).where(defined)
	case "sets.equivalent":
		return boolean(formula.Not(formula.Or(someOf(b, a, false), someOf(a, b, false)))).where(defined)
	case "sets.intersects":
		return boolean(someOf(a, b, true)).where(defined)
	}
	return e.unsupported()
}

// positionOf is indexOf, for an item of a list in which no two can be equal.
func (e *Evaluator) positionOf(in, item term) value {
	l, _ := in.(field)
	i, _ := item.(field)
	if l.path == nil || i.path == nil || i.path.Within == nil || i.path.Within.Key() != l.path.Key() || !hasUniqueNames(l.path) {
		return e.unsupported()
	}
	return sure(position{item: i.path})
}

func hasUniqueNames(p *formula.Path) bool {
	return p.Type.MergeKey == "name" && slices.Contains([]string{"containers", "initContainers", "ephemeralContainers", "volumes"}, p.Names[len(p.Names)-1])
}
