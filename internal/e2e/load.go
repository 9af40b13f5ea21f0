//go:build e2e

package e2e

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// ErrMisjudged marks a write that got the wrong verdict, from one that got none.
var ErrMisjudged = errors.New("misjudged")

// A Load repeats a call from several goroutines and keeps its failures.
type Load struct {
	Calls atomic.Int64

	cancel    context.CancelFunc
	workers   sync.WaitGroup
	mu        sync.Mutex
	failures  []string
	misjudged int
}

// StartLoad runs until [Load.Finish], or for ten minutes.
func StartLoad(t testing.TB, workers int, pause time.Duration, call func() error) *Load {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	l := &Load{cancel: cancel}
	t.Cleanup(l.workers.Wait)
	for range workers {
		l.workers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				l.note(call())
			}
		})
	}
	return l
}

func (l *Load) note(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Calls.Add(1); err != nil {
		l.failures = append(l.failures, time.Now().Format(time.StampMilli)+" "+err.Error())
	}
	if errors.Is(err, ErrMisjudged) {
		l.misjudged++
	}
}

// Finish requires that some more calls are made, and that none ever failed.
func (l *Load) Finish(t testing.TB, what string) {
	t.Helper()
	enough := l.Calls.Load() + 5
	Await(t, "more "+what, func() bool { return l.Calls.Load() >= enough })
	l.cancel()
	l.workers.Wait()
	t.Logf("of %d %s, %d failed and %d were misjudged", l.Calls.Load(), what, len(l.failures)-l.misjudged, l.misjudged)
	assert.Empty(t, l.failures[:min(len(l.failures), 5)], what)
}
