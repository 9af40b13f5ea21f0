package main

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/command"
)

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
