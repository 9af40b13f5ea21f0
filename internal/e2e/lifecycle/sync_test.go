//go:build e2e

package lifecycle

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// awaitRenewals is for a test that nothing happens.
func (f *fleet) awaitRenewals(t *testing.T, count int) {
	t.Helper()
	awaitRenewals(t, f.cluster, "/apis/coordination.k8s.io/v1/namespaces/"+f.Namespace+"/leases/"+f.name, count)
}

func TestSwitchingToServerRegistrationLeavesNoGap(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"client-switch": nil, "server-switch": {"--server-side"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := appliedFleet(t, name, "manifests", flags...)
			writes := f.keepWriting(t)
			before := f.cluster.Field(t, "validatingwebhookconfiguration/"+name, "{.metadata.generation} {.webhooks[*].name}")

			e2e.Command(t, e2e.Build(t, "."), "manifests", "--name", name, "--register=server", "--policy", f.policy(t, 0), "--out", f.Dir)
			assert.Empty(t, f.Apply(t, flags...))
			assert.Empty(t, f.Apply(t, flags...))
			f.awaitRenewals(t, 1)
			assert.Equal(t, before, f.cluster.Field(t, "validatingwebhookconfiguration/"+name, "{.metadata.generation} {.webhooks[*].name}"),
				"the entries were never gone")
			writes.Finish(t, "writes")
			f.assertNoDiff(t, flags...)
		})
	}
}

func TestAServerSideApplyOfStaticRulesMeetsNoConflict(t *testing.T) {
	t.Parallel()
	f := appliedFleet(t, "static", "manifests")
	f.sync(t, 1, "--server-side") // after a client-side apply
	f.awaitInForce(t, 1)
	f.awaitSteady(t)

	// The server writes rules for one more kind, and then the folder has yet another.
	withKinds := func(step int, kinds string) {
		f.WriteManifests(t, writeFile(t, "policy.yaml", strings.ReplaceAll(f.history()[step], "[ConfigMap]", kinds)))
	}
	withKinds(3, "[ConfigMap, Service]")
	f.cluster.Must(t, "apply", "--server-side", "-f", filepath.Join(f.Dir, "20-policy.yaml"))
	f.awaitInForce(t, 3)
	f.awaitSteady(t)
	f.awaitRenewals(t, 1)
	require.Contains(t, f.configuration("validating"), `"services"`)
	withKinds(4, "[ConfigMap, Ingress]")
	assert.Empty(t, f.Apply(t, "--server-side"))
	f.awaitInForce(t, 4)
}

func TestAnInstallIsQuietAndComesBackAfterReplaceOrDelete(t *testing.T) {
	t.Parallel()
	f := appliedFleet(t, "quiet", "server")
	f.sync(t, 1)
	f.awaitInForce(t, 1)
	f.awaitSteady(t)
	f.awaitRenewals(t, 1)

	takeCalls := func() (calls []string) {
		for _, l := range f.links {
			calls = append(calls, l.takeCalls()...)
		}
		return slices.DeleteFunc(calls, func(call string) bool { return strings.HasPrefix(call, "WATCH ") })
	}
	takeCalls()
	f.Apply(t)
	f.awaitRenewals(t, 3)
	assert.Equal(t, []string{"PATCH /apis/coordination.k8s.io/v1/namespaces/quiet-system/leases/quiet"}, slices.Compact(takeCalls()))

	// Until the entries are back, nothing is enforced. But no valid write may be refused.
	writes := e2e.StartLoad(t, 2, 10*time.Millisecond, func() error {
		denied, err := f.write(f.plain, `"probe":"a"`)
		if denied {
			err = errors.New("a valid write was denied")
		}
		return err
	})
	f.cluster.Must(t, "replace", "-f", f.Dir)
	f.cluster.AwaitWebhooks(t)
	f.awaitInForce(t, 1)

	f.home().Must(t, "delete", "deployment", "quiet")
	for _, replica := range f.Replicas() {
		replica.Stop(t)
	}
	require.Contains(t, f.configuration("validating"), "NotFound")
	f.cluster.Must(t, "apply", "-f", filepath.Join(f.Dir, "50-deployment.yaml"))
	f.addReplica(t)
	f.awaitInForce(t, 1)
	writes.Finish(t, "writes")
}
