package parse

import (
	_ "embed" // for the standards
	"slices"
	"strconv"
	"strings"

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

// The minor versions of Kubernetes whose standards there are.
const (
	firstStandard  = 25
	latestStandard = 37
)

func podSecurityVerb(v yamlform.Value) tree.Verb {
	level, version := v, latestStandard
	if v.Tag() == yamldoc.Map {
		level, version = v.Keys("level", "version").Get("level").Required(), standardVersion(v.Get("version"))
	}
	levels := []string{"baseline", "restricted"}
	verb := &tree.PodSecurity{Level: levels[level.Choice(0, levels...)]}
	if version != latestStandard {
		verb.Version = "v1." + strconv.Itoa(version)
	}
	node, err := yamldoc.NewDecoder(strings.NewReader(standards), yamldoc.Limits{}).Next()
	if err != nil {
		v.Fail("reading the standards: %v", err)
		return verb
	}
	var report yamlform.Report
	for _, entry := range report.Root("podsecurity.yaml", node).Items() {
		entry.Keys("control", "levels", "also", "since", "unless", "unlessSince", "require", "allowedSince", "hint")
		if slices.Contains(entry.Get("levels").Texts(), verb.Level) && !isLater(entry.Get("since"), version) {
			verb.Controls = append(verb.Controls, control(entry, version))
		}
	}
	for _, mistake := range report.Errors {
		v.Fail("reading the standards: %s", mistake)
	}
	return verb
}

// standardVersion refuses one that is yet to come, whose verdicts an upgrade would change.
func standardVersion(v yamlform.Value) int {
	if !v.IsScalar() && v.Text() == "" || v.Text() == "latest" {
		return latestStandard
	}
	minor, err := strconv.Atoi(strings.TrimPrefix(v.Text(), "v1."))
	if err != nil || v.Text() != "v1."+strconv.Itoa(minor) || minor < firstStandard || minor > latestStandard {
		v.Fail("version cannot be %q: write one from v1.%d to v1.%d, or latest", v.Text(), firstStandard, latestStandard)
	}
	return minor
}

func isLater(minor yamlform.Value, version int) bool {
	number, _ := strconv.Atoi(minor.Text())
	return number > version
}

func control(entry yamlform.Value, version int) tree.Control {
	c := tree.Control{
		IDs:    []string{controlID(entry.Get("control"))},
		Unless: scope{}.conditions(entry.Get("unless")), Require: scope{}.conditions(entry.Get("require")),
		PodLine: entry.Get("hint").Text(),
	}
	if also := entry.Get("also"); also.Exists() {
		c.IDs = append(c.IDs, controlID(also))
	}
	if later := entry.Get("unlessSince"); later.Exists() && !isLater(later.Get("since"), version) {
		c.Unless = append(c.Unless, scope{}.condition(later.Get("holds")))
	}
	for value, since := range entry.Get("allowedSince").Entries() {
		for _, condition := range c.Require {
			allowed := &condition.Tests[0].Operands
			*allowed = slices.DeleteFunc(*allowed, func(v *tree.Value) bool { return v.Text.With("") == value && isLater(since, version) })
		}
	}
	return c
}
