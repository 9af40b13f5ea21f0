//go:build e2e

package lifecycle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// goThroughHistory slows the holder of the Lease, and makes each change as soon as the last is in force.
func (f *fleet) goThroughHistory(t *testing.T, change func(step int)) {
	t.Helper()
	slow := f.Replicas()[0]
	f.links[slow].slowBy(6 * time.Second)
	writes := e2e.StartLoad(t, 4, 35*time.Millisecond, f.misjudgement())
	for step := 1; step < len(f.history()); step++ {
		change(step)
		f.awaitInForce(t, step)
	}
	f.awaitSteady(t)
	for count := int64(1000); count <= 5000; count += 1000 {
		e2e.Await(t, "more writes", func() bool { return writes.Calls.Load() >= count })
	}
	writes.Finish(t, "writes")
	for _, replica := range f.Replicas() {
		for _, name := range []string{"base", "renamed", "moved"} {
			assert.Positive(t, replica.Metric(t, "usher_reviews_total", `webhook="`+name+`"`), "%s was not called for %s", replica.Name, name)
		}
		assert.Zero(t, replica.Metric(t, "usher_unrouted_requests_total"))
	}
}

func TestNoWriteFailsOrIsMisjudgedWhileThePolicyChanges(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"client-side": nil, "server-side": {"--server-side"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := appliedFleet(t, name, "server", flags...)
			f.goThroughHistory(t, func(step int) { f.sync(t, step, flags...) })
			f.assertNoDiff(t, flags...)
		})
	}
	t.Run("helm", func(t *testing.T) {
		t.Parallel()
		f := newFleet(t, "upgraded")
		f.Install = f.cluster.PrepareRelease(t, f.name, "upgraded-home", e2e.Options{})
		upgrade := func(step int) { f.HelmUpgrade(t, "--set-file=policy="+f.policy(t, step)) }
		upgrade(0)
		f.start(t)
		f.goThroughHistory(t, upgrade)
		rendered := f.cluster.Helm(t, "get", "manifest", f.name, "--namespace", f.Namespace).Stdout
		diff := f.home().Stdin(rendered).Try(t, "diff", "-f", "-")
		assert.Zero(t, diff.ExitCode, diff.Stdout+diff.Stderr)
	})
}

func (f *fleet) leader(t *testing.T) (leader *e2e.Replica) {
	t.Helper()
	e2e.Await(t, "a holder of the Lease", func() bool {
		holder := f.home().Field(t, "lease/"+f.name, "{.spec.holderIdentity}")
		for _, replica := range f.Replicas() {
			if replica.Name == holder {
				leader = replica
			}
		}
		return leader != nil
	})
	return leader
}

func (f *fleet) awaitChange(t *testing.T) {
	t.Helper()
	e2e.Await(t, "a change to begin", func() bool { return strings.Contains(f.configuration("mutating"), "/revision/") })
}

func TestAChangeSurvivesReplicasThatStartStopOrFallFarBehind(t *testing.T) {
	t.Parallel()
	f := appliedFleet(t, "churn", "server")
	writes := f.keepWriting(t)

	// The new replica's volume has a policy that is not in force yet, and is overtaken before it ever is.
	f.sync(t, 1)
	f.awaitChange(t)
	f.sync(t, 2)
	f.LaunchReplica(t)
	f.sync(t, 3)
	f.leader(t).Stop(t)
	f.awaitInForce(t, 3)
	f.awaitSteady(t)

	// The change gives up waiting for this one, which must then send its callers away.
	cutOff := f.addReplica(t)
	f.links[cutOff].slowBy(time.Hour)
	for _, other := range f.Replicas()[:2] {
		other.Stop(t) // so that the API server keeps connections to cutOff
	}
	f.addReplica(t)
	f.sync(t, 4)
	f.awaitInForce(t, 4)
	assert.Positive(t, cutOff.Metric(t, "usher_reviews_total", `outcome="throttled"`))
	e2e.Await(t, "the replica to leave the Service", func() bool { return !cutOff.Ready() })
	f.links[cutOff].slowBy(0)
	cutOff.AwaitReady(t)
	f.awaitSteady(t)
	writes.Finish(t, "writes")

	// Calls to a replica that is killed do fail, so this part has no load.
	f.sync(t, 5)
	f.awaitChange(t)
	f.leader(t).Kill()
	f.awaitInForce(t, 5)
	f.awaitSteady(t)
	assert.Equal(t, 1, strings.Count(f.home().Field(t, "secret/churn-state", "{.metadata.annotations}"), "replica.usher.internal/"))
	f.keepWriting(t).Finish(t, "writes afterwards")
}

func TestABrokenPolicyLeavesTheLastGoodOneInForceEvenInANewReplica(t *testing.T) {
	t.Parallel()
	f := appliedFleet(t, "broken", "server")
	writes := f.keepWriting(t)
	put := func(policy string) {
		f.home().Must(t, "patch", "configmap", "broken-policy", "-p", fmt.Sprintf(`{"data":{"policy.yaml":%q}}`, policy))
	}
	awaitFailing := func(want float64, logged string) {
		t.Helper()
		for _, replica := range f.Replicas() {
			e2e.Await(t, "the metric", func() bool { return replica.Metric(t, "usher_policy_reload_failing") == want })
			replica.AwaitLog(t, logged)
			assert.True(t, replica.Ready())
		}
	}

	put(strings.Replace(f.history()[1], "require:", "requier:", 1))
	old := f.Replicas()
	f.addReplica(t)
	awaitFailing(1, "policy.yaml:7")
	for _, replica := range old {
		assert.Equal(t, 1, strings.Count(replica.Log(), "the last good one stays in force"))
		replica.Stop(t)
	}
	assert.True(t, f.inForce(0))

	put(strings.Replace(f.history()[1], "rules:", "matchConditions: [{name: typo, expression: 'reqest.dryRun'}]\nrules:", 1))
	awaitFailing(1, "undeclared reference to 'reqest'")
	assert.True(t, f.inForce(0))

	f.sync(t, 1)
	awaitFailing(0, "policy reloaded")
	f.awaitInForce(t, 1)
	writes.Finish(t, "writes")

	// With no replica left to ask, and then with no earlier policy at all.
	put("rules: [")
	f.Replicas()[0].Stop(t)
	last := f.addReplica(t)
	f.awaitInForce(t, 1)
	last.Kill()
	f.home().Must(t, "delete", "secret", "broken-state")
	first := f.LaunchReplica(t)
	e2e.Await(t, "the replica to give up", first.Exited)
	require.Contains(t, first.Log(), "there is no earlier policy to start with")
}
