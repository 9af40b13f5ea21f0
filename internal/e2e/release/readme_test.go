//go:build e2e

package release

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func readmeBlocks(t *testing.T, language string) (blocks []string) {
	text, err := os.ReadFile(e2e.Path(t, "README.md"))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks, language)
	return blocks
}

// A line of three dots in the transcript stands for any output.
func TestTheReadmesTranscriptIsWhatHappens(t *testing.T) {
	checkout := shell{dir: e2e.Path(t)}
	for _, exchange := range strings.Split("\n"+readmeBlocks(t, "console")[0], "\n$ ")[1:] {
		command, shown, _ := strings.Cut(exchange+"\n", "\n")
		output, _ := checkout.command("sh", "-c", command).Output()
		pattern := regexp.MustCompile(`(?m)^\\\.\\\.\\\.\n`).ReplaceAllString(regexp.QuoteMeta(strings.TrimSpace(shown)+"\n"), ".*")
		assert.Regexp(t, "(?s)^"+pattern, string(output), command)
	}
}

func TestTheReadmesSamplesAreReal(t *testing.T) {
	example, err := os.ReadFile(e2e.Path(t, "examples/minimal/main.go"))
	require.NoError(t, err)
	assert.Contains(t, string(example), readmeBlocks(t, "go")[0])

	policy := filepath.Join(t.TempDir(), "policy.yaml")
	require.NoError(t, os.WriteFile(policy, []byte(readmeBlocks(t, "yaml")[0]), 0o600))
	output, _ := shell{dir: e2e.Path(t)}.command(e2e.Build(t, "."), "check", "--policy", policy, "examples/web.yaml").CombinedOutput()
	assert.Contains(t, string(output), "must be at most 4Gi")
	assert.NotContains(t, string(output), "warning")
}

func TestTheReadmeRunsAndTests(t *testing.T) {
	checkout := shell{dir: e2e.Path(t)}
	commands := strings.Split(strings.TrimSpace(readmeBlocks(t, "sh")[0]), "\n")
	require.Len(t, commands, 2)
	checkout.must(t, "sh", "-c", commands[1])
	checkout.must(t, "make", "build") // a cold build outlasts the wait for a server's first line
	curl := checkout.start(t, `(?m)^(curl .*)\n`, "env", "ARGS=--listen 127.0.0.1:0 --ops-listen 127.0.0.1:0", "sh", "-c", commands[0])
	assert.Contains(t, checkout.must(t, "sh", "-c", curl), `"patchType":"JSONPatch"`)
}
