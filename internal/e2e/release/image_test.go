//go:build e2e

package release

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestTheImageIsPushedPulledAndRun(t *testing.T) {
	root := shell{dir: e2e.Path(t), env: []string{"DOCKER_CONFIG=" + t.TempDir()}}
	port := root.start(t, `serving on port (\d+)`, "crane", "registry", "serve", "--address=127.0.0.1:0")
	image := "127.0.0.1:" + port + "/usher:test"
	root.must(t, "make", "image", "IMAGE="+image, "PUSH=1", "ARCHES="+runtime.GOARCH, "VERSION="+version)

	platform := "--platform=linux/" + runtime.GOARCH
	var pulled struct {
		Architecture string `json:"architecture"`
		Config       struct {
			User       string
			Entrypoint []string
		} `json:"config"`
	}
	require.NoError(t, json.Unmarshal([]byte(root.must(t, "crane", "config", platform, image)), &pulled))
	assert.Equal(t, runtime.GOARCH, pulled.Architecture)
	assert.Equal(t, "65532:65532", pulled.Config.User)
	dockerfile, err := os.ReadFile(e2e.Path(t, "Dockerfile"))
	require.NoError(t, err)
	assert.Contains(t, string(dockerfile), "USER "+pulled.Config.User)
	assert.Contains(t, string(dockerfile), `ENTRYPOINT ["`+pulled.Config.Entrypoint[0]+`"]`)

	files := shell{dir: t.TempDir(), env: root.env}
	files.must(t, "crane", "export", platform, image, "files.tar")
	assert.Equal(t, "webhook\n", files.must(t, "tar", "-xvf", "files.tar"))
	binary := filepath.Join(files.dir, pulled.Config.Entrypoint[0])
	program, err := elf.Open(binary)
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "the image has no dynamic loader")
	servesAndChecksAlone(t, binary)
}

func TestAnotherProgramsImageIsWrittenAsAnArchive(t *testing.T) {
	out := shell{dir: t.TempDir()}
	shell{dir: e2e.Path(t)}.must(t, "make", "image", "IMAGE=sidecar:dev", "MAIN=./examples/sidecar", "OUT="+out.dir)

	files := strings.Fields(out.must(t, "tar", "-xvf", "image-"+runtime.GOARCH+".tar"))
	require.Len(t, files, 3, "a configuration, a layer and a manifest")
	assert.Contains(t, out.must(t, "cat", "manifest.json"), `"RepoTags":["sidecar:dev"]`)
	out.must(t, "tar", "-xzf", files[1])
	assert.Contains(t, out.must(t, "./webhook", "manifests"), "namespace: sidecar-system")
}
