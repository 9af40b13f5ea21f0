//go:build e2e

package chart

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

// ledger is the service that the program of that name calls.
type ledger struct {
	sync.Mutex
	calls []string
}

func (l *ledger) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	l.Lock()
	defer l.Unlock()
	l.calls = append(l.calls, r.URL.RawQuery)
}

func (l *ledger) take() (calls []string) {
	l.Lock()
	defer l.Unlock()
	calls, l.calls = l.calls, nil
	return calls
}

// It is not parallel, since the program sees every update of a ClusterRole.
func TestTheChartRunsAProgramWithItsOwnFlagsRightsAndSideEffects(t *testing.T) {
	cluster, binary, entries := e2e.Shared(t), e2e.Build(t, "./internal/e2e/testdata/ledger"), &ledger{}
	service := httptest.NewServer(entries)
	defer service.Close()
	apps, vault := cluster.NewNamespace(t, "ledger=true"), cluster.NewNamespace(t)
	vault.Must(t, "create", "secret", "generic", "token", "--from-literal=token=sesame")
	values := writeFile(t, e2e.Command(t, binary, "manifests", "--helm-values", "--name=books", "--url="+service.URL, "--token-namespace="+vault.Namespace))
	release := cluster.PrepareRelease(t, "accounts", "accounts", e2e.Options{Binary: binary})
	release.HelmUpgrade(t, "--values", values, "--set=extraArgs={--cache-limit=64Mi}") // which must not replace the program's flags
	start(t, release, 1)
	e2e.Await(t, "the entries", func() bool {
		return strings.Contains(cluster.Field(t, "validatingwebhookconfiguration/accounts", "{.webhooks[*].name}"), "careless")
	})
	cluster.AwaitWebhooks(t)

	t.Run("rights", func(t *testing.T) {
		server := cluster.As("system:serviceaccount:accounts:accounts")
		for right, answer := range map[string]string{
			"list nodes -A": "yes", "get nodes -A": "no", "create subjectaccessreviews -A": "yes",
			"patch configmap/totals -n accounts": "yes", "patch configmap/totals -n default": "no",
			"get secret/token -n " + vault.Namespace: "yes", "get secret/other -n " + vault.Namespace: "no", "get secret/token -n default": "no",
		} {
			assert.Equal(t, answer+"\n", server.Try(t, append([]string{"auth", "can-i"}, strings.Fields(right)...)...).Stdout, right)
		}
	})

	t.Run("only a real write has a side effect", func(t *testing.T) {
		const dry, written = "token=sesame&dryRun=true", "token=sesame&dryRun=false"
		assert.Equal(t, "books", apps.Must(t, "run", "a", "--image=a", "--dry-run=server", "-o=jsonpath={.metadata.labels.ledger}"))
		assert.Equal(t, []string{dry}, entries.take())
		apps.Apply(t, "{apiVersion: v1, kind: PodTemplate, metadata: {name: b}, template: {spec: {containers: [{name: b, image: b}]}}}")
		assert.Equal(t, []string{dry}, entries.take(), "its Pod is only predicted")
		apps.Must(t, "run", "c", "--image=c")
		assert.Equal(t, []string{written}, entries.take())
	})

	t.Run("the entry stays NoneOnDryRun", func(t *testing.T) {
		const configuration = "mutatingwebhookconfiguration/accounts"
		class := func() string {
			return cluster.Field(t, configuration, `{.webhooks[?(@.name=="writing.accounts.usher.internal")].sideEffects}`)
		}
		require.Equal(t, "NoneOnDryRun", class())
		release.HelmUpgrade(t, "--values", values)
		require.Equal(t, "NoneOnDryRun", class())
		cluster.Must(t, "patch", configuration, `--patch={"webhooks":[{"name":"writing.accounts.usher.internal","sideEffects":"None"}]}`)
		e2e.Await(t, "the server to put it back", func() bool { return class() == "NoneOnDryRun" })
	})

	t.Run("a failed access review refuses in a group that fails open", func(t *testing.T) {
		create := func() e2e.Result {
			return apps.Try(t, "create", "service", "clusterip", "a", "--tcp=80", "--dry-run=server")
		}
		assert.Zero(t, create().ExitCode)
		rule := cluster.Field(t, "clusterrole/accounts", "{.rules[-2]}")
		require.Contains(t, rule, "subjectaccessreviews")
		cluster.Must(t, "patch", "clusterrole/accounts", "--type=json", `--patch=[{"op":"remove","path":"/rules/-2"}]`)
		e2e.Await(t, "the denial", func() bool {
			return strings.Contains(create().Stderr, "denied the request: asks: cannot tell what the user may do")
		})

		// The handler refuses every other update of a ClusterRole now.
		assert.Contains(t, cluster.Refused(t, "label", "clusterrole/accounts", "a=b"), "cannot tell")
		cluster.Must(t, "patch", "clusterrole/accounts", "--type=json", `--patch=[{"op":"add","path":"/rules/-","value":`+rule+`}]`)
		e2e.Await(t, "the right to be back", func() bool { return create().ExitCode == 0 })
	})
}
