package manage

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
)

const (
	// leaseDuration lets a survivor take over and repair a configuration within 15 s
	// of the holder's death: a round to see the last renewal, this, and a round to act.
	leaseDuration = 8 * time.Second
	renewal       = leaseDuration / 2
	// urgentGrace is how long the holder has for urgent work, before another replica takes the Lease.
	// It also has the time for urgentCalls, as long as they take that other replica.
	urgentGrace = 500 * time.Millisecond
	urgentCalls = 6
)

type leaseObject struct {
	object
	Spec leaseSpec `json:"spec,omitzero"`
}

type leaseSpec struct {
	Holder    string `json:"holderIdentity"`
	Seconds   int    `json:"leaseDurationSeconds,omitzero"`
	RenewTime string `json:"renewTime,omitzero"`
}

// lease times the holder's renewals by this replica's own clock, so nodes' clocks need not agree.
type lease struct {
	replica string
	seen    leaseSpec
	seenAt  time.Time
	// renewAt is when this replica next writes the Lease, if it is the holder.
	renewAt time.Time
	// report is what it last wrote there.
	report string
	// latency is how long the API server last took to answer this replica.
	latency time.Duration

	// urgent names work that cannot wait for the Lease to run out. A replica takes the Lease for it only once.
	urgent   string
	urgentAt time.Time
	stepped  bool
}

// mayTake notes the Lease as it is now, and reports whether this replica may write itself in.
func (l *lease) mayTake(spec leaseSpec, now time.Time) bool {
	if spec != l.seen {
		l.seen, l.seenAt = spec, now
	}
	return spec.Holder == "" || spec.Holder == l.replica || now.Sub(l.seenAt) >= leaseDuration
}

// stepInAt notes what urgent work there is, if any. It returns when this replica should stop waiting for the holder to do it.
func (l *lease) stepInAt(urgent string, now time.Time) (at time.Time, ok bool) {
	if urgent != l.urgent {
		l.urgent, l.urgentAt, l.stepped = urgent, now, false
	}
	return l.urgentAt.Add(urgentGrace + urgentCalls*l.latency), urgent != "" && !l.stepped
}

func (m *Manager) setLeading(leading bool) {
	if m.leading.Swap(leading) != leading {
		m.log.Info("leadership changed", "leading", leading)
	}
}

// holdLease takes or renews the Lease if it may, and reports whether this replica is the holder.
// A report that has changed does not wait for the next renewal.
func (m *Manager) holdLease(ctx context.Context, urgent, report string) (held bool, err error) {
	live, err := getOrCreate(ctx, m, m.leaseObject, func(blank object) leaseObject { return leaseObject{object: blank} })
	if err != nil {
		return false, err
	}
	l, now := &m.lease, time.Now()
	m.watchdog.observe(live.Metadata.Annotations[health.StampAnnotation], now)
	stepInAt, pending := l.stepInAt(urgent, now)
	switch {
	case l.mayTake(live.Spec, now):
		if live.Spec.Holder == l.replica && now.Before(l.renewAt) && !m.confirmed && l.report == report {
			m.pace.wakeAt(l.renewAt)
			return true, nil
		}
	case !pending:
		return false, nil
	case now.Before(stepInAt):
		m.pace.wakeAt(stepInAt)
		return false, nil
	case !m.confirmed:
		return false, errUnconfirmed
	}

	spec := leaseSpec{l.replica, int(leaseDuration.Seconds()), now.UTC().Format(metav1.RFC3339Micro)}
	patch := leaseObject{live.ifUnchanged(), spec}
	patch.Metadata.Annotations = map[string]string{health.ReportAnnotation: report}
	renewed, err := m.leaseObject.Patch(ctx, patch)
	if err != nil {
		return false, err
	}
	now = time.Now()
	m.watchdog.observe(renewed.Metadata.Annotations[health.StampAnnotation], now)
	l.stepped, l.report, l.renewAt = true, report, now.Add(m.renewalInterval(now))
	m.pace.wakeAt(l.renewAt)
	return true, nil
}

func (m *Manager) renewalInterval(now time.Time) time.Duration {
	if m.watchdog.reachable(now) {
		return renewal
	}
	// Entries may be waiting for a stamp. The longer none comes, the less hurry there is.
	return min(max(m.watchdog.age(now)/8, 100*time.Millisecond), shortestInterval)
}

// releaseLease spares the next holder the wait.
func (m *Manager) releaseLease(ctx context.Context) error {
	m.setLeading(false)
	var live leaseObject
	err := m.api.Get(ctx, m.leaseObject.Ref, &live)
	if err == nil && live.Spec.Holder == m.lease.replica {
		live.Spec.Holder = ""
		_, err = m.leaseObject.Patch(ctx, leaseObject{live.ifUnchanged(), live.Spec})
	}
	if kubeapi.IsNotFound(err) {
		return nil
	}
	return unlessConflict(err)
}
