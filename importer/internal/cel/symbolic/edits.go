package symbolic

import (
	"slices"

	"github.com/google/cel-go/common/types"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/schema"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

// A Verb is what an edit does.
type Verb uint8

// Append adds an item, unless the list has it already.
const (
	Set Verb = iota
	Append
	Remove
)

// An Edit is one change that a mutation makes to some requests.
type Edit struct {
	When *formula.Formula
	// Each, if set, is an item. The edit is made for all in turn.
	Each  *formula.Path
	Verb  Verb
	Path  *formula.Path
	Value formula.Operand
	// For Append, Key identifies the item if it is no scalar, and Has holds where the list has it.
	Key string
	Has *formula.Formula
	// Step counts the patches. Those of one step do not depend on each other's order.
	Step int
	// Prepares says that the edit only makes an empty map, for later ones to write into.
	Prepares bool
}

// An Editor works out the mutations of a policy, one after the other.
type Editor struct {
	*Evaluator
	Edits []Edit
	// given holds for all requests that are mutated.
	given *formula.Formula
	// when and each are those of the patch that is being read.
	when *formula.Formula
	each *formula.Path
	step int
}

// Editor starts on the requests of which the formula holds.
func (e *Evaluator) Editor(given *formula.Formula) *Editor {
	return &Editor{Evaluator: e, given: given, when: formula.Constant(true)}
}

// mutation refuses an expression that reads what an earlier one has written, since it is worked out for the object as that was sent.
func (e *Editor) mutation(expression string, visit func(term)) error {
	earlier := e.Edits
	clear(e.known)
	e.touched = nil
	v := e.run(expression, scope{variables: len(e.variables)})
	e.need(v.defined())
	e.choices(v, visit)
	for _, edit := range earlier {
		for _, p := range e.touched {
			stays := p.Type.Shape == podschema.List || p.Type.Presence == schema.Always // whatever is written within it
			if p.Overlaps(edit.Path) && (!stays || len(edit.Path.Names) <= len(p.Names)) {
				e.refuse(Entangled(edit.Path))
			}
		}
	}
	return e.finish()
}

// Entangled is the refusal of a mutation whose result depends on when a field is read.
func Entangled(p *formula.Path) *source.Refusal {
	return source.Because("a mutation reads what it also writes, and Usher runs its rules again until nothing changes", source.Hand).About("%s", p)
}

func (e *Editor) isSure(f *formula.Formula) bool { return e.tools.Always(f, e.given, e.when) }

// need refuses a mutation that fails for some requests, since a rule of Usher's would change those.
func (e *Editor) need(f *formula.Formula) {
	if !e.isSure(f) {
		e.refuse(source.Because("a mutation fails for some objects, as for want of a field", "guard it with has, and import again; or "+source.Hand))
	}
}

func (e *Editor) cannot() {
	e.refuse(source.Because("a mutation makes a change that Usher's verbs cannot make exactly", source.Hand))
}

// where calls visit for the requests of which the formula holds too, if there can be any.
func (e *Editor) where(f *formula.Formula, visit func()) {
	if e.refusal != nil || e.isSure(formula.Not(f)) {
		return
	}
	outer := e.when
	e.when = formula.And(outer, f)
	visit()
	e.when = outer
}

func (e *Editor) choices(v value, visit func(term)) {
	for _, c := range v {
		e.where(c.when, func() { visit(c.term) })
	}
}

// items visits those of a list. Usher has one each, so only one list at a time can be a field.
func (e *Editor) items(l list, visit func(term)) {
	for _, s := range l.segments {
		e.where(s.when, func() {
			switch {
			case s.over == nil:
				e.choices(s.item(nil), visit)
			case e.each != nil || s.over.Type.Shape == podschema.Map:
				e.cannot()
			default:
				e.within(s.over, func(item *formula.Path) {
					e.each = item
					e.where(formula.HasItems(s.over, 1), func() { e.choices(s.item(field{path: item}), visit) })
					e.each = nil
				})
			}
		})
	}
}

func (e *Editor) add(edit Edit) {
	if edit.When, edit.Each, edit.Step = e.when, e.each, e.step; len(e.Edits) > maxSegments {
		e.refuse(TooLarge())
	}
	if e.each != nil && !edit.Path.IsUnder(e.each) {
		e.cannot()
	}
	e.Edits = append(e.Edits, edit)
}

// set writes a whole value.
func (e *Editor) set(p *formula.Path, t term) {
	if f, ok := t.(field); ok && f.path.Key() == p.Key() {
		return
	}
	e.written(t, func(v formula.Operand) { e.add(Edit{Path: p, Value: v}) })
}

// written visits each value that the term can come to.
func (e *Editor) written(t term, visit func(formula.Operand)) {
	var keys []string
	var members []value
	switch t := t.(type) {
	case record:
		keys, members = t.keys, t.members
	case list:
		for _, s := range t.segments {
			if s.over != nil || !e.isSure(s.when) {
				e.cannot()
				return
			}
			members = append(members, s.item(nil))
			e.need(members[len(members)-1].defined())
		}
	default:
		visit(e.scalar(t))
		return
	}
	var from func(done []formula.Operand)
	from = func(done []formula.Operand) {
		switch _, isList := t.(list); {
		case len(done) < len(members):
			e.choices(members[len(done)], func(member term) {
				e.written(member, func(v formula.Operand) { from(append(slices.Clip(done), v)) })
			})
		case isList:
			visit(formula.List(done...))
		default:
			visit(formula.Map(keys, done))
		}
	}
	from(nil)
}

func (e *Editor) scalar(t term) formula.Operand {
	if f, ok := t.(field); ok && f.path.Type.Shape != podschema.String {
		return formula.Copy(f.path)
	}
	if c, ok := t.(constant); ok && c.value != types.NullValue {
		return c.operand()
	}
	v, ok := e.textOperand(t)
	if !ok {
		e.cannot()
		return formula.Text("")
	}
	return v
}

// holding says where a list has an item like this one: an equal text or, with a key, one of the same name.
func (e *Editor) holding(p *formula.Path, item term) (key string, has *formula.Formula) {
	sought := sure(item)
	if r, ok := item.(record); ok {
		key = p.Type.MergeKey
		sought = r.get(key)
	}
	name, ok := sought.onlyText()
	if !ok || !slices.Contains([]string{"", "name", "mountPath"}, key) {
		e.cannot()
	}
	e.within(p, func(each *formula.Path) {
		named := each
		if key != "" {
			named = each.Field(key)
		}
		has = formula.Some(1, each, formula.OneOf(named, formula.Text(name)))
	})
	return key, has
}

// down goes to a member, which in a Pod or a template may be a step to $pod.
func (e *Editor) down(p *formula.Path, name string) *formula.Path {
	return e.inPod(p, name).Field(name)
}
