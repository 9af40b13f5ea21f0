// Package manage keeps an install in order from the inside: its certificates,
// its webhook configurations, and their removal.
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
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/serve/metrics"
	"github.com/usher/usher/internal/serve/server"
)

const (
	// stopTimeout keeps an absent API server from outlasting the Pod's grace period.
	stopTimeout  = 10 * time.Second
	removalTries = 4
)

// Config says what a Manager looks after.
type Config struct {
	API *kubeapi.Client
	// Name is the install's; Replica is this Pod's.
	Name, Replica string
	// SharedNamespace says that the namespace outlives the install, whose ClusterRole owns its objects instead.
	SharedNamespace bool
	Lifetimes       Lifetimes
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
	config   Config
	api      *kubeapi.Client
	install  manifest.Install
	labels   map[string]string
	replica  string
	log      *slog.Logger
	failures failureLog

	objects
	pace              pace
	certificates      certificates
	definitions       []*converted
	lease             lease
	watchdog          watchdog
	follower          *follower
	timetable         rollout.Timetable
	leading, changing atomic.Bool

	identified bool
	// confirmed says that this round started from the API server's word, and not from a watch's.
	confirmed bool
	// advanced says that it has taken a change of policy to its next stage.
	advanced bool
	// bundle is what every caBundle is to be.
	bundle []byte
	// refused has, by phase, the entries that the cluster last refused.
	refused  [2][]entry
	undidAKS [2]bool
	told     map[health.Reason]told
	// inForceAt is since when inForceRevision has been.
	inForceAt       time.Time
	inForceRevision string
	// existing counts the configurations of the last round.
	existing int
	// excluded is what the Deployment last said.
	excluded                                               atomic.Pointer[manifest.Namespaces]
	ownersDue, validatingDue, creationDue, announcementDue time.Time
}

// New returns a Manager, which does nothing until it is run.
func New(config Config) *Manager {
	install := manifest.Install{Name: config.Name, Namespace: config.API.Namespace, Certs: manifest.Self}
	m := &Manager{config: config, api: config.API, install: install, replica: config.Replica, log: config.Log, pace: newPace(), told: map[health.Reason]told{}}
	m.nameObjects(config.SharedNamespace)
	if config.CAFile != "" {
		m.install.Certs = manifest.CertManager
	} else {
		m.secret = watch[secret](m, m.namespacedRef("v1", "Secret", install.SecretName()))
		m.watchDefinitions(config.Handlers)
	}
	labelled, _ := manifest.Webhooks(install, nil)
	m.labels = labelled.Labels
	m.certificates.issuer = issuer{install.Name, certset.ServiceHosts(install.Name, install.Namespace), config.Lifetimes}
	m.lease.replica = config.Replica
	m.watchdog.started = time.Now()

	m.failures.log, m.failures.count = m.log, config.Metrics.Counter("usher_manage_failures_total", "Rounds of --manage in which a call to the API server failed.")
	m.failures.count.Add(metrics.Labels{}, 0)
	m.follower = newFollower(m, config.Policy)
	config.Metrics.Gauge("usher_watchdog_age_seconds", "Time since the API server was last seen to reach a replica.",
		func() float64 { return m.watchdog.age(time.Now()).Seconds() })
	config.Metrics.Gauge("usher_leader", "1 on the replica that holds the Lease.", oneWhile(&m.leading))
	config.Metrics.Gauge("usher_policy_changing", "1 while a changed policy is being put in force.", oneWhile(&m.changing))
	return m
}

func oneWhile(condition *atomic.Bool) func() float64 {
	return func() float64 {
		if condition.Load() {
			return 1
		}
		return 0
	}
}

// Run takes rounds until ctx ends. Then it gives up the Lease and, if the
// install is being deleted, removes the webhook configurations.
func (m *Manager) Run(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-m.follower.started:
	}
	for _, object := range m.watched {
		go object.Run(ctx)
	}
	for ctx.Err() == nil {
		err := m.round(ctx)
		if errors.Is(err, errUnconfirmed) {
			err = m.confirmedRound(ctx)
		}
		if ctx.Err() != nil {
			break
		}
		m.failures.report(err)
		if m.watchdog.report(m.log, m.config.Ready(), time.Now()); m.leading.Load() {
			m.writeEvents(ctx, m.config.Report().Faults)
		}
		// A replica that holds the Lease keeps its pace, or it would lose it.
		m.pace.wait(ctx, err != nil, m.leading.Load())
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

// errUnconfirmed ends a round that would write a configuration. Compare-and-swap guards
// only the object that is written, and the watches on the others may lag.
var errUnconfirmed = errors.New("the round must start again from the API server's word")

func (m *Manager) confirmedRound(ctx context.Context) error {
	m.pace.spend()
	// Reading comes before the Lease is renewed, so that a replica that then
	// stalls cannot overwrite what its successor wrote.
	start := time.Now()
	m.refresh(ctx)
	m.lease.latency = time.Since(start)
	m.confirmed = true
	defer func() { m.confirmed, m.advanced = false, false }()
	err := m.round(ctx)
	if m.advanced { // and the new stage is to be registered
		err = m.round(ctx)
	}
	return err
}

// round returns no error for a lost compare-and-swap: the next round starts from the winner's write.
func (m *Manager) round(ctx context.Context) error {
	if err := m.identify(ctx); err != nil {
		return err
	}
	live, err := m.readConfigurations(ctx)
	if err != nil {
		m.setLeading(false)
		return err
	}
	m.noteDeletions(live)
	secretErr := m.syncBundle(ctx, live)
	work, planErr := m.plan(ctx, live)
	leading, leadErr := m.holdLease(ctx, work.urgent, m.reportFor(work).JSON())
	m.setLeading(leading)
	if leading && len(m.bundle) > 0 && !kubeapi.IsConflict(secretErr) {
		leadErr = m.lead(ctx, live, work)
	}
	return errors.Join(unlessConflict(secretErr), planErr, unlessConflict(leadErr))
}

// lead does what only the holder of the Lease may.
func (m *Manager) lead(ctx context.Context, live []configuration, work plan) error {
	owner, err := m.namespace.Get(ctx)
	if err == nil && owner.Metadata.DeletionTimestamp == nil && m.sharesNamespace() {
		owner, err = m.owner.Get(ctx)
	}
	if err != nil {
		return err
	}
	if owner.Metadata.DeletionTimestamp != nil {
		return m.leave(ctx)
	}
	// First, so that entries which the API server refuses do not stop the reading of a kind.
	conversionErr := m.registerConversions(ctx, m.bundle)
	if errors.Is(conversionErr, errUnconfirmed) {
		return conversionErr
	}
	// A change of policy must be able to get past such entries, too.
	refusal := m.register(ctx, live, work.wanted, owner)
	if refusal != nil && !isRefused(refusal) {
		return errors.Join(conversionErr, unlessConflict(refusal))
	}
	return errors.Join(conversionErr, refusal, unlessConflict(m.advance(ctx, work)), m.announce(ctx, work.revision), unlessConflict(m.adoptRBAC(ctx, owner)))
}
