package kyverno_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	always    = `validate: {deny: {}}`
	noHostPID = `validate: {pattern: {spec: {=(hostPID): false}}}`
	hostPID   = `hostPID: true, containers: [{name: app, image: app}]`
)

func TestMatchAndExclude(t *testing.T) {
	play(t,
		verdicts{name: "any", policy: policy(`match: {any: [{resources: {kinds: [ConfigMap], namespaces: ["shop-?"]}}, {resources: {kinds: [ConfigMap], selector: {matchLabels: {"x/*": "a*"}}}}]}, ` + always),
			admits: all(configMap, `namespace: shop-10`, `labels: {x/b: b}`), refuses: all(configMap, `namespace: shop-1`, `labels: {x/b: ab}`)},
		verdicts{name: "all", policy: policy(`match: {all: [{resources: {kinds: [ConfigMap], namespaces: [a*]}}, {resources: {namespaces: ["*z"], annotations: {k: "*"}}}]}, ` + always),
			admits: all(configMap, `namespace: az`, `namespace: ab, annotations: {k: v}`), refuses: all(configMap, `namespace: az, annotations: {k: v}`)},
		verdicts{name: "exclude all", policy: policy(on("ConfigMap", `exclude: {all: [{resources: {namespaces: [lab]}}, {resources: {selector: {matchLabels: {a: b}}}}]}, `+always)),
			admits: all(configMap, `namespace: lab, labels: {a: b}`), refuses: all(configMap, `namespace: lab`, `labels: {a: b}`)},
		verdicts{name: "an empty filter excludes nothing", policy: policy(on("ConfigMap", `exclude: {any: [{resources: {namespaces: []}}, {resources: {names: [b]}}]}, `+always)),
			refuses: all(configMap, ``)},
		verdicts{name: "a policy for scans refuses nothing", policy: policy(on("ConfigMap", always), "admission: false"), admits: all(configMap, ``)},
		verdicts{name: "namespaceSelector", policy: policy(`match: {resources: {kinds: [ConfigMap], namespaceSelector: {matchExpressions: [{key: env, operator: In, values: [prod]}]}}}, ` + always),
			stored: `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}`, admits: all(configMap, ``), refuses: all(configMap, `namespace: shop`)},
		verdicts{name: "a Policy stays in its namespace", policy: strings.Replace(policy(on(`"*"`, always)), "ClusterPolicy, metadata: {", "Policy, metadata: {namespace: shop, ", 1),
			admits: all(configMap, ``), refuses: all(configMap, `namespace: shop`)},
		verdicts{name: "overrides", policy: policy(on("ConfigMap", `validate: {failureAction: Audit, deny: {},
			failureActionOverrides: [{action: Audit, namespaces: [prod-lab]}, {action: Enforce, namespaces: [prod-*]}]}`)),
			admits: all(configMap, ``, `namespace: prod-lab`), refuses: all(configMap, `namespace: prod-shop`)},
		verdicts{name: "a body in CEL", policy: policy(on("Pod", `exclude: {resources: {namespaces: [lab]}}, validate: {cel: {expressions: [{expression: "!has(object.spec.hostPID)"}]}}`)),
			admits: []string{podWith(``), strings.Replace(pod(hostPID), "name: a}", "name: a, namespace: lab}", 1)}, refuses: []string{pod(hostPID), deployment(hostPID)}},
	)
}

func TestAutogen(t *testing.T) {
	only := func(controllers string) string {
		return strings.Replace(policy(on("Pod", noHostPID)), "name: p", "name: p, annotations: {pod-policies.kyverno.io/autogen-controllers: "+controllers+"}", 1)
	}
	pods, workloads := all(pod, hostPID), all(deployment, hostPID)
	play(t,
		verdicts{name: "by default", policy: policy(on("Pod", noHostPID)), refuses: append(workloads, pods...)},
		verdicts{name: "none", policy: only("none"), admits: workloads, refuses: pods},
		verdicts{name: "other controllers", policy: only("Job"), admits: workloads, refuses: pods},
		verdicts{name: "not with names", policy: policy(on("Pod", `exclude: {resources: {names: [b]}}, `+noHostPID)), admits: workloads, refuses: pods},
	)
}

func TestSubjectsAndRoles(t *testing.T) {
	cluster := install(t, policy(on("ConfigMap", `exclude: {any: [{subjects: [{kind: Group, name: ops}, {kind: ServiceAccount, namespace: ci, name: "bot-*"}]}, {clusterRoles: [admin]}]}, `+always)), `
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a, namespace: default}, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: ServiceAccount, name: own}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a, namespace: shop}, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: elsewhere}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: root}]}`)
	for user, refused := range map[string]bool{
		"system:serviceaccount:ci:bot-1": false, "system:serviceaccount:default:own": false, "root": false,
		"system:serviceaccount:ci:own": true, "own": true, "elsewhere": true,
	} {
		cluster.Client.User = user
		assert.Equal(t, refused, cluster.Create(configMap("")).Denied(), user)
	}
	cluster.Client.User, cluster.Client.Groups = "someone", []string{"ops"}
	assert.False(t, cluster.Create(configMap("")).Denied())
}

// Kyverno excuses an update only if it would have refused anybody's creation of the stored object.
func TestAnUpdateThatIsForbiddenIsNoOldViolation(t *testing.T) {
	locked := deny("request.object.metadata.labels.locked || ''", "Equals", "x")
	for name, rule := range map[string]string{
		"by its operations":    `match: {resources: {kinds: [ConfigMap], operations: [UPDATE]}}, `,
		"by its preconditions": `match: {resources: {kinds: [ConfigMap]}}, preconditions: [{key: "{{ request.operation }}", operator: Equals, value: UPDATE}], `,
		"by its subjects":      `match: {resources: {kinds: [ConfigMap]}, subjects: [{kind: User, name: someone}]}, `,
	} {
		cluster := install(t, policy(rule+locked), "")
		assert.True(t, cluster.Update(labelled("locked: x"), labelled("locked: x, b: c")).Denied(), name)
		assert.False(t, cluster.Update(labelled("a: x"), labelled("a: x, b: c")).Denied(), name)
	}
}

func TestADeletionHasNoImages(t *testing.T) {
	cluster := install(t, policy(`match: {resources: {kinds: [Pod]}}, `+deny("images.containers.*.registry", "AnyNotIn", "[quay.io]")), "")
	assert.True(t, cluster.Create(podWith("")).Denied())
	assert.False(t, cluster.Delete(podWith("")).Denied())
}

func TestOperations(t *testing.T) {
	bad, changed := labelled("a: x"), labelled("a: x, b: c")
	check := deny("request.object.metadata.labels.a", "Equals", "x")
	denies := install(t, policy(`match: {resources: {kinds: [ConfigMap]}}, `+check), "")
	assert.True(t, denies.Delete(bad).Denied(), "a deny is for DELETE too")
	assert.False(t, denies.Update(bad, changed).Denied(), "an old violation passes")

	strict := install(t, policy(`match: {resources: {kinds: [ConfigMap]}}, `+strings.Replace(check, "{deny", "{allowExistingViolations: false, deny", 1)), "")
	assert.True(t, strict.Update(bad, changed).Denied())

	pattern := install(t, policy(`match: {resources: {kinds: [ConfigMap]}}, validate: {pattern: {metadata: {labels: {a: z}}}}`), "")
	assert.False(t, pattern.Delete(bad).Denied(), "a pattern is not")

	frozen := install(t, policy(`match: {resources: {kinds: [ConfigMap], operations: [UPDATE]}}, `+
		deny("request.object.metadata.labels.a || ''", "NotEquals", `"{{ request.oldObject.metadata.labels.a || '' }}"`)), "")
	assert.False(t, frozen.Update(bad, changed).Denied())
	assert.True(t, frozen.Update(bad, labelled("b: c")).Denied())
	assert.True(t, frozen.Update(labelled("b: c"), bad).Denied())
}

func exception(rules, rest string) string {
	return "\n---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e, namespace: ops}, spec: {exceptions: [{policyName: p, ruleNames: [" + rules + "]}], " + rest + "}}"
}

func TestExceptions(t *testing.T) {
	const match = `match: {any: [{resources: {kinds: [Pod, Deployment], names: [a*]}}]}`
	rule, other := policy(on("Pod", noHostPID)), strings.Replace(pod(hostPID), "name: a}", "name: b}", 1)
	play(t,
		verdicts{name: "the rule alone", policy: rule + exception("r", match), admits: all(pod, hostPID), refuses: []string{other, deployment(hostPID)}},
		verdicts{name: "and its copy", policy: rule + exception("r, autogen-r", match), admits: []string{pod(hostPID), deployment(hostPID)}, refuses: []string{other}},
		verdicts{name: "with conditions", policy: rule + exception(`"*"`, match+`, conditions: {any: [{key: "{{ request.object.spec.hostname }}", operator: Equals, value: x}]}`),
			admits: all(pod, hostPID+", hostname: x"), refuses: all(pod, hostPID)},
	)
	deletes := install(t, policy(`match: {resources: {kinds: [Pod]}}, `+deny("request.object.spec.hostPID", "Equals", "true"))+exception("r", match), "")
	assert.False(t, deletes.Delete(pod(hostPID)).Denied())
	assert.True(t, deletes.Delete(other).Denied())
}

func TestOutput(t *testing.T) {
	const each = `[{image: "!*:latest"}]`
	assert.Equal(t, `apiVersion: usher.internal/v1
kind: Policy
name: p
action: warn
failurePolicy: Ignore
timeoutSeconds: 5
matchConditions:
  - name: people
    expression: has(request.userInfo)
rules:
  - name: r
    accept: [literal-reference]
    except:
      - {namespaces: [lab]}
    require:
      - {path: $container.image, notLike: ["*:latest"]}
    advice: pin <name> ${{ now }}
`, converted(t, policy(`match: {resources: {kinds: [Pod]}}, exclude: {resources: {namespaces: [lab]}}, validate: {failureAction: Audit,
			message: "pin {{ request.object.metadata.name }} ${{ now }}", pattern: {spec: {containers: `+each+`, =(initContainers): `+each+`, =(ephemeralContainers): `+each+`}}}`,
		`emitWarning: true, webhookConfiguration: {failurePolicy: Ignore, timeoutSeconds: 5, matchConditions: [{name: people, expression: has(request.userInfo)}]}`)))
}
