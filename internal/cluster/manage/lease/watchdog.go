package lease

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"
)

// staleAfter outlasts a change of leader, during which nobody writes the Lease.
const staleAfter = 20 * time.Second

// A Watchdog times changes of the Lease's stamp by this replica's own clock.
type Watchdog struct {
	started time.Time
	stamp   *string
	changed atomic.Pointer[time.Time]
	// unreadyAt is when the replica was last seen to be out of the Service.
	unreadyAt time.Time
	Stale     atomic.Bool
}

// observe takes the first stamp that it sees for no proof: it may be from any time.
func (w *Watchdog) observe(stamp string, now time.Time) {
	if w.stamp != nil && stamp != *w.stamp && stamp != "" {
		w.changed.Store(&now)
	}
	w.stamp = &stamp
}

// Age is the time since the last proof.
func (w *Watchdog) Age(now time.Time) time.Duration {
	return now.Sub(*cmp.Or(w.changed.Load(), &w.started))
}

// Reachable reports whether there is recent proof.
func (w *Watchdog) Reachable(now time.Time) bool {
	return w.changed.Load() != nil && w.Age(now) < staleAfter
}

// Decided reports whether there is proof, or has been time enough for it.
func (w *Watchdog) Decided(now time.Time) bool {
	return w.changed.Load() != nil || w.Age(now) >= staleAfter
}

// Report blames the way to the replica only if that has been ready for calls.
func (w *Watchdog) Report(log *slog.Logger, ready bool, now time.Time) {
	if !ready {
		w.unreadyAt = now
	}
	stale := w.Age(now) >= staleAfter && now.Sub(w.unreadyAt) >= staleAfter
	switch {
	case stale == w.Stale.Swap(stale):
	case stale:
		log.Warn("watchdog is stale: the API server is not reaching this webhook; check the Service's endpoints, network policies and firewalls",
			"age", w.Age(now).Round(time.Second).String())
	case ready:
		log.Info("watchdog is fresh again")
	}
}
