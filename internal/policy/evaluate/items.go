package evaluate

import (
	"math"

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

// maxVisits bounds the time that one pass spends within some and every, to decide them. To explain
// what fails, it goes over the same items a few times, and so may make that many more.
const (
	maxVisits   = 2_000_000
	maxRevisits = 5 * maxVisits
)

func (p *pass) overworked() bool { return p.visitsLeft < 0 }

// explain gathers the faults of a condition that does not hold. That has a limit of its own, or
// an object would be too large only while it has a fault, and the fault could never be an old one.
func (p *pass) explain(c *plan.Condition, at *binding, why *reasons) {
	swap := func() {
		if !p.overworked() {
			p.visitsLeft, p.revisitsLeft = p.revisitsLeft, p.visitsLeft
		}
	}
	swap()
	p.judge(c, at, why)
	swap()
}

// A tally counts the items of a some or an every, of which there must be from least to most.
type tally struct {
	least, most    float64
	sure, possible float64
}

func tallyFor(l *plan.Leaf, bounds []check) tally {
	t := tally{most: math.Inf(1)}
	for i, c := range bounds {
		if l.Tests[i].Kind == terms.CountMin {
			t.least = math.Ceil(c.limit)
		} else {
			t.most = math.Floor(c.limit)
		}
	}
	return t
}

func (t *tally) add(counts truth) {
	if counts == yes {
		t.sure++
	}
	if counts != no {
		t.possible++
	}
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
func (p *pass) judgeItems(l *plan.Leaf, at *binding, start fieldpath.Place, bounds []check, why *reasons) (result truth) {
	if why == nil {
		result = p.decideItems(l, at, start, tallyFor(l, bounds))
	} else {
		p.explainItems(l, at, start, tallyFor(l, bounds), why)
	}
	if p.overworked() && at.named == nil {
		return p.refuseOverwork(l, at, start, why)
	}
	return result
}

func (p *pass) decideItems(l *plan.Leaf, at *binding, start fieldpath.Place, count tally) truth {
	obstacle := p.eachItem(l, at, start, func(inner *binding) bool {
		counts, _ := p.counts(l.Items, inner)
		count.add(counts)
		return !count.settled()
	})
	switch {
	case obstacle != nil:
		return unresolved
	case l.Merges && count.possible == 0 && !carries(start):
		return yes
	case l.Negated:
		return yes - count.truth()
	}
	return count.truth()
}

func carries(start fieldpath.Place) bool {
	return !fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool { return place.Value() == nil })
}

// eachItem binds the items in turn, until visit returns false. It returns the fault of a value of the wrong shape, where that is one.
func (p *pass) eachItem(l *plan.Leaf, at *binding, start fieldpath.Place, visit func(*binding) bool) (obstacle *fault) {
	inner := *at
	inner.named = &namedItem{level: l.Items.Level, outer: at.named}
	fieldpath.Walk(start.At, start.Rest, func(place fieldpath.Place) bool {
		if l.Demands && obstacle == nil {
			obstacle = misshapen(site{place, l.Field})
		}
		p.visitsLeft--
		if p.check(p.ctx.Err()); p.stopped() || p.overworked() { // one item can take long
			return false
		}
		inner.named.value, inner.named.visit = place.Value(), p.ticks
		return inner.named.value == nil || visit(&inner)
	})
	return obstacle
}

// counts reports whether the item that is bound is one of those which the leaf counts, and whether it passes where.
func (p *pass) counts(items *plan.Items, at *binding) (counts, where truth) {
	if where = p.judge(items.Where, at, nil); where == no || items.Require == nil {
		return where, where
	}
	return min(where, yes-p.judge(items.Require, at, nil)), where
}
