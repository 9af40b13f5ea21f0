package command_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClustersOwnPartsDoNotWaitForUsher(t *testing.T) {
	admission := func(group, resource, policy, binding string) string {
		return `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {validations: [{expression: has(object.metadata.labels)}],
  matchConstraints: {resourceRules: [{apiGroups: ["` + group + `"], apiVersions: [v1], resources: [` + resource + `], operations: [CREATE]}]}, ` + policy + `}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny], ` + binding + `}}`
	}
	selecting := func(operator string) string {
		return `matchResources: {namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: ` + operator + `, values: [shop, kube-system]}]}}`
	}
	const both = "kube-system, kube-node-lease"
	for name, c := range map[string]struct {
		source, included, spared string
		accepts                  bool
	}{
		"pods":         {source: admission("", "pods", "", ""), included: "kube-node-lease", spared: "kube-system"},
		"leases":       {source: admission("coordination.k8s.io", "leases", "", ""), spared: "kube-node-lease kube-system"},
		"another kind": {source: admission("", "configmaps", "", ""), included: both},
		"failing open": {source: admission("", "pods", "failurePolicy: Ignore", ""), included: both},
		"excluded":     {source: admission("", "pods", "", selecting("NotIn")), included: "kube-node-lease"},
		"selected":     {source: admission("", "pods", "", selecting("In")), included: "kube-system", accepts: true},
		"a condition":  {source: admission("", "pods", `matchConditions: [{name: a, expression: "request.namespace == 'kube-system'"}]`, ""), included: both, accepts: true},
		"Gatekeeper": {included: "kube-node-lease", spared: "kube-system", source: strings.NewReplacer("[apps]", `[""]`, "Deployment", "Pod", "kube-*", "shop").Replace(constraint("p", "")) +
			"---\n{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: validation.gatekeeper.sh, failurePolicy: Fail}]}"},
		"one of Kyverno's filters": {included: "kube-system", accepts: true, source: `---
{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r, validate: {failureAction: Enforce, pattern: {spec: {hostname: a}}},
  match: {any: [{resources: {kinds: [Pod], namespaces: [kube-system]}}, {resources: {kinds: [Pod], names: [a]}}]}}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, nil)
			code, stdout, stderr := run(c.source, "--out", "out", "-")
			require.Equal(t, 0, code, stdout+stderr)
			found := func(expression, text string) string {
				var all []string
				for _, match := range regexp.MustCompile(expression).FindAllStringSubmatch(text, -1) {
					all = append(all, match[1])
				}
				return strings.Join(all, " ")
			}
			text := read(t, "out/p.yaml")
			assert.Equal(t, c.included, found(`includeNamespaces: \[(.*)\]`, text), text)
			assert.Equal(t, c.spared, found(`no longer cover (\S+),`, stdout))
			assert.Equal(t, c.accepts, strings.Contains(text, "system-"), text)
		})
	}
}
