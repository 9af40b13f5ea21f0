package kyverno_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/importer/internal/kyverno"
)

func TestRefusals(t *testing.T) {
	const name = "request.object.metadata.name"
	image := func(value string) string {
		return on("Pod", `mutate: {foreach: [{list: request.object.spec.containers, patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", image: "`+value+`"}]}}}]}`)
	}
	for reason, source := range map[string]string{
		"does not generate":               policy(on("Namespace", `generate: {kind: ConfigMap}`)),
		"objects that are stored":         policy(on("Pod", `mutate: {targets: [{kind: Pod}], patchStrategicMerge: {}}`)),
		"custom kind is not known":        policy(on("Mouse", always)),
		"cluster-scoped kinds":            policy(on(`"*"`, always)),
		"function that Usher lacks":       policy(on("Pod", deny("add("+name+", `1`)", "Equals", "1"))),
		"cannot be read as JMESPath":      policy(on("Pod", deny("a..b", "Equals", "1"))),
		"durations":                       policy(on("Pod", deny(name, "GreaterThan", "8h"))),
		"reference in $( )":               policy(on("Pod", `validate: {pattern: {spec: {hostname: "$(./../subdomain)"}}}`)),
		"reads a Secret":                  policy(on("Pod", `context: [{name: s, apiCall: {urlPath: /api/v1/namespaces/a/secrets/b}}], `+always)),
		"by the first item":               policy(on("Pod", `mutate: {patchStrategicMerge: {spec: {containers: [{(name): "*", +(workingDir): /a}]}}}`)),
		"change its own result":           policy(image(`{{ regex_replace_all('^(.*)$', element.image, 'mirror/$1') }}`)),
		"other edits depend on":           policy(on("Pod", `mutate: {patchStrategicMerge: {spec: {+(hostname): a, subdomain: "{{ request.object.spec.hostname || 'b' }}"}}}`)),
		"the rule has too many":           policy(on("lab.example.com/v1/Mouse", `validate: {pattern: `+strings.Repeat(`{(a): b, list: [`, 40)+`{c: d}`+strings.Repeat(`]}`, 40)+`}`)),
		"conditions cannot":               policy(on("Pod", deny("to_lower("+name+")", "Equals", `"1"`))),
		"asks what Usher's":               policy(on("Pod", `mutate: {patchStrategicMerge: {spec: {hostname: "{{ to_upper(request.object.spec.subdomain) }}"}}}`)),
		"annotation that is not text":     policy(on("Pod", `validate: {pattern: {metadata: {=(annotations): {X(debug): null}}}}`)),
		"a strategic merge does":          policy(on("Pod", `mutate: {foreach: [{list: request.object.spec.containers, patchStrategicMerge: {spec: {containers: [{name: a, env: [{(name): A, value: b}]}]}}}]}`)),
		"would not load":                  policy(image(`mirror/{{ element.image }}`)),
		"JSON patch does":                 policy(on("Pod", `mutate: {patchesJson6902: "[{op: remove, path: /spec/volumes/0}]"}`)),
		"an error at one item":            policy(on("Pod", `validate: {foreach: [{list: request.object.spec.containers, `+deny("element.workingDir", "Equals", "a")[len("validate: {"):]+`]}`), "failurePolicy: Ignore"),
		"only a part of a control":        policy(on("Pod", `validate: {podSecurity: {level: baseline, exclude: [{controlName: Sysctls, restrictedField: a, values: [b]}]}}`)),
		"only for background scans":       policy(image("a"), "admission: false"),
		"too many cases":                  policy(on("Pod", `validate: {pattern: {spec: {hostname: "`+strings.Repeat("{{ request.object.spec.subdomain || 'a' }}", 14)+`"}}}`)),
		"an operator that the importer d": policy(on("Pod", always)) + exception("r", `match: {any: [{resources: {kinds: [Pod]}}]}, conditions: {all: [{key: a, operator: DurationLessThan, value: b}]}`),
	} {
		t.Run(reason, func(t *testing.T) {
			for _, p := range importtest.Convert(t, "---\n"+source, kyverno.Source) {
				assert.Equal(t, convert.None, p.Outcome(), p.Object)
				if p.Object.Kind == "ClusterPolicy" && assert.NotNil(t, p.Rules[0].Refusal) {
					assert.Contains(t, p.Rules[0].Refusal.Reason, reason)
				}
			}
		})
	}
}

// TestAnUnknownKeyRefusesTheRule renames each key in turn, but for those that are the policy's data.
func TestAnUnknownKeyRefusesTheRule(t *testing.T) {
	const (
		condition = `{key: "{{ v }}", operator: Equals, value: a, message: m}`
		selector  = `{matchLabels: {a: b}, matchExpressions: [{key: a, operator: In, values: [b]}]}`
		context   = `context: [{name: v, variable: {jmesPath: request.object.spec.hostname, default: a}}, {name: c, configMap: {name: a, namespace: b}},
			{name: l, apiCall: {method: GET, urlPath: /api/v1/nodes/a, jmesPath: metadata.name, default: a}}]`
	)
	samples := []string{
		policy(`match: {any: [{resources: {kinds: [Pod], names: [a], namespaces: [b], operations: [CREATE], annotations: {a: b}, selector: `+selector+`, namespaceSelector: `+selector+`}}]},
			exclude: {all: [{subjects: [{kind: ServiceAccount, name: a, namespace: b}], roles: ["a:b"], clusterRoles: [c]}]}, `+context+`, preconditions: {any: [`+condition+`]},
			validate: {message: m, failureAction: Enforce, allowExistingViolations: true, failureActionOverrides: [{action: Audit, namespaces: [a]}], foreach: [
				{list: request.object.spec.containers, elementScope: true, preconditions: {all: [`+condition+`]}, pattern: {stdin: true}},
				{list: request.object.spec.containers, foreach: [{list: element.env, deny: {conditions: {all: [`+condition+`]}}}]},
				{list: request.object.spec.containers, anyPattern: [{tty: true}]}]}`,
			`background: true, applyRules: All, admission: true, webhookConfiguration: {failurePolicy: Fail, timeoutSeconds: 5, matchConditions: [{name: a, expression: has(request.name)}]}`),
		policy(on("Pod", `mutate: {foreach: [{list: request.object.spec.containers, order: Descending, patchesJson6902: "[{op: add, path: /spec/hostname, value: a}]"},
			{list: request.object.spec.containers, patchStrategicMerge: {spec: {subdomain: a}}}]}`)),
		policy(on("Pod", `validate: {podSecurity: {level: baseline, version: v1.31, exclude: [{controlName: Capabilities, images: [a]}]}}`)),
	}
	renamed := 0
	for _, sample := range samples {
		converted(t, sample)
		var document yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(sample), &document))
		top := document.Content[0].Content
		for _, key := range keysBelow(top[len(top)-1]) {
			key.Value += "Unknown"
			text, err := yaml.Marshal(&document)
			require.NoError(t, err)
			assert.Equal(t, convert.None, importtest.Convert(t, "---\n"+string(text), kyverno.Source)[0].Outcome(), "%s, in line %d", key.Value, key.Line)
			key.Value, renamed = strings.TrimSuffix(key.Value, "Unknown"), renamed+1
		}
	}
	assert.Greater(t, renamed, 100)
}

func keysBelow(node *yaml.Node) (keys []*yaml.Node) {
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			keys = append(keys, keysBelow(child)...)
		case i%2 == 0:
			keys = append(keys, child)
		case !slices.Contains([]string{"pattern", "anyPattern", "patchStrategicMerge", "matchLabels", "annotations"}, node.Content[i-1].Value):
			keys = append(keys, keysBelow(child)...)
		}
	}
	return keys
}
