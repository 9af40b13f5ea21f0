package manage

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/rollout"
)

const (
	// passingFault is how long a fault can last while an apply is under way, or an API server starts.
	passingFault = 3 * time.Second
	// An Event is written at most once in eventInterval. One that says nothing new is kept from expiring.
	eventInterval, eventRenewal = 20 * time.Second, 10 * time.Minute
	// reminderInterval is for the log of a replica that cannot start.
	reminderInterval = 15 * time.Second
)

// Faults says what the replica has found wrong with the install's own objects.
func (m *Manager) Faults() (faults []health.Fault) {
	if m.watchdog.stale.Load() {
		faults = append(faults, health.Fault{Reason: health.Unreachable, Message: "the watchdog is stale: the API server reaches no replica", Remedy: health.RemedyForUnreachable})
	}
	for _, failures := range []*failureLog{&m.failures, &m.follower.failures} {
		if fault, lasting := failures.fault(); lasting {
			return append(faults, fault)
		}
	}
	return faults
}

// reportFor returns what the holder of the Lease is to write there.
func (m *Manager) reportFor(work plan) health.Report {
	report := m.config.Report()
	if !work.inForce {
		m.inForceAt = time.Time{}
		return report
	}
	if m.inForceAt.IsZero() || work.revision != m.inForceRevision {
		m.inForceAt, m.inForceRevision = time.Now(), work.revision
	}
	report.Serving, report.Registered = work.revision, !m.pace.wakeAt(m.inForceAt.Add(rollout.SpreadTime))
	return report
}

// told is what is known of the Event for one reason.
type told struct {
	since, writtenAt time.Time
	message          string
	count            int
}

// writeEvents has one for the first fault of each reason. A failure is left for the log and the metrics to show.
func (m *Manager) writeEvents(ctx context.Context, faults []health.Fault) {
	now, lasting := time.Now(), map[health.Reason]bool{}
	for _, fault := range faults {
		if lasting[fault.Reason] {
			continue
		}
		lasting[fault.Reason] = true
		t := m.told[fault.Reason]
		if t.since.IsZero() {
			t.since, t.message = now, ""
		}
		waited := now.Sub(t.writtenAt)
		if now.Sub(t.since) >= passingFault && (waited >= eventRenewal || waited >= eventInterval && t.message != fault.Error()) {
			t.writtenAt, t.message, t.count = now, fault.Error(), t.count+1
			m.writeEvent(ctx, fault, t)
		}
		m.told[fault.Reason] = t
	}
	for reason, t := range m.told {
		if !lasting[reason] {
			t.since = time.Time{}
			m.told[reason] = t
		}
	}
}

type event struct {
	object
	About struct {
		metav1.TypeMeta
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
		UID       string `json:"uid"`
	} `json:"involvedObject"`
	Type    string        `json:"type"`
	Reason  health.Reason `json:"reason"`
	Message string        `json:"message"`
	Count   int           `json:"count"`
	First   metav1.Time   `json:"firstTimestamp"`
	Last    metav1.Time   `json:"lastTimestamp"`
	Source  struct {
		Component string `json:"component"`
	} `json:"source"`
}

func (m *Manager) writeEvent(ctx context.Context, fault health.Fault, t told) {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // the Lease is waiting
	defer cancel()
	ref := m.namespacedRef("v1", "Event", fault.Reason.EventName(m.install.Name))
	e := event{
		object: object{ref.APIVersion, ref.Kind, metav1.ObjectMeta{Name: ref.Name, Labels: m.labels}},
		Type:   "Warning", Reason: fault.Reason, Message: fmt.Sprintf("%.2000s", strings.ToValidUTF8(fault.Error(), "?")),
		Count: t.count, First: metav1.NewTime(t.since), Last: metav1.Now(),
	}
	deployment, _ := m.deployment.Get(ctx) // without its UID, only kubectl describe misses the Event
	e.About.TypeMeta = metav1.TypeMeta{APIVersion: m.deployment.APIVersion, Kind: m.deployment.Kind}
	e.About.Namespace, e.About.Name, e.About.UID = m.install.Namespace, m.install.Name, string(deployment.Metadata.UID)
	e.Source.Component = m.api.Agent()
	if err := m.api.Apply(ctx, ref, e); err != nil {
		m.log.Warn("cannot write an Event", "error", err)
	}
}
