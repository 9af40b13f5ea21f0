//go:build e2e

package lookups_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/usher/usher/internal/e2e"
)

const scalePolicy = `rules:
  - name: cost-centre
    match: {kinds: [Ingress]}
    require: [{path: $namespace.metadata.labels.cost-centre, present: true}]
  - name: unique-host
    match: {kinds: [Ingress]}
    each: spec.rules
    lookup:
      taken: {kind: Ingress, namespace: "*", where: [{path: "spec.rules[*].host", equals: "${{ $item.host }}"}]}
    require: [{path: $lookup.taken, present: false}]`

// ingress is about 4 kB once it is stored.
func ingress(name string, host int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{"note":%q}},"spec":{"rules":[{"host":"app-%d.example.com","http":{"paths":[
		{"path":"/","pathType":"Prefix","backend":{"service":{"name":"web","port":{"number":80}}}}]}}]}}`, name, strings.Repeat("x", 3350), host)
}

// fill makes Ingresses, four to a namespace.
func fill(b *testing.B, cluster *e2e.Cluster, count int) {
	var group errgroup.Group
	group.SetLimit(8)
	for n := range count / 4 {
		group.Go(func() error {
			_, err := cluster.Request(http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(`{"metadata":{"name":"team-%d","labels":{"cost-centre":"c%[1]d"}}}`, n))
			for i := 4 * n; i < 4*n+4 && err == nil; i++ {
				_, err = cluster.Request(http.MethodPost, fmt.Sprintf("/apis/networking.k8s.io/v1/namespaces/team-%d/ingresses", n), ingress(fmt.Sprint("web-", i), i))
			}
			return err
		})
	}
	require.NoError(b, group.Wait())
}

// filledSite has a cluster of its own, and a replica that has listed the Ingresses twice, as after an expired watch.
func filledSite(b *testing.B, count int) *site {
	cluster := e2e.Start(b)
	cluster.KillControllers()
	s := newSite(b, cluster, "scale", "static", scalePolicy)
	faults := intercept(b, s, "ingresses")
	fill(b, cluster, count)
	require.GreaterOrEqual(b, len(must(b, cluster, http.MethodGet, "/apis/networking.k8s.io/v1/namespaces/team-0/ingresses/web-0", "")), 4000)
	s.replica = s.StartReplica(b)
	require.InDelta(b, count, s.replica.Metric(b, "usher_cache_objects", "Ingress"), 0)

	var watches atomic.Int32
	faults.drop(func(r *http.Request) int {
		if r.URL.Query().Has("watch") && watches.Add(1) == 1 {
			return http.StatusGone
		}
		return 0
	})
	e2e.Await(b, "a second list", func() bool { return watches.Load() > 1 })
	return s
}

// BenchmarkCache compares a replica that holds 20,000 Ingresses with one that holds 200. They take
// turns, so that a busy machine slows both alike.
func BenchmarkCache(b *testing.B) {
	const few, many, mib = 200, 20000, 1 << 20
	small, large := filledSite(b, few), filledSite(b, many)
	judge := func(b *testing.B, replica *e2e.Replica, count int) func(i int) string {
		review := reviewer(b, replica)
		return func(i int) string { // an even i has a host that is taken
			return review("networking.k8s.io", "Ingress", "ingresses", fmt.Sprint("team-", i*7919%(count/4)), ingress("probe", i*7919%count+i%2*count))
		}
	}
	b.Run("reviews", func(b *testing.B) {
		listing := large.replica.PeakMemory(b)
		judges := []func(int) string{judge(b, small.replica, few), judge(b, large.replica, many)}
		withFew, withMany, i := small.replica.CPUTime(b), large.replica.CPUTime(b), 0
		for ; b.Loop(); i++ {
			for _, review := range judges {
				reply := review(i)
				require.Equal(b, i%2 == 0, strings.Contains(reply, "$lookup.taken finds"), reply)
			}
		}
		withFew, withMany = small.replica.CPUTime(b)-withFew, large.replica.CPUTime(b)-withMany
		b.ReportMetric(float64(withFew.Microseconds())/float64(i), "µs-with-200")
		b.ReportMetric(float64(withMany.Microseconds())/float64(i), "µs-with-20000")
		b.ReportMetric(float64(small.replica.PeakMemory(b))/mib, "MiB-with-200")
		b.ReportMetric(float64(listing)/mib, "MiB-listing")
		b.ReportMetric(float64(large.replica.PeakMemory(b))/mib, "MiB-with-20000")
		b.ReportMetric(large.replica.Metric(b, "usher_cache_bytes")/mib, "MiB-cached")
	})
	b.Run("over the limit", func(b *testing.B) {
		replica := large.StartReplica(b, "--cache-limit=4Mi")
		for review := judge(b, replica, many); b.Loop(); {
			reply := review(0)
			require.Contains(b, reply, "than fit in the server's cache")
		}
		b.ReportMetric(float64(replica.PeakMemory(b))/mib, "MiB")
	})
}
