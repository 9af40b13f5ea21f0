package server

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/metrics"
)

// pollInterval is how often files are read. Polling their content follows
// swapped links, bind mounts and network file systems alike.
const pollInterval = time.Second

// A Watcher reloads something from its files, and reports how that goes.
type Watcher struct {
	subject string
	reload  func() (changed bool, err error)
	log     *slog.Logger
	reloads *metrics.Counter
	failure atomic.Pointer[string]
}

// NewWatcher adds the metrics of a subject, which is "policy" or "certificate".
// The reload function must keep the last good one, and fail for as long as the files are bad.
func NewWatcher(subject string, reload func() (changed bool, err error), log *slog.Logger, registry *metrics.Registry) *Watcher {
	w := &Watcher{subject: subject, reload: reload, log: log}
	w.reloads = registry.Counter("usher_"+subject+"_reloads_total", "Changes seen in the "+subject+" files.", "result")
	w.reloads.Add(metrics.Labels{"success"}, 0)
	w.reloads.Add(metrics.Labels{"failure"}, 0)
	registry.Gauge("usher_"+subject+"_reload_failing", "1 while the "+subject+" files are broken and an earlier one is in use.", func() float64 {
		if w.failure.Load() != nil {
			return 1
		}
		return 0
	})
	return w
}

// Run polls until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
			w.poll()
		}
	}
}

func (w *Watcher) poll() {
	changed, err := w.reload()
	if err == nil {
		if mended := w.failure.Swap(nil) != nil; changed || mended {
			w.reloads.Add(metrics.Labels{"success"}, 1)
			w.log.Info(w.subject + " reloaded")
		}
		return
	}
	if last := w.failure.Swap(new(err.Error())); last == nil || *last != err.Error() {
		w.reloads.Add(metrics.Labels{"failure"}, 1)
		w.log.Error(w.subject+" not reloaded; the last good one stays in force", "error", err)
	}
}
