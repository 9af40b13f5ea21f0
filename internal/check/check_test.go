package check_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check"
	"github.com/usher/usher/internal/check/inorder"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
)

const workload = `---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-%[1]d
  labels: &labels%[1]d
    app.kubernetes.io/name: web-%[1]d
    app.kubernetes.io/part-of: shop
spec:
  replicas: 3
  selector:
    matchLabels: *labels%[1]d
  template:
    metadata:
      labels: *labels%[1]d
      annotations:
        sidecar.example.com/inject: log-shipper
    spec:
      serviceAccountName: web
      containers:
        - name: app
          image: registry.example.com/shop/web:1.%[1]d
          args: [serve, --port=8080]
          ports:
            - {name: http, containerPort: 8080}
          env:
            - {name: MODE, value: production}
            - name: DB_PASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: password}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          resources:
            limits: {memory: %[2]dGi}
          volumeMounts:
            - {name: config, mountPath: /etc/web}
        - name: cache
          image: redis:7
      volumes:
        - name: config
          configMap: {name: web}
`

// workloads is a stream for the starter policy. Every Pod is changed, one
// workload in ten is refused, and the Namespace comes last.
func workloads(n int) string {
	var stream strings.Builder
	for i := range n {
		fmt.Fprintf(&stream, workload, i, 1+i%10/9*15)
	}
	return stream.String() + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {usher: enabled}}}\n"
}

func starter(t testing.TB) check.Config {
	t.Helper()
	set, err := policy.Compile(policy.Starter())
	require.NoError(t, err)
	table, err := dispatch.NewTable(set.Webhooks...)
	require.NoError(t, err)
	return check.Config{Table: table, OwnNamespace: "usher-system", Client: apiserver.Client{Namespace: "shop"}}
}

func checkPipe(t testing.TB, config check.Config, stream string, n int, out report.Writer) {
	t.Helper()
	summary, err := check.Run(t.Context(), config, input.Sources([]string{"-"}, strings.NewReader(stream)), out)
	require.NoError(t, err)
	require.Equal(t, [3]int{n + 1, n / 10, 0}, [3]int{summary.Objects, summary.Denied, summary.Problems})
}

func discard() report.Writer { return report.NewText(io.Discard, report.Palette{}) }

func BenchmarkCheck(b *testing.B) {
	for _, n := range []int{1000, 10000, 100000} {
		b.Run(fmt.Sprint("workloads=", n), func(b *testing.B) {
			config, stream := starter(b), workloads(n)
			for b.Loop() {
				checkPipe(b, config, stream, n, discard())
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/workload")
		})
	}
}

func TestTenTimesTheObjectsIsTenTimesTheAllocations(t *testing.T) {
	config := starter(t)
	allocations := func(n int) float64 {
		stream := workloads(n)
		return testing.AllocsPerRun(1, func() { checkPipe(t, config, stream, n, discard()) })
	}
	start := allocations(50) // until then, memory is set up that is used again
	assert.InDelta(t, 10, (allocations(50+1000)-start)/(allocations(50+100)-start), 1)
}

// afterEach calls a function after each result.
type afterEach struct {
	report.Writer
	call func()
}

func (a afterEach) Result(r *report.Result) error {
	defer a.call()
	return a.Writer.Result(r)
}

func TestMemoryDoesNotGrowWithTheStream(t *testing.T) { synctest.Test(t, measureStream) }

func measureStream(t *testing.T) {
	// Two points that are a whole JUnit suite apart.
	const early, late = 100, 1100
	const total = late + 2*inorder.Window*input.SectionsPerPart // so that as many are in flight at both
	config, stream := starter(t), workloads(total)
	config.Show = true
	for name, format := range map[string]report.Writer{
		"yaml and text": report.NewYAML(io.Discard, discard()), "json": report.NewJSON(io.Discard),
		"sarif": report.NewSARIF(io.Discard, "usher"), "junit": report.NewJUnit(io.Discard, ""),
	} {
		var seen int
		var heap []int64
		checkPipe(t, config, stream, total, afterEach{format, func() {
			if seen++; seen == early || seen == late {
				synctest.Wait() // for the objects in flight, whose half-done work would count
				runtime.GC()
				runtime.GC() // the second empties the pools
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				heap = append(heap, int64(stats.HeapAlloc))
			}
		}})
		assert.Less(t, heap[1]-heap[0], int64(100*(late-early)), "%s keeps under 100 bytes an object", name)
	}
}

func TestACancelledRunStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var seen int
	_, err := check.Run(ctx, starter(t), input.Sources([]string{"-"}, strings.NewReader(workloads(10))), afterEach{discard(), func() {
		seen++
		cancel()
	}})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, seen)
}
