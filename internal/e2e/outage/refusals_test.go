//go:build e2e

package outage

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/e2e"
)

func TestTheDefaultManifestsTakeANewPolicyAndOutlastABrokenOne(t *testing.T) {
	t.Parallel()
	s := applied(t, "plain", "")
	writes := s.keepWriting(t)
	more := writeFile(t, s.header("main")+"rules:\n"+forbidding+"---\n"+s.header("more")+"rules:\n"+refusing("more"))
	assert.Contains(t, s.awaitFault(t, "NotInForce", "--policy", more).Message, "another policy")
	s.change(t, more)
	s.awaitWell(t, "--policy", more)
	assert.True(t, isDenial(s.createConfigMap("more", "")))

	broken := s.policy(t, "  - {name: typo, requier: []}\n")
	s.put(t, broken)
	assert.Regexp(t, `policy.yaml:7.*requier`, s.awaitRefusal(t, broken, health.PolicyNotLoaded).Message)
	writes.Finish(t, "writes")
	s.survivesRestarts(t)
	assert.True(t, isDenial(s.createConfigMap("more", "")))

	s.Apply(t)
	s.awaitWell(t, "--policy", more)
}

// refuseWildcards has the cluster answer such entries of one install with 403, as GKE Autopilot does.
func refuseWildcards(t *testing.T, cluster *e2e.Cluster, name string) {
	cluster.Apply(t, fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [validatingwebhookconfigurations], resourceNames: [%[1]s]}]
  validations:
    - expression: "!object.?webhooks.orValue([]).exists(w, w.?rules.orValue([]).exists(r, '*' in r.resources))"
      message: wildcards are not allowed here
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, name))
	e2e.Await(t, "the cluster to refuse a wildcard", func() bool {
		reply, _ := cluster.Request(http.MethodPost, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?dryRun=All", fmt.Sprintf(
			`{"metadata":{"name":%q},"webhooks":[{"name":"a.b.c","sideEffects":"None","admissionReviewVersions":["v1"],"clientConfig":{"service":{"namespace":"a","name":"b"}},
			"rules":[{"operations":["CREATE"],"apiGroups":["*"],"apiVersions":["*"],"resources":["*"]}]}]}`, name))
		return strings.Contains(reply, "wildcards are not allowed here")
	})
}

func TestAPolicyWhoseEntriesAreRefusedIsABrokenOne(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "refused")
	refuseWildcards(t, s.cluster, s.name)
	wild := s.policy(t, "  - {name: wild, match: {kinds: ['*'], names: [wild]}, deny: too wild}\n")
	s.write(t, wild)
	s.Apply(t)
	good := e2e.StartLoad(t, 1, 100*time.Millisecond, func() error { return s.createConfigMap("good", "") })
	s.launch(t)
	assert.Contains(t, s.awaitRefusal(t, wild, health.EntriesRefused).Message, "wildcards are not allowed here")
	assert.False(t, s.Replicas()[0].Ready())

	tame := s.policy(t, refusing("tame"))
	s.change(t, tame)
	s.awaitWell(t, "--policy", tame)
	good.Finish(t, "good writes")

	writes := s.keepWriting(t)
	s.change(t, wild)
	assert.Contains(t, s.awaitRefusal(t, wild, health.EntriesRefused).Message, "wildcards are not allowed here")
	writes.Finish(t, "writes")
	s.survivesRestarts(t)
	assert.True(t, isDenial(s.createConfigMap("tame", "")))
}

func TestThePromiseHoldsBetweenPoliciesWithManyMatchConditions(t *testing.T) {
	t.Parallel()
	s := newSite(t, e2e.Shared(t), "conditions")
	policy := func(tier string) string {
		text := s.header("main") + "matchConditions:\n"
		for i := range 33 {
			text += fmt.Sprintf("  - {name: c%d, expression: \"request.name != '%s-%[1]d' // a comment\"}\n", i, tier)
		}
		return writeFile(t, text+"rules:\n"+forbidding+
			"  - {name: default-tier, match: {kinds: [ConfigMap]}, default: [{path: metadata.labels.tier, value: "+tier+"}]}\n"+
			"  - {name: tier, match: {kinds: [ConfigMap]}, require: [{path: metadata.labels.tier, equals: "+tier+"}]}\n")
	}
	s.write(t, policy("gold"))
	s.Apply(t)
	s.start(t)
	s.awaitWell(t)

	writes, silver := s.keepWriting(t), policy("silver")
	stages := s.stages(t, func() {
		s.change(t, silver)
		s.awaitWell(t, "--policy", silver)
	})
	assert.True(t, slices.ContainsFunc(stages, func(live string) bool { return strings.Contains(live, `"name":"main.and.main.`) }), "the entry with the conditions of both")
	writes.Finish(t, "writes")
	for _, replica := range s.Replicas() {
		assert.NotContains(t, replica.Log(), "refuses")
	}
}

func TestAnUpgradeSucceedsWhereAKSOwnsTheSelectors(t *testing.T) {
	t.Parallel()
	s := released(t, "azure", func(s *site) []string { return []string{"--set-file=policy=" + s.policy(t, "")} })
	s.start(t)
	s.awaitWell(t)
	writes := s.keepWriting(t)
	for _, kind := range []string{"mutatingwebhookconfiguration/azure", "validatingwebhookconfiguration/azure"} {
		assert.Equal(t, "true", s.cluster.Field(t, kind, `{.metadata.annotations.admissions\.enforcer/disabled}`))
		// As AKS did before there was that annotation.
		var live registration.MutatingWebhookConfiguration
		s.cluster.Decode(t, &live, "get", kind)
		for _, entry := range live.Webhooks {
			selector := entry.NamespaceSelector
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: "control-plane", Operator: metav1.LabelSelectorOpDoesNotExist})
		}
		text, err := json.Marshal(live)
		require.NoError(t, err)
		s.cluster.Stdin(string(text)).Must(t, "replace", "--field-manager=admissionsenforcer", "-f", "-")
	}
	e2e.Await(t, "the terms to go", func() bool { return !strings.Contains(s.entries(t, ".namespaceSelector"), "control-plane") })
	s.cluster.AwaitWebhooks(t)
	s.cluster.Must(t, "label", "namespace", s.apps.Namespace, "control-plane=yes")

	// One that takes no notice of the annotation keeps its field.
	enforce := func() {
		s.cluster.Apply(t, `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: azure}, webhooks: [{name: watchdog.azure.usher.internal,
			namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: azure-home}, matchExpressions: [{key: control-plane, operator: DoesNotExist}]}}]}`,
			"--server-side", "--force-conflicts", "--field-manager=admissionsenforcer")
	}
	enforce()
	next := s.policy(t, refusing("next"))
	s.HelmUpgrade(t, "--set-file=policy="+next)
	s.awaitWell(t, "--policy", next)
	assert.True(t, isDenial(s.createConfigMap("next", "")))
	e2e.Await(t, "each replica to have had its one try", func() bool {
		enforce()
		s.awaitWell(t)
		return strings.Contains(s.entries(t, ".namespaceSelector"), "control-plane")
	})
	writes.Finish(t, "writes")
}
