package evaluate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
)

func TestAFixedFieldOnlyReturnsToItsStoredValue(t *testing.T) {
	claim := func(class, labels string) string {
		return `{metadata: {labels: {` + labels + `}}, spec: {` + class + `}}`
	}
	const gp2, gp3, gp4 = "storageClassName: gp2", "storageClassName: gp3", "storageClassName: gp4"
	update := func(operations, verb, old, object, want string) scenario {
		return scenario{
			rules: `{name: r, match: {kinds: [PersistentVolumeClaim], operations: [` + operations + `]}, ` + verb + `: [{path: spec.storageClassName, value: gp3}, {path: metadata.labels.a, value: b}]}`,
			to:    "PersistentVolumeClaim", old: old, object: object, want: want,
		}
	}
	const both = "CREATE, UPDATE"
	runAll(t, map[string]scenario{
		"a second apply":                    update(both, "set", claim(gp3, ""), claim(gp2, ""), claim(gp3, "a: b")),
		"after the rule's value changed":    update(both, "set", claim(gp4, ""), claim(gp2, ""), claim(gp4, "a: b")),
		"after a default changed":           update(both, "default", claim(gp4, ""), claim("", ""), claim(gp4, "a: b")),
		"an older object":                   update(both, "set", claim(gp2, ""), claim(gp2, ""), claim(gp2, "a: b")),
		"the first setting":                 update(both, "set", claim("", ""), claim(gp2, ""), claim(gp3, "a: b")),
		"a real change is not hidden":       update(both, "default", claim(gp3, ""), claim(gp2, ""), claim(gp2, "a: b")),
		"a rule for CREATE only restores":   update("CREATE", "set", claim(gp3, ""), claim(gp2, ""), claim(gp3, "")),
		"and leaves a first setting alone":  update("CREATE", "set", claim("", ""), claim(gp2, ""), ""),
		"and an update of any other field":  update("CREATE", "set", claim(gp2, ""), claim(gp2, "c: d"), ""),
		"and a real change under a default": update("CREATE", "default", claim(gp3, ""), claim(gp2, ""), ""),
	})
}

func TestARuleForCreateIsCalledOnlyWhenItsFixedFieldDiffers(t *testing.T) {
	entries := func(rules string) []dispatch.Entry {
		set, _ := scenario{rules: rules}.compile(t)
		return set.Webhooks[0].Entries(dispatch.Mutate)
	}
	const rule = `{name: r, match: {kinds: [CREATE PersistentVolumeClaim]}, set: [{path: spec.storageClassName, value: a}]}`
	derived := entries(rule)
	require.Len(t, derived, 2)
	require.Len(t, derived[1].Conditions, 1)
	for object, called := range map[string]bool{`{spec: {storageClassName: b}}`: true, `{spec: {storageClassName: a, volumeName: bound}}`: false} {
		c := scenario{to: "PersistentVolumeClaim", old: `{spec: {storageClassName: a}}`}
		assert.Equal(t, called, derived[1].Conditions[0].Holds(c.request(t, toJSON(t, object))), object)
	}
	for _, other := range []string{"PersistentVolumeClaim", `"*"`} {
		assert.Len(t, entries(rule+`, {name: s, match: {kinds: [`+other+`]}, set: [{path: data.a, value: b}]}`), 1, "no update is sent twice")
	}
	assert.Len(t, entries(strings.Replace(rule, "spec.storageClassName", "metadata.labels.a", 1)), 1)
	assert.Len(t, entries(`{name: r, match: {operations: [CREATE]}, rewriteImages: [{from: docker.io, to: a.io/b}]}`), 1, "a Pod's image is not fixed")
}

func TestAClaimGrowsOnlyAsItsUserAsks(t *testing.T) {
	claim := func(size string) string {
		return `{spec: {resources: {requests: {storage: ` + size + `}}}, status: {phase: Bound}}`
	}
	update := func(operations, old, object, want string) scenario {
		c := scenario{
			rules: `{name: r, match: {kinds: [PersistentVolumeClaim], operations: [` + operations + `]}, set: [{path: spec.resources.requests.storage, value: 10Gi}]}`,
			to:    "PersistentVolumeClaim", old: claim(old), object: claim(object),
		}
		if want != "" {
			c.want = claim(want)
		}
		return c
	}
	runAll(t, map[string]scenario{
		"an older claim":                 update("UPDATE", "1Gi", "1Gi", ""),
		"an expansion":                   update("UPDATE", "1Gi", "2Gi", "10Gi"),
		"a second apply":                 update("CREATE", "10Gi", "1Gi", "10Gi"),
		"an expansion is not taken back": update("CREATE", "10Gi", "20Gi", ""),
	})
}

func TestAJobAppliesAgainAfterItsRuleHasChanged(t *testing.T) {
	again := func(verb, old, object string, restored bool) scenario {
		c := scenario{rules: `{name: r, match: {kinds: [Job]}, ` + verb + `}`, to: "Job", old: workload(`{spec: {` + old + `}}`), object: workload(`{spec: {` + object + `}}`)}
		if restored {
			c.want = c.old
		}
		return c
	}
	const (
		tolerate = `append: [{path: $pod.spec.tolerations, value: {key: new}}]`
		mirror   = `rewriteImages: [{from: docker.io, to: new.example.com/hub}]`
		mirrored = `containers: [{name: a, image: "old.example.com/library/redis:7"}]`
	)
	runAll(t, map[string]scenario{
		"append":                      again(tolerate, "tolerations: [{key: own}, {key: old}]", "tolerations: [{key: own}]", true),
		"set":                         again(`set: [{path: $pod.spec.hostname, value: new}]`, "hostname: old", "hostname: own", true),
		"set of a list":               again(`set: [{path: $pod.spec.tolerations, value: [{key: new}]}]`, "tolerations: [{key: old}]", "tolerations: [{key: own}]", true),
		"rewriteImages":               again(mirror, mirrored, `containers: [{name: a, image: "redis:7"}]`, true),
		"another image is not hidden": again(mirror, mirrored, `containers: [{name: a, image: "redis:8"}]`, false),
		"nor another source": again(`rewriteImages: [{from: docker.io, to: m.example.com/hub}, {from: quay.io, to: m.example.com/quay}]`,
			`containers: [{name: a, image: m.example.com/quay/team/app}]`, `containers: [{name: a, image: team/app}]`, false),
		"nor a variable that is taken out": again(`append: [{path: $container.env, key: name, value: {name: NEW}}]`,
			"containers: [{name: a, env: [{name: A}, {name: DRY_RUN}]}]", "containers: [{name: a, env: [{name: A}]}]", false),
		"nor is an item taken out": again(tolerate, "tolerations: [{key: own}, {key: new}]", "tolerations: [{key: new}]", false),
	})
}

func TestNoRestoreLosesAUsersChangeOrLetsItPastAMutation(t *testing.T) {
	const (
		brief   = `each: $pod.spec.tolerations, set: [{path: $item.tolerationSeconds, value: 60}]`
		cheap   = `where: [{path: $pod.spec.nodeSelector.pool, equals: gpu}]}, set: [{path: $pod.spec.nodeSelector.pool, value: cheap}]`
		gated   = `schedulingGates: [{name: g}]`
		failing = `{spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: A}]}, {action: Ignore, onExitCodes: {values: [3]}}]}}}`
		bound   = `, status: {phase: Bound}}`
		onJobs  = "match: {kinds: [Job]}, "
	)
	update := func(to, rule, old, object, want string) scenario {
		return scenario{rules: "{name: r, " + rule + "}", to: to, old: old, object: object, want: want}
	}
	tolerating := func(items string) string { return `{spec: {tolerations: [` + items + `]}}` }
	sized := func(size string) string { return `{spec: {resources: {requests: {storage: ` + size + `}}}` + bound }
	suspended := func(spec string) string { return `{spec: {suspend: true, template: {spec: {` + spec + `}}}}` }
	runAll(t, map[string]scenario{
		"a set that goes by the field": update("RoleBinding", `match: {kinds: [RoleBinding], where: [{path: roleRef.name, equals: view}]}, set: [{path: roleRef.name, value: our-view}]`,
			`{roleRef: {name: admin}}`, `{roleRef: {name: view}}`, ""),
		"a set that copies from the object": update("ConfigMap", `match: {kinds: [ConfigMap]}, set: [{path: data.env, value: "${{ metadata.labels.env }}"}]`,
			`{metadata: {labels: {env: dev}}, immutable: true, data: {env: dev}}`, `{metadata: {labels: {env: prod}}, immutable: true, data: {env: mine}}`, ""),
		"a Pod's new toleration":                      update("Pod", brief, tolerating("{key: a}"), tolerating("{key: a}, {key: b}"), tolerating("{key: a}, {key: b, tolerationSeconds: 60}")),
		"an edited item that resembles its neighbour": update("Job", onJobs+`remove: ["spec.podFailurePolicy.rules[*].onExitCodes"]`, failing, failing, ""),
		"a Job's other tolerations": update("Job", onJobs+brief, workload(tolerating("{key: a, tolerationSeconds: 60}")), workload(tolerating("{key: b}")),
			workload(tolerating("{key: b, tolerationSeconds: 60}"))),
		"a limit that later releases let change": update("StatefulSet", `match: {kinds: [CREATE StatefulSet]}, set: [{path: spec.revisionHistoryLimit, value: 3}]`,
			`{spec: {revisionHistoryLimit: 3}}`, `{spec: {revisionHistoryLimit: 20}}`, ""),
		"an image, under a rule for CREATE": update("Pod", `match: {operations: [CREATE]}, set: [{path: $container.image, value: b}, {path: $container.workingDir, value: /b}]`,
			pod("{name: a, image: b, workingDir: /b}"), pod("{name: a, image: c, workingDir: /a}"), pod("{name: a, image: c, workingDir: /b}")),
		"a claim that is capped below its size": update("PersistentVolumeClaim",
			`match: {kinds: [PersistentVolumeClaim], where: [{path: spec.resources.requests.storage, above: 20Gi}]}, set: [{path: spec.resources.requests.storage, value: 20Gi}]`,
			sized("30Gi"), sized("900Gi"), sized("30Gi")),
		"a suspended Job": update("Job", "match: {kinds: [Job], "+cheap, suspended("hostname: a"), suspended("hostname: a, nodeSelector: {pool: gpu}"), suspended("hostname: a, nodeSelector: {pool: cheap}")),
		"a gated Pod":     update("Pod", "match: {"+cheap, `{spec: {`+gated+`}}`, `{spec: {nodeSelector: {pool: gpu}, `+gated+`}}`, `{spec: {nodeSelector: {pool: cheap}, `+gated+`}}`),
		"a class that comes with its type": update("Service", `match: {kinds: [Service]}, set: [{path: spec.loadBalancerClass, value: a}, {path: spec.type, value: LoadBalancer}]`,
			`{spec: {type: ClusterIP}}`, `{spec: {type: ClusterIP}}`, `{spec: {type: LoadBalancer, loadBalancerClass: a}}`),
	})
}

func TestASetHidesNoChangeToAnotherRulesField(t *testing.T) {
	with := func(drop, directory string) string {
		return pod(`{name: a, workingDir: ` + directory + `, securityContext: {capabilities: {drop: [` + drop + `]}}}`)
	}
	scenario{
		rules: `{name: a, append: [{path: $container.securityContext.capabilities.drop, value: ALL}]}, {name: b, set: [{path: $container.workingDir, value: /set}]}`,
		old:   with("NET_RAW, ALL", "/set"), object: with("CHOWN", "/own"), want: with("CHOWN, ALL", "/set"),
	}.run(t)
}

func TestAnApplyThatOnlyUndoesMutationsStartsNoRollout(t *testing.T) {
	const (
		onWorkloads = "match: {kinds: [Deployment]}"
		older       = `{name: spot, ` + onWorkloads + `, append: [{path: $pod.spec.tolerations, value: {key: spot}}]},
			{name: mirror, ` + onWorkloads + `, rewriteImages: [{from: docker.io, to: m.example.com/hub}]},
			{name: quiet, ` + onWorkloads + `, remove: [$pod.spec.subdomain]}`
		newer = `{name: team, ` + onWorkloads + `, default: [{path: $pod.metadata.labels.team, value: a}, {path: $pod.spec.hostname, value: a}]}`
	)
	template := func(metadata, fields, tolerations, image string) string {
		return workload(`{metadata: {` + metadata + `}, spec: {` + fields + ` tolerations: [` + tolerations + `], containers: [{name: a, image: "` + image + `"}]}}`)
	}
	const own, both, mirrored = "{key: own}", "{key: own}, {key: spot}", "m.example.com/hub/library/redis:"
	stored := template("", "", both, mirrored+"7")
	rolled := func(tolerations, tag string) string {
		return template("labels: {team: a}", "hostname: a,", tolerations, mirrored+tag)
	}
	for name, policy := range map[string]string{
		"one policy":             "rules: [" + older + ", " + newer + "]",
		"the newer one is first": "name: a\nrules: [" + newer + "]\n---\n" + header + "name: b\nrules: [" + older + "]",
	} {
		for change, c := range map[string]scenario{
			"none":                  {object: template("", "subdomain: x,", own, "redis:7"), want: stored},
			"an image":              {object: template("", "", own, "redis:8"), want: rolled(both, "8")},
			"an item is taken out":  {object: template("", "", "", "redis:7"), want: rolled("{key: spot}", "7")},
			"an item is added":      {object: template("", "", own+", {key: more}", "redis:7"), want: rolled(own+", {key: more}, {key: spot}", "7")},
			"the default is copied": {object: template("", "hostname: a,", own, "redis:7"), want: rolled(both, "7")},
		} {
			c.policy, c.to, c.old = policy, "Deployment", stored
			t.Run(name+", "+change, c.run)
		}
	}
	t.Run("a rule takes out what asked for its edit", scenario{
		rules: `{name: a, match: {kinds: [Deployment], annotations: {host: "*"}}, set: [{path: $pod.spec.hostname, value: a}]},
			{name: b, ` + onWorkloads + `, remove: [$pod.metadata.annotations]}`,
		to: "Deployment", old: stored, object: template("annotations: {host: x}", "", both, mirrored+"7"), want: template("", "hostname: a,", both, mirrored+"7"),
	}.run)
}

func TestAnObjectThatIsBeingDeletedIsMutatedOnlyWhereAnUpdateChangesIt(t *testing.T) {
	ingress := func(metadata, class string) string {
		return `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", ` + metadata + `}, spec: {ingressClassName: ` + class + `}}`
	}
	update := func(object, want string) scenario {
		return scenario{
			rules: `{name: r, match: {kinds: [Ingress]}, set: [{path: spec.ingressClassName, value: inner}, {path: metadata.labels.a, value: b}, {path: metadata.finalizers, value: [x, z]}]}`,
			to:    "Ingress", old: ingress("finalizers: [x, z]", "old"), object: object, want: want,
		}
	}
	runAll(t, map[string]scenario{
		"the field":               update(ingress("finalizers: [x, z]", "outer"), ingress("finalizers: [x, z]", "inner")),
		"along with a finalizer":  update(ingress("finalizers: [x]", "outer"), ingress("finalizers: [x]", "inner")),
		"another field":           update(ingress("finalizers: [x, z], annotations: {c: d}", "old"), ""),
		"another key in that map": update(ingress("finalizers: [x, z], labels: {c: d}", "old"), ""),
		"only a finalizer":        update(ingress("", "old"), ""),
	})
}

func TestAProfileAgreesWithItsOlderAnnotation(t *testing.T) {
	const appArmor, seccomp = "container.apparmor.security.beta.kubernetes.io/a", "container.seccomp.security.alpha.kubernetes.io/a"
	with := func(key, spec, container string) string {
		if key != "" {
			key += ": localhost/p"
		}
		return `{metadata: {annotations: {` + key + `}}, spec: {` + spec + ` containers: [{name: a, ` + container + `}]}}`
	}
	under := func(verb, path, key, want string) scenario {
		return scenario{rules: `{name: r, ` + verb + `: [{path: ` + path + `.type, value: RuntimeDefault}]}`, object: with(key, "", ""), want: want}
	}
	const ofContainer, ofPod = "$container.securityContext.", "$pod.spec.securityContext."
	runAll(t, map[string]scenario{
		"a container's seccomp":  under("default", ofContainer+"seccompProfile", seccomp, ""),
		"a container's AppArmor": under("default", ofContainer+"appArmorProfile", appArmor, ""),
		"the pod's seccomp":      under("default", ofPod+"seccompProfile", "seccomp.security.alpha.kubernetes.io/pod", ""),
		"the pod's AppArmor": under("default", ofPod+"appArmorProfile", appArmor,
			with(appArmor, "securityContext: {appArmorProfile: {type: RuntimeDefault}},", "securityContext: {appArmorProfile: {type: Localhost, localhostProfile: p}}")),
		"it is no way round set": under("set", ofContainer+"appArmorProfile", appArmor, with("", "", "securityContext: {appArmorProfile: {type: RuntimeDefault}}")),
		"a rule writes the annotation": {
			rules:  `{name: r, default: [{path: '$pod.metadata.annotations["` + appArmor + `"]', value: runtime/default}]}`,
			object: with("", "", "securityContext: {appArmorProfile: {type: Unconfined}}"),
		},
	})
}
