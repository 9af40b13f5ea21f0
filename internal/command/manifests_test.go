package command

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/policy"
)

// runInstaller runs a command of usher's, and requires this exit code.
func runInstaller(t *testing.T, code int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	got := Run(t.Context(), Program{Name: "usher", Namespace: "usher-system"}, args, Streams{Out: &out, Err: &errOut})
	require.Equal(t, code, got, errOut.String())
	return out.String(), errOut.String()
}

func manifestsIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	names, err := fs.Glob(os.DirFS(dir), "*.yaml")
	require.NoError(t, err)
	files := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		files[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return files
}

func TestDeployIsWhatManifestsWrites(t *testing.T) {
	dir := t.TempDir()
	runInstaller(t, 0, "manifests", "--register=manifests", "--out", dir)

	committed := manifestsIn(t, "../../deploy")
	delete(committed, "05-usher-tls-secret.yaml")
	for name, text := range committed {
		committed[name] = regexp.MustCompile(`(?m)^ *caBundle: .*\n`).ReplaceAllString(text, "")
	}
	assert.Equal(t, manifestsIn(t, dir), committed, "run make manifests")
}

func TestManifestsKeepsNotesOutOfTheYAML(t *testing.T) {
	stdout, stderr := runInstaller(t, 0, "manifests", "--image", "registry.example.com/usher:1", "--namespace", "gate", "--register=manifests")

	assert.Contains(t, stdout, "image: registry.example.com/usher:1\n")
	assert.Contains(t, stdout, "values: [gate, kube-system, kube-node-lease]")
	assert.NotContains(t, stdout, "usher-system")
	assert.NotContains(t, stdout, "guessed")
	assert.Contains(t, stderr, `guessed the plural "memcacheds" for cache.my.domain/v1/Memcached`)
	assert.Contains(t, stderr, `guessed the plural "exams"`)
}

func TestManifestsPrintsThePolicysWarnings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, []byte("apiVersion: usher.internal/v1\nkind: Policy\nrules: [{name: a, match: {kinds: [Pod/exec]}, deny: never}]"), 0o600))

	_, stderr := runInstaller(t, 0, "manifests", "--policy", path)

	assert.Regexp(t, "warning: .*attach", stderr)
}

func TestAPolicyLoadsTheSameFromItsConfigMap(t *testing.T) {
	clean := policy.Starter()[0].Data
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode(bytes.Runes(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := t.TempDir()
	runInstaller(t, 0, "manifests", "--out", want)

	for name, data := range map[string][]byte{
		"my règles.txt": clean,
		"windows.YAML":  append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...),
		".wide.yaml":    wide,
	} {
		path, first, mount, second := filepath.Join(t.TempDir(), name), t.TempDir(), t.TempDir(), t.TempDir()
		require.NoError(t, os.WriteFile(path, data, 0o600))
		runInstaller(t, 0, "manifests", "--policy", path, "--out", first)

		var configMap corev1.ConfigMap
		require.NoError(t, yaml.UnmarshalStrict([]byte(manifestsIn(t, first)["20-policy.yaml"]), &configMap))
		for key, text := range configMap.Data {
			require.NoError(t, os.WriteFile(filepath.Join(mount, key), []byte(text), 0o600))
		}
		for key, data := range configMap.BinaryData {
			require.NoError(t, os.WriteFile(filepath.Join(mount, key), data, 0o600))
		}
		runInstaller(t, 0, "manifests", "--policy", mount, "--out", second)
		assert.Equal(t, manifestsIn(t, want)["90-webhooks.yaml"], manifestsIn(t, second)["90-webhooks.yaml"], name)
	}
}

func TestManifestsKeepsInjectedCertificatesInStep(t *testing.T) {
	dir := t.TempDir()
	_, stderr := runInstaller(t, 0, "manifests", "--certs", "static", "--out", dir)
	assert.Contains(t, stderr, "run: usher certs --inject")
	runInstaller(t, 0, "certs", "--inject", dir)
	injected := manifestsIn(t, dir)

	runInstaller(t, 0, "manifests", "--certs", "static", "--out", dir)
	assert.Equal(t, injected, manifestsIn(t, dir))

	_, stderr = runInstaller(t, 2, "manifests", "--certs", "cert-manager", "--out", dir)
	assert.Contains(t, stderr, "would be applied over cert-manager's Secret")
	assert.Equal(t, injected, manifestsIn(t, dir))

	_, stderr = runInstaller(t, 0, "manifests", "--certs", "static", "--namespace", "gate", "--out", dir)
	assert.Regexp(t, "(?s)Kept the CA.*Made a serving certificate.*usher.gate.svc", stderr)
	assert.Contains(t, manifestsIn(t, dir)["05-usher-tls-secret.yaml"], `namespace: "gate"`)
}

func TestManifestsWritesNothingOnBadInput(t *testing.T) {
	for _, flag := range []string{"--certs=acme", "--namespace=default", "--image=", "--policy=absent.yaml"} {
		dir := filepath.Join(t.TempDir(), "deploy")
		runInstaller(t, 2, "manifests", flag, "--out", dir)
		assert.NoDirExists(t, dir)
	}
}

func TestTheServerRegistersUnlessAFolderOrStaticCertificatesSayOtherwise(t *testing.T) {
	byServer := func(text string) bool { return strings.Contains(text, "usher.internal/register: server") }
	for certs, want := range map[string]bool{"self": true, "cert-manager": true, "static": false} {
		stdout, _ := runInstaller(t, 0, "manifests", "--certs", certs)
		assert.Equal(t, want, byServer(stdout), certs)
	}
	dir := t.TempDir()
	for _, step := range []struct {
		flag string
		want bool
	}{{"--certs=self", true}, {"--certs=self", true}, {"--register=manifests", false}, {"--certs=self", false}, {"--register=server", true}, {"--certs=static", false}} {
		runInstaller(t, 0, "manifests", "--out", dir, step.flag)
		assert.Equal(t, step.want, byServer(manifestsIn(t, dir)["50-deployment.yaml"]), step.flag)
	}
}

func TestHelmValuesHaveThePolicyItsRightsAndTheFlagsThatWereGiven(t *testing.T) {
	const text = `apiVersion: usher.internal/v1
kind: Policy
plurals: {Mouse: mice}
workloads: {argoproj.io/v1alpha1/Rollout: spec.template}
rules:
  - {name: label, match: {kinds: [Pod]}, set: [{path: metadata.labels.team, value: "${{ $namespace.metadata.name }}"}]}
  - name: traps
    match: {kinds: [example.com/v1/Mouse]}
    lookup: {settings: {kind: ConfigMap, namespace: platform, name: "no"}}
    require: [{path: $lookup.settings, present: true}]
`
	path := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	stdout, _ := runInstaller(t, 0, "manifests", "--helm-values", "--policy", path, "--audit=90m", "--image=registry.example.com:5000/usher:1.0", "--port=10250")
	assert.YAMLEq(t, fmt.Sprintf(`
image: {repository: "registry.example.com:5000/usher", tag: "1.0"}
port: 10250
reads: [{kind: Namespace}, {kind: argoproj.io/Rollout(rollouts)}, {kind: ConfigMap, namespace: platform, name: "no"}]
audit: {interval: 1h30m0s, kinds: [LimitRange, Pod, ReplicationController, apps/DaemonSet, apps/Deployment, apps/ReplicaSet, apps/StatefulSet,
  argoproj.io/Rollout(rollouts), batch/CronJob, batch/Job, example.com/Mouse(mice)]}
policies: {policy.yaml: %q}`, text), stdout)

	stdout, _ = runInstaller(t, 0, "manifests", "--helm-values")
	assert.Contains(t, stdout, "\npolicies: {}\n")

	_, stderr := runInstaller(t, 2, "manifests", "--helm-values", "--certs=static")
	assert.Contains(t, stderr, "--certs is not among the chart's values")
}

func TestAnExportedConfigMapIsAPolicy(t *testing.T) {
	dir := t.TempDir()
	runInstaller(t, 0, "manifests", "--out", dir)
	starter, _ := runInstaller(t, 0, "manifests")
	again, _ := runInstaller(t, 0, "manifests", "--policy", filepath.Join(dir, "20-policy.yaml"))
	assert.Equal(t, starter, again)

	two := filepath.Join(dir, "two.yaml")
	require.NoError(t, os.WriteFile(two, []byte(strings.Repeat("---\n"+manifestsIn(t, dir)["20-policy.yaml"], 2)), 0o600))
	_, stderr := runInstaller(t, 2, "manifests", "--policy", two)
	assert.Contains(t, stderr, "has more than the ConfigMap")
}
