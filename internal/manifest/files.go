package manifest

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/usher/usher/internal/certset"
	"github.com/usher/usher/internal/dispatch"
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
		string(in.Certs): true,
		"mounted":        in.Certs != Self,
		"policy":         len(policy) > 0,
		"volumes":        in.Certs != Self || len(policy) > 0,
	}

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
		if text := render(string(template), conditions, values); text != "" {
			files = append(files, File{Name: entry.Name(), Data: []byte(header + text)})
		}
	}
	return files, nil
}

// values returns what the templates refer to, as YAML. Only rawName is not
// quoted where YAML needs it: it is for use inside a longer string.
func (in Install) values(webhooks []*dispatch.Webhook, policy []File) (map[string]string, error) {
	mutating, validating := Webhooks(in, webhooks)
	mutatingYAML, mutatingErr := toYAML(mutating)
	validatingYAML, validatingErr := toYAML(validating)
	policyYAML, policyErr := configMapData(policy)
	return map[string]string{
		"rawName":    in.Name,
		"name":       scalar(in.Name),
		"namespace":  scalar(in.Namespace),
		"image":      scalar(in.Image),
		"secret":     in.SecretName(),
		"configMap":  in.Name + "-policy",
		"host":       certset.ServiceHosts(in.Name, in.Namespace)[0],
		"policy":     policyYAML,
		"mutating":   mutatingYAML,
		"validating": validatingYAML,
	}, errors.Join(mutatingErr, validatingErr, policyErr)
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
