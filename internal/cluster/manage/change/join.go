package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/serve/server"
)

const (
	// joinInterval is how often a replica that reads files looks whether they have become the ConfigMap's.
	joinInterval = 5 * time.Second
	// reminderInterval is for the log of a replica that cannot start.
	reminderInterval = 15 * time.Second
)

// join finds the policy to start with, and starts to follow the ConfigMap if the Deployment mounts it.
// If no policy can be loaded, that is noted, and is no error.
func (f *Follower) join(ctx context.Context) error {
	if f.following.Load() || time.Now().Before(f.joinAt) {
		return nil
	}
	mounted, err := f.mountsConfigMap(ctx)
	if mounted {
		err = f.agree(ctx)
	}
	switch {
	case mounted && err == nil && f.policy.Table() != nil:
		f.Log.Info("watching the policy", "configmap", f.configMap.Name, "revision", f.policy.Serving())
		f.lastWanted = f.policy.Serving()
		f.outdatedAt.Store(nil)
		f.following.Store(true)
		return nil
	case kubeapi.UnlessNotFound(err) != nil:
		return err
	case f.policy.Table() != nil:
		f.joinAt = time.Now().Add(joinInterval)
		return nil
	case !mounted || err != nil:
		f.loadFiles(ctx)
	}
	f.joinAt = time.Now().Add(2 * followInterval)
	return nil
}

// mountsConfigMap reports whether the policy's files are the ConfigMap's, which an overlay may have changed.
func (f *Follower) mountsConfigMap(ctx context.Context) (bool, error) {
	if f.policy.Path() == "" {
		return false, nil
	}
	live, err := f.Deployment.Get(ctx)
	if kubeapi.IsForbidden(err) {
		return false, nil // the install may have been renamed, which the rounds report
	}
	return err == nil && live.PolicyConfigMap() == f.configMap.Name, err
}

// loadFiles has no earlier policy to fall back on. So while entries are registered, the files count as in force.
func (f *Follower) loadFiles(ctx context.Context) {
	var check server.Check
	switch live, err := f.ReadConfigurations(ctx); {
	case err != nil: // the rounds report it
	case enforces(live):
		check = f.inForceCheck(ctx, live)
	default:
		check = f.firstCheck(ctx)
	}
	_ = f.policy.Load(check) // it is noted
}

// agree takes the revision that is in force, which other replicas serve or the entries are for. If none is,
// it puts this replica's own in force. The state's is the last resort, should that not load.
func (f *Follower) agree(ctx context.Context) error {
	stored, wanted, live, err := f.look(ctx)
	if err != nil {
		return err
	}
	state, mine := stored.state(), f.policy.Serving()
	delete(state.Words, f.Replica)
	inForce := state.Progress
	if r := registeredIn(live); r.outdates(state) {
		inForce = r.Progress
	}
	take := func(p rollout.Progress) bool {
		if p.Current == "" || f.holdStored(stored, wanted, p.Current, f.inForceCheck(ctx, live), mine != "") != nil {
			return false
		}
		_ = f.holdStored(stored, wanted, p.Next, nil, mine != "") // the change waits for it
		f.policy.Serve(p.Current)
		f.policy.Keep(0, p.Next) // what the files had was taken without a look at its rights
		return true
	}
	if (len(state.Words) > 0 || mine == "" && enforces(live)) && take(inForce) {
		return nil
	}
	if mine == "" {
		if err := f.policy.Note(wanted.revision, f.hold(wanted, f.firstCheck(ctx), false)); err != nil {
			_ = take(inForce) || take(state.Progress)
			return nil
		}
		mine = wanted.revision
	}
	if mine != state.Current || state.Stage != rollout.Steady {
		if err := f.record(ctx, stored, rollout.Step{Progress: rollout.Progress{Current: mine}}); err != nil {
			return err
		}
	}
	f.policy.Serve(mine)
	return nil
}

// goWithout is for a replica that has no policy. It waits, unready, for a cause in the cluster to be mended.
// It returns the error to end with for a mistake in the policy.
func (f *Follower) goWithout(ctx context.Context, cause error, reloads *server.Watcher) error {
	if _, inCluster := errors.AsType[health.Fault](cause); !inCluster {
		f.Tell(ctx, health.NotLoaded(cause))
		return fmt.Errorf("%w\nthere is no earlier policy to start with", cause)
	}
	f.start()
	if reloads.Fail(cause); time.Since(f.remindedAt) >= reminderInterval {
		f.Log.Error("policy not loaded; this replica is unready, and keeps trying", "error", cause)
		f.remindedAt = time.Now()
	}
	return nil
}
