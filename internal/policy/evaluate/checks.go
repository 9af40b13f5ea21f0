package evaluate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/patch"
)

// A test is a demand on a value, whose operands may depend on the request.
type test struct {
	kind     tree.TestKind
	field    analyse.Field
	operands []operandForm
	level    analyse.Level
	optional bool
	// demand tells the test from the rule's others, and sources names what it refers to.
	demand, sources string
}

// A check is a test with its operands at hand.
type check struct {
	// passes is given a value that is neither absent nor null.
	passes       func(*patch.Document) bool
	absentPasses bool
	// passesAcrossLines, if set, is passes with a regex whose dot takes a line end.
	passesAcrossLines func(*patch.Document) bool
	// wanted is such as "must be at most 8Gi".
	wanted func() string
	// found, if set, can describe a value that fails better than by showing it.
	// wantedOfFound, if set, is a shorter wanted to follow it.
	found         func(*patch.Document) string
	wantedOfFound string
	// excess, if set, says how far from passing a value is. Nearer is no new violation.
	excess func(*patch.Document) (float64, bool)

	demand string
	// comparedWith are the operands that came from the request.
	comparedWith []*patch.Document
}

func (c *compiler) test(syntax tree.Test, of *path, optional bool) *test {
	c.tests++
	t := &test{kind: syntax.Kind, field: of.Field, optional: optional, demand: "test " + strconv.Itoa(c.tests)}
	var sources []string
	for _, operand := range syntax.Operands {
		t.operands, t.level = append(t.operands, c.operandForm(operand)), max(t.level, c.facts.ReferenceLevel(operand.References()))
		if whole := operand.Text.Whole(); whole != nil {
			sources = append(sources, whole.Path.String())
		}
	}
	t.sources = strings.Join(sources, ", ")
	return t
}

func (t *test) prepare(p *pass, at *binding) (check, *fault) {
	var operands []operand
	for _, form := range t.operands {
		more, unresolved := form.resolve(p, at, t.kind.TakesList())
		if unresolved != nil {
			return check{}, unresolved
		}
		operands = append(operands, more...)
	}
	c, unusable := t.check(p, at, operands)
	if unusable != "" {
		source := operands[0].source // a constant was checked at load
		if source == nil {
			return c, &fault{demand: t.demand, message: "the rule's " + string(t.kind) + " " + unusable}
		}
		return c, &fault{site: source.site, demand: "usable value", wanted: unusable + ", since the rule uses it in " + string(t.kind)}
	}
	c.demand, c.absentPasses = t.demand, c.absentPasses || t.optional && t.kind != tree.Present
	if wanted := c.wanted; t.sources != "" {
		c.wanted = func() string { return wanted() + " (from " + t.sources + ")" }
	}
	// A list that only rules out, or only allows, may change without making a value that fails it any worse.
	if !t.kind.TakesList() && len(operands) > 0 && operands[0].source != nil {
		c.comparedWith = []*patch.Document{operands[0].value}
	}
	return c, nil
}

// check returns what an operand must be, if the test cannot use the one that it got.
func (t *test) check(p *pass, at *binding, operands []operand) (c check, unusable string) {
	switch t.kind {
	case tree.Present:
		return t.presence(), ""
	case tree.Absent:
		return absence("must not be set"), ""
	case tree.Equals, tree.OneOf, tree.NoneOf, tree.Contains:
		return t.equality(operands), ""
	case tree.Regex:
		return matchesRegex(operands[0])
	case tree.Like, tree.NotLike:
		return t.likeness(p, at, operands), ""
	case tree.Min, tree.Max, tree.Above, tree.Below:
		return t.bound(operands[0])
	case tree.CountMin, tree.CountMax:
		return t.count(operands[0])
	case tree.Selects:
		return selects(operands[0])
	case tree.SelectedBy:
		return selectedBy(operands[0])
	}
	panic(fmt.Sprintf("evaluate: the test %s has no case here", t.kind))
}

func absence(wanted string) check {
	return check{passes: func(*patch.Document) bool { return false }, absentPasses: true, wanted: says(wanted)}
}

func says(text string) func() string { return func() string { return text } }

func (c *check) fault(s site) fault {
	f := fault{site: s, demand: c.demand, wanted: c.wanted(), alongWith: c.comparedWith}
	if c.found != nil {
		if f.found = c.found(s.Value()); f.found != "" {
			f.wanted = cmp.Or(c.wantedOfFound, f.wanted)
		}
	}
	if c.excess != nil {
		if f.excess, f.bounded = c.excess(s.Value()); f.bounded {
			f.alongWith = nil
		}
	}
	return f
}
