//go:build e2e

package outage

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"

	"github.com/usher/usher/internal/cluster/health"
)

const teamRule = "  - {name: team, match: {kinds: [ConfigMap]}, require: [{path: $namespace.metadata.labels.team, present: true}]}\n"

func (s *site) helmValues(t *testing.T, policy string, flags ...string) string {
	t.Helper()
	return "--values=" + writeFile(t, e2e.Command(t, e2e.Build(t, "."), append([]string{"manifests", "--helm-values", "--policy", policy}, flags...)...))
}

func TestAnUpgradeThatLacksARightLeavesTheLastGoodPolicyInForce(t *testing.T) {
	t.Parallel()
	s := released(t, "unread", func(s *site) []string { return []string{"--set-file=policy=" + s.policy(t, refusing("first"))} })
	s.Intercept(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if query := r.URL.Query(); r.URL.Path == "/api/v1/namespaces" && !query.Has("watch") && !query.Has("fieldSelector") {
			time.Sleep(10 * time.Second) // in a large cluster, the list outlasts the time that status gives a refusal
		}
		apiServer.ServeHTTP(w, r)
	})
	s.start(t)
	s.awaitWell(t)
	writes, next := s.keepWriting(t), s.policy(t, teamRule+refusing("second"))
	s.HelmUpgrade(t, "--set-file=policy="+next)
	assert.Contains(t, s.awaitRefusal(t, next, health.MissingRight).Remedy, "manifests --helm-values")
	writes.Finish(t, "writes")

	s.survivesRestarts(t)
	assert.True(t, isDenial(s.createConfigMap("first", "")))
	assert.Contains(t, s.awaitRefusal(t, next, health.MissingRight).Remedy, "namespaces")

	writes = s.keepWriting(t)
	s.HelmUpgrade(t, s.helmValues(t, next))
	s.awaitWell(t, "--policy", next)
	assert.True(t, isDenial(s.createConfigMap("second", "")))
	writes.Finish(t, "writes through the remedy")
}

func TestAFirstInstallThatLacksARightNamesTheCauseForAsLongAsItLasts(t *testing.T) {
	t.Parallel()
	var policy string
	s := released(t, "first", func(s *site) []string {
		policy = s.policy(t, teamRule)
		return []string{"--set-file=policy=" + policy}
	})
	writes := e2e.StartLoad(t, 1, 100*time.Millisecond, func() error { return s.createConfigMap("good", "") })
	s.launch(t)
	assert.Contains(t, s.awaitRefusal(t, policy, health.MissingRight).Remedy, "resources: ['namespaces']")
	for _, replica := range s.Replicas() {
		e2e.Await(t, "the watchdog's time to pass", func() bool { return strings.Count(replica.Log(), "may not read what the policy looks up") >= 3 })
		assert.NotRegexp(t, "firewall|watchdog is stale", replica.Log())
		assert.False(t, replica.Ready())
		assert.Zero(t, replica.Metric(t, "usher_policy_loaded"))
	}
	assert.NotContains(t, s.usherStatus(t).Stdout, "firewall")

	s.HelmUpgrade(t, s.helmValues(t, policy))
	s.awaitWell(t, "--policy", policy)
	writes.Finish(t, "good writes")
	s.keepWriting(t).Finish(t, "writes afterwards")
}

func TestHelmValuesInstallAFolderWithItsLookUpsAndAuditAndTheyCanBeRemoved(t *testing.T) {
	t.Parallel()
	platform, folder := e2e.Shared(t).NewNamespace(t), t.TempDir()
	s := released(t, "valued", func(s *site) []string {
		s.apps.Must(t, "create", "service", "clusterip", "stored", "--clusterip=None")
		for name, text := range map[string]string{
			"a.yaml": s.header("main") + "rules:\n" + forbidding + teamRule,
			"b.yaml": strings.ReplaceAll(s.header("more")+`rules:
  - name: unfrozen
    match: {kinds: [ConfigMap]}
    lookup: {freeze: {kind: ConfigMap, namespace: `+platform.Namespace+`, name: freeze}}
    require: [{path: $lookup.freeze, present: false}]
  - {name: owned, match: {kinds: [Service]}, require: [{path: metadata.labels.owner, present: true}]}
`, "\n", "\r\n"),
		} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		}
		return []string{s.helmValues(t, folder, "--audit=1h")}
	})
	s.start(t)
	s.awaitWell(t, "--policy", folder)
	e2e.Await(t, "the audit to read all, and find the Service", func() bool {
		return slices.ContainsFunc(s.Replicas(), func(r *e2e.Replica) bool {
			return r.Metric(t, "usher_audit_findings", `rule="more/owned"`) == 1 && r.Metric(t, "usher_audit_completed_timestamp_seconds") > 0
		})
	})

	// Each of these takes the right to the absent ConfigMap away while its policy is in force.
	writes, plain := s.keepWriting(t), s.policy(t, "")
	s.HelmUpgrade(t, s.helmValues(t, plain, "--audit=1h"))
	s.awaitWell(t, "--policy", plain)
	s.Helm(t, "rollback", "1")
	s.awaitWell(t, "--policy", folder)
	s.Helm(t, "rollback", "2")
	s.awaitWell(t, "--policy", plain)

	s.HelmUpgrade(t, "--set-file=policy="+s.policy(t, refusing("unaudited")), "--set=audit.interval=1h")
	assert.Contains(t, s.awaitFault(t, health.MissingRight).Message, "the timed audit may not list ConfigMap")
	s.HelmUpgrade(t, s.helmValues(t, plain, "--audit=1h"))
	s.awaitWell(t, "--policy", plain)
	writes.Finish(t, "writes")
}

func TestARoleThatWasLostWithItsNamespaceCanBeAppliedAgain(t *testing.T) {
	t.Parallel()
	// A ClusterRole is in no site's namespace, so in a shared cluster the rule would fail other tests' installs.
	cluster := e2e.Start(t)
	createPlatform := func() {
		cluster.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: lost-platform, labels: {site: lost}}}")
	}
	createPlatform()
	platform := cluster.In("lost-platform")
	s := appliedTo(t, cluster, "lost", `  - name: approved
    match: {kinds: [Role, RoleBinding, ClusterRole, ClusterRoleBinding], names: [lost, lost-*]}
    lookup: {approval: {kind: ConfigMap, namespace: lost-platform, name: approval}}
    require: [{path: $lookup.approval, present: true}, {path: $namespace.metadata.name, present: true, optional: true}]
`)
	cluster.Must(t, "delete", "namespace", "lost-platform")
	createPlatform()
	s.survivesRestarts(t)
	assert.Contains(t, s.awaitFault(t, health.MissingRight).Remedy, "apply the manifests of this policy")
	s.awaitAlarm(t, health.MissingRight)
	assert.Contains(t, platform.Refused(t, "create", "role", "lost-other", "--verb=get", "--resource=pods"), "no right to read ConfigMap")

	reads, err := os.ReadFile(filepath.Join(s.Dir, "16-reads.yaml"))
	require.NoError(t, err)
	for old, changed := range map[string]string{
		"resourceNames: ['approval'], ":    "",
		"'configmaps'":                     "'secrets'",
		"verbs: [get, list, watch]":        "verbs: [get, list, watch, delete]",
		"verbs: [get, list, watch]}":       "verbs: [get]}",
		"namespace: lost-platform":         "namespace: " + s.apps.Namespace,
		"kind: ServiceAccount, name: lost": "kind: ServiceAccount, name: default",
		"kind: Role, name: lost-reads":     "kind: ClusterRole, name: lost-reads",
	} {
		require.Contains(t, string(reads), old)
		alike := cluster.Stdin(strings.ReplaceAll(string(reads), old, changed))
		assert.Contains(t, alike.Refused(t, "apply", "--dry-run=server", "-f", "-"), "approved: ", changed)
	}

	// Not even a replica is needed.
	s.kill()
	cluster.Must(t, "apply", "-f", filepath.Join(s.Dir, "16-reads.yaml"))
	const addition = `[{"op":"add","path":"/rules/-","value":{"apiGroups":[""],"resources":[%q],"verbs":["get","list","watch"]}}]`
	cluster.Must(t, "patch", "clusterrole", "lost", "--dry-run=server", "--type=json", "-p", fmt.Sprintf(addition, "namespaces"))
	assert.Contains(t, cluster.Refused(t, "patch", "clusterrole", "lost", "--type=json", "-p", fmt.Sprintf(addition, "secrets")), "failed calling webhook")
	bind := []string{"create", "clusterrolebinding", "lost", "--clusterrole=lost", "--serviceaccount=lost-system:lost", "--dry-run=server"}
	assert.Contains(t, cluster.Refused(t, bind...), "already exists", "it got past admission")
	assert.Contains(t, cluster.Refused(t, append(bind, "--user=eve")...), "failed calling webhook")
	s.start(t)
	s.awaitWell(t)
}

func TestThePolicyInForceOutlastsItsConfigMapAndTheRightsToTheEntries(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "unbound")
	policy := s.policy(t, "")
	s.write(t, policy)
	s.Apply(t)
	var held sync.RWMutex
	s.Intercept(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		held.RLock()
		held.RUnlock() //nolint:staticcheck // it only waits
		apiServer.ServeHTTP(w, r)
	})
	s.start(t)
	s.awaitWell(t)

	// The kubelet starts a Pod without the ConfigMap of an optional volume. Here it goes before a replica's first call.
	require.Equal(t, "true", s.home().Field(t, "deployment/unbound", "{.spec.template.spec.volumes[0].configMap.optional}"))
	s.kill()
	s.put(t, writeFile(t, ""))
	held.Lock()
	s.launch(t)
	s.home().Must(t, "delete", "configmap", "unbound-policy")
	held.Unlock()
	s.service.AwaitEndpoints(t, s.Replicas()...)
	writes := s.keepWriting(t)
	assert.Contains(t, s.awaitFault(t, health.PolicyNotLoaded).Message, "there is no ConfigMap unbound-policy")
	s.Apply(t)
	s.cluster.Must(t, "delete", "clusterrolebinding", "unbound")
	writes.Finish(t, "writes")

	s.survivesRestarts(t)
	assert.Contains(t, s.awaitFault(t, health.MissingRight).Message, `cannot get resource "mutatingwebhookconfigurations"`)
	writes, next := s.keepWriting(t), s.policy(t, refusing("next"))
	s.put(t, next)
	assert.Contains(t, s.awaitRefusal(t, next, health.MissingRight).Remedy, "apply the manifests of this policy")
	assert.NotContains(t, s.usherStatus(t).Stdout, health.EntriesRefused)
	s.change(t, next)
	s.awaitWell(t, "--policy", next)
	writes.Finish(t, "writes through the remedy")
}

func TestThePolicyInForceDoesNotRefuseTheRightsOfTheNext(t *testing.T) {
	t.Parallel()
	const noRoles = "  - {name: no-roles, match: {kinds: [Role, RoleBinding]}, deny: not here}\n"
	s := applied(t, "next", noRoles)
	writes := s.keepWriting(t)
	next := s.policy(t, noRoles+"  - {name: some, match: {kinds: [Secret]}, lookup: {all: {kind: Service, namespace: "+s.apps.Namespace+"}}, require: [{path: $lookup.all, present: true}]}\n")
	s.WriteManifests(t, next)
	assert.Contains(t, s.cluster.Refused(t, "apply", "-f", s.Dir), "no-roles", "the Role comes before the policy that explains it")
	assert.Contains(t, s.awaitRefusal(t, next, health.MissingRight).Remedy, "services")
	s.Apply(t)
	s.awaitWell(t, "--policy", next)
	writes.Finish(t, "writes")
}
