package apiserver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/kube/review"
)

const (
	smallRange = "{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, default: {cpu: 50m}, max: {memory: 1Gi}}]}}"
	proxy      = `rules: [{name: proxy, inject: {sidecars: [{name: proxy, image: "proxy:1", resources: {requests: {cpu: 100m}}}]}}]`
	anyRule    = "rules: [{name: tag, requireImages: {denyTags: [latest]}}]"
)

func TestALimitRangeIsPlayedInItsOwnNamespace(t *testing.T) {
	c := newCluster(t, compile(t, proxy), smallRange)
	const fault = "spec.initContainers[name=proxy].resources.requests.cpu: "
	assert.Equal(t, []string{"deny kube-apiserver: " + fault + "is 100m, but must be at most its limit, 50m"}, lines(c.admit(webPod).Findings))
	assert.Equal(t, []string{"warn kube-apiserver: spec.template." + fault + "its Pods will be refused: is 100m, but must be at most its limit, 50m"}, lines(c.admit(web).Findings))
	assert.Empty(t, c.admit(strings.Replace(webPod, "name: web", "name: web, namespace: other", 1)).Findings)

	large := strings.Replace(webPod, "name: app,", "name: app, resources: {requests: {memory: 1Gi}, limits: {memory: 2Gi}},", 1)
	assert.Equal(t, []string{"deny kube-apiserver: spec.containers[name=app].resources.limits.memory: is 2Gi, but must be at most 1Gi (the LimitRange small, for each Container)"},
		lines(newCluster(t, compile(t, anyRule), smallRange).admit(large).Findings))
}

func TestTheDefaultPriorityClassIsFilledInBeforeARuleCanBe(t *testing.T) {
	class := func(name, value string) string {
		return "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: " + name + "}, globalDefault: true, value: " + value + "}"
	}
	pod := newCluster(t, compile(t, "rules: [{name: class, default: [{path: $pod.spec.priorityClassName, value: high}]}]"), class("high", "9"), class("low", "5")).admit(webPod)
	assert.Empty(t, pod.Findings)
	assert.Equal(t, "low", pod.Final.Object.Get("spec", "priorityClassName").Text())
	assert.Equal(t, "5", pod.Final.Object.Get("spec", "priority").Text())
}

func TestOnlyValidatorsSeeAGeneratedName(t *testing.T) {
	c := newCluster(t, compile(t, `rules: [
		{name: copy, match: {kinds: [Job]}, set: [{path: metadata.labels.seen, value: '${{ metadata.name | "none" }}'}]},
		{name: named, match: {kinds: [Job]}, require: [{path: metadata.name, regex: "report-[a-z0-9]{5}"}, {path: $request.name, present: true}]}]`))
	job := c.admit("{apiVersion: batch/v1, kind: Job, metadata: {generateName: report-}, spec: {template: {spec: {" + app + "}}}}")

	assert.Empty(t, job.Findings)
	requireSame(t, "{apiVersion: batch/v1, kind: Job, metadata: {generateName: report-, namespace: shop, labels: {seen: none}}, spec: {template: {spec: {"+app+"}}}}", job.Shown(builtin.InCheck))
	assert.Equal(t, "report-xxxxx-xxxxx", job.Pods[0].Final.Name)

	long := c.admit("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: " + strings.Repeat("a", 70) + "}}")
	assert.Len(t, long.Final.Name, 63)
}

func TestWhatIsShownHoldsOnlyWhatAuthorsAndRulesWrote(t *testing.T) {
	c := newCluster(t, compile(t, `rules: [
		{name: proxy, inject: {sidecars: [{name: proxy, image: "proxy:1"}], volumes: [{name: logs, emptyDir: {}}], app: {volumeMounts: [{name: logs, mountPath: /logs}]}}},
		{name: spot, append: [{path: $pod.spec.tolerations, value: {key: spot, operator: Exists}}]},
		{name: user, set: [{path: $pod.spec.securityContext.runAsUser, value: 7}, {path: $pod.spec.dnsPolicy, value: Default}, {path: $pod.spec.serviceAccountName, value: shop}]}]`), smallRange)
	const written = `initContainers: [{name: init, image: "init:1", tty: false}], hostPID: false, ` + app
	const want = `{hostPID: false, dnsPolicy: Default, serviceAccountName: shop, securityContext: {runAsUser: 7},
		initContainers: [{name: proxy, image: "proxy:1", restartPolicy: Always}, {name: init, image: "init:1", tty: false}],
		containers: [{name: app, image: "app:1", volumeMounts: [{name: logs, mountPath: /logs}]}],
		volumes: [{name: logs, emptyDir: {}}], tolerations: [{key: spot, operator: Exists}]}`

	pod := c.admit(strings.Replace(webPod, app, written, 1))
	assert.Equal(t, 3, pod.Final.Object.Get("spec", "tolerations").Len())
	requireSame(t, "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: "+want+"}", pod.Shown(builtin.InCheck))
	assert.Contains(t, string(pod.Shown(builtin.InExplanation)), "LimitRanger plugin set")

	workload := c.admit(strings.Replace(web, app, written, 1))
	requireSame(t, want, parse(t, string(workload.Pods[0].Shown(builtin.InCheck))).Get("spec").JSON())
	assert.Equal(t, string(workload.Request.Object.JSON()), string(workload.Shown(builtin.InCheck)), "in the author's order")
}

func TestAManifestAppliedAgainChangesNothing(t *testing.T) {
	c := newCluster(t, compile(t, anyRule), smallRange)
	for _, manifest := range []string{web, webPod, "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}"} {
		assert.Equal(t, review.Nothing, c.admit(manifest, manifest).Final.Change(), manifest)
	}
	live := string(newCluster(t, compile(t, anyRule)).admit(webPod).Final.Object.JSON())
	assert.Equal(t, review.Nothing, c.admit(webPod, strings.ReplaceAll(live, "xxxxx", "b7k2p")).Final.Change(), "over a stored Pod with its own token")
}

func TestAnUpdateCannotAddAContainerToAPod(t *testing.T) {
	c := newCluster(t, compile(t, anyRule))
	grown := strings.Replace(webPod, "}]", `}, {name: more, image: "app:1"}]`, 1)
	assert.Equal(t, []string{"deny kube-apiserver spec.containers"}, fields(c.admit(grown, webPod).Findings))
	assert.Empty(t, c.admit(strings.Replace(webPod, "app:1", "app:2", 1), webPod).Findings)
}

func TestAFaultThatTheAuthorWroteIsLeftToTheRules(t *testing.T) {
	sketch := strings.Replace(webPod, "name: app,", "name: app, resources: {requests: {cpu: 2}, limits: {cpu: 1}},", 1)
	assert.Empty(t, newCluster(t, compile(t, proxy)).admit(sketch).Findings)
}

func TestFieldsOfTheWrongShapeAreLeftAsTheyAre(t *testing.T) {
	c := newCluster(t, compile(t, `rules: [{name: named, match: {kinds: [Pod, Service]}, require: [{path: metadata.name, present: true}]}]`), smallRange)
	for _, spec := range []string{
		"7", "[]", "null", "{containers: 7, volumes: {}, tolerations: x, ports: 3}",
		"{containers: [7, null, {resources: [], volumeMounts: 1, env: [3], ports: [[]], livenessProbe: x}], volumes: [[x]], resources: {limits: [1]}, ports: [x]}",
	} {
		for _, kind := range []string{"Pod", "Service"} {
			o := c.admit("{apiVersion: v1, kind: " + kind + ", metadata: {name: odd}, spec: " + spec + "}")
			assert.Equal(t, string(o.Request.Object.JSON()), string(o.Shown(builtin.InCheck)))
		}
	}
}
