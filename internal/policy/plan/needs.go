package plan

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/terms"
)

// NamespaceKind is what $namespace is.
func NamespaceKind() target.Target { return target.Of("v1", "Namespace") }

// Needs lists the other objects that the plan reads, and which of their fields. Namespaced says that some request has a namespace.
func (p *Plan) Needs(namespaced bool) []lookup.Need {
	var needs []lookup.Need
	if fields := p.fieldsRead(func(f *Field) bool { return f.Absolute.Root == fieldpath.Namespace }, 0, 0); len(fields) > 0 && namespaced {
		needs = append(needs, lookup.Need{Kind: NamespaceKind(), OfRequest: true, ByName: true, Fields: fields})
	}
	for _, l := range p.Lookups {
		need := lookup.Need{Kind: l.Kind, OfRequest: !l.IsElsewhere(), ByName: len(l.Name) > 0}
		if l.Namespace != terms.AnyNamespace && !l.Kind.ClusterScoped() {
			need.Namespace = l.Namespace
		}
		if l.Public {
			need.Name = l.Name.With("")
		}
		skip := 1 // the look-up's name, and for a list the step to its items
		if !need.ByName {
			skip, need.Index = 2, l.Index
		}
		need.Fields = p.fieldsRead(func(f *Field) bool { return f.Lookup == l }, skip, 1)
		for _, f := range l.Tested {
			if !f.Entered {
				need.Fields = append(need.Fields, knownPart(f.Absolute.Steps))
			}
		}
		needs = append(needs, need)
	}
	return needs
}

// fieldsRead lists some fields, less their first steps. One with fewer than least
// steps after those reads only that the object is there.
func (p *Plan) fieldsRead(wanted func(*Field) bool, skip, least int) []fieldpath.Path {
	var fields []fieldpath.Path
	for _, f := range p.Fields {
		switch steps := f.Absolute.Steps; {
		case !wanted(f), f.Entered:
		case len(steps) >= skip+least:
			fields = append(fields, knownPart(steps[skip:]))
		case f.Purpose&Copies != 0:
			fields = append(fields, fieldpath.Path{})
		}
	}
	return fields
}

// knownPart cuts a path before a name that depends on the request.
func knownPart(steps []fieldpath.Step) fieldpath.Path {
	if i := slices.IndexFunc(steps, fieldpath.Step.IsComputed); i >= 0 {
		steps = steps[:i]
	}
	return fieldpath.Path{Steps: steps}
}
