package manage

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/lookup"
)

// registeredAnnotation is on the mutating configuration. The entries decide what is in force, so it
// outweighs a state Secret that has been deleted, or put back from a backup.
const registeredAnnotation = "usher.internal/registered"

// registered is what the entries were written for.
type registered struct {
	// Progress is empty while the policy comes from files.
	Progress rollout.Progress `json:"progress,omitzero"`
	// Rights is a digest of those that the current table needs.
	Rights string `json:"rights"`
}

func registeredIn(live []configuration) (r registered) {
	_ = json.Unmarshal([]byte(live[dispatch.Mutate].Metadata.Annotations[registeredAnnotation]), &r) // unreadable is as absent
	return r
}

// outdates reports whether the entries are ahead of a state.
func (r registered) outdates(state rollout.State) bool {
	return r.Progress.Current != "" && (state.Current == "" || r.Progress.Sequence > state.Sequence)
}

func digestOfRights(table *dispatch.Table) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, lookup.Rights(table.Needs()))))
}

// enforces reports whether the API server calls the install for anything but the watchdog.
func enforces(live []configuration) bool {
	return slices.ContainsFunc(live, func(c configuration) bool {
		return slices.ContainsFunc(c.Webhooks, func(e entry) bool { return !isWatchdog(e) })
	})
}

func isWatchdog(e entry) bool {
	service := e.ClientConfig.Service
	return service != nil && service.Path != nil && *service.Path == manifest.WatchdogPath
}

// agreed returns the state, put right by the configurations as far as this replica holds their revisions.
func (f *follower) agreed(stored stateSecret, live []configuration) rollout.State {
	state, r := stored.state(), registeredIn(live)
	if r.outdates(state) && f.policy.Revision(r.Progress.Current) != nil {
		if state.Progress = r.Progress; state.Next != "" && f.policy.Revision(state.Next) == nil {
			state.Progress = rollout.Progress{Current: state.Current, Sequence: state.Sequence}
		}
	}
	return state
}
