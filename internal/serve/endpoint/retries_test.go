package endpoint

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
)

// crowded has a rule that takes all the time that it is given, and no memory for it until free is called.
func crowded(t *testing.T) (f *fixture, free func()) {
	f = serving(t, func(ctx context.Context, _ *dispatch.Call) error { <-ctx.Done(); return ctx.Err() })
	webhook := f.Table().Webhook("main")
	webhook.Routes[0].GoHandler = false
	table, err := dispatch.NewTable(webhook)
	require.NoError(t, err)
	f.Table = func() *dispatch.Table { return table }
	all, _ := f.work[0].takeNow(f.work[0].capacity)
	return f, all.release
}

func TestARetryIsAnsweredWithinTheFirstTrysTimeout(t *testing.T) {
	for name, test := range map[string]struct {
		refusals  int
		elsewhere bool
	}{"once": {1, false}, "three times": {3, false}, "by another replica": {1, true}} {
		synctest.Test(t, func(t *testing.T) {
			f, free := crowded(t)
			start := time.Now()
			for range test.refusals {
				require.Equal(t, http.StatusTooManyRequests, f.do(newPost("/mutate?timeout=10s", podReview(`{}`))).Code)
				time.Sleep(time.Second)
			}
			if test.elsewhere {
				f, free = crowded(t)
			}
			free()
			assertDenied(t, f.do(newPost("/mutate?timeout=10s", podReview(`{}`))), "takes too long")
			assert.Less(t, time.Since(start), 10*time.Second, name)

			assertDenied(t, f.do(newPost("/mutate?timeout=9s", podReview(`{}`))), "time limit of 6s")
		})
	}
}
