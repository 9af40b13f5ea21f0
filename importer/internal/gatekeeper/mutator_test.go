package gatekeeper

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/importtest"
)

// A mutation is a mutator for Pods, and what it makes of one. The Pods are written as in testdata/constraints.yaml.
type mutation struct{ kind, spec, before, after string }

func (m mutation) source(t *testing.T) string {
	spec := decoded(t, "{"+m.spec+"}")
	if m.kind != "AssignMetadata" {
		spec["applyTo"] = []object{{"groups": []string{""}, "versions": []string{"v1"}, "kinds": []string{"Pod"}, "operations": []string{"CREATE"}}}
	}
	return documents(t, object{"apiVersion": mutatorGroup + "/v1", "kind": m.kind, "spec": spec})
}

func mutations() []mutation {
	const (
		variable = "location: 'spec.containers[name: *].env[name: A].value', "
		image    = "location: 'spec.containers[name: *].image', "
		args     = "location: 'spec.containers[name: *].args', "
		pods     = "match: {scope: Namespaced}, "
	)
	tested := func(path, condition string) string {
		return "parameters: {assign: {value: new}, pathTests: [{subPath: 'spec.containers[name: *]" + path + "', condition: " + condition + "}]}"
	}
	return []mutation{
		{"Assign", "location: spec.hostname, parameters: {assign: {value: '${{ a }}'}}", "{spec: {hostname: a}}", "{spec: {hostname: '${{ a }}'}}"},
		{"Assign", `location: 'spec.nodeSelector."a.b/c"', parameters: {assign: {fromMetadata: {field: name}}}`, "{}", "{spec: {nodeSelector: {a.b/c: x}}}"},
		{"Assign", variable + "parameters: {assign: {value: new}}", "{spec: {initContainers: [{name: i}]}}", "{container: {env: [{name: A, value: new}]}, spec: {initContainers: [{name: i}]}}"},
		{"Assign", variable + "parameters: {assign: {value: new}}", "{container: {env: [{name: A, value: old}]}}", "{container: {env: [{name: A, value: new}]}}"},
		{"Assign", variable + tested(".env[name: A]", "MustExist"), "{}", "{}"},
		{"Assign", variable + tested(".env[name: A]", "MustNotExist"), "{container: {env: [{name: A}]}}", "{container: {env: [{name: A}]}}"},
		{"Assign", variable + tested(".env[name: A].value", "MustNotExist"), "{container: {env: [{name: A}]}}", "{container: {env: [{name: A, value: new}]}}"},
		{"Assign", variable + tested(".env", "MustNotExist"), "{container: {env: [{name: B}]}}", "{container: {env: [{name: B}]}}"},
		{"Assign", "location: 'spec.containers[name: app].ports[containerPort: 80]', parameters: {assign: {value: {containerPort: 80, name: web}}, pathTests: [{subPath: 'spec.containers[name: app]', condition: MustExist}]}",
			"{container: {ports: [{containerPort: 80, hostPort: 1}]}}", "{container: {ports: [{containerPort: 80, name: web}]}}"},
		{"AssignMetadata", pods + "location: metadata.labels.a, parameters: {assign: {value: new}}", "{}", "{metadata: {labels: {a: new}}}"},
		{"AssignMetadata", pods + "location: metadata.labels.a, parameters: {assign: {value: new}}", "{metadata: {labels: {a: old}}}", "{metadata: {labels: {a: old}}}"},
		{"AssignMetadata", "match: {scope: Namespaced, labelSelector: {matchLabels: {b: c}}}, location: metadata.labels.a, parameters: {assign: {value: new}}", "{}", "{}"},
		{"ModifySet", args + "parameters: {values: {fromList: [b, c]}}", "{container: {args: [a, b]}}", "{container: {args: [a, b, c]}}"},
		{"ModifySet", args + "parameters: {operation: prune, values: {fromList: [b, c]}}", "{container: {args: [b, a, b]}}", "{container: {args: [a]}}"},
		{"AssignImage", image + "parameters: {assignDomain: example.com}", "{container: {image: 'a/b:1'}}", "{container: {image: 'example.com/a/b:1'}}"},
		{"AssignImage", image + "parameters: {assignPath: c, assignTag: ':2'}", "{container: {image: 'host:1/a/b@sha256:00'}}", "{container: {image: 'host:1/c:2'}}"},
	}
}

func TestMutators(t *testing.T) {
	for _, m := range mutations() {
		text := importtest.Text(t, importtest.Convert(t, m.source(t), Source))
		pod := func(short string) object { return decoded(t, documents(t, decoded(t, short))) }
		before, err := json.Marshal(pod(m.before))
		require.NoError(t, err)
		want := pod(m.after)
		want["metadata"].(object)["namespace"] = "default"
		assert.Equal(t, want, decoded(t, importtest.Install(t, text, "").Mutate(string(before))), "%s\n%s", m.spec, text)
	}
}
