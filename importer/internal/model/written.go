package model

import (
	"iter"
	"regexp"
	"slices"
)

// Key is the same for rules that are written alike.
func (r Rule) Key() string {
	w := newWriter()
	return fingerprint(w.rule(r)) + fingerprint(mapping(w.values...))
}

// Key is the same for selectors that are written alike.
func (s Selector) Key() string { return fingerprint(newWriter().selector(s)) }

// IsForPods reports a pod rule, which reads a workload's template and needs no kinds.
func (r Rule) IsForPods() bool {
	_, standard := r.Verb.(PodSecurity)
	return standard || r.mentions("$pod") || r.mentions("$container")
}

// mentions reports whether a path of the rule starts so.
func (r Rule) mentions(start string) bool {
	if r.Advice = ""; r.Verb == nil {
		r.Verb = Deny{}
	}
	return regexp.MustCompile(regexp.QuoteMeta(start) + `[^-\w]`).MatchString(r.Key())
}

// Paths yields those of the references in the edit.
func (e Edit) Paths() iter.Seq[Path] {
	return slices.Values(slices.AppendSeq(slices.Collect(e.Path.paths())[1:], e.Value.paths()))
}

// ReadsOthers reports a rule that reads other objects than the request's.
func (r Rule) ReadsOthers() bool { return len(r.Lookups) > 0 || r.mentions("$namespace") }

// Same reports whether two values are written alike.
func (v Value) Same(other Value) bool { return v.key() == other.key() }
