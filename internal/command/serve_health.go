package command

import (
	"context"
	"slices"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/serve/metrics"
)

func (s *serving) ready(ctx context.Context) error {
	if err := s.canJudge(); err != nil {
		return err
	}
	return s.Life.ready(ctx, s.cache)
}

// canJudge does not wait for the cache if there are conversions. The API server may need
// one of them in order to answer the cache's own list.
func (s *serving) canJudge() error {
	if s.manager != nil {
		if err := s.manager.Change.Ready(); err != nil {
			return err
		}
	}
	if len(dispatch.Conversions(s.Handlers)) > 0 {
		return nil
	}
	return s.cache.Ready()
}

// report says how the server is. A manager knows better what is registered.
func (s *serving) report() health.Report {
	report := health.Report{Serving: s.policy.Serving(), Registered: s.manager == nil}
	if certificate := s.certificates.current(); certificate != nil {
		report.NotBefore, report.NotAfter = certificate.Leaf.NotBefore, certificate.Leaf.NotAfter
	}
	if refusal := s.policy.Refused(); refusal != nil {
		report.Refused, report.Faults = refusal.Revision, []health.Fault{health.NotLoaded(refusal.Cause)}
	}
	if table := s.policy.Table(); table != nil {
		report.Faults = append(report.Faults, s.cache.Faults(table.Needs())...)
	}
	if s.authorizer.Forbidden() {
		report.Faults = append(report.Faults, health.Fault{
			Reason: health.MissingRight, Remedy: health.RemedyForRights,
			Message: "the ServiceAccount may not create subjectaccessreviews, so a request is denied if a handler asks what its user may do",
		})
	}
	if s.manager != nil {
		report.Faults = append(report.Faults, s.manager.Faults()...)
	}
	if s.audits != nil {
		report.Faults = append(report.Faults, s.audits.Faults()...)
	}
	return report
}

func (s *serving) addHealthMetrics() {
	oneIf := func(holds bool) float64 {
		if holds {
			return 1
		}
		return 0
	}
	if m := s.manager; m != nil {
		s.metrics.Gauge("usher_watchdog_age_seconds", "Time since the API server was last seen to reach a replica.",
			func() float64 { return m.Lease.Watchdog.Age(time.Now()).Seconds() })
		s.metrics.Gauge("usher_leader", "1 on the replica that holds the Lease.", func() float64 { return oneIf(m.Lease.Held()) })
		s.metrics.Gauge("usher_policy_changing", "1 while a changed policy is being put in force.", func() float64 { return oneIf(m.Change.Changing.Load()) })
	}
	s.metrics.Gauge("usher_policy_loaded", "0 while the replica has no policy to serve.", func() float64 { return oneIf(s.policy.Table() != nil) })
	s.metrics.Gauges("usher_fault", "1 while the replica has a fault of this kind, which the status command explains.", func(yield func(metrics.Labels, float64) bool) {
		faults := s.report().Faults
		for _, reason := range health.Reasons() {
			has := slices.ContainsFunc(faults, func(f health.Fault) bool { return f.Reason == reason })
			if !yield(metrics.Labels{string(reason)}, oneIf(has)) {
				return
			}
		}
	}, "reason")
}
