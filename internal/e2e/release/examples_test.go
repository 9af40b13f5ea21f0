//go:build e2e

package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func installExample(t *testing.T, name, certs string) {
	t.Helper()
	e2e.Shared(t).Install(t, e2e.Options{Binary: e2e.Build(t, "./examples/"+name), Certs: certs})
}

func TestMemcachedExample(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, e2e.Path(t, "examples/memcached/crd.yaml"))
	installExample(t, "memcached", "static")
	kubectl := cluster.NewNamespace(t)
	const cache = "memcached/sessions"
	resize := func(size int) []string {
		return []string{"patch", cache, "--type=merge", fmt.Sprintf(`--patch={"spec":{"size":%d}}`, size)}
	}

	kubectl.Must(t, "create", "-f", e2e.Path(t, "examples/memcached/testdata/sample.yaml"))
	assert.JSONEq(t, `{"size": 3, "evictionPolicy": "lru"}`, kubectl.Field(t, cache, "{.spec}"))
	tooBig := kubectl.Stdin("{apiVersion: cache.my.domain/v1, kind: Memcached, metadata: {name: big}, spec: {size: 10}}")
	assert.Contains(t, tooBig.Refused(t, "create", "-f", "-"), "is 10; it must be from 1 to 9")

	assert.Contains(t, kubectl.Refused(t, resize(1)...), "go to 2 first")
	kubectl.Must(t, resize(2)...)
	assert.Contains(t, kubectl.Try(t, resize(1)...).Stderr, "a restart empties the whole cache")
	assert.Equal(t, "1", kubectl.Field(t, cache, "{.spec.size}"))

	kubectl.Must(t, "label", cache, "protected=true")
	assert.Contains(t, kubectl.Refused(t, "delete", cache), "remove the label")
	kubectl.Must(t, "label", cache, "protected-")
	kubectl.Must(t, "delete", cache)
}

func TestExamExample(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, e2e.Path(t, "examples/exam/crd.yaml"))
	installExample(t, "exam", "self")
	kubectl := cluster.NewNamespace(t)
	const exam = "{apiVersion: school.example.com/v1, kind: Exam, metadata: {name: final}, spec: {subject: %q}}"
	setStatus := func(status string) []string {
		return []string{"patch", "exam/final", "--subresource=status", "--type=merge", `--patch={"status":` + status + "}"}
	}

	assert.Contains(t, kubectl.Stdin(fmt.Sprintf(exam, "")).Refused(t, "apply", "-f", "-"), "is required")
	kubectl.Apply(t, fmt.Sprintf(exam, "maths"))
	assert.Empty(t, kubectl.Field(t, "exam/final", "{.status}"))
	assert.Contains(t, kubectl.Stdin(fmt.Sprintf(exam, "art")).Refused(t, "apply", "-f", "-"), "cannot change")

	kubectl.Must(t, setStatus(`{"room":4}`)...)
	assert.JSONEq(t, `{"room": 4, "status": "NotDone"}`, kubectl.Field(t, "exam/final", "{.status}"))
	kubectl.Must(t, setStatus(`{"status":"Done"}`)...)
	assert.Contains(t, kubectl.Refused(t, setStatus(`{"status":"InProgress"}`)...), "cannot go back")

	cluster.ApplyCRDs(t, e2e.Path(t, "examples/exam/crd-default-status.yaml"))
	e2e.Await(t, "the schema to give a new Exam its status", func() bool {
		other := kubectl.Stdin(strings.Replace(fmt.Sprintf(exam, "art"), "final", "other", 1))
		return other.Must(t, "create", "--dry-run=server", "-f", "-", "-o=jsonpath={.status.status}") == "NotDone"
	})
}

func TestSidecarAndMinimalExamplesShareACluster(t *testing.T) {
	cluster := e2e.Shared(t)
	installExample(t, "sidecar", "self")
	installExample(t, "minimal", "self")
	kubectl, unselected := cluster.NewNamespace(t, "proxy=enabled"), cluster.NewNamespace(t)
	const initContainers = "{.spec.initContainers[*].name}"

	assert.Equal(t, "Ignore 5", cluster.Field(t, "mutatingwebhookconfiguration/sidecar", "{.webhooks[0].failurePolicy} {.webhooks[0].timeoutSeconds}"))
	unselected.Must(t, "create", "-f", e2e.Path(t, "examples/sidecar/testdata/pod.yaml"))
	assert.Equal(t, "migrate", unselected.Field(t, "pod/web", initContainers))
	kubectl.Must(t, "create", "-f", e2e.Path(t, "examples/sidecar/testdata/pod.yaml"), "-f", e2e.Path(t, "examples/sidecar/testdata/job.yaml"))
	assert.Equal(t, "proxy migrate", kubectl.Field(t, "pod/web", initContainers))
	assert.Equal(t, "proxy", kubectl.Field(t, "job/report", "{.spec.template.spec.initContainers[*].name}"))
	e2e.Await(t, "the Job's three Pods, with one proxy each", func() bool {
		return kubectl.Must(t, "get", "pods", "-l=job-name=report", "-o=jsonpath={.items[*].spec.initContainers[*].name}") == "proxy proxy proxy"
	})
	kubectl.Must(t, "label", "pod/web", "job/report", "team=shop")

	deployment := kubectl.Must(t, "create", "deployment", "web", "--image=web", "--dry-run=client", "-o=yaml")
	assert.Contains(t, kubectl.Stdin(deployment).Refused(t, "create", "-f", "-"), "name the team")
	kubectl.Apply(t, strings.ReplaceAll(deployment, "app: web", "team: shop"))
}

func TestEmbeddedExample(t *testing.T) {
	cluster := e2e.Shared(t)
	work := shell{dir: t.TempDir()}
	install := cluster.Prepare(t, e2e.Options{})
	install.Dir = filepath.Join(work.dir, "deploy")
	require.NoError(t, os.CopyFS(install.Dir, os.DirFS(e2e.Path(t, "examples/embedded/deploy"))))
	work.must(t, e2e.Build(t, "."), "certs", "--inject", "deploy", "--out", "certs")
	install.Apply(t)
	t.Cleanup(func() { cluster.Must(t, "delete", "-f", install.Dir) })
	work.start(t, "()", e2e.Build(t, "./examples/embedded"), "-listen", install.ServiceAddress)
	cluster.AwaitWebhooks(t)
	kubectl := cluster.NewNamespace(t, "embedded=enabled")

	e2e.Await(t, "the server to admit a Service", func() bool {
		return kubectl.Try(t, "create", "service", "clusterip", "inside", "--tcp=80").ExitCode == 0
	})
	assert.Contains(t, kubectl.Refused(t, "create", "service", "nodeport", "outside", "--tcp=80"), "use ClusterIP and an Ingress")
	assert.Equal(t, "1\n", work.must(t, "curl", "-sS", "--noproxy", "*", "--cacert", "certs/ca.crt",
		"--connect-to", "::"+install.ServiceAddress, "https://localhost/refused"))
}
