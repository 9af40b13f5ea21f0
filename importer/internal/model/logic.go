package model

import (
	"slices"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/terms"
)

// All holds if each condition does.
func All(conditions ...Condition) Condition { return join(allOf, conditions, both) }

// Any holds if one of the conditions does.
func Any(conditions ...Condition) Condition { return join(anyOf, conditions, either) }

// Implies holds unless when does and then does not.
func Implies(when, then Condition) Condition { return Any(Not(when), then) }

// join flattens, folds true and false, drops repeats, and has merge make one leaf of two on the same path.
func join(joint form, conditions []Condition, merge func(a, b Condition) (Condition, bool)) Condition {
	var flat []Condition
	for _, c := range conditions {
		if c.form < leaf && c.form != joint && len(c.parts) == 0 {
			return c
		}
		flat = append(flat, c.partsAs(joint)...)
	}
	var parts []Condition
	onPath := map[string][]int{}
	for _, c := range slice.Distinct(flat, Condition.key) {
		if c.isConstant() && (!c.negated || !c.path.skipsContainers()) {
			path := c.path.String()
			if joint == allOf && slices.ContainsFunc(onPath[path], func(i int) bool { return excludes(parts[i], c) || excludes(c, parts[i]) }) {
				return Truth(false)
			}
			merged := slices.ContainsFunc(onPath[path], func(i int) bool {
				one, ok := merge(parts[i], c)
				if !ok {
					one, ok = merge(c, parts[i])
				}
				if ok {
					parts[i] = one
				}
				return ok
			})
			if merged {
				continue
			}
			onPath[path] = append(onPath[path], len(parts))
		}
		parts = append(parts, c)
	}
	if parts = absorb(joint, parts); len(parts) == 1 {
		return parts[0]
	}
	return Condition{form: joint, parts: parts}
}

// excludes reports that one leaf asks for a field to be absent, and the other fails then.
func excludes(absent, other Condition) bool {
	if !absent.only(terms.Absent) || absent.path.skipsContainers() || absent.path.root == fieldpath.Old { // on CREATE, both pass for $old
		return false
	}
	passes, known := other.whenAbsent()
	return known && !passes
}

// absorb drops a guard that another part makes idle, as in "a is absent, or a.b is absent" and "a is present, and a.b is 1".
func absorb(joint form, parts []Condition) []Condition {
	var implied []Path
	for _, c := range parts {
		if passes, known := c.whenAbsent(); known && passes == (joint == anyOf) && !c.path.skipsContainers() {
			implied = append(implied, c.path)
			if c.form != leaf {
				implied = append(implied, c.path.Items())
			}
		}
	}
	parents := map[string]bool{}
	for _, p := range implied {
		for len(p.steps) > 1 {
			p.steps = p.steps[:len(p.steps)-1]
			parents[p.String()] = !p.has(fieldpath.Select)
		}
	}
	return slices.DeleteFunc(parts, func(c Condition) bool {
		return (joint == anyOf && c.only(terms.Absent) || joint == allOf && c.only(terms.Present)) && parents[c.path.String()]
	})
}

func (p Path) has(kind fieldpath.StepKind) bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.kind == kind })
}

// skipsContainers reports a path from $container that some containers cannot have. A test of it and its opposite can then agree.
func (p Path) skipsContainers() bool {
	least := podview.Ephemeral
	if p.lasting {
		least = podview.Init
	}
	return p.root == fieldpath.Container && len(p.steps) > 0 && !least.CanHave(p.Names()[0])
}

// only reports a leaf that is just one plain test, of one of these kinds.
func (c Condition) only(kinds ...terms.TestKind) bool {
	return c.form == leaf && !c.negated && !c.optional && len(c.tests) == 1 && !c.tests[0].ofKeys && slices.Contains(kinds, c.tests[0].kind)
}

// whenAbsent gives the truth of a leaf, a some or an every whose field is absent, if that is plain to see.
func (c Condition) whenAbsent() (passes, known bool) {
	if c.form > leaf {
		return (c.form == every) != c.negated, len(c.tests) == 0 && len(slices.Collect(c.path.paths())) == 1 && !c.Reads(fieldpath.Old)
	}
	if !c.isConstant() {
		return false, false
	}
	passes = true
	for _, t := range c.tests {
		switch {
		case c.optional || t.ofKeys || slices.Contains([]terms.TestKind{terms.Absent, terms.NoneOf, terms.NotLike, terms.CountMax}, t.kind):
		case t.kind == terms.CountMin:
			n, constant := t.operands[0].Literal()
			if passes = passes && n == "0"; !constant {
				return false, false
			}
		case t.kind == terms.SelectedBy:
			return false, false
		default:
			passes = false
		}
	}
	return passes != c.negated, true
}

// both makes one leaf of two that must hold, if it can with them in this order.
func both(a, b Condition) (Condition, bool) {
	aPasses, aKnown := a.whenAbsent()
	bPasses, bKnown := b.whenAbsent()
	switch {
	case !aKnown || !bKnown || a.negated || b.negated:
		return a, false
	case a.only(terms.Present) && !bPasses:
		return b, true
	case b.only(terms.Present) && (a.optional || !aPasses):
		a.optional = false
		if passes, _ := a.whenAbsent(); !passes {
			return a, true
		}
	case a.optional && !bPasses:
		a.optional = false
	case b.optional && !a.optional && !aPasses:
		return a, false
	}
	a.optional, a.tests = a.optional || b.optional, slices.Clone(a.tests)
	for _, t := range b.tests {
		switch i := slices.IndexFunc(a.tests, t.sameKey); {
		case i < 0:
			a.tests = append(a.tests, t)
		case t.kind == terms.NoneOf || t.kind == terms.NotLike:
			a.tests[i].operands = slice.Distinct(slices.Concat(a.tests[i].operands, t.operands), Value.key)
		default:
			return a, false
		}
	}
	return a, !crosses(a.tests)
}

// crosses reports a floor that is not below a ceiling. In one condition, that may be an error at load.
func crosses(tests []test) bool {
	amount := func(t test) (quantity.Amount, bool) {
		text, _ := t.operands[0].Literal()
		return quantity.Parse(text)
	}
	for _, floor := range tests {
		for _, ceiling := range tests {
			pair := [2]terms.TestKind{floor.kind, ceiling.kind}
			closed := pair == [2]terms.TestKind{terms.Min, terms.Max} || pair == [2]terms.TestKind{terms.CountMin, terms.CountMax}
			if !closed && (floor.kind != terms.Min && floor.kind != terms.Above || ceiling.kind != terms.Max && ceiling.kind != terms.Below) {
				continue
			}
			least, isFloor := amount(floor)
			if most, isCeiling := amount(ceiling); isFloor && isCeiling && (least.Cmp(most) > 0 || least.Cmp(most) == 0 && !closed) {
				return true
			}
		}
	}
	return false
}

func (t test) sameKey(other test) bool { return t.key() == other.key() && t.ofKeys == other.ofKeys }

func (t test) key() string {
	if t.kind == terms.Present || t.kind == terms.Absent {
		return "present"
	}
	return string(t.kind)
}

// either makes one leaf of two alternatives, if it can with them in this order.
func either(a, b Condition) (Condition, bool) {
	optional := a.optional || b.optional
	plainA, plainB := a, b
	plainA.optional, plainB.optional = false, false
	listable := func(c Condition) bool {
		return c.only(terms.OneOf) || c.only(terms.Equals) && !c.tests[0].operands[0].mayBeList()
	}
	switch passes, known := b.whenAbsent(); {
	case a.only(terms.Absent) && known && passes:
		return b, true
	case a.only(terms.Absent) && known && !b.negated && !slices.ContainsFunc(b.tests, test.isPresence):
		b.optional = true
		return b, true
	case listable(plainA) && listable(plainB):
		a = OneOf(a.path, slices.Concat(a.tests[0].operands, b.tests[0].operands)...)
	case a.only(terms.NoneOf) && listable(b):
		return a.allowing(b.tests[0].operands)
	case plainA.only(terms.Like) && plainB.only(terms.Like):
		a = tested(a.path, terms.Like, slice.Distinct(slices.Concat(a.tests[0].operands, b.tests[0].operands), Value.key)...)
	default:
		return a, false
	}
	a.optional = optional
	return a, true
}

// allowing takes values out of a noneOf, if it has them all, and no other spelling of them.
func (c Condition) allowing(values []Value) (Condition, bool) {
	banned := c.tests[0].operands
	rest := slices.DeleteFunc(slices.Clone(banned), func(v Value) bool { return slices.ContainsFunc(values, v.Same) })
	return NoneOf(c.path, rest...), len(rest) > 0 && len(rest)+len(values) == len(banned) && !slices.ContainsFunc(rest, func(v Value) bool {
		text, _ := v.Literal()
		return v.needsLike() || slices.ContainsFunc(values, func(other Value) bool {
			spelled, _ := other.Literal()
			return spelled == text || other.parts != nil && other.needsLike()
		})
	})
}

func (t test) isPresence() bool { return t.key() == "present" }

// Not is false where c is true, true where it is false, and otherwise neither.
func Not(c Condition) Condition {
	switch {
	case c.form == allOf:
		return Any(slice.Map(c.parts, Not)...)
	case c.form == anyOf:
		return All(slice.Map(c.parts, Not)...)
	case c.negated:
		c.negated = false
		return c
	}
	if opposite, ok := c.opposite(); ok {
		return opposite
	}
	c.negated = true
	return c
}

// opposite says the negation without a not, if the format can.
func (c Condition) opposite() (Condition, bool) {
	if c.form != leaf {
		if len(c.tests) > 0 || c.Reads(fieldpath.Old) { // under require, $old reads otherwise than under where
			return c, false
		}
		inverse := Not(c.parts[len(c.parts)-1])
		if c.form == every {
			return someOf(c.item, All(c.parts[0], inverse)), true
		}
		if inverse.form == leaf && !inverse.negated {
			return everyOf(c.item, Truth(true), inverse), true
		}
		return c, false
	}
	if c.path.skipsContainers() || !c.isConstant() && c.Reads(fieldpath.Old) {
		return c, false
	}
	switch operands := c.tests[0].operands; {
	case c.only(terms.Absent) && !c.path.isLimit():
		return tested(c.path, terms.Present), true
	case c.only(terms.Present):
		return Absent(c.path), true
	case c.only(terms.OneOf), c.only(terms.Equals) && !operands[0].mayBeList():
		return NoneOf(c.path, operands...), true
	case c.only(terms.NoneOf):
		return OneOf(c.path, operands...), true
	case c.only(terms.Like):
		return tested(c.path, terms.NotLike, operands...), true
	case c.only(terms.NotLike):
		return tested(c.path, terms.Like, operands...), true
	case c.optional:
		c.optional = false
		return All(Present(c.path), Not(c)), true
	}
	return c, false
}
