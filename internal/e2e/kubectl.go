//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// Kubectl runs kubectl against one cluster. In, As and Stdin return changed copies.
type Kubectl struct {
	// Namespace is empty when the manifests decide.
	Namespace string
	flags     []string
	stdin     string
	env       []string
}

// Context is for a cluster of the user's own, by its name in their kubeconfig.
func Context(name string) Kubectl {
	return Kubectl{flags: []string{"--context", name}, env: os.Environ()}
}

// In works in a namespace.
func (k Kubectl) In(namespace string) Kubectl {
	k.Namespace = namespace
	return k
}

// As impersonates a user, who needs RBAC of their own unless a group is system:masters.
func (k Kubectl) As(user string, groups ...string) Kubectl {
	k.flags = append(slices.Clone(k.flags), "--as", user)
	for _, group := range groups {
		k.flags = append(k.flags, "--as-group", group)
	}
	return k
}

// Stdin gives kubectl its standard input.
func (k Kubectl) Stdin(text string) Kubectl {
	if strings.HasPrefix(text, "{") && !strings.HasPrefix(text, `{"`) {
		text = "---\n" + text // kubectl 1.30 would take this YAML for JSON
	}
	k.stdin = text
	return k
}

// Command returns kubectl's command, for a test that runs it in the background.
func (k Kubectl) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("kubectl", slices.Concat(k.flags, []string{"--namespace=" + k.Namespace}, args)...)
	cmd.Env = append([]string{"KUBECTL_DEBUG_CUSTOM_PROFILE=true"}, k.env...) // kubectl 1.30 has debug --custom only on request
	cmd.SysProcAttr = dieWithParent()
	return cmd
}

// Try runs kubectl, which may fail.
func (k Kubectl) Try(t testing.TB, args ...string) Result {
	t.Helper()
	cmd := k.Command(args...)
	cmd.Stdin = strings.NewReader(k.stdin)
	return run(t, cmd)
}

// Usher runs one of usher's commands that read the cluster through kubectl. It may fail.
func (k Kubectl) Usher(t testing.TB, args ...string) Result {
	t.Helper()
	cmd := exec.Command(Build(t, "."), slices.Concat(args, k.flags)...)
	cmd.Env = k.env
	return run(t, cmd)
}

// Must runs kubectl, requires success and returns the standard output.
func (k Kubectl) Must(t testing.TB, args ...string) string {
	t.Helper()
	return k.Try(t, args...).must(t)
}

// Refused runs kubectl, requires failure and returns the standard error.
func (k Kubectl) Refused(t testing.TB, args ...string) string {
	t.Helper()
	result := k.Try(t, args...)
	require.NotZero(t, result.ExitCode, "%s succeeded:\n%s%s", result.command, result.Stdout, result.Stderr)
	return result.Stderr
}

// Apply applies manifests, requires success and returns the standard output.
func (k Kubectl) Apply(t testing.TB, manifests string, flags ...string) string {
	t.Helper()
	return k.Stdin(manifests).Must(t, append([]string{"apply", "-f", "-"}, flags...)...)
}

// Decode runs kubectl with -o json, as in Decode(t, &pod, "get", "pod", "web"), and decodes the output.
func (k Kubectl) Decode(t testing.TB, into any, args ...string) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(k.Must(t, append([]string{"-o=json"}, args...)...)), into))
}

// Field returns what a JSONPath such as {.spec.size} finds in an object such as memcached/cache.
func (k Kubectl) Field(t testing.TB, object, jsonPath string) string {
	t.Helper()
	return k.Must(t, "get", object, "-o=jsonpath="+jsonPath)
}

// ApplyCRDs applies files of CustomResourceDefinitions and waits until they are served.
func (k Kubectl) ApplyCRDs(t testing.TB, paths ...string) {
	t.Helper()
	for _, path := range paths {
		k.Must(t, "apply", "-f", path)
		Await(t, path+" to be established", func() bool {
			return k.Try(t, "wait", "--for=condition=Established", "-f", path).ExitCode == 0
		})
	}
}
