//go:build e2e

package outage

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"

	"github.com/usher/usher/internal/cluster/health"
)

func TestAnOldOrDeletedStateMisjudgesNoWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "restored")
	// With another name, so that the entries of one policy find no rule in the other.
	s.write(t, writeFile(t, s.header("earlier")+"rules:\n"+forbidding))
	s.Apply(t)
	s.start(t)
	s.awaitWell(t)
	backup := regexp.MustCompile(`(?m)^ *(resourceVersion|uid): .*\n`).ReplaceAllString(s.home().Must(t, "get", "secret", "restored-state", "-o=yaml"), "")
	latest := s.policy(t, refusing("latest"))
	s.change(t, latest)
	s.awaitWell(t, "--policy", latest)

	byLatest := func() error { return expect(true, s.createConfigMap("latest", "")) }
	damages := []func(){
		func() { s.home().Stdin(backup).Must(t, "replace", "-f", "-") },
		func() { s.home().Must(t, "delete", "secret", "restored-state") },
	}
	for _, damage := range damages {
		s.kill()
		damage()
		s.start(t)
		s.keepWriting(t, byLatest).Finish(t, "writes after a restart")
	}
	s.awaitWell(t, "--policy", latest)

	// Now only the replicas have the policy in force.
	s.put(t, writeFile(t, "rules: ["))
	writes := s.keepWriting(t, byLatest)
	for _, damage := range damages {
		before := strings.Count(s.Replicas()[0].Log()+s.Replicas()[1].Log(), "restoring the state")
		damage()
		e2e.Await(t, "the state to be restored", func() bool {
			return strings.Count(s.Replicas()[0].Log()+s.Replicas()[1].Log(), "restoring the state") > before
		})
		assert.Contains(t, s.awaitFault(t, health.PolicyNotLoaded).Message, "not valid YAML")
	}
	writes.Finish(t, "writes")
	s.survivesRestarts(t)
	assert.NoError(t, byLatest())
}

func TestARestoreOfEtcdIsNoticed(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Start(t), "rewound")
	const thawed = "  - {name: thawed, match: {kinds: [PodTemplate]}, lookup: {all: {kind: Service}}, require: [{path: $lookup.all, present: false}]}\n"
	first := s.policy(t, thawed+refusing("first"))
	s.write(t, first)
	s.Apply(t)
	s.start(t)
	s.awaitWell(t)
	restore, cached := s.cluster.Backup(t), s.Replicas()[0].Metric(t, "usher_cache_objects")

	frozen := func() bool {
		return isDenial(s.create("/api/v1/namespaces/%s/podtemplates", `{"metadata":{"name":"a"},"template":{"spec":{"containers":[{"name":"a","image":"a"}]}}}`))
	}
	for i := range 1500 { // so that the restored cluster stays behind the versions that the replicas have seen
		_, err := s.cluster.Request(http.MethodPatch, "/api/v1/namespaces/default/serviceaccounts/default", fmt.Sprintf(`{"metadata":{"labels":{"n":"%d"}}}`, i))
		require.NoError(t, err)
	}
	s.apps.Must(t, "create", "service", "clusterip", "later", "--clusterip=None")
	s.change(t, s.policy(t, thawed+refusing("second")))
	s.awaitWell(t)
	require.True(t, frozen())

	restore()
	writes := s.keepWriting(t)
	s.awaitWell(t, "--policy", first)
	for _, replica := range s.Replicas() {
		e2e.Await(t, "the cache to forget the Service", func() bool { return replica.Metric(t, "usher_cache_objects") == cached })
	}
	assert.False(t, frozen())
	assert.True(t, isDenial(s.createConfigMap("first", "")))

	third := s.policy(t, thawed+refusing("third"))
	s.change(t, third)
	s.awaitWell(t, "--policy", third)
	writes.Finish(t, "writes")
}
