package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
)

func (c Condition) key() string {
	w := newWriter()
	return fingerprint(w.conditions(c, true)) + fingerprint(mapping(w.values...))
}

// conditions writes a list that must all hold: a require if it demands, or else a where.
func (w *writer) conditions(c Condition, demands bool) *yaml.Node {
	return sequence(w.parts(c, allOf, demands)...)
}

// parts writes c as the items of an allOf or an anyOf.
func (w *writer) parts(c Condition, joint form, demands bool) (nodes []*yaml.Node) {
	if c.form == joint {
		for _, part := range c.parts {
			nodes = append(nodes, w.parts(part, joint, demands)...)
		}
		return nodes
	}
	own := anyOf
	if demands {
		own = allOf
	}
	switch {
	case c.form < leaf:
		return []*yaml.Node{w.joined(c, demands)}
	case c.form > leaf && c.spreads(demands):
		w.names[c.item] = w.path(c.path.items())
		if nodes = w.parts(c.parts[len(c.parts)-1], own, demands); len(nodes) > 1 && own != joint {
			return []*yaml.Node{mapping(entry{own.word(), sequence(nodes...)})}
		}
		return nodes
	}
	node := w.leaf(c)
	if c.negated {
		node = mapping(entry{"not", node})
	}
	return []*yaml.Node{node}
}

func (f form) word() string { return [...]string{"allOf", "anyOf", "path", "every", "some"}[f] }

func (w *writer) joined(c Condition, demands bool) *yaml.Node {
	if c.form == anyOf && len(c.parts) > 1 && !slices.ContainsFunc(c.parts, func(part Condition) bool { return !part.negated || part.form != leaf }) {
		return mapping(entry{"not", mapping(entry{"allOf", sequence(slice.Map(c.parts, w.leaf)...)})})
	}
	return mapping(entry{c.form.word(), sequence(w.parts(c, c.form, demands)...)})
}

// spreads reports whether [*] says the same as this some or every. It means every item under require, and some item
// under where. A test with a reference would be unresolved even if there were no items.
func (c Condition) spreads(demands bool) bool {
	own, body := anyOf, c.parts[len(c.parts)-1]
	if demands {
		own = allOf
	}
	if c.negated || len(c.tests) > 0 || (c.form == every) != demands || c.form == every && !c.parts[0].IsTrue() || c.path.has(fieldpath.Select) {
		return false
	}
	return !slices.ContainsFunc(body.partsAs(own), func(part Condition) bool {
		plain := part.isConstant() && !part.negated || part.form > leaf && part.spreads(demands) && len(slices.Collect(part.path.paths())) == 1
		return !plain || part.path.item != c.item
	})
}

// leaf writes tests, a some or an every, without its not.
func (w *writer) leaf(c Condition) *yaml.Node {
	entries := []entry{{c.form.word(), text(w.path(c.path))}}
	if c.form == leaf {
		if c.path.Many() {
			w.fail("%s is many values, and a test is for one", c.path)
		}
		return flow(mapping(slices.Concat(entries, w.tests(c.tests), []entry{flag("optional", c.optional)})...))
	}
	name := w.itemName(c)
	if name != "it" {
		entries = append(entries, entry{"as", text(name)})
	}
	bounds := w.tests(c.tests)
	w.names[c.item] = "$" + name
	for i, part := range c.parts {
		list := filled(w.conditions(part, i == 1))
		if list != nil && len(list.Content) == 1 && list.Content[0].Style == yaml.FlowStyle {
			flow(list)
		}
		entries = append(entries, entry{[...]string{"where", "require"}[i], list})
	}
	delete(w.names, c.item)
	return mapping(append(entries, bounds...)...)
}

// itemName is "it", unless an inner some or every must refer to the item.
func (w *writer) itemName(c Condition) string {
	if !slices.ContainsFunc(c.parts, func(part Condition) bool { return part.hides(c.item) }) {
		return "it"
	}
	base := "outer"
	if names := c.path.Names(); len(names) > 0 && strings.TrimLeft(strings.ToLower(names[len(names)-1]), "abcdefghijklmnopqrstuvwxyz") == "" {
		base = strings.TrimSuffix(names[len(names)-1], "s")
	}
	if base == "" || base == "it" || base == "values" || slices.Contains(fieldpath.RootNames(), "$"+base) {
		base = strings.TrimSuffix("this-"+base, "-")
	}
	name, taken := base, slices.Collect(maps.Values(w.names))
	for n := 2; slices.Contains(taken, "$"+name); n++ {
		name = base + strconv.Itoa(n)
	}
	return name
}

// hides reports whether the item is read where $it would be another.
func (c Condition) hides(it *item) bool {
	return slices.ContainsFunc(c.parts, func(part Condition) bool {
		return c.form > leaf && mentions(part.Paths(), it) || part.hides(it)
	})
}

func (w *writer) tests(all []test) []entry {
	var entries, count, keys []entry
	for _, t := range all {
		var operand *yaml.Node
		switch {
		case t.isPresence():
			operand = bare(strconv.FormatBool(t.kind == terms.Present))
		case t.kind.TakesList() && (len(t.operands) > 1 || !t.operands[0].mayBeList() || t.operands[0].tag != ""):
			operand = w.value(List(t.operands...))
		default:
			operand = w.value(t.operands[0])
		}
		switch bound, counts := strings.CutPrefix(t.key(), "count."); {
		case t.ofKeys:
			keys = append(keys, entry{t.key(), operand})
		case counts:
			count = append(count, entry{bound, operand})
		default:
			entries = append(entries, entry{t.key(), operand})
		}
	}
	return append(entries, entry{"count", filled(flow(mapping(count...)))}, entry{"keys", filled(flow(mapping(keys...)))})
}
