package server

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/serve/metrics"
)

// pollInterval is how often files are read. Polling their content follows
// swapped links, bind mounts and network file systems alike.
const pollInterval = time.Second

// A Watcher reloads something from its files, and reports how that goes.
type Watcher struct {
	subject string
	log     *slog.Logger
	reloads *metrics.Counter
	failure atomic.Pointer[string]
}

// NewWatcher adds the metrics of a subject, which is "policy" or "certificate".
func NewWatcher(subject string, log *slog.Logger, registry *metrics.Registry) *Watcher {
	w := &Watcher{subject: subject, log: log}
	w.reloads = registry.Counter("usher_"+subject+"_reloads_total", "Changes seen in the "+subject+" files.", "result")
	w.reloads.Add(metrics.Labels{"success"}, 0)
	w.reloads.Add(metrics.Labels{"failure"}, 0)
	registry.Gauge("usher_"+subject+"_reload_failing", "1 while the "+subject+" that was given is not loaded.", func() float64 {
		if w.failure.Load() != nil {
			return 1
		}
		return 0
	})
	return w
}

// Run polls until ctx ends. The reload function must keep the last good one, and fail for as long as the files are bad.
func (w *Watcher) Run(ctx context.Context, reload func() (changed bool, err error)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
			w.Report(reload())
		}
	}
}

// Report logs and counts the outcome of a reload, unless it is the same failure again.
func (w *Watcher) Report(changed bool, err error) {
	if err == nil {
		if mended := w.failure.Swap(nil) != nil; changed || mended {
			w.reloads.Add(metrics.Labels{"success"}, 1)
			w.log.Info(w.subject + " reloaded")
		}
		return
	}
	if w.Fail(err) {
		w.log.Error(w.subject+" not reloaded; the last good one stays in force", "error", err)
	}
}

// Fail counts a failure and logs nothing. It reports false for the same failure again.
func (w *Watcher) Fail(err error) (isNew bool) {
	last := w.failure.Swap(new(err.Error()))
	if isNew = last == nil || *last != err.Error(); isNew {
		w.reloads.Add(metrics.Labels{"failure"}, 1)
	}
	return isNew
}
