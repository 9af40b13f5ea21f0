package manage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
)

// A plan is what the holder of the Lease is to do in this round. Every replica makes
// one, so as to know when the holder falls behind.
type plan struct {
	// wanted has the entries of each configuration. It is nil if this replica cannot tell.
	wanted []configuration
	// step is set when a change of policy is to go on from state.
	step  *rollout.Step
	state stateSecret
	// urgent names work that must not wait for a holder that is slow or dead.
	urgent string
	// revision is the current one, and inForce says that it alone decides, by entries that are all registered.
	revision string
	inForce  bool
}

func (m *Manager) plan(ctx context.Context, live []configuration) (p plan, err error) {
	p.urgent = damageIn(live)
	f, now := m.follower, time.Now()
	if !f.following.Load() {
		m.changing.Store(false)
		if p.revision = f.policy.Serving(); p.revision != "" {
			p.wanted, err = m.configurationsAt(ctx, rollout.Progress{Current: p.revision})
			_, p.inForce = m.isRegistered(live, p.wanted)
		}
		return p, err
	}

	if p.state, err = f.state.Get(ctx); err != nil {
		return p, unlessNotFound(err) // the follower makes it
	}
	state := f.agreed(p.state, live)
	wanted, err := f.usable(ctx)
	if err != nil {
		return p, err
	}
	if p.wanted, err = m.configurationsAt(ctx, state.Progress); p.wanted == nil {
		return p, err
	}
	registered, whole := m.isRegistered(live, p.wanted)
	registered = registered && m.watchdog.decided(now)
	p.revision, p.inForce = state.Current, whole && state.Next == ""
	m.timetable.Observe(state, wanted, registered, now)
	m.changing.Store(state.Stage != rollout.Steady || wanted != "" && wanted != state.Current)
	if step, ok := m.timetable.Next(); ok && !m.pace.wakeAt(step.Due) {
		p.step, p.urgent = &step, fmt.Sprint("go on to ", step.Progress)
	} else if !registered && m.changing.Load() {
		p.urgent = fmt.Sprint("register ", state.Progress)
	}
	return p, nil
}

// usable returns the ConfigMap's revision, if this replica could put it in force.
func (f *follower) usable(ctx context.Context) (revision string, err error) {
	wanted, err := f.read(ctx)
	if err != nil || f.policy.Revision(wanted.revision) == nil {
		return "", err
	}
	return wanted.revision, nil
}

// isRegistered passes over entries that the cluster has refused, or that wait for the watchdog, since a
// change must be able to get past those. Whole says that there are none.
func (m *Manager) isRegistered(live, wanted []configuration) (registered, whole bool) {
	registered, whole = true, wanted != nil
	for phase := range wanted {
		patch, differs, _ := m.repair(dispatch.Phase(phase), live[phase], wanted[phase])
		registered = registered && (!differs || equality.Semantic.DeepEqual(m.refused[phase], wanted[phase].Webhooks))
		whole = whole && !differs && len(patch.Webhooks) == len(wanted[phase].Webhooks)
	}
	return registered, whole
}

// configurationsAt returns nil if this replica lacks one of the revisions.
func (m *Manager) configurationsAt(ctx context.Context, progress rollout.Progress) ([]configuration, error) {
	held := m.follower.policy
	current, next := held.Revision(progress.Current), held.Revision(progress.Next)
	bridging := progress.Stage == rollout.Either || progress.Stage == rollout.Mutating
	if current == nil || bridging && next == nil {
		return nil, nil
	}
	mutating := manifest.Served{Webhooks: current.Webhooks()}
	if progress.Stage != rollout.Steady {
		mutating.Pin.Revision, mutating.Other = progress.Current, held.Revision(progress.Last)
	}
	validating := mutating
	if bridging {
		mutating, validating = bridge(current, next, dispatch.Pin{Revision: progress.Current, Or: progress.Next})
	}
	if progress.Stage == rollout.Mutating {
		mutating = manifest.Served{Webhooks: next.Webhooks(), Pin: dispatch.Pin{Revision: progress.Next}, Other: current}
	}
	if refusal := held.Refused(); refusal != nil && refusal.Table != nil {
		mutating.Waiting, validating.Waiting = refusal.Table.Webhooks(), refusal.Table.Webhooks()
	}
	wanted, err := m.configurationsFor(ctx, mutating, validating)
	if err != nil {
		return nil, err
	}
	record := registered{Rights: digestOfRights(current)}
	if m.follower.following.Load() {
		record.Progress = progress
	}
	wanted[dispatch.Mutate].Metadata.Annotations[registeredAnnotation] = *annotationOf(record)
	return wanted, nil
}

// bridge returns what is served in the first stage of a change.
func bridge(current, next *dispatch.Table, pin dispatch.Pin) (mutating, validating manifest.Served) {
	return manifest.Served{Webhooks: current.Webhooks(), Pin: dispatch.Pin{Revision: pin.Revision}, Other: next},
		manifest.Served{Webhooks: current.Webhooks(), Pin: pin, Or: next, Other: next}
}

func (m *Manager) configurationsFor(ctx context.Context, mutators, validators manifest.Served) (wanted []configuration, err error) {
	install := m.install
	if install.Excluded, err = m.excludedNow(ctx); err != nil {
		return nil, err
	}
	text, err := json.Marshal([]any{install.Mutating(mutators), install.Validating(validators)})
	if err == nil {
		err = json.Unmarshal(text, &wanted)
	}
	return wanted, err
}

// excludedNow returns the namespaces that the Deployment excludes, or last did.
func (m *Manager) excludedNow(ctx context.Context) (manifest.Namespaces, error) {
	deployment, err := m.deployment.Get(ctx)
	if err == nil {
		m.excluded.Store(new(manifest.ExcludedBy(deployment.Metadata.Annotations)))
	}
	return *cmp.Or(m.excluded.Load(), &manifest.Namespaces{}), unlessNotFound(err)
}

// advance takes the plan's step, if it has one.
func (m *Manager) advance(ctx context.Context, p plan) error {
	switch {
	case p.step == nil:
		return nil
	case !m.confirmed:
		return errUnconfirmed
	}
	if err := m.follower.record(ctx, p.state, *p.step); err != nil {
		return err
	}
	m.advanced = true
	m.log.Info("policy change", "stage", cmp.Or(string(p.step.Stage), "done"), "current", p.step.Current, "next", p.step.Next, "not_heard_from", p.step.Silent)
	return nil
}
