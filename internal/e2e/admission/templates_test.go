//go:build e2e

package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

const fleets = `name: fleets
namespaceSelector: {matchLabels: {fleets: "on"}}
workloads:
  templates.example.com/v1/Fleet: [spec.head, 'spec.groups[*].template', 'spec.roles["*"]']
rules:
  - {name: tags, requireImages: {denyTags: [latest]}}
  - {name: fill, defaultResources: {limits: {memory: 64Mi}}}
  - {name: memory, requireResources: {limits: [memory]}}
  - {name: spot, match: {kinds: [Fleet]}, append: [{path: $pod.spec.tolerations, value: {key: spot, operator: Exists}}]}
  - {name: size, match: {kinds: [Fleet]}, require: [{path: spec.replicas, max: 5, optional: true}]}
`

// fleet takes the tags of its head and its one role, and then its groups, each as NAME=TAG.
func fleet(name, head, role string, groups ...string) string {
	template := func(tag string) string { return "{spec: {" + app("app:"+tag, "") + "}}" }
	for i, group := range groups {
		name, tag, _ := strings.Cut(group, "=")
		groups[i] = fmt.Sprintf("{groupName: %s, template: %s}", name, template(tag))
	}
	return fmt.Sprintf(`{apiVersion: templates.example.com/v1, kind: Fleet, metadata: {name: %s}, spec: {replicas: 1, head: %s, roles: {'a/b~"': %s}, groups: [%s]}}`,
		name, template(head), template(role), strings.Join(groups, ", "))
}

func TestEachTemplateOfACustomWorkloadIsJudgedAndMutatedOnItsOwn(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, "testdata/fleet-crd.yaml")
	kubectl := cluster.NewNamespace(t, "fleets=on")
	kubectl.Apply(t, fleet("old", "1", "1", "a=latest", "b=latest"))
	policy := writePolicy(t, fleets)
	cluster.Install(t, e2e.Options{Policy: policy})
	const tolerations = `{.spec.head.spec.tolerations[*].key}|{.spec.roles.*.spec.tolerations[*].key}|{range .spec.groups[*]}{.groupName}={.template.spec.tolerations[*].key} {end}`
	const inA, inB = "tags: spec.groups[groupName=a].template.spec.containers[name=app].image", "tags: spec.groups[groupName=b].template.spec.containers[name=app].image"

	refused := refusal(t, kubectl, fleet("new", "latest", "latest", "a=1", "b=latest"))
	for _, field := range []string{"tags: spec.head.spec.containers", `tags: spec.roles["a/b~\""].spec.containers`, inB} {
		assert.Contains(t, refused, field)
	}
	assert.NotContains(t, refused, inA)
	assert.NotContains(t, refused, "memory: ", "each is judged with what its Pods will be given")

	for name, flag := range map[string]string{"client": "--server-side=false", "server": "--server-side=true"} {
		for range 2 {
			assert.Equal(t, "1 spot|spot|a=spot b=spot ", kubectl.Apply(t, fleet(name, "1", "1", "a=1", "b=1"), flag, "-o=jsonpath={.metadata.generation} "+tolerations), flag)
		}
	}

	audited := kubectl.Usher(t, "audit", "--policy", policy, "-n", kubectl.Namespace)
	assert.Contains(t, audited.Stdout, inA, audited.Stderr)
	assert.Contains(t, audited.Stdout, inB)

	// A group is put in front, one is mended and moves, and the other keeps its old violation.
	update := kubectl.Stdin(fleet("old", "1", "1", "c=1", "b=2", "a=latest")).Try(t, "apply", "-f", "-", "-o=jsonpath="+tolerations)
	require.Zero(t, update.ExitCode, update.Stderr)
	assert.Equal(t, "||c=spot b=spot a= ", update.Stdout)
	assert.Contains(t, update.Stderr, "Warning: "+inA)
	assert.Contains(t, refusal(t, kubectl, fleet("old", "1", "1", "b=latest", "a=latest")), "denied the request: "+inB)

	kubectl.Must(t, "scale", "fleet/old", "--replicas=5")
	assert.Contains(t, kubectl.Refused(t, "scale", "fleet/old", "--replicas=6"), "size: spec.replicas")

	crowd := make([]string, 3000)
	for i := range crowd {
		crowd[i] = fmt.Sprint("g", i, "=1")
	}
	assert.Contains(t, kubectl.Stdin(fleet("crowd", "1", "1", crowd...)).Refused(t, "create", "-f", "-"), "it holds more than 256 pod templates")
}
