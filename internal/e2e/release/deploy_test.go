//go:build e2e

package release

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestDeployRegistersTheWebhooksOnlyOnceReady(t *testing.T) {
	cluster := e2e.Shared(t)
	for _, certs := range []string{"static", "self"} {
		t.Run(certs, func(t *testing.T) {
			checkout := shell{dir: e2e.Path(t), env: []string{"KUBECONFIG=" + cluster.Kubeconfig(), "KUBECACHEDIR=" + t.TempDir()}}
			settings := []string{"IMAGE=usher:dev", "NAMESPACE=usher-system", "CERTS=" + certs, "MANIFESTS=" + t.TempDir()}
			policyEntries := func() int {
				return strings.Count(cluster.Must(t, "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations",
					"-o=jsonpath={.items[*].webhooks[*].name}"), "default.usher.usher.internal")
			}

			// With no kubelet, the rollout cannot finish.
			output, err := checkout.command("make", append(settings, "deploy", "TIMEOUT=1s")...).CombinedOutput()
			require.Error(t, err)
			require.Contains(t, string(output), "the rollout is not ready")

			install := cluster.Prepare(t, e2e.Options{Certs: certs})
			install.Apply(t, "--dry-run=server")
			replica := install.LaunchReplica(t)
			if certs == "self" {
				replica.AwaitLog(t, "kind=ValidatingWebhookConfiguration")
			}
			assert.Zero(t, policyEntries(), "no Service leads to the replica yet")

			install.StartService(t).AwaitEndpoints(t, replica)
			reportPodsReady(t, cluster.In(install.Namespace))
			checkout.must(t, "make", append(settings, "deploy")...)
			assert.Equal(t, 2, policyEntries())
			cluster.AwaitWebhooks(t)
			kubectl := cluster.NewNamespace(t, "usher=enabled")
			e2e.Await(t, "a Pod to get its default limit", func() bool {
				return kubectl.Try(t, "run", "web", "--image=web", "--dry-run=server", "-o=jsonpath={.spec.containers[0].resources.limits.memory}").Stdout == "256Mi"
			})

			output, err = checkout.command("make", append(settings, "deploy", "CERTS=")...).CombinedOutput()
			require.Error(t, err)
			assert.Contains(t, string(output), "the last deploy set CERTS")

			checkout.must(t, "make", append(settings, "undeploy")...)
			assert.Empty(t, cluster.Must(t, "get", "--selector=app.kubernetes.io/name=usher", "-o=name",
				"namespaces,clusterroles,clusterrolebindings,mutatingwebhookconfigurations,validatingwebhookconfigurations"))
		})
	}
}

func TestDeployAndUndeployLeaveOtherNamespacesAlone(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.Must(t, "create", "namespace", "occupied")
	checkout := shell{dir: e2e.Path(t), env: []string{"KUBECONFIG=" + cluster.Kubeconfig(), "KUBECACHEDIR=" + t.TempDir(), "NAMESPACE=occupied"}}
	for _, target := range []string{"deploy", "undeploy"} {
		output, err := checkout.command("make", target, "IMAGE=usher:dev", "MANIFESTS="+t.TempDir()).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), "the namespace occupied is not this install's")
	}
	assert.Equal(t, "Active", cluster.Must(t, "get", "namespace", "occupied", "-o=jsonpath={.status.phase}"))
	assert.Empty(t, cluster.In("occupied").Must(t, "get", "deployments", "-o=name"))
}

// reportPodsReady does the kubelet's part in a rollout.
func reportPodsReady(t *testing.T, kubectl e2e.Kubectl) {
	t.Helper()
	var pods []string
	e2e.Await(t, "the Deployment's two Pods", func() bool {
		pods = strings.Fields(kubectl.Must(t, "get", "pods", "-o=name"))
		return len(pods) == 2
	})
	for _, pod := range pods {
		kubectl.Must(t, "patch", pod, "--subresource=status", `--patch={"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
	}
}
