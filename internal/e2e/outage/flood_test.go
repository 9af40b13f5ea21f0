//go:build e2e

package outage

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"

	"github.com/usher/usher/internal/cluster/health"
)

// memoryBudget is what reviews in flight share. Here the whole process must fit in it.
const memoryBudget = 328 << 20

func ingress(name, domain string, hosts, empty int) string {
	rules := make([]string, hosts)
	for i := range rules {
		rules[i] = fmt.Sprintf(`{"host":"%x.%s"}`, i, domain)
	}
	return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"rules":[%s%s]}}`, name, strings.Join(rules, ","), strings.Repeat(",{}", empty))
}

const ingresses = "/apis/networking.k8s.io/v1/namespaces/%s/ingresses"

// It is not parallel, since such objects keep the API server busy.
func TestOneTenantsObjectsFailOnlyItsOwnWritesAndFitInMemory(t *testing.T) {
	s := newSite(t, e2e.Start(t), "flooded")
	example, err := os.ReadFile(e2e.Path(t, "examples/policies/unique-hosts/policy.yaml"))
	require.NoError(t, err)
	const slowMachine = "timeoutSeconds: 30\n" // the eight large reviews below take seconds, and may wait for one another
	s.write(t, writeFile(t, string(example)+slowMachine+"---\n"+s.header("main")+"rules:\n"+forbidding))
	flood, bank := s.cluster.NewNamespace(t), s.cluster.NewNamespace(t)
	write := func(method string, in e2e.Kubectl, name, object string) error {
		_, err := s.cluster.Request(method, fmt.Sprintf(ingresses, in.Namespace)+name, object)
		return err
	}
	require.NoError(t, write(http.MethodPost, bank, "", ingress("wide", "bank.io", 1500, 45_000)))
	require.NoError(t, write(http.MethodPost, s.apps, "", ingress("own", "shop.io", 1, 0)))
	s.Apply(t)
	s.start(t)
	s.awaitWell(t)
	assertFits := func() {
		for _, replica := range s.Replicas() {
			assert.Less(t, replica.PeakMemory(t), int64(memoryBudget))
			t.Logf("%s has had at most %d MiB", replica.Name, replica.PeakMemory(t)>>20)
		}
	}

	writes := s.keepWriting(t, func() error { return expect(false, s.create(ingresses, ingress("new", "new.io", 2, 0))) })
	var thieves sync.WaitGroup
	for range 8 {
		thieves.Go(func() { assert.NoError(t, expect(true, s.create(ingresses, ingress("thief", "bank.io", 1500, 0)))) })
	}
	thieves.Wait()
	assertFits()

	stored := 0
	for ; stored < 20; stored++ {
		if err := write(http.MethodPost, flood, "", ingress(fmt.Sprint("i", stored), fmt.Sprintf("f%d.io", stored), 45_000, 0)); err != nil {
			require.ErrorContains(t, err, "this namespace has more Ingress objects than fit")
			break
		}
	}
	require.Less(t, stored, 12)
	fault := s.awaitFault(t, health.CacheFull)
	assert.Contains(t, fault.Message, flood.Namespace)
	s.awaitAlarm(t, health.CacheFull)
	writes.Finish(t, "writes")
	assertFits()

	s.survivesRestarts(t)
	assert.Equal(t, 1.0, s.Replicas()[0].Metric(t, "usher_cache_namespaces_left_out"))
	labelled := s.apps.Try(t, "label", "ingress", "own", "a=b")
	assert.Zero(t, labelled.ExitCode, labelled.Stderr)
	assert.Equal(t, []string{"unique-hosts: judged without the Ingress objects of namespaces that have more than fit in the server's cache"}, labelled.Warnings())
	assert.ErrorContains(t, s.create(ingresses, ingress("thief", "bank.io", 1, 0)), "finds another Ingress")
	assert.ErrorContains(t, write(http.MethodPost, flood, "", ingress("more", "more.io", 1, 0)), "this namespace has more")
	assert.NoError(t, write(http.MethodPatch, flood, "/i0", `{"spec":{"rules":[{"host":"small.io"}]}}`), "a write that shrinks the object")

	for i := 1; i < 4; i++ {
		require.NoError(t, write(http.MethodDelete, flood, fmt.Sprint("/i", i), ""))
	}
	s.awaitWell(t)
	assertFits()
}

// stall takes all the memory for bodies of a size, with calls that never send theirs.
func stall(t *testing.T, replica *e2e.Replica, size, count int) (release func()) {
	var connections []net.Conn
	for range count {
		connection, err := tls.Dial("tcp", replica.Address, &tls.Config{InsecureSkipVerify: true})
		require.NoError(t, err)
		fmt.Fprintf(connection, "POST /validate HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", size, strings.Repeat(" ", 1000))
		connections = append(connections, connection)
	}
	return func() {
		for _, connection := range connections {
			_ = connection.Close()
		}
	}
}

func TestARetryGetsItsVerdictBeforeTheAPIServerGivesUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "retried")
	s.write(t, writeFile(t, s.header("main")+"failurePolicy: Ignore\ntimeoutSeconds: 20\nrules:\n"+forbidding+`  - name: slow
    match: {kinds: [PodTemplate]}
    each: template.spec.containers
    lookup: {one: {kind: Service, name: "${{ $item.name }}"}}
    require: [{path: $lookup.one, present: false}]
`))
	s.Apply(t)
	s.Intercept(t, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if strings.Contains(r.URL.Path, "/services/") {
			time.Sleep(time.Second)
		}
		apiServer.ServeHTTP(w, r)
	})
	s.start(t)
	s.awaitWell(t)

	throttled := func() (count float64) {
		for _, replica := range s.Replicas() {
			count += replica.Metric(t, "usher_reviews_total", `outcome="throttled"`)
		}
		return count
	}
	judgeAfter := func(tries float64) error {
		var containers []string
		for i := range 100 { // new names each time, since a replica does not wait for one that it knows to be missing
			containers = append(containers, fmt.Sprintf(`{"name":"c%v-%d","image":"a","args":[%q]}`, tries, i, strings.Repeat("x", 500)))
		}
		var releases []func()
		for _, replica := range s.Replicas() {
			releases = append(releases, stall(t, replica, 256<<10, 64))
		}
		before, verdict := throttled(), make(chan error, 1)
		go func() {
			verdict <- s.create("/api/v1/namespaces/%s/podtemplates", `{"metadata":{"name":"slow"},"template":{"spec":{"containers":[`+strings.Join(containers, ",")+`]}}}`)
		}()
		e2e.Await(t, "the review to be turned away", func() bool { return throttled() >= before+tries })
		for _, release := range releases {
			release()
		}
		return expect(true, <-verdict) // a call that runs out of time is admitted
	}

	writes := s.keepWriting(t)
	assert.NoError(t, judgeAfter(1), "the first retry, at either replica")
	stop(t, s.Replicas()[:1])
	assert.NoError(t, judgeAfter(2), "a later retry, at the replica that turned it away")
	writes.Finish(t, "writes")
}
