package evaluate

import (
	"cmp"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// preparedChecks are a leaf's tests with their references resolved, or the fault of one that is not.
type preparedChecks struct {
	checks []check
	fault  *fault
}

func (p *pass) checks(l *plan.Leaf, at *binding) preparedChecks {
	if !l.Compares {
		return preparedChecks{checks: p.rule.constant[l.Number]}
	}
	return p.memo().checks.get(l, l.TestLevel, at, func() preparedChecks { return prepare(p, at, l) })
}

// prepare needs no pass for constants.
func prepare(p *pass, at *binding, l *plan.Leaf) preparedChecks {
	checks := make([]check, len(l.Tests))
	// An object that lacks the field is not like the request's, however optional that is.
	optional := l.Optional && (l.Role != plan.InLookup || l.Demands || !l.Compares)
	for i := range l.Tests {
		t := test{&l.Tests[i], l.Field, optional}
		if t.OfKeys {
			t.field = &plan.Field{} // a key is text, whatever its value is
		}
		var failure *fault
		switch checks[i], failure = t.prepare(p, at); {
		case failure == nil:
		case failure.absent && failure.root() == fieldpath.Old && l.Demands && !l.Negated && !l.Optional && l.Items == nil && !t.OfKeys:
			checks[i] = absence("must not be set, since " + failure.origin.String() + " is not")
		default:
			return preparedChecks{fault: failure}
		}
	}
	return preparedChecks{checks: checks}
}

// judgeLeaf is [pass.judge] for a leaf. Without why, it stops at the first place that settles it.
func (p *pass) judgeLeaf(l *plan.Leaf, at *binding, why *reasons) truth {
	every := l.Demands
	fail := func(result truth, f func() fault) truth {
		if why != nil {
			why.add(l, f())
		}
		return result
	}
	switch fits := fits(l.Field, at); {
	case every && (!fits || l.ReadsOld && p.call.OldObject == nil && !l.AsksOfEach()):
		return yes // there is nothing to ask of it
	case !fits && l.Items == nil:
		return fail(truthOf(l.Negated), func() fault {
			return fault{site: site{fieldpath.Place{At: at.container, Rest: l.Field.Absolute.Steps}, l.Field}, message: "is no field of such a container"}
		})
	case l.Lacks != nil:
		return fail(unresolved, func() fault {
			return fault{site: site{Place: fieldpath.Place{Rest: l.Lacks.Absolute.Steps}}, demand: "shown", message: "is not part of a " + p.call.Kind.Kind}
		})
	}
	prepared := p.checks(l, at)
	if prepared.fault != nil {
		return fail(withoutValue(l, prepared.fault), func() fault { return p.unjudged(l, at, *prepared.fault) })
	}
	start, failure := p.startOf(l.Field, at)
	if failure != nil {
		return fail(withoutValue(l, failure), func() fault { return *failure })
	}
	if l.Items != nil {
		return p.judgeItems(l, at, start, prepared.checks, why)
	}

	unsettled := truthOf(every)
	result, carried, told := unsettled, false, false
	fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool {
		if place.Value() == nil && l.Merges && place.Obstacle() == patch.Absent {
			return true
		}
		if at.named != nil {
			p.visitsLeft--
		}
		holds, findings := p.judgePlace(l, at, site{place, l.Field}, prepared.checks, why != nil)
		if carried = true; result == unsettled {
			result = holds
		}
		if why == nil {
			return result == unsettled && !p.stopped()
		}
		for _, faults := range findings {
			if told = true; !why.add(l, faults...) || !every {
				return false
			}
		}
		return !p.stopped()
	})
	switch {
	case l.Merges && !carried:
		return yes
	case l.Negated:
		result = yes - result
	}
	if told {
		return result
	}
	return fail(result, func() fault {
		if l.Negated && every {
			return fault{site: site{start, l.Field}, demand: prepared.checks[0].demand, bounded: true, message: "has no such item, but at least one " + opposite(l, prepared.checks)}
		}
		return fault{site: site{start, l.Field}, message: "has no item to test"}
	})
}

// judgePlace reports whether a value passes the tests, whatever a not makes of that. To explain, it gives a finding for the value and one for
// each key. That has a fault for each test that counts against the leaf. Only the first is shown, but an update must make none of them worse.
func (p *pass) judgePlace(l *plan.Leaf, at *binding, s site, checks []check, explain bool) (holds truth, findings [][]fault) {
	if obstacle := misshapen(s); obstacle != nil && l.Demands {
		return unresolved, [][]fault{{*obstacle}}
	}
	var faults []fault
	holds, detailed := yes, explain && !l.Negated
	for i := range checks {
		if l.Tests[i].OfKeys || p.passes(l, &checks[i], s.Value()) {
			continue
		}
		if holds = no; !detailed {
			return no, nil
		}
		faults = append(faults, checks[i].fault(s))
	}
	if faults != nil {
		findings = append(findings, faults)
	}
	if l.Tests[len(checks)-1].OfKeys { // they come last
		for faults := range p.failingKeys(l, s, checks) {
			if holds = no; !detailed {
				return no, nil
			}
			if findings = append(findings, faults); len(findings) > maxViolations+1 {
				break
			}
		}
	}
	if explain && l.Negated && (!l.Demands || !l.Field.Many()) {
		findings = [][]fault{{{site: s, demand: checks[0].demand, wanted: opposite(l, checks), alongWith: checks[0].comparedWith}}}
	}
	for _, faults := range findings {
		if l.Field.Lookup != nil {
			p.explainLookup(l.Field.Lookup, at, &faults[0])
		}
	}
	return holds, findings
}

// passes takes nil for a value that is absent.
func (p *pass) passes(l *plan.Leaf, c *check, value *patch.Document) bool {
	switch {
	case value == nil:
		return c.absentPasses
	case c.passesAcrossLines != nil && strings.Contains(value.Text(), "\n") && p.readsAcrossLines(l):
		return c.passesAcrossLines(value)
	}
	return c.passes(value)
}

// readsAcrossLines reports whether a regex's dot takes a line end. It does where passing counts
// against the request, so that a line end is no way round a rule. For a look-up that depends
// on what the rule makes of the result, so a check tries both.
func (p *pass) readsAcrossLines(l *plan.Leaf) bool {
	if l.Role == plan.InLookup {
		p.lookupMetLines = true
		return p.lookupAcrossLines != l.Inverted
	}
	return (l.Role == plan.InMatch) != l.Inverted
}

func withoutValue(l *plan.Leaf, missing *fault) truth {
	if l.Demands && l.Optional && missing.absent {
		return yes
	}
	return unresolved
}

// unjudged ties the fault of an operand to the leaf's own values: what cannot be judged must not change.
func (p *pass) unjudged(l *plan.Leaf, at *binding, f fault) fault {
	own := p.walk(l.Field, at, func(place fieldpath.Place) bool {
		f.alongWith = append(f.alongWith, place.Value())
		return true
	})
	return *cmp.Or(own, &f)
}

// opposite says what a value must be in order not to pass all checks.
func opposite(l *plan.Leaf, checks []check) string {
	demands := make([]string, len(checks))
	for i, c := range checks {
		if demands[i] = negated(c.wanted()); l.Tests[i].OfKeys {
			demands[i] = "must have a key that " + stated(demands[i])
		}
	}
	return strings.Join(demands, ", or ")
}
