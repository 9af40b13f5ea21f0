package main

import (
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

func TestAReleasedCertificateFolderIsKeptWhileItIsGood(t *testing.T) {
	stored, err := certset.Read("testdata/released/certs")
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

// One run of usher certs wrote both the Secret and the folder.
func TestAReleasedTLSSecretOpensWhole(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("deploy")))
	if own := certinject.SecretFile(dir, "usher"); own != "" {
		require.NoError(t, os.Remove(own))
	}
	const name = "05-usher-tls-secret.yaml"
	secret, err := os.ReadFile("testdata/released/" + name)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), secret, 0o600))

	manifests, err := certinject.Open(dir, "usher")
	require.NoError(t, err)
	want, err := certset.Read("testdata/released/certs")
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
