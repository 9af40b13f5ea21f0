// Package cache holds the other objects that routes read. It lists and watches each kind, and
// keeps only the fields that are read, so that a review makes no API call as a rule.
//
// A table claims what it needs. The cache holds what all claims together need, so one cache
// serves the old table and the new during a change of policy.
package cache

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/serve/metrics"
)

// Config says where the objects come from.
type Config struct {
	// Connect is called when something is first needed. It fails outside a cluster.
	Connect func() (*kubeapi.Client, error)
	// Limit is in bytes. It is [DefaultLimit] if 0.
	Limit   int64
	Log     *slog.Logger
	Metrics *metrics.Registry
}

// A Cache is a [lookup.Source] that follows a cluster.
type Cache struct {
	ctx    context.Context
	config Config
	pace   pace
	errors *metrics.Counter
	// serving is the active stores, the narrowest first. Reviews read it with no lock.
	serving atomic.Pointer[[]*store]

	mutex  sync.Mutex
	api    *kubeapi.Client
	claims map[*claim]bool
	// A scope's active store answers reviews. Its next one is being filled, and will take over.
	active, next map[scope]*store
	// changed is closed and replaced whenever a store has news.
	changed chan struct{}
	// starting is what the first table still waits for.
	starting []*spec
	tooLarge refusal
}

type claim struct{ needs []lookup.Need }

// pace has the waits that tests shorten.
type pace struct {
	// linger is how long a released claim is kept, for the reviews in flight.
	linger time.Duration
	// rest is the time between two tries to fit a kind in.
	rest time.Duration
	// grace is how long a store answers once its right is gone, and how long a starting replica waits for one that fails.
	grace time.Duration
	// patience is how long a review waits for a live read.
	patience time.Duration
}

// New returns an empty cache, which calls the API server only once something is claimed, and until ctx ends.
func New(ctx context.Context, config Config) *Cache {
	config.Limit = cmp.Or(config.Limit, DefaultLimit)
	c := &Cache{
		ctx: ctx, config: config,
		pace:   pace{linger: hooklimit.MaxTimeoutSeconds * time.Second, rest: time.Minute, grace: 30 * time.Second, patience: 2 * time.Second},
		claims: map[*claim]bool{}, active: map[scope]*store{}, next: map[scope]*store{}, changed: make(chan struct{}),
	}
	c.publish()
	c.addMetrics()
	return c
}

// Start claims the needs of a server's first table, which is in force at once. It does not
// wait; see [Cache.Ready]. Call release when the table is out of use.
func (c *Cache) Start(needs []lookup.Need) (release func(), err error) {
	if err := c.connect(needs); err != nil {
		return nil, err
	}
	held := c.claim(needs)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, s := range c.next {
		c.promote(s)
	}
	c.starting = append(c.starting, plan(needs)...)
	return c.releaser(held), nil
}

// Ready says what the first table still waits for. A kind that cannot be had is not waited for, since only
// the rules that read it need it.
func (c *Cache) Ready() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, wanted := range c.starting {
		if s := c.active[wanted.scope]; s != nil && s.awaited() {
			return fmt.Errorf("the cache of %s is not filled yet", s.scope)
		}
	}
	c.starting = nil
	return nil
}

// Prepare claims the needs of a table that is not in force yet, and waits until the cache can
// answer for them. After an error nothing is claimed, and it is cheap to try again. Call release
// when the table is out of use.
func (c *Cache) Prepare(ctx context.Context, needs []lookup.Need) (release func(), err error) {
	wanted := plan(needs)
	if err := c.recentlyTooLarge(wanted); err != nil {
		return nil, err
	}
	if err := c.connect(needs); err != nil {
		return nil, err
	}
	held := c.claim(needs)
	for {
		changed, err := c.lacks(wanted)
		if err == nil && changed == nil {
			return c.releaser(held), nil
		}
		if err == nil {
			select {
			case <-changed:
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		c.drop(held)
		return nil, err
	}
}

// lacks returns nil for both once all that is wanted is served. Until then, it returns either a
// channel that tells when to ask again, or why it is no use to wait.
func (c *Cache) lacks(wanted []*spec) (changed <-chan struct{}, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, w := range wanted {
		// A narrower store answers first, so it must have these fields too.
		for _, scope := range append(slices.Collect(maps.Keys(c.next)), w.scope) {
			if s := c.active[scope]; !scope.shadows(w.scope) || s != nil && s.covers(w) {
				continue
			}
			changed = c.changed
			switch s := c.next[scope]; {
			case s == nil:
			case s.status().overLimit:
				c.tooLarge = refusal{wanted, time.Now().Add(c.pace.rest), c.full(scope, s.status().largest)}
				return nil, c.tooLarge.err
			case s.status().stuck():
				return nil, s.failing(s.status())
			}
		}
	}
	return changed, nil
}

func (c *Cache) connect(needs []lookup.Need) (err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.api != nil || len(needs) == 0 {
		return nil
	}
	api, err := c.config.Connect()
	if err != nil {
		return fmt.Errorf("%s objects are looked up in the cluster: %w", needs[0].Kind.Kind, err)
	}
	c.api = api
	return nil
}

func (c *Cache) claim(needs []lookup.Need) *claim {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	held := &claim{needs}
	c.claims[held] = true
	c.reconcile()
	return held
}

func (c *Cache) releaser(held *claim) func() {
	return func() { time.AfterFunc(c.pace.linger, func() { c.drop(held) }) }
}

func (c *Cache) drop(held *claim) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.claims, held)
	c.reconcile()
}

// claimed needs the mutex, as do the methods below it.
func (c *Cache) claimed() []lookup.Need {
	var needs []lookup.Need
	for held := range c.claims {
		needs = append(needs, held.needs...)
	}
	return needs
}

// reconcile starts and stops stores until they are those that the claims need.
func (c *Cache) reconcile() {
	wanted := map[scope]*spec{}
	for _, w := range plan(c.claimed()) {
		wanted[w.scope] = w
	}
	for scope, s := range c.next {
		if !s.equals(wanted[scope]) {
			s.stop()
			delete(c.next, scope)
		}
	}
	for scope, s := range c.active {
		if wanted[scope] == nil {
			s.stop()
			delete(c.active, scope)
			c.config.Log.Info("cache dropped", "objects", scope.String())
		}
	}
	for scope, w := range wanted {
		if s := c.active[scope]; c.next[scope] == nil && (s == nil || !s.equals(w)) {
			c.next[scope] = c.startStore(w)
		}
	}
	c.publish()
}

func (c *Cache) promote(s *store) {
	if old := c.active[s.scope]; old != nil {
		old.stop()
	}
	c.active[s.scope] = s
	delete(c.next, s.scope)
	c.publish()
}

func (c *Cache) publish() {
	c.serving.Store(new(slices.SortedFunc(maps.Values(c.active), func(a, b *store) int { return a.compare(b.scope) })))
	close(c.changed)
	c.changed = make(chan struct{})
}

// hear is called by a store whose status has changed.
func (c *Cache) hear(s *store) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.next[s.scope] == s && s.status().filled {
		c.promote(s)
	} else {
		c.publish()
	}
}
