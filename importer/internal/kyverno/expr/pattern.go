package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/text/yamldoc"
)

// An Anchor is what stands before the brackets around a pattern's key.
type Anchor string

// The anchors. A key with no brackets is Plain.
const (
	Plain       Anchor = "none"
	Conditional Anchor = ""
	Global      Anchor = "<"
	IfPresent   Anchor = "="
	Forbidden   Anchor = "X"
	Existence   Anchor = "^"
	IfAbsent    Anchor = "+"
)

// AnchorOf takes a key apart.
func AnchorOf(key string) (Anchor, string) {
	sign, rest, _ := strings.Cut(strings.TrimSpace(key), "(")
	if name, closed := strings.CutSuffix(rest, ")"); closed && name != "" && slices.Contains([]Anchor{Conditional, Global, IfPresent, Forbidden, Existence, IfAbsent}, Anchor(sign)) {
		return Anchor(sign), name
	}
	return Plain, key
}

// HasAnchor reports whether one of the anchors is on a key below the node.
func HasAnchor(node *source.Node, anchors ...Anchor) bool {
	if node.IsList() {
		return slices.ContainsFunc(node.Items(), func(item *source.Node) bool { return HasAnchor(item, anchors...) })
	}
	if node.IsMap() {
		for key, member := range node.Entries() {
			if anchor, _ := AnchorOf(key); slices.Contains(anchors, anchor) || HasAnchor(member, anchors...) {
				return true
			}
		}
	}
	return false
}

// An outcome is what a pattern makes of a value. It passes, is skipped, or fails.
type outcome struct {
	// holds is that it does not fail.
	holds, skips model.Condition
	// halts is a skip by a global anchor that no list or other anchor has taken up. It overrides the failures of the anchors beside it.
	halts model.Condition
}

func plainly(holds model.Condition) outcome {
	return outcome{holds, model.Truth(false), model.Truth(false)}
}

func (o outcome) passes() model.Condition { return model.All(o.holds, model.Not(o.skips)) }

// before ends at the first outcome, unless that passes.
func (o outcome) before(next outcome) outcome {
	return outcome{
		holds: model.Any(o.skips, model.All(o.holds, next.holds)),
		skips: model.Any(o.skips, model.All(o.holds, next.skips)),
		halts: model.Any(o.halts, model.All(o.passes(), next.halts)),
	}
}

// Pattern holds where the object, or the item of a foreach, does not fail the pattern.
func (s Scope) Pattern(pattern *source.Node) model.Condition {
	if s.request.IgnoresErrors && mayErr(pattern, false) {
		s.At(pattern).refuse("under failurePolicy Ignore, the verdict depends on whether Kyverno calls a failure an error", pattern.Path())
	}
	return s.match(s.patterned(), pattern).holds
}

// AnyPattern holds where one pattern passes, or all are skipped.
func (s Scope) AnyPattern(patterns *source.Node) model.Condition {
	var passes, skips []model.Condition
	for _, pattern := range patterns.Items() {
		o := s.match(s.patterned(), pattern)
		passes, skips = append(passes, o.passes()), append(skips, o.skips)
	}
	return model.Any(append(passes, model.All(skips...))...)
}

// mayErr reports an anchor whose key may be missing everywhere while something else fails. Kyverno then reports an error.
func mayErr(node *source.Node, branched bool) bool {
	if node.IsList() {
		return slices.ContainsFunc(node.Items(), func(item *source.Node) bool { return mayErr(item, true) })
	}
	if node.IsMap() {
		for key, member := range node.Entries() {
			anchor, name := AnchorOf(key)
			if anchor == Existence && name != "containers" || anchor == Conditional && branched && name != "name" && name != "image" ||
				mayErr(member, branched || anchor == IfPresent) {
				return true
			}
		}
	}
	return false
}

func (s Scope) patterned() field {
	if f, ok := s.element.(field); ok {
		return f
	}
	if s.element != nil {
		s.unsupported("a pattern on a computed map")
	}
	return s.subject()
}

// match takes a field that may be absent.
func (s Scope) match(f field, pattern *source.Node) outcome {
	const deepest = 5 // lists within a pattern: each is gone through twice
	if s = s.At(pattern); s.lists > deepest {
		s.refuse("the rule has too many cases to convert", pattern.Path())
	}
	if s.exhausted() {
		return plainly(model.Truth(true))
	}
	there, absent := f, model.Truth(false)
	if there.absent = nil; f.absent != nil {
		absent = model.Absent(f.path)
	}
	var o outcome
	switch form := f.form(); {
	case pattern.IsMap():
		o = s.matchMap(there, pattern)
		absent = model.Any(absent, model.Truth(!form.in(mapForm, unknownForm)))
	case pattern.IsList():
		o = s.matchList(there, pattern)
		absent = model.Any(absent, model.Truth(!form.in(listForm, unknownForm)))
	default:
		return plainly(s.matchScalar(f, pattern))
	}
	present := model.Not(absent)
	return outcome{model.All(present, o.holds), model.All(present, o.skips), model.All(present, o.halts)}
}

// matchScalar asks the pattern of each item of a list.
func (s Scope) matchScalar(f field, pattern *source.Node) model.Condition {
	passes := func(test func(value term) model.Condition) model.Condition {
		return only(f).lenient().shaped().passes(func(value term) model.Condition {
			if items, ok := value.(list); ok {
				return s.every(items, test)
			}
			return test(value)
		})
	}
	if pattern.Tag() != yamldoc.Str {
		constant := s.data(pattern)[0].is
		return passes(func(value term) model.Condition { return s.scalarPattern(value, constant) })
	}
	return s.substitute(pattern.Text(), func(marked string, s Scope) Value {
		return Value{{is: null{}, when: passes(func(value term) model.Condition {
			if whole := unmark(marked, s.inserted); !isJoined(whole) {
				return s.scalarPattern(value, whole)
			}
			return s.textPattern(value, marked)
		})}}
	}).passes(anything)
}

func (s Scope) matchList(f field, pattern *source.Node) outcome {
	items := pattern.Items()
	if len(items) == 0 || items[0].IsList() {
		s.refuse("a pattern has an empty list, or a list of lists", pattern.Path())
		return plainly(model.Truth(true))
	}
	s.lists++
	for _, ignored := range items[1:] { // Kyverno reads only the first
		ignored.Take()
	}
	every := func(part func(outcome) model.Condition) model.Condition {
		return model.Every(f.path, func(item model.Path) model.Condition { return model.Simplify(part(s.match(f.itemAt(item), items[0]))) })
	}
	maySkip := false
	o := plainly(every(func(o outcome) model.Condition {
		maySkip = !model.Simplify(o.skips).IsFalse()
		return o.holds
	}))
	if maySkip {
		o.skips = model.All(model.CountMin(f.path, model.Int(1)), every(func(o outcome) model.Condition { return o.skips }))
	}
	return o
}

// A demand is one key of a pattern.
type demand struct {
	key, name string
	anchor    Anchor
	pattern   *source.Node
}

// matchMap takes the conditions first, then the other anchors, and then the plain keys. A skip ends it, so their order matters.
func (s Scope) matchMap(f field, pattern *source.Node) outcome {
	var anchored, first, last []demand
	for key, member := range pattern.Entries() {
		d := demand{key: s.Key(key), pattern: member}
		switch d.anchor, d.name = AnchorOf(key); {
		case d.anchor == IfAbsent:
			member.Refuse(source.Invalid("%s is an anchor of patches", member.Path()))
		case f.shape.isLabels() && member.Tag() != yamldoc.Str:
			member.Refuse(source.Because("Kyverno passes over the pattern of a label or an annotation that is not text",
				"to have it enforced, put it in quotes; otherwise take it out; then import again"))
		case d.anchor != Plain && d.anchor != Global:
			anchored = append(anchored, d)
		case d.anchor == Global || HasAnchor(member, Conditional, Global, IfPresent, Forbidden, Existence):
			first = append(first, d)
		default:
			last = append(last, d)
		}
	}
	if HasAnchor(pattern, Conditional, Global) { // otherwise the author's order reads better
		slices.SortFunc(anchored, func(a, b demand) int { return cmp.Compare(a.key, b.key) })
		slices.SortFunc(first, func(a, b demand) int { return cmp.Compare(b.key, a.key) })
	}
	o := s.matchAnchors(f, anchored)
	for _, d := range slices.Concat(first, last) {
		o = s.within(o.before(s.matchKey(f, d)))
	}
	return o
}

// matchAnchors skips if a condition is not met, or if every other anchor is skipped.
func (s Scope) matchAnchors(f field, anchors []demand) outcome {
	o, allSkip := plainly(model.Truth(true)), model.Truth(len(anchors) > 0)
	for _, d := range anchors {
		one := s.matchKey(f, d)
		o, allSkip = s.within(o.before(outcome{one.holds, one.halts, one.halts})), model.All(allSkip, one.skips)
	}
	return outcome{o.holds, model.Any(o.skips, allSkip), model.Truth(false)}
}

func (s Scope) matchKey(f field, d demand) outcome {
	if s = s.At(d.pattern); HasWildcard(d.name) {
		return s.matchKeys(f, d)
	}
	member := f.member(d.name)
	if s.request.AsPod && len(f.shape.trail) == 0 && d.name != "spec" && d.name != "metadata" {
		s.refuse("a pattern for Pods has a key that the templates of their controllers lack", d.name)
	}
	present := model.Truth(true)
	if member.absent != nil {
		present = model.Present(member.path)
	}
	if d.anchor == Plain {
		if d.pattern.Tag() == yamldoc.Str && d.pattern.Text() == "*" {
			return plainly(present)
		}
		return s.match(member, d.pattern)
	}
	member.absent = nil
	return s.matchAnchor(member, present, d)
}

func (s Scope) matchAnchor(member field, present model.Condition, d demand) outcome {
	switch d.anchor {
	case Forbidden:
		d.pattern.Take()
		return plainly(model.Not(present))
	case Existence:
		s.lists++
		return plainly(model.Implies(present, model.All(slice.Map(d.pattern.Items(), func(wanted *source.Node) model.Condition {
			if !wanted.IsMap() {
				wanted.Refuse(source.Invalid("%s must be a mapping", wanted.Path()))
			}
			return model.Some(member.path, func(item model.Path) model.Condition { return s.match(member.itemAt(item), wanted).passes() })
		})...)))
	}
	o := s.match(member, d.pattern)
	if d.anchor == IfPresent {
		return outcome{model.Implies(present, o.holds), model.All(present, o.skips), model.All(present, o.halts)}
	}
	unmet := model.Not(model.All(present, o.passes()))
	if d.anchor == Global {
		unmet = model.All(present, model.Not(o.passes()))
	}
	return outcome{model.Truth(true), unmet, unmet}
}

// matchKeys is for a label or an annotation with a wildcard in its key. Of the keys that fit, Kyverno
// tests one by chance. So each must pass here, and one is enough to meet a condition.
func (s Scope) matchKeys(f field, d demand) outcome {
	if !f.shape.isLabels() || strings.Contains(d.name, "?") || d.anchor == Existence || d.anchor == Global {
		s.refuse("a pattern has a wildcard in a key that the importer does not convert", d.key)
	}
	members := f.path.Members(model.Glob(d.name))
	passes := func(member model.Path) model.Condition {
		return s.matchScalar(field{path: member, shape: f.shape.member("*")}, d.pattern)
	}
	keys, _ := model.Keys(f.path, func(key model.Path) model.Condition { return model.Not(model.Like(key, model.Glob(d.name))) })
	switch d.anchor {
	case Forbidden:
		d.pattern.Take()
		return plainly(keys)
	case IfPresent:
		return plainly(model.Every(members, passes))
	case Conditional:
		unmet := model.Not(model.Some(members, passes))
		return outcome{model.Truth(true), unmet, unmet}
	}
	none := field{shape: f.shape.member("*"), path: f.path.Field(d.name), absent: null{}}
	return plainly(model.All(model.Any(model.Not(keys), model.SimplifyGiven(model.Absent(none.path), s.matchScalar(none, d.pattern))), model.Every(members, passes)))
}
