package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// A test is a demand on a field, whose operands may depend on the request.
type test struct {
	*plan.Test
	field    *plan.Field
	optional bool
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

	// limit is the bound of a count.
	limit float64

	demand string
	// comparedWith are the values from which the operand was made. The operand itself may be long, and another for each fault.
	comparedWith []*patch.Document
}

func (t test) prepare(p *pass, at *binding) (check, *fault) {
	var operands []operand
	for _, form := range t.Operands {
		more, unresolved := p.operands(form, at, t.Kind.TakesList())
		if unresolved != nil {
			return check{}, unresolved
		}
		operands = append(operands, more...)
	}
	c, unusable := t.check(p, at, operands)
	if unusable != "" {
		source := operands[0].source // a constant was checked at load
		if source == nil {
			return c, &fault{demand: t.Demand, message: "the rule's " + string(t.Kind) + " " + unusable}
		}
		return c, &fault{site: source.site, demand: "usable value", wanted: unusable + ", since the rule uses it in " + string(t.Kind)}
	}
	c.demand, c.absentPasses = t.Demand, c.absentPasses || t.optional && t.Kind != terms.Present
	if wanted := c.wanted; slices.ContainsFunc(t.Operands, func(o plan.Operand) bool { return o.Text.Whole() != nil }) {
		c.wanted = func() string { return wanted() + " (from " + t.sources() + ")" }
	}
	// A list that only rules out, or only allows, may change without making a value that fails it any worse.
	if !t.Kind.TakesList() && len(operands) > 0 {
		for _, piece := range operands[0].text {
			if piece.from != nil {
				c.comparedWith = append(c.comparedWith, piece.from.Value())
			}
		}
	}
	return c, nil
}

// sources names what the test refers to.
func (t test) sources() string {
	var all []string
	for _, operand := range t.Operands {
		if whole := operand.Text.Whole(); whole != nil {
			all = append(all, whole.Field.String())
		}
	}
	return strings.Join(all, ", ")
}

// check returns what an operand must be, if the test cannot use the one that it got.
func (t test) check(p *pass, at *binding, operands []operand) (c check, unusable string) {
	switch t.Kind {
	case terms.Present:
		return t.presence(), ""
	case terms.Absent:
		return absence("must not be set"), ""
	case terms.Equals, terms.OneOf, terms.NoneOf, terms.Contains:
		return t.equality(operands), ""
	case terms.Regex:
		return matchesRegex(operands[0])
	case terms.Like, terms.NotLike:
		return t.likeness(p, at, operands), ""
	case terms.Min, terms.Max, terms.Above, terms.Below:
		return t.bound(operands[0])
	case terms.CountMin, terms.CountMax:
		return t.count(operands[0])
	case terms.Selects:
		return selects(operands[0])
	case terms.SelectedBy:
		return selectedBy(operands[0])
	}
	panic(fmt.Sprintf("evaluate: the test %s has no case here", t.Kind))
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
