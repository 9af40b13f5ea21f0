//go:build e2e

package admission_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/e2e/podgen"
)

// examples is every example policy, installed where a namespace has its name as a label.
type examples struct {
	cluster *e2e.Cluster
	install *e2e.Install
	// rules has each policy's rules, as JSON.
	rules map[string]string
}

// risky are further policies, whose edits are wrong for some Pods.
func risky() map[string]string {
	return map[string]string{
		"risky-security": "[" + noEscalation + ", " + noToken + `, {name: users, default: [{path: $pod.spec.hostUsers, value: false},
  {path: $pod.spec.shareProcessNamespace, value: true}, {path: $container.securityContext.runAsUser, value: 1000}]}]`,
		"risky-caps":     "[" + capMemory + ", " + offTheHost + "]",
		"risky-defaults": `[{name: fill, default: [{path: $container.resources.requests.cpu, value: 100m}, {path: $container.resources.limits.memory, value: 128Mi}]}]`,
	}
}

// denyAll is a further policy, which refuses every update that a rule can.
const denyAll = "deny-all"

// together is a further policy, with the rules of all examples but image-digests: the images that they inject have no digest.
const together = "together"

func installExamples(t *testing.T) examples {
	paths, err := filepath.Glob(e2e.Path(t, "examples/policies/*/policy.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	e := examples{cluster: e2e.Shared(t), rules: map[string]string{}}
	workloads := map[string][]byte{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var policy struct {
			Rules     []map[string]any
			Workloads map[string]string
		}
		require.NoError(t, yaml.Unmarshal(text, &policy))
		name := filepath.Base(filepath.Dir(path))
		if name == "no-plain-secrets" { // it is meant to be enforced after a trial
			delete(policy.Rules[0], "action")
		}
		rules, err := json.Marshal(policy.Rules, json.Deterministic(true))
		require.NoError(t, err)
		e.rules[name] = string(rules)
		workloads[name], err = json.Marshal(policy.Workloads)
		require.NoError(t, err)
	}
	all := risky()
	all[denyAll] = `[{name: nothing, match: {kinds: [Pod, Job, ReplicaSet, Deployment, PersistentVolumeClaim, RoleBinding], operations: [UPDATE]}, deny: not here}]`
	var lists []string
	for _, name := range e.names() {
		if name != "image-digests" {
			lists = append(lists, strings.Trim(e.rules[name], "[]"))
		}
	}
	all[together], workloads[together] = "["+strings.Join(lists, ",")+"]", workloads["rollouts"]
	maps.Copy(all, e.rules)
	var documents []string
	for name, rules := range all {
		documents = append(documents, policyFor(name, rules)+"workloads: "+string(workloads[name])+"\n")
	}
	e.cluster.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: platform}}") // an example reads a ConfigMap there
	e.install = e.cluster.Install(t, e2e.Options{Policy: writePolicy(t, strings.Join(documents, "---\n"+header))})
	return e
}

func (e examples) names() []string { return slices.Sorted(maps.Keys(e.rules)) }

func enforcing(policies ...string) (labels []string) {
	for _, name := range policies {
		labels = append(labels, name+"=enforced")
	}
	return labels
}

func TestExamples(t *testing.T) {
	e := installExamples(t)
	for name, test := range map[string]func(*testing.T){
		"a valid Pod is denied by a rule or stays valid":           e.validPodsStayValid,
		"they admit a Windows Pod":                                 e.admitWindows,
		"an old binding can be applied again but gains no subject": e.oldBinding,
		"no name earns cluster-admin":                              e.namesEarnNothing,
		"an annotation gets no other storage class":                e.annotatedClass,
		"no template carries a reserved label":                     e.reservedInTemplates,
		"a solver shares its host and needs no certificate":        e.solver,
		"Helm can raise a budget but not install one that blocks":  e.helmBudget,
		"a Service can have a twin":                                e.twinServices,
		"together they admit an ordinary application":              e.ordinaryApplication,
		"every delete finishes":                                    e.deletesFinish,
		"no review takes the server past its memory":               e.worstReviews,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // deleting is mostly waiting
			test(t)
		})
	}
}

func (e examples) tryPod(namespace, pod string) (string, error) {
	return e.cluster.Request(http.MethodPost, "/api/v1/namespaces/"+namespace+"/pods?dryRun=All", pod)
}

func (e examples) validPodsStayValid(t *testing.T) {
	const seed, count = 1, 120
	var valid []string
	uncovered := e.cluster.NewNamespace(t).Namespace
	for _, pod := range podgen.Pods(seed, count) {
		text, err := json.Marshal(pod, json.Deterministic(true))
		require.NoError(t, err)
		if _, err := e.tryPod(uncovered, string(text)); err == nil {
			valid = append(valid, string(text))
		}
	}
	require.Greater(t, len(valid), count*9/10)

	// Only a policy that mutates can make a Pod invalid, so the others are tried all at once.
	mutates := regexp.MustCompile(`"(inject|default|defaultResources|set|append|remove|rewriteImages)":[\[{]`)
	mutating := slices.DeleteFunc(e.names(), func(name string) bool { return !mutates.MatchString(e.rules[name]) })
	sets := map[string][]string{"all": e.names(), "all that mutate": mutating}
	for _, name := range slices.AppendSeq(slices.Clone(mutating), maps.Keys(risky())) {
		sets[name] = []string{name}
	}
	denial := regexp.MustCompile(`403 Forbidden: .*admission webhook \\"([a-z-]+)\.[^"]*" denied the request: (?:\\n- )?([a-z-]+): `)
	for name, policies := range sets {
		namespace, admitted := e.cluster.NewNamespace(t, enforcing(policies...)...).Namespace, 0
		pods := valid
		if name == "all" {
			pods = valid[:count/4] // each makes a call for every policy
		}
		for _, pod := range pods {
			if _, err := e.tryPod(namespace, pod); err == nil {
				admitted++
			} else if found := denial.FindStringSubmatch(err.Error()); assert.NotNil(t, found, "%s: %v\n%s", name, err, pod) {
				assert.Contains(t, e.rules[found[1]], fmt.Sprintf(`"name":%q`, found[2]), "%s: %v", name, err)
			}
		}
		t.Logf("%s: %d of %d admitted", name, admitted, len(pods))
		assert.True(t, admitted > 0 || name == "all", "%s admits no Pod", name)
	}
}

func (e examples) admitWindows(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t, enforcing(e.names()...)...)
	image := "registry.example.com/iis:1@sha256:" + strings.Repeat("0", 64)
	kubectl.Apply(t, pod("iis", "labels: {team: a, app.kubernetes.io/name: iis}", "os: {name: windows}, "+app(image, "")))
	assert.JSONEq(t, `{"runAsNonRoot":true}`, kubectl.Field(t, "pod/iis", "{.spec.securityContext}"))
}

func binding(name string, users ...string) string {
	var subjects []string
	for _, user := range users {
		subjects = append(subjects, "{apiGroup: rbac.authorization.k8s.io, kind: User, name: "+user+"}")
	}
	return fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s, finalizers: [example.com/hold]},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [%s]}`, name, strings.Join(subjects, ", "))
}

// enforce labels a namespace that has objects already, and waits until the API server acts on that.
func enforce(t *testing.T, kubectl e2e.Kubectl, policies ...string) {
	kubectl.Must(t, append([]string{"label", "namespace", kubectl.Namespace, "no-cluster-admin=enforced"}, enforcing(policies...)...)...)
	e2e.Await(t, "the policies to apply", func() bool {
		return strings.Contains(kubectl.Stdin(binding("probe", "a")).Try(t, "create", "-f", "-", "--dry-run=server").Stderr, "no-cluster-admin")
	})
}

func (e examples) oldBinding(t *testing.T) {
	kubectl := e.cluster.NewNamespace(t)
	kubectl.Apply(t, binding("admins", "ann", "bob"))
	enforce(t, kubectl)
	kubectl.Apply(t, binding("admins", "ann", "bob"), "--server-side")
	kubectl.Must(t, "label", "rolebinding/admins", "team=a")
	assert.Contains(t, refusal(t, kubectl, binding("admins", "ann", "bob", "eve")), "no-cluster-admin: subjects[name=eve]")
	assert.Contains(t, refusal(t, kubectl, strings.Replace(binding("admins", "ann", "bob"), "User", "Group", 1)), "no-cluster-admin: subjects[name=ann]")
	kubectl.Apply(t, binding("admins", "bob"))
}
