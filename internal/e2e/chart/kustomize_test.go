//go:build e2e

package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// kustomized applies an install named name through an overlay.
func kustomized(t *testing.T, name, overlay string) *e2e.Install {
	t.Helper()
	cluster := e2e.Shared(t)
	in := cluster.Prepare(t, e2e.Options{Policy: writeFile(t, refusing(name, name)), ManifestArgs: []string{"--name", name, "--register=server"}})
	files, err := filepath.Glob(filepath.Join(in.Dir, "*.yaml"))
	require.NoError(t, err)
	overlay += "\nresources:\n"
	for _, file := range files {
		overlay += "  - " + filepath.Base(file) + "\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(in.Dir, "kustomization.yaml"), []byte(overlay), 0o600))
	cluster.Must(t, "apply", "--server-side", "-k", in.Dir)
	return in
}

func TestAnOverlayThatKeepsTheNamesWorks(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	in := kustomized(t, "overlaid", `
images: [{name: usher, newName: registry.example.com/usher, newTag: "1.0"}]
replicas: [{name: overlaid, count: 3}]
labels: [{pairs: {team: platform}}]`)
	in.Follow(t, "overlaid-system", "overlaid")
	start(t, in, 1)
	awaitVerdict(t, cluster, cluster.NewNamespace(t, "overlaid=true").Namespace, "no-settings")
	cluster.Must(t, "apply", "--server-side", "-k", in.Dir)
}

func TestAReplicaThatAnOverlayRenamedStaysUnreadyAndNamesTheFlag(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, overlay, namespace, deployment, flag string }{
		{"prefixed", "namePrefix: team-", "prefixed-system", "team-prefixed", "--name"},
		{"moved", "namespace: elsewhere", "elsewhere", "moved", "--namespace"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			cluster := e2e.Shared(t)
			in := kustomized(t, test.name, test.overlay)
			in.Follow(t, test.namespace, test.deployment)
			replica := in.LaunchReplica(t)

			replica.AwaitLog(t, "manifests "+test.flag+" ")
			e2e.Await(t, "more tries", func() bool { return replica.Metric(t, "usher_manage_failures_total") >= 2 })
			assert.False(t, replica.Ready())
			assert.Empty(t, cluster.In(test.namespace).Must(t, "get", "secret/"+test.name+"-tls", "lease/"+test.name, "--ignore-not-found"))
		})
	}
}

// The renamed copy's rights name the configurations of the original.
func TestARenamedCopyLeavesTheOriginalAlone(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	original := kustomized(t, "twin", "")
	original.Follow(t, "twin-system", "twin")
	start(t, original, 1)
	apps := cluster.NewNamespace(t, "twin=true").Namespace
	awaitVerdict(t, cluster, apps, "no-settings")
	original.Replicas()[0].Kill()
	versions := func() string {
		return cluster.Must(t, "get", configurations, "--field-selector=metadata.name=twin", "-o=jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := versions()
	require.Len(t, strings.Fields(before), 2)

	second := kustomized(t, "twin", `
nameSuffix: "-2"
namespace: twin-2
patches:
  - target: {kind: ClusterRole}
    patch: '- {op: add, path: /rules/-, value: {apiGroups: [""], resources: [namespaces], verbs: [get]}}'`)
	second.Follow(t, "twin-2", "twin-2")
	replica := second.LaunchReplica(t, "--shutdown-delay=0s")
	replica.AwaitLog(t, "manifests --name ")
	replica.Stop(t)
	assert.Equal(t, before, versions())
}
