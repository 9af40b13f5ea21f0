//go:build e2e

package node

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	defaultImage = "usher:dev"
	// busybox is the starter policy's sidecar too, so the tests need no further image.
	busybox = "busybox:1.37"
)

func contextName() string { return os.Getenv("USHER_TEST_CONTEXT") }
func image() string       { return cmp.Or(os.Getenv("USHER_TEST_IMAGE"), defaultImage) }

// namedCluster is the only way to a cluster in this package.
func namedCluster(t *testing.T) e2e.Kubectl {
	t.Helper()
	if contextName() == "" {
		t.Skip("no cluster is named: run make e2e-node, or make e2e-cluster CONTEXT=NAME")
	}
	return e2e.Context(contextName())
}

func timeout() string { return "--timeout=" + e2e.Patience.String() }

// newNamespace makes a namespace that is ready for Pods, until the test ends. The label is key=value.
func newNamespace(t *testing.T, label string) e2e.Kubectl {
	t.Helper()
	cluster := namedCluster(t)
	key, value, _ := strings.Cut(label, "=")
	name := cluster.Stdin(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {generateName: usher-test-, labels: {%s: %q}}}", key, value)).
		Must(t, "create", "-f", "-", "-o=jsonpath={.metadata.name}")
	kubectl := cluster.In(name)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(kubectl.Try(t, "events", "--types=Warning").Stdout)
		}
		cluster.Must(t, "delete", "namespace", name, timeout())
	})
	e2e.Await(t, "the default ServiceAccount", func() bool { return kubectl.Try(t, "get", "serviceaccount", "default").ExitCode == 0 })
	return kubectl
}

// awaitField waits until a JSONPath finds want.
func awaitField(t *testing.T, kubectl e2e.Kubectl, object, jsonPath, want string) {
	t.Helper()
	result := kubectl.Try(t, "wait", object, "--for=jsonpath="+jsonPath+"="+want, timeout())
	if result.ExitCode != 0 {
		require.Fail(t, result.Stderr, kubectl.Field(t, object, "{.status}"))
	}
}

// awaitLog waits until a container of the Pod has printed want, and nothing else.
func awaitLog(t *testing.T, kubectl e2e.Kubectl, pod, container, want string) {
	t.Helper()
	e2e.Await(t, fmt.Sprintf("%s to print %q", container, want), func() bool {
		return kubectl.Try(t, "logs", pod, "--container", container).Stdout == want
	})
}
