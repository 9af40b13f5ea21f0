package cel

import (
	"fmt"
	"slices"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/cel/symbolic"
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

type mutation struct {
	expression
	isPatch bool
}

func readMutations(spec *source.Node) (all []mutation) {
	spec.Get("reinvocationPolicy").OneOf("Never", "IfNeeded") // what is converted gives the same result again
	for _, key := range []string{"targetMatchConstraints", "targetMatchConditions"} {
		if node := spec.Get(key).Take(); node != nil && len(node.Content) > 0 {
			spec.Get(key).Refuse(storedObjects())
		}
	}
	for _, item := range spec.Get("mutations").Items() {
		if item.Get("patchType").Required().OneOf("ApplyConfiguration", "JSONPatch") == "JSONPatch" {
			all = append(all, mutation{readExpression(item.Get("jsonPatch", "expression")), true})
		} else {
			all = append(all, mutation{readExpression(item.Get("applyConfiguration", "expression")), false})
		}
	}
	return all
}

// A change is the edits of one rule.
type change struct {
	verb  string
	when  *formula.Formula
	each  *formula.Path
	edits []symbolic.Edit
}

// changes makes one rule of the edits with the same verb and condition.
func (p *pass) changes(s selection) (drafts []draft) {
	if s.applies.IsFalse() || len(p.mutations) == 0 {
		return nil
	}
	at, editor := p.mutations[0].node, p.evaluator.Editor(s.applies)
	if !p.tools.Always(s.sound, s.applies) || p.operation == target.Delete || p.operation == target.Connect {
		p.refuse(at, source.Because("a mutation is run where it or its match conditions fail", source.Mend))
	}
	for _, m := range p.mutations {
		if m.isPatch { // autogen leaves it as it is
			p.refuse(m.node, editor.Patch(m.text))
		} else {
			p.refuse(m.node, editor.Apply(p.autogen(m.text)))
		}
	}
	if p.refusal != nil {
		return nil
	}
	all := p.arranged(p.merged(editor.Edits, s.applies))
	if path := p.entangled(all, s); path != nil {
		p.refuse(at, symbolic.Entangled(path))
	}
	for _, c := range all {
		drafts = append(drafts, p.draftOf(c, s))
	}
	return drafts
}

func keyOf(e symbolic.Edit) string {
	each := ""
	if e.Each != nil {
		each = e.Each.Key()
	}
	return fmt.Sprint(e.Verb, each, e.Path.Key(), e.Value.Key())
}

// merged makes one edit of those that differ only in when they are made.
func (p *pass) merged(edits []symbolic.Edit, applies *formula.Formula) (all []symbolic.Edit) {
	for _, e := range edits {
		e.When = formula.And(applies, e.When)
		if i := slices.IndexFunc(all, func(earlier symbolic.Edit) bool { return keyOf(earlier) == keyOf(e) }); i >= 0 {
			all[i].When = formula.Or(all[i].When, e.When)
		} else {
			all = append(all, e)
		}
	}
	// Usher's verbs make the parents that are missing.
	return slices.DeleteFunc(slices.Clone(all), func(e symbolic.Edit) bool {
		return e.Prepares && slices.ContainsFunc(all, func(later symbolic.Edit) bool {
			return later.Step > e.Step && later.Verb != symbolic.Remove && later.Path.IsUnder(e.Path) && p.tools.Always(later.When, e.When)
		})
	})
}

// arranged picks each edit's verb, and takes out of its condition what that verb sees to.
func (p *pass) arranged(edits []symbolic.Edit) (all []change) {
	for _, e := range edits {
		c := change{verb: "set", each: e.Each, edits: []symbolic.Edit{e}}
		matters := formula.Constant(true)
		switch absent := formula.Not(e.Path.Exists()); {
		case e.Verb == symbolic.Append:
			c.verb, matters = "append", formula.Not(e.Has)
		case e.Verb == symbolic.Remove:
			c.verb, matters = "remove", e.Path.Exists()
		case p.tools.Always(absent, e.When):
			c.verb, matters = "default", absent
		}
		if e.Each != nil {
			matters = formula.And(matters, formula.HasItems(e.Each.Within, 1))
		}
		c.when = p.tools.Shortest(e.When, matters)
		if !c.needsItem() {
			c.each = nil
		}
		if i := slices.IndexFunc(all, func(earlier change) bool { return earlier.key() == c.key() }); i >= 0 {
			all[i].edits = append(all[i].edits, e)
		} else {
			all = append(all, c)
		}
	}
	return all
}

// needsItem reports whether the edit cannot be written with [*].
func (c change) needsItem() bool {
	return c.each != nil && (c.when.Mentions(c.each) || slices.ContainsFunc(c.edits[0].Value.Reads(), func(p *formula.Path) bool { return p.IsUnder(c.each) }))
}

func (c change) key() string {
	if c.each != nil {
		return c.verb + c.when.Key() + c.each.Key()
	}
	return c.verb + c.when.Key()
}

// entangled returns a path by which the result would depend on the order of the rules, or on how often they run.
func (p *pass) entangled(all []change, s selection) *formula.Path {
	for i, c := range all {
		for _, e := range c.edits {
			for j, other := range all {
				read := other.when.Reads()
				if i == j { // its own condition can only switch a rule off, unless another item's edit changes it
					read = slices.DeleteFunc(read, func(p *formula.Path) bool { return c.each == nil || p.IsUnder(c.each) })
				}
				for _, x := range s.exceptions {
					read = append(read, x.where.Reads()...)
				}
				for _, later := range other.edits {
					read = append(read, later.Value.Reads()...)
					if later.Step > e.Step && !e.Prepares && !p.tools.Always(formula.Not(e.When), later.When) {
						read = append(read, later.Path)
					}
				}
				if slices.ContainsFunc(read, e.Path.Overlaps) {
					return e.Path
				}
			}
		}
	}
	return nil
}

func (p *pass) draftOf(c change, s selection) draft {
	items, key := formula.Items{}, c.key()
	var reads []*formula.Path
	for _, e := range c.edits {
		key, reads = key+keyOf(e), slices.Concat(reads, e.Value.Reads(), []*formula.Path{e.Path})
		if c.each != nil {
			items[c.each.Key()] = model.Item()
		} else if e.Each != nil {
			items[e.Each.Key()] = e.Each.Within.Lower(nil).Items()
		}
	}
	return p.draft(s, c.when, items, key, reads, func(r *model.Rule) {
		if c.each != nil {
			r.Each = c.each.Within.Lower(nil)
		}
		var edits []model.Edit
		var removed model.Remove
		for _, e := range c.edits {
			if e.Verb == symbolic.Remove {
				removed = append(removed, e.Path.Lower(items))
			} else {
				edits = append(edits, model.Edit{Path: e.Path.Lower(items), Value: e.Value.Value(items), Key: e.Key})
			}
		}
		r.Verb = map[string]model.Verb{"set": model.Set(edits), "default": model.Default(edits), "append": model.Append(edits), "remove": removed}[c.verb]
	})
}
