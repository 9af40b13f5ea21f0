package convert

import (
	"maps"
	"slices"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// Input is what the converters work from.
type Input struct {
	Kinds *Kinds
	// given are to be converted. The others are only there to be referred to.
	given, others []*source.Object
	taken         map[*source.Object]bool
}

// NewInput takes the objects to convert, and those of --objects.
func NewInput(given, others []*source.Object) *Input {
	return &Input{Kinds: kindsOf(slices.Concat(given, others)), given: given, others: others, taken: map[*source.Object]bool{}}
}

// Take returns the objects to convert that a source answers for, and no other has taken.
// A policy that no source takes is reported as left out.
func (in *Input) Take(wanted func(*source.Object) bool) (objects []*source.Object) {
	for _, o := range in.given {
		if !in.taken[o] && wanted(o) {
			in.taken[o], objects = true, append(objects, o)
		}
	}
	return objects
}

// Find returns the objects of a kind, such as parameters, among all that were read.
func (in *Input) Find(group, kind string) []*source.Object {
	return slices.DeleteFunc(slices.Concat(in.given, in.others), func(o *source.Object) bool { return !o.Is(group, kind) })
}

// For returns the input as one policy sees it, with the kinds that it spells out and those that the tests beside it show.
// Other policies do not get those, since two groups may have a kind of one name.
func (in *Input) For(policy *source.Object, spelled ...target.Target) *Input {
	own, kinds := *in, *in.Kinds
	own.Kinds, kinds.policy, kinds.custom, kinds.cluster = &kinds, policy, slices.Clip(kinds.custom), maps.Clone(kinds.cluster)
	for _, t := range spelled {
		kinds.learn(t)
	}
	return &own
}
