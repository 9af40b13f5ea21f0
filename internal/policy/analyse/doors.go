package analyse

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamlform"
)

// A sideDoor is a subresource through which fields of its object can be changed.
type sideDoor struct {
	subresource string
	// leadsTo reports whether a rule on the kind cares about what the door can change.
	leadsTo func(*Rule, target.Target) bool
}

func sideDoors() []sideDoor {
	return []sideDoor{
		{"ephemeralcontainers", (*Rule).coversDebugging},
		{"resize", (*Rule).coversResizing},
		{"scale", (*Rule).coversScaling},
	}
}

// decisive lists what a mutation writes, or every field that can change a check's verdict.
func (r *Rule) decisive() []Use {
	if r.Mutates {
		return r.usesAs(Writes)
	}
	g := gatherer{rule: r, uses: slices.DeleteFunc(r.usesAs(Judges|Selects|Exempts), func(u Use) bool { return u.Shared })}
	for _, l := range r.Lookups {
		g.references(Inputs(l), Copies)
	}
	return g.uses
}

func (r *Rule) coversDebugging(t target.Target) bool {
	types := r.Match.ContainerTypes
	if !isPod(t) || !t.Operations.Has(target.Create|target.Update) || types.Given() && !slices.Contains(types.Items, podview.Ephemeral) {
		return false
	}
	return r.Match.PicksContainers() || r.freezesPodSpec() || slices.ContainsFunc(r.decisive(), func(u Use) bool {
		list, field := u.inContainer()
		if list == "" && !r.Mutates {
			// A new container gets what the whole Pod has, but adds nothing to its resources.
			return u.Purpose&(Judges|Freezes) == Judges && u.mistake == "" && u.inPodUnder("spec") && !u.inPodUnder("spec", "resources")
		}
		reaches := u.Absolute.Root == fieldpath.Container || list == "ephemeralContainers"
		return reaches && u.Containers.Has(podview.Ephemeral) && podview.Ephemeral.CanHave(field)
	})
}

// A Pod's resources cannot change by UPDATE, so a check on CREATE alone means them all.
func (r *Rule) coversResizing(t target.Target) bool {
	if r.Mutates || !isPod(t) || !t.Operations.Has(target.Create|target.Update) {
		return false
	}
	return r.freezesPodSpec() || slices.ContainsFunc(r.Uses, func(u Use) bool {
		list, field := u.inContainer()
		return u.inPodUnder("spec", "resources") || u.decidesByVolumeSize() ||
			list != "" && (field == "resources" || field == "" && u.Purpose&Freezes != 0)
	})
}

// decidesByVolumeSize is about the size of an emptyDir in memory, which a resize can change from Kubernetes 1.37.
func (u Use) decidesByVolumeSize() bool {
	if !u.inPodUnder("spec", "volumes") {
		return false
	}
	inVolume := u.InPod[min(3, len(u.InPod)):]
	return covers(inVolume, "emptyDir", "sizeLimit") && (len(inVolume) > 1 || u.Purpose&Freezes != 0)
}

func (r *Rule) freezesPodSpec() bool {
	return slices.ContainsFunc(r.usesAs(Freezes), func(u Use) bool { return u.InPod != nil && len(u.InPod) < 2 && covers(u.InPod, "spec") })
}

func (r *Rule) coversScaling(t target.Target) bool {
	if r.Mutates || t.Subresource != "" || !t.Scalable() || !t.Operations.Has(target.Update) {
		return false
	}
	return slices.ContainsFunc(r.decisive(), func(u Use) bool {
		return !u.InOther && (u.Is("spec", "replicas") || u.Is("spec") && u.Purpose&Freezes != 0)
	})
}

// doors returns the subresources through which the rule's fields can be changed.
func (r *Rule) doors(report *yamlform.Report) []target.Target {
	var doors []target.Target
	for _, t := range r.Kinds {
		if pod, ok := podIn(t); ok {
			doors = append(doors, r.asOn(pod).doorsOf(pod, report)...)
		}
		if !isPod(t) {
			doors = append(doors, r.doorsOf(t, report)...)
		}
	}
	return doors
}

func (r *Rule) doorsOf(t target.Target, report *yamlform.Report) (doors []target.Target) {
	for _, side := range sideDoors() {
		door := t.Sub(side.subresource)
		if !side.leadsTo(r, t) || r.names(door) {
			continue
		}
		if lacks := r.cannotJudgeThrough(door); lacks != "" {
			report.Warn(r.At, "kubectl %s and controllers get past it, since a request to %s has no %s: select by namespaces or names",
				side.subresource, shortName(door), lacks)
			continue
		}
		if !dispatch.HasLabels(door) && r.needsALabel() {
			report.Warn(r.At, "kubectl %s and controllers get past it, since a request to %s has no labels for objectSelector: move it to a policy with no objectSelector",
				side.subresource, shortName(door))
			continue
		}
		doors = append(doors, door)
		r.lintPartlyBlind(door, report)
	}
	return doors
}

// podIn returns Pod, if the target is that or a wildcard that covers it.
func podIn(t target.Target) (pod target.Target, ok bool) {
	if !t.IsWildcard() {
		return t, isPod(t)
	}
	pod = podview.Targets()[0]
	pod.Operations = t.Operations
	return pod, t.Covers(pod.Group, pod.Kind)
}

// needsALabel reports whether the policy's objectSelector passes over an object with no labels.
func (r *Rule) needsALabel() bool {
	selector, err := metav1.LabelSelectorAsSelector(r.Policy.ObjectSelector)
	return r.Policy.ObjectSelector != nil && err == nil && !selector.Matches(labels.Set{})
}

func (r *Rule) names(door target.Target) bool {
	return slices.ContainsFunc(r.Kinds, func(k target.Target) bool { return k.String() == door.String() })
}

// cannotJudgeThrough names something that the rule needs and the door's requests lack.
func (r *Rule) cannotJudgeThrough(door target.Target) string {
	way := subresource.Of(door)
	switch blind := r.BlindOn(&r.Match, way); {
	case !way.StandIn:
		return ""
	case blind != "":
		return blind
	case r.Each != nil || r.Level(&r.Match) > PerObject:
		return "containers or items to pick"
	}
	switch verb := r.Verb.(type) {
	case *tree.Deny:
		return ""
	case *tree.Require:
		conjuncts := tree.Conjuncts(verb.Conditions)
		if slices.ContainsFunc(conjuncts, func(c *tree.Condition) bool { return r.JudgedThrough(c, way) }) {
			return ""
		}
		return firstUnshown(r.usesIn(conjuncts...), way)
	}
	return "containers"
}

// BlindOn names something that a selector reads and a subresource's requests lack.
func (r *Rule) BlindOn(s *tree.Selector, way subresource.Subresource) string {
	if way.StandIn && len(s.Labels)+len(s.Annotations) > 0 {
		return "labels or annotations"
	}
	return firstUnshown(r.usesIn(s.Where...), way)
}

func firstUnshown(uses []Use, way subresource.Subresource) string {
	if i := slices.IndexFunc(uses, func(u Use) bool { return !u.ShownBy(way) }); i >= 0 {
		return uses[i].String()
	}
	return ""
}

// JudgedThrough reports whether a condition of require has a say on a stand-in for the
// object: some test in it reads a field that the stand-in can change, and none that it lacks.
func (r *Rule) JudgedThrough(c *tree.Condition, way subresource.Subresource) bool {
	changed := func(u Use) bool { return u.ChangedBy(way) }
	selecting := r.usesIn(r.Match.Where...)
	for _, e := range r.Except {
		if !way.Merges { // a field that a Binding lacks may still be on its Pod
			selecting = append(selecting, r.usesIn(e.Where...)...)
		}
	}
	if slices.ContainsFunc(selecting, changed) && firstUnshown(r.usesIn(c), way) == "" {
		return true // the stand-in can bring the object under the rule
	}
	for leaf := range c.Leaves() {
		uses := r.usesIn(leaf)
		if leaf.Immutable && !way.Merges && leaf.Path.Is("spec") {
			return true // all that a Scale's spec has is its object's too
		}
		if slices.ContainsFunc(uses, changed) &&
			!slices.ContainsFunc(uses, func(u Use) bool { return !u.ShownBy(way) && (u.Path != leaf.Path || !u.ChangedBy(way)) }) {
			return true
		}
	}
	return false
}

// lintPartlyBlind warns of conditions that mix what a door can change with what it lacks.
func (r *Rule) lintPartlyBlind(door target.Target, report *yamlform.Report) {
	require, ok := r.Verb.(*tree.Require)
	way := subresource.Of(door)
	if !ok || !way.StandIn {
		return
	}
	for _, c := range tree.Conjuncts(require.Conditions) {
		uses := r.usesIn(c)
		switch lacks := firstUnshown(uses, way); {
		case lacks == "" || !slices.ContainsFunc(uses, func(u Use) bool { return u.ChangedBy(way) }):
		case r.JudgedThrough(c, way):
			report.Warn(c.At, "a request to %s has no %s, so there that alternative never holds: use an exception by namespaces or names", shortName(door), lacks)
		default:
			report.Warn(c.At, "%s gets past this condition, since its requests have no %s: compare with a constant, $namespace or a look-up", shortName(door), lacks)
		}
	}
}
