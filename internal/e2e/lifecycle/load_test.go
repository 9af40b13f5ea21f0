//go:build e2e

package lifecycle

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

// load repeats a call from several goroutines and keeps its failures.
type load struct {
	calls    atomic.Int64
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	mu       sync.Mutex
	failures []string
}

func startLoad(t *testing.T, workers int, pause time.Duration, call func() error) *load {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	l := &load{cancel: cancel}
	t.Cleanup(l.workers.Wait)
	for range workers {
		l.workers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				if err := call(); err != nil {
					l.mu.Lock()
					l.failures = append(l.failures, time.Now().Format(time.StampMilli)+" "+err.Error())
					l.mu.Unlock()
				}
				l.calls.Add(1)
			}
		})
	}
	return l
}

// finish requires that some more calls are made, and that none ever failed.
func (l *load) finish(t *testing.T, what string) {
	t.Helper()
	enough := l.calls.Load() + 5
	e2e.Await(t, "more "+what, func() bool { return l.calls.Load() >= enough })
	l.cancel()
	l.workers.Wait()
	t.Logf("%d of %d %s failed", len(l.failures), l.calls.Load(), what)
	assert.Empty(t, l.failures[:min(len(l.failures), 5)], what)
}

// keepBusy creates Pods until the returned function is called. As the API server's kept
// connections would hide a bad certificate, it also shakes hands with each ready replica.
func (s *site) keepBusy(t *testing.T) (finish func()) {
	writes := startLoad(t, 2, 100*time.Millisecond, s.createPod)
	handshakes := s.startHandshakes(t)
	return func() {
		t.Helper()
		writes.finish(t, "writes")
		handshakes.finish(t, "rounds of handshakes")
	}
}

func (s *site) startHandshakes(t *testing.T) *load {
	return startLoad(t, 1, 200*time.Millisecond, func() error {
		for _, replica := range s.install.Replicas() {
			if !replica.Ready() {
				continue
			}
			if _, err := s.verify(replica); err != nil && replica.Ready() {
				return err
			}
		}
		return nil
	})
}
