// Package formula is plain logic about a request: a formula is true or false, and never unresolved.
// Every test is false of a field that is absent, which is what lets the guards against CEL's errors be simplified away.
package formula

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/slice"
)

// A Formula has its nots on its tests alone. It is never changed.
type Formula struct {
	// key is the same only for formulas that say the same.
	key string
	// With no test, all parts must hold or, with either, one of them.
	parts  []*Formula
	either bool

	test    *test
	negated bool

	opposite *Formula
}

// Constant is the formula that is always this.
func Constant(holds bool) *Formula { return join(!holds, nil) }

// IsTrue reports whether the formula has been folded to true.
func (f *Formula) IsTrue() bool { return f.test == nil && len(f.parts) == 0 && !f.either }

// IsFalse reports whether the formula has been folded to false.
func (f *Formula) IsFalse() bool { return f.test == nil && len(f.parts) == 0 && f.either }

// Key is equal for formulas that are written alike. Its length is a measure of their size.
func (f *Formula) Key() string { return f.key }

// And holds if all do.
func And(parts ...*Formula) *Formula { return join(false, parts) }

// Or holds if one does.
func Or(parts ...*Formula) *Formula { return join(true, parts) }

func join(either bool, all []*Formula) *Formula {
	var parts []*Formula
	var keys []string
	seen := map[string]bool{}
	for _, f := range all {
		if f.test == nil && f.either != either && len(f.parts) == 0 {
			return f
		}
		for _, part := range f.partsAs(either) {
			if !seen[part.key] {
				seen[part.key], parts, keys = true, append(parts, part), append(keys, part.key)
			}
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	word := "and("
	if either {
		word = "or("
	}
	return &Formula{key: word + strings.Join(keys, ",") + ")", parts: parts, either: either}
}

func (f *Formula) partsAs(either bool) []*Formula {
	if f.test == nil && f.either == either {
		return f.parts
	}
	return []*Formula{f}
}

// Not holds where f does not.
func Not(f *Formula) *Formula {
	if f.opposite == nil {
		if f.test != nil {
			f.opposite = &Formula{key: "!" + f.key, test: f.test, negated: true}
		} else {
			f.opposite = join(!f.either, slice.Map(f.parts, Not))
		}
		f.opposite.opposite = f
	}
	return f.opposite
}

// Implies holds unless when does and then does not.
func Implies(when, then *Formula) *Formula { return Or(Not(when), then) }

// Reads lists the paths whose values, or whose presence, the formula depends on.
func (f *Formula) Reads() (paths []*Path) {
	if t := f.test; t != nil {
		if t.body != nil {
			paths = t.body.Reads()
		}
		if t.kind != some || len(paths) == 0 || t.least > 1 {
			paths = append(paths, t.path)
		}
		return slices.Concat(paths, t.references)
	}
	for _, part := range f.parts {
		paths = append(paths, part.Reads()...)
	}
	return paths
}

// Mentions reports whether any path of the formula starts at this root or item.
func (f *Formula) Mentions(start *Path) bool { return strings.Contains(f.key, start.key) }
