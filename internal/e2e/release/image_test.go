//go:build e2e

package release

import (
	"crypto/x509"
	"debug/elf"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

const roots = "etc/ssl/certs/ca-certificates.crt"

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
	assert.Equal(t, "etc etc/ssl etc/ssl/certs "+roots+" webhook", strings.Join(strings.Fields(strings.ReplaceAll(files.must(t, "tar", "-xvf", "files.tar"), "/\n", "\n")), " "))
	assert.Contains(t, string(dockerfile), " /"+roots+"\n")
	binary := filepath.Join(files.dir, pulled.Config.Entrypoint[0])
	program, err := elf.Open(binary)
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "the image has no dynamic loader")
	servesAndChecksAlone(t, binary)
}

func TestAnotherProgramsImageIsWrittenAsAnArchiveAndCallsAnHTTPSService(t *testing.T) {
	out := shell{dir: t.TempDir()}
	shell{dir: e2e.Path(t)}.must(t, "make", "image", "IMAGE=ledger:dev", "MAIN=./internal/e2e/testdata/ledger", "OUT="+out.dir)

	files := strings.Fields(out.must(t, "tar", "-xvf", "image-"+runtime.GOARCH+".tar"))
	require.Len(t, files, 3, "a configuration, a layer and a manifest")
	assert.Contains(t, out.must(t, "cat", "manifest.json"), `"RepoTags":["ledger:dev"]`)
	assert.Regexp(t, `^(drwxr-xr-x .*\n){3}-rw-r--r-- .*\n-rwxr-xr-x .*\n$`, out.must(t, "tar", "-tvzf", files[1]), "the image's user owns no file")
	out.must(t, "tar", "-xzf", files[1])
	assert.Contains(t, out.must(t, "./webhook", "manifests"), "namespace: ledger-system")

	trusted, err := os.ReadFile(filepath.Join(out.dir, roots))
	require.NoError(t, err)
	var names []string
	for block, rest := pem.Decode(trusted); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		require.NoError(t, err)
		names = append(names, root.Subject.CommonName)
	}
	assert.Subset(t, names, []string{"ISRG Root X1", "Amazon Root CA 1", "GTS Root R1"})

	// No public authority signs for loopback. So the service is trusted only once its own is in the same file.
	service := httptest.NewTLSServer(http.NotFoundHandler())
	defer service.Close()
	const input = "{apiVersion: v1, kind: Secret, metadata: {name: token}}\n---\n{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"
	require.NoError(t, os.WriteFile(filepath.Join(out.dir, "input.yaml"), []byte(input), 0o644))
	checkInImage := func() (string, error) {
		check := &exec.Cmd{Path: "/webhook", Args: []string{"webhook", "check", "input.yaml", "--url", service.URL}, Dir: "/", Env: []string{}}
		check.SysProcAttr = &syscall.SysProcAttr{Chroot: out.dir, Cloneflags: syscall.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}}
		report, err := check.CombinedOutput()
		return string(report), err
	}
	report, err := checkInImage()
	assert.Contains(t, report, "certificate signed by unknown authority", err)
	trusted = append(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})...)
	require.NoError(t, os.WriteFile(filepath.Join(out.dir, roots), trusted, 0o644))
	report, err = checkInImage()
	assert.NoError(t, err, report)
}
