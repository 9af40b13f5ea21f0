package change

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/register"
	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
)

// A Planner is the part of a change that is done in the rounds.
type Planner struct {
	*Follower
	// Handlers names the program's own.
	Handlers []string
	// Changing is set while a changed policy is being put in force.
	Changing atomic.Bool

	timetable rollout.Timetable
	// inForceRevision has been in force since inForceAt.
	inForceRevision            string
	inForceAt, announcementDue time.Time
}

// A Plan is what the holder of the Lease is to do in this round. Every replica makes
// one, so as to know when the holder falls behind.
type Plan struct {
	// Wanted has the entries of each configuration. It is nil if this replica cannot tell.
	Wanted []own.Configuration
	// step is set when a change of policy is to go on from state.
	step  *rollout.Step
	state stateSecret
	// Urgent names work that must not wait for a holder that is slow or dead.
	Urgent string
	// Revision is the current one, and inForce says that it alone decides, by entries that are all registered.
	Revision string
	inForce  bool
}

// Plan lets no step be due until the watchdog has decided whether the API server reaches a replica.
func (p *Planner) Plan(ctx context.Context, live []own.Configuration, decided bool, now time.Time) (work Plan, err error) {
	work.Urgent = register.DamageIn(live)
	if !p.following.Load() {
		p.Changing.Store(false)
		if work.Revision = p.policy.Serving(); work.Revision != "" {
			work.Wanted, err = p.configurationsAt(ctx, rollout.Progress{Current: work.Revision})
			_, work.inForce = p.registrar.IsRegistered(live, work.Wanted)
		}
		return work, err
	}

	if work.state, err = p.state.Get(ctx); err != nil {
		return work, kubeapi.UnlessNotFound(err) // the follower makes it
	}
	state := p.agreed(work.state, live)
	given, err := p.read(ctx)
	if err != nil {
		return work, err
	}
	wanted := given.revision
	if p.policy.Revision(wanted) == nil {
		wanted = "" // this replica could not put it in force
	}
	if work.Wanted, err = p.configurationsAt(ctx, state.Progress); work.Wanted == nil {
		return work, err
	}
	registered, whole := p.registrar.IsRegistered(live, work.Wanted)
	registered = registered && decided
	work.Revision, work.inForce = state.Current, whole && state.Next == ""
	p.timetable.Observe(state, wanted, registered, now)
	p.Changing.Store(state.Stage != rollout.Steady || wanted != "" && wanted != state.Current)
	if step, ok := p.timetable.Next(); ok && !p.Round.WakeAt(step.Due) {
		work.step, work.Urgent = &step, fmt.Sprint("go on to ", step.Progress)
	} else if !registered && p.Changing.Load() {
		work.Urgent = fmt.Sprint("register ", state.Progress)
	}
	return work, nil
}

// configurationsAt returns nil if this replica lacks one of the revisions.
func (p *Planner) configurationsAt(ctx context.Context, progress rollout.Progress) ([]own.Configuration, error) {
	current, next := p.policy.Revision(progress.Current), p.policy.Revision(progress.Next)
	bridging := progress.Stage == rollout.Either || progress.Stage == rollout.Mutating
	if current == nil || bridging && next == nil {
		return nil, nil
	}
	mutating := manifest.Served{Webhooks: current.Webhooks()}
	if progress.Stage != rollout.Steady {
		mutating.Pin.Revision, mutating.Other = progress.Current, p.policy.Revision(progress.Last)
	}
	validating := mutating
	if bridging {
		mutating, validating = bridge(current, next, dispatch.Pin{Revision: progress.Current, Or: progress.Next})
	}
	if progress.Stage == rollout.Mutating {
		mutating = manifest.Served{Webhooks: next.Webhooks(), Pin: dispatch.Pin{Revision: progress.Next}, Other: current}
	}
	if refusal := p.policy.Refused(); refusal != nil && refusal.Table != nil {
		mutating.Waiting, validating.Waiting = refusal.Table.Webhooks(), refusal.Table.Webhooks()
	}
	wanted, err := p.registrar.Wanted(ctx, mutating, validating)
	if err != nil {
		return nil, err
	}
	record := registered{Rights: digestOfRights(current)}
	if p.following.Load() {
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

// Advance takes the plan's step, if it has one.
func (p *Planner) Advance(ctx context.Context, work Plan) error {
	switch {
	case work.step == nil:
		return nil
	case !p.Round.Confirmed:
		return round.ErrUnconfirmed
	}
	if err := p.record(ctx, work.state, *work.step); err != nil {
		return err
	}
	p.Round.Again = true // the new stage is to be registered
	p.Log.Info("policy change", "stage", cmp.Or(string(work.step.Stage), "done"), "current", work.step.Current, "next", work.step.Next, "not_heard_from", work.step.Silent)
	return nil
}

// Report adds to a replica's report which revision is in force, for the holder to write on the Lease.
func (p *Planner) Report(work Plan, report health.Report, now time.Time) health.Report {
	if !work.inForce {
		p.inForceAt = time.Time{}
		return report
	}
	if p.inForceAt.IsZero() || work.Revision != p.inForceRevision {
		p.inForceAt, p.inForceRevision = now, work.Revision
	}
	report.Serving, report.Registered = work.Revision, !p.Round.WakeAt(p.inForceAt.Add(rollout.SpreadTime))
	return report
}
