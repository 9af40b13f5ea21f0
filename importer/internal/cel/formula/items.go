package formula

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/text/wildcard"
)

// Some holds if body does of at least so many items of a list, or values of a map.
func Some(least int, item *Path, body *Formula) *Formula {
	t := test{kind: some, path: item.Within, least: least, item: item}
	if item.Within.Type.Shape == podschema.Map {
		t.operands = []Operand{Anything()}
	}
	return t.with(body)
}

func (t test) with(body *Formula) *Formula {
	everyItem := t.operands == nil || t.operands[0].key == Anything().key
	switch t.body = body; {
	case t.least < 1:
		return Constant(true)
	case body.IsFalse():
		return body
	case everyItem && !body.Mentions(t.item):
		return And(HasItems(t.path, t.least), body)
	}
	return tested(t)
}

const (
	maxWays = 32
	// maxSpared bounds the keys that are spared from a pattern, since each doubles the result.
	maxSpared = 3
)

// SomeMember is [Some] for a map, where body may also test [KeyOf] the item. Named gives body for the member with a constant key.
// It reports false if the format cannot say that.
func SomeMember(least int, item *Path, body *Formula, named func(key string) *Formula) (*Formula, bool) {
	key := KeyOf(item)
	ways := waysOf(body, key)
	if len(ways) > maxWays || len(ways) > 1 && least > 1 {
		return nil, false
	}
	var all []*Formula
	for _, way := range ways {
		var passed, failed, rest []*Formula
		for _, f := range way {
			switch {
			case !f.Mentions(key):
				rest = append(rest, f)
			case f.test.path.key != key.key || slices.ContainsFunc(f.test.references, func(p *Path) bool { return strings.Contains(p.key, item.key) }):
				return nil, false
			case f.negated:
				failed = append(failed, Not(f))
			default:
				passed = append(passed, f)
			}
		}
		f, ok := members{least, item, passed, failed, And(rest...)}.formula(named)
		if !ok {
			return nil, false
		}
		all = append(all, f)
	}
	return Or(all...), true
}

// waysOf lists the sets of formulas of which one must hold as a whole. Only tests among them mention the key.
func waysOf(f *Formula, key *Path) (ways [][]*Formula) {
	if f.test != nil || !f.Mentions(key) {
		return [][]*Formula{{f}}
	}
	if !f.either {
		ways = [][]*Formula{nil}
	}
	for _, part := range f.parts {
		more := waysOf(part, key)
		if f.either {
			ways = append(ways, more...)
			continue
		}
		var longer [][]*Formula
		for _, way := range ways {
			longer = append(longer, slice.Map(more, func(rest []*Formula) []*Formula { return slices.Concat(way, rest) })...)
		}
		if ways = longer; len(ways) > maxWays {
			break
		}
	}
	return ways
}

// members are those of a map whose keys pass some tests and fail others, and of which the rest holds.
type members struct {
	least          int
	item           *Path
	passed, failed []*Formula
	rest           *Formula
}

func (m members) formula(named func(key string) *Formula) (*Formula, bool) {
	within := m.item.Within
	if i := slices.IndexFunc(m.passed, func(f *Formula) bool { return f.test.isFixed() }); i >= 0 && m.least == 1 {
		return Or(slice.Map(m.passed[i].test.operands, func(key Operand) *Formula { return And(within.Field(key.text).exists, named(key.text)) })...), true
	}
	if len(m.passed)+len(m.failed) == 0 {
		return Some(m.least, m.item, m.rest), true
	}
	byKeyAlone := !m.rest.Mentions(m.item) && m.least == 1
	if byKeyAlone {
		body := And(And(m.passed...), Not(Or(m.failed...)))
		f := tested(test{kind: someKey, path: within, item: KeyOf(m.item), body: body})
		if _, ok := (lowering{items: Items{}}).everyKey(f.test); ok {
			return And(f, m.rest), true
		}
	}
	if len(m.passed) != 1 || m.passed[0].test.kind != like || !m.passed[0].test.operands[0].wild {
		return nil, false
	}
	pattern := m.passed[0].test.operands[0]
	fitting := test{kind: some, path: within, operands: []Operand{pattern}, least: m.least, item: m.item}
	if len(m.failed) == 0 {
		return fitting.with(m.rest), true
	}
	if !byKeyAlone || pattern.glob == "" || slices.ContainsFunc(m.failed, func(f *Formula) bool { return !f.test.isFixed() }) {
		return nil, false
	}
	// Some key fits that is not spared, if more keys fit than there are spared ones.
	var spared []string
	for _, f := range m.failed {
		for _, key := range f.test.operands {
			if wildcard.Parse(pattern.glob).Matches(key.text) && !slices.Contains(spared, key.text) {
				spared = append(spared, key.text)
			}
		}
	}
	if len(spared) > maxSpared {
		return nil, false
	}
	all := []*Formula{m.rest}
	for subset := range 1 << len(spared) {
		var there []*Formula
		for i, key := range spared {
			if subset>>i&1 == 1 {
				there = append(there, within.Field(key).exists)
			}
		}
		fitting.least = len(there) + 1
		all = append(all, Implies(And(there...), fitting.with(Constant(true))))
	}
	return And(all...), true
}

// isFixed reports a test for some texts that are known.
func (t *test) isFixed() bool {
	return t.kind == oneOf && !slices.ContainsFunc(t.operands, func(o Operand) bool { return !o.fixed })
}

// everyKey is the opposite of a someKey.
func (l lowering) everyKey(t *test) (model.Condition, bool) {
	return model.Keys(t.path.lower(l.items), func(key model.Path) model.Condition {
		inner := l.with(t.item, key)
		inner.ofKey = true
		return inner.lower(Not(t.body))
	})
}
