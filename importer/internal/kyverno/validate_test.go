package kyverno_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPatterns(t *testing.T) {
	label := func(pattern string) string {
		return policy(on("ConfigMap", `validate: {pattern: {metadata: {labels: {`+pattern+`}}}}`))
	}
	spec := func(pattern string) string { return policy(on("Pod", `validate: {pattern: {spec: {`+pattern+`}}}`)) }
	play(t,
		verdicts{name: "? is one character", policy: label(`a: "v?"`), admits: all(labelled, `a: v1`), refuses: all(labelled, `a: v`, `a: v12`, `b: v1`)},
		verdicts{name: "a negation needs the field", policy: label(`a: "!x & !y*"`), admits: all(labelled, `a: z`), refuses: all(labelled, `a: x`, `a: yy`, `b: z`)},
		verdicts{name: "a number reads an absent field as 0", policy: spec(`activeDeadlineSeconds: "<10 | 50-60"`),
			admits: all(podWith, ``, `activeDeadlineSeconds: 9`, `activeDeadlineSeconds: 60`), refuses: all(podWith, `activeDeadlineSeconds: 10`, `activeDeadlineSeconds: 61`)},
		verdicts{name: "a map must be there", policy: spec(`nodeSelector: {X(disk): null}`), admits: all(podWith, `nodeSelector: {a: b}`), refuses: all(podWith, ``, `nodeSelector: {disk: b}`)},
		verdicts{name: "a scalar is for each item", policy: spec(`containers: [{=(args): "!--debug"}]`),
			admits: all(container, `image: a`, `image: a, args: [x]`), refuses: all(container, `image: a, args: [x, --debug]`)},
		verdicts{name: "an image is read as written", policy: spec(`containers: [{image: "docker.io/*"}]`), admits: all(container, `image: docker.io/a`), refuses: all(container, `image: a`)},
		verdicts{name: "a condition picks items", policy: spec(`containers: [{(image): "*:dev", workingDir: /dev}]`),
			admits: all(container, `image: "a:1"`, `image: "a:dev", workingDir: /dev`), refuses: all(container, `image: "a:dev"`)},
		verdicts{name: "a skipped list skips the keys after it", policy: spec(`containers: [{(image): "*:dev", name: "*"}], hostname: dev`),
			admits: all(container, `image: "a:1"`), refuses: all(container, `image: "a:dev"`)},
		verdicts{name: "a global anchor that is absent is met", policy: spec(`<(hostname): dev, subdomain: dev`),
			admits: all(podWith, `hostname: other`, `hostname: dev, subdomain: dev`), refuses: all(podWith, ``, `hostname: dev`)},
		verdicts{name: "existence", policy: spec(`^(volumes): [{name: logs}]`),
			admits: all(podWith, `volumes: [{name: a}, {name: logs}]`), refuses: all(podWith, `volumes: [{name: a}]`)},
		verdicts{name: "a wildcard key", policy: label(`"team/*": "?*"`), admits: all(labelled, `team/a: x`), refuses: all(labelled, `a: x`, `team/a: ""`)},
		verdicts{name: "a variable is text", policy: label(`a: "{{ request.object.metadata.labels.b }}-*"`), admits: all(labelled, `a: x-1, b: x`), refuses: all(labelled, `a: y-1, b: x`, `a: -1`)},
		verdicts{name: "one skipped pattern does not make up for a failed one",
			policy: policy(on("ConfigMap", `validate: {anyPattern: [{metadata: {labels: {(a): x, b: x}}}, {metadata: {labels: {c: x}}}]}`)),
			admits: all(labelled, `a: x, b: x`, `c: x`), refuses: all(labelled, `a: z`, `a: x`)},
		verdicts{name: "a custom field may be a list", policy: policy(on("lab.example.com/v1/Mouse", `validate: {pattern: {spec: {food: "!salt"}}}`)),
			admits: all(mouse, `food: oats`, `food: [oats]`), refuses: all(mouse, `food: salt`, `food: [oats, salt]`, `age: 1`)},
	)
}

func mouse(spec string) string {
	return `{apiVersion: lab.example.com/v1, kind: Mouse, metadata: {name: a}, spec: {` + spec + `}}`
}

func deny(key, operator, value string) string {
	return `validate: {deny: {conditions: {all: [{key: "{{ ` + key + ` }}", operator: ` + operator + `, value: ` + value + `}]}}}`
}

func TestConditions(t *testing.T) {
	const a = "request.object.metadata.labels.a"
	role := func(verbs string) string {
		return `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{apiGroups: [""], resources: [pods], verbs: [` + verbs + `]}]}`
	}
	play(t,
		verdicts{name: "a missing variable is an error", policy: policy(on("ConfigMap", deny(a, "Equals", "x"))), admits: all(labelled, `a: z`), refuses: all(labelled, `a: x`, `b: z`)},
		verdicts{name: "which Ignore admits", policy: policy(on("ConfigMap", deny(a, "NotEquals", "x")), "failurePolicy: Ignore"), admits: all(labelled, `a: x`, `b: z`), refuses: all(labelled, `a: z`)},
		verdicts{name: "an error in a precondition", policy: policy(on("ConfigMap", `preconditions: [{key: "{{ `+a+` }}", operator: Equals, value: x}], validate: {deny: {}}`)),
			admits: all(labelled, `a: z`), refuses: all(labelled, `a: x`, `b: z`)},
		verdicts{name: "a fallback is for empty text too", policy: policy(on("ConfigMap", deny(a+" || 'x'", "Equals", "x"))), admits: all(labelled, `a: z`), refuses: all(labelled, `a: ""`, `b: z`)},
		verdicts{name: "a quantity fits no pattern", policy: policy(on("ConfigMap", deny(a, "Equals", `"?*"`))), admits: all(labelled, `a: "12"`, `a: ""`), refuses: all(labelled, `a: z`)},
		verdicts{name: "a star in the object matches too", policy: policy(on("Role", deny("request.object.rules[].verbs[]", "AnyIn", `[bind, "del*"]`))),
			admits: all(role, `get`), refuses: all(role, `get, bind`, `delete`, `"*"`)},
		verdicts{name: "null is in nothing, and not outside it", policy: policy(on("Pod", deny("request.object.spec.initContainers[].name", "AllNotIn", `[setup]`))),
			admits: all(podWith, ``, `initContainers: [{name: setup, image: a}]`), refuses: all(podWith, `initContainers: [{name: other, image: a}]`)},
		verdicts{name: "a count of a filter", policy: policy(on("Pod", deny("request.object.spec.volumes[?emptyDir.medium == 'Memory'] || `[]` | length(@)", "GreaterThan", "1"))),
			admits:  all(podWith, ``, `volumes: [{name: a, emptyDir: {medium: Memory}}, {name: b, emptyDir: {}}]`),
			refuses: all(podWith, `volumes: [{name: a, emptyDir: {medium: Memory}}, {name: b, emptyDir: {medium: Memory}}]`)},
		verdicts{name: "some keys", policy: policy(on("ConfigMap", deny("request.object.metadata.labels.keys(@)[?starts_with(@, 'x/')]", "AnyNotIn", "[x/a, x/b]"))),
			admits: all(labelled, `c: d`, `x/b: d`, `x/a: d, x/b: d`), refuses: all(labelled, `x/c: d`, `x/a: d, x/c: d`)},
		verdicts{name: "a registry", policy: policy(on("Pod", deny("images.containers.*.registry", "AnyNotIn", `[docker.io, "*.example.com"]`))),
			admits: all(container, `image: team/a`, `image: eu.example.com/a`), refuses: all(container, `image: quay.io/a`, `image: quay.io/eu.example.com/a`)},
		verdicts{name: "a piece of text", policy: policy(on("ConfigMap", deny("split("+a+", '-')[1]", "Equals", "x"))), admits: all(labelled, `a: x`, `a: x-xx`), refuses: all(labelled, `a: a-x`, `a: a-x-b`)},
		verdicts{name: "upper case", policy: policy(on("Pod", deny("request.object.spec.containers[].args[].to_upper(@)", "AnyIn", "[DEBUG, trace]"))),
			admits: all(container, `image: a`, `image: a, args: [trace, debugs]`), refuses: all(container, `image: a, args: [x, Debug]`, `image: a, args: ["*"]`)},
		verdicts{name: "a star in lower case", policy: policy(on("Role", deny("request.object.rules[].verbs[].to_lower(@)", "AnyIn", `[bind]`))),
			admits: all(role, `get`), refuses: all(role, `Bind`, `"*"`)},
		verdicts{name: "a type, and null without backticks", policy: policy(on("Pod", deny("request.object.spec.containers[?type(@) == 'object' && workingDir != null] | length(@)", "GreaterThan", "0"))),
			admits: all(container, `image: a`), refuses: all(container, `image: a, workingDir: /a`)},
		verdicts{name: "nested foreach", policy: policy(on("Pod", `validate: {foreach: [{list: request.object.spec.containers, foreach: [{list: element.env,
			preconditions: [{key: "{{ element.value }}", operator: NotEquals, value: own}], deny: {conditions: [{key: "{{ element.name }}", operator: Equals, value: "{{ element0.name }}"}]}}]}]}`)),
			admits: all(container, `image: a`, `image: a, env: [{name: app, value: own}]`, `image: a, env: [{name: app}]`), refuses: all(container, `image: a, env: [{name: app, value: b}]`)},
	)
}

func TestContexts(t *testing.T) {
	const a = "request.object.metadata.labels.a"
	setting := policy(on("ConfigMap", `context: [{name: s, configMap: {name: s, namespace: ops}}], `+deny(a, "AnyNotIn", `"{{ s.data.allowed }}"`)))
	stored := func(allowed string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: s, namespace: ops}, data: {allowed: '` + allowed + `'}}`
	}
	play(t,
		verdicts{name: "a list in a ConfigMap", policy: setting, stored: stored(`["x", "z*"]`), admits: all(labelled, `a: x`), refuses: all(labelled, `a: zz`)},
		verdicts{name: "a pattern in a ConfigMap", policy: setting, stored: stored(`z*`), admits: all(labelled, `a: zz`), refuses: all(labelled, `a: x`)},
		verdicts{name: "commas make no list", policy: setting, stored: stored(`x,z`), refuses: all(labelled, `a: x`)},
		verdicts{name: "no ConfigMap", policy: setting, refuses: all(labelled, `a: x`)},
		verdicts{name: "a variable's default", policy: policy(on("ConfigMap", `context: [{name: v, variable: {jmesPath: `+a+`, default: x}}], `+deny("v", "Equals", "x"))),
			admits: all(labelled, `a: z`, `a: ""`), refuses: all(labelled, `b: z`)},
		verdicts{name: "a list of objects", stored: `{apiVersion: v1, kind: ConfigMap, metadata: {name: other, labels: {a: x}}}`,
			policy: policy(on("ConfigMap", `context: [{name: same, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}/configmaps",
			jmesPath: "items[?metadata.labels.a == '{{ `+a+` }}'] | length(@)"}}], `+deny("same", "GreaterThan", "0"))),
			admits: []string{labelled(`a: z`), configMap(`namespace: shop, labels: {a: x}`)}, refuses: all(labelled, `a: x`)},
		verdicts{name: "the Namespace", stored: `{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {a: x}}}`,
			policy: policy(on("ConfigMap", `context: [{name: own, apiCall: {urlPath: "/api/v1/namespaces/{{ request.namespace }}", jmesPath: metadata.labels.a}}], `+deny(a, "NotEquals", `"{{ own }}"`))),
			admits: all(labelled, `a: x`), refuses: all(labelled, `a: z`)},
	)
}

func TestNothingIsAskedThatKubernetesSettles(t *testing.T) {
	assert.NotContains(t, converted(t, policy(on("Pod", deny("request.object.spec.containers[?workingDir != null] | length(@)", "GreaterThan", "0")))), "null")
	assert.NotContains(t, converted(t, policy(on("RoleBinding", deny("request.object.roleRef.kind", "Equals", "Role")))), "present")
}

func TestAPolicySpellsOutACustomKind(t *testing.T) {
	source := policy(on("Cage", `context: [{name: same, apiCall: {urlPath: "/apis/lab.example.com/v1/namespaces/{{ request.namespace }}/cages",
		jmesPath: "items[?spec.room == '{{ request.object.spec.room }}'] | length(@)"}}], `+deny("same", "GreaterThan", "0")))
	cage := func(name, room string) string {
		return `{apiVersion: lab.example.com/v1, kind: Cage, metadata: {name: ` + name + `}, spec: {room: ` + room + `}}`
	}
	play(t, verdicts{name: "among its kinds", policy: source, stored: cage("b", "east") + "\n---\n" + cage("c", "null"), admits: []string{cage("a", "west")}, refuses: []string{cage("a", "east")}})
	assert.NotContains(t, converted(t, source), "{path: spec.room, present: true}\n          -")
	subject := strings.NewReplacer("[Cage]", "[lab.example.com/v1/Mouse]", "{name: p}", `{name: p, annotations: {policies.kyverno.io/subject: "Mouse, Cage"}}`).Replace(source)
	assert.Contains(t, converted(t, subject), "kind: lab.example.com/v1/Cage")
}

func TestPodSecurity(t *testing.T) {
	play(t, verdicts{
		name:   "excludes",
		policy: policy(on("Pod", `validate: {podSecurity: {level: baseline, version: latest, exclude: [{controlName: Host Namespaces}, {controlName: Privileged Containers, images: ["agent*"]}]}}`)),
		admits: []string{podWith(`hostPID: true`), container(`image: agent, securityContext: {privileged: true}`)},
		refuses: []string{
			container(`image: app, securityContext: {privileged: true}`), container(`image: docker.io/library/agent, securityContext: {privileged: true}`),
			container(`image: agent, securityContext: {capabilities: {add: [SYS_ADMIN]}}`),
		},
	})
}

func TestAFallbackIsLookedForInASetting(t *testing.T) {
	listed := policy(on("ConfigMap", `context: [{name: c, configMap: {name: teams, namespace: hq}}], `+deny("request.object.metadata.labels.team || ''", "AnyNotIn", `"{{ c.data.all }}"`)))
	teams := func(text string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: teams, namespace: hq}, data: {all: '` + text + `'}}`
	}
	play(t,
		verdicts{name: "not listed", policy: listed, stored: teams(`["a", "b"]`), admits: all(labelled, `team: b`), refuses: all(labelled, `team: c`, `x: b`)},
		verdicts{name: "listed", policy: listed, stored: teams(`["a", ""]`), admits: all(labelled, `x: b`), refuses: all(labelled, `team: c`)},
		verdicts{name: "a star", policy: listed, stored: teams(`*`), admits: all(labelled, `x: b`, `team: c`)},
	)
}

func TestAMapIsComparedWithAnEmptyFallback(t *testing.T) {
	cluster := install(t, policy(`match: {resources: {kinds: [ConfigMap], operations: [UPDATE]}}, `+
		deny("request.object.metadata.labels || `{}`", "NotEquals", "\"{{ request.oldObject.metadata.labels || `{}` }}\"")), "")
	bare, noted := configMap(""), configMap("annotations: {a: b}")
	assert.False(t, cluster.Update(bare, noted).Denied())
	assert.False(t, cluster.Update(labelled("a: b"), configMap("labels: {a: b}, annotations: {a: b}")).Denied())
	assert.True(t, cluster.Update(bare, labelled("a: b")).Denied())
	assert.True(t, cluster.Update(labelled("a: b"), noted).Denied())
}

func TestAConditionsMessageIsTheAdviceIfTheRuleHasNone(t *testing.T) {
	const conditions = `deny: {conditions: {any: [{key: "{{ request.object.metadata.name }}", operator: Equals, value: a, message: pick another name}]}}}`
	assert.Contains(t, converted(t, policy(on("ConfigMap", `validate: {`+conditions))), "advice: pick another name\n")
	assert.Contains(t, converted(t, policy(on("ConfigMap", `validate: {message: its own, `+conditions))), "advice: its own\n")
}
