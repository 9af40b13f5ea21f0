package cache

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/usher/usher/internal/cluster/health"
)

// DefaultLimit fits beside the budget of reviews in the Deployment's GOMEMLIMIT.
const DefaultLimit = 48 << 20

// keepWithinLimit leaves out the largest namespaces until the rest fit. So one tenant's flood of objects
// spares the others. A store that answers no reviews yet gives way first and whole, so that a new policy
// cannot harm the one in force, unless the flood is there already.
func (c *Cache) keepWithinLimit() {
	for {
		s, namespace, whole := c.inTheWay()
		if s == nil {
			return
		}
		s.countFailure(overLimit)
		s.update(func(now *status) {
			if whole {
				*now = status{resource: now.resource, current: now.current, overLimit: true, largest: namespace}
				s.content, s.filling = newContent(), newContent()
				s.interrupt()
			} else {
				s.larger().leaveOut(namespace)
			}
		})
	}
}

// larger is what counts against the limit: the content or, if that is more, a list on its way in. It needs the mutex.
func (s *store) larger() *content {
	if s.filling.size > s.content.size {
		return s.filling
	}
	return s.content
}

func (s *store) size() int64 {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.larger().size
}

// weigh counts a store and its successor as the larger of the two, since one will go. It needs the mutex.
func (c *Cache) weigh() (counted []*store, room int64) {
	room = c.config.Limit
	for scope, s := range c.active {
		if next := c.next[scope]; next != nil && next.size() > s.size() {
			s = next
		}
		counted, room = append(counted, s), room-s.size()
	}
	for scope, s := range c.next {
		if c.active[scope] == nil {
			counted, room = append(counted, s), room-s.size()
		}
	}
	return counted, room
}

func (c *Cache) inTheWay() (loser *store, namespace string, whole bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	counted, room := c.weigh()
	if room >= 0 {
		return nil, "", false
	}
	idle := slices.DeleteFunc(slices.Clone(counted), func(s *store) bool { return c.next[s.scope] != s || s.size() == 0 })
	flooded := slices.ContainsFunc(*c.serving.Load(), func(s *store) bool { return s.status().leftOut > 0 })
	if whole = len(idle) > 0 && !flooded; whole {
		counted = idle
	}
	var most int64
	for _, s := range counted {
		s.mutex.RLock()
		for name, size := range s.larger().sizes {
			if size > most {
				loser, namespace, most = s, name, size
			}
		}
		s.mutex.RUnlock()
	}
	return loser, namespace, whole
}

// stillTooLarge returns the namespaces that are left out, but for the smallest, as far as those would fit now.
func (s *store) stillTooLarge() (namespaces []string, anyFits bool) {
	s.cache.mutex.Lock()
	_, room := s.cache.weigh()
	s.cache.mutex.Unlock()
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	for _, namespace := range slices.Backward(s.leftOut()) {
		if room -= s.content.leftOut[namespace]; room < 0 {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces, len(namespaces) < len(s.content.leftOut)
}

// leftOut lists those namespaces, the largest first. It needs the mutex.
func (s *store) leftOut() []string {
	sizes := s.content.leftOut
	return slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
}

// awaitRoom returns when ctx ends, or when it is worth listing again for the namespaces that are left out.
func (s *store) awaitRoom(ctx context.Context) {
	const looks = 12
	for waited := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.cache.pace.rest / looks):
		}
		if now := s.status(); now.leftOut == 0 || now.listing {
			waited = 0
		} else if _, anyFits := s.stillTooLarge(); anyFits || waited >= looks {
			return
		} else {
			waited++
		}
	}
}

// full is the fault of objects that do not fit. The namespaces are those with the most.
func (c *Cache) full(of scope, namespaces ...string) health.Fault {
	const mostNamed = 5
	where := ""
	if namespaces[0] != "" {
		where = ", above all in the namespace " + strings.Join(namespaces[:min(len(namespaces), mostNamed)], ", ")
	}
	return health.Fault{
		Reason:  health.CacheFull,
		Message: fmt.Sprintf("the cache cannot hold %s within its limit of %s%s", of, resource.NewQuantity(c.config.Limit, resource.BinarySI), where),
		Remedy:  "delete or shrink those objects, read fewer fields or objects, or raise --cache-limit, and the Pods' memory limit by twice as much",
	}
}

// A refusal spares the API server a large list for each try of a policy that did not fit.
type refusal struct {
	of    []*spec
	until time.Time
	err   error
}

func (c *Cache) recentlyTooLarge(wanted []*spec) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Now().Before(c.tooLarge.until) && slices.EqualFunc(wanted, c.tooLarge.of, (*spec).equals) {
		return c.tooLarge.err
	}
	return nil
}
