package kyverno

import (
	"slices"

	"github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
)

// A control is one of Kyverno's names for the checks of the Pod Security Standards.
type control struct {
	// baseline and restricted are Usher's names under each level.
	baseline, restricted string
	ofPod, ofContainer   bool
}

func controls() map[string]control {
	return map[string]control{
		"Host Namespaces":          {"hostNamespaces", "hostNamespaces", true, false},
		"Sysctls":                  {"sysctls", "sysctls", true, false},
		"HostPath Volumes":         {"hostPathVolumes", "", true, false},
		"Volume Types":             {"", "restrictedVolumes", true, false},
		"Capabilities":             {"capabilities_baseline", "capabilities_restricted", false, true},
		"Privileged Containers":    {"privileged", "privileged", false, true},
		"Host Ports":               {"hostPorts", "hostPorts", false, true},
		"/proc Mount Type":         {"procMount", "procMount_restricted", false, true},
		"Privilege Escalation":     {"", "allowPrivilegeEscalation", false, true},
		"HostProcess":              {"windowsHostProcess", "windowsHostProcess", true, true},
		"SELinux":                  {"seLinuxOptions", "seLinuxOptions", true, true},
		"AppArmor":                 {"appArmorProfile", "appArmorProfile", true, true},
		"Seccomp":                  {"seccompProfile_baseline", "seccompProfile_restricted", true, true},
		"Running as Non-root":      {"", "runAsNonRoot", true, true},
		"Running as Non-root user": {"", "runAsUser", true, true},
	}
}

func readPodSecurity(node *source.Node) (model.Verb, []model.Exception) {
	standard := model.PodSecurity{Level: node.Get("level").Required().OneOf("baseline", "restricted"), Version: node.Get("version").Text()}
	if standard.Version == "latest" {
		standard.Version = ""
	}
	return standard, readExcludes(node.Get("exclude"), standard.Level)
}

// readExcludes converts what a rule or an exception excludes. With images that is only for the fields
// of those containers, and without them only for the pod's. It takes both to lift a control that has both.
func readExcludes(list *source.Node, level string) (exceptions []model.Exception) {
	excludes := func(name string, images func([]string) bool) bool {
		return slices.ContainsFunc(list.Items(), func(n *source.Node) bool {
			return n.Get("controlName").Text() == name && images(n.Get("images").Texts())
		})
	}
	none, all := func(images []string) bool { return len(images) == 0 }, func(images []string) bool { return slices.Contains(images, "*") }
	for _, node := range list.Items() {
		name, images := node.Get("controlName").Required().Text(), node.Get("images").Texts()
		c, known := controls()[name]
		lifted := map[string]string{"baseline": c.baseline, "restricted": c.restricted}[level]
		refuse := func(what string) {
			node.Refuse(source.Because("an exclusion from podSecurity lifts only a part of a control", source.Hand).About("%s, in %s", what, node.Path()))
		}
		e := model.Exception{Controls: []string{lifted}}
		switch {
		case !known:
			node.Refuse(source.Invalid("%s is no control", name))
		case node.Get("restrictedField").Text() != "" || len(node.Get("values").Texts()) > 0:
			refuse("one field or some values")
		case lifted == "" || len(images) > 0 && !c.ofContainer || c.ofPod && c.ofContainer && all(images) && excludes(name, none):
			continue
		case name == "Volume Types" && !excludes("HostPath Volumes", none): // Kyverno runs the baseline's checks too
			refuse("Volume Types without HostPath Volumes")
		case len(images) == 0 && c.ofContainer && (!c.ofPod || !excludes(name, all)):
			refuse("the pod's fields, and not those of all containers")
		case len(images) > 0 && name == "AppArmor":
			refuse("the containers' fields, and not their annotations")
		case all(images) && c.ofPod:
			e.Containers = []string{"*"}
		case !all(images):
			e.Where = like(model.Container("image"), images)
		}
		exceptions = append(exceptions, e)
	}
	return exceptions
}
