package endpoint

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

func list(item string, count int) string { return "[" + strings.Repeat(item+",", count-1) + item + "]" }

func assertDenied(t *testing.T, reply *httptest.ResponseRecorder, cause string) {
	t.Helper()
	require.Equal(t, http.StatusOK, reply.Code)
	assert.Contains(t, reply.Body.String(), `"allowed":false`)
	assert.Contains(t, reply.Body.String(), cause)
}

func TestPaddingIsDeniedOnlyWhereARouteSelectsTheRequest(t *testing.T) {
	f := serving(t, allow)
	for cause, padding := range map[string]string{
		"1000 levels":    strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000),
		"1000000 values": list("0", 1_000_000),
		"50000 objects":  list("{}", 50_001),
		"40 MiB":         list(`"`+strings.Repeat("x", 1000)+`"`, 42_000),
	} {
		body := strings.Replace(podReview(`{"padding":0}`), `"padding":0`, `"padding":`+padding, 1)
		assertDenied(t, f.do(newPost("/mutate", body)), cause)
		unmeasured := newPost("/mutate", body)
		unmeasured.ContentLength = -1
		assertDenied(t, f.do(unmeasured), cause)
		assert.Contains(t, f.do(newPost("/validate", body)).Body.String(), `"allowed":true`, cause)
	}
	f.assertIdle(t)
}

func TestAnObjectThatIsLetGoOfOverALimitIsJudgedButNotChanged(t *testing.T) {
	f := serving(t, func(_ context.Context, c *dispatch.Call) error {
		c.Report(dispatch.Finding{Action: dispatch.Warn, Message: fmt.Sprint(c.Object.Get("status").Len(), " items")})
		return c.Object.Set("yes", "seen")
	})
	status := `"status":` + list("{}", 50_001)
	body := review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Update,
		OldObject: []byte(`{"metadata":{"finalizers":["a"]},` + status + `}`), Object: []byte(`{"metadata":{},` + status + `}`)}.Encode()
	reply := f.do(newPost("/mutate", string(body))).Body.String()
	assert.Contains(t, reply, `"allowed":true`)
	assert.Contains(t, reply, "50001 items")
	assert.NotContains(t, reply, "patch")
}

func TestALargeObjectThatTakesTooLongIsDeniedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serving(t, func(context.Context, *dispatch.Call) error { time.Sleep(time.Minute); return nil })
		assertDenied(t, f.do(newPost("/mutate?timeout=3s", podReview(`{"a":`+list("{}", 9000)+`}`))), "time limit of 2s")
		assert.Equal(t, 2*time.Second, (<-f.observed).Duration)
		assert.False(t, f.work.last().room.TryAcquire(int64(f.work.last().capacity)), "a handler that is still at work keeps its memory")
		time.Sleep(time.Minute)
		f.assertIdle(t)
	})
}

func TestARuleThatRunsOutOfTimeDeniesAnObjectOfAnySize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serving(t, func(ctx context.Context, _ *dispatch.Call) error { <-ctx.Done(); return ctx.Err() })
		webhook := f.Table().Webhook("main")
		webhook.Routes[0].GoHandler = false
		table, err := dispatch.NewTable(webhook)
		require.NoError(t, err)
		f.Table = func() *dispatch.Table { return table }
		assertDenied(t, f.do(newPost("/mutate?timeout=3s", podReview(`{}`))), "time limit of 2s")
		f.assertIdle(t)
	})
}

func TestAPatchThatWouldBeHugeIsADenial(t *testing.T) {
	key := strings.Repeat("k", 100_000)
	f := serving(t, func(_ context.Context, c *dispatch.Call) error {
		for _, item := range c.Object.Get(key).Items() {
			if err := item.Set(1, "a"); err != nil {
				return err
			}
		}
		if copied := c.Object.Get("copy"); copied != nil {
			return c.Object.Set(strings.Repeat(copied.Text(), maxPatch), "copy")
		}
		return nil
	})
	assertDenied(t, f.do(newPost("/mutate", podReview(`{"copy":"x"}`))), "patch would be larger than 16 MiB")
	assert.Contains(t, f.do(newPost("/mutate", podReview(`{"`+key+`":`+list("{}", 100)+`}`))).Body.String(), "JSONPatch")

	var start, end runtime.MemStats
	runtime.ReadMemStats(&start)
	assertDenied(t, f.do(newPost("/mutate", podReview(`{"`+key+`":`+list("{}", 2000)+`}`))), "patch would be larger than 16 MiB")
	runtime.ReadMemStats(&end)
	assert.Less(t, end.TotalAlloc-start.TotalAlloc, uint64(maxPatch), "the patch of 200 MB is never written")
}

// flood sends copies of a body at once, and returns a function that waits for their replies.
func (f *fixture) flood(path, body string, count int) func() []*httptest.ResponseRecorder {
	replies := make([]*httptest.ResponseRecorder, count)
	var senders sync.WaitGroup
	for i := range replies {
		senders.Go(func() { replies[i] = f.do(newPost(path, body)) })
	}
	synctest.Wait()
	return func() []*httptest.ResponseRecorder { senders.Wait(); return replies }
}

func slowOnHuge(_ context.Context, c *dispatch.Call) error {
	if c.Object.Get("huge") != nil {
		time.Sleep(time.Second)
	}
	return nil
}

func TestAnOrdinaryReviewNeverQueuesBehindHugeOnes(t *testing.T) {
	variables := func(count int) string { return `{"env":` + list(`{"name":"A","value":"b"}`, count) + `}` }
	for _, huge := range []string{list("{}", 50_000), list("{}", 8000), `"` + strings.Repeat("x", 6*mib) + `"`} {
		synctest.Test(t, func(t *testing.T) {
			f := serving(t, slowOnHuge)
			wait := f.flood("/mutate?timeout=10s", podReview(`{"huge":`+huge+`}`), min(250, 100*mib/len(huge)))
			start := time.Now()
			for _, ordinary := range []string{variables(420), variables(1000), `{"page":"` + strings.Repeat("x", 200*kib) + `"}`} {
				assert.Contains(t, f.do(newPost("/mutate", podReview(ordinary))).Body.String(), `"allowed":true`)
			}
			assert.Zero(t, time.Since(start))
			wait()
			f.assertIdle(t)
		})
	}
}

func TestAFloodOfLargeReviewsGetsNoneOfThemPastAFailOpenWebhook(t *testing.T) {
	for _, huge := range []string{list("{}", 50_000), `"` + strings.Repeat("x", 4*mib) + `"`} {
		synctest.Test(t, func(t *testing.T) {
			f := serving(t, slowOnHuge)
			f.Table().Webhook("main").FailurePolicy = registration.Ignore
			f.bodies[3] = newLane(maxBody, 5*mib)
			denied := 0
			for _, reply := range f.flood("/mutate/main?timeout=10s", podReview(`{"huge":`+huge+`}`), 12)() {
				assert.Equal(t, http.StatusOK, reply.Code)
				denied += strings.Count(reply.Body.String(), "too large to be judged now")
			}
			assert.Positive(t, denied)
			f.assertIdle(t)
		})
	}
}

func TestLargeLookUpsTakeTurnsAndSmallOnesDoNot(t *testing.T) {
	for policy, last := range map[registration.FailurePolicyType]string{registration.Fail: "too many reviews", registration.Ignore: `"allowed":false`} {
		synctest.Test(t, func(t *testing.T) {
			f := serving(t, func(ctx context.Context, c *dispatch.Call) error {
				if _, _, err := c.Memory.Parse(ctx, list("{}", (c.Object.Get("items").Len()+1)*1000)); err != nil {
					c.Report(dispatch.Finding{Message: err.Error()})
				} else if c.Object.Get("items") != nil {
					time.Sleep(1500 * time.Millisecond)
				}
				return nil
			})
			f.Table().Webhook("main").FailurePolicy = policy
			wait := f.flood("/mutate/main?timeout=10s", podReview(`{"items":`+list("0", 50)+`}`), 3)
			assert.Contains(t, f.do(newPost("/mutate/main", podReview(`{}`))).Body.String(), `"allowed":true`)
			assert.Zero(t, (<-f.observed).Duration)

			var replies string
			for _, reply := range wait() {
				replies += reply.Body.String()
			}
			assert.Equal(t, 2, strings.Count(replies, `"allowed":true`))
			assert.Contains(t, replies, last)
			f.assertIdle(t)
		})
	}
}
