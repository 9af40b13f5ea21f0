//go:build e2e

package chart

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// guarding also refuses the deletion of the release's ClusterRole, for as long as it is registered.
// No namespace selector spares a ClusterRole, so the object selector spares those of other tests.
func guarding(name string) string {
	return refusing(name, "guarded") + `---
apiVersion: usher.internal/v1
kind: Policy
name: guard
objectSelector: {matchLabels: {app.kubernetes.io/name: ` + name + `}}
rules: [{name: keep, match: {kinds: [ClusterRole], operations: [DELETE]}, deny: kept}]
`
}

func TestAReleaseIsInstalledUpgradedRolledBackAndUninstalled(t *testing.T) {
	t.Parallel()
	r := installed(t, "gate", 2, "--set-json", `reads=[{"kind":"ConfigMap","namespace":"default"}]`)
	home := r.cluster.In(r.Namespace)
	ca := home.Field(t, "secret/gate-tls", `{.data.ca\.crt}`)
	assert.Equal(t, "admitted", verdict(r.cluster, r.Namespace), "the release's own namespace is exempt, whatever its labels")
	awaitPods(t, home, "{.spec.priorityClassName}", "system-cluster-critical")

	notes := r.upgrade(t, refusing("gate", "second"))
	assert.Contains(t, notes, "No rule applies in the namespace "+r.Namespace)
	r.await(t, "second")

	r.Helm(t, "rollback", "1")
	r.await(t, "first")
	assert.Equal(t, ca, home.Field(t, "secret/gate-tls", `{.data.ca\.crt}`))
	assert.Equal(t, "1", home.Field(t, "deployment/gate", "{.metadata.generation}"), "no Pod was restarted")

	r.upgrade(t, guarding("gate"))
	r.await(t, "guarded")
	e2e.Await(t, "the guard", func() bool {
		return strings.Contains(r.cluster.Try(t, "delete", "clusterrole", "gate", "--dry-run=server").Stderr, "kept")
	})
	r.helmUninstall(t)
}

func TestTheNotesLeadToABrokenPolicy(t *testing.T) {
	t.Parallel()
	r := installed(t, "broken", 1)
	replica := r.Replicas()[0]
	broken := strings.Replace(refusing("broken", "second"), "deny:", "denny:", 1)
	notes := r.upgrade(t, broken)

	const metric = "usher_policy_reload_failing"
	e2e.Await(t, metric+" to rise", func() bool { return replica.Metric(t, metric) == 1 })
	replica.AwaitLog(t, "policy not reloaded") // it comes after the metric
	assert.Regexp(t, `policy not reloaded.*policy.yaml:5.*denny`, replica.Log())
	assert.Contains(t, verdict(r.cluster, r.apps), "first")

	step := regexp.MustCompile(`(?m)^ +usher (.*) PATH$`).FindStringSubmatch(notes)
	require.NotNil(t, step, notes)
	follow := func(policy string) e2e.Result {
		return r.cluster.Usher(t, append(strings.Fields(step[1]), writeFile(t, policy))...)
	}
	refused := follow(broken)
	assert.Equal(t, 1, refused.ExitCode)
	assert.Regexp(t, `policy.yaml:5.*denny`, refused.Stdout)

	r.Helm(t, "rollback")
	assert.Zero(t, follow(refusing("broken", "first")).ExitCode)
	assert.Zero(t, replica.Metric(t, metric))
}

func TestAReleaseTakesOverAnInstallFromManifestsWithItsCA(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	policy := writeFile(t, refusing("heir", "first"))
	r := release{cluster: cluster, apps: cluster.NewNamespace(t, "heir=true").Namespace}
	r.Install = cluster.Prepare(t, e2e.Options{Policy: policy, ManifestArgs: []string{"--name=heir"}, ServeArgs: []string{"--shutdown-delay=1s"}})
	r.Apply(t)
	start(t, r.Install, 1)
	r.await(t, "first")
	home, old := cluster.In(r.Namespace), r.Replicas()[0]
	ca := home.Field(t, "secret/heir-tls", `{.data.ca\.crt}`)

	r.HelmUpgrade(t, "--set-file=policy="+policy, "--take-ownership", "--server-side=false")
	assert.Contains(t, verdict(cluster, r.apps), "first")
	r.StartReplica(t)
	old.Stop(t)
	r.upgrade(t, refusing("heir", "second"))
	r.await(t, "second")
	assert.Equal(t, ca, home.Field(t, "secret/heir-tls", `{.data.ca\.crt}`))

	require.Zero(t, cluster.Helm(t, "uninstall", "heir", "--namespace", r.Namespace).ExitCode)
	assert.Empty(t, r.objects(t, "clusterroles,clusterrolebindings,roles,rolebindings"))
	// If Helm is slow, the replica restores them, and they go with the ClusterRole.
	e2e.Await(t, "the configurations to go", func() bool { return r.objects(t, configurations) == "" })
}
