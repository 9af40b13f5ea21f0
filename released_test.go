package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/command"
	"github.com/usher/usher/internal/install/certinject"
	"github.com/usher/usher/internal/install/certset"
)

// The files under testdata/released are as a release wrote or took them. Never update them.
func TestAReleasedPolicyStillGivesItsGoldenFile(t *testing.T) {
	var stdout, stderr strings.Builder
	code := command.Run(t.Context(), command.Program{Name: "usher", Namespace: "usher-system"},
		[]string{"test", "testdata/released/policy"}, command.Streams{Out: &stdout, Err: &stderr})
	assert.Zero(t, code, stdout.String())
	assert.Contains(t, stdout.String(), "1 passed, 0 failed")
	assert.Empty(t, stderr.String())
}

// releasedCertificates returns a folder with the release's certificates, signed again with new keys in the release's form.
func releasedCertificates(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	var (
		ca    *x509.Certificate
		caKey *ecdsa.PrivateKey
	)
	for _, name := range []string{"ca", "tls"} {
		text, err := os.ReadFile("testdata/released/certs/" + name + ".crt")
		require.NoError(t, err)
		block, _ := pem.Decode(text)
		certificate, err := x509.ParseCertificate(block.Bytes)
		require.NoError(t, err)
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		if certificate.PublicKey = key.Public(); ca == nil {
			ca, caKey = certificate, key
		}
		signed, err := x509.CreateCertificate(rand.Reader, certificate, ca, key.Public(), caKey)
		require.NoError(t, err)
		private, err := x509.MarshalPKCS8PrivateKey(key)
		require.NoError(t, err)
		for suffix, block := range map[string]*pem.Block{".crt": {Type: "CERTIFICATE", Bytes: signed}, ".key": {Type: "PRIVATE KEY", Bytes: private}} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name+suffix), pem.EncodeToMemory(block), 0o600))
		}
	}
	return dir
}

func TestAReleasedCertificateFolderIsKeptWhileItIsGood(t *testing.T) {
	stored, err := certset.Read(releasedCertificates(t))
	require.NoError(t, err)
	serving, err := stored.Serving.Certificate()
	require.NoError(t, err)
	hosts := certset.ServiceHosts("usher", "usher-system")

	kept, err := stored.Renew("usher", hosts, serving.NotBefore.Add(24*time.Hour))
	require.NoError(t, err)
	assert.Equal(t, stored, kept)

	renewed, err := stored.Renew("usher", hosts, serving.NotAfter)
	require.NoError(t, err)
	assert.NotEqual(t, stored.Serving, renewed.Serving)
	assert.NoError(t, renewed.Serving.Verify(stored.CA.Cert, hosts, serving.NotAfter), "its CA still signs")
}

// The template is the Secret as the release wrote it, with a file's name in place of each value.
func TestAReleasedTLSSecretOpensWhole(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("deploy")))
	if own := certinject.SecretFile(dir, "usher"); own != "" {
		require.NoError(t, os.Remove(own))
	}
	const name = "05-usher-tls-secret.yaml"
	secret, err := os.ReadFile("testdata/released/tls-secret.template.yaml")
	require.NoError(t, err)
	certificates := releasedCertificates(t)
	for _, file := range []string{"ca.crt", "ca.key", "tls.crt", "tls.key"} {
		text, err := os.ReadFile(filepath.Join(certificates, file))
		require.NoError(t, err)
		secret = bytes.Replace(secret, []byte("<"+file+">"), base64.StdEncoding.AppendEncode(nil, text), 1)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), secret, 0o600))

	manifests, err := certinject.Open(dir, "usher")
	require.NoError(t, err)
	want, err := certset.Read(certificates)
	require.NoError(t, err)
	require.False(t, want.IsEmpty())
	assert.Equal(t, want, manifests.Stored)
}

// auditReleased returns the findings on the objects of testdata/released/exceptions, and how many a baseline had.
func auditReleased(t *testing.T, flags ...string) (findings []string, known int) {
	t.Helper()
	t.Chdir("testdata/released/exceptions")
	var stdout, stderr strings.Builder
	command.Run(t.Context(), command.Program{Name: "usher", Namespace: "usher-system"},
		append([]string{"audit", "--policy=policy", "-o=json", "objects.yaml"}, flags...), command.Streams{Out: &stdout, Err: &stderr})
	assert.Empty(t, stderr.String())

	var report struct {
		Results []struct {
			Object   struct{ Namespace string }
			Findings []struct{ Action, Rule, Field string }
		}
		Summary struct{ Known int }
	}
	require.NoError(t, json.Unmarshal([]byte(stdout.String()), &report, json.MatchCaseInsensitiveNames(true)))
	for _, result := range report.Results {
		for _, f := range result.Findings {
			findings = append(findings, strings.Join([]string{result.Object.Namespace, f.Action, f.Rule, f.Field}, " "))
		}
	}
	return findings, report.Summary.Known
}

func TestAReleasedExceptionsFileSparesWhatItDid(t *testing.T) {
	findings, _ := auditReleased(t)
	assert.ElementsMatch(t, []string{
		"monitoring deny platform/pod-security spec.containers[name=app].securityContext.privileged",
		"monitoring-test deny platform/pod-security spec.hostPID",
		"monitoring-test warn platform/tags spec.containers[name=app].image",
		"shop deny platform/pod-security spec.template.spec.hostPID",
		"shop deny platform/tags spec.template.spec.containers[name=debug-shell].image",
		"shop deny platform/replicas spec.replicas",
	}, findings)
}

func TestEveryFindingOfAReleasedBaselineIsKnown(t *testing.T) {
	findings, known := auditReleased(t, "--baseline=baseline.json")
	assert.Empty(t, findings)
	assert.Equal(t, 6, known)
}
