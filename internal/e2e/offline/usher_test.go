//go:build e2e

// Package offline_test holds the check command to what a real API server does.
package offline_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// check runs the real binary on standard input, which must be good input.
func check(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.Command(e2e.Build(t, "."), append([]string{"check", "-"}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, _ := cmd.Output()
	require.Contains(t, []int{0, 1}, cmd.ProcessState.ExitCode(), "%s%s", stdout, stderr.String())
	return string(stdout)
}

type checked struct {
	Results []report.Result `json:"results"`
	Summary report.Summary  `json:"summary"`
}

func checkJSON(t *testing.T, stdin string, args ...string) (c checked) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(check(t, stdin, append(args, "-o=json")...)), &c))
	return c
}

// changedBy lists the rules that an audit event names, as check names them.
func changedBy(event e2e.AuditEvent) []string {
	var rules []string
	for key, value := range event.Annotations {
		if webhook, ok := strings.CutSuffix(key, ".usher.usher.internal/changed-by"); ok {
			for rule := range strings.SplitSeq(value, ",") {
				rules = append(rules, strings.TrimPrefix(webhook+"/"+rule, "default/"))
			}
		}
	}
	return rules
}

// policyOf writes a policy with these rules, and returns its path.
func policyOf(t testing.TB, rules ...string) string {
	return write(t, "policy.yaml", "{apiVersion: usher.internal/v1, kind: Policy, rules: ["+strings.Join(rules, ", ")+"]}")
}
