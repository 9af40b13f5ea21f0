package analyse

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
)

// metadataDoors returns the subresources that can write the metadata that a check reads, or
// that a mutation writes. A custom kind's status cannot.
func (r *Rule) metadataDoors() []dispatch.WatchedDoor {
	var doors []dispatch.WatchedDoor
	for _, t := range r.knownKinds() {
		if t.Subresource != "" || !t.Operations.Has(target.Update) {
			continue
		}
		labels, annotations, fields := r.keysRead(t, "labels"), r.keysRead(t, "annotations"), metadataIn(r.Uses, t)
		if writes := r.usesAs(Writes); r.Mutates {
			labels, annotations, fields = sortedSet(keysIn(writes, t, "labels")), sortedSet(keysIn(writes, t, "annotations")), metadataIn(writes, t)
		}
		for _, way := range metadataWriters(t) {
			door := dispatch.WatchedDoor{Target: way, Labels: labels, Annotations: annotations, Fields: fields}
			if r.names(way) || r.Mutates && subresource.Of(way).StandIn {
				continue
			}
			if subresource.Of(door.Target).StandIn {
				door.Labels, door.Annotations, door.Fields = r.keysJudged(door.Target, "labels"), r.keysJudged(door.Target, "annotations"), nil
			}
			if door.Watches() {
				doors = append(doors, door)
			}
		}
	}
	return doors
}

func metadataWriters(t target.Target) (ways []target.Target) {
	for _, name := range [...]string{"status", "finalize", "approval", "binding"} {
		if t.HasSubresource(name) {
			ways = append(ways, t.Sub(name))
		}
	}
	if isPod(t) {
		binding := target.Of("v1", "Binding") // the older way to bind
		binding.Operations = target.Create
		ways = append(ways, binding)
	}
	return ways
}

// keysRead lists the keys of the object's own labels or annotations that the rule reads.
func (r *Rule) keysRead(t target.Target, field string) []string {
	var keys []string
	selectors := []tree.Selector{r.Match}
	for _, e := range r.Exceptions {
		selectors = append(selectors, e.Selector)
	}
	for _, s := range selectors {
		pairs := s.Labels
		if field == "annotations" {
			pairs = s.Annotations
		}
		for _, pair := range pairs {
			if !r.AboutPods || isPod(t) { // a pod rule reads a workload's template
				keys = append(keys, pair.Key)
			}
		}
	}
	if selector := r.Policy.ObjectSelector; selector != nil && field == "labels" {
		keys = slices.AppendSeq(keys, maps.Keys(selector.MatchLabels))
		for _, term := range selector.MatchExpressions {
			keys = append(keys, term.Key)
		}
	}
	return sortedSet(append(keys, keysIn(r.Uses, t, field)...))
}

// keysJudged lists the keys on which the rule has a say when it sees only those that a
// request carries. A scheduler's own topology labels must pass, or no Pod would start.
func (r *Rule) keysJudged(door target.Target, field string) []string {
	require, ok := r.Verb.(*tree.Require)
	if !ok || r.cannotJudgeThrough(door) != "" {
		return nil
	}
	var keys []string
	for _, c := range tree.Conjuncts(require.Conditions) {
		if r.JudgedThrough(c, subresource.Of(door)) {
			keys = append(keys, keysIn(r.usesIn(c), podview.Targets()[0], field)...)
		}
	}
	return slices.DeleteFunc(sortedSet(keys), func(key string) bool { return key == "*" || strings.HasPrefix(key, "topology.kubernetes.io/") })
}

// metadataIn lists the other fields of the object's own metadata that are used, and that a subresource can write.
func metadataIn(uses []Use, t target.Target) (paths [][]string) {
	for _, field := range [...]string{"finalizers", "generateName", "ownerReferences"} {
		if slices.ContainsFunc(uses, func(u Use) bool { return u.inOwnMetadata(t, field) }) {
			paths = append(paths, []string{"metadata", field})
		}
	}
	return paths
}

// inOwnMetadata reports whether, in a request for the kind, the use is of this field of the object's metadata.
func (u Use) inOwnMetadata(t target.Target, field string) bool {
	root := u.Absolute.Root
	own := root == fieldpath.Object || root == fieldpath.Pod && t.Is("", "Pod") || root == fieldpath.Namespace && t.Is("", "Namespace")
	return own && !u.InOther && covers(u.Absolute.Steps, "metadata", field)
}

func keysIn(uses []Use, t target.Target, field string) []string {
	var keys []string
	for _, u := range uses {
		switch steps := u.Absolute.Steps; {
		case !u.inOwnMetadata(t, field):
		case len(steps) < 3 || steps[2].IsComputed():
			keys = append(keys, "*")
		default:
			keys = append(keys, steps[2].Name)
		}
	}
	return keys
}

func sortedSet(keys []string) []string {
	slices.Sort(keys)
	return slices.Compact(keys)
}
