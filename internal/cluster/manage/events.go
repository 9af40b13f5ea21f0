package manage

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/round"
)

// An Event is written at most once in eventInterval. One that says nothing new is kept from expiring.
const eventInterval, eventRenewal = 20 * time.Second, 10 * time.Minute

// told is what is known of the Event for one reason.
type told struct {
	since, writtenAt time.Time
	message          string
	count            int
}

// writeEvents has one for the first fault of each reason. A failure is left for the log and the metrics to show.
func (m *Manager) writeEvents(ctx context.Context, faults []health.Fault, now time.Time) {
	lasting := map[health.Reason]bool{}
	for _, fault := range faults {
		if lasting[fault.Reason] {
			continue
		}
		lasting[fault.Reason] = true
		t := cmp.Or(m.told[fault.Reason], &told{})
		if t.since.IsZero() {
			t.since, t.message = now, ""
		}
		waited := now.Sub(t.writtenAt)
		if now.Sub(t.since) >= round.PassingFault && (waited >= eventRenewal || waited >= eventInterval && t.message != fault.Error()) {
			t.writtenAt, t.message, t.count = now, fault.Error(), t.count+1
			m.writeEvent(ctx, fault, *t)
		}
		m.told[fault.Reason] = t
	}
	for reason, t := range m.told {
		if !lasting[reason] {
			t.since = time.Time{}
		}
	}
}

type event struct {
	own.Object
	About   map[string]string `json:"involvedObject"`
	Type    string            `json:"type"`
	Reason  health.Reason     `json:"reason"`
	Message string            `json:"message"`
	Count   int               `json:"count"`
	First   metav1.Time       `json:"firstTimestamp"`
	Last    metav1.Time       `json:"lastTimestamp"`
	Source  map[string]string `json:"source"`
}

func (m *Manager) writeEvent(ctx context.Context, fault health.Fault, t told) {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // the Lease is waiting
	defer cancel()
	ref := m.Ref("v1", "Event", fault.Reason.EventName(m.Install.Name))
	e := event{
		Object: own.Object{APIVersion: ref.APIVersion, Kind: ref.Kind, Metadata: metav1.ObjectMeta{Name: ref.Name, Labels: m.Labels}},
		Type:   "Warning", Reason: fault.Reason, Message: fmt.Sprintf("%.2000s", strings.ToValidUTF8(fault.Error(), "?")),
		Count: t.count, First: metav1.NewTime(t.since), Last: metav1.Now(), Source: map[string]string{"component": m.API.Agent()},
	}
	deployment, _ := m.Deployment.Get(ctx) // without its UID, only kubectl describe misses the Event
	e.About = map[string]string{"apiVersion": "apps/v1", "kind": "Deployment", "namespace": ref.Namespace, "name": m.Install.Name, "uid": string(deployment.Metadata.UID)}
	if err := m.API.Apply(ctx, ref, e); err != nil {
		m.Log.Warn("cannot write an Event", "error", err)
	}
}
