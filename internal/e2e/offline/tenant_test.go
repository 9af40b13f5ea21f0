//go:build e2e

package offline_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestTheAdminOfOneNamespaceCanCheckAndAudit(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, e2e.Path(t, "internal/e2e/testdata/rollout-crd.yaml"))
	own, other := cluster.NewNamespace(t, "tenant=yes", "team=shop"), cluster.NewNamespace(t)
	own.Must(t, "create", "rolebinding", "admin", "--clusterrole=admin", "--user=ann")
	own.Must(t, "create", "deployment", "web", "--image=app:latest", "--replicas=0")
	own.Must(t, "create", "configmap", "settings")
	own.Apply(t, "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, default: {memory: 64Mi}}]}}")
	e2e.Await(t, "the right", func() bool { return own.As("ann").Try(t, "get", "limitranges,roles").ExitCode == 0 })
	policy := write(t, "policy.yaml", `apiVersion: usher.internal/v1
kind: Policy
namespaceSelector: {matchLabels: {tenant: "yes"}}
rules:
  - {name: tags, requireImages: {denyTags: [latest]}}
  - {name: labelled, match: {kinds: [Pod]}, set: [{path: metadata.labels.team, value: "${{ $namespace.metadata.labels.team }}"}]}
  - {name: named, match: {kinds: ["*"]}, require: [{path: metadata.name, noneOf: [bad]}]}
  - name: configured
    match: {kinds: [Deployment]}
    lookup: {settings: {kind: ConfigMap, name: settings}}
    require: [{path: $lookup.settings, present: true}]
  - name: unique-hosts
    match: {kinds: [Ingress]}
    each: spec.rules
    lookup: {taken: {kind: Ingress, namespace: "*", where: [{path: "spec.rules[*].host", equals: "${{ $item.host }}"}]}}
    require: [{path: $lookup.taken, present: false}]
`)
	args := []string{"--policy", policy, "--kubeconfig", cluster.KubeconfigAs(t, "ann"), "-n", own.Namespace}
	checking := append([]string{"--cluster"}, args...)
	const (
		pod        = `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: "a:1"}]}}`
		deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {spec: {containers: [{name: a, image: "a:1"}]}}}}`
		ingress    = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [{host: tenant.example.com}]}}`
		unjudged   = "some objects cannot be judged, since rules look up what you may not read: every Ingress"
	)

	t.Run("check reads the namespace, and says what it may not", func(t *testing.T) {
		c := checkJSON(t, pod+"\n---\n"+deployment, checking...)
		assert.Empty(t, denials(c))
		assert.Empty(t, c.Summary.AssumedNamespaces)
		assert.Equal(t, []string{"not read, since you may not: every CustomResourceDefinition"}, c.Summary.Notes)
		explained := check(t, pod, append(checking, "--explain")...)
		assert.Contains(t, explained, "team: shop")
		assert.Contains(t, explained, "memory: 64Mi")

		c = checkJSON(t, "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: "+other.Namespace+"}}", checking...)
		assert.Equal(t, []string{other.Namespace}, c.Summary.AssumedNamespaces)
		assert.Contains(t, c.Summary.Notes[0], "Namespace "+other.Namespace+", LimitRange in "+other.Namespace)
	})
	t.Run("audit does too", func(t *testing.T) {
		found := audit(t, 1, args...)
		assert.Equal(t, []string{"Deployment web: deny tags, 0 Pods"}, found.findings())
		assert.Subset(t, found.Summary.Notes, []string{
			"<cluster>: v1/PodTemplate was not audited, since you may not list it",
			"<cluster>: argoproj.io/v1alpha1/Rollout was not audited, since you may not list it",
		})
	})
	t.Run("what those rights cannot judge is exit code 2", func(t *testing.T) {
		var c audited
		require.NoError(t, json.Unmarshal(usher(t, 2, append([]string{"check", "-o=json", write(t, "ingress.yaml", ingress)}, checking...)...), &c))
		require.Len(t, c.Problems, 1)
		assert.Equal(t, unjudged, c.Problems[0].Message)

		own.Apply(t, ingress)
		found := audit(t, 2, args...)
		require.Len(t, found.Problems, 1)
		assert.Equal(t, unjudged, found.Problems[0].Message)

		args[1] = policyOf(t, "{name: none, match: {kinds: [argoproj.io/Rollout]}, deny: not here}")
		assert.Len(t, audit(t, 2, args...).Problems, 1)
	})
}
