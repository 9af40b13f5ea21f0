package lower

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/tree"
)

// field adds a mention of a path to the plan.
func (l *lowering) field(p *tree.Path, purpose plan.Purpose) *plan.Field {
	f := &plan.Field{At: p.At, Path: p.Path, Absolute: p.Path, InOther: p.InOther, Purpose: purpose, Shared: l.shared, Containers: podview.AnyContainer}
	l.Fields = append(l.Fields, f)
	if each := l.rule.Each; p.Root == fieldpath.Item && each != nil {
		f.Absolute = fieldpath.Path{Root: each.Root, Steps: slices.Concat(each.Steps, p.Steps)}
	}
	if p.Root == fieldpath.Named {
		list, level := l.listOf(p.Start)
		f.Absolute = fieldpath.Path{Root: list.Absolute.Root, Steps: slices.Concat(list.Absolute.Steps, p.Steps)}
		f.InOther, f.Level, list.Entered = list.InOther, level, true
	}
	// It sees only the look-ups so far, so one that names itself is no circle.
	if i := l.rule.LookupIndex(f.Absolute); i >= 0 && i < len(l.Lookups) {
		f.Lookup, f.Level = l.Lookups[i], max(f.Level, l.Lookups[i].Level)
	}
	switch p.Root {
	case fieldpath.Container:
		f.Level = plan.PerContainer
	case fieldpath.Item:
		f.Level = plan.PerItem
	}
	if f.StartLevel = f.Level; purpose&plan.Writes != 0 {
		purpose = plan.Copies
	}
	for _, computed := range p.Computed {
		name := l.template(computed.Name, purpose)
		f.Computed, f.Level = append(f.Computed, plan.ComputedName{Step: computed.Step, Name: name}), max(f.Level, levelOf(name.References()))
	}
	f.Type = l.typeOf(f)
	return f
}

// LookupIndex returns the position of the look-up that a path starts at, or -1.
func (r *Rule) LookupIndex(p fieldpath.Path) int {
	return slices.IndexFunc(r.Lookups, func(l *tree.Lookup) bool { return p.Root == fieldpath.Lookup && p.HasPrefix(l.As) })
}

func (l *lowering) template(syntax tree.Template, purpose plan.Purpose) plan.Template {
	t := make(plan.Template, len(syntax))
	for i, part := range syntax {
		if t[i].Text = part.Text; part.Reference == nil {
			continue
		}
		r := &plan.Reference{Field: l.field(part.Reference.Path, purpose), Conversions: part.Reference.Conversions}
		if r.Field.Needed = part.Reference.Fallback == nil; !r.Field.Needed {
			r.Fallback = plan.Text(*part.Reference.Fallback)
		}
		t[i].Reference = r
	}
	return t
}

func levelOf(references []*plan.Reference) (level plan.Level) {
	for _, reference := range references {
		level = max(level, reference.Field.Level)
	}
	return level
}
