package symbolic

import (
	"math"
	"slices"

	"github.com/google/cel-go/common/ast"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

// index is a.b and a[b]. Once a step is optional, so are those after it.
func (e *Evaluator) index(from, key value, optionally bool) value {
	isOptional := func(t term) bool { _, chained := t.(optional); return chained || optionally }
	found := pairs(from, key, func(t, k term) value {
		switch o, chained := t.(optional); {
		case chained && o.content == nil:
			return nil
		case chained:
			return e.member(o.content, k).then(some)
		case optionally:
			return e.member(t, k).then(some)
		}
		return e.member(t, k)
	})
	// A key that fails is not looked at once the chain has come to nothing.
	ended := from.holds(func(t term) *formula.Formula { return formula.Constant(same(t, optional{})) })
	asked := formula.And(from.holds(func(t term) *formula.Formula { return formula.Constant(isOptional(t)) }), formula.Or(key.defined(), ended))
	return append(found, choice{formula.And(asked, formula.Not(found.defined())), optional{}})
}

func some(t term) value { return sure(optional{content: t}) }

func (e *Evaluator) hasMember(from, key value) value {
	return e.index(from, key, true).then(e.hasValue)
}

func (e *Evaluator) hasValue(t term) value {
	o, ok := t.(optional)
	if !ok {
		return e.unsupported()
	}
	return boolean(formula.Constant(o.content != nil))
}

// member has no choice for the requests in which there is no such member.
func (e *Evaluator) member(t, key term) value {
	name, isName := textOf(key)
	switch t := t.(type) {
	case constant:
		return nil
	case field:
		return e.memberOfField(t.path, key)
	case list:
		return e.itemAt(t, key)
	case parts:
		return e.partAt(t, key)
	case special:
		if isName {
			return t.member(name)
		}
	case record:
		var found value
		for i, known := range t.keys {
			found = append(found, t.members[i].where(e.equal(key, word(known)))...)
		}
		return found
	}
	return e.unsupported()
}

func (e *Evaluator) memberOfField(p *formula.Path, key term) value {
	shape := p.Type.Shape
	if name, ok := textOf(key); ok && shape != podschema.List {
		return e.fieldNamed(p, name)
	}
	if i, ok := intOf(key); ok && i >= 0 && i < math.MaxInt32 {
		if p = e.assume(p, podschema.List); p.Type.Shape == podschema.List {
			return at(p.Index(int(i)))
		}
	}
	if k, ok := key.(position); ok && k.item.Within.Key() == p.Key() {
		return at(k.item)
	}
	if k, ok := key.(field); ok && k.member != nil && k.member.Within.Key() == p.Key() {
		return at(k.member)
	}
	if name, ok := e.textOperand(key); ok && shape == podschema.Map {
		return at(p.Computed(name))
	}
	return e.unsupported()
}

func (e *Evaluator) fieldNamed(p *formula.Path, name string) value {
	if known := e.wellKnown(p, name); known != nil {
		return known
	}
	if p.Type.Shape != podschema.Unknown && !p.Type.IsCollection() {
		return nil
	}
	e.Assumed = e.Assumed || p.Type.Shape == podschema.Unknown && len(p.Names) > 2 // it is taken to be an object
	member := e.inPod(p, name).Field(name)
	e.touched = append(e.touched, member)
	switch member.Type.Presence {
	case schema.Always:
		return sure(field{path: member})
	case schema.OrNull:
		return e.orNull(member)
	case schema.Either:
		return e.refuse(source.Because("a field may be null, which Usher does not tell from absent", source.Hand).About("%s", member))
	}
	return at(member)
}

// recordOf is a map or an object that is written out. It fails if a member does.
func (e *Evaluator) recordOf(x ast.Expr, s *scope) value {
	var r record
	defined := formula.Constant(true)
	add := func(key string, member ast.Expr, optionally bool) {
		if optionally || slices.Contains(r.keys, key) {
			e.unsupported()
		}
		v := e.eval(member, s)
		r.keys, r.members, defined = append(r.keys, key), append(r.members, v), formula.And(defined, v.defined())
	}
	if x.Kind() == ast.StructKind {
		r.name = x.AsStruct().TypeName()
		for _, entry := range x.AsStruct().Fields() {
			add(entry.AsStructField().Name(), entry.AsStructField().Value(), entry.AsStructField().IsOptional())
		}
		return only(defined, r)
	}
	for _, entry := range x.AsMap().Entries() {
		key, ok := e.eval(entry.AsMapEntry().Key(), s).onlyText()
		if !ok {
			return e.unsupported()
		}
		add(key, entry.AsMapEntry().Value(), entry.AsMapEntry().IsOptional())
	}
	return only(defined, r)
}

// get returns a record's member, or the value that always fails.
func (r record) get(key string) value {
	if i := slices.Index(r.keys, key); i >= 0 {
		return r.members[i]
	}
	return nil
}
