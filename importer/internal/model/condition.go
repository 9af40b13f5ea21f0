package model

import (
	"iter"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
)

// A Condition is true, false or, for want of a reference's value, neither. Its zero value is true.
// Each test means what docs/policy/conditions.md says, unless its constructor says otherwise.
// A path that meets a value of the wrong shape is a finding or counts as absent, as the writer's choice has it.
type Condition struct {
	form form
	// parts are those of an allOf or an anyOf, the where of a some, or the where and the require of an every.
	parts []Condition

	negated bool
	// path is the field that is tested, or the list of a some or an every.
	path     Path
	tests    []test
	optional bool
	item     *item
}

type form uint8

const (
	allOf form = iota
	anyOf
	leaf
	every
	some
)

type test struct {
	kind     terms.TestKind
	ofKeys   bool
	operands []Value
}

// Truth is the condition that is always this.
func Truth(holds bool) Condition {
	if holds {
		return Condition{}
	}
	return Condition{form: anyOf}
}

// IsTrue reports whether the condition has been folded to true.
func (c Condition) IsTrue() bool { return c.form == allOf && len(c.parts) == 0 }

// IsFalse reports whether the condition has been folded to false.
func (c Condition) IsFalse() bool { return c.form == anyOf && len(c.parts) == 0 }

func tested(p Path, kind terms.TestKind, operands ...Value) Condition {
	return Condition{form: leaf, path: p, tests: []test{{kind: kind, operands: operands}}}
}

// Absent holds if the field is not there, or null.
func Absent(p Path) Condition { return tested(p, terms.Absent) }

// Present is the opposite of Absent. So it holds for a limit of 0.
func Present(p Path) Condition {
	if p.isLimit() {
		return Not(Absent(p))
	}
	return tested(p, terms.Present)
}

// Optional holds if the field is absent, or else if c does.
func Optional(p Path, c Condition) Condition { return Any(Absent(p), c) }

// Equals does not tell 1 from "1" or, in a field that holds a quantity, 1Gi from 1024Mi.
func Equals(p Path, v Value) Condition { return tested(p, terms.Equals, v) }

// OneOf takes a reference or a parameter that is a list as its items.
func OneOf(p Path, values ...Value) Condition {
	switch values = slice.Distinct(values, Value.key); {
	case len(values) == 0:
		return Truth(false)
	case len(values) == 1 && !values[0].mayBeList():
		return Equals(p, values[0])
	}
	return tested(p, terms.OneOf, values...)
}

// NoneOf holds for an absent field.
func NoneOf(p Path, values ...Value) Condition {
	if len(values) == 0 {
		return Truth(true)
	}
	return tested(p, terms.NoneOf, slice.Distinct(values, Value.key)...)
}

// Contains holds for a list with this item.
func Contains(p Path, v Value) Condition { return tested(p, terms.Contains, v) }

// Min holds for a number or a quantity that is at least v.
func Min(p Path, v Value) Condition { return tested(p, terms.Min, v) }

// Above holds for a number or a quantity that is more than v.
func Above(p Path, v Value) Condition { return tested(p, terms.Above, v) }

// Max holds for a number or a quantity that is at most v. To it, a limit of 0 is 0.
func Max(p Path, v Value) Condition { return ceiling(p, terms.Max, v) }

// Below holds for a number or a quantity that is less than v. To it, a limit of 0 is 0.
func Below(p Path, v Value) Condition { return ceiling(p, terms.Below, v) }

func ceiling(p Path, kind terms.TestKind, v Value) Condition {
	switch {
	case !p.isLimit():
		return tested(p, kind, v)
	case kind == terms.Max:
		return Any(tested(p, kind, v), Equals(p, Int(0)))
	}
	return All(Present(p), Not(Min(p, v))) // a floor takes such a limit at its word
}

// CountMin holds for a list or a map with at least so many items. An absent one has none.
func CountMin(p Path, n Value) Condition { return tested(p, terms.CountMin, n) }

// CountMax holds for a list or a map with at most so many items.
func CountMax(p Path, n Value) Condition { return tested(p, terms.CountMax, n) }

// Selects holds for a label selector that matches these labels.
func Selects(p Path, labels Value) Condition { return tested(p, terms.Selects, labels) }

// SelectedBy holds for a map of labels, or an absent one, that the selector matches.
func SelectedBy(p Path, selector Value) Condition { return tested(p, terms.SelectedBy, selector) }

// Labelled is SelectedBy for a constant selector, as plain tests of each label. A nil selector matches everything.
func Labelled(labels Path, selector *metav1.LabelSelector) Condition {
	if selector == nil {
		return Truth(true)
	}
	var all []Condition
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, Equals(labels.Field(key), Text(selector.MatchLabels[key])))
	}
	for _, term := range selector.MatchExpressions {
		label := labels.Field(term.Key)
		all = append(all, map[metav1.LabelSelectorOperator]Condition{
			metav1.LabelSelectorOpIn: OneOf(label, Texts(term.Values...)...), metav1.LabelSelectorOpNotIn: NoneOf(label, Texts(term.Values...)...),
			metav1.LabelSelectorOpExists: Present(label), metav1.LabelSelectorOpDoesNotExist: Absent(label),
		}[term.Operator])
	}
	return All(all...)
}

// Keys holds if every key of a map passes. It reports false if what passes builds is more than plain tests of the key.
func Keys(p Path, passes func(key Path) Condition) (Condition, bool) {
	key := &item{p.Members(Glob("*"))}
	c := passes(Path{root: fieldpath.Named, item: key})
	switch {
	case c.IsTrue():
		return c, true
	case c.IsFalse():
		return CountMax(p, Int(0)), true
	}
	var all []Condition
	for _, part := range c.conjuncts() {
		if part.form != leaf || part.negated || part.path.item != key || len(part.path.steps) > 0 {
			return Condition{}, false
		}
		for _, t := range part.tests {
			if t.kind == terms.Present {
				continue
			}
			if t.ofKeys || !slices.Contains(keyTests(), t.kind) || mentions(List(t.operands...).paths(), key) {
				return Condition{}, false
			}
			t.ofKeys = true
			all = append(all, Condition{form: leaf, path: p, tests: []test{t}})
		}
	}
	return All(all...), true
}

func keyTests() []terms.TestKind {
	return []terms.TestKind{terms.Equals, terms.OneOf, terms.NoneOf, terms.Like, terms.NotLike, terms.Regex, terms.Min, terms.Max, terms.Above, terms.Below}
}

// conjuncts are the conditions that must all hold.
func (c Condition) conjuncts() []Condition { return c.partsAs(allOf) }

func (c Condition) partsAs(joint form) []Condition {
	if c.form == joint {
		return c.parts
	}
	return []Condition{c}
}

// Paths yields every path that the condition reads, those of its references too.
func (c Condition) Paths() iter.Seq[Path] {
	var all []Path
	if c.form >= leaf {
		all = slices.Collect(c.path.paths())
	}
	for _, t := range c.tests {
		all = slices.AppendSeq(all, List(t.operands...).paths())
	}
	for _, part := range c.parts {
		all = slices.AppendSeq(all, part.Paths())
	}
	return slices.Values(all)
}

// Reads reports whether any path of the condition starts at this root.
func (c Condition) Reads(root fieldpath.Root) bool {
	return slices.ContainsFunc(slices.Collect(c.Paths()), func(p Path) bool { return p.root == root })
}

// isConstant reports a leaf with no reference, which is therefore always true or false.
func (c Condition) isConstant() bool { return c.form == leaf && len(slices.Collect(c.Paths())) == 1 }

func mentions(paths iter.Seq[Path], it *item) bool {
	return slices.ContainsFunc(slices.Collect(paths), func(p Path) bool { return p.item == it })
}
