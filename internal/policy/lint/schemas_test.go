package lint_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPathsAndValuesAreHeldToTheFieldsOfBuiltInKinds(t *testing.T) {
	on := func(kinds, rest string) string { return "match: {kinds: [" + kinds + "]}, " + rest }
	present := func(kinds, path string) string { return on(kinds, `require: [{path: '`+path+`', present: true}]`) }
	looking := func(lookup, path string) string { return "lookup: {o: {" + lookup + "}}, " + present("Service", path) }
	for _, c := range [][2]string{
		{present("PodDisruptionBudget", "spec.maxUnavailible"), `spec.maxUnavailible finds nothing, since there is no field "maxUnavailible": did you mean "maxUnavailable"?`},
		{on("Role", `require: [{path: "rules[*].verbs", noneOf: ["*"]}]`), "rules[*].verbs is a list, which is never one of these: put [*] after it to test its items"},
		{on("Role, ClusterRole", `require: [{path: "rules[*].verbs", noneOf: ["*"]}]`), "rules[*].verbs is a list"},
		{present("Ingress", "spec.rules.host"), "put [*] after the list, before .host"},
		{present("Service", "spec.ports[naem=http].port"), `did you mean "name"?`},
		{present("Service", "spec.externalIPs[name=a]"), `each item is text and has no field "name"`},
		{present("Service", "spec.type.name"), "the field before .name is text: end the path there"},
		{present("Secret", "data.tls.crt"), "put a name that has dots in brackets"},
		{present("Service", "$old.spec.clusterIp"), `did you mean "clusterIP"?`},
		{"each: spec.rules, " + present("Ingress", "$item.hots"), `did you mean "host"?`},
		{on("Deployment", `require: [{path: spec.replicas, max: "${{ spec.revisionHistoryLimt }}"}], action: warn`), `did you mean "revisionHistoryLimit"?`},

		{on("Service", "require: [{path: spec.type, contains: NodePort}]"), "spec.type is text, so contains cannot tell one value from another: compare it with one value"},
		{on("Service", "require: [{path: spec.type, equals: [NodePort]}]"), "spec.type is text, so equals cannot tell"},
		{on("Service", "require: [{path: spec.selector, notLike: [a]}]"), `spec.selector is an object, so notLike cannot tell one value from another: name a member`},
		{on("Service", `require: [{path: "spec.ports[*]", noneOf: [80]}]`), "so noneOf cannot tell one value from another: test one of its fields"},
		{on("Service", "require: [{path: spec.externalIPs, equals: a}]"), "so equals cannot tell one value from another: put [*] after it"},
		{on("Service", "require: [{path: spec.publishNotReadyAddresses, max: 1}]"), "so max cannot tell"},
		{on("Service", `require: [{path: spec.selector, equals: "${{ metadata.labels }}", selects: {a: b}}, {path: spec.externalIPs, equals: []}]`), ""},

		// A subresource may carry another kind, and a version other fields.
		{present("Deployment/scale", "spec.paused"), `there is no field "paused"`},
		{present("a.io/v1/Widget/scale", "spec.replica"), `did you mean "replicas"?`},
		{present("Deployment/status", "status.readyReplicas"), ""},
		{present("Pod/exec, Pod/attach", "command"), ""},
		{present("Pod/exec, Pod/attach", "comand"), `did you mean "command"?`},
		{present("HorizontalPodAutoscaler", "spec.targetCPUUtilizationPercentage"), "there is no field"},
		{present("autoscaling/v1/HorizontalPodAutoscaler", "spec.targetCPUUtilizationPercentage"), ""},
		{present("extensions/v1beta1/Ingress", "spec.backend"), ""},
		{present("apps.example.com/v1/Deployment", "spec.size"), ""},

		// One kind that has the field is enough, but each kind must have something.
		{present("Service, a.io/v1/Widget", "spec.size"), "a Service has no spec.size: take it out of match.kinds"},
		{present("Deployment, CronJob", "spec.template.spec.hostname"), "a CronJob has no spec.template.spec.hostname: start the path at $pod or $container"},
		{present("Deployment, Pod", "spec.template.spec.hostname"), "a Pod has no spec.template.spec.hostname: start the path at $pod or $container"},
		{present("Pod, Deployment", "spec.template.spec.hostname"), "a Pod has no spec.template.spec.hostname: start the path at $pod or $container"},
		{present("Deployment, Pod", "spec.template.spec.hostnam"), `did you mean "hostname"?`},
		{on("Pod, Deployment", `require: [{path: "spec.template.spec.containers[*].image", like: [a]}]`), "leaves out init and ephemeral containers"},
		{`require: [{not: {some: $pod.spec.containers, where: [{path: $it.image, like: [a]}]}}]`, "$pod.spec.containers[*].image leaves out init and ephemeral containers"},
		{`require: [{some: $pod.spec.containers, where: [{path: $it.image, like: [a]}]}]`, ""},
		{present("ConfigMap, StatefulSet", "spec.updateStrategy.typo"), `there is no field "typo"`},
		{on("Ingress, Service", "require: [{anyOf: [{path: spec.tls, present: true}, {path: spec.type, equals: ClusterIP}]}]"), ""},
		{"match: {where: [{path: spec.nodeSelectr, present: true}]}, requireImages: {digest: true}", `did you mean "nodeSelector"?`},

		{present("Service", "$namespace.spec.labels"), `there is no field "labels"`},
		{present("Service", "$namespace.metadata.lables.a"), `did you mean "labels"?`},
		{present("Service", "$request.userinfo.username"), `did you mean "userInfo"?`},
		{present("Service", "$request.options.anything"), ""},
		{looking("kind: ConfigMap, name: a", "$lookup.o.date.a"), `did you mean "data"?`},
		{looking("kind: Ingress", "$lookup.o[*].spec.rule"), `did you mean "rules"?`},
		{looking("kind: Ingress, where: [{path: spec.ingressClasName, equals: a}]", "$lookup.o"), `did you mean "ingressClassName"?`},
		{looking("kind: a.io/v1/Widget, where: [{path: spec.size, equals: a}]", "$lookup.o[0].metadata.naem"), `did you mean "name"?`},

		{on("Deployment", "set: [{path: spec.strategy, value: {typ: Recreate}}]"), `unknown key "typ" in value: did you mean "type"?`},
		{present("ResourceClaim", "spec.devises"), `did you mean "devices"?`},
		{on("Service", "append: [{path: spec.selector, value: {a: b}}]"), "spec.selector is an object, so nothing can be appended to it"},
		{on("Service", "append: [{path: spec.ports, value: {name: a, port: 80, targetPort: http}}]"), ""},
	} {
		rules, report := linted(t, c[0])
		assert.Len(t, rules, 1, "%s must load: %s", c[0], report.Errors)
		if c[1] == "" {
			assert.Empty(t, report.Warnings, c[0])
		} else {
			assert.Contains(t, strings.Join(report.Warnings, "\n"), c[1], c[0])
		}
	}
}
