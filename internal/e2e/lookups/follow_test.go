//go:build e2e

package lookups_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// A ledger changes ConfigMaps, and has a rule that tells what the cache holds of them.
type ledger struct {
	*site
	namespace string
	values    map[string]string
	changes   int
}

func newLedger(t *testing.T, cluster *e2e.Cluster, name string) *ledger {
	l := &ledger{namespace: cluster.NewNamespace(t, "site="+name).Namespace, values: map[string]string{}}
	l.site = newSite(t, cluster, name, "static", `rules:
  - name: tell
    match: {kinds: [PodTemplate]}
    lookup:
      all: {kind: ConfigMap, namespace: `+l.namespace+`, where: [{path: data.value, present: true}]}
    require: [{path: "$lookup.all[*].data.value", equals: never}]`)
	for range 4 {
		l.add(t)
	}
	return l
}

func (l *ledger) write(t *testing.T, method, path, name string) {
	l.changes++
	l.values[name] = fmt.Sprintf("value-%03d", l.changes)
	must(t, l.cluster, method, "/api/v1/namespaces/"+l.namespace+"/configmaps"+path, `{"metadata":{"name":%q},"data":{"value":%q}}`, name, l.values[name])
}

func (l *ledger) add(t *testing.T) { l.write(t, http.MethodPost, "", fmt.Sprintf("c%03d", l.changes)) }

// change deletes one ConfigMap, updates another and adds a third.
func (l *ledger) change(t *testing.T) {
	names := slices.Sorted(maps.Keys(l.values))
	must(t, l.cluster, http.MethodDelete, "/api/v1/namespaces/"+l.namespace+"/configmaps/"+names[0], "")
	delete(l.values, names[0])
	l.write(t, http.MethodPatch, "/"+names[1], names[1])
	l.add(t)
}

func (l *ledger) tells(reply string) bool {
	told := slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`value-\d+`).FindAllString(reply, -1))))
	return slices.Equal(told, slices.Sorted(maps.Values(l.values)))
}

func (l *ledger) current() bool { return l.tells(probe(l.cluster, l.namespace, "")) }

func (l *ledger) awaitCurrent(t *testing.T, after string) {
	t.Helper()
	e2e.Await(t, "the cache to equal the cluster after "+after, l.current)
	require.True(t, l.replica.Ready())
}

// It is not parallel, so the other tests are waiting while the API server is away.
func TestTheCacheOutlastsTheAPIServer(t *testing.T) {
	cluster := e2e.Shared(t)
	l := newLedger(t, cluster, "restart")
	l.start(t)
	require.True(t, l.current())

	cluster.KillAPIServer()
	l.replica.AwaitLog(t, "cannot follow the cluster")
	assert.True(t, l.replica.Ready())
	assert.True(t, l.tells(reviewer(t, l.replica)("", "PodTemplate", "podtemplates", l.namespace, "{}")))
	assert.Positive(t, l.replica.Metric(t, "usher_cache_errors_total", `reason="unavailable"`))
	e2e.Await(t, "the age to grow", func() bool { return l.replica.Metric(t, "usher_cache_age_seconds") > 1 })

	cluster.StartAPIServer(t)
	l.change(t)
	l.awaitCurrent(t, "a restart")
}

func TestTheCacheCatchesUpAfterASilentWatch(t *testing.T) {
	t.Parallel()
	l := newLedger(t, e2e.Shared(t), "silent")
	faults := intercept(t, l.site, "configmaps")
	l.start(t)
	faults.silence()
	l.change(t)
	l.awaitCurrent(t, "a silent watch")
	assert.Positive(t, l.replica.Metric(t, "usher_cache_errors_total", `reason="unavailable"`))
}

func TestTheCacheCatchesUpAfterEachFault(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	l := newLedger(t, cluster, "faults")
	faults := intercept(t, l.site, "configmaps")
	l.start(t)
	// behind changes the cluster while the cache cannot hear of it.
	behind := func() {
		faults.drop(func(*http.Request) int { return http.StatusServiceUnavailable })
		l.change(t)
		require.False(t, l.current())
	}

	l.change(t)
	l.awaitCurrent(t, "no fault")
	behind()
	faults.drop(nil)
	l.awaitCurrent(t, "a dropped watch")
	assert.GreaterOrEqual(t, faults.count("limit="), 2, "etcd may have been restored meanwhile")

	behind()
	var throttled atomic.Int32
	faults.drop(func(*http.Request) int {
		// A page of the list, which is asked for again at once, and then two watches.
		if slices.Contains([]int32{1, 3, 4}, throttled.Add(1)) {
			return http.StatusTooManyRequests
		}
		return 0
	})
	l.awaitCurrent(t, "429s")
	l.change(t)
	l.awaitCurrent(t, "a watch after 429s")
	assert.Equal(t, 2.0, l.replica.Metric(t, "usher_cache_errors_total", `reason="throttled"`))

	behind()
	cluster.ForgetHistory(t, "10")
	var watches atomic.Int32
	faults.drop(func(r *http.Request) int {
		if !r.URL.Query().Has("watch") || watches.Add(1) == 1 {
			backdate(r)
		}
		return 0
	})
	e2e.Await(t, "a watch to expire", func() bool { return faults.sawRefusal("too old resource version") })
	l.change(t)
	l.awaitCurrent(t, "an expired resourceVersion and continue token")
	assert.True(t, faults.sawRefusal("continue parameter is too old"))

	cluster.In(l.namespace).Must(t, "delete", "rolebinding", "faults-reads")
	e2e.Await(t, "the right to be missed", func() bool {
		faults.drop(nil)
		return l.replica.Metric(t, "usher_cache_errors_total", `reason="forbidden"`) > 0
	})
	awaitProbe(t, cluster, l.namespace, "", "$lookup.all: cannot be looked up: the server has no right to read ConfigMap objects")
	l.replica.AwaitLog(t, "in the namespace "+l.namespace+": {apiGroups: [''], resources: ['configmaps'], verbs: [list, watch]}")
	assert.Equal(t, 1.0, l.replica.Metric(t, "usher_cache_failing"))
	newcomer := l.LaunchReplica(t)
	newcomer.AwaitLog(t, "no right to read")
	newcomer.AwaitReady(t)
	l.change(t)
	l.Apply(t)
	l.awaitCurrent(t, "the right is back")
	e2e.Await(t, "the newcomer to fill its cache", func() bool { return newcomer.Metric(t, "usher_cache_failing") == 0 })
	assert.Zero(t, l.replica.Metric(t, "usher_cache_failing"))
}

func TestAKindThatIsNotServedHasNoObjects(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	kubectl := cluster.NewNamespace(t, "site=late")
	s := newSite(t, cluster, "late", "static", `rules:
  - name: tell
    match: {kinds: [PodTemplate]}
    lookup:
      all: {kind: cache.my.domain/Memcached}
      one: {kind: cache.my.domain/Memcached, name: "${{ metadata.annotations.name }}"}
    require: [{path: $lookup.all, present: true}, {path: $lookup.one, present: true}]`)
	s.start(t)
	absent := func() bool { return strings.Count(probe(cluster, kubectl.Namespace, "big"), "finds no Memcached") >= 2 }
	assert.True(t, absent())
	assert.Contains(t, s.replica.Log(), "does not serve this kind")

	crd := e2e.Path(t, "examples/memcached/crd.yaml")
	for range 2 {
		cluster.ApplyCRDs(t, crd)
		must(t, cluster, http.MethodPost, "/apis/cache.my.domain/v1/namespaces/"+kubectl.Namespace+"/memcacheds",
			`{"apiVersion":"cache.my.domain/v1","kind":"Memcached","metadata":{"name":"big"},"spec":{"size":1}}`)
		awaitProbe(t, cluster, kubectl.Namespace, "big", `"kind":"PodTemplate"`)
		warnings := strings.Count(s.replica.Log(), "does not serve this kind")
		cluster.Must(t, "delete", "-f", crd)
		e2e.Await(t, "the kind to be missed", func() bool { return strings.Count(s.replica.Log(), "does not serve this kind") > warnings })
		assert.True(t, absent())
		assert.True(t, s.replica.Ready())
	}
}

func TestPastTheLimitTheRuleSaysSoAndReplicasStayReady(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	l := newLedger(t, cluster, "full")
	l.start(t, "--cache-limit=64Ki")
	require.True(t, l.current())
	must(t, cluster, http.MethodPost, "/api/v1/namespaces/"+l.namespace+"/configmaps", `{"metadata":{"name":"unread"},"data":{"other":%q}}`, strings.Repeat("x", 100<<10))
	l.change(t)
	l.awaitCurrent(t, "a large field that is not read")

	must(t, cluster, http.MethodPost, "/api/v1/namespaces/"+l.namespace+"/configmaps", `{"metadata":{"name":"read"},"data":{"value":%q}}`, strings.Repeat("x", 100<<10))
	awaitProbe(t, cluster, l.namespace, "", "cannot be looked up: this namespace has more ConfigMap objects than fit in the server's cache")
	l.replica.AwaitLog(t, "raise --cache-limit")
	assert.Zero(t, l.replica.Metric(t, "usher_cache_bytes"))
	assert.True(t, l.replica.Ready())
	l.StartReplica(t, "--cache-limit=64Ki")
}
