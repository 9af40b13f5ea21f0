//go:build e2e

package chart

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/e2e"
)

// A setting is some values, and what JSONPaths then find in what the API server makes of the chart.
type setting struct {
	values string
	want   map[string]string
}

func in(kind, path string) string { return `{.items[?(@.kind=="` + kind + `")].` + path + "}" }
func inPod(path string) string    { return in("Deployment", "spec.template.spec."+path) }
func inContainer(path string) string {
	return inPod("containers[0]." + path)
}

func settings() map[string]setting {
	digest := "sha256:" + strings.Repeat("0", 64)
	const goLimit = `env[?(@.name=="GOMEMLIMIT")].value`
	return map[string]setting{
		"policy files":   {`{policy: one, policies: {a.yaml: two}}`, map[string]string{in("ConfigMap", "data"): `{"a.yaml":"two","policy.yaml":"one"}`}},
		"starter policy": {`revertToStarter: true`, map[string]string{in("ConfigMap", "metadata.name"): "usher-policy"}},
		"reads": {`reads: [Namespace, {kind: ConfigMap, namespace: default, name: admission}]`, map[string]string{
			in("ClusterRole", "rules[-1].resources"):                             `["namespaces"]`,
			in("ClusterRole", "rules[-1].verbs"):                                 `["get","list","watch"]`,
			`{.items[?(@.metadata.name=="usher-reads")].metadata.namespace}`:     "default default",
			`{.items[?(@.metadata.name=="usher-reads")].rules[0].resourceNames}`: `["admission"]`,
		}},
		"a Go program's rights": {`
rights:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  - {namespace: default, apiGroups: [""], resources: [secrets], verbs: [get]}
localRights: [{apiGroups: [batch], resources: [jobs], verbs: [create]}]`, map[string]string{
			in("ClusterRole", "rules[-1].resources"): `["nodes"]`, in("Role", "rules[-1].resources"): `["jobs"] ["secrets"]`,
		}},
		"a Go program's flags": {`{ownFlags: [listen, colour], ownArgs: [--colour=red]}`, map[string]string{
			inContainer("args[1:3]"): "--usher-listen=:8443 --ops-listen=:8080", inContainer("args[-1]"): "--colour=red",
		}},
		"no owners": {`readOwners: false`, map[string]string{in("ClusterRole", "rules[-1].resources"): `["namespaces"]`}},
		"audit": {`audit: {interval: 1h30m, kinds: [Ingress]}`, map[string]string{
			inContainer("args[-1]"): "--audit=1h30m", in("ClusterRole", `rules[-2:].resources`): `["ingresses"] ["namespaces"]`,
		}},
		"a name that YAML reads as a boolean": {`fullnameOverride: "no"`, map[string]string{in("Service", "metadata.name"): "no", inPod("serviceAccountName"): "no"}},
		"image by tag": {`{image: {repository: "registry.example.com:5000/usher", tag: "1.10", pullPolicy: Always}, imagePullSecrets: [{name: login}]}`, map[string]string{
			inContainer("image"): "registry.example.com:5000/usher:1.10", inContainer("imagePullPolicy"): "Always", inPod("imagePullSecrets[0].name"): "login",
		}},
		"image by digest": {`image: {digest: "` + digest + `"}`, map[string]string{inContainer("image"): "usher@" + digest}},
		"size": {`{replicas: 3, resources: {requests: {cpu: 1}, limits: {memory: 1.5Gi}}}`, map[string]string{
			in("Deployment", "spec.replicas"): "3", inContainer("resources.requests.cpu"): "1", inContainer(goLimit): "1152MiB",
		}},
		"memory in bytes":    {`resources: {limits: {memory: 1073741824}}`, map[string]string{inContainer(goLimit): "768MiB"}},
		"memory in decimals": {`resources: {limits: {memory: 1G}}`, map[string]string{inContainer(goLimit): "715MiB"}},
		"no memory limit":    {`resources: {limits: null}`, map[string]string{inContainer(goLimit): "", inContainer("resources.limits"): ""}},
		"no resources":       {`resources: null`, map[string]string{inContainer("resources"): "{}"}},
		"ports":              {`{port: 10250, opsPort: 9090}`, map[string]string{inContainer("ports[*].containerPort"): "10250 9090", inContainer("args[1]"): "--listen=:10250"}},
		"host network":       {`hostNetwork: true`, map[string]string{inPod("hostNetwork"): "true", in("Deployment", "spec.strategy..maxUnavailable"): "1"}},
		"a lone replica on the host's network is never stopped first": {`{hostNetwork: true, replicas: 1}`, map[string]string{in("Deployment", "spec.strategy..maxUnavailable"): "0"}},
		"scheduling": {`
priorityClassName: high
nodeSelector: {pool: system}
tolerations: [{key: dedicated, operator: Exists}]
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]}}}
topologySpreadConstraints:
  - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
  - {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {tier: gate}}}
podDisruptionBudget: {enabled: false}`, map[string]string{
			inPod("priorityClassName"): "high", in("ResourceQuota", "kind"): "", in("PodDisruptionBudget", "kind"): "",
			inPod("nodeSelector"): `{"kubernetes.io/os":"linux","pool":"system"}`, inPod("tolerations[0].key"): "dedicated", inPod("affinity..key"): "spot",
			inPod("topologySpreadConstraints[*].labelSelector.matchLabels"): `{"app.kubernetes.io/name":"usher"} {"tier":"gate"}`,
		}},
		"labels cannot change the selector": {`{labels: {team: "1", app.kubernetes.io/name: x}, podLabels: {tier: gate, app.kubernetes.io/name: x}, podAnnotations: {note: "{{ a }}"}}`, map[string]string{
			in("ClusterRole", "metadata.labels.team"):              "1",
			in("Deployment", "spec.template.metadata.labels"):      `{"app.kubernetes.io/name":"usher","team":"1","tier":"gate"}`,
			in("Deployment", "spec.template.metadata.annotations"): `{"note":"{{ a }}"}`,
		}},
		"arguments and variables": {`{extraArgs: [--log-format=json], extraEnv: [{name: GOMEMLIMIT, value: 400MiB}]}`, map[string]string{
			inContainer("args[-1]"): "--log-format=json", inContainer(goLimit): "400MiB",
		}},
		"excluded namespaces": {`excludeNamespaces: [cert-manager]`, map[string]string{in("Deployment", `metadata.annotations.usher\.internal/exclude-namespaces`): "cert-manager"}},
		"service monitor": {`serviceMonitor: {enabled: true, labels: {release: prometheus}, interval: 15s}`, map[string]string{
			in("ServiceMonitor", "metadata.labels.release"): "prometheus",
			in("ServiceMonitor", "spec.endpoints"):          `[{"honorLabels":true,"interval":"15s","port":"metrics"}]`,
			in("Service", "spec.ports[*].name"):             "https metrics",
		}},
		"open network policy": {`networkPolicy: {enabled: true}`, map[string]string{
			in("NetworkPolicy", "spec.ingress[*].ports[0].port"): "https ops", in("NetworkPolicy", "spec.ingress[*].from"): "", in("NetworkPolicy", "spec.egress"): "[{}]",
		}},
		"narrow network policy": {`
networkPolicy:
  enabled: true
  reviewsFrom: [{ipBlock: {cidr: 192.0.2.0/28}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {team: metrics}}}]
  egress: [{ports: [{port: 6443}]}]`, map[string]string{
			in("NetworkPolicy", "spec.ingress[0]..cidr"): "192.0.2.0/28", in("NetworkPolicy", "spec.ingress[1]..team"): "metrics", in("NetworkPolicy", "spec.egress..port"): "6443",
		}},
	}
}

func TestEachValueIsRenderedAndAcceptedByTheAPIServer(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, "testdata/servicemonitor-crd.yaml")
	namespace := cluster.NewNamespace(t).Namespace
	for name, setting := range settings() {
		t.Run(name, func(t *testing.T) {
			assertAccepted(t, cluster, render(t, "--namespace", namespace, "--values", writeFile(t, setting.values)), setting.want)
		})
	}
}

// assertAccepted compares what JSONPaths find in what the API server makes of the manifests.
func assertAccepted(t *testing.T, cluster *e2e.Cluster, manifests string, want map[string]string) {
	t.Helper()
	paths := slices.Sorted(maps.Keys(want))
	result := cluster.Stdin(manifests).Try(t, "apply", "--dry-run=server", "--validate=strict", "-f", "-", "-o=jsonpath="+strings.Join(paths, `{"\t"}`))
	require.Empty(t, result.Stderr)
	found := map[string]string{}
	for i, value := range strings.Split(result.Stdout, "\t") {
		found[paths[i]] = value
	}
	assert.Equal(t, want, found)
}

func TestEveryValueHasASetting(t *testing.T) {
	names := func(text string) (names []string) {
		var values map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(text), &values))
		for name, value := range values {
			names = append(names, name)
			if group, ok := value.(map[string]any); ok && name != "nodeSelector" {
				for member := range group {
					names = append(names, name+"."+member)
				}
			}
		}
		return names
	}
	var tested []string
	for _, setting := range settings() {
		tested = append(tested, names(setting.values)...)
	}
	defaults, err := os.ReadFile(e2e.Path(t, "deploy", "chart", "values.yaml"))
	require.NoError(t, err)
	assert.Subset(t, tested, names(string(defaults)))
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`replicaCount: 3`:                             "replicaCount",
		`image: {tag: 1.10}`:                          "tag",
		`image: {repository: "usher:1"}`:              "repository",
		`port: 443`:                                   "port",
		`port: 8080`:                                  "cannot share a port",
		`{port: 10250, hostNetwork: true}`:            "10250 is the kubelet's",
		`fullnameOverride: 1st.gate`:                  `"1st.gate" cannot be a Service's`,
		`resources: {limits: {memory: 512m}}`:         "resources.limits.memory is 512m",
		`policy: ""`:                                  "policy",
		`policy: {kind: Policy}`:                      "policy",
		`{policy: a, policies: {policy.yaml: b}}`:     "give that file another name",
		`reads: [Secret]`:                             "cannot read Secrets",
		`reads: [{kind: "core/v1/Token(secrets)"}]`:   "cannot read Secrets",
		`audit: {interval: 1d}`:                       "interval",
		`audit: {interval: 1h, kinds: [Secret]}`:      "cannot read Secrets",
		`rights: [{resources: [pods]}]`:               "verbs",
		`localRights: [{verbs: [a], namespace: b}]`:   "localRights",
		`reads: ["*"]`:                                "reads",
		`reads: [Widget]`:                             "give its group",
		`excludeNamespaces: ["a --policy=elsewhere"]`: "excludeNamespaces",
	} {
		result := template(t, "--values", writeFile(t, values))
		assert.NotZero(t, result.ExitCode, values)
		assert.Contains(t, result.Stderr, want, values)
	}
}

func TestTheChartPassesLint(t *testing.T) {
	result := e2e.Helm(t, "lint", "--strict", "--kube-version=1.34.0", e2e.Path(t, "deploy", "chart"))
	assert.Zero(t, result.ExitCode, result.Stdout)
}
