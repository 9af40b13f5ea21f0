package parse

import (
	_ "embed" // for the standards
	"slices"
	"strings"

	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

//go:embed podsecurity.yaml
var standards string

// controlIDs are upstream's names for its checks. A test holds them to the standards.
func controlIDs() []string {
	return []string{
		"allowPrivilegeEscalation", "appArmorProfile", "capabilities_baseline", "capabilities_restricted", "hostNamespaces",
		"hostPathVolumes", "hostPorts", "hostProbesAndHostLifecycle", "privileged", "procMount", "procMount_restricted",
		"restrictedVolumes", "runAsNonRoot", "runAsUser", "seLinuxOptions", "seccompProfile_baseline",
		"seccompProfile_restricted", "sysctls", "windowsHostProcess",
	}
}

func controlID(v yamlform.Value) string { return controlIDs()[v.Choice(0, controlIDs()...)] }

func podSecurityVerb(v yamlform.Value) tree.Verb {
	levels := []string{"baseline", "restricted"}
	verb := &tree.PodSecurity{Level: levels[v.Choice(0, levels...)]}
	node, err := yamldoc.NewDecoder(strings.NewReader(standards), yamldoc.Limits{}).Next()
	if err != nil {
		v.Fail("reading the standards: %v", err)
		return verb
	}
	var report yamlform.Report
	for _, entry := range report.Root("podsecurity.yaml", node).Items() {
		entry.Keys("control", "levels", "also", "unless", "require", "members", "sources", "hint")
		if !slices.Contains(entry.Get("levels").Texts(), verb.Level) {
			continue
		}
		control := tree.Control{
			IDs:    []string{controlID(entry.Get("control"))},
			Unless: conditions(entry.Get("unless"), 0), Require: conditions(entry.Get("require"), 0),
			PodLine: entry.Get("hint").Text(),
		}
		if sources := entry.Get("sources"); sources.Exists() {
			allowed := tree.Test{Kind: terms.VolumeSource, Operands: list(sources, writtenValue).Items}
			control.Require = append(control.Require, &tree.Condition{Path: path(entry.Get("members")), Tests: []tree.Test{allowed}})
		}
		if also := entry.Get("also"); also.Exists() {
			control.IDs = append(control.IDs, controlID(also))
		}
		verb.Controls = append(verb.Controls, control)
	}
	for _, mistake := range report.Errors {
		v.Fail("reading the standards: %s", mistake)
	}
	return verb
}
