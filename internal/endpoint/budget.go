package endpoint

import (
	"container/list"
	"context"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/patch"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	// maxBody is above the 36 MiB that the API server can send: two objects of
	// 3 MiB, every byte of which JSON may escape to six.
	maxBody = 40 * mib
	// Each waiting request holds a connection's buffers and a goroutine.
	maxWaiting = 256
	// editsPerItem is the memory that three edits take, with their patch.
	editsPerItem = 2 * kib
	// maxItems bounds the objects in an object's lists. To reach it within the
	// 1.5 MiB that etcd stores, each would have to be under 32 bytes.
	maxItems = 50_000
)

// A budget bounds the memory of requests in flight. It has a lane for each size
// class, so that large reviews never stand in the way of small ones.
type budget []*lane

// The five lanes add up to 304 MiB, inside the Deployment's GOMEMLIMIT of 384 MiB.
// A request takes from the first budget and then from the second, never the other
// way round, so none can wait for another that waits for it.
func newBudgets() (bodies, work budget) {
	return budget{newLane(32*kib, 32*mib), newLane(mib, 32*mib), newLane(math.MaxInt, 2*maxBody)},
		budget{newLane(mib, 32*mib), newLane(math.MaxInt, 128*mib)}
}

// workFor estimates from above what handlers need for a body: a few decoded copies
// of its text, a few nodes for each of its values, and a few edits to each object in
// a list, as when every container is given resources.
func workFor(body string) int {
	return 3*len(body) + 256*strings.Count(body, ",") + editsPerItem*strings.Count(body, "},{")
}

// hasTooManyItems reports whether editing the object could take more than its lane
// holds. The old object does not count, so what was admitted can still be updated.
func hasTooManyItems(body string, object *patch.Document) bool {
	return strings.Count(body, "{") > maxItems && countItems(object) > maxItems
}

func countItems(value *patch.Document) (count int) {
	for _, member := range value.Members() {
		count += countItems(member)
	}
	for _, item := range value.Items() {
		if item.Kind() == patch.Object {
			count++
		}
		count += countItems(item)
	}
	return count
}

// A share is memory that a request holds.
type share struct {
	lane *lane
	size int
}

// take waits for a share, first come first served, and gives up after patience.
// A size beyond the lane's capacity takes the whole lane.
func (b budget) take(ctx context.Context, size int, patience time.Duration) (share, bool) {
	l := b[0]
	for i := 1; size > l.largest; i++ {
		l = b[i]
	}
	s := share{l, min(size, l.capacity)}
	l.mu.Lock()
	if l.waiting.Len() == 0 && l.used+s.size <= l.capacity {
		l.used += s.size
		l.mu.Unlock()
		return s, true
	}
	if l.waiting.Len() >= maxWaiting {
		l.mu.Unlock()
		return share{}, false
	}
	w := &waiter{size: s.size, granted: make(chan struct{})}
	place := l.waiting.PushBack(w)
	l.mu.Unlock()

	select {
	case <-w.granted:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-w.granted:
		return s, true
	default:
		l.waiting.Remove(place)
		l.grant()
		return share{}, false
	}
}

func (s share) release() {
	s.lane.mu.Lock()
	defer s.lane.mu.Unlock()
	s.lane.used -= s.size
	s.lane.grant()
}

type lane struct {
	largest, capacity int

	mu      sync.Mutex
	used    int
	waiting list.List
}

type waiter struct {
	size    int
	granted chan struct{}
}

func newLane(largest, capacity int) *lane { return &lane{largest: largest, capacity: capacity} }

func (l *lane) grant() {
	for front := l.waiting.Front(); front != nil; front = l.waiting.Front() {
		w := front.Value.(*waiter)
		if l.used+w.size > l.capacity {
			return
		}
		l.used += w.size
		l.waiting.Remove(front)
		close(w.granted)
	}
}
