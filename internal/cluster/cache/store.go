package cache

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/fieldpath"
)

// maxDiscoveryWait is how long a kind that is installed late can go unnoticed.
const maxDiscoveryWait = 3 * time.Second

// A store follows one scope.
type store struct {
	*spec
	cache   *Cache
	api     *kubeapi.Client
	encoder encoder
	live    liveReads
	stop    context.CancelFunc
	// filled is closed when the status first is.
	filled chan struct{}

	mutex sync.RWMutex
	state status
	// filling is a list on its way in, and otherwise empty.
	content, filling *content
	// interrupt ends the watch in progress.
	interrupt context.CancelFunc
}

// status is how a store is doing.
type status struct {
	// resource is the zero value while the cluster does not serve the kind.
	resource kubeapi.Resource
	// filled says that the content is what the cluster had at the time current.
	filled  bool
	current time.Time
	// listing says that a list is under way, and leftOut counts the namespaces that the content lacks.
	listing bool
	leftOut int
	// overLimit says that the store gave way before it answered any review. Largest had the most objects.
	overLimit bool
	largest   string
	// failure is the last of so many failures in a row, since failedAt. Refusals counts those that were for want of a right.
	failure            error
	failures, refusals int
	failedAt           time.Time
}

func (s status) failingFor(span time.Duration) bool {
	return s.failures > 0 && time.Since(s.failedAt) >= span
}

// awaited reports whether the store is not filled yet, and is likely to be soon.
func (s *store) awaited() bool {
	now := s.status()
	return !now.filled && !now.forbidden() && !now.failingFor(s.cache.pace.grace)
}

// forbidden takes two refusals, since an API server that is starting refuses everybody for a moment.
func (s status) forbidden() bool { return s.refusals >= 2 }

// stuck reports that a wait of a moment has not helped.
func (s status) stuck() bool { return s.failures >= 4 }

func (c *Cache) startStore(wanted *spec) *store {
	ctx, stop := context.WithCancel(c.ctx)
	s := &store{
		spec: wanted, cache: c, api: c.api, encoder: newEncoder(wanted), stop: stop,
		filled: make(chan struct{}), content: newContent(), filling: newContent(), state: status{current: time.Now()},
	}
	s.showFailures()
	go s.run(ctx)
	return s
}

func (s *store) status() status {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.state
}

// update changes the status, and tells the log and the cache if that is news.
func (s *store) update(change func(*status)) {
	s.mutex.Lock()
	was := s.state
	change(&s.state)
	s.state.leftOut = len(s.content.leftOut)
	now, count := s.state, s.content.count
	if now.filled && !was.filled {
		close(s.filled)
	}
	s.mutex.Unlock()
	if now.filled != was.filled || now.overLimit != was.overLimit || (now.leftOut > 0) != (was.leftOut > 0) || now.failures != was.failures || now.resource != was.resource {
		s.logChange(was, now, count)
		s.cache.hear(s)
	}
}

func (s *store) run(ctx context.Context) {
	backoff := kubeapi.Backoff{Min: 200 * time.Millisecond, Max: maxDiscoveryWait}
	for misses := 0; ; {
		resource, err := s.api.Discover(ctx, s.target())
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			misses = 0
			if err = s.follow(ctx, resource); s.status().overLimit {
				<-ctx.Done() // its claim is dropped
			} else if errors.Is(err, context.Canceled) {
				err = nil
			}
		case !kubeapi.IsNotFound(err):
			s.fail(err)
		default:
			// A kind is removed after its objects. While some are held, this is more likely an API server that is starting.
			if misses++; misses > 4 || s.size() == 0 {
				s.update(func(now *status) {
					*now = status{filled: true, current: time.Now()}
					s.content = newContent()
				})
			}
		}
		if !backoff.Wait(ctx, err) {
			return
		}
	}
}

// follow returns when the resource is gone, when it does not fit, or when it is to be listed again.
func (s *store) follow(ctx context.Context, resource kubeapi.Resource) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.update(func(now *status) { now.resource, s.interrupt = resource, cancel })
	go func() {
		s.awaitRoom(ctx)
		cancel()
	}()
	collection := kubeapi.Collection{
		APIVersion: resource.APIVersion, Resource: resource.Plural, Name: s.name,
		MetadataOnly: !s.reads(func(p fieldpath.Path) bool { return !p.HasPrefix("metadata") }),
	}
	if resource.Namespaced {
		collection.Namespace = s.namespace
	}
	return s.api.Follow(ctx, kubeapi.Watch{Collection: collection}, &mirror{s, ctx.Err, resource.APIVersion})
}

func (s *store) fail(err error) {
	s.countFailure(reasonOf(err))
	s.update(func(now *status) {
		if now.failure = err; now.failures == 0 {
			now.failedAt = time.Now()
		}
		if now.failures++; reasonOf(err) == forbidden {
			now.refusals++
		}
	})
}

// mirror is a store as one call of [kubeapi.Client.Follow] sees it. Once that call is
// interrupted, it writes no more.
type mirror struct {
	*store
	interrupted func() error
	apiVersion  string
}

// Replace answers from the old content until the new is whole. Both share what has not changed.
func (m *mirror) Replace(list func(each func(jsontext.Value) error) error) error {
	tooLarge, _ := m.stillTooLarge()
	m.update(func(now *status) {
		now.listing = true
		for _, namespace := range tooLarge {
			m.filling.leftOut[namespace] = 0 // it is only measured
		}
	})
	err := list(func(item jsontext.Value) error {
		e, err := m.encoder.encode(item, m.apiVersion)
		if err != nil {
			return err
		}
		m.mutex.Lock()
		if old := m.content.get(e.namespace, e.name); old != nil && old.json == e.json {
			e = old
		}
		m.filling.put(e)
		m.mutex.Unlock()
		m.cache.keepWithinLimit()
		return m.interrupted()
	})
	m.update(func(now *status) {
		if err == nil && m.interrupted() == nil {
			m.content = m.filling
			maps.DeleteFunc(m.content.leftOut, func(_ string, size int64) bool { return size == 0 })
		}
		now.listing, m.filling = false, newContent()
	})
	return err
}

func (m *mirror) Apply(item jsontext.Value, deleted bool) error {
	e, err := m.encoder.encode(item, m.apiVersion)
	if err != nil {
		return err
	}
	m.mutex.Lock()
	switch old := m.content.get(e.namespace, e.name); {
	case m.interrupted() != nil:
	case deleted:
		m.content.remove(e)
	case old == nil || old.json != e.json:
		m.content.put(e)
	}
	m.mutex.Unlock()
	m.cache.keepWithinLimit()
	return m.interrupted()
}

// Report counts the store as filled only once its watch is open, which shows that it has that right too.
func (m *mirror) Report(err error) {
	if err != nil {
		m.fail(err)
		return
	}
	m.update(func(now *status) {
		if m.interrupted() == nil {
			*now = status{resource: now.resource, filled: true, current: time.Now()}
		}
	})
}
