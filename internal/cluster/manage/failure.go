package manage

import (
	"cmp"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/serve/metrics"
)

// A failureLog counts each failure, but logs one only when it starts or changes.
type failureLog struct {
	log   *slog.Logger
	count *metrics.Counter
	// last is nil unless the latest try failed.
	last atomic.Pointer[failure]
}

type failure struct {
	err   error
	since time.Time
}

func (f *failureLog) report(err error) {
	last := f.last.Load()
	if err == nil {
		if f.last.Store(nil); last != nil {
			f.log.Info("managing the install again")
		}
		return
	}
	f.count.Add(metrics.Labels{}, 1)
	if last == nil || last.err.Error() != err.Error() {
		f.log.Warn("cannot manage the install; still serving, and will try again", "error", err)
	}
	f.last.Store(&failure{err, cmp.Or(last, &failure{since: time.Now()}).since})
}

// fault reports false for a failure that may be passing.
func (f *failureLog) fault() (_ health.Fault, lasting bool) {
	last := f.last.Load()
	if last == nil {
		return health.Fault{}, false
	}
	fault, known := errors.AsType[health.Fault](last.err)
	if !known {
		if fault = health.NoAnswer(last.err); kubeapi.IsForbidden(last.err) {
			fault.Reason = health.MissingRight
		}
	}
	return fault, known || time.Since(last.since) >= passingFault
}

func unlessConflict(err error) error {
	if kubeapi.IsConflict(err) {
		return nil
	}
	return err
}

func unlessNotFound(err error) error {
	if kubeapi.IsNotFound(err) {
		return nil
	}
	return err
}
