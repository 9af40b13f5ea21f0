package cel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/importer/internal/cel"
	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
)

func kyverno(kind, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: policies.kyverno.io/v1, kind: %s, metadata: {name: p}, spec: {%s}}\n", kind, spec)
}

func pod(metadata, spec string) string {
	if !strings.Contains(spec, "containers:") {
		spec = "containers: [{name: a, image: a}], " + spec
	}
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: default, %s}, spec: {%s}}", metadata, spec)
}

func deployment(own, template string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: default, labels: {%s}}, spec: {selector: {matchLabels: {run: it}},
  template: {metadata: {labels: {run: it, %s}}, spec: {containers: [{name: a, image: a}]}}}}`, own, template)
}

func TestValidatingPolicies(t *testing.T) {
	const stored = `{apiVersion: v1, kind: ConfigMap, metadata: {name: teams, namespace: platform}, data: {known: "shop, search"}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {env: prod}}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop, namespace: default}, spec: {ports: [{port: 80}]}}`
	exception := func(expression string) string {
		return kyverno("PolicyException", fmt.Sprintf("policyRefs: [{name: p, kind: ValidatingPolicy}], matchConditions: [{name: a, expression: %q}]", expression))
	}
	hasTeam, shop, other, none := validating("has(object.metadata.labels.team)"), pod("labels: {team: shop}", ""), pod("labels: {team: other}", ""), pod("", "")
	for name, c := range map[string]struct {
		spec, more      string
		admits, refuses []string
	}{
		"autogen reads the template": {
			spec: hasTeam, admits: []string{shop, deployment("", "team: a")}, refuses: []string{none, deployment("team: a", "")},
		},
		"autogen misses an optional start": {
			spec:   validating("object.?metadata.labels.team.hasValue()"),
			admits: []string{shop, deployment("team: a", "")}, refuses: []string{none, deployment("", "team: a")},
		},
		"autogen is off": {
			spec: hasTeam + ", autogen: {podControllers: {controllers: []}}", admits: []string{deployment("", "")}, refuses: []string{none},
		},
		"a validation that fails refuses even under Ignore": {
			spec: validating("object.metadata.labels.team != 'other'") + ", failurePolicy: Ignore", admits: []string{shop}, refuses: []string{none, other},
		},
		"a condition that fails admits under Ignore": {
			spec:   validating("false") + `, failurePolicy: Ignore, matchConditions: [{name: a, expression: "object.metadata.labels.team != 'shop'"}]`,
			admits: []string{shop, none}, refuses: []string{other},
		},
		"orValue takes what is not optional": {
			spec: validating("object.metadata.labels.team.orValue('shop') == 'shop'"), admits: []string{shop}, refuses: []string{none, other},
		},
		"a name that is bound": {
			spec:   validating("cel.bind(team, object.metadata.labels.team, true || team == '') && cel.bind(team, object.metadata.?labels.team, team != optional.of('other'))"),
			admits: []string{shop, none}, refuses: []string{other},
		},
		"a ConfigMap": {
			spec:   validating("object.metadata.labels.team in resource.Get('v1', 'configmaps', 'platform', 'teams').data.known.split(', ')"),
			admits: []string{shop}, refuses: []string{none, other, pod("labels: {team: sho}", "")},
		},
		"an object that is missing": {
			spec: validating("!has(resource.Get('v1', 'configmaps', 'platform', 'gone').data)"), refuses: []string{shop},
		},
		"the Namespace and a list": {
			spec: validating("resource.Get('v1', 'namespaces', '', request.namespace).metadata.labels.env == 'prod' && " +
				"resource.List('v1', 'services', request.namespace).items.exists(s, s.metadata.name == object.metadata.labels.team)"),
			admits: []string{shop}, refuses: []string{none, other},
		},
		"an exception reads the workload itself": {
			spec: validating("false"), more: exception("object.metadata.?labels.team.orValue('') == 'shop'"),
			admits: []string{shop, deployment("team: shop", "")}, refuses: []string{none, deployment("", "team: shop")},
		},
		"an exception that fails refuses": {
			spec: validating("!has(object.spec.hostPID)"), more: exception("object.metadata.labels.team == 'shop'"),
			admits: []string{other, pod("labels: {team: shop}", "hostPID: true")}, refuses: []string{none, pod("labels: {team: other}", "hostPID: true")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := importtest.Install(t, converted(t, kyverno("ValidatingPolicy", onPods("CREATE")+", "+c.spec)+c.more), stored)
			for _, object := range c.admits {
				assert.False(t, cluster.Create(object).Denied(), object)
			}
			for _, object := range c.refuses {
				assert.True(t, cluster.Create(object).Denied(), object)
			}
		})
	}
}

func TestAListHasTheStoredObjectUnderReview(t *testing.T) {
	configMap := func(name, key string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default}, data: {key: %s}}", name, key)
	}
	unique := validating("!resource.List('v1', 'configmaps', '').items.exists(c, c.data.key == object.data.key)")
	text := converted(t, kyverno("ValidatingPolicy", on("/v1/configmaps", "CREATE, UPDATE")+", "+unique))
	cluster := importtest.Install(t, text, configMap("a", "one")+"\n---\n"+configMap("b", "two"))
	assert.False(t, cluster.Create(configMap("c", "three")).Denied())
	assert.True(t, cluster.Create(configMap("c", "one")).Denied())
	assert.False(t, cluster.Update(configMap("a", "one"), configMap("a", "three")).Denied())
	assert.True(t, cluster.Update(configMap("a", "one"), configMap("a", "two")).Denied())
	assert.True(t, cluster.Update(configMap("a", "one"), configMap("a", "one, more: data")).Denied())
}

func applying(expression string) string {
	return fmt.Sprintf("{patchType: ApplyConfiguration, applyConfiguration: {expression: %q}}", expression)
}

func patching(expression string) string {
	return fmt.Sprintf("{patchType: JSONPatch, jsonPatch: {expression: %q}}", expression)
}

func mutating(mutations ...string) string {
	return kyverno("MutatingPolicy", onPods("CREATE")+", autogen: {podControllers: {controllers: []}}, mutations: ["+strings.Join(mutations, ", ")+"]")
}

func TestMutatingPolicies(t *testing.T) {
	const two = "containers: [{name: a, image: 'x.io/a', %s}, {name: b, image: b, %s}]"
	for name, c := range map[string]struct {
		policy  string
		changes [][2]string
	}{
		"an apply merges maps": {
			mutating(applying("Object{metadata: Object.metadata{labels: {'team': 'shop', 'own': 'of-' + object.metadata.namespace}}}")),
			[][2]string{{pod("labels: {a: b, team: c}", ""), pod("labels: {a: b, team: shop, own: of-default}", "")}},
		},
		"a value from a field, or else a constant": {
			mutating(applying("Object{spec: Object.spec{hostname: object.metadata.?labels.host.orValue('none')}}")),
			[][2]string{{pod("", ""), pod("", "hostname: none")}, {pod("labels: {host: h}", "hostname: a"), pod("labels: {host: h}", "hostname: h")}},
		},
		"some of a list's items": {
			mutating(applying("Object{spec: Object.spec{containers: object.spec.containers.filter(c, c.image.startsWith('x.io/')).map(c, Object.spec.containers{name: c.name, workingDir: '/' + c.name})}}")),
			[][2]string{{pod("", fmt.Sprintf(two, "", "")), pod("", fmt.Sprintf(two, "workingDir: /a", ""))}},
		},
		"an item is added, or merged": {
			mutating(applying("Object{spec: Object.spec{containers: [Object.spec.containers{name: 'b', image: 'new'}]}}")),
			[][2]string{
				{pod("", ""), pod("", "containers: [{name: a, image: a}, {name: b, image: new}]")},
				{pod("", "containers: [{name: b, image: old, args: [x]}]"), pod("", "containers: [{name: b, image: new, args: [x]}]")},
			},
		},
		"a patch replaces a whole map": {
			mutating(patching("[JSONPatch{op: 'add', path: '/spec/nodeSelector', value: {'a': 'b'}}]")),
			[][2]string{{pod("", "nodeSelector: {c: d}"), pod("", "nodeSelector: {a: b}")}},
		},
		"one patch makes the parent for the next": {
			mutating(patching("has(object.spec.nodeSelector) ? [] : [JSONPatch{op: 'add', path: '/spec/nodeSelector', value: {}}]"),
				patching("[JSONPatch{op: 'add', path: '/spec/nodeSelector/' + jsonpatch.escapeKey('x.io/a'), value: 'b'}]")),
			[][2]string{{pod("", ""), pod("", "nodeSelector: {x.io/a: b}")}, {pod("", "nodeSelector: {c: d}"), pod("", "nodeSelector: {c: d, x.io/a: b}")}},
		},
		"a removal": {
			mutating(patching("has(object.spec.hostname) ? [JSONPatch{op: 'remove', path: '/spec/hostname'}] : []")),
			[][2]string{{pod("", "hostname: a"), pod("", "")}, {pod("", ""), pod("", "")}},
		},
		"an item that the list lacks": {
			mutating(patching("!has(object.metadata.finalizers) ? [JSONPatch{op: 'add', path: '/metadata/finalizers', value: ['x.io/a']}] : " +
				"'x.io/a' in object.metadata.finalizers ? [] : [JSONPatch{op: 'add', path: '/metadata/finalizers/-', value: 'x.io/a'}]")),
			[][2]string{{pod("", ""), pod("finalizers: [x.io/a]", "")}, {pod("finalizers: [x.io/b]", ""), pod("finalizers: [x.io/b, x.io/a]", "")}},
		},
		"autogen wraps an apply": {
			kyverno("MutatingPolicy", onPods("CREATE")+", mutations: ["+applying("Object{spec: Object.spec{hostname: 'h'}}")+"]"),
			[][2]string{{deployment("a: b", ""), strings.Replace(deployment("a: b", ""), "containers:", "hostname: h, containers:", 1)}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := importtest.Install(t, converted(t, c.policy), "")
			for _, change := range c.changes {
				want, err := yaml.YAMLToJSON([]byte(change[1]))
				require.NoError(t, err)
				assert.JSONEq(t, string(want), cluster.Mutate(change[0]))
			}
		})
	}
}

func TestKyvernoRefusals(t *testing.T) {
	validates := func(more string) string { return kyverno("ValidatingPolicy", onPods("CREATE, UPDATE")+", "+more) }
	label := func(name string) string { return "Object{metadata: Object.metadata{labels: {'" + name + "': 'x'}}}" }
	for _, c := range []struct{ documents, reason string }{
		{validates(validating("image.GetMetadata(object.spec.containers[0].image).config.User != ''")), "a registry or another service"},
		{validates(validating("oldObject == null")), "compared with null"},
		{validates(validating("size(exceptions.allowedImages) > 0")), "reads what Usher has no counterpart of"},
		{validates(validating("false") + ", evaluation: {mode: JSON}"), "not about requests to Kubernetes"},
		{validates(validating("false") + ", autogen: {podControllers: {controllers: [rollouts]}}"), "a controller that is not built in"},
		{validates(validating("false")) + kyverno("PolicyException", "policyRefs: [{name: p, kind: ValidatingPolicy}], expiresAt: '2099-01-01T10:00:00Z'"), "ends at a moment"},
		{kyverno("PolicyException", "policyRefs: [{name: p, kind: ValidatingPolicy}]"), "an exception's policy is left out"},
		{kyverno("MutatingPolicy", onPods("CREATE")+", evaluation: {mutateExisting: {enabled: true}}"), "objects that are stored"},
		{mutating(patching("[JSONPatch{op: 'add', path: '/metadata/labels/a', value: 'b'}]")), "fails for some objects"},
		{mutating(patching("[JSONPatch{op: 'add', path: '/spec/containers/-', value: {'name': 'a'}}]")), "adds an item even if"},
		{mutating(patching("[JSONPatch{op: 'add', path: '/spec/containers/0/image', value: 'a'}]")), "cannot make exactly"},
		{mutating(patching("[JSONPatch{op: 'test', path: '/kind', value: 'Pod'}]")), "cannot make exactly"},
		{mutating(applying("Object{spec: Object.spec{nodeSelector: {'a': 'b'}}}")), "atomic field"},
		{mutating(applying("Object{spec: Object.metadata{hostname: 'a'}}")), "a wrong type"},
		{mutating(applying("Object{spec: Object.spec{volumes: [Object.spec.volumes{name: 'a'}, Object.spec.volumes{name: 'b'}]}}")), "cannot make exactly"},
		{mutating(applying("Object{spec: Object.spec{schedulerName: object.spec.schedulerName + '-2'}}")), "reads what it also writes"},
		{mutating(applying(label("a")), applying("object.metadata.?labels.a.hasValue() ? "+label("b")+" : Object{}")), "reads what it also writes"},
		{mutating(applying("object.metadata.?labels.a.hasValue() ? "+label("b")+" : Object{}"), applying(label("a"))), "reads what it also writes"},
	} {
		t.Run(c.reason, func(t *testing.T) { assert.Contains(t, refusal(t, c.documents).Reason, c.reason, c.documents) })
	}
}

func TestAMutationThatAutogenGarblesIsKeptForPods(t *testing.T) {
	spec := onPods("CREATE") + ", mutations: [" + applying("Object{metadata: Object.metadata{labels: {'a': 'b'}}}") + "]"
	p := importtest.Convert(t, kyverno("MutatingPolicy", spec), cel.Source)[0]
	require.Equal(t, convert.Partly, p.Outcome())
	assert.Contains(t, string(p.Text), "kinds: [Pod]")
	assert.Equal(t, "autogen", p.Rules[1].Name)
}

func TestTheDefaultsOfAnExportChangeNothing(t *testing.T) {
	spec := on("/v1/configmaps", "CREATE") + ", mutations: [" + applying("Object{metadata: Object.metadata{labels: {'a': 'b'}}}") + "]"
	const defaults = ", targetMatchConstraints: {}, evaluation: {admission: {enabled: true}, mutateExisting: {enabled: false}, skipBackgroundRequests: true, useServerSideApply: false}"
	assert.Equal(t, converted(t, kyverno("MutatingPolicy", spec)), converted(t, kyverno("MutatingPolicy", spec+defaults)))
}

func TestWhatOnlySomeUsersMayWriteIsNoOldViolation(t *testing.T) {
	const locked = `{apiVersion: v1, kind: ConfigMap, metadata: {name: locked}, data: {a: %s}}`
	policy := kyverno("ValidatingPolicy", on("/v1/configmaps", "CREATE, UPDATE")+", validationActions: [Deny], "+validating("object.metadata.name != 'locked'"))
	for spared, refused := range map[string]bool{"request.userInfo.username == 'owner'": true, "object.metadata.namespace == 'lab'": false} {
		exception := kyverno("PolicyException", fmt.Sprintf("policyRefs: [{name: p, kind: ValidatingPolicy}], matchConditions: [{name: a, expression: %q}]", spared))
		cluster := importtest.Install(t, converted(t, policy+exception), "")
		assert.Equal(t, refused, cluster.Update(fmt.Sprintf(locked, "b"), fmt.Sprintf(locked, "c")).Denied(), spared)
	}
}
