// Package rollout says how a change of policy is put in force, so that no write is misjudged
// although its calls go to different replicas.
//
// Replicas never switch by themselves. Each holds both revisions, and the URL of each webhook
// entry names the revision to use. So a stage takes effect for all replicas at once, when the
// API server reads a configuration. What remains is that a write meets the two configurations
// at different moments. The stages are such that either half of one fits the other half of the next:
//
//	Stage     Mutates by   Refuses
//	Steady    current      what current refuses
//	Either    current      what both refuse
//	Mutating  next         what both refuse
//	Pinned    next         what next refuses; next is now called current
package rollout

import "slices"

// A Stage is how far a change has come.
type Stage string

// The stages, in order. In Steady alone the URLs name no revision.
const (
	Steady   Stage = ""
	Either   Stage = "either"
	Mutating Stage = "mutating"
	Pinned   Stage = "pinned"
)

// Progress is what all replicas must agree on. A revision is a digest of a policy's files.
type Progress struct {
	Current string `json:"current"`
	Next    string `json:"next,omitzero"`
	Stage   Stage  `json:"stage,omitzero"`
	// Last is the revision that was current, while the stage is Pinned.
	Last string `json:"last,omitzero"`
	// Sequence grows with each step, so that a state from a backup can be told from the latest.
	Sequence int64 `json:"sequence,omitzero"`
}

// A Word is what one replica says of itself.
type Word struct {
	// Holds are the revisions that it can answer for, and Serves the one for URLs that name none.
	Holds  []string `json:"holds"`
	Serves string   `json:"serves"`
	// Said changes when a replica that is behind repeats itself, to show that it is alive.
	Said string `json:"said,omitzero"`
}

// Equal reports whether two words are the same in all.
func (w Word) Equal(other Word) bool {
	return slices.Equal(w.Holds, other.Holds) && w.Serves == other.Serves && w.Said == other.Said
}

// State is the progress, with each replica's word by its name.
type State struct {
	Progress
	Words map[string]Word
}

// Awaits reports whether the other replicas may be waiting for one with this word.
// It has wanted in its ConfigMap.
func (s State) Awaits(word Word, wanted string) bool {
	if word.Serves != s.Current {
		return true
	}
	for _, other := range s.Words {
		if slices.Contains(other.Holds, wanted) {
			return !slices.Contains(word.Holds, wanted)
		}
	}
	return false
}
