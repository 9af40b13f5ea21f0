package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/kubeapi"
)

// leaseDuration lets a survivor take over and repair a configuration within 15 s
// of the holder's death: a round to see the last renewal, this, and a round to act.
const leaseDuration = 8 * time.Second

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
}

// mayTake notes the Lease as it is now, and reports whether this replica may write itself in.
func (l *lease) mayTake(spec leaseSpec, now time.Time) bool {
	if spec != l.seen {
		l.seen, l.seenAt = spec, now
	}
	return spec.Holder == "" || spec.Holder == l.replica || now.Sub(l.seenAt) >= leaseDuration
}

func (m *Manager) leaseRef() kubeapi.Ref {
	return m.namespacedRef("coordination.k8s.io/v1", "Lease", m.install.Name)
}

func (m *Manager) setLeading(leading bool) {
	if m.leading.Swap(leading) != leading {
		m.log.Info("leadership changed", "leading", leading)
	}
}

// holdLease takes or renews the Lease if it may, and reports whether it did.
func (m *Manager) holdLease(ctx context.Context) (held bool, err error) {
	ref := m.leaseRef()
	var live, renewed leaseObject
	if err = m.api.Get(ctx, ref, &live); kubeapi.IsNotFound(err) {
		err = m.api.Create(ctx, ref, m.blank(ref), &live)
	}
	if err != nil {
		return false, err
	}
	now := time.Now()
	m.watchdog.observe(live.Metadata.Annotations[stampAnnotation], now)
	if !m.lease.mayTake(live.Spec, now) {
		return false, nil
	}
	spec := leaseSpec{m.lease.replica, int(leaseDuration.Seconds()), now.UTC().Format(metav1.RFC3339Micro)}
	if err := m.api.Patch(ctx, ref, leaseObject{live.ifUnchanged(), spec}, &renewed); err != nil {
		return false, err
	}
	m.watchdog.observe(renewed.Metadata.Annotations[stampAnnotation], time.Now())
	return true, nil
}

// releaseLease spares the next holder the wait.
func (m *Manager) releaseLease(ctx context.Context) error {
	m.setLeading(false)
	var live leaseObject
	err := m.api.Get(ctx, m.leaseRef(), &live)
	if err == nil && live.Spec.Holder == m.lease.replica {
		live.Spec.Holder = ""
		err = m.api.Patch(ctx, m.leaseRef(), leaseObject{live.ifUnchanged(), live.Spec}, nil)
	}
	if kubeapi.IsNotFound(err) {
		return nil
	}
	return unlessConflict(err)
}
