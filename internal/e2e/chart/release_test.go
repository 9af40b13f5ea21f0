//go:build e2e

package chart

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// A release is the chart, running in a namespace that holds other work too.
type release struct {
	*e2e.Install
	cluster *e2e.Cluster
	// apps is a namespace that its policy covers.
	apps string
}

func installed(t *testing.T, name string, replicas int, flags ...string) release {
	t.Helper()
	cluster := e2e.Shared(t)
	home := cluster.NewNamespace(t, name+"=true", "pod-security.kubernetes.io/enforce=restricted")
	home.Must(t, "create", "configmap", "other-work")
	r := release{cluster: cluster, apps: cluster.NewNamespace(t, name+"=true").Namespace}
	r.Install = cluster.PrepareRelease(t, name, home.Namespace, e2e.Options{ServeArgs: []string{"--shutdown-delay=0s"}})
	r.upgrade(t, refusing(name, "first"), flags...)
	assert.Equal(t, "admitted", verdict(cluster, r.apps), "no write fails while the replicas start")
	start(t, r.Install, replicas)
	r.await(t, "first")
	return r
}

func (r release) upgrade(t *testing.T, policy string, flags ...string) (notes string) {
	t.Helper()
	return r.HelmUpgrade(t, append(flags, "--set-file", "policy="+writeFile(t, policy))...)
}

func (r release) await(t *testing.T, want string) {
	t.Helper()
	awaitVerdict(t, r.cluster, r.apps, want)
}

func (r release) objects(t *testing.T, kinds string) string {
	t.Helper()
	return r.cluster.Must(t, "get", kinds, "--all-namespaces", "--selector=app.kubernetes.io/name="+r.Name, "-o=name")
}

const configurations = "mutatingwebhookconfigurations,validatingwebhookconfigurations"

// uninstall requires that all goes but the namespace and its other work, and that nothing comes back.
func (r release) uninstall(t *testing.T, remove func()) {
	t.Helper()
	const kinds = configurations + ",clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,secrets,leases,configmaps,services,deployments"
	for _, kind := range []string{"validatingwebhookconfiguration", "clusterrolebinding", "secret/", "lease"} {
		require.Contains(t, r.objects(t, kinds), kind)
	}
	remove()
	e2e.Await(t, "the release's objects to go", func() bool { return r.objects(t, kinds) == "" })
	for _, replica := range r.Replicas() {
		replica.Signal(syscall.SIGTERM)
	}
	for _, replica := range r.Replicas() {
		replica.Wait(t)
	}
	assert.Empty(t, r.objects(t, kinds))
	r.await(t, "admitted")
	assert.Equal(t, "Active", r.cluster.Field(t, "namespace/"+r.Namespace, "{.status.phase}"))
	r.cluster.In(r.Namespace).Must(t, "get", "configmap", "other-work")
}

func (r release) helmUninstall(t *testing.T) {
	t.Helper()
	r.uninstall(t, func() {
		result := r.cluster.Helm(t, "uninstall", r.Name, "--namespace", r.Namespace)
		require.Zero(t, result.ExitCode, result.Stderr)
	})
}

func TestUninstallLeavesNothingWhenTheReplicasAreDead(t *testing.T) {
	t.Parallel()
	r := installed(t, "dead", 1)
	r.Replicas()[0].Kill()
	r.await(t, "failed calling webhook")
	r.helmUninstall(t)
}

// Argo CD deletes only the objects that have no owner.
func TestTheConfigurationsGoWithTheClusterRole(t *testing.T) {
	t.Parallel()
	r := installed(t, "owned", 1)
	assert.Empty(t, r.cluster.Field(t, "clusterrole/owned", "{.metadata.ownerReferences}"))
	r.Replicas()[0].Kill()
	r.uninstall(t, func() {
		r.cluster.In(r.Namespace).Must(t, "delete", "--selector=app.kubernetes.io/name=owned",
			"clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,configmaps,services,deployments")
	})
}

func TestDeletingTheNamespaceOfARunningReleaseUnlocksTheCluster(t *testing.T) {
	t.Parallel()
	r := installed(t, "evicted", 1)
	_, err := r.cluster.Request(http.MethodDelete, "/api/v1/namespaces/"+r.Namespace, "")
	require.NoError(t, err)
	e2e.Await(t, "the configurations to go", func() bool { return r.objects(t, configurations) == "" })
	r.await(t, "admitted")
}

func TestAnUpgradeCannotDropThePolicyByMistake(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	in := cluster.PrepareRelease(t, "forgetful", "forgetful", e2e.Options{})
	files := func() string { return cluster.In("forgetful").Field(t, "configmap/forgetful-policy", "{.data}") }
	in.HelmUpgrade(t, "--set-file", "policy="+writeFile(t, refusing("forgetful", "mine")))

	for _, flag := range []string{"--set=replicas=3", "--values=" + writeFile(t, e2e.Command(t, e2e.Build(t, "."), "manifests", "--helm-values"))} {
		result := cluster.Helm(t, "upgrade", "forgetful", e2e.Path(t, "deploy", "chart"), "--namespace=forgetful", flag)
		assert.Contains(t, result.Stderr, "the release has a policy, and this upgrade gives none")
	}
	in.HelmUpgrade(t, "--set=replicas=3", "--reset-then-reuse-values")
	assert.Contains(t, files(), "mine")

	in.HelmUpgrade(t, "--set=revertToStarter=true")
	assert.NotContains(t, files(), "mine")
	assert.Contains(t, in.HelmUpgrade(t, "--set=replicas=1"), "The starter policy serves")
}

func TestLookUpsAndTheAuditGetTheirRights(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	platform, apps := cluster.NewNamespace(t), cluster.NewNamespace(t, "reader=true", "team=blue")
	platform.Must(t, "create", "configmap", "admission", "--from-literal=owner=platform")
	apps.Must(t, "create", "deployment", "web", "--image=web")
	settings := "{kind: ConfigMap, namespace: " + platform.Namespace + ", name: admission}"
	in := cluster.PrepareRelease(t, "reader", "reader", e2e.Options{})
	in.HelmUpgrade(t, "--values", writeFile(t, "{audit: {interval: 1s, kinds: [Pod]}, reads: [Namespace, "+settings+"]}"), "--set-file=policy="+writeFile(t, `apiVersion: usher.internal/v1
kind: Policy
namespaceSelector: {matchLabels: {reader: "true"}}
rules:
  - name: copy
    match: {kinds: [ConfigMap], names: [settings]}
    lookup: {settings: `+settings+`}
    set: [{path: data.from, value: "${{ $namespace.metadata.labels.team }} ${{ $lookup.settings.data.owner }}"}]
  - {name: limits, requireResources: {limits: [memory]}}
`))
	start(t, in, 1)

	e2e.Await(t, "both look-ups to be answered", func() bool {
		return apps.Try(t, "create", "configmap", "settings", "--dry-run=server", "-o=jsonpath={.data.from}").Stdout == "blue platform"
	})
	e2e.Await(t, "the audit to read all, and find the Deployment", func() bool {
		replica := in.Replicas()[0]
		return replica.Metric(t, "usher_audit_findings", `namespace="`+apps.Namespace+`"`) > 0 && replica.Metric(t, "usher_audit_failing") == 0
	})
	assert.Contains(t, platform.As("system:serviceaccount:reader:reader").Refused(t, "get", "configmap", "kube-root-ca.crt"), "forbidden")
}
