//go:build e2e

package lifecycle

import (
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/e2e"
)

func TestChangedOrDeletedConfigurationsAreRepaired(t *testing.T) {
	t.Parallel()
	s := running(t, e2e.Options{})
	mutating, validating := s.entries(mutatingPath), s.entries(validatingPath)
	awaitRepair := func(damage string) time.Duration {
		start := time.Now()
		e2e.Await(t, "the repair", func() bool {
			return reflect.DeepEqual(mutating, s.entries(mutatingPath)) && reflect.DeepEqual(validating, s.entries(validatingPath))
		})
		took := time.Since(start)
		t.Logf("repaired in %.1f s: %s", took.Seconds(), damage)
		s.awaitAdmission(t)
		return took
	}
	for _, patch := range []string{
		`{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}`,
		`{"op":"replace","path":"/webhooks/0/failurePolicy","value":"Ignore"},{"op":"remove","path":"/webhooks/0/rules/0"}`,
		`{"op":"add","path":"/webhooks/0/objectSelector","value":{"matchLabels":{"a":"b"}}}`,
		`{"op":"remove","path":"/webhooks"}`,
	} {
		s.Must(t, "patch", "mutatingwebhookconfiguration/usher", "validatingwebhookconfiguration/usher", "--type=json", "-p", "["+patch+"]")
		assert.Less(t, awaitRepair(patch), 15*time.Second)
	}
	remove := func() {
		s.Must(t, "delete", "--wait=false", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "usher")
	}
	remove()
	assert.Less(t, awaitRepair("deleted"), 15*time.Second)

	leader, _ := s.leaderAndFollower(t)
	leader.Kill()
	remove()
	awaitRepair("deleted, with the leader killed")
}

func TestAPlatformsSelectorTermIsKeptAndNothingIsWritten(t *testing.T) {
	t.Parallel()
	s := running(t, e2e.Options{})
	finish := s.keepBusy(t)
	s.awaitRounds(t, 2)
	quiet := time.Now()
	s.install.Apply(t)
	s.Must(t, "patch", "mutatingwebhookconfiguration/usher", "validatingwebhookconfiguration/usher", "--type=json", "-p",
		`[{"op":"add","path":"/webhooks/0/namespaceSelector/matchExpressions/0","value":{"key":"control-plane","operator":"DoesNotExist"}}]`)
	s.awaitRounds(t, 4)

	assert.Empty(t, s.writesSince(t, quiet))
	for _, path := range []string{mutatingPath, validatingPath} {
		assert.Equal(t, "control-plane", s.entries(path)[0].NamespaceSelector.MatchExpressions[0].Key)
	}
	s.install.Apply(t, "--server-side", "--force-conflicts")
	s.awaitRounds(t, 2)
	finish()
}

func TestOwnAndSystemNamespacesWorkWhileTheServerIsDown(t *testing.T) {
	t.Parallel()
	s := prepare(t, e2e.Options{})
	s.apply(t)
	s.Must(t, "label", "namespace", "usher-system", "kube-system", "usher=enabled")
	s.AwaitWebhooks(t)
	require.ErrorContains(t, s.createPod(), "failed calling webhook")
	s.In("kube-system").Must(t, "run", "dns", "--image=dns:1")

	// The namespace enforces the restricted level, and the Deployment's Pods are made all the same.
	assert.Contains(t, s.system().Refused(t, "run", "plain", "--image=app:1"), `violates PodSecurity "restricted`)
	s.system().Must(t, "delete", "pods", "--all")
	e2e.Await(t, "the Deployment's Pods", func() bool { return len(strings.Fields(s.system().Must(t, "get", "pods", "-o=name"))) == 2 })

	s.Must(t, "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "usher")
	s.AwaitWebhooks(t)
	s.apps.Must(t, "run", "unlocked", "--image=app:1")
}

func TestRightsNameTheirObjects(t *testing.T) {
	t.Parallel()
	s := prepare(t, e2e.Options{})
	s.apply(t)
	for _, kind := range []string{"role", "clusterrole"} {
		var role rbacv1.Role
		s.system().Decode(t, &role, "get", kind, "usher")
		require.NotEmpty(t, role.Rules)
		for _, rule := range role.Rules {
			assert.Len(t, rule.ResourceNames, map[bool]int{false: 1, true: len(health.Reasons())}[rule.Resources[0] == "events"], rule.String())
			assert.Subset(t, []string{"get", "list", "watch", "create", "patch", "delete"}, rule.Verbs)
			assert.NotContains(t, rule.String(), "*")
		}
	}
	usher := s.system().As(serviceAccount)
	usher.Must(t, "get", "deployment", "usher")
	assert.Contains(t, usher.Refused(t, "get", "secrets"), "forbidden")
	assert.Contains(t, usher.Refused(t, "create", "secret", "generic", "other"), "forbidden")
	assert.Contains(t, usher.Refused(t, "patch", "clusterrole", "usher", "--type=json", "-p",
		`[{"op":"add","path":"/rules/0/verbs/-","value":"update"}]`), "not currently held")
}

// As with `make deploy`, everything but the configurations is applied first.
func TestNothingThatCanFailIsRegisteredUntilTheWatchdogGetsThrough(t *testing.T) {
	t.Parallel()
	s := prepare(t, e2e.Options{})
	webhooks := filepath.Join(t.TempDir(), "webhooks.yaml")
	require.NoError(t, os.Rename(filepath.Join(s.install.Dir, "90-webhooks.yaml"), webhooks))
	s.install.Apply(t)
	replica := s.install.StartReplica(t)

	replica.AwaitLog(t, "watchdog is stale")
	assert.True(t, replica.Ready())
	assert.GreaterOrEqual(t, replica.Metric(t, "usher_watchdog_age_seconds"), 20.0)
	assert.Len(t, s.entries(mutatingPath), 1)
	assert.Empty(t, s.entries(validatingPath))
	s.apps.Must(t, "run", "early", "--image=app:1")

	s.service = s.install.StartService(t)
	s.awaitAdmission(t)
	replica.AwaitLog(t, "watchdog is fresh again")
	assert.Less(t, replica.Metric(t, "usher_watchdog_age_seconds"), 20.0)

	finish := s.keepBusy(t)
	s.Must(t, "apply", "-f", webhooks)
	s.awaitRounds(t, 2)
	finish()

	other := "/apis/coordination.k8s.io/v1/namespaces/usher-system/leases"
	_, err := s.Request(http.MethodPost, other, `{"metadata":{"name":"other"}}`)
	require.NoError(t, err)
	lease, err := s.Request(http.MethodPatch, other+"/other", `{"spec":{"holderIdentity":"a"}}`)
	require.NoError(t, err)
	assert.NotContains(t, lease, "reached-at")
}

func TestServesThroughAnAPIServerRestart(t *testing.T) {
	t.Parallel()
	s := running(t, e2e.Options{})
	s.KillAPIServer()
	for _, replica := range s.install.Replicas() {
		replica.AwaitLog(t, "cannot manage the install")
		assert.True(t, replica.Ready())
		assert.Positive(t, replica.Metric(t, "usher_manage_failures_total"))
	}
	s.StartAPIServer(t)
	s.awaitAdmission(t)
	s.rotateCA(t)
	s.awaitStoredIsServed(t)
	assert.Len(t, s.install.Replicas(), 2)
	assert.NoError(t, s.createPod())
}
