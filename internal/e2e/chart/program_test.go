//go:build e2e

package chart

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

// defaultLimit is the memory limit that a new Pod gets. The starter policy's is 256Mi.
func defaultLimit(t *testing.T, apps e2e.Kubectl) string {
	t.Helper()
	return apps.Try(t, "run", "web", "--image=web", "--dry-run=server", "-o=jsonpath=limit={.spec.containers[0].resources.limits.memory}").Stdout
}

// It is not parallel, since both installs cover other tests' namespaces.
func TestWithNoPolicyTheStarterServesOnlyAProgramWithNoHandlers(t *testing.T) {
	cluster := e2e.Shared(t)
	apps := cluster.NewNamespace(t, "usher=enabled", "program=true")

	t.Run("Usher", func(t *testing.T) {
		release := cluster.PrepareRelease(t, "plain", "plain", e2e.Options{})
		release.HelmUpgrade(t)
		start(t, release, 1)
		e2e.Await(t, "the starter policy", func() bool { return defaultLimit(t, apps) == "limit=256Mi" })
	})

	t.Run("a Go program, in a release that is not named after it", func(t *testing.T) {
		r := release{cluster: cluster, apps: apps.Namespace}
		r.Install = cluster.PrepareRelease(t, "usher", "program", e2e.Options{Binary: e2e.Build(t, "./examples/minimal")})
		assertHandlersButNoStarter := func() {
			t.Helper()
			e2e.Await(t, "the handler", func() bool {
				return strings.Contains(apps.Try(t, "create", "deployment", "web", "--image=web", "--dry-run=server").Stderr, "name the team")
			})
			assert.Equal(t, "limit=", defaultLimit(t, apps))
			assert.Equal(t, "watchdog.usher.usher.internal", cluster.Field(t, "mutatingwebhookconfiguration/usher", "{.webhooks[*].name}"))
		}
		r.HelmUpgrade(t)
		start(t, r.Install, 1)
		assertHandlersButNoStarter()

		r.upgrade(t, refusing("program", "mine"))
		r.await(t, "mine")
		assertHandlersButNoStarter()

		r.HelmUpgrade(t, "--set=revertToStarter=true")
		r.await(t, "admitted")
		assertHandlersButNoStarter()
		assert.Equal(t, "1", cluster.In("program").Field(t, "deployment/usher", "{.metadata.generation}"), "no Pod was restarted")

		r.HelmUpgrade(t, `--set-file=policies.starter\.yaml=`+e2e.Path(t, "deploy/chart/files/starter.yaml"))
		e2e.Await(t, "the starter policy, once it is asked for", func() bool { return defaultLimit(t, apps) == "limit=256Mi" })
	})
}
