package evaluate

import (
	"math"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/patch"
)

// A namedItem is the item that a some or an every has come to.
type namedItem struct {
	value *patch.Document
	level plan.Level
	// visit tells this time from any other at which it was the same item, under another outer one.
	visit int
	outer *namedItem
}

func (n *namedItem) at(level plan.Level) *namedItem {
	for n.level != level {
		n = n.outer
	}
	return n
}

// maxVisits bounds the time that one pass spends within some and every.
const maxVisits = 2_000_000

func (p *pass) overworked() bool { return p.visits > maxVisits }

// A tally counts the items of a some or an every, of which there must be from least to most.
type tally struct {
	least, most    float64
	sure, possible float64
}

func (t *tally) truth() truth {
	switch {
	case t.sure > t.most || t.possible < t.least:
		return no
	case t.sure >= t.least && t.possible <= t.most:
		return yes
	}
	return unresolved
}

// settled reports that no further item can change the truth.
func (t *tally) settled() bool { return t.sure > t.most || t.sure >= t.least && math.IsInf(t.most, 1) }

// judgeItems is [pass.judge] for a some or an every, whose path starts at start, and whose count has these bounds.
func (p *pass) judgeItems(l *plan.Leaf, at *binding, start fieldpath.Place, bounds []check, why *reasons) truth {
	count := tally{most: math.Inf(1)}
	for i, c := range bounds {
		if l.Tests[i].Kind == terms.CountMin {
			count.least = math.Ceil(c.limit)
		} else {
			count.most = math.Floor(c.limit)
		}
	}
	obstacle := p.eachItem(l, at, start, func(inner *binding) bool {
		counts := p.counts(l.Items, inner)
		if counts == yes {
			count.sure++
		}
		if counts != no {
			count.possible++
		}
		return why != nil || !count.settled()
	})
	result := count.truth()
	switch {
	case obstacle != nil:
		result = unresolved
	case l.Merges && count.possible == 0 && !carries(start):
		return yes
	case l.Negated:
		result = yes - result
	}
	if why != nil && result != yes && !p.overworked() {
		p.explainItems(l, at, start, count, bounds[0].demand, why)
	}
	if p.overworked() && at.named == nil {
		return p.refuseOverwork(l, at, start, why)
	}
	return result
}

func carries(start fieldpath.Place) bool {
	return !fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool { return place.Value() == nil })
}

// refuseOverwork makes a finding even in a match, so that a long list is no way round a rule.
func (p *pass) refuseOverwork(l *plan.Leaf, at *binding, start fieldpath.Place, why *reasons) truth {
	f := fault{site: listAt(start, l), message: "has too many items: the some and every of one rule look at 2,000,000 values at most"}
	switch {
	case at.other != nil:
		f.site = site{}
		fallthrough
	case why == nil && l.Role != plan.Required:
		p.report(at, f)
	case why != nil:
		why.add(l, f)
	}
	return unresolved
}

// eachItem binds the items in turn, until visit returns false. It returns the fault of a value of the wrong shape, where that is one.
func (p *pass) eachItem(l *plan.Leaf, at *binding, start fieldpath.Place, visit func(*binding) bool) (obstacle *fault) {
	inner := *at
	inner.named = &namedItem{level: l.Items.Level, outer: at.named}
	fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool {
		if l.Demands && obstacle == nil {
			obstacle = misshapen(site{place, l.Field})
		}
		p.visits++
		if p.check(p.ctx.Err()); p.stopped() || p.overworked() { // one item can take long
			return false
		}
		inner.named.value, inner.named.visit = place.Value(), p.ticks
		return inner.named.value == nil || visit(&inner)
	})
	return obstacle
}

// counts reports whether the item that is bound is one of those which the leaf counts.
func (p *pass) counts(items *plan.Items, at *binding) truth {
	counts := p.judge(items.Where, at, nil)
	if counts != no && items.Require != nil {
		counts = min(counts, yes-p.judge(items.Require, at, nil))
	}
	return counts
}

// explainItems gives the faults of the items that are to blame or, if it is their number, that of the list.
func (p *pass) explainItems(l *plan.Leaf, at *binding, start fieldpath.Place, count tally, demand string, why *reasons) {
	more, told := true, false
	tell := func(faults ...fault) bool {
		told, more = true, more && why.add(l, faults...)
		return more
	}
	own := func(f fault) {
		for _, given := range l.Items.Given {
			_ = p.walk(given, at, func(place fieldpath.Place) bool { // what has no value is the same in any update
				f.alongWith = append(f.alongWith, place.Value())
				return true
			})
		}
		if f.demand = demand; l.Field.Lookup != nil {
			p.explainLookup(l.Field.Lookup, at, &f)
		}
		tell(f)
	}
	wanted := count
	if l.Negated && math.IsInf(count.most, 1) {
		wanted.least, wanted.most = 0, count.least-1
	} else if l.Negated && count.least == 0 {
		wanted.least, wanted.most = count.most+1, math.Inf(1)
	}
	whose := ""
	obstacle := p.eachItem(l, at, start, func(inner *binding) bool {
		switch counts := p.counts(l.Items, inner); {
		case counts == no:
		case l.AsksOfEach() && p.judge(l.Items.Where, inner, nil) == yes:
			p.judge(l.Items.Require, inner, &reasons{each: tell})
		case counts == unresolved && p.judge(l.Items.Where, inner, nil) == unresolved:
			p.judge(l.Items.Where, inner, &reasons{each: tell})
		case counts == unresolved:
			p.judge(l.Items.Require, inner, &reasons{each: tell})
		case wanted.most == 0:
			if whose == "" {
				whose = p.describeItems(l, at)
			}
			own(fault{site: site{fieldpath.Place{At: inner.named.value}, l.Field}, wanted: "must not be an item " + whose})
		}
		return more
	})
	if obstacle != nil {
		tell(*obstacle)
	}
	if !more || told && (count.truth() == unresolved || wanted.most == 0 || obstacle != nil) {
		return
	}
	f := fault{site: listAt(start, l), found: "has no such item", bounded: true}
	if count.sure > 0 {
		f.found = "has " + strings.Replace(items(whole(count.sure)), " ", " such ", 1)
	}
	switch {
	case l.Negated && wanted == count:
		f.wanted = "must have fewer than " + whole(count.least) + " or more than " + items(whole(count.most))
	case count.sure > wanted.most:
		f.wanted, f.excess = "must have at most "+items(whole(wanted.most)), count.sure-wanted.most
	default:
		f.wanted, f.excess = "must have at least "+items(whole(wanted.least)), wanted.least-count.sure
	}
	f.wanted += " " + p.describeItems(l, at)
	own(f)
}

func whole(number float64) string { return strconv.FormatFloat(number, 'f', 0, 64) }

// listAt is the site of the list whose items a path picks.
func listAt(start fieldpath.Place, l *plan.Leaf) site {
	if n := len(start.Rest); n > 0 && start.Rest[n-1].Kind == fieldpath.Every {
		start.Rest = start.Rest[:n-1]
	}
	if !(fieldpath.Path{Steps: start.Rest}).Many() {
		fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool {
			start = place
			return false
		})
	}
	return site{start, l.Field}
}
