//go:build e2e

package chart

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/text/patch"
)

func TestNoAnnotationIsForgedWhileThePolicyOfAReleaseChanges(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	r := release{cluster: cluster, apps: cluster.NewNamespace(t, "signed=true").Namespace}
	r.Install = cluster.PrepareRelease(t, "signed", cluster.NewNamespace(t).Namespace, e2e.Options{ServeArgs: []string{"--shutdown-delay=0s"}})
	named := func(name string) string {
		return refusing("signed", name) + "  - {name: team, default: [{path: $pod.metadata.labels.team, value: a}]}\nannotate: true\nname: " + name
	}
	r.upgrade(t, named("old"))
	start(t, r.Install, 1)
	r.await(t, "old")
	changedBy := func() string {
		reply, err := cluster.Request(http.MethodPost, "/api/v1/namespaces/"+r.apps+"/pods?dryRun=All",
			`{"metadata":{"name":"web","annotations":{"usher.internal/changed-by":"invented"}},"spec":{"containers":[{"name":"a","image":"a"}]}}`)
		require.NoError(t, err)
		pod, err := patch.Parse(reply)
		require.NoError(t, err)
		return pod.Get("metadata", "annotations", "usher.internal/changed-by").Text()
	}
	e2e.Await(t, "the mutating entries", func() bool { return changedBy() != "invented" })

	seen := []string{changedBy()}
	r.upgrade(t, named("new"))
	e2e.Await(t, "the change to be over", func() bool {
		seen = append(seen, changedBy())
		return seen[len(seen)-1] == "new/team" && r.Replicas()[0].Metric(t, "usher_policy_changing") == 0
	})
	assert.Equal(t, []string{"old/team", "new/team"}, slices.Compact(seen))
}
