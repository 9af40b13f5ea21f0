package manifest

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/image"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/yamldoc"
)

// chartValues are those of the chart's that follow from an Install. One that is left out keeps its default.
type chartValues struct {
	Name        string              `json:"fullnameOverride,omitzero"`
	Image       chartImage          `json:"image,omitzero"`
	Port        int                 `json:"port,omitzero"`
	OpsPort     int                 `json:"opsPort,omitzero"`
	Host        bool                `json:"hostNetwork,omitzero"`
	Excluded    Namespaces          `json:"excludeNamespaces,omitzero"`
	Args        []string            `json:"ownArgs,omitzero"`
	OwnFlags    []string            `json:"ownFlags,omitzero"`
	Reads       []chartRead         `json:"reads"`
	Rights      []chartRight        `json:"rights,omitzero"`
	LocalRights []rbacv1.PolicyRule `json:"localRights,omitzero"`
	Audit       struct {
		Interval string   `json:"interval,omitzero"`
		Kinds    []string `json:"kinds"`
	} `json:"audit"`
	Policies map[string]string `json:"policies"`
}

type chartImage struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag,omitzero"`
	Digest     string `json:"digest,omitzero"`
}

type chartRead struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name,omitzero"`
}

// A chartRight holds in the whole cluster, unless it has a namespace.
type chartRight struct {
	Namespace string `json:"namespace,omitzero"`
	rbacv1.PolicyRule
}

// HelmValues returns the values with which the chart installs a policy, with all the rights that it needs.
// An empty Image, a zero port and a Name that is the Program's are left to the chart.
func HelmValues(in Install, webhooks []*dispatch.Webhook, policy []File) ([]byte, error) {
	values := chartValues{Port: in.Network.Port, OpsPort: in.Network.OpsPort, Host: in.Network.Host, Excluded: in.Excluded, Policies: map[string]string{}}
	if in.Name != in.program() {
		values.Name = in.Name
	}
	if in.Image != "" {
		values.Image = splitImage(in.Image)
	}
	for _, arg := range in.Args {
		values.Args = append(values.Args, unexpanded(arg))
	}
	values.OwnFlags, values.LocalRights = in.OwnFlags, in.Rights.Local
	values.addRights(in.Rights, webhooks)
	if in.Audit.Interval != 0 {
		values.Audit.Interval = in.Audit.Interval.String()
	}
	for _, kind := range in.Audit.Kinds {
		values.Audit.Kinds = append(values.Audit.Kinds, chartKind(kind))
	}
	values.Audit.Kinds = slices.Compact(slices.Sorted(slices.Values(values.Audit.Kinds)))
	for i, key := range configMapKeys(policy) {
		values.Policies[key] = PolicyText(policy[i].Data)
	}
	text, err := json.Marshal(values, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return yamldoc.FromJSON(text)
}

// PolicyText returns a policy file as a ConfigMap's data has it: in UTF-8, with no BOM and no CRLF.
func PolicyText(data []byte) string {
	text, _ := io.ReadAll(yamldoc.AsUTF8(bytes.NewReader(data))) // what cannot be decoded is replaced
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func splitImage(reference string) (split chartImage) {
	split.Repository, split.Digest, _ = strings.Cut(reference, "@")
	if parsed, _ := image.Parse(reference); parsed.Tag != "" {
		if repository, tagged := strings.CutSuffix(split.Repository, ":"+parsed.Tag); tagged {
			split.Repository, split.Tag = repository, parsed.Tag
		}
	}
	if split.Tag == "" && split.Digest == "" {
		split.Tag = "latest" // and not the chart's own version
	}
	return split
}

func (v *chartValues) addRights(own Rights, webhooks []*dispatch.Webhook) {
	needs := dispatch.NeedsOf(webhooks)
	for _, owner := range dispatch.OwnersRead(webhooks) {
		if !owner.Builtin() {
			needs = append(needs, lookup.Need{Kind: owner})
		}
	}
	for _, right := range lookup.Rights(needs) {
		i := slices.IndexFunc(needs, func(n lookup.Need) bool { return n.Kind.Group == right.Group && n.Kind.Resource == right.Resource })
		if !needs[i].Kind.Is("", "Secret") {
			v.Reads = append(v.Reads, chartRead{chartKind(needs[i].Kind), right.Namespace, right.Name})
			continue
		}
		// Only a Go program can read Secrets, so the chart refuses them among a policy's reads.
		rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{right.Resource}, Verbs: right.Verbs()}
		if right.Name != "" {
			rule.ResourceNames = []string{right.Name}
		}
		v.Rights = append(v.Rights, chartRight{right.Namespace, rule})
	}
	for _, rule := range slices.Concat(conversionRules(webhooks), own.inCluster(webhooks)) {
		v.Rights = append(v.Rights, chartRight{PolicyRule: rule})
	}
}

func chartKind(kind target.Target) string {
	text := strings.TrimPrefix(kind.Group+"/"+kind.Kind, "/")
	if !kind.Builtin() {
		text += "(" + kind.Resource + ")"
	}
	return text
}
