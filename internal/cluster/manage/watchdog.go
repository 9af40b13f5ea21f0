package manage

import (
	"cmp"
	"log/slog"
	"sync/atomic"
	"time"
)

// staleAfter outlasts a change of leader, during which nobody writes the Lease.
const staleAfter = 20 * time.Second

// watchdog times changes of the Lease's stamp by this replica's own clock.
type watchdog struct {
	started time.Time
	stamp   *string
	changed atomic.Pointer[time.Time]
	// unreadyAt is when the replica was last seen to be out of the Service.
	unreadyAt time.Time
	stale     atomic.Bool
}

// observe takes the first stamp that it sees for no proof: it may be from any time.
func (w *watchdog) observe(stamp string, now time.Time) {
	if w.stamp != nil && stamp != *w.stamp && stamp != "" {
		w.changed.Store(&now)
	}
	w.stamp = &stamp
}

func (w *watchdog) age(now time.Time) time.Duration {
	return now.Sub(*cmp.Or(w.changed.Load(), &w.started))
}

// reachable reports whether there is recent proof.
func (w *watchdog) reachable(now time.Time) bool {
	return w.changed.Load() != nil && w.age(now) < staleAfter
}

// decided reports whether there is proof, or has been time enough for it.
func (w *watchdog) decided(now time.Time) bool {
	return w.changed.Load() != nil || w.age(now) >= staleAfter
}

// report blames the way to the replica only if that has been ready for calls.
func (w *watchdog) report(log *slog.Logger, ready bool, now time.Time) {
	if !ready {
		w.unreadyAt = now
	}
	stale := w.age(now) >= staleAfter && now.Sub(w.unreadyAt) >= staleAfter
	switch {
	case stale == w.stale.Swap(stale):
	case stale:
		log.Warn("watchdog is stale: the API server is not reaching this webhook; check the Service's endpoints, network policies and firewalls",
			"age", w.age(now).Round(time.Second).String())
	case ready:
		log.Info("watchdog is fresh again")
	}
}
