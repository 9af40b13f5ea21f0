//go:build e2e

package node

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

const verdictRules = `  - {name: tags, requireImages: {denyTags: [latest]}}
  - name: no-shell
    match: {kinds: [Pod/exec]}
    require: [{path: "command[0]", noneOf: [sh]}]
`

// server is a Pod that prints the memory limit that the kubelet gave it, in MiB, and then waits.
func server(name, moreSpec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{
  name: app, image: %q, command: [sh, -c, "trap exit TERM; echo $LIMIT; sleep 9999 & wait"],
  env: [{name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}],
  resources: {requests: {memory: 16Mi}}}], %s}}`, name, busybox, moreSpec)
}

func startServer(t *testing.T, apps e2e.Kubectl, name string) {
	t.Helper()
	apps.Apply(t, server(name, ""))
	awaitLog(t, apps, name, "app", "256\n")
}

func debug(t *testing.T, apps e2e.Kubectl) {
	startServer(t, apps, "debugged")
	debugger := func(name, image string) []string {
		return []string{"debug", "debugged", "--profile=baseline", "--container", name, "--image", image, "--", "echo", "inside"}
	}
	assert.Contains(t, apps.Refused(t, debugger("loose", "busybox:latest")...), "tags: spec.ephemeralContainers[name=loose].image")

	apps.Must(t, debugger("pinned", busybox)...)
	awaitLog(t, apps, "debugged", "pinned", "inside\n")
	assert.Equal(t, "pinned", apps.Field(t, "pod/debugged", "{.spec.ephemeralContainers[*].name}"))
}

func exec(t *testing.T, apps e2e.Kubectl) {
	startServer(t, apps, "entered")
	assert.Contains(t, apps.Refused(t, "exec", "entered", "--", "sh", "-c", "touch /dev/shm/refused"), `no-shell: command[0]: is "sh"`)

	apps.Must(t, "exec", "entered", "--", "touch", "/dev/shm/admitted")
	assert.Equal(t, "admitted\n", apps.Must(t, "exec", "entered", "--", "ls", "/dev/shm"))
}

// resize has the admitted change made before the container starts: a kubelet
// that manages no cgroups, as in hack/node, crashes when it resizes a running one.
func resize(t *testing.T, apps e2e.Kubectl) {
	apps.SkipBefore(t, "1.33", "pods/resize")
	limit := func(pod, memory string) []string {
		return []string{"patch", "pod", pod, "--subresource=resize", "-p", `{"spec":{"containers":[{"name":"app","resources":{"limits":{"memory":"` + memory + `"}}}]}}`}
	}
	startServer(t, apps, "running")
	assert.Contains(t, apps.Refused(t, limit("running", "9Gi")...), `memory: spec.containers[name=app].resources.limits.memory: is "9Gi", but must be at most 8Gi`)
	assert.Equal(t, "256Mi", apps.Field(t, "pod/running", "{.spec.containers[0].resources.limits.memory}"))

	apps.Apply(t, server("waiting", "schedulingGates: [{name: example.com/sized}]"))
	apps.Must(t, limit("waiting", "512Mi")...)
	apps.Must(t, "patch", "pod/waiting", "--type=merge", "-p", `{"spec":{"schedulingGates":null}}`)
	awaitLog(t, apps, "waiting", "app", "512\n")
}
