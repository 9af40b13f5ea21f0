package evaluate

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/patch"
)

// explainItems gives the faults of the items that are to blame or, if it is their number, that of the list.
func (p *pass) explainItems(l *plan.Leaf, at *binding, start fieldpath.Place, count tally, why *reasons) {
	more, told := true, false
	tell := func(faults ...fault) bool {
		told, more = true, more && !p.overworked() && why.add(l, faults...)
		return more
	}
	// What is read stands for the item or the list, so that an update may change the rest.
	own := func(f fault, read []*patch.Document) {
		f.demand, f.bounded, f.alongWith = l.Tests[0].Demand, true, slices.Concat(read, p.valuesOf(l.Items.Given, at))
		if l.Field.Lookup != nil {
			p.explainLookup(l.Field.Lookup, at, &f)
		}
		tell(f)
	}
	wanted, whose := count, ""
	if l.Negated {
		wanted = count.opposite()
	}
	obstacle := p.eachItem(l, at, start, func(inner *binding) bool {
		counts, where := p.counts(l.Items, inner)
		switch count.add(counts); {
		case counts == no:
		case where == unresolved:
			p.judge(l.Items.Where, inner, &reasons{each: tell})
		case counts == unresolved || l.AsksOfEach():
			p.judge(l.Items.Require, inner, &reasons{each: tell})
		case wanted.most == 0:
			if whose == "" {
				whose = p.describeItems(l, at)
			}
			own(fault{site: site{fieldpath.Place{At: inner.named.value}, l.Field}, wanted: "must not be an item " + whose}, p.valuesOf(l.Items.Own, inner))
		}
		return more
	})
	if obstacle != nil {
		tell(*obstacle)
	}
	if more && !(told && (count.truth() == unresolved || wanted.most == 0 || obstacle != nil)) {
		own(p.miscount(l, at, start, count.sure, wanted), nil)
	}
}

// opposite has the bounds under not. Those with two ends stay, since their opposite is no range.
func (t *tally) opposite() tally {
	switch {
	case math.IsInf(t.most, 1):
		return tally{most: t.least - 1}
	case t.least == 0:
		return tally{least: t.most + 1, most: math.Inf(1)}
	}
	return *t
}

// miscount is the fault of a list in which the wrong number of items count.
func (p *pass) miscount(l *plan.Leaf, at *binding, start fieldpath.Place, found float64, wanted tally) fault {
	f := fault{site: listAt(start, l)}
	switch {
	case found > wanted.most:
		f.wanted, f.excess = "must have at most "+items(whole(wanted.most)), found-wanted.most
	case found < wanted.least:
		f.wanted, f.excess = "must have at least "+items(whole(wanted.least)), wanted.least-found
	default:
		f.wanted = "must have fewer than " + whole(wanted.least) + " or more than " + items(whole(wanted.most))
	}
	if slices.ContainsFunc(l.References(), func(r *plan.Reference) bool { return p.hides(r.Field, p.resolve(r, at).At) }) {
		f.wanted = "must have another number of items"
	}
	switch f.wanted += " " + p.describeItems(l, at); {
	case p.hides(f.origin, f.At):
		f.message = f.wanted
	case found == 0:
		f.found = "has no such item"
	default:
		f.found = "has " + strings.Replace(items(whole(found)), " ", " such ", 1)
	}
	return f
}

func (p *pass) valuesOf(fields []*plan.Field, at *binding) (values []*patch.Document) {
	for _, field := range fields {
		_ = p.walk(field, at, func(place fieldpath.Place) bool { // what has no value is the same in any update
			values = append(values, place.Value())
			return true
		})
	}
	return values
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
