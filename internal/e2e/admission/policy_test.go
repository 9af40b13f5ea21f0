//go:build e2e

package admission_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// policies has one policy for each namespace label that the tests use.
const policies = `name: guard
namespaceSelector: {matchLabels: {guard: "on"}}
rules:
  - {name: replicas, match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: 5}]}
  - {name: memory, requireResources: {max: {memory: 1Gi}}}
  - {name: tags, requireImages: {denyTags: [latest]}}
  - {name: frozen, match: {kinds: [ConfigMap], operations: [UPDATE], names: [frozen]}, deny: make a new one}
  - {name: no-admin, match: {kinds: [RoleBinding]}, require: [{path: roleRef.name, noneOf: [admin]}]}
---
` + header + `name: shape
namespaceSelector: {matchLabels: {shape: "on"}}
rules:
  - name: proxy
    match: {kinds: &all [Pod, Job, Deployment, ReplicaSet]}
    inject:
      sidecars: [{name: proxy, image: "envoy:1", ports: [{containerPort: 15001}]}]
      volumes: [{name: proxy, configMap: {name: proxy}}]
      app: {env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
  - name: mirror
    match: {kinds: *all}
    rewriteImages: [{from: docker.io, to: mirror.example.com/hub}, {from: "host:5000", to: mirror.example.com/host}]
  - name: spot
    match: {kinds: *all}
    append: [{path: $pod.spec.tolerations, value: {key: spot, operator: Exists}}]
  - name: limits
    match: {kinds: *all}
    defaultResources: {limits: {memory: 64Mi}}
---
` + header + `name: filled
namespaceSelector: {matchLabels: {resources: filled}}
rules:
  - {name: fill, defaultResources: {limits: {memory: 64Mi}}}
  - {name: need, requireResources: {requests: [memory], limits: [memory]}}
---
` + header + `name: unfilled
namespaceSelector: {matchLabels: {resources: unfilled}}
rules:
  - {name: need, requireResources: {requests: [memory], limits: [memory]}}
---
` + header + `name: mixed
namespaceSelector: {matchLabels: {mixed: "on"}}
rules:
  - name: memory
    match: {kinds: [Deployment, Pod]}
    require:
      - {path: "spec.containers[*].resources.limits.memory", max: 1Gi}
      - {path: "spec.template.spec.containers[*].resources.limits.memory", max: 1Gi}
  - name: no-hub
    match: {kinds: ["*"]}
    require: [{path: "spec.template.spec.containers[*].image", notLike: ["docker.io/*"]}]
---
` + header + `name: dated
namespaceSelector: {matchLabels: {dated: "on"}}
rules:
  - name: no-tty
    require: [{path: $container.tty, noneOf: [true]}]
    except:
      - {containers: [current], until: TOMORROW}
      - {containers: [lapsed], until: YESTERDAY}
  - {name: owner, action: warn, default: [{path: $pod.metadata.labels.owner, value: ops}]}
`

func TestPolicies(t *testing.T) {
	cluster := e2e.Shared(t)
	day := func(offset int) string { return time.Now().UTC().AddDate(0, 0, offset).Format(time.DateOnly) }
	dated := strings.NewReplacer("TOMORROW", day(1), "YESTERDAY", day(-1)).Replace(policies)
	cluster.Install(t, e2e.Options{Policy: writePolicy(t, dated)})
	for name, test := range map[string]func(*testing.T, *e2e.Cluster){
		"scale and resize are no way round a rule":         sideDoors,
		"a rule on several kinds is as strict on each":     severalKinds,
		"only a new debug container is judged and changed": debugContainers,
		"a new rule wedges no old object":                  adoption,
		"applying twice starts no rollout":                 applyingTwice,
		"a template is judged as its Pods":                 futurePods,
		"an exception for a container, to a date":          exceptions,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster) })
	}
}

// adopt labels a namespace, and waits until the API server calls webhooks for it.
func adopt(t *testing.T, kubectl e2e.Kubectl, label string) {
	kubectl.Must(t, "label", "namespace", kubectl.Namespace, label+"=on")
	probe := kubectl.Stdin(pod("probe", "", app("nginx", "")))
	e2e.Await(t, "the policy "+label+" to apply", func() bool {
		result := probe.Try(t, "create", "-f", "-", "--dry-run=server", "-o=yaml")
		return label == "guard" && result.ExitCode != 0 || label == "shape" && strings.Contains(result.Stdout, "envoy")
	})
}

func resize(memory string) []string {
	return []string{"patch", "pod/web", "--subresource=resize", "-p",
		`{"spec":{"containers":[{"name":"app","resources":{"requests":{"memory":"64Mi"},"limits":{"memory":"` + memory + `"}}}]}}`}
}

// assertResizeIsBounded needs a Pod web with 512Mi, under a rule that allows 1Gi.
func assertResizeIsBounded(t *testing.T, kubectl e2e.Kubectl) {
	t.Run("resize", func(t *testing.T) {
		kubectl.SkipBefore(t, "1.33", "pods/resize")
		assert.Contains(t, kubectl.Refused(t, resize("2Gi")...), `limits.memory: is "2Gi", but must be at most 1Gi`)
		kubectl.Must(t, resize("1Gi")...)
	})
}

func sideDoors(t *testing.T, cluster *e2e.Cluster) {
	kubectl := cluster.NewNamespace(t, "guard=on")
	kubectl.Apply(t, deployment("web", 0, app("nginx:1", "")))
	assert.Contains(t, kubectl.Refused(t, "scale", "deployment/web", "--replicas=6"), "replicas: spec.replicas: is 6, but must be at most 5")
	kubectl.Must(t, "scale", "deployment/web", "--replicas=5")
	kubectl.Must(t, "scale", "deployment/web", "--replicas=0")

	kubectl.Apply(t, pod("web", "", app("nginx:1", "resources: {requests: {memory: 64Mi}, limits: {memory: 512Mi}}")))
	assertResizeIsBounded(t, kubectl)
}

func severalKinds(t *testing.T, cluster *e2e.Cluster) {
	kubectl := cluster.NewNamespace(t, "mixed=on")
	limited := func(image, memory string) string {
		return app(image, "resources: {requests: {memory: 64Mi}, limits: {memory: "+memory+"}}")
	}
	kubectl.Apply(t, pod("web", "", limited("nginx:1", "512Mi")))
	assertResizeIsBounded(t, kubectl)

	assert.Contains(t, refusal(t, kubectl, deployment("web", 0, limited("nginx:1", "512Mi"))), `is "nginx:1", but must not be like "docker.io/*"`)
	assert.Contains(t, refusal(t, kubectl, deployment("web", 0, app("example.com/web:1", "resources: {limits: {memory: 0}}"))), "is 0, which means no limit")
	kubectl.Apply(t, deployment("web", 0, limited("example.com/web:1", "512Mi")))
}

func debugContainers(t *testing.T, cluster *e2e.Cluster) {
	kubectl := cluster.NewNamespace(t)
	debug := func(name, image string) []string {
		return []string{"debug", "pod/web", "--profile=baseline", "--container", name, "--image", image}
	}
	kubectl.Apply(t, pod("web", "", app("nginx", "")))
	kubectl.Must(t, debug("first", "busybox")...)
	adopt(t, kubectl, "shape")
	adopt(t, kubectl, "guard")

	refused := kubectl.Refused(t, debug("second", "alpine")...)
	assert.Contains(t, refused, "spec.ephemeralContainers[name=second].image")
	assert.NotContains(t, refused, "name=first")
	assert.NotContains(t, refused, "name=app")

	pinned := "/app:1.2@sha256:" + strings.Repeat("0", 64)
	result := kubectl.Try(t, debug("second", "host:5000"+pinned)...)
	require.Zero(t, result.ExitCode, result.Stderr)
	assert.Empty(t, result.Warnings())
	assert.Equal(t, "nginx busybox mirror.example.com/host"+pinned,
		kubectl.Field(t, "pod/web", "{.spec.containers[*].image} {.spec.ephemeralContainers[*].image}"))
}

func adoption(t *testing.T, cluster *e2e.Cluster) {
	kubectl := cluster.NewNamespace(t)
	kubectl.Apply(t, deployment("api", 8, app("nginx", "")))
	kubectl.Apply(t, pod("web", "finalizers: [example.com/hold]", app("nginx", "resources: {requests: {memory: 64Mi}, limits: {memory: 3Gi}}")))
	kubectl.Must(t, "create", "configmap", "frozen")
	kubectl.Must(t, "create", "rolebinding", "admins", "--clusterrole=admin", "--user=ann", "--user=bob")
	awaitPods(t, kubectl, "app=api", 8)
	spec := kubectl.Field(t, "pod/web", "{.spec}")
	adopt(t, kubectl, "shape")
	adopt(t, kubectl, "guard")
	warned := func(args ...string) string {
		t.Helper()
		result := kubectl.Try(t, args...)
		require.Zero(t, result.ExitCode, result.Stderr)
		assert.Contains(t, result.Stderr, "allowed since this update makes it no worse")
		return result.Stderr
	}

	assert.Contains(t, warned("label", "pod/web", "deployment/api", "team=a"), "but new Pods like this are refused")
	assert.Equal(t, spec, kubectl.Field(t, "pod/web", "{.spec}"), "the Pod predates the injection")
	warned("scale", "deployment/api", "--replicas=7")
	warned("patch", "deployment/api", "-p", `{"spec":{"replicas":6}}`)
	awaitPods(t, kubectl, "app=api", 6)
	assert.Equal(t, 1, replicaSets(t, kubectl, "api"), "scaling starts no rollout")
	if kubectl.AtLeast(t, "1.33") { // no earlier version has pods/resize
		warned(resize("2Gi")...)
		assert.Contains(t, kubectl.Refused(t, resize("2560Mi")...), "must be at most 1Gi")
	}
	warned("patch", "rolebinding/admins", "--type=json", "-p", `[{"op":"remove","path":"/subjects/1"}]`)

	assert.Contains(t, kubectl.Refused(t, "scale", "deployment/api", "--replicas=7"), "must be at most 5")
	assert.Contains(t, kubectl.Refused(t, "set", "image", "pod/web", "app=redis"), "tags: ")
	assert.Contains(t, kubectl.Refused(t, "set", "env", "deployment/api", "A=b"), "tags: spec.template.spec.containers[name=app].image")
	assert.Contains(t, kubectl.Refused(t, "label", "configmap/frozen", "team=a"), "frozen: make a new one")
	assert.Contains(t, kubectl.Refused(t, "set", "subject", "rolebinding/admins", "--user=bob"), "no-admin: roleRef.name")

	kubectl.Must(t, "delete", "pod/web", "--wait=false")
	released := kubectl.Try(t, "patch", "pod/web", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	assert.Empty(t, released.Stderr, "no call is made, so there is not even a warning")
	kubectl.Must(t, "wait", "--for=delete", "pod/web")
}

func replicaSets(t *testing.T, kubectl e2e.Kubectl, app string) int {
	return len(strings.Fields(kubectl.Must(t, "get", "replicasets", "-l", "app="+app, "-o=name")))
}

func applyingTwice(t *testing.T, cluster *e2e.Cluster) {
	const spec = `tolerations: [{key: own, operator: Exists}], initContainers: [{name: init, image: "busybox:1"}],
  containers: [{name: app, image: "redis:7", env: [{name: A, value: b}]}]`
	manifests := deployment("web", 1, spec) + "\n" + job("once", "", "", spec)
	for _, serverSide := range []bool{false, true} {
		kubectl, flag := cluster.NewNamespace(t, "shape=on"), fmt.Sprint("--server-side=", serverSide)
		kubectl.Apply(t, manifests, flag)
		first := awaitPods(t, kubectl, "app=web", 1)[0]
		templates := func() string {
			return kubectl.Must(t, "get", "deployment/web", "job/once", "-o=jsonpath={.items[*].spec.template}")
		}
		stored := templates()
		assert.Equal(t, 2, strings.Count(stored, "mirror.example.com/hub/library/envoy:1"), stored)
		assert.Equal(t, 2, strings.Count(stored, "mirror.example.com/hub/library/redis:7"), stored)
		assert.Equal(t, []string{"proxy", "init"}, []string{first.Spec.InitContainers[0].Name, first.Spec.InitContainers[1].Name})

		kubectl.Apply(t, manifests, flag)
		assert.Equal(t, stored, templates(), flag)
		kubectl.Stdin(deployment("web", 1, spec)).Must(t, "replace", "-f", "-")
		assert.Equal(t, stored, templates(), "replace")
		generation := kubectl.Field(t, "deployment/web", "{.metadata.generation}")
		kubectl.Must(t, "wait", "deployment/web", "--for=jsonpath={.status.observedGeneration}="+generation)
		assert.Equal(t, 1, replicaSets(t, kubectl, "web"), flag)
		assert.Equal(t, first.UID, awaitPods(t, kubectl, "app=web", 1)[0].UID)

		changed := job("once", "", "", strings.Replace(spec, "redis:7", "redis:8", 1))
		assert.Contains(t, kubectl.Stdin(changed).Refused(t, "apply", "-f", "-", flag), "field is immutable", "a real change is not hidden")
	}

	// A Deployment from before the rule makes ReplicaSets with its own, unpatched template.
	kubectl := cluster.NewNamespace(t)
	kubectl.Apply(t, deployment("old", 0, spec))
	adopt(t, kubectl, "shape")
	kubectl.Must(t, "delete", "replicasets", "--all")
	kubectl.Must(t, "scale", "deployment/old", "--replicas=1")
	assert.Len(t, awaitPods(t, kubectl, "app=old", 1)[0].Spec.InitContainers, 2, "its Pods are patched")
	assert.Equal(t, "init", kubectl.Must(t, "get", "replicasets", "-o=jsonpath={.items[*].spec.template.spec.initContainers[*].name}"))
}

func futurePods(t *testing.T, cluster *e2e.Cluster) {
	bare := deployment("web", 1, app("nginx:1", ""))
	filled := cluster.NewNamespace(t, "resources=filled")
	filled.Apply(t, bare)
	assert.Equal(t, "{}", filled.Field(t, "deployment/web", "{.spec.template.spec.containers[0].resources}"))
	assert.Equal(t, "64Mi", awaitPods(t, filled, "app=web", 1)[0].Spec.Containers[0].Resources.Requests.Memory().String())

	assert.Contains(t, refusal(t, cluster.NewNamespace(t, "resources=unfilled"), bare),
		"need: spec.template.spec.containers[name=app].resources.limits.memory: is not set, but must be set")
}

func exceptions(t *testing.T, cluster *e2e.Cluster) {
	kubectl := cluster.NewNamespace(t, "dated=on")
	const exempt = "{name: current, image: a, tty: true}"
	refused := refusal(t, kubectl, pod("three", "", "containers: ["+exempt+", {name: lapsed, image: a, tty: true}, {name: other, image: a, tty: true}]"))
	assert.Contains(t, refused, "containers[name=lapsed].tty")
	assert.Contains(t, refused, "containers[name=other].tty")
	assert.NotContains(t, refused, "containers[name=current]")

	result := kubectl.Stdin(pod("one", "", "containers: ["+exempt+"]")).Try(t, "apply", "-f", "-")
	require.Zero(t, result.ExitCode, result.Stderr)
	assert.Contains(t, result.Stderr, `owner: metadata.labels: would be set to {"owner":"ops"}`)
	assert.Empty(t, kubectl.Field(t, "pod/one", "{.metadata.labels}"))
}
