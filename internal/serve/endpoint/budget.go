package endpoint

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/usher/usher/internal/kube/lookup"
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
	// smallLookups is what a review may hold of other objects with no share for them.
	smallLookups = 32 * kib
	// Each waiting request holds a connection's buffers and a goroutine.
	maxWaiting = 256
)

// A budget bounds the memory of requests in flight. It has a lane for each size
// class, so that large reviews never stand in the way of small ones.
type budget []*lane

// The lanes add up to 328 MiB, inside the Deployment's GOMEMLIMIT of 384 MiB. A request waits for the budgets
// in this order, and within the last only for a larger lane, so none can wait for another that waits for it.
func newBudgets() (bodies, work, others budget) {
	bodies = budget{newLane(32*kib, 8*mib), newLane(ordinaryBody, 16*mib), newLane(3*mib, 16*mib), newLane(math.MaxInt, maxBody+8*mib)}
	work = budget{newLane(ordinaryWork, 32*mib), newLane(16*mib, 32*mib), newLane(math.MaxInt, largestWork)}
	others = budget{newLane(512*kib, 4*mib), newLane(4*mib, 12*mib), newLane(lookup.MostMemory, lookup.MostMemory)}
	for _, l := range others {
		l.mostWaiting = 32 // each may hold an object that it has read live
	}
	return bodies, work, others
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
	mostWaiting       int32
	room              *semaphore.Weighted
	waiting           atomic.Int32
}

func newLane(largest, capacity int) *lane {
	return &lane{largest: largest, capacity: capacity, mostWaiting: maxWaiting, room: semaphore.NewWeighted(int64(capacity))}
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

// take waits for a share until a time, first come first served.
func (l *lane) take(ctx context.Context, size int, until time.Time) (share, bool) {
	if s, ok := l.takeNow(size); ok {
		return s, true
	}
	defer l.waiting.Add(-1)
	if l.waiting.Add(1) > l.mostWaiting {
		return share{}, false
	}
	ctx, cancel := context.WithDeadline(ctx, until)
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

// A lookupShare is the memory of the other objects that one run holds.
type lookupShare struct {
	share
	lanes budget
	// until is how long the run waits for a share, and starved says that it has not got one.
	until   time.Time
	starved bool
}

// grow is a [lookup.Memory]'s Room.
func (s *lookupShare) grow(ctx context.Context, bytes int) bool {
	if enough := bytes <= max(smallLookups, int(s.size)); enough || s.starved {
		return enough
	}
	lane := s.lanes.laneFor(bytes)
	larger, ok := lane.take(ctx, lane.largest, s.until)
	if s.starved = !ok; ok {
		s.release()
		s.share = larger
	}
	return ok
}
