//go:build e2e

package outage

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestAChangeOfValuesAloneIsRolledOutWithNoFailedWrite(t *testing.T) {
	t.Parallel()
	shared, cluster := e2e.Path(t, "examples/fleet/shared"), e2e.Start(t) // the example covers every namespace
	valuesOf := func(name string) string { return e2e.Path(t, "examples/fleet/clusters/"+name+".yaml") }
	for _, way := range []string{"manifests", "chart"} {
		t.Run(way, func(t *testing.T) {
			s := newSite(t, cluster, way)
			deploy := func(name string) {
				if way == "chart" {
					s.HelmUpgrade(t, s.helmValues(t, shared, "--policy", valuesOf(name)))
					return
				}
				s.WriteManifests(t, shared, valuesOf(name))
				require.Empty(t, s.Apply(t))
			}
			if way == "chart" {
				s.Install = cluster.PrepareRelease(t, way, way+"-home", e2e.Options{ServeArgs: serveArgs()})
			} else {
				s.write(t, shared)
			}
			run := func(replicas int, image string) error {
				return s.create("/apis/apps/v1/namespaces/%s/deployments", fmt.Sprintf(`{"metadata":{"name":"web"},"spec":{"replicas":%d,"selector":{"matchLabels":{"a":"b"}},
					"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"app","image":%q}]}}}}`, replicas, image))
			}
			const released = "registry.example.com/released/web:1"

			deploy("prod")
			s.start(t)
			s.awaitWell(t, "--policy", shared, "--policy", valuesOf("prod"))
			assert.NoError(t, run(100, released))
			assert.ErrorContains(t, run(1, "redis"), "fixed-tags")

			writes := e2e.StartLoad(t, 2, 60*time.Millisecond, func() error {
				return errors.Join(expect(false, run(3, released)), expect(true, run(101, released)), expect(true, run(1, "quay.io/a/b:1")))
			})
			deploy("dev")
			s.awaitWell(t, "--policy", shared, "--policy", valuesOf("dev"))
			writes.Finish(t, "writes")
			assert.ErrorContains(t, run(100, released), "spec.replicas: is 100, but must be at most 3")
			assert.NoError(t, run(1, "redis"))
			assert.Equal(t, 1, s.usherStatus(t, "--policy", shared, "--policy", valuesOf("prod")).ExitCode)
		})
	}
}
