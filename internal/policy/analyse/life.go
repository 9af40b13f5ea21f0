package analyse

import (
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// writtenIn lists the paths that the rule writes in a kind, from the top of the object.
func (r *Rule) writtenIn(t target.Target) (paths [][]fieldpath.Step) {
	template, _ := podview.PathOf(t)
	for _, u := range r.usesAs(Writes) {
		switch u.Absolute.Root {
		case fieldpath.Object:
			paths = append(paths, u.Absolute.Steps)
		case fieldpath.Container:
			inInit := slices.Concat(fieldpath.Members(template...), fieldpath.Members("spec", "initContainers"), u.InPod[2:])
			paths = append(paths, inInit)
			fallthrough
		default:
			paths = append(paths, slices.Concat(fieldpath.Members(template...), u.InPod))
		}
	}
	return paths
}

// memberNames returns a path's first steps, as far as each is one known member.
func memberNames(steps []fieldpath.Step) (all []string) {
	for _, step := range steps {
		if step.Kind != fieldpath.Member || step.IsComputed() {
			break
		}
		all = append(all, step.Name)
	}
	return all
}

// fixedDoors are the updates in which a mutation for CREATE must put back what it wrote.
// Without that, the second apply of a manifest would be refused.
func (r *Rule) fixedDoors() (doors []dispatch.WatchedDoor) {
	kinds := r.knownKinds()
	for _, t := range kinds {
		updates := func(other target.Target) bool {
			return other.Is(t.Group, t.Kind) && other.Subresource == "" && other.Operations.Has(target.Update)
		}
		if !t.Stores() || slices.ContainsFunc(kinds, updates) {
			continue
		}
		door := dispatch.WatchedDoor{Target: t}
		door.Operations = target.Update
		for _, steps := range r.writtenIn(t) {
			for _, field := range fixed.Of(t.Group, t.Kind) {
				switch written := memberNames(steps); {
				case field.Spares(steps[len(steps)-1].Name):
				case field.Holds(written):
					door.Fields = append(door.Fields, written)
				case field.Path[0] != "metadata" && covers(steps, field.Path...):
					door.Fields = append(door.Fields, field.Path)
				}
			}
		}
		if door.Watches() {
			doors = append(doors, door)
		}
	}
	return doors
}

// Restorer lets the stored value take the place of the user's only for a set that would write the same whatever the user wrote.
func (r *Rule) Restorer() fixed.Restorer {
	assign, assigns := r.Verb.(*tree.Assign)
	if !assigns || assign.Edits[0].Overwrites != tree.AnyValue {
		return fixed.Restorer{}
	}
	writes := r.usesAs(Writes)
	dependsOnUser := func(u Use) bool {
		return u.OfObject() && u.Path != r.Each && (u.Purpose&Copies != 0 || slices.ContainsFunc(writes, func(w Use) bool { return w.overlaps(u.Field) }))
	}
	return fixed.Restorer{
		Overwrites: !slices.ContainsFunc(r.usesAs(^Writes), dependsOnUser) && !r.Match.Images.Given(),
		InItems:    slices.ContainsFunc(writes, func(u Use) bool { return len(memberNames(u.Absolute.Steps)) < len(u.Absolute.Steps) }),
	}
}

// overlaps reports whether one of two fields may be, or hold, the other.
func (f Field) overlaps(other Field) bool {
	a, b := f.Absolute.Steps, other.Absolute.Steps
	if f.InPod != nil && other.InPod != nil {
		a, b = f.InPod, other.InPod
	}
	for i := range min(len(a), len(b)) {
		if a[i].Kind == fieldpath.Member && b[i].Kind == fieldpath.Member && a[i].Name != b[i].Name {
			return false
		}
	}
	return true
}

// ReadsOwnersOf lists the kinds in which the rule may edit what a controller relies on.
func (r *Rule) ReadsOwnersOf() (kinds []target.Target) {
	switch r.Verb.(type) {
	case *tree.Assign, *tree.Remove:
	default:
		return nil // the others only add to lists, or write what no controller reads
	}
	for _, t := range r.knownKinds() {
		if t.HasOwnKind() || !slices.ContainsFunc(ownership.Kinds(), func(owned target.Target) bool { return owned.Is(t.Group, t.Kind) }) {
			continue
		}
		if slices.ContainsFunc(ownership.ReliedOn(t), func(path []string) bool { return !slices.Contains(path, "template") && r.writes(t, path...) }) {
			kinds = append(kinds, t)
		}
	}
	// A ReplicaSet is refused for its selector only if it has no owner.
	if r.SelectingKinds() != nil {
		kinds = append(kinds, target.Of("apps/v1", "ReplicaSet"))
	}
	return kinds
}

func (r *Rule) writes(t target.Target, path ...string) bool {
	return slices.ContainsFunc(r.writtenIn(t), func(steps []fieldpath.Step) bool { return covers(steps, path...) })
}

// SelectingKinds are the workloads whose selector could keep their Pods' labels from the rule. There are none unless it writes those.
func (r *Rule) SelectingKinds() (kinds []target.Target) {
	pod := podview.Targets()[0]
	createsPods := func(t target.Target) bool { return t.Covers(pod.Group, pod.Kind) && t.Stores() }
	if !slices.ContainsFunc(r.Kinds, createsPods) || !r.writes(pod, "metadata", "labels") {
		return nil
	}
	for _, t := range append(podview.Targets()[1:], r.workloadKinds()...) {
		if !t.Is("batch", "CronJob") && !t.Is("", "PodTemplate") {
			kinds = append(kinds, t.OrDefault())
		}
	}
	return kinds
}

// lintControllersOwn warns of an edit that is taken back wherever it would have an effect.
func (r *Rule) lintControllersOwn(report *yamlform.Report) {
	if _, appends := r.Verb.(*tree.Append); appends {
		return
	}
	for _, t := range r.knownKinds() {
		for _, steps := range r.writtenIn(t) {
			if path := memberNames(steps); len(path) == len(steps) && ownership.IsControllersOwn(t, path) {
				report.Warn(r.At, "a controller would lose its %s without its own %s, so that is left as it is: write another field", t.Kind, fieldpath.Path{Steps: steps})
			}
		}
	}
}
