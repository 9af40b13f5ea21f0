package plan

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/subresource"
)

// StandsIn reports that a request's object is not the one that the rule is about, but
// stands for a part of it, as a Scale does for its workload's replicas.
func (p *Plan) StandsIn() bool { return p.Door && p.Way.StandIn }

// ShownBy reports whether requests to a subresource tell the field's value.
func (f *Field) ShownBy(s subresource.Subresource) bool {
	switch root := f.Absolute.Root; {
	case !s.StandIn || !f.OfObject(), f.Root == fieldpath.Named: // an item is there if its list is
		return true
	case root == fieldpath.Pod && !s.Merges, root == fieldpath.Container:
		return false
	}
	return s.Shows(f.Absolute)
}

// ChangedBy reports whether a request with a stand-in for the object can change the field.
func (f *Field) ChangedBy(s subresource.Subresource) bool {
	root := f.Absolute.Root
	return f.OfObject() && (root == fieldpath.Object || root == fieldpath.Pod && s.Merges) && s.Keeps(f.Absolute)
}

// FirstUnshown names the first of the fields that a subresource's requests lack, if one is.
func FirstUnshown(fields []*Field, way subresource.Subresource) string {
	if i := slices.IndexFunc(fields, func(f *Field) bool { return !f.ShownBy(way) }); i >= 0 {
		return fields[i].String()
	}
	return ""
}

// BlindOn names something that the selector reads and a subresource's requests lack.
func (s *Selector) BlindOn(way subresource.Subresource) string {
	if way.StandIn && len(s.Labels) > 0 {
		return "labels or annotations"
	}
	return FirstUnshown(Reads(s.Where...), way)
}

// LacksThrough names something without which the rule can judge no request to the subresource.
func (p *Plan) LacksThrough(way subresource.Subresource) string {
	switch blind, required := p.Match.BlindOn(way), p.Required(); {
	case !way.StandIn:
		return ""
	case blind != "":
		return blind
	case p.Each != nil || p.Match.Level() > PerObject:
		return "containers or items to pick"
	case p.Refuses, slices.ContainsFunc(required, func(c *Condition) bool { return p.JudgedThrough(c, way) }):
		return ""
	case required != nil:
		return FirstUnshown(Reads(required...), way)
	}
	return "containers"
}

// JudgedThrough reports whether a required condition has a say on a stand-in for the object:
// some test in it reads a field that the stand-in can change, and none that it lacks.
func (p *Plan) JudgedThrough(c *Condition, way subresource.Subresource) bool {
	changed := func(f *Field) bool { return f.ChangedBy(way) }
	selecting := Reads(p.Match.Where...)
	for _, e := range p.Exceptions {
		if !e.Shared && !way.Merges { // a field that a Binding lacks may still be on its Pod
			selecting = append(selecting, Reads(e.Where...)...)
		}
	}
	if slices.ContainsFunc(selecting, changed) && FirstUnshown(Reads(c), way) == "" {
		return true // the stand-in can bring the object under the rule
	}
	return slices.ContainsFunc(Leaves(c), func(l *Leaf) bool {
		lacked := func(f *Field) bool { return !f.ShownBy(way) && (f != l.Field || !changed(f)) }
		return l.Immutable && !way.Merges && l.Field.Is("spec") || // all that a Scale's spec has is its object's too
			slices.ContainsFunc(l.Reads, changed) && !slices.ContainsFunc(l.Reads, lacked)
	})
}
