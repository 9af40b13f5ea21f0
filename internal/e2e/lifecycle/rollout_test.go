//go:build e2e

package lifecycle

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// replace swaps replicas one by one as the Deployment does: surge first, then stop.
func (s *site) replace(t *testing.T) {
	t.Helper()
	for _, old := range s.install.Replicas() {
		s.startReplicas(t, 1)
		old.Stop(t)
	}
}

func TestNoWriteFailsWhileReplicasAndCertificatesAreReplaced(t *testing.T) {
	s := running(t, e2e.Options{ServeArgs: []string{"--cert-lifetime=45s", "--ca-lifetime=90s"}})
	require.Equal(t, "Fail", string(*s.entries(mutatingPath)[0].FailurePolicy))
	first := s.stored()
	writes, handshakes := e2e.StartLoad(t, 4, 40*time.Millisecond, s.createPod), s.startHandshakes(t)

	e2e.Await(t, "a renewal", func() bool { return !bytes.Equal(first.Serving.Cert, s.stored().Serving.Cert) })
	assert.Equal(t, first.CA, s.stored().CA)
	s.awaitStoredIsServed(t)
	s.replace(t)
	e2e.Await(t, "a new CA", func() bool { return !bytes.Equal(first.CA.Key, s.stored().CA.Key) })
	s.replace(t)
	s.awaitStoredIsServed(t)
	e2e.Await(t, "the first CA to go", func() bool {
		return !bytes.Contains(s.entries(validatingPath)[0].ClientConfig.CABundle, first.CA.Cert)
	})
	for _, count := range []int64{3000, 4000, 5000} {
		e2e.Await(t, "more writes", func() bool { return writes.Calls.Load() >= count })
	}
	writes.Finish(t, "writes")
	handshakes.Finish(t, "rounds of handshakes")
}

// readingFiles runs an install that mounts only a key of the ConfigMap, so that each replica has the policy of its own volume.
func readingFiles(t *testing.T) *site {
	t.Helper()
	s := prepare(t, e2e.Options{Policy: writeFile(t, "policy.yaml", podPolicy("pods", "256Mi"))})
	path := filepath.Join(s.install.Dir, "50-deployment.yaml")
	deployment, err := os.ReadFile(path)
	require.NoError(t, err)
	const whole, oneKey = "configMap: {name: usher-policy, optional: true}", "configMap: {name: usher-policy, optional: true, items: [{key: policy.yaml, path: policy.yaml}]}"
	require.Contains(t, string(deployment), whole)
	require.NoError(t, os.WriteFile(path, bytes.Replace(deployment, []byte(whole), []byte(oneKey), 1), 0o600))
	s.start(t)
	return s
}

func TestRollingToAnotherPolicyNeverRemovesTheConfigurations(t *testing.T) {
	t.Parallel()
	s := readingFiles(t)
	finish := s.keepBusy(t)
	s.awaitRounds(t, 1)
	start := time.Now()
	s.setPolicy(t, podPolicy("pods", "256Mi")+"---\n"+podPolicy("more", "1Gi"))
	s.system().Must(t, "rollout", "restart", "deployment/usher")

	s.startReplicas(t, 1)
	s.awaitRounds(t, 3)
	assert.Empty(t, s.writesSince(t, start), "a replica without the Lease writes nothing")
	s.startReplicas(t, 1)
	for _, old := range s.install.Replicas()[:2] {
		old.Stop(t)
	}
	e2e.Await(t, "the new policy's entry", func() bool { return len(s.entries(validatingPath)) == 2 })
	finish()

	s.system().Must(t, "scale", "deployment/usher", "--replicas=0")
	s.stopReplicas(t)
	mutating, validating := "patch mutatingwebhookconfigurations", "patch validatingwebhookconfigurations"
	assert.Equal(t, []string{mutating, mutating, validating, validating}, s.writesSince(t, start), "each gets its entries, and loses the server's claim on them")
	assert.True(t, s.Exists(mutatingPath) && s.Exists(validatingPath))
}

func (s *site) stopReplicas(t *testing.T) {
	t.Helper()
	replicas := s.install.Replicas()
	for _, replica := range replicas {
		replica.Signal(syscall.SIGTERM)
	}
	for _, replica := range replicas {
		replica.Wait(t)
	}
}

func TestTerminationUnderKeptAliveLoadFailsNoCall(t *testing.T) {
	s := prepare(t, e2e.Options{})
	s.apply(t)
	s.startReplicas(t, 1)
	s.awaitAdmission(t)
	old := s.install.Replicas()[0]
	writes := e2e.StartLoad(t, 16, 0, s.createPod)
	e2e.Await(t, "kept connections to the one replica", func() bool { return writes.Calls.Load() >= 200 })
	s.startReplicas(t, 1)

	old.Signal(syscall.SIGTERM)
	old.AwaitLog(t, "draining")
	assert.False(t, old.Ready())
	s.served(t, old)
	old.Wait(t)
	writes.Finish(t, "writes")
}

func TestPolicySwapTakesEffectUnderLoadAndABrokenOneDoesNot(t *testing.T) {
	t.Parallel()
	s := readingFiles(t)
	finish := s.keepBusy(t)
	leader, follower := s.leaderAndFollower(t)
	limit := func() string {
		return s.apps.Must(t, "run", "probe", "--image=app:1", "--dry-run=server", "-o=jsonpath={.spec.containers[0].resources.limits.memory}")
	}
	awaitReloads := func(replica *e2e.Replica, result string, count float64) {
		t.Helper()
		e2e.Await(t, "a reload", func() bool { return replica.Metric(t, "usher_policy_reloads_total", result) == count })
	}

	// The kubelets of two nodes do not swap at once, so one replica is sent a policy that it does not have yet.
	s.setPolicy(t, podPolicy("pods", "300Mi")+"---\n"+podPolicy("more", "1Gi"), leader)
	e2e.Await(t, "an added entry", func() bool { return len(s.entries(validatingPath)) == 2 })
	s.awaitRounds(t, 1)
	follower.SyncVolumes(t)
	awaitReloads(follower, "success", 1)
	assert.Equal(t, "300Mi", limit())

	s.setPolicy(t, strings.Replace(podPolicy("pods", "400Mi"), "defaultResources", "defaultResource", 1), leader, follower)
	for _, replica := range []*e2e.Replica{leader, follower} {
		awaitReloads(replica, "failure", 1)
		s.awaitRounds(t, 1)
		assert.Equal(t, 1, strings.Count(replica.Log(), "the last good one stays"))
		assert.Contains(t, replica.Log(), "policy.yaml:7")
		assert.Equal(t, 1.0, replica.Metric(t, "usher_policy_reload_failing"))
		assert.True(t, replica.Ready())
	}
	assert.Equal(t, "300Mi", limit())

	s.setPolicy(t, podPolicy("pods", "500Mi"), follower)
	awaitReloads(follower, "success", 2)
	leader.SyncVolumes(t)
	e2e.Await(t, "a dropped entry", func() bool { return len(s.entries(validatingPath)) == 1 })
	assert.Equal(t, "500Mi", limit())
	finish()
}
