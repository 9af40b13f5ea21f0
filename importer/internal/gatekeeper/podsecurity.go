package gatekeeper

import (
	"regexp"
	"slices"
	"strings"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/slice"
	"github.com/usher/usher/importer/internal/source"
)

func ofPod(fields ...string) model.Path { return model.Pod("spec", "securityContext").Field(fields...) }

func ofContainer(fields ...string) model.Path {
	return model.Container("securityContext").Field(fields...)
}

// followsRego is for the templates whose CEL says something else.
func (k *constraint) followsRego(how string) {
	k.notes = append(k.notes, "the rule follows the Rego of "+k.object.Kind+", and not its CEL, which "+how)
}

func privileged(k *constraint) []model.Rule {
	return onCreate(k.onContainers(notTrue(ofContainer("privileged"))))
}

func privilegeEscalation(k *constraint) []model.Rule {
	return onCreate(k.onContainers(model.Equals(ofContainer("allowPrivilegeEscalation"), model.Bool(false))))
}

func readOnlyRoot(k *constraint) []model.Rule {
	return onCreate(k.onContainers(model.Equals(ofContainer("readOnlyRootFilesystem"), model.Bool(true))))
}

func hostNamespaces(*constraint) []model.Rule {
	return onCreate(requiring(model.All(notTrue(model.Pod("spec", "hostPID")), notTrue(model.Pod("spec", "hostIPC"))), "Pod"))
}

func hostProcess(k *constraint) []model.Rule {
	return onCreate(k.onContainers(notTrue(ofPod("windowsOptions", "hostProcess")), notTrue(ofContainer("windowsOptions", "hostProcess"))))
}

func hostProbes(k *constraint) []model.Rule {
	var all []model.Condition
	for _, handler := range [][]string{{"livenessProbe"}, {"readinessProbe"}, {"startupProbe"}, {"lifecycle", "postStart"}, {"lifecycle", "preStop"}} {
		for _, way := range []string{"httpGet", "tcpSocket"} {
			host := model.Container(handler...).Field(way, "host")
			all = append(all, model.Optional(host, is(host, "")))
		}
	}
	return onCreate(k.onContainers(all...))
}

func hostNetworkPorts(k *constraint) []model.Rule {
	k.followsRego("admits a container if one of its ports is in range")
	least, most := k.Get("min"), k.Get("max")
	return onCreate(k.onContainers(
		model.Any(model.Truth(k.Get("hostNetwork").Bool()), notTrue(model.Pod("spec", "hostNetwork"))),
		model.Every(model.Container("ports"), func(port model.Path) model.Condition {
			number := port.Field("hostPort")
			return model.Optional(number, model.All(ifGiven(least, model.Min(number, model.Int(least.Int()))), ifGiven(most, model.Max(number, model.Int(most.Int())))))
		})))
}

// inAnyCase holds for one of the names, in upper or lower case.
func inAnyCase(p model.Path, names ...string) model.Condition {
	if len(names) == 0 {
		return model.Truth(false)
	}
	return model.Regex(p, model.Text("(?i)"+strings.Join(slice.Map(names, regexp.QuoteMeta), "|")))
}

func capabilities(k *constraint) []model.Rule {
	k.followsRego("tells upper case from lower")
	allowed, required := k.Get("allowedCapabilities").Texts(), k.Get("requiredDropCapabilities").Texts()
	drops := func(name string) model.Condition {
		return model.Some(ofContainer("capabilities", "drop"), func(dropped model.Path) model.Condition { return inAnyCase(dropped, name) })
	}
	if slices.ContainsFunc(required, func(name string) bool { return strings.EqualFold(name, "ALL") }) {
		required = []string{"ALL"}
	}
	return onCreate(k.onContainers(
		model.Every(ofContainer("capabilities", "add"), func(added model.Path) model.Condition {
			return model.Any(model.Truth(slices.Contains(allowed, "*")), inAnyCase(added, allowed...))
		}),
		model.Any(drops("ALL"), model.All(slice.Map(required, drops)...))))
}

func procMount(k *constraint) []model.Rule {
	mount := ofContainer("procMount")
	return onCreate(k.onContainers(model.Any(model.Truth(strings.EqualFold(k.Get("procMount").Text(), "Unmasked")), model.Optional(mount, inAnyCase(mount, "Default")))))
}

func sysctls(k *constraint) []model.Rule {
	return onCreate(requiring(model.Every(ofPod("sysctls"), func(sysctl model.Path) model.Condition {
		name, allowed := sysctl.Field("name"), k.Get("allowedSysctls")
		return model.All(model.Not(model.Like(name, prefixesOrNames(k.Get("forbiddenSysctls"))...)),
			model.Any(model.Truth(!allowed.Exists() || slices.Contains(allowed.Texts(), "*")), model.Like(name, prefixesOrNames(allowed)...)))
	}), "Pod"))
}

func seLinux(k *constraint) []model.Rule {
	list := k.Get("allowedSELinuxOptions")
	allowed := func(options model.Path) model.Condition {
		return ifGiven(list, model.Optional(options, model.Any(slice.Map(list.Items(), func(choice *source.Node) model.Condition {
			return model.All(slice.Map([]string{"level", "role", "type", "user"}, func(field string) model.Condition {
				wanted := choice.Get(field)
				return model.Optional(options.Field(field), model.All(model.Truth(wanted.Exists()), is(options.Field(field), wanted.Text())))
			})...)
		})...)))
	}
	return onCreate(k.onContainers(allowed(ofPod("seLinuxOptions")), allowed(ofContainer("seLinuxOptions"))))
}
