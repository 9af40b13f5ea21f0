package change

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/rollout"
	"github.com/usher/usher/internal/policy"
)

// Two replicas wrote this Secret while team.yaml was being added to their policy.
func TestAReleasedStateSecretOpensWhole(t *testing.T) {
	const released, current, next = "../../../../testdata/released/", "f8061a3481c5418b", "5e1b0509bad6de9c"
	text, err := os.ReadFile(released + "usher-state.json")
	require.NoError(t, err)
	var stored stateSecret
	require.NoError(t, json.Unmarshal(text, &stored))

	word := rollout.Word{Holds: []string{next, current}, Serves: current}
	assert.Equal(t, rollout.State{
		Progress: rollout.Progress{Current: current, Next: next, Stage: rollout.Mutating},
		Words:    map[string]rollout.Word{"usher-1": word, "usher-2": word},
	}, stored.state())

	const folder = released + "exceptions/policy"
	both, err := policy.Read(folder)
	require.NoError(t, err)
	for revision, want := range map[string][]policy.File{current: both[:1], next: both} {
		files, err := stored.files(revision, folder)
		require.NoError(t, err)
		assert.Equal(t, want, files)
		assert.Equal(t, revision, policy.RevisionOf(files), "or a replica would refuse the files")
	}
}
