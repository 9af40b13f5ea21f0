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
			rules: on("ResourceQuota", `set: [{path: spec.hard.pods, value: 10}, {path: spec.scopeSelector, value: {newer: 1}}]`), to: "ResourceQuota",
			object: `{}`, want: `{spec: {hard: {pods: 10}, scopeSelector: {newer: 1}}}`,
		},
	})
}

func TestOtherKindsInARuleDoNotChangeWhatItDoesOnOne(t *testing.T) {
	const (
		rollout    = "a.io/v1/Rollout"
		inTemplate = "spec.template.spec.containers[*]"
		inCronJob  = "spec.jobTemplate." + inTemplate
		isFromHub  = `[name=a].image: is "nginx", but must not be like "docker.io/*"`
	)
	notFromHub := func(containers string) string {
		return `require: [{path: "` + containers + `.image", notLike: ["docker.io/*"]}]`
	}
	nginx, zero := withImage("nginx"), withResources(`{limits: {memory: "0"}}`)
	for name, c := range map[string]scenario{
		"a Pod's image":      {to: "Pod", rules: notFromHub("spec.containers[*]"), object: nginx, findings: lines("deny r: spec.containers" + isFromHub)},
		"a template's image": {to: "Deployment", rules: notFromHub(inTemplate), object: workload(nginx), findings: lines("deny r: spec.template.spec.containers" + isFromHub)},
		"a CronJob's image": {
			to: "CronJob", rules: notFromHub(inCronJob), object: "{spec: {jobTemplate: " + workload(nginx) + "}}",
			findings: lines("deny r: spec.jobTemplate.spec.template.spec.containers" + isFromHub),
		},
		"a custom workload's image": {to: rollout, rules: notFromHub(inTemplate), object: workload(nginx), findings: lines("deny r: spec.template.spec.containers" + isFromHub)},
		"an item's image": {
			to: "Deployment", rules: `each: "` + inTemplate + `", ` + notFromHub("$item"), object: workload(nginx),
			findings: lines("deny r: spec.template.spec.containers" + isFromHub),
		},
		"an image in an exception": {
			to: "Deployment", object: workload(nginx),
			rules: `deny: x, except: [{where: [{path: "` + inTemplate + `.image", like: ["docker.io/library/*"]}]}]`,
		},
		"text that only looks like an image": {to: widget, rules: notFromHub(inTemplate), object: workload(nginx)},
		"a limit of zero": {
			to: "Deployment", rules: `require: [{path: "` + inTemplate + `.resources.limits.memory", max: 1Gi}]`, object: workload(zero),
			findings: lines("deny r: spec.template.spec.containers[name=a].resources.limits.memory: is 0, which means no limit, but must be at most 1Gi"),
		},
		"a quantity": {
			to: "ResourceQuota", rules: `require: [{path: spec.hard.cpu, noneOf: [1]}]`, object: `{spec: {hard: {cpu: 1000m}}}`,
			findings: lines(`deny r: spec.hard.cpu: is "1000m", but must not be 1`),
		},
		"a quantity that stays the same": {
			to: "ResourceQuota", rules: `require: [{path: spec.hard, immutable: true}]`, old: `{spec: {hard: {cpu: "1"}}}`, object: `{spec: {hard: {cpu: 1000m}}}`,
		},
		"a number that is written as text": {
			to: "Deployment", rules: `set: [{path: spec.template.metadata.labels.tier, value: 1}]`, object: workload(nginx),
			want: workload(`{metadata: {labels: {tier: "1"}}, spec: {containers: [{name: a, image: nginx}]}}`),
		},
		"a variable that another refers to": {
			to: "Deployment", rules: `append: [{path: "` + inTemplate + `.env", value: {name: A, value: a}, key: name}]`,
			object: workload(pod(`{name: a, env: [{name: B, value: $(A)}]}`)),
			want:   workload(pod(`{name: a, env: [{name: A, value: a}, {name: B, value: $(A)}]}`)),
		},
	} {
		lists := []string{c.to, `"*"`}
		for _, other := range []string{"Pod", "Deployment", "CronJob", "Service", widget, rollout} {
			if other != c.to {
				lists = append(lists, c.to+", "+other, other+", "+c.to)
			}
		}
		for _, kinds := range lists {
			c.policy = "workloads: {" + rollout + ": spec.template}\nrules: [{name: r, match: {kinds: [" + kinds + "]}, " + c.rules + "}]"
			t.Run(name+" in "+kinds, c.run)
		}
	}
}

func TestARuleOnSeveralKindsWritesAQuantityAsARuleOnOneDoes(t *testing.T) {
	for _, kinds := range []string{"Deployment", "Deployment, Pod", "Deployment, CronJob", `"*"`} {
		t.Run(kinds, scenario{
			rules: `{name: r, match: {kinds: [` + kinds + `]}, set: [{path: "spec.template.spec.containers[*].resources.limits.cpu", value: 1}]}`,
			to:    "Deployment", object: workload(withResources(`{}`)), want: workload(withResources(`{limits: {cpu: "1"}}`)),
		}.run)
	}
}

func TestAPathFromTheObjectReachesAnImageInARuleWithNoKinds(t *testing.T) {
	scenario{
		rules:  `{name: r, match: {where: [{path: "spec.containers[*].image", like: ["docker.io/*"]}]}, require: [{path: $pod.spec.hostname, present: true}]}`,
		object: withImage("nginx"), findings: lines("deny r: spec.hostname: is not set, but must be set"),
	}.run(t)
}

func TestAnImageInALookedUpObjectIsAnImage(t *testing.T) {
	options := cluster(t, `[{kind: Deployment, metadata: {namespace: shop, name: web}, spec: {template: `+withImage("nginx")+`}}]`)
	on := func(lookup, condition string) scenario {
		return scenario{
			rules: `{name: r, match: {kinds: [Service], where: [` + condition + `]}, lookup: {web: {kind: Deployment, ` + lookup + `}}, deny: x}`,
			to:    "Service", object: `{}`, options: options, findings: lines("deny r: x"),
		}
	}
	runAll(t, map[string]scenario{
		"by its path": on("name: web", `{path: "$lookup.web.spec.template.spec.containers[*].image", like: ["docker.io/*"]}`),
		"in a where":  on(`where: [{path: "spec.template.spec.containers[*].image", like: ["docker.io/*"]}]`, `{path: $lookup.web, present: true}`),
	})
}

func TestATeamsExceptionHasTheTypesOfEachKind(t *testing.T) {
	object := workload(withResources(`{limits: {cpu: "0", memory: 1024Mi}}`))
	for _, kinds := range lines("Deployment", "Pod, Deployment", `"*"`) {
		for test, findings := range map[string][]string{`cpu", max: 1`: lines("deny r: x"), `memory", equals: 1Gi`: nil} {
			t.Run(kinds+" "+test, scenario{
				policy: "rules: [{name: r, match: {kinds: [" + kinds + "]}, deny: x}]\n---\napiVersion: usher.internal/v1\nkind: Exceptions\nnamespaces: [shop]\n" +
					`except: [{rules: [r], reason: x, where: [{path: "spec.template.spec.containers[*].resources.limits.` + test + "}]}]",
				to: "Deployment", object: object, findings: findings,
			}.run)
		}
	}
}
