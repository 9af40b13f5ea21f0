package endpoint

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/usher/usher/internal/kube/review"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	maxBody = review.MaxBytes
	// An ordinary review is within both of these. A Pod with a thousand variables is one.
	ordinaryBody = 256 * kib
	ordinaryWork = 4 * mib
	largestWork  = 128 * mib
	// Each waiting request holds a connection's buffers and a goroutine.
	maxWaiting = 256
)

// A budget bounds the memory of requests in flight. It has a lane for each size
// class, so that large reviews never stand in the way of small ones.
type budget []*lane

// The lanes add up to 328 MiB, inside the Deployment's GOMEMLIMIT of 384 MiB. A request
// waits for the first budget and then for the second, never the other way round, so
// none can wait for another that waits for it.
func newBudgets() (bodies, work budget) {
	return budget{newLane(32*kib, 16*mib), newLane(ordinaryBody, 16*mib), newLane(3*mib, 24*mib), newLane(math.MaxInt, 2*maxBody)},
		budget{newLane(ordinaryWork, 32*mib), newLane(16*mib, 32*mib), newLane(math.MaxInt, largestWork)}
}

// workFor estimates what handlers need for a body: a few decoded copies of its text, a few
// nodes for each value, the stack for each level, and a few edits to each object in a list,
// as when every container is given resources.
func workFor(body string) int {
	objects := strings.Count(body, "{")
	work := 3*len(body) + 256*strings.Count(body, ",") + kib*(objects+strings.Count(body, "["))
	if most := work + kib*objects; most <= mib {
		return most // to count the objects in lists takes longer than all the rest
	}
	return work + kib*strings.Count(body, "},{")
}

func (b budget) laneFor(size int) *lane {
	for size > b[0].largest {
		b = b[1:]
	}
	return b[0]
}

func (b budget) last() *lane { return b[len(b)-1] }

type lane struct {
	largest, capacity int
	room              *semaphore.Weighted
	waiting           atomic.Int32
}

func newLane(largest, capacity int) *lane {
	return &lane{largest: largest, capacity: capacity, room: semaphore.NewWeighted(int64(capacity))}
}

// A share is memory that a request holds. The zero value is none.
type share struct {
	lane *lane
	size int64
}

// takeNow fails unless there is room and nobody waits. A size beyond the lane's capacity takes the whole lane.
func (l *lane) takeNow(size int) (share, bool) {
	if s := l.shareOf(size); l.room.TryAcquire(s.size) {
		return s, true
	}
	return share{}, false
}

func (l *lane) shareOf(size int) share { return share{l, int64(min(size, l.capacity))} }

// take waits for a share, first come first served. It gives up half way to the deadline, which
// leaves the API server time to try again, perhaps on another replica.
func (l *lane) take(ctx context.Context, size int, deadline time.Time) (share, bool) {
	if s, ok := l.takeNow(size); ok {
		return s, true
	}
	defer l.waiting.Add(-1)
	if l.waiting.Add(1) > maxWaiting {
		return share{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	s := l.shareOf(size)
	if l.room.Acquire(ctx, s.size) != nil {
		return share{}, false
	}
	return s, true
}

// moveTo trades the share for one in another lane, if that lane has room now.
func (s *share) moveTo(other *lane) bool {
	if s.lane == other {
		return true
	}
	if !other.room.TryAcquire(s.size) {
		return false
	}
	s.lane.room.Release(s.size)
	s.lane = other
	return true
}

func (s *share) release() {
	if s.lane != nil {
		s.lane.room.Release(s.size)
		*s = share{}
	}
}
