package audit

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/serve/metrics"
)

const (
	// MinInterval keeps a slip in the unit from listing the cluster without a pause.
	MinInterval = time.Second
	// retryAfter is for an audit that could not even begin.
	retryAfter = time.Minute
	// mostSeries and mostLines bound what one audit adds to the metrics and to the log.
	mostSeries = 5000
	mostLines  = 1000
)

// A Timer audits a cluster from inside, again and again. It tells only the metrics and the log.
type Timer struct {
	// Interval is the pause after each audit.
	Interval time.Duration
	// Config is completed, for each audit, with what Table returns.
	Config Config
	Table  func() *dispatch.Table
	// OnDuty reports whether this replica is the one to audit, and is ready to.
	OnDuty func() bool
	Log    *slog.Logger

	last   atomic.Pointer[outcome]
	rights rights
}

// outcome is what the metrics show.
type outcome struct {
	findings map[metrics.Labels]float64
	// completed is when an audit last read everything, and failing says that the last one did not.
	completed time.Time
	failing   bool
}

// Register adds the metrics. Only the replica on duty has their series, so that a sum counts each finding once.
func (t *Timer) Register(registry *metrics.Registry) {
	add := func(name, help string, series func(*outcome) map[metrics.Labels]float64, labels ...string) {
		registry.Gauges(name, help, func(yield func(metrics.Labels, float64) bool) {
			if last := t.last.Load(); last != nil && t.OnDuty() {
				maps.All(series(last))(yield)
			}
		}, labels...)
	}
	add("usher_audit_findings", "Findings among stored objects, by the last audit.",
		func(o *outcome) map[metrics.Labels]float64 { return o.findings }, "rule", "namespace")
	add("usher_audit_failing", "1 if the last audit could not read everything.", func(o *outcome) map[metrics.Labels]float64 {
		if o.failing {
			return map[metrics.Labels]float64{{}: 1}
		}
		return map[metrics.Labels]float64{{}: 0}
	})
	add("usher_audit_completed_timestamp_seconds", "When an audit last read everything.", func(o *outcome) map[metrics.Labels]float64 {
		if o.completed.IsZero() {
			return nil
		}
		return map[metrics.Labels]float64{{}: float64(o.completed.Unix())}
	})
}

// Run audits as soon as the replica is on duty, and then after each interval, until ctx ends.
func (t *Timer) Run(ctx context.Context) {
	ticker := time.NewTicker(MinInterval)
	defer ticker.Stop()
	for due := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if t.OnDuty() && t.rights.granted(ctx, t.Config.Cluster.API, t.Table()) {
			due = time.Now()
		}
		switch {
		case time.Now().Before(due):
		case t.OnDuty():
			pause := t.audit(ctx)
			due = time.Now().Add(pause)
		default:
			t.last.Store(nil) // another replica has audited since
		}
	}
}

// audit returns the pause before the next one.
func (t *Timer) audit(ctx context.Context) time.Duration {
	config, started := t.Config, time.Now()
	config.Table, config.InServer = t.Table(), true
	found, err := Run(ctx, config)
	switch {
	case ctx.Err() != nil, t.Table() != config.Table: // the cache may have let go of what the old policy looked up
		return 0
	case err != nil:
		t.Log.Warn("cannot audit", "error", err)
		t.publish(nil, true)
		return min(t.Interval, retryAfter)
	}
	t.publish(found.Summary.Counts, len(found.Problems) > 0)
	t.log(found, time.Since(started))
	return t.Interval
}

func (t *Timer) publish(counts []report.AuditCount, failing bool) {
	next := &outcome{findings: map[metrics.Labels]float64{}, completed: time.Now(), failing: failing}
	for _, c := range counts {
		if len(next.findings) >= mostSeries {
			c.Namespace = "(other)"
		}
		next.findings[metrics.Labels{c.Rule, c.Namespace}] += float64(c.Findings)
	}
	if failing {
		// What could not be read is not known to be mended.
		last := cmp.Or(t.last.Load(), &outcome{})
		next.completed = last.completed
		for series, count := range last.findings {
			if _, present := next.findings[series]; present || len(next.findings) < mostSeries {
				next.findings[series] = max(next.findings[series], count)
			}
		}
	}
	t.last.Store(next)
}

// log gives names only, since a field or a message can hold an object's contents.
func (t *Timer) log(found *report.AuditReport, took time.Duration) {
	lines := 0
	line := func(level slog.Level, message string, args ...any) {
		if lines++; lines <= mostLines {
			t.Log.Log(context.Background(), level, message, args...)
		}
	}
	for _, problem := range found.Problems {
		line(slog.LevelWarn, "the audit is not complete", "error", problem.Message)
	}
	for r := range found.Results {
		var rules []string
		for _, f := range r.Findings {
			rules = with(rules, f.Rule)
		}
		line(slog.LevelInfo, "audit finding", "kind", r.Object.Kind, "namespace", r.Object.Namespace, "name", r.Object.Name, "rules", strings.Join(rules, ","))
	}
	for _, r := range found.Restarts {
		line(slog.LevelInfo, "a restart would change Pods", "kind", r.Object.Kind, "namespace", r.Object.Namespace, "name", r.Object.Name,
			"pods", r.Pods, "rules", strings.Join(with(with(r.ChangedBy, r.RefusedBy...), r.PreviewedBy...), ","))
	}
	for _, o := range found.Outdated {
		line(slog.LevelInfo, "a template holds an outdated injection", "kind", o.Object.Kind, "namespace", o.Object.Namespace, "name", o.Object.Name, "rules", o.Rule)
	}
	t.Log.Info("audited", "objects", found.Summary.Objects, "findings", found.Summary.Findings,
		"problems", len(found.Problems), "unlogged", max(lines-mostLines, 0), "duration", took.Round(time.Millisecond))
}
