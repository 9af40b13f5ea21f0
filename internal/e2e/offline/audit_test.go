//go:build e2e

package offline_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/e2e"
)

type audited struct {
	Results    []report.Result         `json:"results"`
	Restarts   []report.Restart        `json:"restarts"`
	Outdated   []report.Outdated       `json:"outdated"`
	Exceptions []report.StaleException `json:"exceptions"`
	Problems   []struct {
		Message string `json:"message"`
	} `json:"problems"`
	Summary report.AuditSummary `json:"summary"`
}

// usher runs the real binary, which must end with the exit code given, and returns its standard output.
func usher(t *testing.T, code int, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(e2e.Build(t, "."), args...)
	var stderr strings.Builder
	cmd.Stderr, cmd.Env = &stderr, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	stdout, _ := cmd.Output()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%s%s", stdout, stderr.String())
	return stdout
}

func audit(t *testing.T, code int, args ...string) (a audited) {
	t.Helper()
	if stdout := usher(t, code, append([]string{"audit", "-o=json"}, args...)...); len(stdout) > 0 {
		require.NoError(t, json.Unmarshal(stdout, &a))
	}
	return a
}

func (a audited) findings() (lines []string) {
	for _, r := range a.Results {
		for _, f := range r.Findings {
			lines = append(lines, fmt.Sprintf("%s %s: %s %s, %d Pods", r.Object.Kind, r.Object.Name, f.Action, f.Rule, f.Pods))
		}
	}
	return lines
}

func (a audited) restarts() (lines []string) {
	for _, r := range a.Restarts {
		lines = append(lines, fmt.Sprintf("%s %s: %d Pods %s", r.Object.Kind, r.Object.Name, r.Pods, r.Text()))
	}
	return lines
}

func awaitPods(t *testing.T, kubectl e2e.Kubectl, count int) {
	t.Helper()
	e2e.Await(t, fmt.Sprint(count, " Pods"), func() bool { return len(strings.Fields(kubectl.Must(t, "get", "pods", "-o=name"))) == count })
}

func write(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestAuditFindsEachPlantedFaultOnce(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, e2e.Path(t, "internal/e2e/testdata/rollout-crd.yaml"))
	kubectl, policy := cluster.NewNamespace(t, "audited=planted"), "testdata/audit/planted-policy.yaml"
	kubectl.Must(t, "apply", "-f", "testdata/audit/planted.yaml")
	kubectl.Must(t, "create", "job", "--from=cronjob/report", "report-1")
	// One ReplicaSet becomes history, with a fault that its Deployment no longer has.
	awaitPods(t, kubectl, 8)
	kubectl.Must(t, "set", "image", "deployment/mended", "app=app:2")
	e2e.Await(t, "the rollout", func() bool {
		return kubectl.Must(t, "get", "pods", "-l=app=mended", "-o=jsonpath={.items[*].spec.containers[0].image}") == "app:2"
	})
	planted := []string{
		"ConfigMap unowned: audit owners, 0 Pods",
		"CronJob report: deny tags, 1 Pods",
		"Deployment starved: warn limits, 2 Pods",
		"Deployment web: deny tags, 3 Pods",
		"Ingress first: deny unique-hosts, 0 Pods",
		"Ingress second: deny unique-hosts, 0 Pods",
		"Pod bare: deny tags, 1 Pods",
		"Rollout cart: deny tags, 0 Pods",
		"Rollout cart: deny strategy, 0 Pods",
		"Rollout cart: audit owners, 0 Pods",
		"Secret unowned: audit owners, 0 Pods",
	}
	args := []string{"--policy", policy, "--kubeconfig", cluster.Kubeconfig()}

	t.Run("in the whole cluster", func(t *testing.T) {
		found := audit(t, 1, args...)
		assert.Equal(t, planted, found.findings())
		assert.Equal(t, []string{"Deployment starved: 2 Pods changed by fill"}, found.restarts())
		require.Len(t, found.Exceptions, 1)
		assert.Equal(t, "it is long gone", found.Exceptions[0].Reason)
		assert.Contains(t, found.Summary.Notes, "<cluster>: example.com/*/Absent is not served, so there are no such objects")
	})
	t.Run("in what kubectl prints", func(t *testing.T) {
		dump := kubectl.Must(t, "get", "all,ingresses,rollouts,configmaps,secrets", "-o=yaml")
		assert.Equal(t, planted, audit(t, 1, "--policy", policy, write(t, "dump.yaml", dump)).findings())
	})
	t.Run("a kind that cannot be read is exit code 2", func(t *testing.T) {
		kubectl.Must(t, "create", "role", "reader", "--verb=get,list", "--resource=namespaces,pods,replicasets,deployments")
		kubectl.Must(t, "create", "rolebinding", "reader", "--role=reader", "--user=tenant")
		e2e.Await(t, "the right", func() bool { return kubectl.As("tenant").Try(t, "get", "pods").ExitCode == 0 })
		tags := write(t, "policy.yaml", "{apiVersion: usher.internal/v1, kind: Policy, rules: [{name: tags, requireImages: {denyTags: [latest]}}]}")
		found := audit(t, 2, "--policy", tags, "--kubeconfig", cluster.KubeconfigAs(t, "tenant"), "-n", kubectl.Namespace)
		assert.Contains(t, found.findings(), "Deployment web: deny tags, 3 Pods", "the others are still audited")
		require.Len(t, found.Problems, 5)
		assert.Regexp(t, `^cannot audit apps/v1/StatefulSet: .*User "tenant" cannot list`, found.Problems[0].Message)
	})
	t.Run("so is a namespace or a context that does not exist", func(t *testing.T) {
		audit(t, 2, append(args, "-n", "misspelled")...)
		audit(t, 2, append(args, "--context", "misspelled")...)
	})
}

func TestAuditTellsWhichPodsARestartWouldChange(t *testing.T) {
	cluster := e2e.Shared(t)
	policy := "testdata/audit/sidecar-policy.yaml"
	kubectl := cluster.NewNamespace(t)
	deploy := func(name string) {
		kubectl.Must(t, "create", "deployment", name, "--image=app:1", "--replicas=2")
		kubectl.Must(t, "run", name, "--image=app:1")
	}
	deploy("before")
	awaitPods(t, kubectl, 3)
	cluster.Install(t, e2e.Options{Policy: policy, Certs: "static"})
	deploy("after")
	awaitPods(t, kubectl, 6)

	args := []string{"--kubeconfig", cluster.Kubeconfig(), "-n", kubectl.Namespace, "--policy"}
	assert.Equal(t, []string{"Deployment before: 2 Pods changed by agent, fill, tolerant", "Pod before: 1 Pods changed by agent, fill, tolerant"}, audit(t, 0, append(args, policy)...).restarts())
	newer := write(t, "policy.yaml", strings.Replace(read(t, policy), "agent:1", "agent:2", 1))
	assert.Subset(t, audit(t, 0, append(args, newer)...).restarts(), []string{"Deployment after: 2 Pods changed by agent", "Pod after: 1 Pods changed by agent"})
	// Only a template can tell a default from what the Pod's author wrote.
	larger := write(t, "policy.yaml", strings.Replace(read(t, policy), "0.125Gi", "1Gi", 1))
	assert.Contains(t, audit(t, 0, append(args, larger)...).restarts(), "Deployment after: 2 Pods changed by fill")

	// A LimitRange's default comes before the rule's, so a new Pod would have it too.
	limited := cluster.NewNamespace(t)
	limited.Apply(t, "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, default: {memory: 64Mi}}]}}")
	e2e.Await(t, "the LimitRange to apply", func() bool {
		return strings.Contains(limited.Must(t, "run", "probe", "--image=app:1", "--dry-run=server", "-o=json"), "64Mi")
	})
	limited.Must(t, "create", "deployment", "web", "--image=app:1")
	awaitPods(t, limited, 1)
	assert.Empty(t, audit(t, 0, "--kubeconfig", cluster.Kubeconfig(), "-n", limited.Namespace, "--policy", policy).restarts())
}

// No test can wait the five minutes in which a real list expires, so kubectl is given a stand-in.
func TestAnAuditGoesOnAfterItsListHasExpired(t *testing.T) {
	var expired atomic.Bool
	kubeconfig := serveKubectl(t, func(w http.ResponseWriter, r *http.Request) {
		const item = `{"metadata":{"namespace":"shop","name":%q}}`
		switch w.Header().Set("Content-Type", "application/json"); {
		case r.URL.Query().Get("continue") == "":
			fmt.Fprintf(w, `{"metadata":{"continue":"more"},"items":[`+item+`]}`, "first")
		case expired.Swap(true):
			fmt.Fprintf(w, `{"metadata":{},"items":[`+item+`]}`, "second")
		default:
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","message":"too old","reason":"Expired","code":410}`)
		}
	})
	policy := write(t, "policy.yaml", "{apiVersion: usher.internal/v1, kind: Policy, rules: [{name: none, match: {kinds: [Service]}, deny: not here}]}")
	found := audit(t, 1, "--policy", policy, "--kubeconfig", kubeconfig)
	assert.Equal(t, []string{"Service first: deny none, 0 Pods", "Service second: deny none, 0 Pods"}, found.findings())
	assert.Equal(t, 2, found.Summary.Objects)
}

// serveKubectl returns a kubeconfig for a server on loopback.
func serveKubectl(t testing.TB, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return write(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: a,
  contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server.URL))
}

func TestTheTimedAuditSetsItsGaugeAndClearsIt(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, e2e.Path(t, "internal/e2e/testdata/rollout-crd.yaml"))
	kubectl := cluster.NewNamespace(t, "audited=timed")
	kubectl.Must(t, "apply", "-f", "testdata/audit/planted.yaml")
	awaitPods(t, kubectl, 7)
	policy := strings.ReplaceAll(read(t, "testdata/audit/planted-policy.yaml"), "audited: planted", "audited: timed")
	install := cluster.Install(t, e2e.Options{Policy: write(t, "policy.yaml", policy), ManifestArgs: []string{"--audit=1s"}})
	leader, namespace := install.Replicas()[0], fmt.Sprintf("namespace=%q", kubectl.Namespace)
	awaitGauge := func(r *e2e.Replica, name string, want float64, labels ...string) {
		t.Helper()
		e2e.Await(t, fmt.Sprint(name, labels, " to be ", want), func() bool { return r.Metric(t, name, labels...) == want })
	}

	awaitGauge(leader, "usher_audit_findings", 5, `rule="tags"`, namespace)
	assert.Equal(t, 2.0, leader.Metric(t, "usher_audit_findings", `rule="unique-hosts"`, namespace))
	assert.Equal(t, 1.0, leader.Metric(t, "usher_audit_findings", `rule="owners"`, namespace), "of the wildcard's kinds, only the one that another rule names")
	assert.Contains(t, leader.Metrics(t), "\nusher_audit_failing 0\n")
	leader.AwaitLog(t, "msg=audited")
	assert.Contains(t, leader.Log(), `msg="audit finding" kind=Deployment namespace=`+kubectl.Namespace+" name=web rules=tags")
	assert.NotContains(t, leader.Log(), "planted.example.com", "what objects hold stays out of the log")
	account := cluster.As("system:serviceaccount:" + install.Namespace + ":" + install.Name).In(kubectl.Namespace)
	for _, right := range []string{"list secrets", "list configmaps", "watch pods", "patch deployments"} {
		assert.Equal(t, "no\n", account.Try(t, append([]string{"auth", "can-i"}, strings.Fields(right)...)...).Stdout, right)
	}

	follower := install.StartReplica(t)
	kubectl.Must(t, "delete", "ingress/second")
	awaitGauge(leader, "usher_audit_findings", 0, `rule="unique-hosts"`, namespace)
	assert.NotContains(t, leader.Metrics(t), `rule="unique-hosts",`+namespace)
	assert.NotContains(t, follower.Metrics(t), "\nusher_audit_", "only the Lease's holder audits")

	// A kind that can no longer be read is not taken to be mended.
	var role struct {
		Rules []map[string][]string `json:"rules"`
	}
	cluster.Decode(t, &role, "get", "clusterrole", install.Name)
	role.Rules = slices.DeleteFunc(role.Rules, func(rule map[string][]string) bool { return slices.Contains(rule["resources"], "rollouts") })
	change, err := json.Marshal(role)
	require.NoError(t, err)
	_, err = cluster.Request(http.MethodPatch, "/apis/rbac.authorization.k8s.io/v1/clusterroles/"+install.Name, string(change))
	require.NoError(t, err)
	awaitGauge(leader, "usher_audit_failing", 1)
	assert.Equal(t, 1.0, leader.Metric(t, "usher_audit_findings", `rule="strategy"`, namespace))
	leader.AwaitLog(t, "the audit is not complete")
}
