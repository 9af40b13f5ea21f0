//go:build e2e

package chart

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestReleasedValuesKeepTheirMeaning(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, "testdata/servicemonitor-crd.yaml")
	manifests := render(t, "--namespace", cluster.NewNamespace(t).Namespace, "--values", e2e.Path(t, "testdata/released/chart-values.yaml"))

	assertAccepted(t, cluster, manifests, map[string]string{
		in("ConfigMap", `data.policy\.yaml`): "apiVersion: usher.internal/v1\nkind: Policy\nrules:\n  - {name: tags, requireImages: {denyTags: [latest]}}\n",
		in("ConfigMap", `data.team\.yaml`):   "apiVersion: usher.internal/v1\nkind: Exceptions\nnamespaces: [lab]\nexcept: [{rules: [tags]}]\n",

		in("Deployment", `metadata['name', 'labels.team']`):                           "stored platform",
		in("Deployment", `metadata.annotations.usher\.internal/exclude-namespaces`):   "cert-manager",
		in("Deployment", "spec.replicas"):                                             "3",
		in("Deployment", "spec.template.metadata['labels.tier', 'annotations.note']"): "gate kept",

		inPod("imagePullSecrets[0].name"):                 "login",
		inPod("priorityClassName"):                        "high",
		inPod("nodeSelector.pool"):                        "system",
		inPod("tolerations[0].key"):                       "dedicated",
		inPod("affinity..key"):                            "spot",
		inPod("topologySpreadConstraints[*].topologyKey"): "zone",

		inContainer("image"):                      "registry.example.com/usher:1.0",
		inContainer("imagePullPolicy"):            "Always",
		inContainer("resources"):                  `{"limits":{"memory":"1Gi"},"requests":{"cpu":"100m","memory":"128Mi"}}`,
		inContainer("ports[*].containerPort"):     "10250 9090",
		inContainer("args[-2:]"):                  "--audit=1h --log-format=json",
		inContainer(`env[?(@.name=="TZ")].value`): "UTC",

		in("PodDisruptionBudget", "kind"):                  "",
		in("ServiceMonitor", "metadata.labels.release"):    "prometheus",
		in("ServiceMonitor", "spec.endpoints[0].interval"): "15s",
		in("NetworkPolicy", "spec.ingress[0]..cidr"):       "192.0.2.0/28",
		in("NetworkPolicy", "spec.ingress[1]..team"):       "metrics",
		in("NetworkPolicy", "spec.egress..port"):           "6443",
	})
	assert.Subset(t, outlineOf(t, manifests).rights, []string{
		"ClusterRole /stored: watch /namespaces", "ClusterRole /stored: watch example.com/mice", "Role default/stored-reads: watch /configmaps admission",
		"ClusterRole /stored: list /pods", "ClusterRole /stored: list networking.k8s.io/ingresses",
	})
}

// A released chart kept the starter policy as starter.yaml, which is no policy of the user's own.
func TestAReleaseThatHadTheStarterPolicyIsUpgraded(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	release := cluster.PrepareRelease(t, "earlier", "earlier", e2e.Options{})
	release.HelmUpgrade(t, `--set-file=policies.starter\.yaml=`+e2e.Path(t, "deploy/chart/files/starter.yaml"))
	require.Equal(t, "starter.yaml\n", policyFiles(t, cluster, release))

	release.HelmUpgrade(t, "--reset-values")
	assert.Equal(t, "starter-unless-handlers.yaml\n", policyFiles(t, cluster, release))
}

func policyFiles(t *testing.T, cluster *e2e.Cluster, release *e2e.Install) string {
	t.Helper()
	return cluster.In(release.Namespace).Must(t, "get", "configmap", release.Name+"-policy", "-o=go-template={{range $name, $_ := .data}}{{println $name}}{{end}}")
}
