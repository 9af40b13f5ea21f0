package evaluate

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/policy/plan"
)

// A truth is ordered so that allOf is the least of its parts, and anyOf the greatest.
type truth uint8

const (
	no truth = iota
	// unresolved is neither: a value that the condition needs is missing.
	unresolved
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// judge decides a condition. For one that does not hold, a second call with why gathers the faults, and its result says nothing new.
func (p *pass) judge(c *plan.Condition, at *binding, why *reasons) truth {
	if l := c.Leaf; l != nil {
		if why == nil && at.narrowerThan(l.Level) && searches(l.Field) && at.other == nil && !p.overworked() {
			return p.memo().truths.get(l, l.Level, at, func() truth { return p.judgeLeaf(l, at, nil) })
		}
		return p.judgeLeaf(l, at, why)
	}
	if c.AnyOf && why != nil && why.each != nil { // alternatives make one finding
		together := reasons{joiner: " "}
		result := p.judge(c, at, &together)
		why.add(nil, together.faults...)
		return result
	}
	result := truthOf(!c.AnyOf)
	for _, part := range c.Parts {
		holds := p.judge(part, at, nil)
		if holds != yes && why != nil {
			why.ofLeaf = 0
			p.judge(part, at, why)
			if why.joiner = ", and "; c.AnyOf {
				why.joiner = "; or else "
			}
		}
		if c.AnyOf {
			result = max(result, holds)
		} else {
			result = min(result, holds)
		}
		if why == nil && result == truthOf(c.AnyOf) {
			break
		}
	}
	return result
}

// reasons are the faults of a condition that does not hold.
type reasons struct {
	faults []fault
	// joiner comes before the next leaf's first fault, which alone is shown.
	joiner string
	ofLeaf int
	// each, if set, takes the faults of each place at once, and reports whether it wants more.
	each func(...fault) bool
}

// maxCauses bounds the faults that are kept of one leaf within a larger condition.
const maxCauses = 32

// add takes the faults that a leaf, or else a set of alternatives, has at one place. It reports whether more are wanted.
func (r *reasons) add(l *plan.Leaf, faults ...fault) bool {
	if len(faults) == 0 {
		return true
	}
	if l != nil && l.ReadsOld {
		faults[0].demand = "" // it is about this very update, so it cannot be old
	}
	if r.each != nil {
		return r.each(faults...)
	}
	if r.ofLeaf == 0 {
		faults[0].joiner = r.joiner
	} else {
		for i := range faults {
			faults[i].joiner = ""
		}
	}
	if r.ofLeaf += len(faults); r.ofLeaf > maxCauses {
		faults[0].demand = "" // too many to know again
	}
	r.faults = append(r.faults, faults...)
	return r.ofLeaf <= maxCauses
}

// whyNot tells a trace why a condition does not hold.
func (p *pass) whyNot(c *plan.Condition, at *binding) string {
	if p.overworked() {
		return "the object has too many items"
	}
	why, left := reasons{joiner: " "}, p.visitsLeft
	p.visitsLeft = math.MaxInt // a trace must change no verdict
	p.judge(c, at, &why)
	p.visitsLeft = left
	faults := slices.DeleteFunc(why.faults, func(f fault) bool { return f.reported })
	if len(faults) == 0 {
		return "a look-up has no answer"
	}
	field, message := p.word(faults)
	return field + " " + message
}
