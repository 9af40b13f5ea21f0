package lower

import (
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
)

// addFixedDoor adds the updates in which a mutation for CREATE must put back what it wrote.
// Without that, the second apply of a manifest would be refused.
func (r *Rule) addFixedDoor(c Case) {
	updates := func(other Case) bool {
		return other.Is(c.Group, c.Kind) && other.Subresource == "" && other.Operations.Has(target.Update)
	}
	if !c.Plan.Mutates || !c.Stores() || slices.ContainsFunc(r.Known, updates) {
		return
	}
	door := dispatch.WatchedDoor{Target: c.Target}
	door.Operations = target.Update
	for _, steps := range c.Plan.WrittenIn(c.Target) {
		for _, field := range fixed.Of(c.Group, c.Kind) {
			switch written := plan.MemberNames(steps); {
			case len(steps) == 0, field.Spares(steps[len(steps)-1].Name):
			case field.Holds(written):
				door.Fields = append(door.Fields, written)
			case field.Path[0] != "metadata" && plan.Covers(steps, field.Path...):
				door.Fields = append(door.Fields, field.Path)
			}
		}
	}
	if door.Watches() {
		r.Watched = append(r.Watched, WatchedCase{door, c.Plan})
	}
}

// ReadsOwnersOf lists the kinds in which the rule may edit what a controller relies on.
func (r *Rule) ReadsOwnersOf() (kinds []target.Target) {
	if !r.General.Replaces() {
		return nil
	}
	for _, c := range r.Known {
		if c.HasOwnKind() || !slices.ContainsFunc(ownership.Kinds(), func(owned target.Target) bool { return owned.Is(c.Group, c.Kind) }) {
			continue
		}
		if slices.ContainsFunc(ownership.ReliedOn(c.Target), func(path []string) bool { return !slices.Contains(path, "template") && c.writes(path...) }) {
			kinds = append(kinds, c.Target)
		}
	}
	// A ReplicaSet is refused for its selector only if it has no owner.
	if labeller, _ := r.PodLabeller(); labeller != nil {
		kinds = append(kinds, target.Of("apps/v1", "ReplicaSet"))
	}
	return kinds
}

func (c Case) writes(path ...string) bool {
	return slices.ContainsFunc(c.Plan.WrittenIn(c.Target), func(steps []fieldpath.Step) bool { return plan.Covers(steps, path...) })
}

// PodLabeller returns the plan for a new Pod if it writes labels, and the workloads whose selector could keep those from it.
func (r *Rule) PodLabeller() (labeller *plan.Plan, selecting []target.Target) {
	i := slices.IndexFunc(r.Known, func(c Case) bool { return c.Is("", "Pod") && c.Stores() && c.writes("metadata", "labels") })
	if i < 0 {
		return nil, nil
	}
	for _, t := range append(podview.Targets()[1:], r.workloadKinds()...) {
		if !t.Is("batch", "CronJob") && !t.Is("", "PodTemplate") {
			selecting = append(selecting, t.OrDefault())
		}
	}
	return r.Known[i].Plan, selecting
}
