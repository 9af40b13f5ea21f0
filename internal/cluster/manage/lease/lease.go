// Package lease elects the replica that writes. Its renewals also show whether the API server reaches any replica.
package lease

import (
	"context"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/round"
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
	own.Object
	Spec leaseSpec `json:"spec,omitzero"`
}

type leaseSpec struct {
	Holder    string `json:"holderIdentity"`
	Seconds   int    `json:"leaseDurationSeconds,omitzero"`
	RenewTime string `json:"renewTime,omitzero"`
}

// A Lease times the holder's renewals by this replica's own clock, so nodes' clocks need not agree.
type Lease struct {
	*own.Objects
	Watchdog Watchdog
	object   *kubeapi.Watched[leaseObject]
	held     atomic.Bool

	seen   leaseSpec
	seenAt time.Time
	// renewAt is when the holder next writes the Lease, and report what it last wrote there.
	renewAt time.Time
	report  string

	// urgent names work that cannot wait for the Lease to run out. A replica takes the Lease for it only once.
	urgent   string
	urgentAt time.Time
	stepped  bool
}

// New makes no call. The watchdog's age counts from now.
func New(o *own.Objects, now time.Time) *Lease {
	return &Lease{Objects: o, Watchdog: Watchdog{started: now}, object: own.Watch[leaseObject](o, o.Ref("coordination.k8s.io/v1", "Lease", o.Install.Name))}
}

// Held reports whether this replica is the holder. Any goroutine may ask.
func (l *Lease) Held() bool { return l.held.Load() }

// SetHeld is for a round that cannot get as far as the Lease, too.
func (l *Lease) SetHeld(held bool) {
	if l.held.Swap(held) != held {
		l.Log.Info("leadership changed", "leading", held)
	}
}

// mayTake notes the Lease as it is now, and reports whether this replica may write itself in.
func (l *Lease) mayTake(spec leaseSpec, now time.Time) bool {
	if spec != l.seen {
		l.seen, l.seenAt = spec, now
	}
	return spec.Holder == "" || spec.Holder == l.Replica || now.Sub(l.seenAt) >= leaseDuration
}

// stepInAt notes what urgent work there is, if any. It returns when this replica should stop waiting for the holder to do it.
func (l *Lease) stepInAt(urgent string, now time.Time) (at time.Time, ok bool) {
	if urgent != l.urgent {
		l.urgent, l.urgentAt, l.stepped = urgent, now, false
	}
	return l.urgentAt.Add(urgentGrace + urgentCalls*l.Round.Latency), urgent != "" && !l.stepped
}

// Hold takes or renews the Lease if it may, and reports whether this replica is the holder.
// A report that has changed does not wait for the next renewal.
func (l *Lease) Hold(ctx context.Context, urgent, report string) (held bool, err error) {
	defer func() { l.SetHeld(held) }()
	live, err := own.GetOrCreate(ctx, l.Objects, l.object, func(blank own.Object) leaseObject { return leaseObject{Object: blank} })
	if err != nil {
		return false, err
	}
	now := time.Now()
	l.Watchdog.observe(live.Metadata.Annotations[health.StampAnnotation], now)
	stepInAt, pending := l.stepInAt(urgent, now)
	switch {
	case l.mayTake(live.Spec, now):
		if live.Spec.Holder == l.Replica && now.Before(l.renewAt) && !l.Round.Confirmed && l.report == report {
			l.Round.WakeAt(l.renewAt)
			return true, nil
		}
	case !pending:
		return false, nil
	case now.Before(stepInAt):
		l.Round.WakeAt(stepInAt)
		return false, nil
	case !l.Round.Confirmed:
		return false, round.ErrUnconfirmed
	}

	spec := leaseSpec{l.Replica, int(leaseDuration.Seconds()), now.UTC().Format(metav1.RFC3339Micro)}
	patch := leaseObject{live.IfUnchanged(), spec}
	patch.Metadata.Annotations = map[string]string{health.ReportAnnotation: report}
	renewed, err := l.object.Patch(ctx, patch)
	if err != nil {
		return false, err
	}
	now = time.Now()
	l.Watchdog.observe(renewed.Metadata.Annotations[health.StampAnnotation], now)
	l.stepped, l.report, l.renewAt = true, report, now.Add(l.renewalInterval(now))
	l.Round.WakeAt(l.renewAt)
	return true, nil
}

func (l *Lease) renewalInterval(now time.Time) time.Duration {
	if l.Watchdog.Reachable(now) {
		return renewal
	}
	// Entries may be waiting for a stamp. The longer none comes, the less hurry there is.
	return min(max(l.Watchdog.Age(now)/8, 100*time.Millisecond), round.ShortestInterval)
}

// Release spares the next holder the wait.
func (l *Lease) Release(ctx context.Context) error {
	l.SetHeld(false)
	var live leaseObject
	err := l.API.Get(ctx, l.object.Ref, &live)
	if err == nil && live.Spec.Holder == l.Replica {
		// A map, since an empty field of a struct is left out of a patch.
		_, err = l.object.Patch(ctx, map[string]map[string]string{"metadata": {"resourceVersion": live.Metadata.ResourceVersion}, "spec": {"holderIdentity": ""}})
	}
	return kubeapi.UnlessConflict(kubeapi.UnlessNotFound(err))
}
