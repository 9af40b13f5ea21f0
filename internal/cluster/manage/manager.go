// Package manage keeps an install in order from the inside: it joins the jobs
// in the packages below it into one round.
//
// Each replica runs the same round whenever one of its objects changes, and every two
// seconds: read the objects, work out what they should be, and write the difference by
// compare-and-swap. No step depends on having taken the one before, so any replica can
// carry on where another was killed. A round reads from memory, which watches keep up to date.
package manage

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/certs"
	"github.com/usher/usher/internal/cluster/manage/change"
	"github.com/usher/usher/internal/cluster/manage/lease"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/register"
	"github.com/usher/usher/internal/cluster/manage/removal"
	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/serve/metrics"
	"github.com/usher/usher/internal/serve/server"
)

// stopTimeout keeps an absent API server from outlasting the Pod's grace period.
const stopTimeout = 10 * time.Second

// Config says what a Manager looks after.
type Config struct {
	API *kubeapi.Client
	// Name is the install's; Replica is this Pod's.
	Name, Replica string
	// SharedNamespace says that the namespace outlives the install, whose ClusterRole owns its objects instead.
	SharedNamespace bool
	Lifetimes       certs.Lifetimes
	// CAFile is set if cert-manager makes the certificates.
	CAFile string
	// Handlers are the program's own, which every table has.
	Handlers []*dispatch.Webhook
	// Policy has no table yet.
	Policy *server.Policy
	// CheckRights fails if the ServiceAccount may not read what is needed.
	CheckRights func(context.Context, []lookup.Need) error
	// Report says how the replica is, and Ready whether the Service sends it calls.
	Report  func() health.Report
	Ready   func() bool
	Log     *slog.Logger
	Metrics *metrics.Registry
}

// A Manager is one replica's part in keeping the install in order.
type Manager struct {
	*own.Objects
	Certs     *certs.Keeper
	Lease     *lease.Lease
	Registrar *register.Registrar
	Change    *change.Planner
	remover   *removal.Remover

	config   Config
	failures round.FailureLog
	told     map[health.Reason]*told
}

// New returns a Manager, which does nothing until it is run.
func New(config Config) *Manager {
	install, definitions := manifest.Install{Name: config.Name, Namespace: config.API.Namespace, Certs: manifest.Self}, manifest.Definitions(config.Handlers)
	if config.CAFile != "" {
		install.Certs, definitions = manifest.CertManager, nil
	}
	o := own.New(config.API, install, config.SharedNamespace, config.Replica, config.Log)
	m := &Manager{Objects: o, config: config, told: map[health.Reason]*told{}}
	m.Certs, m.Lease, m.remover = certs.New(o, config.Lifetimes, config.CAFile), lease.New(o, time.Now()), removal.New(o)
	m.Registrar = register.New(o, definitions, m.Certs.Bundle, m.Lease.Watchdog.Reachable)
	m.Change = &change.Planner{Follower: change.NewFollower(m.Registrar, config.Policy, config.CheckRights), Handlers: manifest.HandlerNames(config.Handlers)}
	m.Change.Tell = func(ctx context.Context, fault health.Fault) {
		m.writeEvent(ctx, fault, told{since: time.Now(), count: 1})
	}
	count := config.Metrics.Counter("usher_manage_failures_total", "Rounds of --manage in which a call to the API server failed.")
	count.Add(metrics.Labels{}, 0)
	m.failures, m.Change.Failures = round.FailureLog{Log: m.Log, Count: count}, round.FailureLog{Log: m.Log, Count: count}
	return m
}

// Faults says what the replica has found wrong with the install's own objects.
func (m *Manager) Faults() (faults []health.Fault) {
	if m.Lease.Watchdog.Stale.Load() {
		faults = append(faults, health.Fault{Reason: health.Unreachable, Message: "the watchdog is stale: the API server reaches no replica", Remedy: health.RemedyForUnreachable})
	}
	for _, failures := range []*round.FailureLog{&m.failures, &m.Change.Failures} {
		if fault, lasting := failures.Fault(); lasting {
			return append(faults, fault)
		}
	}
	return faults
}

// Run waits for the first try of [change.Follower.Run], and takes rounds until ctx ends. Then it gives up
// the Lease and, if the install is being deleted, removes the webhook configurations.
func (m *Manager) Run(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-m.Change.Started:
	}
	m.StartWatches(ctx)
	for ctx.Err() == nil {
		err := m.Round.Take(ctx, m.round, func() { m.Refresh(ctx, m.Change.Followed()...) })
		if ctx.Err() != nil {
			break
		}
		m.failures.Report(err)
		if m.Lease.Watchdog.Report(m.Log, m.config.Ready(), time.Now()); m.Lease.Held() {
			m.writeEvents(ctx, m.config.Report().Faults, time.Now())
		}
		// A replica that holds the Lease keeps its pace, or it would lose it.
		m.Round.Wait(ctx, err != nil, m.Lease.Held())
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := errors.Join(m.remover.Stop(ctx), m.Lease.Release(ctx)); err != nil {
		m.Log.Warn("could not hand over before stopping", "error", err)
	}
}

// round returns no error for a lost compare-and-swap: the next round starts from the winner's write.
func (m *Manager) round(ctx context.Context) error {
	live, err := m.ReadConfigurations(ctx)
	if kubeapi.IsForbidden(err) {
		// The entries may well be registered, so the replica must serve them, and say what it lacks.
		m.Certs.TakeStored(ctx, time.Now())
		_, _ = m.Lease.Hold(ctx, "", m.config.Report().JSON())
		return err
	}
	if err == nil {
		err = m.Identify(ctx)
	}
	if err != nil {
		m.Lease.SetHeld(false)
		return err
	}
	m.Registrar.NoteDeletions(live, time.Now())
	secretErr := m.Certs.Sync(ctx, live, m.Registrar.ConversionBundles(ctx), time.Now())
	work, planErr := m.Change.Plan(ctx, live, m.Lease.Watchdog.Decided(time.Now()), time.Now())
	leading, leadErr := m.Lease.Hold(ctx, work.Urgent, m.Change.Report(work, m.config.Report(), time.Now()).JSON())
	if leading && len(m.Certs.Bundle()) > 0 && !kubeapi.IsConflict(secretErr) {
		leadErr = m.lead(ctx, live, work)
	}
	return errors.Join(kubeapi.UnlessConflict(secretErr), planErr, kubeapi.UnlessConflict(leadErr))
}

// lead does what only the holder of the Lease may.
func (m *Manager) lead(ctx context.Context, live []own.Configuration, work change.Plan) error {
	owner, left, err := m.remover.OwnerOrLeave(ctx)
	if left || err != nil {
		return err
	}
	// First, so that entries which the API server refuses do not stop the reading of a kind.
	conversionErr := m.Registrar.RegisterConversions(ctx)
	if errors.Is(conversionErr, round.ErrUnconfirmed) {
		return conversionErr
	}
	// A change of policy must be able to get past such entries, too.
	refusal := m.Registrar.Register(ctx, live, work.Wanted, owner)
	if refusal != nil && !register.IsRefused(refusal) {
		return errors.Join(conversionErr, kubeapi.UnlessConflict(refusal))
	}
	return errors.Join(conversionErr, refusal, kubeapi.UnlessConflict(m.Change.Advance(ctx, work)),
		m.Change.Announce(ctx, work.Revision, time.Now()), kubeapi.UnlessConflict(m.remover.AdoptRBAC(ctx, owner, m.config.Policy.Table(), time.Now())))
}
