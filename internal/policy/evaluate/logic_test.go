package evaluate_test

import "testing"

func TestAnyOfAllOfAndNot(t *testing.T) {
	const nonRoot = `{name: r, require: [{anyOf: [{path: $container.securityContext.runAsNonRoot, equals: true},
		{allOf: [{path: $container.securityContext.runAsNonRoot, present: false}, {path: $pod.spec.securityContext.runAsNonRoot, equals: true}]}]}]}`
	runAll(t, map[string]scenario{
		"each container is decided alone, and every alternative is named": {
			rules: nonRoot, object: pod(`{name: a, securityContext: {runAsNonRoot: true}}, {name: b, securityContext: {runAsNonRoot: false}}`),
			findings: lines("deny r: spec.containers[name=b].securityContext.runAsNonRoot: is false, but must be true; or else " +
				"spec.containers[name=b].securityContext.runAsNonRoot is false, but must not be set, and spec.securityContext.runAsNonRoot is not set, but must be true"),
		},
		"the second alternative holds": {rules: nonRoot, object: `{spec: {securityContext: {runAsNonRoot: true}, containers: [{name: a}]}}`},
		"not of anyOf is a finding for each": {
			rules: onWidget(`require: [{not: {anyOf: [{path: a, equals: 1}, {path: b, noneOf: [x]}, {path: c, present: true}]}}]`), to: widget, object: `{a: 1, b: z}`,
			findings: lines("deny r: a: is 1, but must not be 1", `deny r: b: is "z", but must be "x"`),
		},
		"not of allOf": {
			rules: onWidget(`require: [{not: {allOf: [{path: a, present: true}, {path: b, min: 1, max: 5}]}}]`), to: widget, object: `{a: 1, b: 2}`,
			findings: lines("deny r: a: is 1, but must not be set; or else b is 2, but must not be at least 1, or must not be at most 5"),
		},
		"not of noneOf asks for some item": {
			rules: onWidget(`require: [{not: {path: "l[*]", noneOf: [x]}}, {not: {path: "m[*]", noneOf: [x]}}]`), to: widget, object: `{l: [a, x], m: [a]}`,
			findings: lines(`deny r: m[*]: has no such item, but at least one must be "x"`),
		},
		"in where, not means no item": {
			rules: `{name: r, deny: x, match: {kinds: [` + widget + `], where: [{not: {path: "l[*]", equals: a}}]}}`, to: widget, object: `{l: [a, b]}`,
		},
		"anyOf picks items": {
			rules: `{name: r, each: l, remove: [$item], match: {kinds: [` + widget + `], where: [{anyOf: [{path: $item, equals: a}, {path: $item, like: [c*]}]}]}}`,
			to:    widget, object: `{l: [a, b, cd]}`, want: `{l: [b]}`,
		},
		"it covers new debug containers": {
			rules: `{name: r, require: [{not: {path: $container.tty, equals: true}}]}`, to: "Pod/ephemeralcontainers",
			old: `{spec: {}}`, object: `{spec: {ephemeralContainers: [{name: e, tty: true}]}}`,
			findings: lines("deny r: spec.ephemeralContainers[name=e].tty: is true, but must not be true"),
		},
	})
}

func TestAnUnresolvedReferenceIsNeitherTrueNorFalse(t *testing.T) {
	const (
		test    = `{path: a, equals: "${{ b }}"}`
		missing = "deny r: b: is not set, but must be set, since the rule uses its value"
		kinds   = `kinds: [` + widget + `]`
	)
	for rule, findings := range map[string][]string{
		onWidget(`require: [` + test + `]`):                                                       lines(missing),
		onWidget(`require: [{not: ` + test + `}]`):                                                lines(missing),
		onWidget(`require: [{anyOf: [` + test + `, {path: a, equals: 1}]}]`):                      nil,
		onWidget(`require: [{anyOf: [` + test + `, {path: a, equals: 2}]}]`):                      lines(missing + "; or else a is 1, but must be 2"),
		onWidget(`require: [{path: a, equals: "${{ b }}", optional: true}]`):                      nil,
		onWidget(`require: [{not: {path: a, equals: "${{ b }}", optional: true}}]`):               nil,
		onWidget(`require: [{path: a, equals: '${{ b | "1" }}'}]`):                                nil,
		onWidget(`require: [{path: 'm["${{ b }}"]', present: false}]`):                            lines(missing),
		onWidget(`require: [{path: a, max: "${{ c }}", optional: true}]`):                         lines(`deny r: c: is "lots", but must be a number or a quantity, such as 500m or 1.5Gi, since the rule uses it in max`),
		`{name: r, deny: x, match: {` + kinds + `, where: [` + test + `]}}`:                       nil,
		`{name: r, deny: x, match: {` + kinds + `, where: [{not: ` + test + `}]}}`:                nil,
		onWidget(`deny: x, except: [{where: [{not: ` + test + `}]}]`):                             lines("deny r: x"),
		onWidget(`deny: x, except: [{where: [{path: a, noneOf: ["${{ b }}"], optional: true}]}]`): lines("deny r: x"),
	} {
		t.Run(rule, scenario{rules: rule, to: widget, object: `{a: 1, c: lots}`, findings: findings}.run)
	}
}

func TestTestsCompareWithOtherFields(t *testing.T) {
	const object = `{a: x, "n": 3, m: {k: x, "*": star}, l: [x, z], csv: " p, x\nq ", key: k, labels: {app: web}, selector: {matchLabels: {app: db}}, hosts: [{h: x}, {h: w}]}`
	for condition, finding := range map[string]string{
		`{path: a, noneOf: ["${{ m.k }}"]}`:                 `a: is "x", but must not be "x" (from m.k)`,
		`{path: a, oneOf: "${{ l }}"}`:                      "",
		`{path: key, oneOf: "${{ csv | list }}"}`:           `key: is "k", but must be one of "p", "x", "q" (from csv)`,
		`{path: "l[*]", oneOf: "${{ hosts[*].h }}"}`:        `l[1]: is "z", but must be one of "x", "w" (from hosts[*].h)`,
		`{path: a, oneOf: '${{ none | "" | list }}'}`:       `a: is "x", but must be in a list that has no items (from none)`,
		`{path: l, contains: "${{ a }}"}`:                   "",
		`{path: l, count: {min: "${{ n }}"}}`:               "l: has 2 items, but must have at least 3 items (from n)",
		`{path: n, below: '${{ none | "3" | number }}'}`:    "n: is 3, but must be below 3 (from none)",
		`{path: 'm["${{ key }}"]', equals: z}`:              `m.k: is "x", but must be "z"`,
		`{path: 'm["${{ m["none"] | "k" }}"]', equals: z}`:  `m.k: is "x", but must be "z"`,
		`{path: 'hosts[h="${{ a }}"]', present: true}`:      "",
		`{path: labels, equals: {app: "${{ a | value }}"}}`: `labels: is an object, but must be {"app":"x"}`,
		`{path: "l[*]", noneOf: [q, "${{ hosts[*].h }}"]}`:  `l[0]: is "x", but must not be "q", "x", "w" (from hosts[*].h)`,
		`{path: labels, selectedBy: {matchExpressions: [{key: app, operator: NotIn, values: "${{ csv | list }}"}]}}`: "",
		`{path: selector, selects: "${{ labels }}"}`:                                                                 `selector: is an object, but must be a selector that matches {"app":"web"} (from labels)`,
		`{path: labels, selectedBy: "${{ labels }}"}`:                                                                "",
		`{path: a, equals: "$${{ a }}"}`:                                                                             `a: is "x", but must be "${{ a }}"`,
	} {
		c := scenario{rules: onWidget(`require: [` + condition + `]`), to: widget, object: object}
		if finding != "" {
			c.findings = lines("deny r: " + finding)
		}
		t.Run(condition, c.run)
	}
}

func TestWhatAUserWroteStaysText(t *testing.T) {
	const object = `{wild: ".*", star: "*", nested: "${{ v }}", dotted: 'a"].b["c', v: anything, m: {k: 1, a: {b: {c: 1}}}}`
	for condition, finding := range map[string]string{
		`{path: v, regex: "${{ wild }}"}`:              `v: is "anything", but must match .* (from wild)`,
		`{path: wild, regex: "(?:${{ wild }})+"}`:      "",
		`{path: v, like: ["${{ star }}"]}`:             `v: is "anything", but must be like "*", in which a star is only a star (from star)`,
		`{path: wild, like: ["*${{ star }}"]}`:         "",
		`{path: v, like: "${{ star | list }}"}`:        `v: is "anything", but must be like "*", in which a star is only a star (from star)`,
		`{path: v, equals: "${{ nested }}"}`:           `v: is "anything", but must be "${{ v }}" (from nested)`,
		`{path: 'm["${{ star }}"]', present: false}`:   "",
		`{path: 'm["${{ star }}*"]', present: false}`:  "",
		`{path: 'm["${{ dotted }}"]', present: false}`: "",
	} {
		c := scenario{rules: onWidget(`require: [` + condition + `]`), to: widget, object: object}
		if finding != "" {
			c.findings = lines("deny r: " + finding)
		}
		t.Run(condition, c.run)
	}
	t.Run("a written name", scenario{
		rules: onWidget(`set: [{path: 'm["${{ k }}"]', value: "${{ v | value }}"}]`), to: widget,
		object: `{k: "a/~*", v: {x: "${{ k }}"}}`, want: `{k: "a/~*", v: {x: "${{ k }}"}, m: {"a/~*": {x: "${{ k }}"}}}`,
	}.run)
	t.Run("a Secret's value is hidden as an operand too", scenario{
		rules: `{name: r, match: {kinds: [Secret]}, require: [{path: data.a, noneOf: ["${{ data.b }}"]}, {path: data.a, regex: "x${{ data.b }}"}, {path: data, equals: {c: "${{ data.b }}"}}]}`,
		to:    "Secret", object: `{data: {a: c2VjcmV0, b: c2VjcmV0}}`,
		findings: lines("deny r: data.a: is a hidden value, but must not be a hidden value (from data.b)", "deny r: data.a: is a hidden value, but must match xa hidden value",
			`deny r: data: is an object, but must be {"c":"${{ data.b }}"}`),
	}.run)
}

func TestAStarInANameIsAnyText(t *testing.T) {
	const object = `{metadata: {labels: {app: web-1}, annotations: {a.io/server-snippet: x, a.io/other: "y*"}}}`
	matching := func(key string) string { return `{name: r, deny: x, match: {kinds: [` + widget + `], ` + key + `}}` }
	runAll(t, map[string]scenario{
		"in a path": {
			rules: onWidget(`require: [{path: 'metadata.annotations["a.io/*-snippet"]', present: false}, {path: 'metadata.labels["none/*"]', present: true}]`), to: widget, object: object,
			findings: lines(`deny r: metadata.annotations["a.io/server-snippet"]: is "x", but must not be set`),
		},
		"in an annotation's key":           {rules: matching(`annotations: {"a.io/*-snippet": "*"}`), to: widget, object: object, findings: lines("deny r: x")},
		"in a label's value":               {rules: matching(`labels: {app: "web-*"}`), to: widget, object: object, findings: lines("deny r: x")},
		"not within an annotation's value": {rules: matching(`annotations: {a.io/server-snippet: "x*"}`), to: widget, object: object},
		"in remove": {
			rules: onWidget(`remove: ['metadata.annotations["a.io/*"]']`), to: widget, object: object, want: `{metadata: {labels: {app: web-1}, annotations: {}}}`,
		},
		"not in the name that set ends on": {
			rules: onWidget(`set: [{path: 'm["*"]["*"]', value: 1}]`), to: widget, object: `{m: {a: {b: 2}}}`, want: `{m: {a: {b: 2, "*": 1}}}`,
		},
		"an image is like its full form": {
			rules: `{name: r, require: [{path: $container.image, notLike: ["docker.io/bitnami/*"]}]}`, object: withImage("bitnami/redis:7"),
			findings: lines(`deny r: spec.containers[name=a].image: is "bitnami/redis:7", but must not be like "docker.io/bitnami/*"`),
		},
	})
}

func TestOldIsTheStoredObject(t *testing.T) {
	grows := onWidget(`require: [{path: size, min: "${{ $old.size }}"}]`)
	final := onWidget(`require: [{not: {allOf: [{path: $old.phase, equals: Done}, {path: phase, noneOf: [Done]}]}}]`)
	runAll(t, map[string]scenario{
		"it passes on CREATE": {rules: grows, to: widget, object: `{size: 1}`},
		"under not as well":   {rules: final, to: widget, object: `{phase: New}`},
		"growing":             {rules: grows, to: widget, old: `{size: 1Gi}`, object: `{size: 2Gi}`},
		"shrinking":           {rules: grows, to: widget, old: `{size: 1Gi}`, object: `{size: 512Mi}`, findings: lines(`deny r: size: is "512Mi", but must be at least 1Gi (from $old.size)`)},
		"a finding names $old": {
			rules: final, to: widget, old: `{phase: Done}`, object: `{phase: New}`,
			findings: lines(`deny r: $old.phase: is "Done", but must not be "Done"; or else phase is "New", but must be "Done"`),
		},
		"what is about the update is never an old violation": {
			rules: onWidget(`require: [{path: revision, above: "${{ $old.revision }}"}]`), to: widget, old: `{revision: 1}`, object: `{revision: 1, a: b}`,
			findings: lines("deny r: revision: is 1, but must be above 1 (from $old.revision)"),
		},
	})
}
