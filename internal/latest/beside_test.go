// Package latest_test holds Usher to the latest Kubernetes API. The main module asks for the oldest, so as to raise nobody's.
package latest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runGo(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	require.NoError(t, err, "go %s\n%s%s", args, output, &stderr)
	return strings.TrimSpace(string(output))
}

func latest(t *testing.T) string {
	return runGo(t, ".", "list", "-m", "-f", "{{.Version}}", "k8s.io/api")
}

// These packages encode the API's types, or hand them to a program. Lint has vetted them, and vet would analyse all of the API again.
func TestTheMainModulePassesWithTheLatestAPI(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile("../../" + name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	raised := "-modfile=" + filepath.Join(dir, "go.mod")
	runGo(t, "../..", "mod", "edit", raised, "-require", "k8s.io/api@"+latest(t))
	runGo(t, "../..", "mod", "tidy", raised)
	runGo(t, "../..", "test", raised, "-vet=off", "./admission/...", "./examples/...", "./internal/install/manifest", "./internal/cluster/manage/register")
}

// An operator that has client-go takes Usher in by the manual's steps.
func TestMinimalWorksBesideClientGoAndRaisesNothingOfKubernetes(t *testing.T) {
	const usher = "github.com/usher/usher"
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	for _, version := range []string{"v0.32.0", latest(t)} {
		t.Run(version, func(t *testing.T) {
			dir := t.TempDir()
			write := func(name, text string) {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
			}
			kubernetes := func() []string {
				return regexp.MustCompile(`(?m)^(sigs\.)?k8s\.io/.*`).FindAllString(runGo(t, dir, "list", "-m", "all"), -1)
			}
			write("go.mod", "module operator\ngo 1.26.0\nrequire k8s.io/client-go "+version)
			// Tidying resolves the whole clientset. It takes minutes to compile, so the program links the dynamic client.
			write("operator.go", `package operator; import _ "k8s.io/client-go/kubernetes"`)
			write("examples/minimal/client.go", `package main; import _ "k8s.io/client-go/dynamic"`)
			runGo(t, dir, "mod", "tidy")
			before := kubernetes()
			require.Subset(t, before, []string{"k8s.io/api " + version, "k8s.io/apimachinery " + version, "k8s.io/client-go " + version})

			for _, name := range []string{"examples/minimal/main.go", "examples/minimal/main_test.go", "docs/go.md"} {
				text, err := os.ReadFile(filepath.Join(root, name))
				require.NoError(t, err)
				write(name, string(text))
			}
			runGo(t, dir, "mod", "edit", "-require", usher+"@v0.0.0", "-replace", usher+"="+root)
			runGo(t, dir, "mod", "tidy")
			assert.Subset(t, kubernetes(), before)
			assert.Contains(t, runGo(t, dir, "test", "-vet=off", "-v", "./examples/minimal"), "--- PASS: TestADeploymentNeedsATeam")
		})
	}
}
