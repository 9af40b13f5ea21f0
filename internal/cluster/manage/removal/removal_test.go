package removal_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/manage/managetest"
	"github.com/usher/usher/internal/cluster/manage/register"
)

func gone(c *managetest.Cluster) bool {
	return c.Get(managetest.Mutating) == nil && c.Get(managetest.Validating) == nil
}

func stopAll(c *managetest.Cluster) {
	for _, r := range c.Replicas() {
		r.Stop()
	}
}

const deleting = `{"metadata":{"deletionTimestamp":"2000-01-01T00:00:00Z"}}`

func TestDeletingTheNamespaceRemovesTheConfigurations(t *testing.T) {
	managetest.Sweep(t, managetest.Usual(3*time.Second), func(c *managetest.Cluster) (func(), func() bool) {
		c.UseCertManager()
		c.Install(2)
		return func() { c.Merge(managetest.Namespace, deleting) }, func() bool { return gone(c) }
	})
}

func TestReplicasThatStopWithoutADeploymentRemoveTheConfigurations(t *testing.T) {
	managetest.Sweep(t, managetest.Bounds{Sound: time.Second, Failed: time.Second, Killed: time.Second}, func(c *managetest.Cluster) (func(), func() bool) {
		c.UseCertManager()
		c.Install(2)
		return func() { c.Delete(managetest.Deployment); stopAll(c) }, func() bool { return gone(c) }
	})
}

func TestTheLastReplicaTriesAgainAndRemovesTheCheckFirst(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Install(1)
		mendedAt := time.Now().Add(2 * time.Second)
		c.Forbid(func(*http.Request) bool { return time.Now().Before(mendedAt) })
		c.Delete(managetest.Deployment)
		stopAll(c)
		c.Await("the check to go", 3*time.Second, func() bool { return c.Get(managetest.Validating) == nil })
		assert.GreaterOrEqual(c.T, c.Await("the mutation to go", time.Second, func() bool { return gone(c) }), register.MutationsFirst)
	})
}

func TestNoFailureIsTakenForAnUninstall(t *testing.T) {
	managetest.Sweep(t, managetest.Bounds{Sound: 5 * time.Second, Failed: 5 * time.Second, Killed: 5 * time.Second}, func(c *managetest.Cluster) (func(), func() bool) {
		c.UseCertManager()
		c.Install(2)
		end := time.Now().Add(5 * time.Second)
		return func() { stopAll(c) }, func() bool {
			require.True(c.T, c.Enforces("first"))
			return !time.Now().Before(end)
		}
	})
}

func TestWhatIsOutsideTheNamespaceGetsItsOwnerBack(t *testing.T) {
	outside := []string{managetest.Mutating, managetest.Validating, managetest.Role, managetest.Binding}
	managetest.Sweep(t, managetest.Usual(time.Second), func(c *managetest.Cluster) (func(), func() bool) {
		c.UseCertManager()
		c.Install(2)
		disown := func() {
			for _, path := range outside {
				c.Merge(path, `{"metadata":{"ownerReferences":null}}`)
			}
		}
		return disown, func() bool {
			return !slices.ContainsFunc(outside, func(path string) bool { return !owns(c, managetest.Namespace, path) })
		}
	})
}

func owns(c *managetest.Cluster, owner, path string) bool {
	owners := c.Read(path).Metadata.OwnerReferences
	return len(owners) == 1 && owners[0].UID == c.Read(owner).Metadata.UID
}

func TestInASharedNamespaceAllGoesWithTheClusterRole(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Config.SharedNamespace = true
		c.Install(2)
		for _, path := range []string{managetest.Mutating, managetest.Validating, managetest.Secret, managetest.State, managetest.Lease} {
			assert.True(c.T, owns(c, managetest.Role, path), path)
		}
		c.Delete(managetest.Validating)
		c.Delete(managetest.Mutating)
		c.Pass(time.Second)
		assert.True(c.T, gone(c), "Helm is given the time to delete the rest")
		c.Merge(managetest.Role, deleting)
		c.Pass(time.Minute)
		assert.True(c.T, gone(c))
	})
}
