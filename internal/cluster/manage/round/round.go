// Package round times a replica's rounds of upkeep, and logs their failures.
package round

import (
	"context"
	"errors"
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
)

// Interval is the time between rounds while nothing changes, and ShortestInterval that less its jitter.
const (
	Interval         = 2 * time.Second
	ShortestInterval = Interval * 9 / 10
	maxBackoff       = 10 * time.Second
	// Rounds that write are spaced by writeInterval once they have used up writeBurst.
	// That bounds a fight with another controller, each of whose writes starts a round.
	writeInterval = 500 * time.Millisecond
	writeBurst    = 40 * writeInterval
)

// ErrUnconfirmed ends a round that would write a configuration. Compare-and-swap guards
// only the object that is written, and the watches on the others may lag.
var ErrUnconfirmed = errors.New("the round must start again from the API server's word")

// A Round is what the jobs know of the round that they are in, and ask of the next.
type Round struct {
	// Woken starts the next round. It alone is for other goroutines too.
	Woken Signal
	// Confirmed says that this round started from the API server's word, and not from a watch's.
	// In such a round, a job sets Again if its write leaves more to do at once.
	Confirmed, Again bool
	// Latency is how long the API server last took to answer this replica.
	Latency time.Duration

	backoff kubeapi.Backoff
	// due is the earliest time that this round has asked for, and spent how far writing has used up its time.
	due, spent time.Time
}

// New returns the first round.
func New() *Round {
	return &Round{Woken: make(Signal, 1), backoff: kubeapi.Backoff{Min: Interval, Max: maxBackoff}}
}

// Take does the work. If that asks for the API server's word, it refreshes the objects and does it again.
func (r *Round) Take(ctx context.Context, work func(context.Context) error, refresh func()) error {
	if err := work(ctx); !errors.Is(err, ErrUnconfirmed) {
		return err
	}
	start := time.Now()
	if earliest := start.Add(-writeBurst); r.spent.Before(earliest) {
		r.spent = earliest
	}
	r.spent = r.spent.Add(writeInterval)
	// Reading comes before the Lease is renewed, so that a replica that then
	// stalls cannot overwrite what its successor wrote.
	refresh()
	r.Confirmed, r.Latency = true, time.Since(start)
	err := work(ctx)
	if r.Again {
		err = work(ctx)
	}
	r.Confirmed, r.Again = false, false
	return err
}

// WakeAt asks for a round at a time, and reports whether that is still to come.
func (r *Round) WakeAt(due time.Time) (ahead bool) {
	if ahead = time.Now().Before(due); ahead && (r.due.IsZero() || due.Before(r.due)) {
		r.due = due
	}
	return ahead
}

// Wait returns when the next round is due. After a failure, a round's own writes must not start another.
func (r *Round) Wait(ctx context.Context, failed, leading bool) {
	interval, woken := r.backoff.Next(failed && !leading), r.Woken
	if failed {
		woken = nil
	} else if !r.due.IsZero() {
		interval = min(interval, time.Until(r.due))
	}
	r.due = time.Time{}
	if woken.Wait(ctx, interval) {
		time.Sleep(time.Until(r.spent))
	}
}

// A Signal wakes one goroutine. It has room for one value.
type Signal chan struct{}

// Send never waits.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns at the signal or after the limit. It reports false if ctx ends first.
func (s Signal) Wait(ctx context.Context, limit time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(limit):
	}
	return ctx.Err() == nil
}
