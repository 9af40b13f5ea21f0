//go:build e2e

package lifecycle

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

const labelConfigMaps = `
  - name: seen
    match: {kinds: [ConfigMap], labels: {team: "*"}}
    set: [{path: metadata.labels.seen, value: "yes"}]
`

// oneReplica runs a replica whose policy covers Pods and ConfigMaps, and returns a client that calls it directly.
func oneReplica(t *testing.T) (*site, *e2e.Replica, *http.Client) {
	t.Helper()
	s := prepare(t, e2e.Options{Policy: writeFile(t, "policy.yaml", podPolicy("pods", "256Mi")+labelConfigMaps)})
	s.apply(t)
	s.startReplicas(t, 1)
	s.awaitAdmission(t)
	client := &http.Client{Timeout: e2e.Patience, Transport: &http.Transport{TLSClientConfig: trusting(s.stored().CA.Cert)}}
	return s, s.install.Replicas()[0], client
}

func reviewOf(kind, object string) []byte {
	return review.Spec{Target: target.Of("v1", kind), Operation: target.Create, Object: []byte(object)}.Encode()
}

func configMapReview(size int) []byte {
	return reviewOf("ConfigMap", `{"metadata":{"labels":{"team":"a"}},"data":{"page":"`+strings.Repeat("x", size)+`"}}`)
}

// podReview has a Pod of many small values, which cost more memory than their bytes.
func podReview(containers int) []byte {
	var list []string
	for i := range containers {
		list = append(list, fmt.Sprintf(`{"name":"c%d","image":"a"}`, i))
	}
	return reviewOf("Pod", `{"metadata":{},"spec":{"containers":[`+strings.Join(list, ",")+`]}}`)
}

// mutate returns an error unless the reply has a patch or says when to try again.
func mutate(client *http.Client, replica *e2e.Replica, body []byte) (status int, err error) {
	response, err := client.Post("https://"+replica.Address+"/mutate", "application/json", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(reply, []byte(`"JSONPatch"`)) && response.Header.Get("Retry-After") == "" {
		err = fmt.Errorf("%s: %.200s", response.Status, reply)
	}
	return response.StatusCode, err
}

func TestReviewOfTwelveMegabytesIsServed(t *testing.T) {
	t.Parallel()
	s, replica, _ := oneReplica(t)
	// JSON spells < in six bytes, and an update carries the old object and the new.
	page := writeFile(t, "page", strings.Repeat("<", 1<<20-100))
	s.apps.Must(t, "create", "configmap", "page", "--from-file="+page)
	s.apps.Must(t, "label", "configmap", "page", "team=a")
	assert.Equal(t, "yes", s.apps.Field(t, "configmap/page", "{.metadata.labels.seen}"))
	t.Logf("peak memory %d MiB", replica.PeakMemory(t)>>20)
}

func TestHundredLargeReviewsFitTheMemoryLimitAndStarveNoSmallOne(t *testing.T) {
	s, replica, client := oneReplica(t)
	limit := s.memoryLimit(t)
	small := podReview(1)

	for _, large := range [][]byte{configMapReview(12 << 20), configMapReview(39 << 20), podReview(50_000)} {
		var slowest time.Duration
		smallOnes := e2e.StartLoad(t, 1, 10*time.Millisecond, func() error {
			start := time.Now()
			status, err := mutate(client, replica, small)
			slowest = max(slowest, time.Since(start))
			if err == nil && status != http.StatusOK {
				err = fmt.Errorf("status %d", status)
			}
			return err
		})
		var callers sync.WaitGroup
		var served atomic.Int32
		for range 100 {
			callers.Go(func() {
				status, err := mutate(client, replica, large)
				if assert.NoError(t, err) && status == http.StatusOK {
					served.Add(1)
				}
			})
		}
		callers.Wait()
		assert.Greater(t, smallOnes.Calls.Load(), int64(10), "small reviews were answered meanwhile")
		smallOnes.Finish(t, "small reviews")
		assert.Positive(t, served.Load())
		assert.Less(t, replica.PeakMemory(t), limit)
		t.Logf("%d of 100 reviews of %.1f MiB served, the rest told to retry; slowest small one %s; peak memory %d MiB",
			served.Load(), float64(len(large))/(1<<20), slowest, replica.PeakMemory(t)>>20)
	}
}

// testCostliestReviews has a rule read every one of the most values that a review can bring.
func testCostliestReviews(t *testing.T, s *site) {
	replica := s.install.Replicas()[0]
	client := &http.Client{Timeout: e2e.Patience, Transport: &http.Transport{TLSClientConfig: trusting(s.stored().CA.Cert)}}
	gear := func(last string, count int) []byte {
		return []byte(custom("Gear", "v1", "costly", "numbers", "["+strings.Repeat("0,", count)+last+"]"))
	}
	for _, spec := range []review.Spec{
		{Operation: target.Update, OldObject: gear("1", 999_000), Object: gear("2", 999_000)},
		{Operation: target.Delete, OldObject: gear("2", 1_500_000)},
	} {
		spec.Target = target.Of("test.io/v1", "Gear")
		body := spec.Encode()
		response, err := client.Post("https://"+replica.Address+"/validate/open", "application/json", bytes.NewReader(body))
		require.NoError(t, err)
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		assert.Contains(t, string(reply), `"allowed":false`)
		assert.Contains(t, string(reply), "small-numbers: status.padding[")
	}
	assert.Less(t, replica.PeakMemory(t), s.memoryLimit(t))
	t.Logf("peak memory %d MiB", replica.PeakMemory(t)>>20)
}

func (s *site) memoryLimit(t *testing.T) int64 {
	limit := resource.MustParse(s.system().Field(t, "deployment/usher", "{.spec.template.spec.containers[0].resources.limits.memory}"))
	return limit.Value()
}

func TestSlowStalledAndVanishedClientsLeakNothing(t *testing.T) {
	t.Parallel()
	s, replica, client := oneReplica(t)
	config := trusting(s.stored().CA.Cert)
	liveHeap := func() float64 {
		// The figure is that of the last collection, so make garbage first.
		for range 20 {
			_, err := mutate(client, replica, configMapReview(1<<19))
			require.NoError(t, err)
		}
		return replica.Metric(t, "go_gc_heap_live_bytes")
	}
	heap, goroutines := liveHeap(), replica.Metric(t, "go_goroutines")

	head := func(length int) string {
		return fmt.Sprintf("POST /mutate?timeout=10s HTTP/1.1\r\nHost: usher\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", length)
	}
	dial := func(send string) *tls.Conn {
		raw, err := net.Dial("tcp", replica.Address)
		require.NoError(t, err)
		t.Cleanup(func() { _ = raw.Close() })
		conn := tls.Client(raw, config)
		if send != "" {
			_, err = io.WriteString(conn, send)
			require.NoError(t, err)
		}
		return conn
	}
	// Its reply is more than the socket buffers hold.
	wordy := podReview(50_000)
	dial(head(len(wordy)) + string(wordy))
	for range 50 {
		dial("")
		dial("POST /mutate HTTP/1.1\r\n")
		dial(head(1<<19) + "{")
		vanished := dial(head(1<<19) + "{").NetConn().(*net.TCPConn)
		require.NoError(t, vanished.SetLinger(0))
		require.NoError(t, vanished.Close())
		go func(slow net.Conn) {
			for err := error(nil); err == nil; time.Sleep(time.Second) {
				_, err = io.WriteString(slow, " ")
			}
		}(dial(head(1000)))
	}
	assert.Greater(t, replica.Metric(t, "go_goroutines"), goroutines+50)
	require.NoError(t, s.createPod())

	e2e.Await(t, "every goroutine to end", func() bool { return replica.Metric(t, "go_goroutines") <= goroutines+2 })
	var after float64
	e2e.Await(t, "the heap to shrink back", func() bool {
		after = liveHeap()
		return after < heap+2<<20
	})
	t.Logf("live heap %.1f MiB before, %.1f MiB after", heap/(1<<20), after/(1<<20))
}
