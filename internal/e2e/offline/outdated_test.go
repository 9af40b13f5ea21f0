//go:build e2e

package offline_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestAuditListsATemplateWhoseInjectionIsOutdated(t *testing.T) {
	cluster := e2e.Shared(t)
	kubectl := cluster.NewNamespace(t)
	forPods := read(t, "testdata/audit/sidecar-policy.yaml")
	first := strings.Replace(forPods, "    inject:", "    match: {kinds: [Deployment]}\n    inject:", 1)
	outdated := func(policy string, replacements ...string) (lines []string) {
		path := write(t, "policy.yaml", strings.NewReplacer(replacements...).Replace(policy))
		for _, o := range audit(t, 0, "--policy", path, "--kubeconfig", cluster.Kubeconfig(), "-n", kubectl.Namespace).Outdated {
			lines = append(lines, o.Object.Name+": "+strings.ReplaceAll(o.Text(), "spec.template.spec.", ""))
		}
		return lines
	}
	kubectl.Must(t, "create", "deployment", "older", "--image=app:1", "--replicas=0")
	t.Run("under the first policy", func(t *testing.T) {
		cluster.Install(t, e2e.Options{Policy: write(t, "policy.yaml", first), Certs: "static"})
		kubectl.Must(t, "create", "deployment", "web", "--image=app:1")
		kubectl.Apply(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: own}, spec: {replicas: 0, selector: {matchLabels: {app: own}},
  template: {metadata: {labels: {app: own}}, spec: {containers: [{name: app, image: "app:1", env: [{name: NODE, value: mine}]}]}}}}`)
	})

	assert.Empty(t, outdated(first))
	assert.Empty(t, outdated(forPods))
	both := func(text string) []string { return []string{"own: agent: " + text, "web: agent: " + text} }
	assert.Equal(t, both("differs in initContainers[name=agent]"), outdated(first, "agent:1", "agent:2"))
	assert.Equal(t, both("differs in initContainers[name=agent]"), outdated(first, "args: [--verbose]", ""))
	assert.Equal(t, both("differs in initContainers[name=agent]"), outdated(forPods, "agent:1", "agent:2"), "the template's is still in the way")
	assert.Equal(t, both("differs in volumes[name=sockets]"), outdated(first, "emptyDir: {}", "emptyDir: {medium: Memory}"))
	assert.Equal(t, both(`differs in containers[name=app].volumeMounts[mountPath="/sockets"]`), outdated(first, "readOnly: false", "readOnly: true"))
	assert.Equal(t, both(`lacks containers[name=app].volumeMounts[mountPath="/run"]`), outdated(first, "mountPath: /sockets", "mountPath: /run"))
	assert.Equal(t, []string{"web: agent: differs in containers[name=app].env[name=NODE]"}, outdated(first, "spec.nodeName", "status.hostIP"))

	second := strings.Replace(first, "agent:1", "agent:2", 1)
	cluster.Install(t, e2e.Options{Policy: write(t, "policy.yaml", second), Certs: "static"})
	kubectl.Must(t, "rollout", "restart", "deployment/web")
	assert.Equal(t, both("differs in initContainers[name=agent]"), outdated(second), "a restart is not enough")

	remedy := regexp.MustCompile("(?s)kubectl -n shop (patch deployment web .*?)```").FindStringSubmatch(read(t, e2e.Path(t, "docs/audit.md")))
	require.NotNil(t, remedy)
	// The manual's time could be that of the restart above.
	command := strings.Replace(remedy[1], "%TZ", "%T.0Z", 1)
	output, err := exec.Command("sh", "-c", `kubectl --kubeconfig "$0" -n "$1" `+command, cluster.Kubeconfig(), kubectl.Namespace).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Equal(t, "agent:2", kubectl.Field(t, "deployment/web", "{.spec.template.spec.initContainers[*].image}"))
	assert.Equal(t, []string{"own: agent: differs in initContainers[name=agent]"}, outdated(second))
}
