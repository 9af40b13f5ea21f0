package command

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/install/certinject"
	"github.com/usher/usher/internal/install/certset"
)

func TestCertsSaysWhatItMadeAndThenKeepsIt(t *testing.T) {
	t.Chdir(t.TempDir())
	stdout, _ := runInstaller(t, 0, "certs")
	made, err := certset.Read("certs")
	require.NoError(t, err)
	require.NoError(t, made.Serving.Verify(made.CA.Cert, []string{"usher.usher-system.svc", "localhost", "127.0.0.1"}, time.Now()))
	cert, err := made.Serving.Certificate()
	require.NoError(t, err)
	assert.Contains(t, stdout, "Made a serving certificate, which expires on "+cert.NotAfter.Format(time.DateOnly))
	assert.Contains(t, stdout, "The files are in certs")
	ignored, err := os.ReadFile("certs/.gitignore")
	require.NoError(t, err)
	assert.Contains(t, string(ignored), "\n*.key\n")

	again, _ := runInstaller(t, 0, "certs", "--out", "certs")
	assert.Equal(t, strings.ReplaceAll(stdout, "Made a", "Kept the"), again)
	kept, err := certset.Read("certs")
	require.NoError(t, err)
	assert.Equal(t, made, kept)
}

func TestCertsGivesAFolderAndManifestsOneCA(t *testing.T) {
	manifests, out, other := t.TempDir(), t.TempDir(), t.TempDir()
	runInstaller(t, 0, "manifests", "--namespace", "gate", "--register=manifests", "--out", manifests)
	runInstaller(t, 0, "certs", "--inject", manifests)
	stdout, _ := runInstaller(t, 0, "certs", "--inject", manifests, "--out", out)
	assert.Contains(t, stdout, "Kept the CA")

	set, err := certset.Read(out)
	require.NoError(t, err)
	assert.NoError(t, set.Serving.Verify(set.CA.Cert, []string{"usher.gate.svc", "localhost"}, time.Now()))
	webhooks := manifestsIn(t, manifests)["90-webhooks.yaml"]
	assert.Equal(t, 3, strings.Count(webhooks, "caBundle: "+base64.StdEncoding.EncodeToString(set.CA.Cert)+"\n"))

	runInstaller(t, 0, "certs", "--out", other)
	_, stderr := runInstaller(t, 2, "certs", "--inject", manifests, "--out", other)
	assert.Contains(t, stderr, "hold different CAs")
}

func TestCertsLeavesSomebodyElsesKeyAlone(t *testing.T) {
	key := filepath.Join(t.TempDir(), "tls.key")
	require.NoError(t, os.WriteFile(key, []byte("mine"), 0o600))

	_, stderr := runInstaller(t, 2, "certs", "--out", filepath.Dir(key))

	assert.Contains(t, stderr, "move it away")
	content, err := os.ReadFile(key)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(content))
}

func TestAFreshCloneKeepsTrustingTheInstalledCA(t *testing.T) {
	dir := t.TempDir()
	open := func() *certinject.Folder {
		folder, err := certinject.Open(dir, "usher")
		require.NoError(t, err)
		return folder
	}
	runInstaller(t, 0, "manifests", "--certs", "static", "--out", dir)
	runInstaller(t, 0, "certs", "--inject", dir)
	installed := open()
	require.NoError(t, os.Remove(installed.SecretPath))

	runInstaller(t, 0, "manifests", "--certs", "static", "--out", dir)
	assert.Equal(t, installed.Trusted, open().Trusted)

	stdout, _ := runInstaller(t, 0, "certs", "--inject", dir)
	assert.Contains(t, stdout, "It stays trusted")
	hosts, both := []string{"usher.usher-system.svc"}, open()
	assert.NoError(t, installed.Stored.Serving.Verify(both.Trusted.Encode(), hosts, time.Now()))
	assert.NoError(t, both.Stored.Serving.Verify(both.Trusted.Encode(), hosts, time.Now()))

	runInstaller(t, 0, "certs", "--inject", dir)
	assert.Equal(t, both.Stored.CA.Cert, open().Trusted.Encode())
}
