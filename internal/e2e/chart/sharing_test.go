//go:build e2e

package chart

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// awaitPods waits until the ReplicaSet's two Pods have been admitted, with a value at a JSONPath.
func awaitPods(t *testing.T, kubectl e2e.Kubectl, path, want string) {
	t.Helper()
	e2e.Await(t, "two Pods with "+want+" in "+kubectl.Namespace, func() bool {
		return kubectl.Must(t, "get", "pods", `-o=jsonpath={range .items[*]}`+path+`{"\n"}{end}`) == strings.Repeat(want+"\n", 2)
	})
}

func TestTwoInstallsThatFailClosedBothRestartAfterAnOutage(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	policy := func(name string) string {
		return writeFile(t, refusing("both", name)+"  - {name: named, match: {kinds: [Pod]}, require: [{path: spec.serviceAccountName, present: true}]}\n")
	}
	east := cluster.Prepare(t, e2e.Options{Policy: policy("east"), ManifestArgs: []string{"--name=east", "--exclude-namespace=west-system"}})
	require.Empty(t, east.Apply(t))
	west := cluster.PrepareRelease(t, "west", "west-system", e2e.Options{})
	west.HelmUpgrade(t, "--set-file=policy="+policy("west"), "--set=excludeNamespaces={east-system}")
	cluster.Must(t, "label", "namespace", "east-system", "west-system", "both=true")
	start(t, east, 1)
	start(t, west, 1)

	apps := cluster.NewNamespace(t, "both=true")
	for _, in := range []*e2e.Install{east, west} {
		e2e.Await(t, in.Name+" to judge a write", func() bool {
			verdict(cluster, apps.Namespace)
			return in.Replicas()[0].Metric(t, "usher_findings_total", `rule="no-settings"`) > 0
		})
	}
	for _, in := range []*e2e.Install{east, west} {
		in.Replicas()[0].Kill()
	}
	assert.Contains(t, apps.Refused(t, "run", "web", "--image=web"), "failed calling webhook")
	for _, in := range []*e2e.Install{east, west} {
		cluster.In(in.Namespace).Must(t, "delete", "pods", "--all")
		awaitPods(t, cluster.In(in.Namespace), "{.spec.serviceAccountName}", in.Name)
	}

	west.StartReplica(t)
	cluster.Must(t, "delete", "-f", east.Dir, "--wait=false")
	cluster.AwaitWebhooks(t)
	awaitVerdict(t, cluster, apps.Namespace, "no-settings")
	assert.NotContains(t, verdict(cluster, apps.Namespace), "east")
}

func TestPodsOnTheHostsNetworkAreAcceptedInTheirNamespace(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	in := cluster.Prepare(t, e2e.Options{ManifestArgs: []string{"--name=hosted", "--register=server", "--host-network", "--port=9443"}})
	require.Empty(t, in.Apply(t), "kubectl warned")
	awaitPods(t, cluster.In(in.Namespace), "{.spec.hostNetwork} {..hostPort}", "true 9443 8080")
}

func TestTheServiceLeadsToEachPodsPorts(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	in := cluster.Prepare(t, e2e.Options{ManifestArgs: []string{"--name=ports", "--register=server", "--port=10250", "--ops-port=9090"}})
	require.Empty(t, in.Apply(t), "kubectl warned")
	home := cluster.In(in.Namespace)
	awaitPods(t, home, "{.spec.priorityClassName}", "system-cluster-critical")

	// The scheduler's and the kubelet's parts.
	pod := home.Must(t, "get", "pods", "-o=jsonpath={.items[0].metadata.name}")
	cluster.Apply(t, `{"apiVersion":"v1","kind":"Node","metadata":{"name":"worker"}}`)
	home.Stdin(`{"apiVersion":"v1","kind":"Binding","metadata":{"name":"`+pod+`"},"target":{"name":"worker"}}`).Must(t, "create", "-f", "-")
	home.Must(t, "patch", "pod", pod, "--subresource=status", `--patch={"status":{"phase":"Running","podIP":"192.0.2.1","podIPs":[{"ip":"192.0.2.1"}]}}`)
	var ports string
	e2e.Await(t, "the Service's endpoints", func() bool {
		ports = home.Must(t, "get", "endpointslices", `-o=go-template={{range .items}}{{range .ports}}{{.name}}={{.port}} {{end}}{{end}}`)
		return ports != ""
	})
	assert.ElementsMatch(t, []string{"https=10250", "metrics=9090"}, strings.Fields(ports))
}

// GKE configures the API server in this way.
func TestPodsAreCreatedWhereTheirPriorityClassNeedsAQuota(t *testing.T) {
	t.Parallel()
	cluster := e2e.Start(t, "--admission-control-config-file", writeFile(t, `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}]
`))
	assert.Contains(t, cluster.Refused(t, "run", "web", "--image=web", `--overrides={"spec":{"priorityClassName":"system-cluster-critical"}}`), "insufficient quota")

	cluster.Prepare(t, e2e.Options{}).Apply(t)
	awaitPods(t, cluster.In("usher-system"), "{.spec.priority}", "2000000000")
}
