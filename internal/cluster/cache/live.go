package cache

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
)

// Each store has these limits on live reads, so that made-up names of one kind cannot starve another.
const (
	// firstReads is the reads a second of names that have not been confirmed as missing.
	firstReads = 100
	// repeatReads is the reads a second of names that have. Past it, the watch is trusted.
	repeatReads = 10
	// maxMissing is how many of those names are remembered.
	maxMissing = 4096
	// maxName is four times the longest that most kinds allow. The watch is trusted for a longer name.
	maxName = 1024
)

type objectName struct{ namespace, name string }

// liveReads confirms misses. The watch may not have brought an object that was made a moment ago.
type liveReads struct {
	mutex         sync.Mutex
	first, repeat pacer
	// A review may share only a read that is not sent yet: an earlier one may be older than the
	// object. So a name has at most one read that is sent, and one that waits for it.
	sent, waiting map[objectName]*read
	missing       map[objectName]bool
	// refusedAt is zero unless the last read was refused.
	refusedAt time.Time
}

type read struct {
	done  chan struct{}
	found *entry
	err   error
}

// A pacer hands out turns at a steady rate, with a second's worth in reserve.
type pacer struct{ next time.Time }

// take returns how long to wait for a turn. It takes none if that is longer than most.
func (p *pacer) take(perSecond int, most time.Duration) (wait time.Duration, ok bool) {
	if earliest := time.Now().Add(-time.Second); p.next.Before(earliest) {
		p.next = earliest
	}
	if wait = time.Until(p.next); wait > most {
		return 0, false
	}
	p.next = p.next.Add(time.Second / time.Duration(perSecond))
	return wait, true
}

// confirmMiss returns nil if there is no such object. Watched says that the store would have it, but for the watch's lag.
func (s *store) confirmMiss(ctx context.Context, id objectName, watched bool) (*entry, error) {
	if !kubeapi.IsName(id.name) || len(id.name) > maxName {
		return nil, nil
	}
	r, repeated := s.join(id, watched)
	err := fmt.Errorf("too many missing %s objects are being asked for; try again", s.kind)
	if r != nil {
		select {
		case <-r.done:
			if refused := reasonOf(r.err) == forbidden; r.err == nil || refused && watched {
				return r.found, nil
			} else if refused {
				return nil, s.noRight()
			}
		case <-time.After(halfLeft(ctx, s.cache.pace.patience)):
		}
		err = fmt.Errorf("the API server did not say whether the %s exists; try again", s.kind)
	}
	if repeated {
		return nil, nil
	}
	if r == nil {
		s.countFailure(throttled)
	}
	return nil, err
}

// join returns a read that is not sent yet, or nil if there are too many. Repeated says that the name was missing before,
// so that the watch can be trusted.
func (s *store) join(id objectName, watched bool) (r *read, repeated bool) {
	l := &s.live
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if repeated = watched && l.missing[id]; l.waiting[id] != nil {
		return l.waiting[id], repeated
	}
	var (
		wait time.Duration
		ok   bool
	)
	if repeated {
		wait, ok = l.repeat.take(repeatReads, 0)
	} else {
		wait, ok = l.first.take(firstReads, s.cache.pace.patience/2)
	}
	if !ok {
		return nil, repeated
	}
	if l.waiting == nil {
		l.sent, l.waiting, l.missing = map[objectName]*read{}, map[objectName]*read{}, map[objectName]bool{}
	}
	// The names are parts of a whole review, which they must not keep alive.
	id = objectName{strings.Clone(id.namespace), strings.Clone(id.name)}
	r = &read{done: make(chan struct{})}
	l.waiting[id] = r
	go s.send(id, r, l.sent[id], wait)
	return r, repeated
}

func (s *store) send(id objectName, r, before *read, wait time.Duration) {
	if time.Sleep(wait); before != nil {
		<-before.done
	}
	l := &s.live
	l.mutex.Lock()
	delete(l.waiting, id)
	l.sent[id] = r
	l.mutex.Unlock()

	ctx, cancel := context.WithTimeout(s.cache.ctx, s.cache.pace.patience)
	defer cancel()
	if r.found, r.err = s.fetch(ctx, id); r.err != nil {
		s.countFailure(reasonOf(r.err))
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()
	defer close(r.done)
	delete(l.sent, id)
	refused := reasonOf(r.err) == forbidden
	if refused && l.refusedAt.IsZero() {
		s.cache.config.Log.Error("no right to confirm that an object is missing", "objects", s.String(), "error", s.withoutRight(s.status()))
	}
	if l.refusedAt = (time.Time{}); refused {
		l.refusedAt = time.Now()
	}
	switch {
	case refused, r.found != nil:
		delete(l.missing, id)
	case r.err == nil:
		l.rememberMissing(id)
	}
}

// rememberMissing makes room by forgetting any other name.
func (l *liveReads) rememberMissing(id objectName) {
	for other := range l.missing {
		if len(l.missing) < maxMissing {
			break
		}
		delete(l.missing, other)
	}
	l.missing[id] = true
}

func (s *store) fetch(ctx context.Context, id objectName) (found *entry, err error) {
	resource := s.status().resource
	if resource.Plural == "" {
		resource, err = s.api.Discover(ctx, s.target())
	}
	ref := kubeapi.Ref{APIVersion: resource.APIVersion, Kind: s.kind, Resource: resource.Plural, Name: id.name}
	if resource.Namespaced {
		if ref.Namespace = id.namespace; id.namespace == "" {
			return nil, nil
		}
	}
	if err == nil {
		err = s.api.Read(ctx, ref, func(text []byte) (err error) {
			found, err = s.encoder.encode(text, resource.APIVersion)
			return err
		})
	}
	if kubeapi.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}
