package analyse

import (
	"slices"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamlform"
)

// Readings returns the rule as it reads on each of its kinds, or nil if it reads the same on all.
// One path can be an image or a quantity in one kind and plain text in the next, and naming
// a second kind must not weaken a rule on the first. Kinds that read alike share a *Rule.
// A written value must fit each of them.
func (r *Rule) Readings(report *yamlform.Report) map[review.GroupVersionKind]*Rule {
	if !slices.ContainsFunc(r.Uses, Use.dependsOnKind) {
		return nil
	}
	distinct, byKind := []*Rule{r}, map[review.GroupVersionKind]*Rule{}
	for _, t := range r.knownKinds() {
		reading := r.asOn(t)
		if i := slices.IndexFunc(distinct, reading.readsLike); i >= 0 {
			reading = distinct[i]
		} else {
			reading.Traits, reading.Values = reading.traits(), reading.values(report)
			distinct = append(distinct, reading)
		}
		byKind[review.KindSentFor(t)] = reading
	}
	if len(distinct) == 1 {
		return nil
	}
	return byKind
}

// asOn returns the rule with its paths followed as if it named only this kind.
func (r *Rule) asOn(t target.Target) *Rule {
	syntax, reading := *r.Rule, *r
	syntax.Match.Kinds.Items = []target.Target{t}
	reading.Rule, reading.Uses = &syntax, slices.Clone(r.Uses)
	for i, u := range reading.Uses {
		if u.dependsOnKind() {
			reading.Uses[i].Field = reading.Field(u.Path)
		}
	}
	return &reading
}

func (u Use) dependsOnKind() bool {
	root := u.Absolute.Root
	return !u.InOther && (root == fieldpath.Object || root == fieldpath.Old) && !u.Absolute.HasPrefix("metadata")
}

func (r *Rule) readsLike(other *Rule) bool {
	return slices.EqualFunc(r.Uses, other.Uses, func(a, b Use) bool {
		if a.Purpose&(Writes|Freezes) != 0 && (a.Schema != b.Schema || (a.InPod == nil) != (b.InPod == nil) || len(a.InPod) != len(b.InPod)) {
			return false
		}
		// This is all that a test asks of its field.
		return a.IsImage() == b.IsImage() && a.ZeroIsUnlimited() == b.ZeroIsUnlimited() &&
			isQuantity(a.Schema) == isQuantity(b.Schema) && isQuantity(a.Schema.Item()) == isQuantity(b.Schema.Item())
	})
}

func isQuantity(t podschema.Type) bool { return t.Shape() == podschema.Quantity }
