//go:build e2e

package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/fieldpath"
)

// A ruleTest is a policy's rules, and a test in a namespace that the policy covers.
type ruleTest struct {
	rules string
	run   func(t *testing.T, kubectl e2e.Kubectl)
}

// policyFor is a policy without its header, for the namespaces that have the label NAME=enforced.
func policyFor(name, rules string) string {
	return fmt.Sprintf("name: %s\nnamespaceSelector: {matchLabels: {%[1]s: enforced}}\nrules: %s\n", name, rules)
}

// runRuleTests installs all the tests' policies at once, each for a namespace label of its own.
func runRuleTests(t *testing.T, tests map[string]ruleTest) {
	var documents []string
	labels := map[string]string{}
	for name, test := range tests {
		labels[name] = fmt.Sprint("rules-", len(labels))
		documents = append(documents, policyFor(labels[name], "["+test.rules+"]"))
	}
	cluster := e2e.Shared(t)
	cluster.Install(t, e2e.Options{Policy: writePolicy(t, strings.Join(documents, "---\n"+header))})
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test.run(t, cluster.NewNamespace(t, labels[name]+"=enforced")) })
	}
}

// created returns the Pod that the API server would store.
func created(t *testing.T, kubectl e2e.Kubectl, spec string) corev1.PodSpec {
	t.Helper()
	var stored corev1.Pod
	kubectl.Stdin(pod("tried", "", spec)).Decode(t, &stored, "create", "-f", "-", "--dry-run=server")
	return stored.Spec
}

const (
	dropAll      = `{name: drop, append: [{path: $container.securityContext.capabilities.drop, value: ALL}]}`
	noEscalation = `{name: no-escalation, default: [{path: $container.securityContext.allowPrivilegeEscalation, value: false}]}`
	noToken      = `{name: no-token, default: [{path: $pod.spec.automountServiceAccountToken, value: false}]}`
	capMemory    = `{name: cap, set: [{path: $container.resources.limits.memory, value: 128Mi}]}`
	offTheHost   = `{name: off-the-host, except: [{where: [{path: $pod.spec.os.name, equals: windows}]}], set: [{path: $pod.spec.hostNetwork, value: false}]}`
)

func TestNoPatchDoesHarm(t *testing.T) {
	runRuleTests(t, map[string]ruleTest{
		"a Pod can be applied twice": {dropAll + ", " + capMemory + `, {name: spot, append: [{path: $pod.spec.tolerations, value: {key: spot, operator: Exists}}]}`, podAppliedTwice},
		"a gate can be taken away": {`{name: gate, append: [{path: $pod.spec.schedulingGates, value: {name: quota}}]}`, func(t *testing.T, kubectl e2e.Kubectl) {
			kubectl.Apply(t, pod("web", "", app("a", "")))
			assert.Equal(t, "quota", kubectl.Field(t, "pod/web", "{.spec.schedulingGates[*].name}"))
			kubectl.Must(t, "patch", "pod/web", "--type=merge", "-p", `{"spec":{"schedulingGates":null}}`)
			assert.Empty(t, kubectl.Field(t, "pod/web", "{.spec.schedulingGates}"))
			assert.Empty(t, created(t, kubectl, "nodeName: a, "+app("a", "")).SchedulingGates)
		}},
		"nothing is appended whose name is taken": {appendsToTaken(), takenNames},
		"a token that is turned off is unmounted": {noToken, func(t *testing.T, kubectl e2e.Kubectl) {
			spec := created(t, kubectl, "initContainers: [{name: init, image: a}], "+app("a", ""))
			assert.Empty(t, spec.Volumes)
			assert.Empty(t, spec.InitContainers[0].VolumeMounts)
			assert.Empty(t, spec.Containers[0].VolumeMounts)
			assert.Len(t, created(t, kubectl, "automountServiceAccountToken: true, "+app("a", "")).Containers[0].VolumeMounts, 1)
		}},
		"Windows gets no Linux field": {dropAll + ", " + noEscalation, func(t *testing.T, kubectl e2e.Kubectl) {
			assert.Nil(t, created(t, kubectl, "os: {name: windows}, "+app("a", "")).Containers[0].SecurityContext)
			assert.NotNil(t, created(t, kubectl, "os: {name: linux}, "+app("a", "")).Containers[0].SecurityContext)
		}},
		"a privileged container may escalate": {noEscalation, func(t *testing.T, kubectl e2e.Kubectl) {
			containers := created(t, kubectl, "containers: [{name: a, image: a, securityContext: {privileged: true}}, {name: b, image: a}]").Containers
			assert.Nil(t, containers[0].SecurityContext.AllowPrivilegeEscalation)
			assert.Equal(t, new(false), containers[1].SecurityContext.AllowPrivilegeEscalation)
		}},
		"a request follows its lowered limit": {capMemory, func(t *testing.T, kubectl e2e.Kubectl) {
			assert.Equal(t, "128Mi", created(t, kubectl, app("a", "resources: {limits: {memory: 1Gi}}")).Containers[0].Resources.Requests.Memory().String())
		}},
		"host ports leave with the host's network": {offTheHost, func(t *testing.T, kubectl e2e.Kubectl) {
			assert.Zero(t, created(t, kubectl, "hostNetwork: true, "+app("a", "ports: [{containerPort: 80}]")).Containers[0].Ports[0].HostPort)
		}},
		"an account is removed under both its names": {`{name: account, remove: [$pod.spec.serviceAccountName]}`, func(t *testing.T, kubectl e2e.Kubectl) {
			assert.Equal(t, "default", created(t, kubectl, "serviceAccountName: "+newAccount(t, kubectl)+", "+app("a", "")).ServiceAccountName)
		}},
		"an account is set by its old name": {`{name: account, set: [{path: $pod.spec.serviceAccount, value: own}]}`, func(t *testing.T, kubectl e2e.Kubectl) {
			assert.Equal(t, newAccount(t, kubectl), created(t, kubectl, app("a", "")).ServiceAccountName)
		}},
		"overhead follows the runtime class": {`{name: sandbox, set: [{path: $pod.spec.runtimeClassName, value: heavy}]}`, overheadFollows},
		"a suspended Job's raised request":   {`{name: fill, match: {kinds: [Job]}, defaultResources: {limits: {memory: 256Mi}}}`, raisedRequest},
		"an image ID is on no registry": {`{name: trusted, requireImages: {registries: [docker.io/library]}}`, func(t *testing.T, kubectl e2e.Kubectl) {
			assert.Contains(t, refusal(t, kubectl, pod("id", "", app("sha256:"+strings.Repeat("0a", 32), ""))), "must come from docker.io/library")
			created(t, kubectl, app("registry-1.docker.io/library/redis:7", ""))
		}},
		"every spelling of a registry is rewritten": {`{name: mirror, rewriteImages: [{from: docker.io/bitnami, to: m.example.com}]}`, func(t *testing.T, kubectl e2e.Kubectl) {
			for _, registry := range []string{"registry-1.docker.io", "DOCKER.IO:443"} {
				assert.Equal(t, "m.example.com/redis:7", created(t, kubectl, app(registry+"/bitnami/redis:7", "")).Containers[0].Image)
			}
		}},
	})
}

func podAppliedTwice(t *testing.T, kubectl e2e.Kubectl) {
	manifest := pod("web", "", "tolerations: [{key: own, operator: Exists}], "+
		app("a", "securityContext: {capabilities: {drop: [NET_RAW]}}, resources: {requests: {memory: 1Gi}, limits: {memory: 1Gi}}"))
	for _, flag := range []string{"--server-side=true", "--server-side=false"} {
		kubectl.Apply(t, manifest, flag)
		stored := kubectl.Field(t, "pod/web", "{.spec}")
		assert.Contains(t, stored, `["NET_RAW","ALL"]`)
		kubectl.Apply(t, manifest, flag, "--force-conflicts="+strings.TrimPrefix(flag, "--server-side="))
		assert.Equal(t, stored, kubectl.Field(t, "pod/web", "{.spec}"), flag)
		changed := kubectl.Stdin(strings.Replace(manifest, "NET_RAW", "CHOWN", 1))
		assert.Contains(t, changed.Refused(t, "apply", "-f", "-"), "pod updates may not change fields", "a real change is not hidden")
		kubectl.Must(t, "delete", "pod/web")
	}
}

// A takenList has a Pod's own item, and another that the API server refuses beside it.
type takenList struct{ path, own, appended string }

func takenLists() []takenList {
	return []takenList{
		{"spec.containers", `{"name":"side","image":"a"}`, `{"name":"side","image":"b"}`},
		{"spec.initContainers", `{"name":"init","image":"a"}`, `{"name":"init","image":"b"}`},
		{"spec.volumes", `{"name":"own","emptyDir":{}}`, `{"name":"own","secret":{"secretName":"s"}}`},
		{"spec.securityContext.sysctls", `{"name":"kernel.shm_rmid_forced","value":"0"}`, `{"name":"kernel.shm_rmid_forced","value":"1"}`},
		{
			"spec.topologySpreadConstraints",
			`{"topologyKey":"zone","whenUnsatisfiable":"ScheduleAnyway","maxSkew":1}`, `{"topologyKey":"zone","whenUnsatisfiable":"ScheduleAnyway","maxSkew":2}`,
		},
		{"spec.containers[0].ports", `{"name":"web","containerPort":80}`, `{"name":"web","containerPort":81}`},
		{"spec.containers[0].volumeMounts", `{"name":"a","mountPath":"/data"}`, `{"name":"b","mountPath":"/data"}`},
		{"spec.containers[0].volumeDevices", `{"name":"a","devicePath":"/dev/a"}`, `{"name":"b","devicePath":"/dev/a"}`},
	}
}

func appendsToTaken() string {
	var rules []string
	for i, list := range takenLists() {
		rules = append(rules, fmt.Sprintf(`{name: r%d, match: {kinds: [Pod], names: [p%[1]d]}, append: [{path: %q, value: %s}]}`, i, list.path, list.appended))
	}
	return strings.Join(rules, ", ")
}

func takenNames(t *testing.T, kubectl e2e.Kubectl) {
	const plain = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p%d"},"spec":{"containers":[{"name":"app","image":"a"}],
		"volumes":[{"name":"a","persistentVolumeClaim":{"claimName":"a"}},{"name":"b","persistentVolumeClaim":{"claimName":"b"}}]}}`
	for i, list := range takenLists() {
		path, err := fieldpath.Parse(list.path)
		require.NoError(t, err)
		withOwn := func(pod string) e2e.Kubectl {
			return kubectl.Stdin(string(edit{"append", path, list.own}.on(t, parse(t, pod)).JSON()))
		}
		pod, create := fmt.Sprintf(plain, i), []string{"create", "-f", "-", "--dry-run=server", "-o", "json"}
		withOwn(pod).Must(t, create...)
		appended := kubectl.Stdin(pod).Must(t, create...)
		assert.Regexp(t, "Duplicate value|must be unique", withOwn(appended).Refused(t, create...), list.path)
	}
}

func newAccount(t *testing.T, kubectl e2e.Kubectl) string {
	kubectl.Must(t, "create", "serviceaccount", "own")
	return "own"
}

func overheadFollows(t *testing.T, kubectl e2e.Kubectl) {
	for name, cpu := range map[string]string{"light": "10m", "heavy": "250m"} {
		kubectl.Apply(t, "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: "+name+"}, handler: "+name+", overhead: {podFixed: {cpu: "+cpu+"}}}")
	}
	overhead := created(t, kubectl, "runtimeClassName: light, "+app("a", "")).Overhead
	assert.Equal(t, "250m", overhead.Cpu().String())
}

// Before Kubernetes 1.36 the change itself is refused, but the template must still be a valid one.
func raisedRequest(t *testing.T, kubectl e2e.Kubectl) {
	kubectl.Apply(t, job("later", "suspend: true,", "", app("a", "resources: {requests: {memory: 64Mi}}")))
	result := kubectl.Try(t, "patch", "job/later", "--type=json", "-p",
		`[{"op":"replace","path":"/spec/template/spec/containers/0/resources","value":{"requests":{"memory":"1Gi"}}}]`)
	if result.ExitCode == 0 {
		assert.Equal(t, "1Gi", kubectl.Field(t, "job/later", "{.spec.template.spec.containers[0].resources.limits.memory}"))
		return
	}
	assert.Contains(t, result.Stderr, "field is immutable")
	if kubectl.AtLeast(t, "1.34") {
		assert.Contains(t, result.Stderr, `"Limits":{"memory":"1Gi"}`)
	} else { // it quotes the template in Go's syntax
		assert.Contains(t, result.Stderr, `Limits:core.ResourceList{"memory":resource.Quantity{i:resource.int64Amount{value:1073741824,`)
	}
	assert.NotContains(t, result.Stderr, "must be less than or equal to")
}

func TestAHandlersMarkerGoesWithItsContainer(t *testing.T) {
	cluster := e2e.Shared(t)
	kubectl := cluster.NewNamespace(t)
	kubectl.Apply(t, pod("old", "", app("a", "")))
	cluster.Install(t, e2e.Options{Binary: e2e.Build(t, "./internal/e2e/admission/testdata/marker")})
	const fields = "{.metadata.annotations.injected} {.spec.containers[*].name}"

	kubectl.Apply(t, pod("new", "", app("a", "")))
	require.Equal(t, "proxy app proxy", kubectl.Field(t, "pod/new", fields))
	kubectl.Must(t, "label", "pod/old", "team=a")
	assert.Equal(t, " app", kubectl.Field(t, "pod/old", fields))
}
