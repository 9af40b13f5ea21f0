package evaluate

import (
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/analyse"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/patch"
)

// A leaf is a path and tests of what is there.
type leaf struct {
	path     *path
	tests    []*test
	stance   stance
	level    analyse.Level
	negated  bool
	optional bool
	// reads are the fields that it depends on, its own first.
	reads    []analyse.Field
	readsOld bool
	// constant are its checks, if no test has a reference.
	constant []check
}

func (c *compiler) leaf(syntax *tree.Condition, stance stance, negated bool) *leaf {
	l := &leaf{
		path: c.path(syntax.Path), stance: stance, negated: negated, optional: syntax.Optional,
		level: c.facts.ConditionLevel(syntax), reads: c.facts.FieldsIn(syntax),
	}
	l.readsOld = slices.ContainsFunc(l.reads, func(f analyse.Field) bool { return f.Absolute.Root == fieldpath.Old })
	compares := len(syntax.References()) > 0
	// An object that lacks the field is not like the request's, however optional that is.
	absentPasses := l.optional && (stance != finding || !compares)
	for _, t := range syntax.Tests {
		l.tests = append(l.tests, c.test(t, l.path, absentPasses))
	}
	if !compares {
		l.constant = l.prepare(nil, nil).checks
	}
	return l
}

// preparedChecks are a leaf's tests with their references resolved, or the fault of one that is not.
type preparedChecks struct {
	checks []check
	fault  *fault
}

func (l *leaf) checks(p *pass, at *binding) preparedChecks {
	if l.constant != nil {
		return preparedChecks{checks: l.constant}
	}
	level := analyse.PerObject
	for _, t := range l.tests {
		level = max(level, t.level)
	}
	return p.memo().checks.get(l, level, at, func() preparedChecks { return l.prepare(p, at) })
}

func (l *leaf) prepare(p *pass, at *binding) preparedChecks {
	checks := make([]check, len(l.tests))
	for i, t := range l.tests {
		var failure *fault
		switch checks[i], failure = t.prepare(p, at); {
		case failure == nil:
		case failure.absent && failure.root() == fieldpath.Old && l.stance == requiring && !l.negated && !l.optional:
			checks[i] = absence("must not be set, since " + failure.origin.String() + " is not")
		default:
			return preparedChecks{fault: failure}
		}
	}
	return preparedChecks{checks: checks}
}

// fails reports whether a value, which is nil if it is absent, does not pass a check.
func (l *leaf) fails(p *pass, c *check, value *patch.Document) bool {
	switch {
	case value == nil:
		return !c.absentPasses
	case c.passesAcrossLines != nil && strings.Contains(value.Text(), "\n") && l.readsAcrossLines(p):
		return !c.passesAcrossLines(value)
	}
	return !c.passes(value)
}

func (l *leaf) passes(p *pass, checks []check, value *patch.Document) bool {
	for i := range checks {
		if l.fails(p, &checks[i], value) {
			return false
		}
	}
	return true
}

// readsAcrossLines reports whether a regex's dot takes a line end. It does where passing counts
// against the request, so that a line end is no way round a rule. For a look-up that depends
// on what the rule makes of the result, so a check tries both.
func (l *leaf) readsAcrossLines(p *pass) bool {
	if l.stance == finding {
		p.lookupMetLines = true
		return p.lookupAcrossLines != l.negated
	}
	return (l.stance == selecting) != l.negated
}

func (l *leaf) truth(p *pass, at *binding) truth {
	if l.path.searches() && !l.path.InOther && at.narrowerThan(l.level) {
		return p.memo().truths.get(l, l.level, at, func() truth { return l.decide(p, at) })
	}
	return l.decide(p, at)
}

func (l *leaf) decide(p *pass, at *binding) truth {
	switch {
	case l.stance == requiring && (!l.path.fits(at) || l.readsOld && p.call.OldObject == nil):
		return yes // there is nothing to ask of it
	case !l.path.fits(at):
		return truthOf(l.negated)
	case l.hiddenField(p) != nil:
		return unresolved
	}
	prepared := l.checks(p, at)
	if prepared.fault != nil {
		return l.withoutValue(prepared.fault)
	}
	// The walk stops at the first place that settles it.
	every := l.stance == requiring
	result, carried := truthOf(every), false
	failure := p.walk(l.path, at, func(place fieldpath.Place) bool {
		switch value := place.Value(); {
		case every && place.Obstacle() != patch.Absent:
			result = unresolved
		case value != nil || !l.mergesInto(p):
			result, carried = truthOf(l.passes(p, prepared.checks, value)), true
		}
		return result == truthOf(every)
	})
	switch {
	case failure != nil:
		return l.withoutValue(failure)
	case l.mergesInto(p) && !carried:
		return yes
	case l.negated:
		return yes - result
	}
	return result
}

// mergesInto reports that the field keeps its stored value unless the request carries one.
func (l *leaf) mergesInto(p *pass) bool {
	return p.way.Merges && p.way.standsIn() && l.stance == requiring && l.path.ChangedBy(p.way.Subresource)
}

// hiddenField returns a field that the leaf needs, and that a stand-in for the object lacks.
func (l *leaf) hiddenField(p *pass) *analyse.Field {
	if !p.way.standsIn() {
		return nil
	}
	for i := range l.reads {
		if !l.reads[i].ShownBy(p.way.Subresource) && (i > 0 || !l.mergesInto(p)) {
			return &l.reads[i]
		}
	}
	return nil
}

func (l *leaf) withoutValue(missing *fault) truth {
	if l.stance == requiring && l.optional && missing.absent {
		return yes
	}
	return unresolved
}

// faults yields why the leaf does not hold, a place at a time, until yield returns false.
func (l *leaf) faults(p *pass, at *binding, yield func(...fault) bool) {
	start, failure := p.startOf(l.path, at)
	whole := site{start, l.path}
	if field := l.hiddenField(p); field != nil {
		yield(fault{site: site{Place: fieldpath.Place{Rest: field.Absolute.Steps}}, demand: "shown", message: "is not part of a " + p.call.Kind.Kind})
		return
	}
	if l.readsOld {
		anyFaults := yield
		yield = func(faults ...fault) bool {
			faults[0].demand = "" // it is about this very update, so it cannot be old
			return anyFaults(faults...)
		}
	}
	prepared := l.checks(p, at)
	if failure == nil && prepared.fault != nil {
		failure = new(*prepared.fault)
		fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool {
			failure.alongWith = append(failure.alongWith, place.Value()) // what cannot be judged must not change
			return true
		})
	}
	if failure != nil {
		yield(*failure)
		return
	}
	found, every := false, l.stance == requiring
	fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool {
		faults := l.faultsAt(p, at, site{place, l.path}, prepared.checks)
		found = found || faults != nil
		return !p.stopped() && (faults == nil || yield(faults...) && every)
	})
	switch {
	case found:
	case l.negated && every:
		yield(fault{site: whole, demand: prepared.checks[0].demand, bounded: true, message: "has no such item, but at least one " + opposite(prepared.checks)})
	default:
		yield(fault{site: whole, message: "has no item to test"})
	}
}

// faultsAt has a fault for each test that fails. Only the first is shown, but an update must make none of them worse.
func (l *leaf) faultsAt(p *pass, at *binding, s site, checks []check) (faults []fault) {
	value := s.Value()
	switch obstacle := misshapen(s); {
	case obstacle != nil && l.stance == requiring:
		return []fault{*obstacle}
	case value == nil && l.mergesInto(p):
	case !l.negated:
		for i := range checks {
			if l.fails(p, &checks[i], value) {
				faults = append(faults, checks[i].fault(s))
			}
		}
	case l.passes(p, checks, value) && (l.stance != requiring || !l.path.Many()):
		faults = []fault{{site: s, demand: checks[0].demand, wanted: opposite(checks), alongWith: checks[0].comparedWith}}
	}
	if faults != nil && l.path.lookup != nil {
		l.path.lookup.explain(p, at, &faults[0])
	}
	return faults
}

// opposite says what a value must be in order not to pass all checks.
func opposite(checks []check) string {
	demands := make([]string, len(checks))
	for i, c := range checks {
		wanted := strings.TrimPrefix(c.wanted(), "must ")
		if positive, negative := strings.CutPrefix(wanted, "not "); negative {
			demands[i] = "must " + positive
		} else {
			demands[i] = "must not " + wanted
		}
	}
	return strings.Join(demands, ", or ")
}
