// Package change puts a changed policy in force. Each replica's [Follower] loads the revisions, and its
// [Planner] says what the holder of the Lease is to register and record. Package rollout has the stages.
package change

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
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/register"
	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/lookup"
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

// A Follower is a replica's own part in changes of policy: it holds the revisions that the state and the
// ConfigMap name, serves the current one, and says so. It runs apart from the rounds, since
// loading can wait for a cache, and since it must go on while the server drains.
type Follower struct {
	*own.Objects
	Failures round.FailureLog
	// Tell writes the Event of a replica that is about to give up.
	Tell func(context.Context, health.Fault)
	// Started is closed once the replica serves what the others do, or knows why it cannot.
	Started chan struct{}

	start       func()
	registrar   *register.Registrar
	checkRights func(context.Context, []lookup.Need) error
	policy      *server.Policy
	configMap   *kubeapi.Watched[policy.ConfigMap]
	state       *kubeapi.Watched[stateSecret]
	woken, said round.Signal

	// following is false while the policy comes from the files.
	following atomic.Bool
	// outdatedAt is when a call named a revision that this replica lacks, until it has looked again.
	outdatedAt atomic.Pointer[time.Time]
	reading    atomic.Pointer[reading]

	joinAt, remindedAt time.Time
	lastWanted         string
}

// NewFollower takes a policy that has no table yet. CheckRights fails if the ServiceAccount may not read what is needed.
func NewFollower(r *register.Registrar, served *server.Policy, checkRights func(context.Context, []lookup.Need) error) *Follower {
	f := &Follower{Objects: r.Objects, registrar: r, policy: served, checkRights: checkRights}
	f.woken, f.said, f.Started = make(round.Signal, 1), make(round.Signal, 1), make(chan struct{})
	f.start = sync.OnceFunc(func() { close(f.Started) })
	changed := func() {
		f.woken.Send()
		f.Round.Woken.Send()
	}
	f.configMap = kubeapi.NewWatched[policy.ConfigMap](f.API, f.Ref("v1", "ConfigMap", f.Install.PolicyName()), changed)
	f.state = kubeapi.NewWatched[stateSecret](f.API, f.Ref("v1", "Secret", f.Install.StateName()), changed)
	return f
}

// Followed returns the objects that the policy comes from. There are none while it comes from the files.
func (f *Follower) Followed() []own.Watched {
	if !f.following.Load() {
		return nil
	}
	return []own.Watched{f.configMap, f.state}
}

// Revision returns the table of a revision, or nil if this replica does not hold it.
func (f *Follower) Revision(revision string) *dispatch.Table {
	table := f.policy.Revision(revision)
	if table == nil {
		f.outdatedAt.CompareAndSwap(nil, new(time.Now()))
	}
	return table
}

// Ready fails for a replica that has no policy, or has been left behind by a change and cannot catch up.
func (f *Follower) Ready() error {
	if refusal := f.policy.Refused(); f.policy.Table() == nil && refusal != nil {
		return health.NotLoaded(refusal.Cause)
	} else if f.policy.Table() == nil {
		return errors.New("no policy is loaded yet")
	}
	if at := f.outdatedAt.Load(); at != nil && f.following.Load() && time.Since(*at) > catchUpTime {
		return errors.New("the policy has changed, and this replica cannot read it from the API server")
	}
	return nil
}

// Run keeps the policy up to date until ctx ends, and tells reloads how that goes. It fails only
// if the policy has a mistake, and there is no other to start with.
func (f *Follower) Run(ctx context.Context, reloads *server.Watcher) error {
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
	for ctx.Err() == nil {
		err := f.join(ctx)
		switch refusal := f.policy.Refused(); {
		case f.following.Load():
			startWatching()
			f.start()
			err = f.follow(ctx, reloads)
		case f.policy.Table() != nil:
			if f.start(); f.policy.Path() != "" {
				reloads.Report(f.policy.Reload(f.entriesCheck(ctx)))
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
			break
		}
		if f.Failures.Report(kubeapi.UnlessConflict(err)); kubeapi.IsConflict(err) {
			f.woken.Send()
		}
		f.woken.Wait(ctx, followInterval)
	}
	return nil
}

func (f *Follower) follow(ctx context.Context, reloads *server.Watcher) error {
	stored, wanted, live, err := f.look(ctx)
	if err != nil {
		return err
	}
	state := f.agreed(stored, live)
	if state.Current == "" { // the Secret was deleted
		state.Current = f.policy.Serving()
	}
	if state.Progress != stored.state().Progress {
		f.Log.Info("restoring the state, which was deleted or is an earlier one", "secret", f.state.Name)
		return f.record(ctx, stored, rollout.Step{Progress: state.Progress, Silent: slices.Collect(maps.Keys(state.Words))})
	}
	f.policy.Keep(lastCall, state.Current, state.Next, state.Last, wanted.revision)
	// What is wrong with either of these was reported when the ConfigMap had it.
	if f.holdStored(stored, wanted, state.Current, nil, true) != nil {
		_ = f.holdStored(stored, wanted, state.Current, nil, false)
	}
	if f.policy.Serve(state.Current) {
		f.Log.Info("policy in force", "revision", state.Current)
	}
	_ = f.holdStored(stored, wanted, state.Next, nil, true)
	f.said.Send()

	broken := f.policy.Note(wanted.revision, f.hold(wanted, f.entriesCheck(ctx), true))
	isNew := broken == nil && wanted.revision != f.lastWanted
	if reloads.Report(isNew, broken); isNew {
		f.lastWanted = wanted.revision
		f.Round.Woken.Send()
	}
	f.said.Send()
	return nil
}

// catchUp asks the API server after a call for a revision that this replica lacks, in case the watches have
// gone silent. It runs apart from the loading, since a watch that is only late may well answer sooner.
func (f *Follower) catchUp(ctx context.Context) {
	var never round.Signal
	for never.Wait(ctx, followInterval) {
		if f.outdatedAt.Load() != nil && f.state.Refresh(ctx) == nil && f.configMap.Refresh(ctx) == nil {
			f.outdatedAt.Store(nil)
			f.woken.Send()
		}
	}
}

// look reads all that decides which policy is to serve.
func (f *Follower) look(ctx context.Context) (stored stateSecret, wanted *reading, live []own.Configuration, err error) {
	// The configurations come first, or a step that is taken meanwhile would make the state look old.
	live, liveErr := f.ReadConfigurations(ctx)
	stored, stateErr := own.GetOrCreate(ctx, f.Objects, f.state, func(blank own.Object) stateSecret { return stateSecret{Object: blank} })
	wanted, err = f.read(ctx)
	if live == nil && (f.following.Load() || kubeapi.IsForbidden(liveErr)) {
		live, liveErr = make([]own.Configuration, len(f.Configurations)), nil // the rounds report it
	}
	return stored, wanted, live, errors.Join(liveErr, stateErr, err)
}

func (f *Follower) hold(r *reading, check server.Check, prepare bool) error {
	if r.err != nil {
		return r.err
	}
	return f.policy.Hold(r.revision, r.files, check, prepare)
}

// holdStored takes a revision from the state or the ConfigMap. It does nothing for an empty one.
func (f *Follower) holdStored(stored stateSecret, wanted *reading, revision string, check server.Check, prepare bool) error {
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
