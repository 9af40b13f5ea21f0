package kyverno

import (
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// controllerKinds are those for which Kyverno generates a copy of each rule for Pods.
func controllerKinds() []string {
	return []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"}
}

// readControllers returns the kinds that the policy's rules for Pods are also for. One rule can switch that off for all.
func (p *policy) readControllers(top *source.Node) (kinds []target.Target) {
	rules := top.Peek().Get("spec", "rules").Items()
	if slices.ContainsFunc(rules, preventsAutogen) || !slices.ContainsFunc(rules, callsForAutogen) {
		return nil
	}
	names, annotation := controllerKinds(), top.Get("metadata", "annotations", "pod-policies.kyverno.io/autogen-controllers")
	if annotation.Exists() {
		names = strings.Split(annotation.Text(), ",")
	}
	for _, name := range names {
		switch {
		case slices.Contains(controllerKinds(), name):
			found, _ := p.in.Kinds.Named(target.Any, target.AnyVersion, name, "") // it is built in
			kinds = append(kinds, found[0])
		case name != "none" && name != "":
			annotation.Refuse(source.Because("the annotation autogen-controllers has a name that is no built-in controller", source.Hand).About("%q", name))
		}
	}
	return kinds
}

// descriptions are the resources of every filter in a rule's match and exclude.
func descriptions(rule *source.Node) (all []*source.Node) {
	for _, side := range []*source.Node{rule.Get("match"), rule.Get("exclude")} {
		for _, filter := range slices.Concat([]*source.Node{side}, side.Get("any").Items(), side.Get("all").Items()) {
			all = append(all, filter.Get("resources"))
		}
	}
	return all
}

func preventsAutogen(rule *source.Node) bool {
	hasPatch := func(n *source.Node) bool { return n.Get("patchesJson6902").Text() != "" }
	return !isEmpty(rule.Get("generate")) || hasPatch(rule.Get("mutate")) || slices.ContainsFunc(rule.Get("mutate", "foreach").Items(), hasPatch) ||
		slices.ContainsFunc(descriptions(rule), func(d *source.Node) bool {
			kinds := d.Get("kinds").Texts()
			return d.Get("name").Text() != "" || len(d.Get("names").Items()) > 0 || d.Get("selector").Exists() || d.Get("annotations").Exists() ||
				len(kinds) > 1 && slices.ContainsFunc(kinds, namesPod)
		})
}

// callsForAutogen is false for v1/Pod, which Kyverno does not know again here.
func callsForAutogen(rule *source.Node) bool {
	return slices.ContainsFunc(descriptions(rule), func(d *source.Node) bool {
		return slices.ContainsFunc(d.Get("kinds").Texts(), func(kind string) bool { return kind == "Pod" || slices.Contains(controllerKinds(), kind) })
	})
}

func namesPod(selector string) bool { return parseKind(selector).kind == "Pod" }

// generated reports whether the rule has copies for the policy's controllers.
func (r *rule) generated() bool {
	hasPod := func(f filter) bool { return f.hasPod }
	hasKinds := func(f filter) bool { return f.hasKinds }
	return len(r.controllers) > 0 && slices.ContainsFunc(r.match.filters, hasPod) &&
		(slices.ContainsFunc(r.exclude.filters, hasPod) || !slices.ContainsFunc(r.exclude.filters, hasKinds))
}

// nameFor is that of the rule or of its copy, by which an exception knows it.
func (r *rule) nameFor(a audience) string {
	const longest = 63
	name := r.name
	switch {
	case !a.copied:
		return name
	case a.kind.Kind == "CronJob":
		name = "autogen-cronjob-" + name
	default:
		name = "autogen-" + name
	}
	return name[:min(len(name), longest)]
}
