package endpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

type fixture struct {
	*handler
	logs     bytes.Buffer
	observed chan Observation
}

// serving has one mutator for Pods, named r, in the webhook named main.
func serving(t *testing.T, handle func(context.Context, *dispatch.Call) error) *fixture {
	webhook := dispatch.NewWebhook("main")
	webhook.Routes = []dispatch.Route{{Name: "r", Targets: []target.Target{target.Of("v1", "Pod").OrDefault()}, GoHandler: true,
		Handle: func(ctx context.Context, c *dispatch.Call) error {
			if c.OverLimit != "" {
				c.Report(dispatch.Finding{Message: c.OverLimit})
				return nil
			}
			return handle(ctx, c)
		}}}
	table, err := dispatch.NewTable(webhook)
	require.NoError(t, err)
	f := &fixture{observed: make(chan Observation, 1000)}
	f.handler = New(Config{
		Table:   func() *dispatch.Table { return table },
		Log:     slog.New(slog.NewTextHandler(&f.logs, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Observe: func(o Observation) { f.observed <- o },
	}).(*handler)
	return f
}

func allow(context.Context, *dispatch.Call) error { return nil }

func podReview(object string) string {
	return string(review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Object: []byte(object)}.Encode())
}

func newPost(path, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	return r
}

func (f *fixture) do(r *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	f.ServeHTTP(recorder, r)
	return recorder
}

func (f *fixture) assertIdle(t *testing.T) {
	for _, l := range slices.Concat(f.bodies, f.work, f.others, budget{f.lastResort}) {
		require.True(t, l.room.TryAcquire(int64(l.capacity)), "every share is given back")
		l.room.Release(int64(l.capacity))
	}
}

func TestBadRequestsGetTheirCauseAndTheServerGoesOn(t *testing.T) {
	f, good := serving(t, allow), podReview(`{}`)
	with := func(change func(*http.Request)) *http.Request {
		r := newPost("/mutate", good)
		change(r)
		return r
	}
	for _, c := range []struct {
		request *http.Request
		status  int
		cause   string
	}{
		{newPost("/admit", good), 404, "/mutate or /validate"},
		{with(func(r *http.Request) { r.Method = http.MethodGet }), 405, "POST"},
		{with(func(r *http.Request) { r.Header.Set("Content-Type", "text/plain") }), 415, "application/json"},
		{newPost("/mutate", strings.Repeat(" ", maxBody+1)), 413, "larger than 40 MiB"},
		{with(func(r *http.Request) {
			r.ContentLength, r.Body = -1, io.NopCloser(strings.NewReader(strings.Repeat(" ", maxBody+1)))
		}), 413, "larger than 40 MiB"},
		{newPost("/mutate", ""), 400, "the body is empty"},
		{newPost("/mutate", good[:50]), 400, "the text ends"},
		{newPost("/mutate", strings.Repeat("[", 50_000)), 400, "nested more than 20000 deep"},
		{with(func(r *http.Request) { r.Header.Set("Content-Type", "application/json; charset=utf-8") }), 200, `"allowed":true`},
		{newPost("/mutate", good+"\r\n"), 200, `"allowed":true`},
		{newPost("/mutate", "\uFEFF"+good), 400, "invalid JSON at byte 0"},
	} {
		recorder := f.do(c.request)
		assert.Equal(t, c.status, recorder.Code, c.cause)
		assert.Contains(t, recorder.Body.String(), c.cause)
	}
	f.assertIdle(t)
}

func TestAReviewOfFortyMiBIsServed(t *testing.T) {
	empty := podReview(`{"a":""}`)
	body := strings.Replace(empty, `{"a":"`, `{"a":"`+strings.Repeat("x", maxBody-len(empty)), 1)
	require.Len(t, body, 40<<20)
	f := serving(t, func(_ context.Context, c *dispatch.Call) error { return c.Object.Set(1, "b") })
	assert.Contains(t, f.do(newPost("/mutate", body)).Body.String(), `"patchType"`)
}

func TestObservationsTakeNothingFromTheRequest(t *testing.T) {
	f, body := serving(t, allow), podReview(`{}`)
	for path, want := range map[string]Observation{
		"/mutate":       {Target: "Pod", Outcome: Allowed},
		"/mutate/main":  {Webhook: "main", Target: "Pod", Outcome: Allowed},
		"/mutate/other": {Outcome: Unrouted},
		"/validate":     {Phase: dispatch.Validate, Outcome: Unrouted},
	} {
		assert.Contains(t, f.do(newPost(path, body)).Body.String(), `"allowed":true`)
		got := <-f.observed
		got.Duration = 0
		assert.Equal(t, want, got, path)
	}
}

func TestObjectContentsReachNoLogLine(t *testing.T) {
	const secret = "hunter2"
	for name, handle := range map[string]func(context.Context, *dispatch.Call) error{
		"patch": func(_ context.Context, c *dispatch.Call) error { return c.Object.Set(secret, "copy") },
		"error": func(context.Context, *dispatch.Call) error { return errors.New(secret) },
		"panic": func(context.Context, *dispatch.Call) error { panic(secret) },
		"denial": func(ctx context.Context, c *dispatch.Call) error {
			c.Report(dispatch.Finding{Field: secret, Message: secret})
			return ctx.Err()
		},
	} {
		f, body := serving(t, handle), podReview(`{"password":"`+secret+`"}`)
		f.do(newPost("/mutate", body))
		f.do(newPost("/mutate", strings.Replace(body, secret, secret+`"`+secret, 1)))
		assert.Contains(t, f.logs.String(), "uid=00000000-", name)
		assert.Equal(t, 2, strings.Count(f.logs.String(), "\n"), name)
		assert.NotContains(t, f.logs.String(), secret, name)
		f.assertIdle(t)
	}
}

// A bubble fails if it ends with a goroutine left, so these tests show that none leaks.
func TestAHandlersContextEndsWithTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serving(t, func(ctx context.Context, _ *dispatch.Call) error { <-ctx.Done(); return ctx.Err() })
		assert.Equal(t, 500, f.do(newPost("/mutate?timeout=3s", podReview(`{}`))).Code)
		assert.Equal(t, 3*time.Second, (<-f.observed).Duration)
		f.assertIdle(t)
	})
}

func TestLargeReviewsWaitOrAreTurnedAwayAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := serving(t, func(_ context.Context, c *dispatch.Call) error {
			if c.Object.Get("large") != nil {
				time.Sleep(1500 * time.Millisecond)
			}
			return nil
		})
		f.bodies[2] = newLane(3*mib, 5*mib) // room for two
		large := podReview(`{"large":"` + strings.Repeat("x", 2*mib) + `"}`)
		replies := make(chan *httptest.ResponseRecorder, 6)
		for range cap(replies) {
			go func() { replies <- f.do(newPost("/mutate?timeout=10s", large)) }()
		}
		synctest.Wait()
		assert.Equal(t, 200, f.do(newPost("/mutate", podReview(`{}`))).Code)
		assert.Zero(t, (<-f.observed).Duration, "a small review does not wait")

		var codes []int
		for range cap(replies) {
			reply := <-replies
			codes = append(codes, reply.Code)
			assert.Equal(t, reply.Code == 429, reply.Header().Get("Retry-After") == "1")
		}
		assert.Equal(t, []int{200, 200, 429, 429, 200, 200}, codes, "two run, two wait their turn, two give up after a fifth of their time")
		f.assertIdle(t)
	})
}
