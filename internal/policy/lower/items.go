package lower

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
)

// A namedItem is what $NAME stands for within a some or an every.
type namedItem struct {
	name string
	list *plan.Field
}

// listOf returns the field that picks the item of this name, and the level of what reads that item.
func (l *lowering) listOf(name string) (*plan.Field, plan.Level) {
	i := len(l.named) - 1
	for l.named[i].name != name { // the parser has seen that there is one
		i--
	}
	return l.named[i].list, plan.PerItem + 1 + plan.Level(i)
}

// items completes the leaf of a some or an every, whose fields start at the position given.
func (l conditions) items(leaf *plan.Leaf, syntax *tree.Items, first int) {
	l.named = append(l.named, namedItem{syntax.As, leaf.Field})
	items := &plan.Items{Level: plan.PerItem + plan.Level(len(l.named))}

	// Under a ceiling, an item that counts takes the object further from passing.
	l.demands, l.inverted = false, leaf.Inverted != slices.ContainsFunc(leaf.Tests, func(t plan.Test) bool { return t.Kind == terms.CountMax })
	items.Where = l.join(syntax.Where, false, false)
	selecting := l.readSince(first)
	if syntax.Require != nil {
		l.demands, l.inverted = true, leaf.Inverted
		items.Require = l.join(syntax.Require, false, false)
	}
	l.named = l.named[:len(l.named)-1]

	own := l.Fields[first:]
	for _, f := range own[1:] {
		switch ofItem := f.Root == fieldpath.Named || f.Root == fieldpath.Item; {
		case f.StartLevel == items.Level:
			items.Own = append(items.Own, holder(f, items.Level+1))
		case f.Level < items.Level && !f.Many(), ofItem && f.StartLevel < items.Level:
			items.Given = append(items.Given, holder(f, items.Level))
		}
	}
	leaf.Items, leaf.Level, leaf.Reads = items, levelOutside(own, items.Level), l.readSince(first)
	leaf.ReadsOld = readsOld(selecting) || !leaf.AsksOfEach() && readsOld(leaf.Reads) // or each condition of require says so for itself
}

// holder is the one value that holds all to which the field can lead, with no item at hand from the level unbound on.
func holder(f *plan.Field, unbound plan.Level) *plan.Field {
	n := slices.IndexFunc(f.Steps, func(s fieldpath.Step) bool {
		return s.Kind == fieldpath.Every || s.Kind == fieldpath.Matching || s.IsComputed() && f.Level >= unbound
	})
	if n < 0 {
		return f
	}
	cut := *f
	cut.Steps, cut.Computed = f.Steps[:n], slices.DeleteFunc(slices.Clone(f.Computed), func(c plan.ComputedName) bool { return c.Step >= n })
	return &cut
}

// levelOutside is the narrowest level at which one of the fields starts, of those that are wider than the one given.
func levelOutside(fields []*plan.Field, inner plan.Level) (level plan.Level) {
	for _, f := range fields {
		if f.StartLevel < inner {
			level = max(level, f.StartLevel)
		}
	}
	return level
}
