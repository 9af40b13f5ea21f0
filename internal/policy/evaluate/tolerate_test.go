package evaluate_test

import "testing"

const (
	noWorse = "; allowed since this update makes it no worse"
	letsGo  = "; allowed since this update only lets go of the object"
)

func TestNoRuleKeepsAnObjectFromBeingDeleted(t *testing.T) {
	refuse := onWidget(`deny: x`)
	with := func(metadata string) string { return `{metadata: {` + metadata + `}, size: 9}` }
	const deleting = `deletionTimestamp: "2026-01-01T00:00:00Z"`
	runAll(t, map[string]scenario{
		"an update that changes nothing": {
			rules: refuse, to: widget, old: with(`resourceVersion: "1"`), object: with(`managedFields: [{}]`),
			findings: lines("warn r: x; allowed since this update changes nothing"),
		},
		"nor does one to which only the policy adds": {
			rules: refuse + `, {name: m, match: {kinds: [` + widget + `]}, default: [{path: a, value: b}]}`, to: widget, old: `{}`, object: `{}`, want: `{a: b}`,
			findings: lines("warn r: x; allowed since this update changes nothing"),
		},
		"a finalizer is removed": {rules: refuse, to: widget, old: with(`finalizers: [a, b]`), object: with(`finalizers: [b]`), findings: lines("warn r: x" + letsGo)},
		"an owner is removed, and no mutation rides along": {
			rules: refuse + `, {name: m, match: {kinds: [` + widget + `]}, default: [{path: a, value: b}]}`,
			to:    widget, old: with(`ownerReferences: [{uid: a}]`), object: with(``), findings: lines("warn r: x" + letsGo),
		},
		"even if an exception went with the owner": {
			rules: onWidget(`deny: x, except: [{where: [{path: "metadata.ownerReferences[*].kind", equals: Job}]}]`),
			to:    widget, old: with(`ownerReferences: [{kind: Job}]`), object: with(``), findings: lines("warn r: x" + letsGo),
		},
		"a condition on the user": {
			rules: onWidget(`require: [{path: $request.userInfo.username, equals: ops}]`), to: widget, old: with(`finalizers: [a]`), object: with(``),
			findings: lines(`warn r: $request.userInfo.username: is "dev", but must be "ops"` + letsGo),
		},
		"all metadata is immutable": {
			rules: onWidget(`require: [{path: metadata, immutable: true}]`), to: widget, old: with(`finalizers: [a]`), object: with(``),
			findings: lines("warn r: metadata: has changed, but cannot change once set" + letsGo),
		},
		"the status of an object that is being deleted": {
			rules: `{name: r, match: {kinds: [Job/status]}, deny: x}`, to: "Job/status",
			old: `{metadata: {` + deleting + `}, status: {active: 1}}`, object: `{metadata: {` + deleting + `}, status: {}}`, findings: lines("warn r: x" + letsGo),
		},
		"but another change cannot ride along": {
			rules: refuse, to: widget, old: with(`finalizers: [a]`), object: `{metadata: {}, size: 8}`, findings: lines("deny r: x"),
		},
		"nor can a finalizer be added": {rules: refuse, to: widget, old: with(`finalizers: [a]`), object: with(`finalizers: [b]`), findings: lines("deny r: x")},
		"and a rule that names finalizers holds": {
			rules: onWidget(`require: [{path: metadata.finalizers, contains: a}]`), to: widget, old: with(`finalizers: [a, b]`), object: with(`finalizers: [b]`),
			findings: lines(`deny r: metadata.finalizers: is a list without "a", but must contain it`),
		},
	})
}

func TestOnlyANodesMirrorPodIsSpared(t *testing.T) {
	c := scenario{
		rules:  `{name: r, requireResources: {limits: [cpu]}}`,
		object: `{metadata: {annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: one, containers: [{name: a}]}}`,
	}
	const finding = "r: spec.containers[name=a].resources.limits.cpu: is not set, but must be set"
	c.findings = lines("deny " + finding)
	t.Run("a user's", c.run)
	c.user, c.groups = "system:node:one", lines("system:nodes")
	c.findings = lines("warn " + finding + "; allowed since its node runs a static Pod whether or not the cluster shows it")
	t.Run("the node's", c.run)
}

func TestNewCodeIsANewViolation(t *testing.T) {
	const (
		rule    = `{name: r, require: [{path: $container.tty, present: false}, {path: $pod.spec.hostPID, present: false}, {path: $pod.metadata.labels.a, present: true}]}`
		refused = noWorse + ", but new Pods like this are refused"
	)
	scenario{
		rules:  rule,
		old:    `{spec: {hostPID: true, containers: [{name: a, image: one, tty: true}, {name: b, image: one, tty: true}]}}`,
		object: `{spec: {hostPID: true, containers: [{name: a, image: two, tty: true}, {name: b, image: one, tty: true}]}}`,
		findings: lines(
			"deny r: spec.containers[name=a].tty: is true, but must not be set",
			"warn r: spec.containers[name=b].tty: is true, but must not be set"+refused,
			"deny r: spec.hostPID: is true, but must not be set",
			"warn r: metadata.labels.a: is not set, but must be set"+refused,
		),
	}.run(t)
}

func TestANewSubjectIsANewGrant(t *testing.T) {
	const (
		rule = `{name: r, match: {kinds: [RoleBinding, ClusterRoleBinding]}, require: [{path: roleRef.name, noneOf: [boss]}, {path: "subjects[*].kind", noneOf: [Group]}]}`
		role = `r: roleRef.name: is "boss", but must not be "boss"`
		all  = `r: subjects[name=all].kind: is "Group", but must not be "Group"`
	)
	of := func(subjects string) string {
		return `{roleRef: {name: boss}, subjects: [{kind: Group, name: all}, ` + subjects + `]}`
	}
	const ann, bob, robot = `{kind: User, name: ann}`, `{kind: User, name: bob}`, `{kind: ServiceAccount, name: robot, namespace: `
	refused, allowed := lines("deny "+role, "warn "+all+noWorse), lines("warn "+role+noWorse, "warn "+all+noWorse)
	runAll(t, map[string]scenario{
		"one is added":                  {rules: rule, to: "ClusterRoleBinding", old: of(ann), object: of(ann + ", " + bob), findings: refused},
		"one is replaced":               {rules: rule, to: "RoleBinding", old: of(ann), object: of(bob), findings: refused},
		"one has another namespace":     {rules: rule, to: "RoleBinding", old: of(robot + "a}"), object: of(robot + "b}"), findings: refused},
		"one is taken out":              {rules: rule, to: "RoleBinding", old: of(ann + ", " + bob), object: of(bob), findings: allowed},
		"they are put in another order": {rules: rule, to: "RoleBinding", old: of(ann + ", " + bob), object: of(bob + ", " + ann), findings: allowed},
	})
}

func TestAnOldViolationIsKnownByItsStructure(t *testing.T) {
	either := onWidget(`require: [{anyOf: [{path: size, max: 5}, {path: big, equals: true}]}]`)
	room := onWidget(`require: [{path: most, above: "${{ least }}"}]`)
	runAll(t, map[string]scenario{
		"alternatives that fail as before": {
			rules: either, to: widget, old: `{size: 9}`, object: `{size: 8}`,
			findings: lines("warn r: size: is 8, but must be at most 5; or else big is not set, but must be true" + noWorse),
		},
		"an alternative that is worse": {
			rules: either, to: widget, old: `{size: 9}`, object: `{size: 10}`,
			findings: lines("deny r: size: is 10, but must be at most 5; or else big is not set, but must be true"),
		},
		"a bound that moves nearer, though the message differs": {
			rules: room, to: widget, old: `{least: 9, most: 2}`, object: `{least: 5, most: 2}`, findings: lines("warn r: most: is 2, but must be above 5 (from least)" + noWorse),
		},
		"a bound that moves away": {
			rules: room, to: widget, old: `{least: 5, most: 2}`, object: `{least: 9, most: 2}`, findings: lines("deny r: most: is 2, but must be above 9 (from least)"),
		},
		"a reference that was always missing": {
			rules: room, to: widget, old: `{most: 2}`, object: `{most: 2, a: b}`, findings: lines("warn r: least: is not set, but must be set, since the rule uses its value" + noWorse),
		},
		"does not let its field change unjudged": {
			rules: room, to: widget, old: `{most: 2}`, object: `{most: 1}`, findings: lines("deny r: least: is not set, but must be set, since the rule uses its value"),
		},
		"a count that falls": {
			rules: onWidget(`require: [{path: l, count: {max: 1}}]`), to: widget, old: `{l: [a, b, c]}`, object: `{l: [a, d]}`,
			findings: lines("warn r: l: has 2 items, but must have at most 1 item" + noWorse),
		},
		"another condition's violation excuses nothing": {
			rules: onWidget(`require: [{path: size, max: 5}, {path: size, min: 3}]`), to: widget, old: `{size: 9}`, object: `{size: 2}`,
			findings: lines("deny r: size: is 2, but must be at least 3"),
		},
	})
}

func TestEveryFailingTestOfAConditionIsCompared(t *testing.T) {
	both := onWidget(`require: [{path: size, min: "${{ least }}", max: 20}]`)
	runAll(t, map[string]scenario{
		"the second is new": {
			rules: both, to: widget, old: `{size: 3, least: 4}`, object: `{size: 999, least: 1000}`,
			findings: lines("deny r: size: is 999, but must be at least 1000 (from least)"),
		},
		"the second is worse": {
			rules: both, to: widget, old: `{size: 30, least: 31}`, object: `{size: 40, least: 41}`,
			findings: lines("deny r: size: is 40, but must be at least 41 (from least)"),
		},
		"neither is worse": {
			rules: both, to: widget, old: `{size: 40, least: 41}`, object: `{size: 30, least: 31}`,
			findings: lines("warn r: size: is 30, but must be at least 31 (from least)" + noWorse),
		},
		"within an alternative": {
			rules: onWidget(`require: [{anyOf: [{path: size, min: "${{ least }}", max: 20}, {path: big, equals: true}]}]`),
			to:    widget, old: `{size: 3, least: 4}`, object: `{size: 999, least: 1000}`,
			findings: lines("deny r: size: is 999, but must be at least 1000 (from least); or else big is not set, but must be true"),
		},
	})
}

func TestARoleThatGrantsMoreIsANewViolation(t *testing.T) {
	const finding = `r: rules[0].verbs[0]: is "*", but must not be "*"`
	refused, allowed := lines("deny "+finding), lines("warn "+finding+noWorse)
	update := func(old, object string, findings []string) scenario {
		return scenario{
			rules: `{name: r, match: {kinds: [ClusterRole]}, require: [{path: "rules[*].verbs[*]", noneOf: ["*"]}]}`, to: "ClusterRole",
			old: `{rules: [{verbs: ["*"], ` + old + `}]}`, object: `{rules: [{verbs: ["*"], ` + object + `}]}`, findings: findings,
		}
	}
	aggregated := update("resources: [pods]", "resources: [pods]", refused)
	aggregated.object = `{metadata: {labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}, ` + aggregated.object[1:]
	runAll(t, map[string]scenario{
		"another resource":         update("resources: [configmaps]", "resources: [secrets]", refused),
		"one more resource":        update("resources: [configmaps]", "resources: [configmaps, secrets]", refused),
		"one more group":           update("apiGroups: [a]", "apiGroups: [a, b]", refused),
		"every name":               update("resourceNames: [a]", "", refused),
		"another name than a star": update(`resourceNames: ["*"]`, "resourceNames: [a]", refused),
		"another role takes it in": aggregated,
		"fewer resources":          update("resources: [configmaps, secrets]", "resources: [secrets]", allowed),
		"one resource of all":      update(`resources: ["*"]`, "resources: [secrets]", allowed),
		"one name of all":          update("resources: [secrets]", "resources: [secrets], resourceNames: [a]", allowed),
		"a harmless rule is added": update("resources: [pods]", "resources: [pods]}, {verbs: [get], resources: [secrets]", allowed),
	})
}

func TestAComparisonWithTheOldObjectIsNeverAnOldViolation(t *testing.T) {
	update := func(test, old, object string, findings ...string) scenario {
		return scenario{rules: onWidget(`require: [{path: size, ` + test + `}]`), to: widget, old: old, object: object, findings: findings}
	}
	const same = `equals: "${{ $old.size }}"`
	runAll(t, map[string]scenario{
		"neither has it":            update(same, `{}`, `{a: b}`),
		"neither has a bound":       update(`min: "${{ $old.size }}"`, `{}`, `{a: b}`),
		"it is set":                 update(same, `{}`, `{size: 1}`, "deny r: size: is 1, but must not be set, since $old.size is not"),
		"it is set, and optional":   update(same+", optional: true", `{}`, `{size: 1}`),
		"it is removed":             update(same, `{size: 1}`, `{}`, "deny r: size: is not set, but must be 1 (from $old.size)"),
		"another test still counts": update(same+", present: true", `{}`, `{a: b}`, "deny r: size: is not set, but must be set"),
		"the old value is unusable": update(`min: "${{ $old.size }}"`, `{size: x}`, `{size: x, a: b}`,
			`deny r: $old.size: is "x", but must be a number or a quantity, such as 500m or 1.5Gi, since the rule uses it in min`),
	})
}

func TestADebugContainerInheritsNothingFromItsPod(t *testing.T) {
	const stored = `hostPID: true, volumes: [{name: root, hostPath: {path: /}}], containers: [{name: a}]`
	for rule, finding := range map[string]string{
		`require: [{path: "$pod.spec.volumes[*].hostPath", present: false}]`:          "spec.volumes[name=root].hostPath: is an object, but must not be set",
		`each: $pod.spec.volumes, require: [{path: $item.hostPath, present: false}]`:  "spec.volumes[name=root].hostPath: is an object, but must not be set",
		`match: {kinds: [Pod]}, require: [{path: spec.hostPID, noneOf: [true]}]`:      "spec.hostPID: is true, but must not be true",
		`match: {where: [{path: $pod.spec.hostPID, equals: true}]}, deny: no hostPID`: "no hostPID",
	} {
		t.Run(rule, scenario{
			rules: "{name: r, " + rule + "}", to: "Pod/ephemeralcontainers", findings: lines("deny r: " + finding),
			old: `{spec: {` + stored + `}}`, object: `{spec: {` + stored + `, ephemeralContainers: [{name: debug}]}}`,
		}.run)
	}
}
