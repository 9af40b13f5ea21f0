package kyverno_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestMutations(t *testing.T) {
	merge := func(patch string) string { return `mutate: {patchStrategicMerge: {spec: {` + patch + `}}}` }
	each := func(list, rest string) string {
		return `mutate: {foreach: [{list: "request.object.spec.` + list + `", ` + rest + `}]}`
	}
	const app, two = `containers: [{name: app, image: app}]`, `containers: [{name: app, image: app}, {name: log, image: "quay.io/x/log:2", workingDir: /own}]`
	for _, c := range []struct{ name, rule, before, after string }{
		{"set, default and null", merge(`hostname: a, +(subdomain): b, +(nodeName): c, nodeSelector: {old: null}`),
			app + `, hostname: x, subdomain: x, nodeSelector: {old: x, kept: x}`, app + `, hostname: a, subdomain: x, nodeName: c, nodeSelector: {kept: x}`},
		{"a condition that is not met", merge(`(hostname): a, subdomain: b`), app, app},
		{"a condition on what the patch writes", `preconditions: [{key: "{{ request.object.spec.hostname || '' }}", operator: Equals, value: ""}], ` + merge(`hostname: a, +(subdomain): b`),
			app, app + `, hostname: a, subdomain: b`},
		{"items by a condition", merge(`containers: [{(image): "quay.io/*", stdin: true}]`),
			two, `containers: [{name: app, image: app}, {name: log, image: "quay.io/x/log:2", workingDir: /own, stdin: true}]`},
		{"a global anchor", merge(`containers: [{<(image): "quay.io/*"}], imagePullSecrets: [{name: quay}]`),
			two + `, imagePullSecrets: [{name: own}]`, two + `, imagePullSecrets: [{name: quay}, {name: own}]`},
		{"a merge by name", merge(`containers: [{(name): "*", env: [{name: A, value: new}, {name: B, value: "${{ 'x' }}"}]}]`),
			`containers: [{name: app, image: app, env: [{name: A, value: old}]}]`, `containers: [{name: app, image: app, env: [{name: B, value: $x}, {name: A, value: new}]}]`},
		{"a list with no key is replaced", merge(`containers: [{name: app, args: [b]}]`), `containers: [{name: app, image: app, args: [a]}]`, `containers: [{name: app, image: app, args: [b]}]`},
		{"a fallback", merge(`subdomain: "{{ request.object.spec.hostname || 'none' }}"`), app, app + `, subdomain: none`},
		{"a default for each", each("containers", `patchStrategicMerge: {spec: {containers: [{(name): "{{ element.name }}", securityContext: {+(runAsUser): 1}}]}}`),
			`containers: [{name: a, image: a}, {name: b, image: b, securityContext: {runAsUser: 2}}]`,
			`containers: [{name: a, image: a, securityContext: {runAsUser: 1}}, {name: b, image: b, securityContext: {runAsUser: 2}}]`},
		{"an image from its parts", each("containers", `patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}",
			image: 'mirror.example.com/{{ images.containers."{{ element.name }}".path }}:{{ images.containers."{{ element.name }}".tag }}'}]}}`),
			two, `containers: [{name: app, image: "mirror.example.com/app:latest"}, {name: log, image: "mirror.example.com/x/log:2", workingDir: /own}]`},
		{"a prefix that ends its condition", each("containers", `preconditions: [{key: "{{ element.image }}", operator: NotEquals, value: quay.io/*}],
			patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", image: "quay.io/hub/{{ element.image }}"}]}}`),
			two, `containers: [{name: app, image: quay.io/hub/app}, {name: log, image: "quay.io/x/log:2", workingDir: /own}]`},
		{"an image in full", each("containers", `patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", image: "{{ image_normalize(element.image) }}"}]}}`),
			`containers: [{name: a, image: x/a}, {name: b, image: "local:5000/b"}, {name: c, image: "c:1@sha256:0"}]`,
			`containers: [{name: a, image: "docker.io/x/a:latest"}, {name: b, image: "local:5000/b:latest"}, {name: c, image: "docker.io/c@sha256:0"}]`},
		{"text that is cut", merge("subdomain: \"{{ truncate(request.object.spec.hostname, `3`) }}\""), app + `, hostname: abcde`, app + `, hostname: abcde, subdomain: abc`},
		{"a value from a table", `context: [{name: pools, variable: {value: {default: shared, lab: spot}}}], ` + merge(`subdomain: '{{ pools."{{ request.namespace }}" }}'`),
			app, app + `, subdomain: shared`},
		{"a JSON patch", `mutate: {patchesJson6902: "[{op: add, path: /spec/containers/0/args/-, value: b}, {op: add, path: /spec/nodeSelector/a~1b, value: c}, {op: remove, path: /spec/hostname}]"}`,
			`containers: [{name: app, image: app, args: [a]}], hostname: x`, `containers: [{name: app, image: app, args: [a, b]}], nodeSelector: {a/b: c}`},
		{"removing items", each("tolerations[]", `order: Descending, preconditions: [{key: "{{ element.key }}", operator: Equals, value: x*}],
			patchesJson6902: "[{op: remove, path: '/spec/tolerations/{{ elementIndex }}'}]"`),
			app + `, tolerations: [{key: x1}, {key: a}, {key: x2}]`, app + `, tolerations: [{key: a}]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			want, err := yaml.YAMLToJSON([]byte(`{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: default}, spec: {` + c.after + `}}`))
			require.NoError(t, err)
			assert.JSONEq(t, string(want), install(t, policy(on("Pod", c.rule)), "").Mutate(pod(c.before)), converted(t, policy(on("Pod", c.rule))))
		})
	}
}

func TestAMutationRefusesWhereKyvernoGetsAnError(t *testing.T) {
	rule := on("ConfigMap", `mutate: {patchStrategicMerge: {metadata: {labels: {b: "{{ request.object.metadata.labels.a }}"}}}}`)
	play(t,
		verdicts{name: "Fail", policy: policy(rule), admits: all(labelled, `a: x`), refuses: all(labelled, `c: x`)},
		verdicts{name: "Ignore", policy: policy(rule, "failurePolicy: Ignore"), admits: all(labelled, `a: x`, `c: x`)},
	)
}
