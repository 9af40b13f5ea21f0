package command

import (
	"bytes"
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
	runInstaller(t, 0, "manifests", "--out", dir)

	committed := manifestsIn(t, "../../deploy")
	delete(committed, "05-usher-tls-secret.yaml")
	for name, text := range committed {
		committed[name] = regexp.MustCompile(`(?m)^ *caBundle: .*\n`).ReplaceAllString(text, "")
	}
	assert.Equal(t, manifestsIn(t, dir), committed, "run make manifests")
}

func TestManifestsKeepsNotesOutOfTheYAML(t *testing.T) {
	stdout, stderr := runInstaller(t, 0, "manifests", "--image", "registry.example.com/usher:1", "--namespace", "gate")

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
