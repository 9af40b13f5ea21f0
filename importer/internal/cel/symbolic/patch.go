package symbolic

import (
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/importer/internal/cel/formula"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/podschema"
)

// Patch works out a list of JSON patches.
func (e *Editor) Patch(expression string) error {
	return e.mutation(expression, func(t term) {
		l, ok := t.(list)
		if !ok {
			e.cannot()
		}
		e.items(l, e.patch)
	})
}

func (e *Editor) patch(t term) {
	r, _ := t.(record)
	if e.step++; r.name != "JSONPatch" || slices.ContainsFunc(r.keys, func(key string) bool { return key != "op" && key != "path" && key != "value" }) {
		e.cannot()
		return
	}
	e.choices(r.get("op"), func(op term) {
		name, _ := textOf(op)
		e.choices(r.get("path"), func(pointer term) {
			parent, p, atEnd := e.follow(pointer)
			switch {
			case p == nil, name != "add" && name != "replace" && name != "remove", name != "remove" && r.get("value") == nil, atEnd && name != "add":
				e.cannot()
			case name == "add" && !atEnd:
				e.need(e.exists(parent))
			default:
				e.need(e.exists(p))
			}
			if name == "remove" && e.refusal == nil {
				e.add(Edit{Verb: Remove, Path: p})
				return
			}
			e.choices(r.get("value"), func(t term) {
				if atEnd {
					e.appendNew(p, t)
				} else {
					e.put(p, t)
				}
			})
		})
	})
	e.need(formula.And(r.get("op").defined(), r.get("path").defined()))
}

// exists counts what earlier patches have made.
func (e *Editor) exists(p *formula.Path) *formula.Formula {
	all := []*formula.Formula{p.Exists()}
	for _, earlier := range e.Edits {
		if earlier.Verb != Remove && earlier.Path.IsUnder(p) {
			all = append(all, earlier.When)
		}
	}
	return formula.Or(all...)
}

// follow reads a JSON pointer. The only index that it takes is that of the current item, on the way to a field.
func (e *Editor) follow(pointer term) (parent, p *formula.Path, atEnd bool) {
	const here = "\x00"
	pieces := []term{pointer}
	if j, ok := pointer.(joined); ok {
		pieces = j.pieces
	}
	var written string
	for _, piece := range pieces {
		s, isText := textOf(piece)
		if i, ok := piece.(position); ok && e.each != nil && i.item.Key() == e.each.Key() {
			s = here
		} else if !isText || strings.Contains(s, here) {
			return nil, nil, false
		}
		written += s
	}
	tokens := strings.Split(written, "/")
	if len(tokens) < 2 || tokens[0] != "" {
		return nil, nil, false
	}
	p = e.roots.object
	for i, token := range tokens[1:] {
		_, err := strconv.Atoi(token)
		switch isList, last := p.Type.Shape == podschema.List, i == len(tokens)-2; {
		case isList && token == "-" && last:
			return parent, p, true
		case isList && token == here && !last && e.each.Within.Key() == p.Key():
			parent, p = p, e.each
		case isList, strings.Contains(token, here), p.Type.Shape == podschema.Unknown && (err == nil || token == "-"):
			return nil, nil, false
		default:
			parent, p = p, e.down(p, strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
		}
	}
	return parent, p, false
}

// put takes a new field apart, so that its edits are those that another branch makes where the field is there.
func (e *Editor) put(p *formula.Path, t term) {
	r, isRecord := t.(record)
	l, _ := t.(list)
	items, _ := l.items()
	switch isNew := e.isSure(formula.Not(e.exists(p))); {
	case isNew && isRecord && len(r.keys) == 0:
		e.add(Edit{Path: p, Value: formula.Map(nil, nil), Prepares: true})
	case isNew && isRecord:
		for i, key := range r.keys {
			e.choices(r.members[i], func(member term) { e.put(e.down(p, key), member) })
		}
	case isNew && len(items) == 1 && isText(items[0]) || isNew && len(items) == 1 && slices.Contains([]string{"name", "mountPath"}, p.Type.MergeKey):
		e.appendNew(p, items[0])
	default:
		e.set(p, t)
	}
}

// appendNew is exact only if the list cannot have the item, since a patch would add it again.
func (e *Editor) appendNew(p *formula.Path, t term) {
	key, has := e.holding(p, t)
	if e.refusal == nil && !e.isSure(formula.Not(has)) {
		e.refuse(source.Because("a patch adds an item even if the list has it, which Usher's append does not", "if that is not meant, have the expression test for the item; otherwise "+source.Hand).About("%s", p))
	}
	e.written(t, func(v formula.Operand) { e.add(Edit{Verb: Append, Path: p, Value: v, Key: key, Has: has}) })
}
