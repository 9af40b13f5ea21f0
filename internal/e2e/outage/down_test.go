//go:build e2e

package outage

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/e2e"
)

func TestWhatIsOnlyAdvisedOnPassesWithNoReplica(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "advised")
	s.apps.Must(t, "create", "service", "clusterip", "web", "--clusterip=None")
	const advice = `  - {name: owner, action: warn, match: {kinds: ["*", Service/status]}, require: [{path: metadata.labels.owner, present: true}]}
  - {name: tier, action: audit, match: {kinds: [ConfigMap, Secret]}, default: [{path: metadata.labels.tier, value: gold}]}
`
	const team = "  - {name: team, match: {kinds: [Service]}, require: [{path: metadata.labels.team, present: false}]}\n"
	secret := func() error { return s.create("/api/v1/namespaces/%s/secrets", `{"metadata":{"name":"a"}}`) }
	status := func(patch string) error {
		_, err := s.cluster.Request(http.MethodPatch, "/api/v1/namespaces/"+s.apps.Namespace+"/services/web/status?dryRun=All", patch)
		return err
	}
	s.write(t, s.policy(t, advice+team))
	s.Apply(t)
	s.start(t)
	s.awaitWell(t)

	runs := func() (count float64) {
		for _, replica := range s.Replicas() {
			count += replica.Metric(t, "usher_findings_total", `rule="owner"`)
		}
		return count
	}
	before := runs()
	require.NoError(t, errors.Join(secret(), s.createConfigMap("good", ""), status(`{"metadata":{"labels":{"a":"b"}}}`)))
	require.True(t, isDenial(status(`{"metadata":{"labels":{"team":"b"}}}`)))
	e2e.Await(t, "the findings to be counted", func() bool { return runs() >= before+4 })
	assert.InDelta(t, before+4, runs(), 0, "no request is called twice")

	s.kill()
	assert.NoError(t, errors.Join(secret(), status(`{"metadata":{"labels":{"a":"b"}}}`)))
	assert.ErrorContains(t, s.createConfigMap("good", ""), "failed calling webhook")
	assert.ErrorContains(t, status(`{"metadata":{"labels":{"team":"b"}}}`), "failed calling webhook")
	assert.Contains(t, s.awaitFault(t, "Down").Remedy, "kubectl delete mutatingwebhookconfiguration,validatingwebhookconfiguration advised")

	s.start(t)
	onlyAdvice := writeFile(t, s.header("main")+"rules:\n"+advice)
	pinned := 0
	for _, live := range s.stages(t, func() {
		s.change(t, onlyAdvice)
		e2e.Await(t, "the change to end", func() bool { return !strings.Contains(s.entries(t, ".failurePolicy"), "Fail") })
	}) {
		if strings.Contains(live, "/revision/") {
			pinned++
			assert.Contains(t, live, `"failurePolicy":"Fail"`, "the stricter failure policy holds until the change is done")
		}
	}
	assert.Positive(t, pinned)
	s.awaitWell(t, "--policy", onlyAdvice)
	writes := e2e.StartLoad(t, 2, 30*time.Millisecond, func() error { return errors.Join(secret(), s.createConfigMap("good", "")) })
	s.kill()
	writes.Finish(t, "writes with no replica")
}

// follow runs the kubectl command with which a remedy ends.
func (s *site) follow(t *testing.T, fault health.Fault) {
	t.Helper()
	s.cluster.Must(t, strings.Fields(fault.Remedy[strings.LastIndex(fault.Remedy, "kubectl "):])[1:]...)
}

func TestADeadInstallIsNamedWithItsRemedy(t *testing.T) {
	t.Parallel()
	s := applied(t, "dead", "")
	s.home().Must(t, "scale", "deployment/dead", "--replicas=0")
	stop(t, s.Replicas())
	s.follow(t, s.awaitFault(t, "Down"))
	assert.Equal(t, "2", s.home().Field(t, "deployment/dead", "{.spec.replicas}"))
	s.start(t)
	s.awaitWell(t)

	s.home().Must(t, "delete", "rolebinding", "dead")
	e2e.Await(t, "status to name the binding", func() bool { return strings.Contains(s.usherStatus(t).Stdout, "lacks its RoleBinding dead") })
	s.Apply(t)
	s.awaitWell(t)

	s.kill()
	s.home().Must(t, "delete", "deployment", "dead")
	s.follow(t, s.awaitFault(t, "Down"))
	s.cluster.AwaitWebhooks(t)
	assert.NoError(t, s.createConfigMap("good", ""))
	gone := s.usherStatus(t)
	assert.Equal(t, 2, gone.ExitCode)
	assert.Contains(t, gone.Stderr, "there is no install dead-system/dead")
}

func TestTwoInstallsThatAreDownDoNotBlockEachOthersPods(t *testing.T) {
	t.Parallel()
	const rule = "  - {name: no-pods, match: {kinds: [Pod]}, deny: none}\n"
	north, south := applied(t, "north", rule), applied(t, "south", rule)
	cluster := north.cluster
	cluster.Must(t, "label", "namespace", "north-system", "site=south")
	cluster.Must(t, "label", "namespace", "south-system", "site=north")

	north.apps.Must(t, "create", "serviceaccount", "north")
	forged := []string{"run", "forged", "--image=a", `--overrides={"spec":{"serviceAccountName":"north"}}`, "--", "--manage"}
	assert.Contains(t, north.apps.Refused(t, forged...), "no-pods")
	cluster.Must(t, "create", "clusterrolebinding", "north-admin", "--clusterrole=cluster-admin", "--serviceaccount="+north.apps.Namespace+":north")
	e2e.Await(t, "the right", func() bool {
		return cluster.As("system:serviceaccount:"+north.apps.Namespace+":north").Try(t, "get", "nodes").ExitCode == 0
	})
	assert.Contains(t, north.apps.Refused(t, forged...), "no-pods", "a rule may be all that keeps a tenant from such an account")

	north.kill()
	south.kill()
	for _, s := range []*site{north, south} {
		assert.Contains(t, s.home().Refused(t, "create", "configmap", "covered"), "failed calling webhook")
		s.home().Must(t, "delete", "pods", "--all")
		e2e.Await(t, "the Pods of "+s.name, func() bool { return len(strings.Fields(s.home().Must(t, "get", "pods", "-o=name"))) == 2 })
	}
}
