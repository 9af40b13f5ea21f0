package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/subresource"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamlform"
)

// addKinds plans the targets that the rule asks for, with the defaults filled in, and then their doors.
func (r *Rule) addKinds(report *yamlform.Report) {
	asked, at, operations := r.withTemplates(r.Match.Kinds.Items), r.Match.Kinds.At, r.Match.Operations
	if len(asked) == 0 {
		asked = r.defaultKinds(report)
	}
	for _, t := range asked {
		if err := podview.Check(t); err != nil && r.General.AboutPods {
			remedy := ""
			if !t.Builtin() && !t.IsWildcard() && t.Templates == nil {
				remedy = fmt.Sprintf("; if it holds a pod template, add workloads: {%s/%s: PATH} to the policy", t.APIVersion(), t.Kind)
			}
			report.Fail(at, "this is a rule about pods, but %v%s", err, remedy)
		}
		if t.Operations == 0 {
			t.Operations = operations
			if t.Subresource == "eviction" && operations.Has(target.Delete) {
				t.Operations = target.Create // an eviction is how that deletion arrives
			}
		}
		c := Case{t.OrDefault(), r.planFor(t, wayOf(t), false, report)}
		useful, why := c.usefulOperations()
		if !c.Operations.Has(useful) {
			report.Warn(at, "never-fires", "it can never fire on %s of %s, since %s: change match.operations", c.Operations, ShortName(t), why)
			continue
		}
		c.Operations &= useful
		r.Kinds = append(r.Kinds, c)
	}
	for _, c := range r.Kinds {
		r.Known = append(r.Known, r.within(c, report)...)
	}
	r.addDoors(report)
	createsPods := func(c Case) bool { return IsPod(c.Target) && c.Operations.Has(target.Create) }
	for _, l := range r.lowerings {
		l.CoversNewPods = l.AboutPods && slices.ContainsFunc(r.Kinds, createsPods)
	}
}

func wayOf(asked target.Target) way {
	return way{Subresource: subresource.Of(target.Target{Subresource: asked.Subresource}), name: asked.Subresource}
}

func (r *Rule) defaultKinds(report *yamlform.Report) []target.Target {
	switch {
	case !r.General.AboutPods:
		report.Fail(r.Match.Kinds.At, "match.kinds is missing: name the kinds, or start the paths at $pod or $container")
		return nil
	case r.General.Mutates:
		return podview.Targets()[:1]
	}
	return append(podview.Targets(), r.workloadKinds()...)
}

// within returns the case itself or, for a wildcard, the built-in kinds and the workloads that it covers.
func (r *Rule) within(c Case, report *yamlform.Report) (covered []Case) {
	if !c.IsWildcard() {
		return []Case{c}
	}
	for _, t := range append(c.BuiltinKinds(), r.workloadKinds()...) {
		if t.Operations = c.Operations; c.Covers(t.Group, t.Kind) {
			covered = append(covered, Case{t, r.planFor(t, way{}, true, report)})
		}
	}
	return covered
}

// usefulOperations are those in which the rule could do something, and why there are no more.
func (c Case) usefulOperations() (useful target.Operations, why string) {
	useful, why = c.Possible(), "the API server sends only "+c.Possible().String()+" for it"
	switch {
	case c.Plan.WritesOnlySpec && IsPod(c.Target) && !c.Operations.Has(target.Create): // with it, an update may restore the stored spec
		return target.Create, "a Pod's spec can be changed only on CREATE"
	case c.Plan.Mutates && c.Operations == target.Delete:
		return useful &^ target.Delete, "a DELETE has no object to change"
	case c.Plan.Mutates:
		return useful &^ target.Delete, why
	}
	return useful, why
}

// Names reports whether the rule asks for the target.
func (r *Rule) Names(t target.Target) bool {
	return slices.ContainsFunc(r.Kinds, func(c Case) bool { return c.String() == t.String() })
}

// IsPod reports whether the target is Pod, with no subresource.
func IsPod(t target.Target) bool { return t.Is("", "Pod") && t.Subresource == "" }

// ShortName is the target's kind and subresource, for a message.
func ShortName(t target.Target) string { return strings.TrimSuffix(t.Kind+"/"+t.Subresource, "/") }
