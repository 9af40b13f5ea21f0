package command

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATimedAuditMayListOnlyWhatThePolicyNames(t *testing.T) {
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte(`apiVersion: usher.internal/v1
kind: Policy
namespaceSelector: {matchLabels: {a: b}}
rules:
  - {name: owned, match: {kinds: [Service, Secret, "apps/*/*"]}, require: [{path: metadata.labels.owner, present: true}]}
  - {name: kept, match: {kinds: [PersistentVolumeClaim], operations: [DELETE]}, deny: it stays}
`), 0o600))
	with, notes := runInstaller(t, 0, "manifests", "--policy", policy, "--audit", "1h")
	assert.Contains(t, with, "judges.\n"+`  - {apiGroups: [""], resources: [namespaces, services], verbs: [list]}`+"\n---")
	assert.Contains(t, with, "- --audit=1h0m0s\n")
	assert.Contains(t, notes, "for v1/Secret, apps/*/*, run usher audit")
	without, _ := runInstaller(t, 0, "manifests", "--policy", policy)
	assert.NotContains(t, without, "verbs: [list]")
}

func TestATimedAuditNeedsALeaseAndAnInterval(t *testing.T) {
	for want, args := range map[string][]string{
		"static does not have":       {"manifests", "--audit=1h", "--certs=static"},
		"a time of at least 1s":      {"manifests", "--audit=0"},
		"such as 30m or 24h":         {"manifests", "--audit=1d"},
		"no effect without --manage": {"serve", "--audit=1h"},
	} {
		_, message := runInstaller(t, 2, args...)
		assert.Contains(t, message, want)
	}
}

func TestAClusterIsReadOnlyThroughKubectl(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, message := runInstaller(t, 2, "audit", "--policy=../policy/starter.yaml")
	assert.Equal(t, "usher: the cluster is read through kubectl, which is not on the PATH\n", message)
}
