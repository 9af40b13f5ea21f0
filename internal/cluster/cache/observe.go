package cache

import (
	"time"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/serve/metrics"
)

// A reason is why objects could not be had.
type reason string

const (
	forbidden   reason = "forbidden"
	throttled   reason = "throttled"
	overLimit   reason = "limit"
	unavailable reason = "unavailable"
)

func reasonOf(err error) reason {
	switch {
	case kubeapi.IsForbidden(err), kubeapi.IsUnauthorized(err):
		return forbidden
	case kubeapi.IsThrottled(err):
		return throttled
	}
	return unavailable
}

func (c *Cache) addMetrics() {
	registry := c.config.Metrics
	gauge := func(name, help string, value func(*store) float64) {
		registry.Gauges(name, help, func(yield func(metrics.Labels, float64) bool) {
			for _, s := range *c.serving.Load() {
				s.mutex.RLock()
				v := value(s)
				s.mutex.RUnlock()
				if !yield(metrics.Labels{s.String()}, v) {
					return
				}
			}
		}, "objects")
	}
	gauge("usher_cache_objects", "Objects that are held for look-ups.", func(s *store) float64 { return float64(s.content.count) })
	gauge("usher_cache_bytes", "Memory that those objects take, as it counts against the limit.", func(s *store) float64 { return float64(s.content.size) })
	gauge("usher_cache_age_seconds", "Time since the API server last showed that the cache is current.", func(s *store) float64 {
		return time.Since(s.state.current).Seconds()
	})
	gauge("usher_cache_failing", "1 while look-ups cannot be answered: not filled, forbidden or over the limit.", func(s *store) float64 {
		if !s.state.filled || s.state.forbidden() || s.content.lacks("") || s.content.lacks(s.namespace) {
			return 1
		}
		return 0
	})
	gauge("usher_cache_namespaces_left_out", "Namespaces whose objects do not fit in the cache.", func(s *store) float64 { return float64(s.state.leftOut) })
	registry.Gauge("usher_cache_limit_bytes", "The most that the cache holds.", func() float64 { return float64(c.config.Limit) })
	c.errors = registry.Counter("usher_cache_errors_total", "Lists, watches and live reads that failed.", "objects", "reason")
}

func (s *store) countFailure(why reason) {
	s.cache.errors.Add(metrics.Labels{s.String(), string(why)}, 1)
}

// showFailures makes the series appear, so that the first failure shows as an increase.
func (s *store) showFailures() {
	for _, why := range []reason{forbidden, throttled, overLimit, unavailable} {
		s.cache.errors.Add(metrics.Labels{s.String(), string(why)}, 0)
	}
}

// logChange speaks when a state begins or ends, and not for each try.
func (s *store) logChange(was, now status, count int) {
	log := s.cache.config.Log.With("objects", s.String())
	switch served := now.resource.Plural != ""; {
	case now.leftOut > 0 && was.leftOut == 0:
		log.Error("cache over its limit; the largest namespaces are left out", "error", s.faults())
	case now.leftOut == 0 && was.leftOut > 0:
		log.Info("cache within its limit again")
	case now.forbidden() && !was.forbidden():
		log.Error("no right to read; the rules that need these objects report that", "error", s.failing(now))
	case now.failures == 2 && !now.forbidden():
		log.Warn("cannot follow the cluster; answering from what is held, and will try again", "error", now.failure)
	case now.filled && !served && (!was.filled || was.resource.Plural != ""):
		log.Warn("the cluster does not serve this kind, so look-ups find nothing until it does")
	case now.filled && !was.filled:
		log.Info("cache filled", "count", count)
	case now.filled && served && was.resource.Plural == "":
		log.Info("the cluster now serves this kind")
	case now.failures == 0 && was.failures >= 2:
		log.Info("following the cluster again")
	}
}
