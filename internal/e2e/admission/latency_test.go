//go:build e2e

package admission_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// BenchmarkPodCreate takes turns between a namespace that the starter policy selects
// and one that it does not. The difference is all that admission adds: two calls,
// and the API server's own work on the reviews and the patch.
func BenchmarkPodCreate(b *testing.B) {
	cluster := e2e.Start(b)
	cluster.Install(b, e2e.Options{})
	namespaces := [2]string{cluster.NewNamespace(b).Namespace, cluster.NewNamespace(b, "usher=enabled").Namespace}
	const pod = `{"metadata":{"name":"p%d","annotations":{"sidecar.example.com/inject":"log-shipper"}},
		"spec":{"containers":[{"name":"app","image":"nginx:1.27"}]}}`
	var took [2][]time.Duration
	for n := 0; b.Loop(); n++ {
		for i, namespace := range namespaces {
			start := time.Now()
			_, err := cluster.Request(http.MethodPost, "/api/v1/namespaces/"+namespace+"/pods", fmt.Sprintf(pod, n))
			took[i] = append(took[i], time.Since(start))
			require.NoError(b, err)
		}
	}
	for i, name := range []string{"without", "with"} {
		slices.Sort(took[i])
		b.ReportMetric(took[i][len(took[i])/2].Seconds()*1000, "p50-ms-"+name)
		b.ReportMetric(took[i][len(took[i])*99/100].Seconds()*1000, "p99-ms-"+name)
	}
}
