package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWrongUseOfAReferenceOrAStarIsWarnedOf(t *testing.T) {
	const onMap = "match: {kinds: [ConfigMap]}, "
	for _, c := range [][2]string{
		{`match: {kinds: [Secret], names: ["${{ metadata.namespace }}-*"]}, deny: x`, "${{ }} stays literal text in names"},
		{`match: {kinds: [Secret], labels: {team: "${{ metadata.namespace }}"}}, deny: x`, "${{ }} stays literal text in team"},
		{onMap + `deny: x, advice: "rename ${{ metadata.name }}"`, "${{ }} stays literal text in advice"},
		{onMap + `deny: x, advice: "write ${{ and a path"`, ""},
		{onMap + `require: [{path: data.a, oneOf: "${{\u00a0data.b\n|\tlist }}"}]`, ""},
		{`requireImages: {denyTags: ["*-rc"]}`, `use require, with notLike: ["*:*-rc"]`},
		{`require: [{path: "$container.env[name=DB_*]", present: false}]`, "a star is literal in [name=DB_*]"},
		{`match: {kinds: [Ingress]}, require: [{path: 'spec.rules[host="*.a.io"]', present: false}]`, ""},
		{onMap + `set: [{path: 'metadata.labels["a/*"]', value: x}]`, "a star is literal in the name that is written"},
		{onMap + `each: 'metadata.labels["a/*"]', set: [{path: $item, value: x}]`, ""},
		{onMap + `require: [{path: 'metadata.labels["a/*"]', present: true}]`, "present: true always passes"},
		{onMap + `require: [{not: {path: 'metadata.labels["a/*"]', present: false}}]`, ""},
		{onMap + `each: data, require: [{path: $item, regex: a}]`, `for every member of a map, write ["*"]`},
		{onMap + `set: [{path: data.a, value: "${{ $old.data.a }}"}]`, "$old is absent on CREATE, so the rule refuses new objects"},
		{onMap + `set: [{path: data.a, value: '${{ $old.data.a | "" }}'}]`, ""},
		{`match: {kinds: [ConfigMap], where: [{path: $old.data.a, present: true}]}, set: [{path: data.a, value: "${{ $old.data.a }}"}]`, ""},
		{`set: [{path: $container.resources.limits.cpu, value: '${{ $pod.metadata.labels.cpu | "lots" }}'}]`, `the fallback "lots" would refuse each object that needs it: value must be a quantity`},
	} {
		set, err := compile(oneRule(c[0]))
		require.NoError(t, err, c[0])
		if c[1] == "" {
			assert.Empty(t, set.Warnings, c[0])
		} else if assert.Len(t, set.Warnings, 1, c[0]) {
			assert.Contains(t, set.Warnings[0], "p.yaml:4: rule r: ")
			assert.Contains(t, set.Warnings[0], c[1])
		}
	}
}

func TestAnOperandThatNothingCouldPassIsAnError(t *testing.T) {
	labels := func(test string) string { return "require: [{path: $pod.metadata.labels, " + test + "}]" }
	for _, c := range [][2]string{
		{labels(`selectedBy: {matchLables: {a: b}}`), `did you mean "matchLabels"?`},
		{labels(`selectedBy: {matchExpressions: [{key: a, operator: Inn, values: [b]}]}`), `did you mean "In"?`},
		{labels(`selectedBy: {matchExpressions: [{key: a, operator: In}]}`), "values is missing"},
		{labels(`selects: {matchLabels: {a: b}}`), "use selectedBy"},
		{labels(`count: {max: -1}`), "write a whole number, 0 or more"},
		{`set: [{path: $pod.spec.activeDeadlineSeconds, value: '${{ $pod.metadata.labels.a | "soon" | number }}'}]`, `the fallback "soon" is no number`},
	} {
		_, err := compile(oneRule(c[0]))
		assert.ErrorContains(t, err, "p.yaml:4: rule r: ", c[0])
		assert.ErrorContains(t, err, c[1], c[0])
	}
}

func TestABrokenReferenceOrAValueOfTheWrongTypeIsAnError(t *testing.T) {
	on := func(kinds, rest string) string { return "match: {kinds: [" + kinds + "]}, " + rest }
	for _, c := range [][2]string{
		{on("Secret", `require: [{path: metadata.name, noneOf: ["${{ metadata.namespace }"]}]`), "}} must follow the path"},
		{on("Secret", `require: [{path: metadata.name, regex: "${{ not a path }}"}]`), "$${{ for a literal ${{"},
		{on("Secret", `require: [{path: 'data["${{ metadata.name"]', present: false}]`), "}} must follow the path"},
		{on("Secret", `except: [{where: [{path: type, like: ["${{ $reqest.name }}"]}]}], deny: x`), `did you mean "$request"?`},
		{on("Deployment", "set: [{path: spec.replicas, value: three}]"), "must be a whole number"},
		{on("Deployment", `set: [{path: spec.replicas, value: "${{ metadata.labels.n }}"}]`), "or a reference that ends in | number"},
		{on(`"*"`, "default: [{path: spec.replicas, value: three}]"), "must be a whole number"},
		{on("Deployment, a.io/v1/Widget", "set: [{path: spec.paused, value: never}]"), "use true or false"},
		{on("Deployment, Pod", "set: [{path: spec.template.spec.hostPID, value: never}]"), "use true or false"},
		{on("Service", "append: [{path: spec.ports, value: {port: http}}]"), "port must be a whole number"},
	} {
		_, err := compile(oneRule(c[0]))
		assert.ErrorContains(t, err, "p.yaml:4: rule r: ", c[0])
		assert.ErrorContains(t, err, c[1], c[0])
	}
}

func TestARuleThatDoesMoreOrLessThanItSaysIsWarnedOf(t *testing.T) {
	const (
		noCapabilities = `require: [{path: "$container.securityContext.capabilities.add[*]", noneOf: [NET_ADMIN, SYS_ADMIN]}], `
		some           = `{path: "$container.securityContext.capabilities.add[*]", oneOf: [NET_ADMIN]}`
		noOther        = `{not: {path: "$container.securityContext.capabilities.add[*]", noneOf: [NET_ADMIN]}}`
		onDelete       = "match: {kinds: [ConfigMap], operations: [DELETE]}, "
		stuck          = `from ever being deleted, since that deletes each object in it: give the rule except: [{users: ["system:serviceaccount:kube-system:namespace-controller"]}]`
	)
	for _, c := range [][2]string{
		{noCapabilities + `except: [{where: [` + some + `]}]`, `use every [spares-other-items]`},
		{`podSecurity: baseline, except: [{controls: [capabilities_baseline], where: [` + some + `]}]`, "and then spares the others too"},
		{noCapabilities + `except: [{where: [` + noOther + `]}]`, ""},
		{noCapabilities + `except: [{where: [` + some + `, ` + noOther + `]}]`, ""},
		{noCapabilities + `except: [{where: [{path: "$pod.spec.tolerations[*].key", equals: gpu}]}]`, ""},

		{onDelete + `lookup: {c: {kind: ConfigMap, name: a}}, require: [{path: $lookup.c, present: true}]`, stuck},
		{`match: {kinds: ["DELETE *"]}, deny: x`, stuck},
		{onDelete + `deny: x, except: [{users: [ops]}]`, stuck},
		{onDelete + `deny: x, except: [{users: ["system:*"], labels: {a: b}}]`, stuck},
		{onDelete + `deny: x, except: [{userGroups: ["system:serviceaccounts:kube-system"]}]`, ""},
		{onDelete + `deny: x, except: [{where: [{path: $namespace.metadata.deletionTimestamp, present: true}]}]`, ""},
		{onDelete + `deny: x, action: warn`, ""},
		{`match: {kinds: [ConfigMap], operations: [DELETE], userGroups: [developers]}, deny: x`, ""},
		{`match: {kinds: [Namespace], operations: [DELETE]}, deny: x`, ""},

		{`remove: [$pod.metadata.labels.controller-revision-hash]`, "a controller would lose its Pod without its own metadata.labels.controller-revision-hash"},
		{`set: [{path: $pod.metadata.ownerReferences, value: []}]`, "without its own metadata.ownerReferences"},
		{`match: {kinds: [ReplicaSet]}, set: [{path: metadata.labels.pod-template-hash, value: a}]`, "would lose its ReplicaSet"},
		{`set: [{path: $pod.spec.nodeName, value: a}, {path: $pod.metadata.labels.app, value: a}]`, ""},

		{`except: [{names: [agent*]}], requireImages: {digest: true}`, ""},
		{`except: [{names: [agent*, "*-agent"]}], requireImages: {digest: true}`, `so "*-agent" in names will not select a workload's Pods`},
		{`match: {kinds: [TokenReview]}, deny: x`, "calls no webhook for a TokenReview"},
		{`match: {kinds: [LocalSubjectAccessReview]}, deny: x`, "calls no webhook for a LocalSubjectAccessReview"},
	} {
		set, err := compile(oneRule(c[0]))
		require.NoError(t, err, c[0])
		if c[1] == "" {
			assert.Empty(t, set.Warnings, c[0])
		} else if assert.Len(t, set.Warnings, 1, c[0]) {
			assert.Contains(t, set.Warnings[0], c[1])
		}
	}
}
