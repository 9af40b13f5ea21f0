//go:build e2e

package release

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

func TestTheUnpackedBinaryNeedsNoFiles(t *testing.T) {
	out := shell{dir: t.TempDir()}
	shell{dir: e2e.Path(t)}.must(t, "make", "dist", "PLATFORMS=linux/"+runtime.GOARCH, "VERSION="+version, "OUT="+out.dir)

	name := "usher-" + version + "-linux-" + runtime.GOARCH
	assert.Equal(t, name+".tar.gz: OK\n", out.must(t, "sha256sum", "--check", "SHA256SUMS"))
	out.must(t, "tar", "-xzf", name+".tar.gz")
	assert.FileExists(t, filepath.Join(out.dir, name, "LICENSE"))
	rendered := e2e.Helm(t, "template", "--kube-version=1.34.0", filepath.Join(out.dir, name, "chart"))
	assert.Contains(t, rendered.Stdout, `image: "usher:`+version+`"`, rendered.Stderr)
	assert.Contains(t, out.must(t, filepath.Join(out.dir, name, "usher-import"), "--help"), "Usage: usher-import")
	servesAndChecksAlone(t, filepath.Join(out.dir, name, "usher"))
}
