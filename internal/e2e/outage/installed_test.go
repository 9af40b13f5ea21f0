//go:build e2e

package outage

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestATenantJudgesByTheInstalledPolicyWithOneRight(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "usher")
	excluded := s.cluster.NewNamespace(t, "site=usher")
	for _, namespace := range []e2e.Kubectl{s.apps, excluded} {
		namespace.Apply(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: stored, labels: {forbidden: a}}}")
	}
	s.write(t, s.policy(t, ""), "--exclude-namespace", excluded.Namespace)
	s.Apply(t)
	s.apps.Must(t, "create", "rolebinding", "admin", "--clusterrole=admin", "--user=ann")
	manifest := writeFile(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: new, labels: {forbidden: a}}}")
	asAnn := []string{"--kubeconfig", s.cluster.KubeconfigAs(t, "ann"), "-n", s.apps.Namespace}
	expectBoth := func(code int, text string) {
		t.Helper()
		for _, command := range [][]string{{"audit"}, {"check", "--cluster", manifest}} {
			result := s.cluster.Usher(t, append(command, asAnn...)...)
			assert.Equal(t, code, result.ExitCode, command)
			assert.Regexp(t, text, result.Stdout+result.Stderr)
		}
	}
	expectBoth(2, "that takes the right to get the ConfigMap usher-policy in usher-system")

	manual, err := os.ReadFile(e2e.Path(t, "docs/check/installed-policy.md"))
	require.NoError(t, err)
	grants := regexp.MustCompile(`(?m)^kubectl (-n usher-system create .*)$`).FindAllStringSubmatch(string(manual), -1)
	require.Len(t, grants, 2)
	for _, grant := range grants {
		s.cluster.Must(t, strings.Fields(grant[1])...)
	}
	e2e.Await(t, "the right", func() bool { return s.home().As("ann").Try(t, "get", "configmap", "usher-policy").ExitCode == 0 })
	expectBoth(2, "no replica has said that the policy in the ConfigMap usher-policy is in force")

	s.start(t)
	s.awaitWell(t)
	expectBoth(1, `(?s)policy: the installed policy of usher-system/usher, revision \w{16}`)
	expectBoth(1, "forbidden: metadata.labels.forbidden")
	all := s.cluster.Usher(t, "audit", "--install=usher").Stdout
	assert.Contains(t, all, s.apps.Namespace+"/stored")
	assert.NotContains(t, all, excluded.Namespace+"/stored")
	exported := writeFile(t, s.home().Must(t, "get", "configmap", "usher-policy", "-o=yaml"))
	assert.Equal(t, 1, s.cluster.Usher(t, "check", "--policy", exported, manifest).ExitCode)

	s.put(t, s.policy(t, teamRule))
	expectBoth(2, "is not the one in force")
}

func TestTheInstalledPolicyOfAGoProgramNeedsThatProgram(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Start(t), "proxied")
	program := e2e.Build(t, "internal/e2e/admission/testdata/marker")
	s.Install = s.cluster.Prepare(t, e2e.Options{Binary: program, Policy: s.policy(t, ""), ManifestArgs: []string{"--name=proxied", "--register="}})
	s.Apply(t)
	s.start(t)
	s.awaitWell(t)

	plain := s.cluster.Usher(t, "audit")
	assert.Equal(t, 2, plain.ExitCode)
	assert.Contains(t, plain.Stderr, "proxied-system/proxied has Go handlers that this program lacks, handlers/inject")
	own := e2e.Command(t, program, "audit", "--install=proxied", "--kubeconfig", s.cluster.Kubeconfig(), "-n", s.apps.Namespace)
	assert.Contains(t, own, "policy: the handlers of marker, and the installed policy of proxied-system/proxied")

	s.cluster.Prepare(t, e2e.Options{}).Apply(t)
	several := s.cluster.Usher(t, "status")
	assert.Equal(t, 2, several.ExitCode)
	assert.Contains(t, several.Stderr, "several installs, proxied-system/proxied usher-system/usher: pick one with --install")
}
