package cache

import (
	"fmt"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/lookup"
)

// Faults says what keeps the cache from answering for these needs in full.
func (c *Cache) Faults(needs []lookup.Need) (faults []health.Fault) {
	for _, wanted := range plan(needs) {
		if s, err := c.storeFor(wanted.scope); err == nil {
			faults = append(faults, s.faults()...)
		}
	}
	return faults
}

func (s *store) faults() (faults []health.Fault) {
	s.live.mutex.Lock()
	readRefused := time.Since(s.live.refusedAt) < s.cache.pace.grace
	s.live.mutex.Unlock()
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	switch now := s.state; {
	case now.forbidden() || now.failingFor(s.cache.pace.grace):
		faults = append(faults, s.failing(now))
	case readRefused:
		faults = append(faults, s.withoutRight(now))
	}
	if namespaces := s.leftOut(); len(namespaces) > 0 {
		faults = append(faults, s.cache.full(s.scope, namespaces...))
	}
	return faults
}

// failing is the fault of a store whose last list or watch failed.
func (s *store) failing(now status) health.Fault {
	if now.resource.Plural != "" && kubeapi.IsForbidden(now.failure) {
		return s.withoutRight(now)
	}
	return health.Fault{
		Reason: health.CacheFailing, Message: fmt.Sprintf("cannot read %s: %v", s.scope, now.failure),
		Remedy: "mend what keeps the API server from listing that kind, such as its conversion webhook",
	}
}

func (s *store) withoutRight(now status) health.Fault {
	return missingRights("the ServiceAccount may not read "+s.String(), s.right(now.resource))
}
