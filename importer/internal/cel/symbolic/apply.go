package symbolic

import (
	"slices"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

// Apply works out an apply configuration.
func (e *Editor) Apply(expression string) error {
	e.step++
	return e.mutation(expression, func(t term) { e.merge(e.roots.object, "Object", t) })
}

// merge takes the name that an object must have at this place.
func (e *Editor) merge(p *formula.Path, name string, t term) {
	f, isField := t.(field)
	r, isRecord := t.(record)
	l, isList := t.(list)
	last := p.Names[len(p.Names)-1]
	switch {
	case isField && f.path.Key() == p.Key() && !p.Type.IsCollection():
	case p.Type.IsAtomic() || last == "nodeSelector" || last == "selector", isRecord && r.name != "" && r.name != name:
		e.refuse(source.Because("an apply configuration names a wrong type, or an atomic field, which Kubernetes refuses", source.Mend).About("%s", p))
	case isField && f.path.Key() == p.Key():
	case isRecord:
		for i, key := range r.keys {
			e.choices(r.members[i], func(member term) { e.merge(e.down(p, key), name+"."+key, member) })
		}
		if len(r.keys) == 0 && len(p.Names) > 1 {
			e.where(formula.Not(p.Exists()), func() { e.set(p, r) })
		}
	case isList && p.Type.Shape == podschema.List:
		e.mergeItems(p, name, l)
	case isList, isField && f.path.Type.IsCollection():
		e.cannot()
	default:
		e.set(p, t)
	}
}

// mergeItems takes the list's own items, and one new one. Among several, the order would depend on which of them the list has.
func (e *Editor) mergeItems(p *formula.Path, name string, l list) {
	outer, added, repeats := e.each, formula.Constant(false), false
	e.items(l, func(t term) {
		r, isRecord := t.(record)
		if f, ok := t.(field); e.each != outer {
			repeats = true
			own := field{path: e.each.Field(p.Type.MergeKey)}
			isOwn := ok && f.path.Key() == e.each.Key() || isRecord && e.isSure(r.get(p.Type.MergeKey).holds(func(key term) *formula.Formula { return formula.Constant(same(key, own)) }))
			if !isOwn || e.each.Within.Key() != p.Key() || !hasUniqueNames(p) || !e.isSure(formula.Not(added)) {
				e.cannot()
			}
			e.merge(e.each, name, t)
			return
		}
		if !isRecord || !e.isSure(formula.Not(added)) {
			e.cannot()
			return
		}
		added = formula.Or(added, e.when)
		key, has := e.holding(p, t)
		if repeats { // a name must not occur twice
			e.need(formula.Not(has))
		}
		e.written(t, func(v formula.Operand) { e.add(Edit{Verb: Append, Path: p, Value: v, Key: key, Has: has}) })
		identity, _ := r.get(key).onlyText()
		i := slices.Index(r.keys, key)
		if e.refusal == nil && (r.name != name || !e.isSure(formula.Not(has))) {
			r.keys, r.members = slices.Delete(slices.Clone(r.keys), i, i+1), slices.Delete(slices.Clone(r.members), i, i+1)
			if len(r.keys) > 0 || r.name != name {
				e.merge(p.Select(key, identity), name, r)
			}
		}
	})
}
