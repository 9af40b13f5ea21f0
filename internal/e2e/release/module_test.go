//go:build e2e

package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

const module = "github.com/usher/usher"

// publish tags a copy of the checkout in a repository of its own. It returns an
// environment in which Go fetches the module from there, and its dependencies
// from this machine's cache, into a cache that the test throws away.
func publish(t *testing.T) []string {
	t.Helper()
	repository := t.TempDir()
	checkout := shell{dir: e2e.Path(t)}
	checkout.must(t, "go", "mod", "download")
	downloads := filepath.Join(strings.TrimSpace(checkout.must(t, "go", "env", "GOMODCACHE")), "cache", "download")
	goroot := strings.TrimSpace(checkout.must(t, "go", "env", "GOROOT"))

	checkout.env = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_DIR=" + repository, "GIT_WORK_TREE=" + checkout.dir}
	checkout.must(t, "git", "init")
	checkout.must(t, "git", "add", ".")
	checkout.must(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=release")
	checkout.must(t, "git", "tag", version)

	return []string{
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module,
		"GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + module,
		"GONOPROXY=" + module,
		"GOPROXY=file://" + downloads,
		"GOSUMDB=off",
		"GOMODCACHE=" + t.TempDir(),
		"GOWORK=off",
		// These settings let the build reuse what hack/build.sh has compiled.
		"GOFLAGS=-modcacherw -trimpath",
		"CGO_ENABLED=0",
		"PATH=" + filepath.Join(goroot, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
}

func TestOutsideTheCheckout(t *testing.T) {
	env := publish(t)

	t.Run("a new module builds an example and passes its tests", func(t *testing.T) {
		user := shell{dir: filepath.Join(t.TempDir(), "hook"), env: env}
		require.NoError(t, os.CopyFS(user.dir, os.DirFS(e2e.Path(t, "examples", "memcached"))))
		user.must(t, "sh", "-c", "go mod init example.com/hook && go get "+module+"@"+version+" && go build -mod=mod")

		assert.Contains(t, user.must(t, "sh", "-c", "go test -mod=mod -v"), "--- PASS")
		assert.Contains(t, user.must(t, "./hook", "manifests", "--register=manifests"), "resources: [memcacheds]")
	})

	t.Run("the installed binary needs no files", func(t *testing.T) {
		bin := t.TempDir()
		shell{dir: bin, env: append(env, "GOBIN="+bin)}.must(t, "sh", "-c", "go install "+module+"@"+version)
		servesAndChecksAlone(t, filepath.Join(bin, "usher"))
	})
}
