package lower

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/plan"
	"github.com/usher/usher/internal/text/yamlform"
)

// A sideDoor is a subresource through which fields of its object can be changed.
type sideDoor struct {
	subresource string
	// leadsTo reports whether the plan for a kind cares about what the door can change.
	leadsTo func(Case) bool
}

func sideDoors() []sideDoor {
	return []sideDoor{
		{"ephemeralcontainers", Case.coversDebugging},
		{"resize", Case.coversResizing},
		{"scale", Case.coversScaling},
	}
}

// A Gap is a side door that a rule cannot judge.
type Gap struct {
	target.Target
	// Lacks names what its requests do not have. It is empty if that is the labels for the policy's objectSelector.
	Lacks string
}

func (r *Rule) addDoors(report *yamlform.Report) {
	for _, c := range r.Kinds {
		if c.IsWildcard() { // Pod has doors that no other kind does
			if i := slices.IndexFunc(r.Known, func(k Case) bool { return IsPod(k.Target) && k.Operations == c.Operations }); i >= 0 && c.Covers("", "Pod") {
				r.addSideDoors(r.Known[i], report)
			}
		}
		r.addSideDoors(c, report)
	}
	for _, c := range r.Known {
		r.addMetadataDoors(c, report)
	}
	for _, c := range r.Known {
		r.addFixedDoor(c)
	}
}

func (r *Rule) addSideDoors(c Case, report *yamlform.Report) {
	for _, side := range sideDoors() {
		door := c.Sub(side.subresource)
		if !side.leadsTo(c) || r.Names(door) {
			continue
		}
		if lacks := c.Plan.LacksThrough(subresource.Of(door)); lacks != "" || !dispatch.HasLabels(door) && r.needsALabel() {
			r.Gaps = append(r.Gaps, Gap{door, lacks})
		} else {
			r.Doors = append(r.Doors, Case{door, r.planThrough(c, door, report)})
		}
	}
}

func (r *Rule) planThrough(c Case, door target.Target, report *yamlform.Report) *plan.Plan {
	return r.planFor(c.Target, way{subresource.Of(door), door.Subresource, true}, true, report)
}

// needsALabel reports whether the policy's objectSelector passes over an object with no labels.
func (r *Rule) needsALabel() bool {
	selector, err := metav1.LabelSelectorAsSelector(r.Policy.ObjectSelector)
	return r.Policy.ObjectSelector != nil && err == nil && !selector.Matches(labels.Set{})
}

// decisive lists what a mutation writes, or every field that can change a check's verdict.
func (c Case) decisive() []*plan.Field {
	if c.Plan.Mutates {
		return c.Plan.Using(plan.Writes)
	}
	fields := c.Plan.Using(plan.Judges | plan.Selects | plan.Exempts)
	for _, l := range c.Plan.Lookups {
		fields = append(fields, l.Reads...)
	}
	return slices.DeleteFunc(fields, func(f *plan.Field) bool { return f.Shared || f.InOther })
}

func (c Case) coversDebugging() bool {
	match := &c.Plan.Match
	if !IsPod(c.Target) || !c.Operations.Has(target.Create|target.Update) || match.ContainerTypes != 0 && !match.ContainerTypes.Has(podview.Ephemeral) {
		return false
	}
	return match.PicksContainers() || c.freezesPodSpec() || slices.ContainsFunc(c.decisive(), func(f *plan.Field) bool {
		list, field := f.InContainer()
		if list == "" && !c.Plan.Mutates {
			// A new container gets what the whole Pod has, but adds nothing to its resources.
			return f.Purpose&(plan.Judges|plan.Freezes) == plan.Judges && f.DeadEnd == nil && f.InPodUnder("spec") && !f.InPodUnder("spec", "resources")
		}
		reaches := f.Absolute.Root == fieldpath.Container || list == "ephemeralContainers"
		return reaches && f.Containers.Has(podview.Ephemeral) && podview.Ephemeral.CanHave(field)
	})
}

// A Pod's resources cannot change by UPDATE, so a check on CREATE alone means them all.
func (c Case) coversResizing() bool {
	if c.Plan.Mutates || !IsPod(c.Target) || !c.Operations.Has(target.Create|target.Update) {
		return false
	}
	return c.freezesPodSpec() || slices.ContainsFunc(c.Plan.Fields, func(f *plan.Field) bool {
		list, field := f.InContainer()
		return f.InPodUnder("spec", "resources") || decidesByVolumeSize(f) ||
			list != "" && (field == "resources" || field == "" && f.Purpose&plan.Freezes != 0)
	})
}

// decidesByVolumeSize is about the size of an emptyDir in memory, which a resize can change from Kubernetes 1.37.
func decidesByVolumeSize(f *plan.Field) bool {
	if !f.InPodUnder("spec", "volumes") {
		return false
	}
	inVolume := f.InPod[min(3, len(f.InPod)):]
	return plan.Covers(inVolume, "emptyDir", "sizeLimit") && (len(inVolume) > 1 || f.Purpose&plan.Freezes != 0)
}

func (c Case) freezesPodSpec() bool {
	return slices.ContainsFunc(c.Plan.Frozen, func(f *plan.Field) bool { return f.InPod != nil && len(f.InPod) < 2 && plan.Covers(f.InPod, "spec") })
}

func (c Case) coversScaling() bool {
	if c.Plan.Mutates || c.Subresource != "" || !c.Scalable() || !c.Operations.Has(target.Update) {
		return false
	}
	return slices.ContainsFunc(c.decisive(), func(f *plan.Field) bool {
		return f.Is("spec", "replicas") || f.Is("spec") && f.Purpose&plan.Freezes != 0
	})
}
