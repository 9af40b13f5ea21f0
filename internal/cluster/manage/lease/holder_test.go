package lease_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/manage/managetest"
)

// succession has three replicas, so that one is left if the fault kills the heir.
func succession(end func(*managetest.Replica)) func(*managetest.Cluster) (func(), func() bool) {
	return func(c *managetest.Cluster) (func(), func() bool) {
		c.UseCertManager()
		c.Install(3)
		c.Always = func() error {
			if holders := c.Holders(); len(holders) > 1 {
				return fmt.Errorf("%s and %s both hold the Lease", holders[0].Replica, holders[1].Replica)
			}
			return nil
		}
		return func() { end(c.Holders()[0]) }, func() bool { return len(c.Holders()) == 1 }
	}
}

func TestAHolderThatStopsHandsOver(t *testing.T) {
	managetest.Sweep(t, managetest.Bounds{Sound: 200 * time.Millisecond, Failed: 11 * time.Second, Killed: 11 * time.Second}, succession((*managetest.Replica).Stop))
}

func TestADeadHolderIsReplaced(t *testing.T) {
	managetest.Sweep(t, managetest.Usual(11*time.Second), succession((*managetest.Replica).Kill))
}

func TestAQuietInstallOnlyRenewsTheLease(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Install(2)
		holder, calls := c.Holders()[0], map[string]int{}
		c.Forbid(func(r *http.Request) bool {
			calls[r.Method+" "+r.URL.Path]++
			return false
		})
		c.Pass(time.Minute + 2*time.Second)
		c.Forbid(nil)
		assert.True(c.T, holder.Lease.Held())
		assert.Equal(c.T, map[string]int{"PATCH " + managetest.Lease: 15}, calls)
	})
}

func TestAWatchdogThatGetsNoStampIsReportedUntilItDoes(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Install(2)
		c.Unreachable.Store(true)
		took := c.Await("an Event", 30*time.Second, func() bool { return c.Get(managetest.Namespace+"/events/usher.unreachable") != nil })
		assert.Greater(c.T, took, 20*time.Second)
		for _, r := range c.Replicas() {
			assert.True(c.T, r.HasFault(health.Unreachable))
		}
		assert.True(c.T, c.Enforces("first"), "the entries stay")
		c.Unreachable.Store(false)
		c.Await("the fault to go", 5*time.Second, func() bool { return len(c.Report().Faults) == 0 })
	})
}
