package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
)

const (
	podRule      = "rules: [{name: r, requireImages: {digest: true}}]"
	replicasRule = "rules: [{name: r, match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: 2}]}]"
)

func ruleOn(kinds string) string {
	return "rules: [{name: r, match: {kinds: [" + kinds + "]}, deny: x}]"
}

func condition(expression string) string {
	return "matchConditions:\n- name: c\n  expression: " + expression + "\n"
}

// paths is a policy whose one workload has these, from line 5 on.
func paths(all ...string) string {
	return "workloads:\n  a.io/B:\n  - " + strings.Join(all, "\n  - ") + "\n" + podRule
}

// reachErrors are policies without their header, which takes two lines, and how their one error starts.
func reachErrors() map[string]string {
	return map[string]string{
		"workloads: {Rollout: spec.template}\n" + podRule:               `3: workloads: target "Rollout": Rollout is not a built-in kind: give its group`,
		"workloads: {Deployment: spec.template}\n" + podRule:            "3: workloads: Deployment is built in, and its pod is known already: leave it out",
		"workloads: {Service: spec.template}\n" + podRule:               "3: workloads: Service is built in, and has no pod template",
		"workloads: {a.io/*/*: spec.template}\n" + podRule:              "3: workloads: a wildcard cannot be a workload",
		"workloads: {a.io/B/scale: spec.template}\n" + podRule:          "3: workloads: a workload is a kind, with no subresource",
		"workloads: {DELETE a.io/B: spec.template}\n" + podRule:         "3: workloads takes no operations",
		"workloads: [a.io/B]\n" + podRule:                               "3: workloads must be a mapping",
		"workloads:\n  a.io/B: spec.a\n  a.io/v1/B: spec.b\n" + podRule: "5: the template of B is spec.a at p.yaml:4",

		paths("spec.a", "spec.jobs[0].template"):                        "6: workloads: the template of B: its path cannot pick one item of a list, since the others would go unjudged: write [*]",
		paths("spec.jobs[name=a].template"):                             "5: workloads: the template of B: its path cannot pick one item",
		paths("$pod.spec"):                                              "5: workloads: the template of B: its path cannot have $ or ${{ }}: start at the top of the object",
		paths(`spec["${{ kind }}"]`):                                    "5: workloads: the template of B: its path cannot have $",
		paths("spec.roles.*.template"):                                  `5: workloads: the template of B: path "spec.roles.*.template": `,
		paths("{a: b}"):                                                 "5: workloads gives each kind the path of its pod template, or a list of paths",
		paths("spec.a", "spec.a"):                                       "6: workloads: spec.a and spec.a lead to the same template of B: leave one out",
		paths("spec.a.template", `spec["*"].template`):                  `6: workloads: spec.a.template and spec["*"].template lead to the same template`,
		"annotate: always\n" + podRule:                                  `3: annotate cannot be "always"`,
		"annotate: true\n" + podRule + "\n---\n" + header + "rules: []": "6: policies with no name share one webhook entry, but the one at p.yaml:1 has another annotate",
		"workloads: {a.io/B: []}\n" + podRule:                           "3: a.io/B is empty: give it an item",

		"rules: [{name: r, match: {kinds: [a.io/v1/B]}, requireImages: {digest: true}}]":        "3: rule r: this is a rule about pods, but B has no pod",
		"rules: [{name: r, match: {kinds: ['*']}, requireImages: {digest: true}}]":              "3: rule r: this is a rule about pods, but a wildcard also covers kinds that have no pod",
		"rules: [{name: r, match: {kinds: [Pod]}, lookup: {a: {kind: '*'}}, deny: '${{ a }}'}]": "3: rule r: a look-up cannot read every kind",
		ruleOn("Pod/*"): `3: rule r: target "Pod/*": a wildcard is "*" for every namespaced kind`,

		"objectSelector: {tier: web}\n" + podRule:                                  `3: unknown key "tier" in objectSelector`,
		"objectSelector: {matchExpressions: [{key: a, operator: In}]}\n" + podRule: "3: the API server would refuse this objectSelector",
		"includeNamespaces: [kube-*]\n" + podRule:                                  `3: "kube-*" is not a namespace's name`,
		"includeNamespaces: kube-system\n" + podRule:                               "3: includeNamespaces must be a list",
		"includeNamespaces: [kube-system]\nrules: []\n---\n" + header + podRule:    "6: policies with no name share one webhook entry, but the one at p.yaml:1 has another objectSelector, matchConditions or includeNamespaces",

		"matchConditions: ['true']\n" + podRule:                                                                       "3: each of matchConditions has a name and an expression",
		"matchConditions: [{name: a b, expression: 'true'}]\n" + podRule:                                              `3: the API server would refuse the name "a b"`,
		"matchConditions: [{name: a}]\n" + podRule:                                                                    "3: expression is missing",
		"matchConditions: [" + strings.Repeat("{name: a, expression: 'true'}, ", 2) + "]\n" + podRule:                 "3: two of matchConditions are named a",
		"matchConditions: [" + strings.Repeat("{name: a, expression: 'true'}, ", 57) + "]\n" + podRule:                "3: a policy can have 56 matchConditions",
		condition(`! ("a" in request.userInfo.groups)`) + podRule:                                                     "5: YAML takes the ! at the start of this expression for a tag",
		condition(`!('a' in request.userInfo.groups)`) + podRule:                                                      "5: YAML takes the ! at the start of this expression for a tag",
		condition(`!("a" in request.userInfo.groups)`) + podRule:                                                      "5: not valid YAML: did not find expected whitespace or line break; put an expression that starts with ! in quotes",
		"rules: []\n---\n" + header + "name: b\nmatchConditions: [{name: c, expression: ! has(object.a)}]\nrules: []": "8: YAML takes the ! at the start",
		condition(`""`) + podRule:                                "5: expression is empty",
		condition(`request.name == "a`) + podRule:                "5: expression has a quote that is not closed",
		condition(`has(request.name`) + podRule:                  "5: expression has a bracket without its pair",
		condition(`request.name = "a"`) + podRule:                "5: expression has a single =",
		condition(`$request.userInfo.username != "a"`) + podRule: "5: expression is CEL, which has no $",
	}
}

func TestAWrongReachIsAnErrorWithLineAndRemedy(t *testing.T) {
	for text, want := range reachErrors() {
		_, err := compile(header + text)
		if assert.Error(t, err, text) {
			assert.True(t, strings.HasPrefix(err.Error(), "p.yaml:"+want), "%s\n%v", text, err)
			assert.NotContains(t, err.Error(), "\n", text)
		}
	}
	_, err := compile(oneRule("match: {kinds: [a.io/v1/B]}, requireImages: {digest: true}"))
	assert.ErrorContains(t, err, "add workloads: {a.io/v1/B: PATH} to the policy")
}

// reachWarnings are as reachErrors. An empty text means that the policy loads with no warning.
func reachWarnings() map[string]string {
	const (
		optIn, optOut = "objectSelector: {matchLabels: {a: b}}\n", "objectSelector: {matchExpressions: [{key: a, operator: DoesNotExist}]}\n"
		system        = "includeNamespaces: [kube-system]\n"
		inSystem      = "rules: [{name: r, match: {kinds: [ConfigMap], namespaces: [kube-system]}, deny: x}]"
	)
	return map[string]string{
		"workloads: {a.io/B: spec.template}\n" + podRule:                                                            "",
		"workloads: {a.io/B: spec.template}\nrules: [{name: r, defaultResources: {limits: {cpu: 1}}}]":              "",
		"workloads: {a.io/B: spec.template}\n" + replicasRule:                                                       "3: no rule of this policy is for B",
		paths("spec.a", "spec.b[*].template", `spec.c["*"]`):                                                        "",
		"annotate: true\n" + podRule:                                                                                "3: annotate will name no rule",
		"annotate: true\nrules: [{name: r, match: {kinds: ['*']}, default: [{path: metadata.labels.a, value: b}]}]": "",
		paths("spec.a", "spec.b[*].template.spec"):                                                                  "4: spec.b[*].template.spec is inside a template, so rules would find no pod there: give the path of what holds metadata and spec, such as spec.b[*].template",
		"workloads: {a.io/B: spec.template.spec}\n" + podRule:                                                       "3: spec.template.spec is inside a template",
		"workloads: {a.io/B: spec.template}\nrules: [{name: r, match: {kinds: [B]}, require: [{path: spec.template.spec.hostPid, present: false}]}]": "4: rule r: spec.template.spec.hostPid finds nothing",

		ruleOn("'*'"):                     "",
		ruleOn("coordination.k8s.io/*/*"): "3: rule r: it can never fire on coordination.k8s.io/*/*",
		optIn + podRule:                   "",
		optIn + replicasRule:              "4: rule r: kubectl scale and controllers get past it, since a request to Deployment/scale has no labels for objectSelector",
		optOut + replicasRule:             "4: rule r: a request to Deployment/scale lacks its object's labels, so objectSelector does not limit the rule there",
		optIn + ruleOn("Pod/portforward"): "4: rule r: a request to Pod/portforward lacks its object's labels",

		system + inSystem:      "",
		inSystem:               "3: rule r: it can never fire, since the webhooks always leave out kube-system and kube-node-lease unless the policy includes them: add includeNamespaces: [kube-system]",
		system + podRule:       "3: while Usher is down, the cluster's own Pods in kube-system cannot start",
		system + ruleOn("'*'"): "3: while Usher is down, the cluster's own Pods in kube-system cannot start",
		system + "failurePolicy: Ignore\n" + podRule:                                                 "",
		"includeNamespaces: [kube-node-lease]\n" + ruleOn("Lease"):                                   "3: while Usher is down, the Leases in kube-node-lease cannot be renewed",
		"includeNamespaces: [usher-system]\n" + podRule:                                              "3: including usher-system changes nothing",
		system + "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}\n" + podRule: "3: kube-system is still left out",

		condition(`"!('it\\'s (\\\" = $' in request.userInfo.groups) && request.name != r'\\' // it's fine"`) + podRule: "",
		condition(`userInfo.username != "a"`) + podRule:                                                                 "5: expression reads nothing of the request",
		condition(`object.metadata.labels.a == "b"`) + replicasRule:                                                     "6: rule r: the condition c reads the object, but a request to Deployment/scale carries another",
		condition(`has(request.subResource) || object.spec.paused`) + replicasRule:                                      "",
	}
}

func TestADoubtfulReachIsWarnedOf(t *testing.T) {
	for text, want := range reachWarnings() {
		set, err := compile(header + text)
		require.NoError(t, err, text)
		if want == "" {
			assert.Empty(t, set.Warnings, text)
		} else if assert.Len(t, set.Warnings, 1, text) {
			assert.True(t, strings.HasPrefix(set.Warnings[0], "p.yaml:"+want), "%s\n%s", text, set.Warnings[0])
		}
	}
}

func TestAWorkloadIsRegisteredUnderItsPlural(t *testing.T) {
	set, err := compile(header + "workloads: {a.io/v1/Mouse: spec.template}\nplurals: {Mouse: mice}\nrules: []\n---\n" + header +
		"rules: [{name: r, match: {kinds: [a.io/Mouse]}, requireImages: {digest: true}}]")
	require.NoError(t, err)
	rules := set.Webhooks[0].Rules(dispatch.Validate)
	require.Len(t, rules, 1)
	assert.Equal(t, []string{"v1", "mice"}, append(rules[0].APIVersions, rules[0].Resources...))
}
