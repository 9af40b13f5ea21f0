package manage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/serve/server"
)

const (
	followInterval = time.Second
	// catchUpTime is enough to look again, so a call with a made-up revision makes no replica unready.
	catchUpTime = 3 * followInterval
	// lastCall is how long a revision can still be called for, once no stage names it.
	lastCall = hooklimit.MaxTimeoutSeconds * time.Second
)

// follower is a replica's own part in changes of policy: it holds the revisions that the state and the
// ConfigMap name, serves the current one, and says so. It runs apart from the rounds, since
// loading can wait for a cache, and since it must go on while the server drains.
type follower struct {
	m           *Manager
	policy      *server.Policy
	configMap   *kubeapi.Watched[policy.ConfigMap]
	state       *kubeapi.Watched[stateSecret]
	woken, said signal
	failures    failureLog
	// started is closed once the replica serves what the others do, or knows why it cannot.
	started chan struct{}

	// following is false while the policy comes from the files.
	following atomic.Bool
	// outdatedAt is when a call named a revision that this replica lacks, until it has looked again.
	outdatedAt atomic.Pointer[time.Time]
	reading    atomic.Pointer[reading]

	joinAt, remindedAt time.Time
	lastWanted         string
}

func newFollower(m *Manager, served *server.Policy) *follower {
	f := &follower{m: m, policy: served, woken: newSignal(), said: newSignal(), started: make(chan struct{}), failures: failureLog{log: m.log, count: m.failures.count}}
	changed := func() {
		f.woken.send()
		m.pace.woken.send()
	}
	f.configMap = kubeapi.NewWatched[policy.ConfigMap](m.api, m.namespacedRef("v1", "ConfigMap", m.install.PolicyName()), changed)
	f.state = kubeapi.NewWatched[stateSecret](m.api, m.namespacedRef("v1", "Secret", m.install.StateName()), changed)
	return f
}

// Revision returns the table of a revision, or nil if this replica does not hold it.
func (m *Manager) Revision(revision string) *dispatch.Table {
	table := m.follower.policy.Revision(revision)
	if table == nil {
		m.follower.outdatedAt.CompareAndSwap(nil, new(time.Now()))
	}
	return table
}

// Ready fails for a replica that has no policy, or has been left behind by a change and cannot catch up.
func (m *Manager) Ready() error {
	if served := m.follower.policy; served.Table() == nil {
		if refusal := served.Refused(); refusal != nil {
			return health.NotLoaded(refusal.Cause)
		}
		return errors.New("no policy is loaded yet")
	}
	if at := m.follower.outdatedAt.Load(); at != nil && m.follower.following.Load() && time.Since(*at) > catchUpTime {
		return errors.New("the policy has changed, and this replica cannot read it from the API server")
	}
	return nil
}

// FollowPolicy keeps the policy up to date until ctx ends, and tells reloads how that goes. It fails only
// if the policy has a mistake, and there is no other to start with. [Manager.Run] waits for its first try.
func (m *Manager) FollowPolicy(ctx context.Context, reloads *server.Watcher) error {
	f := m.follower
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	startWatching := sync.OnceFunc(func() {
		beside.Go(func() { f.configMap.Run(ctx) })
		beside.Go(func() { f.state.Run(ctx) })
		beside.Go(func() { f.speak(ctx) })
		beside.Go(func() { f.catchUp(ctx) })
	})
	for {
		err := f.join(ctx)
		switch refusal := f.policy.Refused(); {
		case f.following.Load():
			startWatching()
			f.start()
			err = f.follow(ctx, reloads)
		case f.policy.Table() != nil:
			if f.start(); f.policy.Path() != "" {
				reloads.Report(f.policy.Reload(m.entriesCheck(ctx)))
			} else {
				reloads.Report(false, nil)
			}
		case err == nil && refusal != nil:
			if err := f.goWithout(ctx, refusal.Cause, reloads); err != nil {
				return err
			}
			startWatching()
		case kubeapi.IsForbidden(err):
			f.start() // so that the rounds report it
		}
		if ctx.Err() != nil {
			return nil
		}
		if f.failures.report(unlessConflict(err)); kubeapi.IsConflict(err) {
			f.woken.send()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-f.woken:
		case <-time.After(followInterval):
		}
	}
}

func (f *follower) start() {
	select {
	case <-f.started:
	default:
		close(f.started)
	}
}

func (f *follower) follow(ctx context.Context, reloads *server.Watcher) error {
	stored, wanted, live, err := f.look(ctx)
	if err != nil {
		return err
	}
	state := f.agreed(stored, live)
	if state.Current == "" { // the Secret was deleted
		state.Current = f.policy.Serving()
	}
	if state.Progress != stored.state().Progress {
		f.m.log.Info("restoring the state, which was deleted or is an earlier one", "secret", f.state.Name)
		return f.record(ctx, stored, rollout.Step{Progress: state.Progress, Silent: slices.Collect(maps.Keys(state.Words))})
	}
	f.policy.Keep(lastCall, state.Current, state.Next, state.Last, wanted.revision)
	// What is wrong with either of these was reported when the ConfigMap had it.
	if f.holdStored(stored, wanted, state.Current, nil, true) != nil {
		_ = f.holdStored(stored, wanted, state.Current, nil, false)
	}
	if f.policy.Serve(state.Current) {
		f.m.log.Info("policy in force", "revision", state.Current)
	}
	_ = f.holdStored(stored, wanted, state.Next, nil, true)
	f.said.send()

	broken := f.policy.Note(wanted.revision, f.hold(wanted, f.m.entriesCheck(ctx), true))
	reloads.Report(broken == nil && wanted.revision != f.lastWanted, broken)
	if broken == nil && wanted.revision != f.lastWanted {
		f.lastWanted = wanted.revision
		f.m.pace.woken.send()
	}
	f.said.send()
	return nil
}

// catchUp asks the API server after a call for a revision that this replica lacks, in case the watches have
// gone silent. It runs apart from the loading, since a watch that is only late may well answer sooner.
func (f *follower) catchUp(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followInterval):
		}
		if f.outdatedAt.Load() != nil && f.state.Refresh(ctx) == nil && f.configMap.Refresh(ctx) == nil {
			f.outdatedAt.Store(nil)
			f.woken.send()
		}
	}
}

// look reads all that decides which policy is to serve.
func (f *follower) look(ctx context.Context) (stored stateSecret, wanted *reading, live []configuration, err error) {
	// The configurations come first, or a step that is taken meanwhile would make the state look old.
	live, liveErr := f.m.readConfigurations(ctx)
	stored, stateErr := getOrCreate(ctx, f.m, f.state, func(blank object) stateSecret { return stateSecret{secret{object: blank}} })
	wanted, err = f.read(ctx)
	if live == nil && f.following.Load() {
		live, liveErr = make([]configuration, len(f.m.configurations)), nil // the rounds report it
	}
	return stored, wanted, live, errors.Join(liveErr, stateErr, err)
}

func (f *follower) hold(r *reading, check server.Check, prepare bool) error {
	if r.err != nil {
		return r.err
	}
	return f.policy.Hold(r.revision, r.files, check, prepare)
}

// holdStored takes a revision from the state or the ConfigMap. It does nothing for an empty one.
func (f *follower) holdStored(stored stateSecret, wanted *reading, revision string, check server.Check, prepare bool) error {
	switch {
	case revision == "" || f.policy.Revision(revision) != nil:
		return nil
	case revision == wanted.revision:
		return f.hold(wanted, check, prepare)
	}
	files, err := stored.files(revision, f.policy.Path())
	if err == nil && policy.RevisionOf(files) != revision {
		err = fmt.Errorf("the Secret %s does not have the policy %s", f.state.Name, revision)
	}
	return f.hold(&reading{revision: revision, files: files, err: err}, check, prepare)
}
