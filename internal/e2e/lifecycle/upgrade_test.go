//go:build e2e

package lifecycle

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// firstRelease is the commit whose deploy/ is in testdata/released.
const firstRelease = "a932f10ef96ac49790507f5cc5fdf7ca1b7f7d54"

// buildFirstRelease skips the test in a clone that lacks the commit.
func buildFirstRelease(t *testing.T) (binary string) {
	t.Helper()
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	if output, err := exec.Command("git", "-C", e2e.Path(t), "archive", "--output", archive, firstRelease).CombinedOutput(); err != nil {
		t.Skipf("the first release is not in this clone; try git fetch --unshallow: %s", output)
	}
	e2e.Command(t, "tar", "-xf", archive, "-C", dir)
	e2e.Command(t, "go", "build", "-C", dir, "-buildvcs=false", "-o", "usher", ".")
	return filepath.Join(dir, "usher")
}

// useManifests puts the files of a folder of the project in place of the install's.
func (s *site) useManifests(t *testing.T, folder string) {
	t.Helper()
	require.NoError(t, os.RemoveAll(s.install.Dir))
	require.NoError(t, os.CopyFS(s.install.Dir, os.DirFS(e2e.Path(t, folder))))
}

// useReleasedRights takes away the right to watch, before the manifests are applied.
func (s *site) useReleasedRights(t *testing.T) {
	t.Helper()
	rights, err := os.ReadFile(e2e.Path(t, "testdata/released/deploy/15-rbac.yaml"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(s.install.Dir, "15-rbac.yaml"), rights, 0o600))
}

func TestTheFirstReleaseIsUpgradedUnderLoad(t *testing.T) {
	t.Parallel()
	released := buildFirstRelease(t)
	image := func(t *testing.T, s *site) {
		s.install.UseBinary(e2e.Build(t, "."))
		s.replace(t)
	}
	manifests := func(t *testing.T, s *site) {
		s.useManifests(t, "deploy")
		assert.Empty(t, s.install.Apply(t))
	}
	for name, steps := range map[string][]func(*testing.T, *site){"image first": {image, manifests}, "manifests first": {manifests, image}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := prepare(t, e2e.Options{ServeArgs: []string{"--shutdown-delay=3s"}})
			s.install.UseBinary(released)
			s.useManifests(t, "testdata/released/deploy")
			s.start(t)
			ca := s.stored().CA
			finish := s.keepBusy(t)
			for _, step := range steps {
				step(t, s)
				s.awaitRounds(t, 1)
				s.awaitAdmission(t)
			}
			for _, replica := range s.install.Replicas() {
				replica.AwaitLog(t, "watching the policy")
			}

			s.setPolicy(t, podPolicy("pods", "300Mi")) // and in no volume
			e2e.Await(t, "the new policy", func() bool {
				entries := s.entries(validatingPath)
				return strings.HasPrefix(entries[0].Name, "pods.")
			})
			finish()
			assert.Equal(t, ca, s.stored().CA)
		})
	}
}
