package change_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/manage/managetest"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
)

// deciders returns who answers a configuration's entries: each item has the revisions that must all refuse a write.
func deciders(c *managetest.Cluster, path string) (all [][]string) {
	for _, e := range c.Entries(path) {
		pin, _ := dispatch.CutPin(*e.ClientConfig.Service.Path)
		for _, r := range c.Ready() {
			all = append(all, slices.Compact([]string{cmp.Or(pin.Revision, r.Policy.Serving()), cmp.Or(pin.Or, pin.Revision, r.Policy.Serving())}))
		}
	}
	return all
}

func inForce(c *managetest.Cluster, label string) bool {
	revision := []string{managetest.Revision(managetest.Policy(label))}
	all := slices.Concat(deciders(c, managetest.Mutating), deciders(c, managetest.Validating))
	return c.Enforces(label) && len(all) > 0 && !slices.ContainsFunc(all, func(d []string) bool { return !slices.Equal(d, revision) })
}

// misjudgesNoWrite fails if a replica is called for a revision that it lacks, or if what one revision mutates could be
// refused by another alone. An API server may go by a configuration for a second after that has changed.
func misjudgesNoWrite(c *managetest.Cluster) func() error {
	mutatedAt, judgedAt := map[string]time.Time{}, map[string]time.Time{}
	return func() error {
		mutators, validators := deciders(c, managetest.Mutating), deciders(c, managetest.Validating)
		for _, revision := range slices.Concat(slices.Concat(mutators, validators)...) {
			if slices.ContainsFunc(c.Ready(), func(r *managetest.Replica) bool { return r.Policy.Revision(revision) == nil }) {
				return fmt.Errorf("a replica is called for %s, which it lacks", revision)
			}
		}
		for _, d := range mutators {
			mutatedAt[d[0]] = time.Now()
		}
		for _, d := range validators {
			if len(d) == 1 {
				judgedAt[d[0]] = time.Now()
			}
		}
		for mutator, mutated := range mutatedAt {
			for judge, judged := range judgedAt {
				if mutator != judge && mutated.Sub(judged).Abs() < time.Second {
					return fmt.Errorf("what %s mutates can be judged by %s alone", mutator, judge)
				}
			}
		}
		return nil
	}
}

func installed(c *managetest.Cluster) {
	c.UseCertManager()
	c.Install(2)
	c.Always = misjudgesNoWrite(c)
}

func change(c *managetest.Cluster, label string) {
	c.T.Helper()
	c.SetPolicy(managetest.Policy(label))
	c.Await("the change", 10*time.Second, func() bool { return inForce(c, label) })
}

func TestAChangeIsInForceWithinTenSecondsWhateverFailsOnce(t *testing.T) {
	managetest.Sweep(t, managetest.Bounds{Sound: 6 * time.Second, Failed: 10 * time.Second, Killed: 10 * time.Second}, func(c *managetest.Cluster) (func(), func() bool) {
		installed(c)
		return func() { c.SetPolicy(managetest.Policy("second")) }, func() bool { return inForce(c, "second") }
	})
}

// The paths name the revision for 20 s more if a replica is silent.
func TestAChangeEndsWithPlainPathsAndIsAnnounced(t *testing.T) {
	revision := managetest.Revision(managetest.Policy("second"))
	managetest.Sweep(t, managetest.Bounds{Sound: 3 * time.Second, Failed: 7 * time.Second, Killed: 25 * time.Second}, func(c *managetest.Cluster) (func(), func() bool) {
		installed(c)
		change(c, "second")
		return func() {}, func() bool {
			pinned := slices.ContainsFunc(slices.Concat(c.Entries(managetest.Mutating), c.Entries(managetest.Validating)), func(e own.Entry) bool {
				return strings.Contains(*e.ClientConfig.Service.Path, revision)
			})
			announced := strings.Contains(c.Read(managetest.ConfigMap).Metadata.Annotations[manifest.InForceAnnotation], revision)
			return !pinned && announced && inForce(c, "second") && c.Report().Serving == revision && c.Report().Registered
		}
	})
}

func TestAChangeIsInForceWithinTenSecondsOfTheHoldersDeath(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		installed(c)
		c.Holders()[0].Kill()
		change(c, "second")
	})
}

func TestAChangeCanLeaveAConfigurationEmpty(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Install(2)
		onlyMutating, _, _ := strings.Cut(managetest.Policy("first"), "  - {name: check")
		c.SetPolicy(onlyMutating)
		c.Await("the change", 10*time.Second, func() bool { return c.Report().Registered && c.Report().Serving == managetest.Revision(onlyMutating) })
		assert.Empty(c.T, c.Entries(managetest.Validating))
	})
}

func TestAChangeNeedsNoWatchAndNoRightToAnnounceIt(t *testing.T) {
	for name, forbidden := range map[string]func(*http.Request) bool{
		"watches": func(r *http.Request) bool { return r.URL.Query().Has("fieldSelector") },
		"announcements and Events": func(r *http.Request) bool {
			return r.Method == http.MethodPatch && (r.URL.Path == managetest.ConfigMap || strings.Contains(r.URL.Path, "/events/"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			managetest.Run(t, func(c *managetest.Cluster) {
				c.Forbid(forbidden)
				installed(c)
				change(c, "second")
				c.Pass(time.Minute)
				assert.Empty(c.T, c.Report().Faults)
			})
		})
	}
}

func TestALostRightToThePolicyIsReportedAndTheVolumeIsNotRead(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		installed(c)
		change(c, "second")
		c.Forbid(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/configmaps") })
		newcomer := c.Start()
		c.Pass(3 * time.Minute) // the open watches end
		for _, r := range c.Replicas() {
			assert.True(c.T, r.HasFault(health.MissingRight), r.Replica)
		}
		assert.NotContains(c.T, c.Ready(), newcomer)
		assert.True(c.T, inForce(c, "second"))

		c.Forbid(nil)
		c.Await("recovery", 15*time.Second, func() bool { return len(c.Ready()) == 3 && len(c.Report().Faults) == 0 })
		change(c, "third")
	})
}

func TestABrokenPolicyLeavesTheLastGoodOneInForceEvenInANewReplica(t *testing.T) {
	for name, broken := range map[string]string{"a mistake": "rules: 1", "refused entries": managetest.Policy("refused")} {
		t.Run(name, func(t *testing.T) {
			managetest.Run(t, func(c *managetest.Cluster) {
				c.Refuse(func(e own.Entry) bool { return strings.HasPrefix(e.Name, "refused.") })
				installed(c)
				c.SetPolicy(broken)
				c.SetVolume(broken)
				for _, r := range c.Replicas() {
					r.Kill()
				}
				c.Start()
				c.Pass(30 * time.Second)
				assert.True(c.T, inForce(c, "first"))
				assert.Equal(c.T, managetest.Revision(broken), c.Report().Refused)
				change(c, "second")
			})
		})
	}
}

func TestAFirstInstallGivesUpAtAMistakeAndWaitsForTheCluster(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.SetPolicy("rules: 1")
		assert.ErrorContains(c.T, <-c.Start().Ended, "there is no earlier policy")
		assert.NotNil(c.T, c.Get(managetest.Namespace+"/events/usher.policynotloaded"))

		c.SetPolicy(managetest.Policy("first"))
		c.Refuse(func(e own.Entry) bool { return !own.IsWatchdog(e) })
		waiting := c.Start()
		c.Pass(time.Minute)
		assert.ErrorContains(c.T, waiting.Change.Ready(), "the cluster refuses the webhook entries")
		c.Refuse(nil)
		c.Await("the policy", 10*time.Second, func() bool { return inForce(c, "first") })
	})
}

func TestAStateFromABackupBringsNoEarlierPolicyBack(t *testing.T) {
	revision := managetest.Revision(managetest.Policy("second"))
	managetest.Sweep(t, managetest.Usual(time.Second), func(c *managetest.Cluster) (func(), func() bool) {
		installed(c)
		backup := string(c.Get(managetest.State))
		change(c, "second")
		c.Pass(3 * time.Second)
		return func() { c.Merge(managetest.State, backup) }, func() bool {
			require.True(c.T, inForce(c, "second"))
			return strings.Contains(c.Read(managetest.State).Metadata.Annotations["usher.internal/policy"], revision)
		}
	})
}

func TestAReplicaThatCannotCatchUpTurnsUnready(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Install(1)
		follower := c.Replicas()[0].Change
		assert.Nil(c.T, follower.Revision("made-up"))
		c.Pass(5 * time.Second)
		require.NoError(c.T, follower.Ready(), "it has looked, and is not behind")

		c.Forbid(func(*http.Request) bool { return true })
		follower.Revision("unheard-of")
		c.Await("unreadiness", 4*time.Second, func() bool { return follower.Ready() != nil })
	})
}

func TestAVolumeOfAnotherConfigMapIsReadAsFiles(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		// Kustomize renames the ConfigMap in the Role too.
		c.Merge(managetest.Deployment, `{"spec":{"template":{"spec":{"volumes":[{"name":"policy","configMap":{"name":"usher-policy-5h8k"}}]}}}}`)
		c.Forbid(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/configmaps") })
		c.Install(2)
		c.SetVolume(managetest.Policy("second"))
		c.Await("the files", 5*time.Second, func() bool { return inForce(c, "second") })
		c.Pass(time.Minute)
		assert.Empty(c.T, c.Report().Faults)
	})
}
