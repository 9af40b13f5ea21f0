package gatekeeper

import (
	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

const (
	runAsAny         = "RunAsAny"
	mayRunAs         = "MayRunAs"
	mustRunAs        = "MustRunAs"
	mustRunAsNonRoot = "MustRunAsNonRoot"
)

func inIDRanges(parameter *source.Node, id model.Path) model.Condition {
	return inRanges(parameter.Get("ranges"), "min", "max", id, id)
}

func fsGroup(k *constraint) []model.Rule {
	id := ofPod("fsGroup")
	within := inIDRanges(k.Node, id)
	switch k.Get("rule").OneOf(runAsAny, mayRunAs, mustRunAs) {
	case mayRunAs:
		return onCreate(requiring(model.Optional(id, within), "Pod"))
	case mustRunAs:
		k.others = refusesOthers
		return onCreate(requiring(within, "Pod"))
	}
	return nil
}

func allowedUsers(k *constraint) []model.Rule {
	groups := k.Get("supplementalGroups")
	r := requiring(model.All(
		runAsUser(k.Get("runAsUser")),
		groupRule(k.Get("runAsGroup"), func(passes func(model.Path) model.Condition, unset model.Condition) model.Condition {
			return inherited("runAsGroup", passes, unset)
		}),
		groupRule(k.Get("fsGroup"), func(passes func(model.Path) model.Condition, unset model.Condition) model.Condition {
			return orElse(ofPod("fsGroup"), passes(ofPod("fsGroup")), unset)
		}),
		groupRule(groups, func(passes func(model.Path) model.Condition, unset model.Condition) model.Condition {
			return model.All(model.Every(ofPod("supplementalGroups"), passes), model.Any(unset, model.CountMin(ofPod("supplementalGroups"), model.Int(1))))
		}),
	), "Pod")
	r.Match.Where = model.Not(k.exempt()) // with an exception, the pod's own fields would be judged although all containers are exempt
	return onCreate(r)
}

// inherited judges a container's setting or else the pod's. Unset is the verdict if neither has it.
func inherited(field string, passes func(model.Path) model.Condition, unset model.Condition) model.Condition {
	return orElse(ofContainer(field), passes(ofContainer(field)), orElse(ofPod(field), passes(ofPod(field)), unset))
}

func runAsUser(parameter *source.Node) model.Condition {
	switch parameter.Get("rule").OneOf(runAsAny, mustRunAs, mustRunAsNonRoot) {
	case mustRunAs:
		return inherited("runAsUser", func(id model.Path) model.Condition { return inIDRanges(parameter, id) }, model.Truth(false))
	case mustRunAsNonRoot:
		parameter.Harmless("ranges")
		promised := inherited("runAsNonRoot", func(p model.Path) model.Condition { return model.Equals(p, model.Bool(true)) }, model.Truth(false))
		return inherited("runAsUser", func(id model.Path) model.Condition { return model.Above(id, model.Int(0)) }, promised)
	}
	parameter.Harmless("ranges")
	return model.Truth(true)
}

// groupRule gives apply the test of an ID, and the verdict if there is none.
func groupRule(parameter *source.Node, apply func(passes func(model.Path) model.Condition, unset model.Condition) model.Condition) model.Condition {
	rule := parameter.Get("rule").OneOf(runAsAny, mayRunAs, mustRunAs)
	if rule == runAsAny || rule == mayRunAs && !parameter.Get("ranges").Exists() {
		parameter.Harmless("ranges")
		return model.Truth(true)
	}
	return apply(func(id model.Path) model.Condition {
		return ifGiven(parameter.Get("ranges"), inIDRanges(parameter, id))
	}, model.Truth(rule == mayRunAs))
}
