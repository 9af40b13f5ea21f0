package lint

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/quantity"
	"github.com/usher/usher/internal/policy/lower"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/text/yamlform"
)

// Check reports what keeps a rule from running, and returns whether it can.
func Check(lowered *lower.Rule, report *yamlform.Report) bool {
	r, failures := reading(lowered, report), report.Failures()
	for _, f := range r.General.Fields {
		r.checkField(f)
	}
	for _, leaf := range r.General.Leaves {
		if r.checkBounds(leaf); leaf.Immutable && !slices.Contains(r.General.Frozen, leaf.Field) {
			r.Fail(leaf.At, `immutable cannot stand within anyOf, not or every: put [*] in its path, write equals: "${{ $old.PATH }}", or move the alternative to except`)
		}
	}
	r.checkLookups()
	for _, p := range r.plans() {
		for _, edit := range p.Edits {
			r.checkEdit(edit)
		}
	}
	return report.Failures() == failures
}

func (r rule) checkField(f *plan.Field) {
	root := f.Absolute.Root
	switch start := (fieldpath.Path{Root: root}); {
	case f.Root == fieldpath.Item && r.Each == nil:
		r.Fail(f.At, "$item needs an each in its rule, with the path of a list")
	case f == r.General.Each && f.Level == plan.PerItem:
		r.Fail(f.At, "$item needs an each in its rule, and cannot be a part of that: start the path elsewhere")
	case f.Purpose&plan.Writes != 0 && (!f.OfObject() || root == fieldpath.Old):
		r.Fail(f.At, "%s can be read but not changed", start)
	case f.Purpose&plan.Writes != 0 && len(f.Absolute.Steps) == 0:
		r.Fail(f.At, "name a field of %s to change", f.Path)
	case f.Purpose&plan.Freezes != 0 && (!f.OfObject() || root == fieldpath.Old):
		r.Fail(f.At, "immutable compares the object with the old one, so its path cannot start at %s", start)
	}
}

func (r rule) checkBounds(leaf *plan.Leaf) {
	bound := func(kind terms.TestKind) (quantity.Amount, bool) {
		if i := slices.IndexFunc(leaf.Tests, func(t plan.Test) bool { return t.Kind == kind && !t.OfKeys }); i >= 0 {
			return quantity.Of(leaf.Tests[i].Operands[0].Document)
		}
		return quantity.Amount{}, false
	}
	for _, pair := range [...]struct {
		low, high terms.TestKind
		mayMeet   bool
	}{{terms.Min, terms.Max, true}, {terms.CountMin, terms.CountMax, true}, {terms.Above, terms.Below, false}, {terms.Min, terms.Below, false}, {terms.Above, terms.Max, false}} {
		low, hasLow := bound(pair.low)
		high, hasHigh := bound(pair.high)
		switch {
		case !hasLow || !hasHigh:
		case low.Cmp(high) > 0 && pair.mayMeet:
			r.Fail(leaf.At, "%s is above %s, so nothing can pass", pair.low, pair.high)
		case low.Cmp(high) >= 0 && !pair.mayMeet:
			r.Fail(leaf.At, "%s and %s leave no value between them, so nothing can pass", pair.low, pair.high)
		}
	}
}

func (r rule) checkEdit(edit plan.Edit) {
	to := edit.Field
	if shape := to.Schema.Shape(); edit.Operation == terms.Append && shape != podschema.List && shape != podschema.Unknown {
		r.Warn(to.At, "wrong-shape", "%s is %s, so nothing can be appended to it: use set or default", to.Path, shape)
	}
	if edit.Operation != terms.Set {
		return
	}
	for _, slot := range edit.Value.Slots {
		for _, reference := range slot.Text.References() {
			// ${{ x | "y" }} alone, written to x, gives the same the second time.
			if isSame(reference.Field, to) && (slot.Text.Whole() == nil || len(slot.Steps) > 0 && reference.Gives() == terms.AsValue || grows(reference.Conversions)) {
				r.Fail(edit.At, "%s is built from itself, so it would grow each time the object is reviewed: build it from another field", to.Path)
			}
		}
	}
}

// grows reports whether text gets longer each time that it is converted, as far as a few samples show.
func grows(all terms.Conversions) bool {
	samples := []string{"a"}
	for _, c := range all {
		samples = append(samples, c.Text)
	}
	const enough = 1 << 12
	convert := func(text string) string {
		for _, c := range all {
			text = c.OfText(text[:min(len(text), enough)])
		}
		return text
	}
	return slices.ContainsFunc(samples, func(text string) bool {
		once := convert(text)
		return len(once) >= enough || len(convert(once)) > len(once)
	})
}

// isSame reports whether two paths lead to one field, however they are spelled.
func isSame(a, b *plan.Field) bool {
	if a.InPod != nil && b.InPod != nil && a.Absolute.Root != fieldpath.Old && b.Absolute.Root != fieldpath.Old {
		return fieldpath.Path{Steps: a.InPod}.String() == fieldpath.Path{Steps: b.InPod}.String()
	}
	return a.Absolute.String() == b.Absolute.String()
}
