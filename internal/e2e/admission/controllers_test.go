//go:build e2e

package admission_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// controllers is a cluster with two Nodes, in which the real controllers look after one workload of each kind in a namespace.
type controllers struct {
	*e2e.Cluster
	workloads []*patch.Document
}

func startControllers(t *testing.T) controllers {
	c := controllers{Cluster: e2e.Start(t)}
	c.Apply(t, "---\n{apiVersion: v1, kind: Node, metadata: {name: node-a}}\n---\n{apiVersion: v1, kind: Node, metadata: {name: node-b}}")
	text, err := os.ReadFile("testdata/workloads.yaml")
	require.NoError(t, err)
	text, err = yaml.YAMLToJSON(text)
	require.NoError(t, err)
	for _, workload := range parse(t, string(text)).Items() {
		c.workloads = append(c.workloads, workload.Clone())
	}
	return c
}

func (c controllers) send(t *testing.T, method, path, body string) string {
	t.Helper()
	reply, err := c.Request(method, path, body)
	require.NoError(t, err)
	return reply
}

func (c controllers) list(t *testing.T, kind target.Target, namespace string) (items []*patch.Document) {
	for _, item := range parse(t, c.send(t, http.MethodGet, collectionOf(kind, namespace), "")).Get("items").Items() {
		items = append(items, item)
	}
	return items
}

// sparesOlder lets a test create a workload as if that had been done before the rules.
const sparesOlder = `matchConditions: [{name: older, expression: "has(request.subResource) || request.operation != 'CREATE' || !object.metadata.?labels.older.hasValue()"}]` + "\n"

// deploy creates the workloads. One that a rule refuses for its selector is then created as an older one.
func (c controllers) deploy(t *testing.T, namespace string) (refusals []string) {
	for _, workload := range c.workloads {
		collection := collectionOf(kindOf(workload), namespace)
		if reply, err := c.Request(http.MethodPost, collection, string(workload.JSON())); err != nil {
			require.Regexp(t, `denied the request: .*: spec.template.metadata.labels.*: would be changed, but the selector depends on it`, reply)
			older := workload.Clone()
			require.NoError(t, older.Set("yes", "metadata", "labels", "older"))
			c.send(t, http.MethodPost, collection, string(older.JSON()))
			refusals = append(refusals, parse(t, reply).Get("message").Text())
		}
	}
	// A CronJob makes up for a missed run at once.
	missed := fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, time.Now().AddDate(-8, 0, 0).Format(time.RFC3339))
	c.send(t, http.MethodPatch, collectionOf(target.Of("batch/v1", "CronJob"), namespace)+"/cron/status", missed)
	return refusals
}

// leftAlone is the census of a namespace with no rules, and podsLeftAlone the sum of its Pods.
func leftAlone() map[string]int {
	return map[string]int{
		"Pod of deploy": 1, "Pod of set": 1, "Pod of copies": 1, "Pod of db": 2, "Pod of agent": 2, "Pod of batch": 2, "Pod of cron": 1,
		"ReplicaSet of deploy": 1, "ControllerRevision of db": 1, "ControllerRevision of agent": 1, "Job of cron": 1,
		"ReplicaSet of nobody": 1, "Job of nobody": 1,
	}
}

const podsLeftAlone = 10

func ownedKinds() []target.Target {
	return []target.Target{target.Of("v1", "Pod"), target.Of("apps/v1", "ReplicaSet"), target.Of("apps/v1", "ControllerRevision"), target.Of("batch/v1", "Job")}
}

// census counts objects by their kind, and the workload that they belong to.
func (c controllers) census(t *testing.T, namespace string) map[string]int {
	counts := map[string]int{}
	for _, kind := range ownedKinds() {
		for _, object := range c.list(t, kind, namespace) {
			workload := "nobody"
			for _, owner := range object.Get("metadata", "ownerReferences").Items() {
				if owner.Get("controller").Text() == "true" {
					workload, _, _ = strings.Cut(owner.Get("name").Text(), "-")
				}
			}
			counts[kind.Kind+" of "+workload]++
		}
	}
	return counts
}

// writes counts, for each namespace, the writes to workloads and what they own, and the Pods that were asked for.
func (c controllers) writes(t *testing.T) (all, podsMade map[string]int) {
	all, podsMade = map[string]int{}, map[string]int{}
	for _, event := range c.Audit(t) {
		if object := event.Object; strings.HasPrefix(event.User.Name, "system:") && object.Resource != "events" && strings.HasPrefix(object.Namespace, "case-") {
			if all[object.Namespace]++; event.Verb == "create" && object.Resource == "pods" && event.Status.Code == http.StatusCreated {
				podsMade[object.Namespace]++
			}
		}
	}
	return all, podsMade
}

// awaitQuiet returns the namespaces in which controllers still write after a generous time, or none.
func (c controllers) awaitQuiet(t *testing.T) (busy []string) {
	before, _ := c.writes(t)
	for range 20 {
		time.Sleep(2 * time.Second)
		after, _ := c.writes(t)
		busy = nil
		for namespace, count := range after {
			if count != before[namespace] {
				busy = append(busy, namespace)
			}
		}
		if before = after; busy == nil {
			break
		}
	}
	return busy
}

// finishJobs plays the kubelet for the Jobs' Pods, each of which must be able to end.
func (c controllers) finishJobs(t *testing.T, namespace string) {
	for _, pod := range c.list(t, ownedKinds()[0], namespace) {
		if pod.Get("metadata", "ownerReferences").Index(0).Get("kind").Text() == "Job" {
			assert.NotEqual(t, "Always", pod.Get("spec", "restartPolicy").Text(), namespace)
			c.send(t, http.MethodPatch, collectionOf(ownedKinds()[0], namespace)+"/"+pod.Get("metadata", "name").Text()+"/status", `{"status":{"phase":"Succeeded"}}`)
		}
	}
}

// settle requires that each namespace comes to have what it would have without Usher, and that all then
// stays quiet. The map has each one's rules.
func (c controllers) settle(t *testing.T, rules map[string]string) {
	for namespace, under := range rules {
		e2e.Await(t, "the Pods under "+under, func() bool { return len(c.list(t, ownedKinds()[0], namespace)) >= podsLeftAlone })
		c.finishJobs(t, namespace)
	}
	for namespace, under := range rules {
		e2e.Await(t, "the Jobs to finish under "+under, func() bool {
			return !slices.ContainsFunc(c.list(t, ownedKinds()[3], namespace), func(job *patch.Document) bool { return job.Get("status", "completionTime") == nil })
		})
	}
	for _, namespace := range c.awaitQuiet(t) {
		assert.Fail(t, "a controller keeps writing", rules[namespace])
	}
	_, podsMade := c.writes(t)
	for namespace, under := range rules {
		assert.Equal(t, leftAlone(), c.census(t, namespace), under)
		assert.Equal(t, podsLeftAlone, podsMade[namespace], "no Pod is replaced under %s", under)
	}
}

func (c controllers) newNamespace(t *testing.T, name string) {
	c.send(t, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"`+name+`","labels":{"cost-centre":"finance"}}}`)
	c.send(t, http.MethodPost, "/api/v1/namespaces/"+name+"/serviceaccounts", `{"metadata":{"name":"node-a"}}`) // the text that generated rules write
	e2e.Await(t, "the default ServiceAccount", func() bool { return c.Exists("/api/v1/namespaces/" + name + "/serviceaccounts/default") })
}

// fights are rules that have made controllers fight, each for a namespace of its own.
func fights() map[string]string {
	const required = "$pod.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"
	return map[string]string{
		"case-label":     `match: {}, set: [{path: $pod.metadata.labels.cost-centre, value: '${{ $namespace.metadata.labels.cost-centre }}'}, {path: $pod.metadata.labels.team, value: b}]`,
		"case-affinity":  `match: {}, set: [{path: ` + required + `, value: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: [{key: b, operator: Exists}]}]}}]`,
		"case-node":      `match: {}, set: [{path: $pod.spec.nodeName, value: node-a}]`,
		"case-revision":  `match: {}, remove: [$pod.metadata.labels.controller-revision-hash]`,
		"case-finalizer": `match: {}, set: [{path: $pod.metadata.finalizers, value: [example.com/a]}]`,
		"case-selected":  `match: {kinds: [ReplicaSet]}, set: [{path: metadata.labels.cost-centre, value: other}]`,
		"case-wildcard":  `match: {kinds: ["*"]}, set: [{path: metadata.labels, value: {only: this}}]`,
	}
}

func TestNoMutationFightsAController(t *testing.T) {
	c := startControllers(t)
	c.newNamespace(t, "case-alone")
	require.Empty(t, c.deploy(t, "case-alone"))
	c.settle(t, map[string]string{"case-alone": "no rule"})

	edits := c.everyEdit(t, "case-alone")
	require.Greater(t, len(edits), 200)
	rules, cases := generatedRules(edits)
	t.Logf("%d edits in %d namespaces", len(edits), len(cases))
	for namespace, rule := range fights() {
		cases[namespace] = rule
		rules += "- {name: " + namespace + ", " + strings.Replace(rule, "match: {", "match: {namespaces: ["+namespace+"], ", 1) + "}\n"
	}
	c.Install(t, e2e.Options{Policy: writePolicy(t, sparesOlder+"rules:\n"+rules)})
	refusals := map[string][]string{}
	for namespace := range cases {
		c.newNamespace(t, namespace)
		refusals[namespace] = c.deploy(t, namespace)
	}
	c.settle(t, cases)

	t.Run("a selector is no way round a rule", func(t *testing.T) {
		require.Len(t, refusals["case-label"], 1)
		assert.Contains(t, refusals["case-label"][0], "case-label: spec.template.metadata.labels.cost-centre: would be changed")
		kubectl := c.In("case-label")
		assert.Equal(t, "web b", kubectl.Must(t, "get", "pods", "-l", "app=deploy", "-o=jsonpath={.items[*].metadata.labels.cost-centre} {.items[*].metadata.labels.team}"))
		assert.Equal(t, "finance", kubectl.Field(t, "pod/db-0", "{.metadata.labels.cost-centre}"))
		assert.Contains(t, kubectl.Try(t, "label", "deployment/deploy", "a=b").Stderr, "the selector depends on it, so it is left as it is")

		const owner = `ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: set, uid: made-up, controller: true}], labels: {set: a, cost-centre: web}`
		assert.Equal(t, "finance", kubectl.Stdin(pod("forged", owner, app("a:1", ""))).Must(t, "create", "-f", "-", "--dry-run=server", "-o=jsonpath={.metadata.labels.cost-centre}"))
	})
	t.Run("the audit lists a workload that is older than the rule", func(t *testing.T) {
		policy := writePolicy(t, "rules: [{name: billing, "+strings.TrimPrefix(fights()["case-label"], "match: {}, ")+"}]")
		report, _ := exec.Command(e2e.Build(t, "."), "audit", "--policy", policy, "--kubeconfig", c.Kubeconfig(), "-n", "case-label").CombinedOutput()
		assert.Regexp(t, `(?s)Deployment case-label/deploy.*billing: spec.template.metadata.labels.cost-centre: would be changed`, string(report))
		assert.Equal(t, 1, strings.Count(string(report), "the selector depends on it"), string(report))
	})
	t.Run("a DaemonSet's pin is in every term", func(t *testing.T) {
		const terms = "{.items[*].spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[*]"
		found := c.In("case-affinity").Must(t, "get", "pods", "-l", "agent=a", "-o=jsonpath="+terms+".matchExpressions[*].key} "+terms+".matchFields[*].values[*]}")
		assert.ElementsMatch(t, strings.Fields("a b a b node-a node-a node-b node-b"), strings.Fields(found))
	})
}

func TestAGoHandlerKeepsToTheOwnersSelectorOrSaysWhyItCannot(t *testing.T) {
	cluster := e2e.Shared(t)
	install := cluster.Install(t, e2e.Options{Binary: e2e.Build(t, "./internal/e2e/admission/testdata/labeller"), Certs: "static"})
	kubectl := cluster.NewNamespace(t, "labeller=on")
	kubectl.Apply(t, deployment("web", 1, app("app:1", "")))
	labels := awaitPods(t, kubectl, "", 1)[0].Labels
	assert.Equal(t, map[string]string{"app": "web", "team": "a", "pod-template-hash": kubectl.Must(t, "get", "replicasets", "-o=jsonpath={.items[0].metadata.labels.pod-template-hash}")}, labels)

	cluster.Must(t, "delete", "clusterrolebinding", install.Name)
	account := cluster.As("system:serviceaccount:" + install.Namespace + ":" + install.Name)
	e2e.Await(t, "the right to go", func() bool {
		return account.Try(t, "auth", "can-i", "get", "replicasets", "--all-namespaces").ExitCode != 0
	})
	kubectl.Must(t, "scale", "deployment/web", "--replicas=2")
	awaitPods(t, kubectl, "app=web", 2) // its selector is remembered
	kubectl.Apply(t, deployment("api", 1, app("app:1", "")))
	e2e.Await(t, "the refusal", func() bool {
		return strings.Contains(kubectl.Field(t, "deployment/api", "{.status.conditions[*].message}"), "the server has no right to get replicasets.apps")
	})
	awaitPods(t, kubectl, "", 2)
	kubectl.Must(t, "delete", "deployments", "--all")
}
