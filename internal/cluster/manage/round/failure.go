package round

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

// PassingFault is how long a fault can last while an apply is under way, or an API server starts.
const PassingFault = 3 * time.Second

// A FailureLog counts each failure, but logs one only when it starts or changes.
type FailureLog struct {
	Log   *slog.Logger
	Count *metrics.Counter
	// last is nil unless the latest try failed.
	last atomic.Pointer[failure]
}

type failure struct {
	err   error
	since time.Time
}

// Report takes the outcome of a try.
func (f *FailureLog) Report(err error) {
	last := f.last.Load()
	if err == nil {
		if f.last.Store(nil); last != nil {
			f.Log.Info("managing the install again")
		}
		return
	}
	f.Count.Add(metrics.Labels{}, 1)
	if last == nil || last.err.Error() != err.Error() {
		f.Log.Warn("cannot manage the install; still serving, and will try again", "error", err)
	}
	f.last.Store(&failure{err, cmp.Or(last, &failure{since: time.Now()}).since})
}

// Fault reports false for a failure that may be passing.
func (f *FailureLog) Fault() (_ health.Fault, lasting bool) {
	last := f.last.Load()
	if last == nil {
		return health.Fault{}, false
	}
	if fault, known := errors.AsType[health.Fault](last.err); known {
		return fault, true
	}
	return FaultOf(last.err), time.Since(last.since) >= PassingFault
}

// FaultOf is the fault of a call about the install's own objects that failed.
func FaultOf(err error) health.Fault {
	if kubeapi.IsForbidden(err) {
		return health.Fault{Reason: health.MissingRight, Message: err.Error(), Remedy: health.RemedyForRights}
	}
	return health.NoAnswer(err)
}
