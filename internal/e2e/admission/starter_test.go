//go:build e2e

package admission_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/e2e"
)

// TestStarterPolicy runs on deploy/ as it is committed, after certs --inject.
func TestStarterPolicy(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, e2e.Path(t, "examples/memcached/crd.yaml"), e2e.Path(t, "examples/exam/crd.yaml"))
	replica := cluster.Install(t, e2e.Options{}).Replicas()[0]
	for name, test := range map[string]func(*testing.T, e2e.Kubectl, *e2e.Replica){
		"Memcached": memcached, "Exam": exam, "sidecar": sidecar, "resources": resources,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster.NewNamespace(t, "usher=enabled"), replica) })
	}
	t.Run("a namespace that has not opted in", func(t *testing.T) {
		kubectl := cluster.NewNamespace(t)
		kubectl.Apply(t, pod("web", "", app("nginx", "")))
		assert.Equal(t, "{}", kubectl.Field(t, "pod/web", "{.spec.containers[0].resources}"))
	})
}

func memcached(t *testing.T, kubectl e2e.Kubectl, _ *e2e.Replica) {
	sized := func(size string) string {
		return `---
{apiVersion: cache.my.domain/v1, kind: Memcached, metadata: {name: cache},
  spec: {size: ` + size + `, foo: bar, tuning: {bytes: 9223372036854775807, empty: []}}}`
	}
	assert.Contains(t, refusal(t, kubectl, sized("10")), "memcached-size: spec.size: is 10, but must be at most 9")
	kubectl.Apply(t, sized("0"))
	assert.Equal(t, `{"foo":"bar","size":3,"tuning":{"bytes":9223372036854775807,"empty":[]}}`, kubectl.Field(t, "memcached/cache", "{.spec}"))
	assert.Contains(t, refusal(t, kubectl, sized("-1")), "is -1, but must be at least 1")
	kubectl.Apply(t, sized("5"))

	kubectl.Must(t, "label", "memcached/cache", "protected=true")
	assert.Contains(t, kubectl.Refused(t, "delete", "memcached/cache"), "remove the label protected=true")
	collection := "/apis/cache.my.domain/v1/namespaces/" + kubectl.Namespace + "/memcacheds"
	assert.Contains(t, kubectl.Refused(t, "delete", "--raw", collection), "remove the label protected=true")
	kubectl.Must(t, "label", "memcached/cache", "protected-")
	kubectl.Must(t, "delete", "memcached/cache")
}

func exam(t *testing.T, kubectl e2e.Kubectl, replica *e2e.Replica) {
	create := func(name, spec string) string {
		return "---\n{apiVersion: school.example.com/v1, kind: Exam, metadata: {name: " + name + "}, spec: {" + spec + "}}"
	}
	patchStatus := func(status string) []string {
		return []string{"patch", "exam/algebra", "--subresource=status", "--type=merge", "-p", `{"status":` + status + `}`}
	}
	const statusTarget = `target="school.example.com/Exam/status"`

	assert.Contains(t, refusal(t, kubectl, create("blank", "")), "exam-subject: spec.subject: is not set")
	kubectl.Apply(t, create("algebra", "subject: algebra"))
	assert.Contains(t, refusal(t, kubectl, create("algebra", "subject: art")), "cannot change once set")
	assert.Empty(t, kubectl.Field(t, "exam/algebra", "{.status}"))
	assert.Contains(t, replica.Metrics(t), `target="school.example.com/Exam"`)
	assert.NotContains(t, replica.Metrics(t), statusTarget, "no status call follows a create")

	kubectl.Must(t, patchStatus(`{"score":0}`)...)
	assert.Equal(t, `{"score":0,"status":"NotDone"}`, kubectl.Field(t, "exam/algebra", "{.status}"))
	assert.Contains(t, replica.Metrics(t), statusTarget)
	assert.Contains(t, kubectl.Refused(t, patchStatus(`{"status":"Lost"}`)...), `exam-status: status.status: is "Lost", but must be one of "NotDone", "InProgress", "Done"`)
	kubectl.Must(t, patchStatus(`{"status":"Done"}`)...)
	// The status rules are not those of the resource, where the API server drops a status.
	kubectl.Must(t, "patch", "exam/algebra", "--type=merge", "-p", `{"status":{"status":"Lost"}}`)
	assert.Equal(t, "Done", kubectl.Field(t, "exam/algebra", "{.status.status}"))

	kubectl.In("").ApplyCRDs(t, e2e.Path(t, "examples/exam/crd-default-status.yaml"))
	e2e.Await(t, "the schema's default to give a new Exam its status", func() bool {
		return kubectl.Stdin(create("art", "subject: art")).Must(t, "create", "-f", "-", "--dry-run=server", "-o=jsonpath={.status.status}") == "NotDone"
	})
}

func sidecar(t *testing.T, kubectl e2e.Kubectl, _ *e2e.Replica) {
	const wanted = "annotations: {sidecar.example.com/inject: log-shipper}"
	assertOneSidecar := func(spec corev1.PodSpec) {
		require.Len(t, spec.InitContainers, 1)
		assert.Equal(t, "log-shipper", spec.InitContainers[0].Name)
		assert.EqualValues(t, "Always", *spec.InitContainers[0].RestartPolicy)
		assert.Len(t, spec.Containers, 1)
	}
	kubectl.Apply(t, pod("web", wanted, app("nginx:1", "")))
	var web corev1.Pod
	kubectl.Decode(t, &web, "get", "pod/web")
	assertOneSidecar(web.Spec)

	kubectl.Apply(t, job("many", "parallelism: 50, completions: 50,", wanted, app("busybox:1", "")))
	assert.Equal(t, "log-shipper", kubectl.Field(t, "job/many", "{.spec.template.spec.initContainers[*].name}"))
	for _, p := range awaitPods(t, kubectl, "job-name=many", 50) {
		assertOneSidecar(p.Spec)
	}
	var injected []string
	for _, event := range e2e.Shared(t).Audit(t) {
		for key, rules := range event.Annotations {
			if event.Object.Namespace == kubectl.Namespace && strings.HasSuffix(key, "/changed-by") && strings.Contains(rules, "log-shipper") {
				injected = append(injected, event.Object.Resource+"/"+event.Object.Name)
			}
		}
	}
	assert.Equal(t, []string{"pods/web", "jobs/many"}, injected, "the Job is patched once, and its Pods not at all")

	kubectl.Must(t, "label", "pod/web", "job/many", "touched=yes")
	kubectl.Must(t, "set", "image", "pod/web", "app=nginx:2")
	kubectl.Must(t, "patch", "job/many", "-p", `{"spec":{"parallelism":49}}`)
	kubectl.Must(t, "delete", "pod/web", "job/many")
	awaitPods(t, kubectl, "job-name=many", 0)
}

func resources(t *testing.T, kubectl e2e.Kubectl, _ *e2e.Replica) {
	const field = "{.spec.containers[0].resources}"
	kubectl.Apply(t, pod("bare", "", app("nginx", "")))
	assert.JSONEq(t, `{"requests":{"cpu":"100m","memory":"128Mi"},"limits":{"memory":"256Mi"}}`, kubectl.Field(t, "pod/bare", field))

	assert.Contains(t, refusal(t, kubectl, pod("big", "", app("nginx", "resources: {requests: {memory: 1Gi}, limits: {memory: 16Gi}}"))),
		`resource-bounds: spec.containers[name=app].resources.limits.memory: is "16Gi", but must be at most 8Gi`)

	kubectl.Apply(t, pod("limits", "", app("nginx", "resources: {limits: {cpu: 2, memory: 1Gi}}")))
	assert.JSONEq(t, `{"requests":{"cpu":"2","memory":"1Gi"},"limits":{"cpu":"2","memory":"1Gi"}}`, kubectl.Field(t, "pod/limits", field))
	// The request is over its bound although nobody wrote it, so it had arrived filled in.
	assert.Contains(t, refusal(t, kubectl, pod("over", "", app("nginx", "resources: {limits: {cpu: 5}}"))), `resources.requests.cpu: is "5"`)

	kubectl.Apply(t, pod("greedy", "", app("nginx", "resources: {requests: {memory: 1Gi}}")))
	assert.Equal(t, "1Gi", kubectl.Field(t, "pod/greedy", "{.spec.containers[0].resources.limits.memory}"), "a default limit is raised to the request")

	t.Run("pod-level limits", func(t *testing.T) {
		kubectl.SkipBefore(t, "1.34", "pod-level resources")
		kubectl.Apply(t, pod("pooled", "", "resources: {limits: {cpu: 50m, memory: 64Mi}}, "+app("nginx", "")))
		assert.Equal(t, "{}", kubectl.Field(t, "pod/pooled", field), "defaults above the pod's own limits would make it invalid")
	})
}
