package rules_test

import "testing"

func TestConditions(t *testing.T) {
	for tests, values := range map[string]map[string]bool{
		`present: true`:                 {`""`: true, `null`: false},
		`present: false`:                {`0`: false, `null`: true},
		`present: true, optional: true`: {`null`: false},
		`equals: 1`:                     {`1`: true, `"1"`: true, `2`: false, `null`: false, `[1]`: false},
		`equals: "true"`:                {`true`: true, `false`: false},
		`equals: {a: [1]}`:              {`{a: [1]}`: true, `{a: []}`: false},
		`equals: ""`:                    {`""`: true, `{}`: false},
		`oneOf: [on, b]`:                {`"on"`: true, `b`: true, `c`: false, `null`: false},
		`oneOf: [a], optional: true`:    {`null`: true, `b`: false},
		`noneOf: [true]`:                {`true`: false, `false`: true, `null`: true},
		`contains: ALL`:                 {`[A, ALL]`: true, `[A]`: false, `ALL`: false, `null`: false},
		`regex: "a|b+"`:                 {`bb`: true, `ab`: false, `"a\n"`: false, `{}`: false},
		`min: 1, max: 1Ki`:              {`1`: true, `1024`: true, `1k`: true, `0.5`: false, `1025`: false, `x`: false, `true`: false, `null`: false},
		`max: 9007199254740992`:         {`9007199254740993`: false},
	} {
		for value, passes := range values {
			c := scenario{rules: onWidget(`require: [{path: v, ` + tests + `}]`), to: widget, object: `{v: ` + value + `}`}
			if !passes {
				c.findings = lines("deny r: v: is ")
			}
			t.Run(tests+" on "+value, c.run)
		}
	}
}

func TestRequireAndDeny(t *testing.T) {
	const immutable = `{name: r, match: {kinds: [` + widget + `], labels: {fixed: "*"}}, require: [{path: "l[*].v", immutable: true}]}`
	fixed := func(list string) string { return `{metadata: {labels: {fixed: "1"}}, l: [` + list + `]}` }
	runAll(t, map[string]scenario{
		"[*] means every item": {
			rules: onWidget(`advice: ask ops, require: [{path: "ports[*].port", min: 1024}, {path: "none[*].x", present: true}]`), to: widget,
			object:   `{ports: [{port: 80}, {port: 8080}, {name: a.b}]}`,
			findings: lines("deny r: ports[0].port: is 80, but must be at least 1024 (ask ops)", `deny r: ports[name="a.b"].port: is not set`),
		},
		"a repeated name is no side door": {
			rules:  `{name: r, require: [{path: "$container.env[name=MODE].value", equals: safe}]}`,
			object: pod(`{name: a, env: [{name: MODE, value: safe}, {name: MODE, value: x}]}`), findings: lines(`deny r: spec.containers[name=a].env[name=MODE].value: is "x"`),
		},
		"quantities are equal by value": {
			rules: `{name: r, require: [{path: $container.resources.limits.memory, equals: 1Gi}]}`, object: withResources(`{limits: {memory: 1024Mi}}`),
		},
		"a Secret's value is never shown": {
			rules: `{name: r, match: {kinds: [Secret]}, require: [{path: data.a, equals: x}]},
				{name: d, match: {kinds: [Secret]}, deny: "${{ metadata.name }} has ${{ data.a }}"},
				{name: w, match: {kinds: [Secret]}, action: warn, set: [{path: data.b, value: "${{ data.a }}"}]}`,
			to: "Secret", object: `{metadata: {name: s}, data: {a: c2VjcmV0}}`,
			findings: lines("warn w: data.b: would be set to a hidden value", `deny r: data.a: is a hidden value, but must be "x"`, "deny d: s has a hidden value"),
		},
		"a terminal's control characters are escaped": {
			rules: onWidget(`deny: "no ${{ a }}"`), to: widget, object: `{a: "\e[2J\nx"}`, findings: lines(`deny r: no \x1b[2J x`),
		},
		"deny names each container that where picks": {
			rules:  `{name: r, match: {where: [{path: "$container.ports[*].hostPort", present: true}]}, deny: no host ports}`,
			object: pod(`{name: a, ports: [{}, {hostPort: 1}]}, {name: b, ports: [{}]}, {name: c}`), findings: lines("deny r: spec.containers[name=a]: no host ports"),
		},
		"DELETE reads the old object": {
			rules: `{name: r, match: {kinds: [ConfigMap], operations: [DELETE], names: [keep-*], labels: {a: b}}, deny: kept}`,
			to:    "DELETE ConfigMap", old: `{metadata: {name: keep-me, labels: {a: b}}}`, findings: lines("deny r: kept"),
		},
		"CONNECT reads the options": {
			rules: `{name: r, match: {kinds: [Pod/exec, Pod/attach]}, require: [{path: tty, noneOf: [true]}]}`, to: "Pod/exec", object: `{tty: true}`, findings: lines("deny r: tty"),
		},
		"an eviction counts as the DELETE": {
			rules: `{name: r, match: {kinds: [Pod, Pod/eviction], operations: [DELETE]}, deny: stay}`, to: "Pod/eviction", object: `{}`, findings: lines("deny r: stay"),
		},
		"immutable: it may be set, and items may move": {
			rules: immutable, to: widget, old: fixed(`{name: a, v: 1}, {name: b}`), object: fixed(`{name: b, v: 2}, {name: a, v: 1}`),
		},
		"immutable: neither changed nor removed": {
			rules: immutable, to: widget, old: fixed(`{name: a, v: 1}, {name: b, v: 2}`), object: fixed(`{name: a, v: 3}`),
			findings: lines("deny r: l[name=a].v: is 3, but cannot change once set: it was 1", "deny r: l[name=b].v: is not set"),
		},
		"immutable: dropping the label in the same update is no way round": {
			rules: immutable, to: widget, old: fixed(`{v: 1}`), object: `{l: [{v: 2}]}`, findings: lines("deny r: l[0].v"),
		},
	})
}
