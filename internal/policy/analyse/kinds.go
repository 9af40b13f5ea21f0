package analyse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamlform"
)

// kinds returns the targets that the rule asks for, with the defaults filled in.
func (r *Rule) kinds(report *yamlform.Report) []target.Target {
	asked, at, operations := r.withTemplates(r.Match.Kinds.Items), r.Match.Kinds.At, r.Match.Operations
	if len(asked) == 0 {
		asked = r.defaultKinds(report)
	}
	var kinds []target.Target
	for _, t := range asked {
		if err := podview.Check(t); err != nil && r.AboutPods {
			remedy := ""
			if !t.Builtin() && !t.IsWildcard() && t.Template == "" {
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
		t = t.OrDefault()
		useful, why := r.usefulOperations(t)
		if !t.Operations.Has(useful) {
			report.Warn(at, "it can never fire on %s of %s, since %s: change match.operations", t.Operations, shortName(t), why)
			continue
		}
		t.Operations &= useful
		kinds = append(kinds, t)
	}
	return kinds
}

func (r *Rule) defaultKinds(report *yamlform.Report) []target.Target {
	switch {
	case !r.AboutPods:
		report.Fail(r.Match.Kinds.At, "match.kinds is missing: name the kinds, or start the paths at $pod or $container")
		return nil
	case r.Mutates:
		return podview.Targets()[:1]
	}
	return append(podview.Targets(), r.workloadKinds()...)
}

// knownKinds are the rule's kinds, with the built-in kinds and the workloads in place of a wildcard.
func (r *Rule) knownKinds() (kinds []target.Target) {
	for _, t := range r.Kinds {
		if !t.IsWildcard() {
			kinds = append(kinds, t)
			continue
		}
		kinds = append(kinds, t.BuiltinKinds()...)
		kinds = append(kinds, slices.DeleteFunc(r.workloadKinds(), func(w target.Target) bool { return !t.Covers(w.Group, w.Kind) })...)
	}
	return kinds
}

// usefulOperations are those in which the rule could do something, and why there are no more.
func (r *Rule) usefulOperations(t target.Target) (useful target.Operations, why string) {
	useful, why = t.Possible(), "the API server sends only "+t.Possible().String()+" for it"
	switch {
	case r.WritesOnlySpec && isPod(t) && !t.Operations.Has(target.Create): // with it, an update may restore the stored spec
		return target.Create, "a Pod's spec can be changed only on CREATE"
	case r.Mutates && t.Operations == target.Delete:
		return useful &^ target.Delete, "a DELETE has no object to change"
	case r.Mutates:
		return useful &^ target.Delete, why
	}
	return useful, why
}

// CoversNewPods reports whether the rule is about pods, and judges their creation.
func (r *Rule) CoversNewPods() bool {
	return r.AboutPods && slices.ContainsFunc(r.Kinds, func(t target.Target) bool { return isPod(t) && t.Operations.Has(target.Create) })
}

func isPod(t target.Target) bool { return t.Is("", "Pod") && t.Subresource == "" }

func shortName(t target.Target) string { return strings.TrimSuffix(t.Kind+"/"+t.Subresource, "/") }
