package lower

import (
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/yamlform"
)

// A WatchedCase is a door that needs a call only when certain fields change, and the plan for it.
type WatchedCase struct {
	dispatch.WatchedDoor
	Plan *plan.Plan
}

// addMetadataDoors adds the subresources that can write the metadata that a check reads, or
// that a mutation writes. A custom kind's status cannot.
func (r *Rule) addMetadataDoors(c Case, report *yamlform.Report) {
	if c.Subresource != "" || !c.Operations.Has(target.Update) {
		return
	}
	labels, annotations, fields := r.keysRead(c, "labels"), r.keysRead(c, "annotations"), metadataIn(c.Plan.Fields, c.Target)
	if writes := c.Plan.Using(plan.Writes); c.Plan.Mutates {
		labels, annotations, fields = sortedSet(keysIn(writes, c.Target, "labels")), sortedSet(keysIn(writes, c.Target, "annotations")), metadataIn(writes, c.Target)
	}
	for _, to := range metadataWriters(c.Target) {
		door, way := dispatch.WatchedDoor{Target: to, Labels: labels, Annotations: annotations, Fields: fields}, subresource.Of(to)
		if way.StandIn {
			door.Labels, door.Annotations, door.Fields = c.keysJudged(way, "labels"), c.keysJudged(way, "annotations"), nil
		}
		if door.Watches() && !r.Names(to) {
			r.Watched = append(r.Watched, WatchedCase{door, r.planThrough(c, to, report)})
		}
	}
}

func metadataWriters(t target.Target) (ways []target.Target) {
	for _, name := range [...]string{"status", "finalize", "approval", "binding"} {
		if t.HasSubresource(name) {
			ways = append(ways, t.Sub(name))
		}
	}
	if IsPod(t) {
		binding := target.Of("v1", "Binding") // the older way to bind
		binding.Operations = target.Create
		ways = append(ways, binding)
	}
	return ways
}

// keysRead lists the keys of the object's own labels or annotations that the rule reads.
func (r *Rule) keysRead(c Case, field string) []string {
	var keys []string
	asked := c.Plan.Match.Labels
	for _, e := range c.Plan.Exceptions {
		asked = slices.Concat(asked, e.Labels)
	}
	for _, label := range asked {
		if label.Map == field && (!c.Plan.AboutPods || IsPod(c.Target)) { // a pod rule reads a workload's template
			keys = append(keys, label.Key)
		}
	}
	if selector := r.Policy.ObjectSelector; selector != nil && field == "labels" {
		keys = slices.AppendSeq(keys, maps.Keys(selector.MatchLabels))
		for _, term := range selector.MatchExpressions {
			keys = append(keys, term.Key)
		}
	}
	return sortedSet(append(keys, keysIn(c.Plan.Fields, c.Target, field)...))
}

// keysJudged lists the keys on which the rule has a say when it sees only those that a
// request carries. A scheduler's own topology labels must pass, or no Pod would start.
func (c Case) keysJudged(way subresource.Subresource, field string) []string {
	var keys []string
	for _, required := range c.Plan.Required() {
		if c.Plan.LacksThrough(way) == "" && c.Plan.JudgedThrough(required, way) {
			keys = append(keys, keysIn(plan.Reads(required), c.Target, field)...)
		}
	}
	return slices.DeleteFunc(sortedSet(keys), func(key string) bool { return key == "*" || strings.HasPrefix(key, "topology.kubernetes.io/") })
}

// metadataIn lists the other fields of the object's own metadata that are used, and that a subresource can write.
func metadataIn(fields []*plan.Field, t target.Target) (paths [][]string) {
	for _, field := range [...]string{"finalizers", "generateName", "ownerReferences"} {
		if slices.ContainsFunc(fields, func(f *plan.Field) bool { return inOwnMetadata(f, t, field) }) {
			paths = append(paths, []string{"metadata", field})
		}
	}
	return paths
}

// inOwnMetadata reports whether, in a request for the kind, the field is this one of the object's metadata.
func inOwnMetadata(f *plan.Field, t target.Target, field string) bool {
	root := f.Absolute.Root
	own := root == fieldpath.Object || root == fieldpath.Pod && t.Is("", "Pod") || root == fieldpath.Namespace && t.Is("", "Namespace")
	return own && !f.InOther && plan.Covers(f.Absolute.Steps, "metadata", field)
}

func keysIn(fields []*plan.Field, t target.Target, field string) []string {
	var keys []string
	for _, f := range fields {
		switch steps := f.Absolute.Steps; {
		case !inOwnMetadata(f, t, field):
		case len(steps) == 2 && f.Keys != nil:
			keys = append(keys, f.Keys...)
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
