package model

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/terms"
)

// KeysAmong is [Keys] for "a key that fits this pattern is one of these few". The tests of keys
// have no alternatives, so it says that no more members fit the pattern than there are of the few.
func KeysAmong(p Path, passes func(key Path) Condition) (Condition, bool) {
	const most = 3 // there is an alternative for each set of them
	key := Path{root: fieldpath.Named, item: &item{p.Members(Glob("*"))}}
	c := passes(key)
	if c.form != anyOf || len(c.parts) != 2 {
		return c, false
	}
	pattern, few := c.parts[0], c.parts[1]
	if !pattern.only(terms.NotLike) || len(pattern.tests[0].operands) != 1 || !few.only(terms.Equals, terms.OneOf) || !pattern.path.Is(key) || !few.path.Is(key) || c.hasReference() {
		return c, false
	}
	names := slices.DeleteFunc(slices.Clone(few.tests[0].operands), func(name Value) bool {
		text, _ := name.Literal()
		spared, _ := pattern.tests[0].passes(text)
		return spared
	})
	if len(names) > most {
		return c, false
	}
	var alternatives []Condition
	for set := range 1 << len(names) {
		var there []Condition
		for i, name := range names {
			if set>>i&1 == 1 {
				there = append(there, Present(p.Key(name)))
			}
		}
		alternatives = append(alternatives, All(All(there...), AtMost(Int(int64(len(there))), p.Members(pattern.tests[0].operands[0]), func(Path) Condition { return Truth(true) })))
	}
	return Any(alternatives...), true
}
