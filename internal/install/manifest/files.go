package manifest

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certset"
)

// The templates are YAML with ${value}s and with blocks from "#if condition" to
// "#end". They do not use text/template, which would make the linker keep every
// method of every Kubernetes type.
//
//go:embed templates
var templates embed.FS

// header starts every file, and tells it from a user's own.
const header = "# Written by the manifests command, which replaces this file when it runs again.\n"

// A File is a YAML file of an install.
type File struct {
	Name string
	Data []byte
}

// Files returns the install's files in name order, which is also the order to
// apply them in. The policy may be empty.
func Files(in Install, webhooks []*dispatch.Webhook, policy []File) ([]File, error) {
	if err := in.validate(); err != nil {
		return nil, err
	}
	values, err := in.values(webhooks, policy)
	if err != nil {
		return nil, err
	}
	conditions := map[string]bool{
		string(in.Certs):    true,
		"managed":           in.managed(),
		"manifestsRegister": in.Register != ByServer,
		"serverRegisters":   in.Register == ByServer,
		"excluding":         in.managed() && len(in.Excluded) > 0,
		"annotated":         in.Register == ByServer || in.managed() && len(in.Excluded) > 0,
		"renamed":           in.managed() && in.Name != in.program(),
		"hostNetwork":       in.Network.Host,
		"podNetwork":        !in.Network.Host,
		"converts":          in.Certs == Self && len(Definitions(webhooks)) > 0,
		"args":              len(in.Args) > 0,
		"noToken":           !in.managed() && len(dispatch.NeedsOf(webhooks)) == 0 && values["ownerReads"]+values["clusterRights"]+values["localRights"] == "",
		"role":              in.managed() || values["localRights"] != "",
		"localRights":       values["localRights"] != "",
		"clusterRole":       in.managed() || values["clusterReads"]+values["ownerReads"]+values["clusterRights"] != "",
		"clusterRights":     values["clusterRights"] != "",
		"readsOwners":       values["ownerReads"] != "",
		"readsCluster":      values["clusterReads"] != "",
		"readsNamespaces":   values["readRoles"] != "",
		"audits":            in.Audit.Interval != 0,
		"auditsKinds":       in.Audit.Interval != 0 && len(in.Audit.Kinds) > 0,
		"staticPolicy":      !in.managed() && len(policy) > 0,
		"managedPolicy":     in.managed() && len(policy) > 0,
		"mounted":           in.Certs != Self,
		"policy":            len(policy) > 0,
		"volumes":           in.Certs != Self || len(policy) > 0,
	}
	conditions["bothRoles"] = conditions["role"] && conditions["clusterRole"]

	entries, err := templates.ReadDir("templates")
	if err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		template, err := fs.ReadFile(templates, "templates/"+entry.Name())
		if err != nil {
			return nil, err
		}
		if text := render(in.yieldFlags(string(template)), conditions, values); text != "" {
			files = append(files, File{Name: entry.Name(), Data: []byte(header + text)})
		}
	}
	return files, nil
}

// values returns what the templates refer to, as YAML. The raw ones are not
// quoted where YAML needs it: they are for use inside a longer string.
func (in Install) values(webhooks []*dispatch.Webhook, policy []File) (map[string]string, error) {
	configurations, configurationsErr := in.configurationsYAML(webhooks)
	policyYAML, policyErr := configMapData(policy)
	var events []string
	for _, reason := range health.Reasons() {
		events = append(events, reason.EventName(in.Name))
	}
	return map[string]string{
		"events":          strings.Join(events, ", "),
		"inForce":         scalar(InForce{Handlers: HandlerNames(webhooks), Excluded: in.Excluded}.String()),
		"rawName":         in.Name,
		"name":            scalar(in.Name),
		"namespace":       scalar(in.Namespace),
		"image":           scalar(in.Image),
		"port":            strconv.Itoa(in.Network.port()),
		"opsPort":         strconv.Itoa(in.Network.opsPort()),
		"rawProgram":      in.program(),
		"program":         scalar(in.program()),
		"args":            in.moreArgs(),
		"excluded":        scalar(in.Excluded.String()),
		"conversionRules": rulesYAML(conversionRules(webhooks)),
		"secret":          in.SecretName(),
		"configMap":       in.PolicyName(),
		"state":           in.StateName(),
		"host":            certset.ServiceHosts(in.Name, in.Namespace)[0],
		"policy":          policyYAML,
		"configurations":  configurations,
		"clusterReads":    readRules(webhooks, ""),
		"audit":           in.Audit.Interval.String(),
		"auditRules":      in.Audit.rules(),
		"ownerReads":      ownerRules(webhooks),
		"clusterRights":   rulesYAML(in.Rights.inCluster(webhooks)),
		"localRights":     rulesYAML(in.Rights.Local),
		"readRoles":       in.readRoles(webhooks),
	}, errors.Join(configurationsErr, policyErr)
}

func render(template string, conditions map[string]bool, values map[string]string) string {
	var kept strings.Builder
	keep := true
	for line := range strings.Lines(template) {
		line = strings.TrimRight(line, "\r\n")
		if condition, ok := strings.CutPrefix(line, "#if "); ok {
			keep = conditions[condition]
		} else if line == "#end" {
			keep = true
		} else if keep {
			kept.WriteString(line + "\n")
		}
	}
	return os.Expand(kept.String(), func(name string) string { return strings.TrimSuffix(values[name], "\n") })
}
