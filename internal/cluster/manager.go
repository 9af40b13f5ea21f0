// Package cluster keeps an install in order from the inside: its certificates,
// its webhook configurations, and their removal.
//
// Each replica runs the same round every two seconds: read the objects, work
// out what they should be, and write the difference by compare-and-swap. No
// step depends on having taken the one before, so any replica can carry on
// where another was killed.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/certset"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/kubeapi"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/metrics"
)

const (
	roundInterval = 2 * time.Second
	maxBackoff    = 10 * time.Second
	// stopTimeout keeps an absent API server from outlasting the Pod's grace period.
	stopTimeout  = 10 * time.Second
	removalTries = 4
)

// Config says what a Manager looks after.
type Config struct {
	API *kubeapi.Client
	// Name is the install's; Replica is this Pod's.
	Name, Replica string
	Lifetimes     Lifetimes
	// Webhooks returns what is served now.
	Webhooks func() []*dispatch.Webhook
	Log      *slog.Logger
	Metrics  *metrics.Registry
}

// A Manager is one replica's part in keeping the install in order.
type Manager struct {
	api      *kubeapi.Client
	install  manifest.Install
	labels   map[string]string
	webhooks func() []*dispatch.Webhook
	log      *slog.Logger
	failures *metrics.Counter

	certificates certificates
	lease        lease
	watchdog     watchdog
	leading      atomic.Bool

	lastFailure string
	ownersDue   time.Time
}

// New returns a Manager, which does nothing until it is run.
func New(config Config) *Manager {
	install := manifest.Install{Name: config.Name, Namespace: config.API.Namespace, Certs: manifest.Self}
	m := &Manager{api: config.API, install: install, webhooks: config.Webhooks, log: config.Log}
	labelled, _ := manifest.Webhooks(install, nil)
	m.labels = labelled.Labels
	m.certificates.issuer = issuer{config.Name, certset.ServiceHosts(install.Name, install.Namespace), config.Lifetimes}
	m.lease.replica = config.Replica
	m.watchdog.started = time.Now()

	m.failures = config.Metrics.Counter("usher_manage_failures_total", "Rounds of --manage in which a call to the API server failed.")
	m.failures.Add(metrics.Labels{}, 0)
	config.Metrics.Gauge("usher_watchdog_age_seconds", "Time since the API server was last seen to reach a replica.",
		func() float64 { return m.watchdog.age(time.Now()).Seconds() })
	config.Metrics.Gauge("usher_leader", "1 on the replica that holds the Lease.", func() float64 {
		if m.leading.Load() {
			return 1
		}
		return 0
	})
	return m
}

// Run takes rounds until ctx ends. Then it gives up the Lease and, if the
// install is being deleted, removes the webhook configurations.
func (m *Manager) Run(ctx context.Context) {
	backoff := kubeapi.Backoff{Min: roundInterval, Max: maxBackoff}
	for ctx.Err() == nil {
		err := m.round(ctx)
		if ctx.Err() != nil {
			break
		}
		m.report(err)
		m.watchdog.report(m.log, time.Now())
		// A replica that has just renewed the Lease keeps its pace, or it would lose it.
		select {
		case <-ctx.Done():
		case <-time.After(backoff.Next(err != nil && !m.leading.Load())):
		}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	// Nobody comes after the last replica, so one failed call must not end its work.
	err := m.removeIfUninstalled(ctx)
	for try := 1; err != nil && try < removalTries && ctx.Err() == nil; try++ {
		time.Sleep(time.Second)
		err = m.removeIfUninstalled(ctx)
	}
	if err := errors.Join(err, m.releaseLease(ctx)); err != nil {
		m.log.Warn("could not hand over before stopping", "error", err)
	}
}

// round returns no error for a lost compare-and-swap: the next round starts from the winner's write.
func (m *Manager) round(ctx context.Context) error {
	// These are read before the Lease is renewed, so that a replica that then
	// stalls cannot overwrite what its successor wrote.
	live, err := m.readConfigurations(ctx)
	if err != nil {
		m.setLeading(false)
		return err
	}
	secretErr := m.syncCertificates(ctx, live)
	leading, leadErr := m.holdLease(ctx)
	m.setLeading(leading)
	if bundle := m.certificates.stored.CA.Cert; leading && len(bundle) > 0 && !kubeapi.IsConflict(secretErr) {
		leadErr = m.lead(ctx, live, bundle)
	}
	return errors.Join(unlessConflict(secretErr), unlessConflict(leadErr))
}

// lead does what only the holder of the Lease may.
func (m *Manager) lead(ctx context.Context, live []configuration, bundle []byte) error {
	var namespace object
	if err := m.api.Get(ctx, m.namespaceRef(), &namespace); err != nil {
		return err
	}
	if namespace.Metadata.DeletionTimestamp != nil {
		return m.leaveNamespace(ctx)
	}
	if err := m.register(ctx, live, bundle, namespace); err != nil {
		return err
	}
	return m.adoptRBAC(ctx, namespace)
}

// report logs a failure when it starts or changes, not in every round.
func (m *Manager) report(err error) {
	failure := ""
	if err != nil {
		failure = err.Error()
		m.failures.Add(metrics.Labels{}, 1)
	}
	switch {
	case failure == m.lastFailure:
	case err != nil:
		m.log.Warn("cannot manage the install; still serving, and will try again", "error", err)
	default:
		m.log.Info("managing the install again")
	}
	m.lastFailure = failure
}

func unlessConflict(err error) error {
	if kubeapi.IsConflict(err) {
		return nil
	}
	return err
}
