//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { Main(m) }

func TestControlPlaneKeepsObjectsAndAuditsAcrossARestart(t *testing.T) {
	cluster := Shared(t)
	kubectl := cluster.NewNamespace(t, "team=a")
	kubectl.As("ada", "system:masters").Must(t, "create", "configmap", "kept", "--from-literal=key=value")
	assert.Contains(t, kubectl.As("nobody").Refused(t, "get", "configmaps"), "Forbidden")
	cluster.AwaitWebhooks(t)

	cluster.KillAPIServer()
	assert.False(t, cluster.Exists("/readyz"))
	cluster.StartAPIServer(t)

	assert.Equal(t, "value", kubectl.Field(t, "configmap/kept", "{.data.key}"))
	assert.True(t, slices.ContainsFunc(cluster.Audit(t), func(e AuditEvent) bool {
		return e.Verb == "create" && e.Object.Name == "kept"
	}))
}

func TestAtLeastFollowsTheVersionOfTheAPIServer(t *testing.T) {
	cluster := Shared(t)
	var minor int
	_, err := fmt.Sscanf(Command(t, "kube-apiserver", "--version"), "Kubernetes v1.%d", &minor)
	require.NoError(t, err)

	assert.True(t, cluster.AtLeast(t, "1.9"))
	assert.True(t, cluster.AtLeast(t, fmt.Sprint("1.", minor)))
	assert.False(t, cluster.AtLeast(t, fmt.Sprint("1.", minor+1)))
}
