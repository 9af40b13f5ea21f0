package check_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/command"
)

const examples = "../../examples/policies"

func TestExamplePoliciesMatchTheirGoldenFiles(t *testing.T) {
	var stdout, stderr strings.Builder
	code := command.Run(t.Context(), command.Program{Name: "usher", Namespace: "usher-system"},
		[]string{"test", examples}, command.Streams{Out: &stdout, Err: &stderr})
	assert.Zero(t, code, stdout.String())
	assert.Empty(t, stderr.String(), "no example may give a warning")
}

func TestEachClusterOfTheFleetMatchesItsOwnGoldenFilesAndNoOthers(t *testing.T) {
	t.Chdir(examples + "/../fleet")
	clusters := []string{"prod", "staging", "dev"}
	for _, values := range clusters {
		for _, tests := range clusters {
			var out strings.Builder
			code := command.Run(t.Context(), command.Program{Name: "usher", Namespace: "usher-system"},
				[]string{"test", "--strict", "--policy", "shared", "--policy", "clusters/" + values + ".yaml", "tests/" + tests}, command.Streams{Out: &out, Err: &out})
			assert.Equal(t, map[bool]int{true: 0, false: 1}[values == tests], code, out.String())
		}
	}
}

// An update of the golden files must not quietly turn a refusal into an admission.
func TestExampleObjectsAreNamedForTheirResult(t *testing.T) {
	policies, err := filepath.Glob(examples + "/*/policy.yaml")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(policies), 25)
	index, err := os.ReadFile(examples + "/README.md")
	require.NoError(t, err)
	for _, policy := range policies {
		folder := filepath.Dir(policy)
		assert.Contains(t, string(index), "("+filepath.Base(folder)+"/policy.yaml)")
		assert.FileExists(t, filepath.Join(folder, "admitted.golden"))
		goldens, err := filepath.Glob(folder + "/*.golden")
		require.NoError(t, err)
		assert.Greater(t, len(goldens), 1, folder)
		for _, path := range goldens {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			result := "admitted"
			switch text := string(data); {
			case strings.Contains(text, "\nverdict: denied"):
				result = "denied"
			case strings.Contains(text, "\nchangedBy:"):
				result = "changed"
			case strings.Contains(text, "\nfindings:"):
				result = "warned"
			}
			assert.Regexp(t, "^"+result, filepath.Base(path), path)
		}
	}
}
