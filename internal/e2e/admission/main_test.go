//go:build e2e

// Package admission_test shows through kubectl what policies do to real writes.
package admission_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// writePolicy saves policy documents, the first without its header.
func writePolicy(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, []byte(header+text), 0o600))
	return path
}

const header = "apiVersion: usher.internal/v1\nkind: Policy\n"

func pod(name, metadata, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {%s}}", name, metadata, spec)
}

func job(name, jobSpec, metadata, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {%s template: {metadata: {%s}, spec: {restartPolicy: Never, %s}}}}`, name, jobSpec, metadata, spec)
}

func deployment(name string, replicas int, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s}}}}`, name, replicas, spec)
}

// app is a pod spec's one container, with further fields.
func app(image, fields string) string {
	return fmt.Sprintf("containers: [{name: app, image: %q, %s}]", image, fields)
}

func refusal(t *testing.T, kubectl e2e.Kubectl, manifest string) string {
	t.Helper()
	return kubectl.Stdin(manifest).Refused(t, "apply", "-f", "-")
}

func awaitPods(t *testing.T, kubectl e2e.Kubectl, selector string, count int) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	e2e.Await(t, fmt.Sprint(count, " Pods with ", selector), func() bool {
		kubectl.Decode(t, &pods, "get", "pods", "-l", selector)
		return len(pods.Items) == count
	})
	return pods.Items
}
