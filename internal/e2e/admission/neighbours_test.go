//go:build e2e

package admission_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// exampleCase returns an input from an example's folder.
func exampleCase(t *testing.T, policy, name string) string {
	data, err := os.ReadFile(e2e.Path(t, "examples/policies", policy, name+".yaml"))
	require.NoError(t, err)
	return string(data)
}

// awaitFinding tries a manifest until a rule refuses it or warns of it, since the server's lists can lag.
func awaitFinding(t *testing.T, kubectl e2e.Kubectl, manifest, rule string) (result e2e.Result) {
	t.Helper()
	e2e.Await(t, "a finding of "+rule, func() bool {
		result = kubectl.Stdin(manifest).Try(t, "apply", "-f", "-", "--dry-run=server")
		return strings.Contains(result.Stderr, rule+": ")
	})
	return result
}

func (e examples) namesEarnNothing(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t, enforcing("no-cluster-admin")...)
	assert.Contains(t, refusal(t, kubectl, binding("cluster-admin", "eve")), "no-cluster-admin: subjects[name=eve]")
	const addEve = `[{"op":"add","path":"/subjects/-","value":{"kind":"User","name":"eve"}}]`
	assert.Contains(t, kubectl.Refused(t, "patch", "clusterrolebinding/cluster-admin", "--type=json", "-p", addEve, "--dry-run=server"),
		"no-cluster-admin: subjects[name=eve]")
	assert.Empty(t, kubectl.Try(t, "label", "clusterrolebinding/cluster-admin", "seen=yes", "--dry-run=server").Stderr)
}

func (e examples) annotatedClass(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t, enforcing("storage-classes")...)
	const annotation = "volume.beta.kubernetes.io/storage-class"
	annotated := func(class string) string {
		return strings.Replace(claim("data", ""), "labels: {}", "annotations: {"+annotation+": "+class+"}", 1)
	}
	assert.Contains(t, refusal(t, kubectl, annotated("fast")), `storage-classes: metadata.annotations["`+annotation)
	kubectl.Apply(t, annotated("standard"))

	kubectl.Apply(t, claim("classless", ""))
	assert.Contains(t, kubectl.Refused(t, "patch", "pvc/classless", "--subresource=status", "--type=merge",
		"-p", `{"metadata":{"annotations":{"`+annotation+`":"fast"}}}`), "storage-classes: ")
}

func (e examples) reservedInTemplates(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t, enforcing("reserved-labels")...)
	const label = "platform.example.com/trusted"
	trusted := job("agent", "", "labels: {"+label+": always}", app("app:1", ""))
	assert.Contains(t, refusal(t, kubectl, trusted), `reserved-pod-labels: spec.template.metadata.labels["`+label)

	kubectl.Apply(t, deployment("web", 1, app("app:1", "")))
	assert.Contains(t, kubectl.Refused(t, "patch", "deployment/web", "-p", `{"spec":{"template":{"metadata":{"labels":{"`+label+`":"always"}}}}}`),
		"reserved-pod-labels: ")

	kubectl.As("operator", "platform-team", "system:masters").Apply(t, trusted)
	awaitPods(t, kubectl, label, 1)
}

func (e examples) solver(t *testing.T) {
	policies := enforcing("unique-hosts", "ingress-tls", "no-node-port")
	shop, other := e.cluster.NewNamespace(t, policies...), e.cluster.NewNamespace(t, policies...)
	solver := exampleCase(t, "ingress-tls", "admitted-solver")
	shop.Apply(t, exampleCase(t, "ingress-tls", "admitted"))
	assert.NotZero(t, awaitFinding(t, other, solver, "unique-hosts").ExitCode)

	shop.Apply(t, solver)
	assert.Equal(t, "ClusterIP", shop.Apply(t, exampleCase(t, "no-node-port", "changed-solver"), "-o=jsonpath={.spec.type}{.spec.ports[*].nodePort}"))
	assert.Equal(t, 3, strings.Count(refusal(t, shop, exampleCase(t, "ingress-tls", "denied-like-a-solver")), "ingress-tls: spec.rules[0].host"))
}

func (e examples) helmBudget(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t, enforcing("budget-below-replicas")...)
	helm := func(release string, minAvailable, replicas int) e2e.Result {
		return e.cluster.Helm(t, "upgrade", "--install", release, "testdata/budget-chart", "--namespace", kubectl.Namespace,
			"--set", fmt.Sprintf("minAvailable=%d,replicas=%d", minAvailable, replicas))
	}
	// Helm sends the Deployment right after the budget, and the server's list of budgets can lag.
	tries := 0
	e2e.Await(t, "an install of 1 of 1 to be refused", func() bool {
		tries++
		result := helm(fmt.Sprint("single-", tries), 1, 1)
		return result.ExitCode != 0 && strings.Contains(result.Stderr, "replicas-above-budget: spec.replicas")
	})
	t.Logf("refused at try %d", tries)

	// The chart has no budget at 0, so the first upgrade adds one.
	for _, step := range []struct{ minAvailable, replicas int }{{0, 1}, {1, 2}, {2, 4}} {
		result := helm("web", step.minAvailable, step.replicas)
		require.Zero(t, result.ExitCode, "%+v: %s", step, result.Stderr)
	}
	e2e.Await(t, "an upgrade that lowers both", func() bool { return helm("web", 1, 2).ExitCode == 0 })
	assert.Contains(t, kubectl.Refused(t, "scale", "deployment/web", "--replicas=1"), "scale-above-budget: ")
	kubectl.Must(t, "scale", "deployment/web", "--replicas=0")
}

func (e examples) twinServices(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t, enforcing("unique-selectors")...)
	kubectl.Apply(t, exampleCase(t, "unique-selectors", "admitted-twins.objects"))
	assert.Zero(t, awaitFinding(t, kubectl, exampleCase(t, "unique-selectors", "warned-rollout"), "unique-selectors").ExitCode)
	assert.Empty(t, kubectl.Stdin(exampleCase(t, "unique-selectors", "admitted-twins")).Try(t, "apply", "-f", "-").Stderr)
}

func (e examples) ordinaryApplication(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t, enforcing(together)...)
	data, err := os.ReadFile("testdata/application.yaml")
	require.NoError(t, err)
	manifests := strings.ReplaceAll(string(data), "NAMESPACE", kubectl.Namespace)
	for range 2 {
		result := kubectl.Stdin(manifests).Try(t, "apply", "-f", "-")
		require.Empty(t, result.Stderr)
	}

	web := awaitPods(t, kubectl, "app.kubernetes.io/name=web", 2)[0]
	var injected []string
	for _, container := range web.Spec.InitContainers {
		injected = append(injected, container.Name)
	}
	assert.ElementsMatch(t, []string{"fetch-certificates", "platform-metrics", "secrets-agent"}, injected)
	awaitPods(t, kubectl, "team=shop", 5)
	kubectl.Must(t, "get", "pvc/data-db-0")
	kubectl.As("responder", "on-call", "system:masters").Must(t, "debug", web.Name, "--image=busybox:1.37", "--profile=restricted",
		"--custom=testdata/debug-container.json")
}
