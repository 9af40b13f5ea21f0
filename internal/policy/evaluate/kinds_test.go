package evaluate_test

import "testing"

func TestValuesInBuiltInKindsHaveTheirFieldsTypes(t *testing.T) {
	on := func(kind, rest string) string { return "{name: r, match: {kinds: [" + kind + "]}, " + rest + "}" }
	const claim = `{spec: {resources: {requests: {storage: 1024Mi}}}}`
	runAll(t, map[string]scenario{
		"a claim's size is a quantity": {
			rules: on("PersistentVolumeClaim", `require: [{path: spec.resources.requests.storage, oneOf: [1Gi, 2Gi]}]`), to: "PersistentVolumeClaim", object: claim,
		},
		"so another spelling is no way round": {
			rules: on("ResourceQuota", `require: [{path: 'spec.hard["limits.cpu"]', noneOf: [1]}]`), to: "ResourceQuota", object: `{spec: {hard: {limits.cpu: 1000m}}}`,
			findings: lines(`deny r: spec.hard["limits.cpu"]: is "1000m", but must not be 1`),
		},
		"nor is it a change": {
			rules: on("PersistentVolumeClaim", `require: [{path: spec.resources, immutable: true}]`), to: "PersistentVolumeClaim",
			old: `{spec: {resources: {requests: {storage: 1Gi}}}}`, object: claim,
		},
		"a custom kind's text stays text": {
			rules: onWidget(`require: [{path: spec.resources.requests.storage, equals: 1Gi}]`), to: widget, object: claim,
			findings: lines(`deny r: spec.resources.requests.storage: is "1024Mi", but must be 1Gi`),
		},
		"a port that has gained its defaults is not added again": {
			rules: on("Service", `append: [{path: spec.ports, value: {name: metrics, port: 9102}}]`), to: "Service",
			object: `{spec: {ports: [{name: metrics, port: 9102, protocol: TCP, targetPort: 9102}]}}`,
		},
		"a Service's port may have a longer name than a container's": {
			rules: on("Service", `set: [{path: "spec.ports[0].name", value: "${{ metadata.name }}"}]`), to: "Service",
			object: `{metadata: {name: a-name-of-over-fifteen}, spec: {ports: [{port: 80}]}}`,
			want:   `{metadata: {name: a-name-of-over-fifteen}, spec: {ports: [{port: 80, name: a-name-of-over-fifteen}]}}`,
		},
		"a value from the request must fit": {
			rules: on("PersistentVolumeClaim", `set: [{path: spec.resources.requests.storage, value: "${{ metadata.name }}"}]`), to: "PersistentVolumeClaim",
			object:   `{metadata: {name: lots}}`,
			findings: lines(`deny r: metadata.name: is "lots", but must give a quantity, such as 500m or 1.5Gi, since the rule writes it to requests.storage`),
		},
		"a constant is written as it is spelled, and so is one for a newer cluster": {
			rules: on("ResourceQuota", `set: [{path: spec.hard.pods, value: 10}, {path: spec.scopes, value: []}, {path: spec.scopeSelector, value: {newer: 1}}]`), to: "ResourceQuota",
			object: `{}`, want: `{spec: {hard: {pods: 10}, scopes: [], scopeSelector: {newer: 1}}}`,
		},
	})
}

func TestTheOrderOfKindsDoesNotChangeAVerdict(t *testing.T) {
	const images = `require: [{path: "spec.template.spec.containers[*].image", notLike: ["docker.io/*"]}]`
	for _, kinds := range []string{"Deployment", "Deployment, Pod", "Pod, Deployment"} {
		t.Run(kinds, scenario{
			rules: "{name: r, match: {kinds: [" + kinds + "]}, " + images + "}", to: "Deployment", object: workload(withImage("nginx")),
			findings: lines(`deny r: spec.template.spec.containers[name=a].image: is "nginx", but must not be like "docker.io/*"`),
		}.run)
	}
}
