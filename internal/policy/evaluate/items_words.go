package evaluate

import (
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
)

// describeItems says which items a some or an every counts, as in "whose port is 53".
func (p *pass) describeItems(l *plan.Leaf, at *binding) string {
	return cut(p.clauseOfItems(l, at, l.Items.Level), 400)
}

// clauseOfItems has no item at hand at the level unbound, or at any that is narrower.
func (p *pass) clauseOfItems(l *plan.Leaf, at *binding, unbound plan.Level) string {
	d := describer{p, at, l.Items.Level, unbound}
	clauses := d.parts(l.Items.Where, false)
	if l.Items.Require != nil {
		clauses = append(clauses, strings.Join(d.parts(l.Items.Require, true), " or "))
	}
	return strings.Join(clauses, " and ")
}

// A describer puts conditions into words about the item of one level.
type describer struct {
	*pass
	at            *binding
	item, unbound plan.Level
}

// parts words each part of the condition or, with not, its opposite.
func (d describer) parts(c *plan.Condition, not bool) (all []string) {
	for _, part := range c.Parts {
		switch {
		case part.Leaf != nil:
			all = append(all, d.leaf(part.Leaf, not != part.Leaf.Negated))
		case part.AnyOf != not:
			all = append(all, "("+strings.Join(d.parts(part, not), " or ")+")")
		default:
			all = append(all, "("+strings.Join(d.parts(part, not), " and ")+")")
		}
	}
	return all
}

func (d describer) leaf(l *plan.Leaf, not bool) string {
	subject := "for which " + l.Field.String()
	switch own := (fieldpath.Path{Steps: l.Field.Steps}); {
	case l.Field.Root != fieldpath.Named || l.Field.StartLevel != d.item:
	case len(own.Steps) == 0:
		subject = "that"
	default:
		subject = "whose " + own.String()
	}
	var checks []check
	if l.TestLevel < d.unbound {
		checks = d.checks(l, d.at).checks
	}
	demands, joiner := make([]string, len(l.Tests)), " and "
	for i := range l.Tests {
		t := &l.Tests[i]
		wanted := "must pass " + string(t.Kind) + " " + (test{Test: t}).sources()
		if checks != nil {
			wanted = checks[i].wanted()
		}
		if t.OfKeys {
			wanted = "must have only keys of which each " + stated(wanted)
		}
		if l.Items != nil {
			wanted += " " + d.clauseOfItems(l, d.at, d.unbound)
		}
		if not {
			wanted, joiner = negated(wanted), " or "
		}
		demands[i] = stated(strings.TrimSpace(wanted))
	}
	return subject + " " + strings.Join(demands, joiner)
}

// negated turns "must be" into "must not be", and back.
func negated(wanted string) string {
	if positive, negative := strings.CutPrefix(wanted, "must not "); negative {
		return "must " + positive
	}
	return "must not " + strings.TrimPrefix(wanted, "must ")
}

// stated turns "must be" into "is", and likewise the other verbs of a demand.
func stated(wanted string) string {
	for _, verb := range [...][2]string{
		{"must be ", "is "}, {"must not be ", "is not "}, {"must have ", "has "}, {"must match ", "matches "}, {"must pass ", "passes "}, {"must not ", "does not "},
	} {
		if rest, found := strings.CutPrefix(wanted, verb[0]); found {
			return verb[1] + rest
		}
	}
	return wanted
}
