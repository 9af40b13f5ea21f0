package endpoint

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"
)

const (
	// headBytes of a review have its uid, which a retry shares.
	headBytes = 256
	// mostRetries bounds those that are expected.
	mostRetries = 8192
)

// retries has the deadlines of the reviews that were told to try again. The API server sends
// a retry with the first try's timeout, although some of that has passed.
type retries struct {
	seed      maphash.Seed
	mutex     sync.Mutex
	deadlines map[uint64]time.Time
}

func newRetries() *retries {
	return &retries{seed: maphash.MakeSeed(), deadlines: map[uint64]time.Time{}}
}

func (r *retries) keyOf(head []byte) uint64 { return maphash.Bytes(r.seed, head) }

func (r *retries) expect(key uint64, deadline time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.deadlines) >= mostRetries {
		maps.DeleteFunc(r.deadlines, func(_ uint64, due time.Time) bool { return time.Until(due) < 0 })
	}
	if len(r.deadlines) < mostRetries {
		r.deadlines[key] = deadline
	}
}

// deadlineOf returns that of the first try, if the review is a retry, and otherwise its own.
func (r *retries) deadlineOf(key uint64, own time.Time) time.Time {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	first := r.deadlines[key]
	if delete(r.deadlines, key); time.Until(first) > 0 && first.Before(own) {
		return first
	}
	return own
}
