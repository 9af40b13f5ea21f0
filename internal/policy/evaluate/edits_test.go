package evaluate_test

import (
	"strings"
	"testing"
)

func TestDefaultAndSet(t *testing.T) {
	size := func(extra string) string { return onWidget(`default: [{path: spec.size, value: 3` + extra + `}]`) }
	runAll(t, map[string]scenario{
		"parents are made":                {rules: size(""), to: widget, object: `{}`, want: `{spec: {size: 3}}`},
		"null is absent":                  {rules: size(""), to: widget, object: `{spec: {size: null}}`, want: `{spec: {size: 3}}`},
		"an explicit 0 stays":             {rules: size(""), to: widget, object: `{spec: {size: 0}}`},
		"replaceZero":                     {rules: size(", replaceZero: true"), to: widget, object: `{spec: {size: 0, a: b}}`, want: `{spec: {size: 3, a: b}}`},
		"replaceZero leaves the rest":     {rules: size(", replaceZero: true"), to: widget, object: `{spec: {size: "0"}}`},
		"nothing is overwritten for room": {rules: size(""), to: widget, object: `{spec: [1]}`, findings: lines("deny r: spec: is a list, but must be an object")},
		"list items are never made": {
			rules: onWidget(`set: [{path: "a[0].b", value: 1}, {path: "env[name=X].value", value: x}, {path: "c[*].d", value: 1}]`), to: widget, object: `{env: []}`,
		},
		"every item, an index and a match": {
			rules: onWidget(`set: [{path: "a[*].b", value: 1}, {path: "args[0]", value: x}, {path: "env[name=X].value", value: x}]`), to: widget,
			object: `{a: [{}, {b: 2}], args: [a, b], env: [{name: X}, {name: Z}, {name: X, value: o}]}`,
			want:   `{a: [{b: 1}, {b: 1}], args: [x, b], env: [{name: X, value: x}, {name: Z}, {name: X, value: x}]}`,
		},
		"a label is always a string": {
			rules: onWidget(`set: [{path: 'metadata.labels["a.b/c"]', value: 1.10}, {path: metadata.labels.on, value: yes}]`), to: widget,
			object: `{}`, want: `{metadata: {labels: {a.b/c: "1.10", "on": "yes"}}}`,
		},
		"each with where": {
			rules:  `{name: r, each: $pod.spec.volumes, match: {where: [{path: $item.emptyDir, present: true}]}, default: [{path: $item.emptyDir.sizeLimit, value: 1Gi}]}`,
			object: `{spec: {volumes: [{name: a, emptyDir: {}}, {name: b, secret: {}}]}}`, want: `{spec: {volumes: [{name: a, emptyDir: {sizeLimit: 1Gi}}, {name: b, secret: {}}]}}`,
		},
		"an init container gets no probe": {
			rules:  `{name: r, default: [{path: $container.readinessProbe, value: {tcpSocket: {port: 80}}}]}`,
			object: `{spec: {initContainers: [{name: i}], containers: [{name: a}]}}`,
			want:   `{spec: {initContainers: [{name: i}], containers: [{name: a, readinessProbe: {tcpSocket: {port: 80}}}]}}`,
		},
		"of two rules for one field the later wins": {
			rules: onWidget(`set: [{path: a, value: 1}]`) + `, {name: s, match: {kinds: [` + widget + `]}, set: [{path: a, value: 2}]}`, to: widget, object: `{}`, want: `{a: 2}`,
		},
		"an object that is being deleted gets no new finalizer": {
			rules: onWidget(`append: [{path: metadata.finalizers, value: a/b}]`), to: widget,
			old: `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [a/b]}}`, object: `{metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}`,
		},
	})
}

func TestAppendAndRemove(t *testing.T) {
	runAll(t, map[string]scenario{
		"append makes the list":         {rules: onWidget(`append: [{path: a.b, value: x}]`), to: widget, object: `{}`, want: `{a: {b: [x]}}`},
		"an equal item is there":        {rules: onWidget(`append: [{path: a, value: {k: 1, v: 2}}]`), to: widget, object: `{a: [{v: 2, k: 1}]}`},
		"an item with the key is there": {rules: onWidget(`append: [{path: a, key: k, value: {k: 1, v: 2}}]`), to: widget, object: `{a: [{k: 1}]}`},
		"a similar item is not": {
			rules: onWidget(`append: [{path: a, value: {k: 1}}]`), to: widget, object: `{a: [{k: 1, v: 2}]}`, want: `{a: [{k: 1, v: 2}, {k: 1}]}`,
		},
		"a port that the API server has defaulted is there": {
			rules: `{name: r, append: [{path: $container.ports, value: {containerPort: 80}}]}`, object: pod(`{name: a, ports: [{containerPort: 80, protocol: TCP}]}`),
		},
		"a volume whose name is taken is there": {
			rules: `{name: r, append: [{path: $pod.spec.volumes, value: {name: a, secret: {secretName: s}}}]}`, object: `{spec: {volumes: [{name: a, emptyDir: {}}]}}`,
		},
		"so it is in a long list": {
			rules:  `{name: r, append: [{path: $pod.spec.volumes, value: {name: v1, hostPath: {path: /}}}, {path: $pod.spec.volumes, value: {name: v2, nfs: {server: s}}}]}`,
			object: `{spec: {volumes: [` + strings.Repeat(`{name: other}, `, 40) + `{name: v1}, {name: v2}]}}`,
		},
		"a container whose name another list has is there": {
			rules:  `{name: r, append: [{path: $pod.spec.initContainers, value: {name: a, image: b}}, {path: $pod.spec.initContainers, value: {name: i, image: b}}, {path: $pod.spec.containers, value: {name: i, image: b}}]}`,
			object: pod(`{name: a}`), want: `{spec: {containers: [{name: a}], initContainers: [{name: i, image: b}]}}`,
		},
		"two ports with no name differ": {
			rules:  `{name: r, append: [{path: $container.ports, value: {containerPort: 81}}]}`,
			object: pod(`{name: a, ports: [{containerPort: 80}]}`), want: pod(`{name: a, ports: [{containerPort: 80}, {containerPort: 81}]}`),
		},
		"an appended container is known again after another rule's edit": {
			rules:  `{name: r, append: [{path: $pod.spec.containers, value: {name: b, image: b}}]}, {name: s, rewriteImages: [{from: docker.io, to: m.io}]}`,
			object: pod(`{name: a, image: m.io/a}`), want: pod(`{name: a, image: m.io/a}, {name: b, image: m.io/library/b}`),
		},
		"append to what is no list": {
			rules: onWidget(`append: [{path: a, value: x}]`), to: widget, object: `{a: {}}`,
			findings: lines("deny r: a: is an object, but must be a list"),
		},
		"remove": {
			rules: onWidget(`remove: [a.b, "env[name=X]", "l[*].x", missing.too]`), to: widget,
			object: `{a: {b: null, c: 1}, env: [{name: X}, {name: Z}, {name: X}], l: [{x: 1}, {}]}`, want: `{a: {c: 1}, env: [{name: Z}], l: [{}, {}]}`,
		},
		"remove picked items": {
			rules:  `{name: r, each: $container.args, match: {where: [{path: $item, regex: --debug.*}]}, remove: [$item]}`,
			object: pod(`{name: a, args: [--debug, --debug=2, run]}`), want: pod(`{name: a, args: [run]}`),
		},
	})
}

func TestTemplates(t *testing.T) {
	set := func(value string) string { return onWidget(`set: [{path: out, value: '` + value + `'}]`) }
	runAll(t, map[string]scenario{
		"values, fallbacks and literals": {
			rules: set(`${{ a }}-${{b|"x}}"}}-${{ $request.userInfo.username }}-$${{ a }}`), to: widget, object: `{a: 1}`, want: `{a: 1, out: "1-x}}-dev-${{ a }}"}`,
		},
		"a user's text is expanded once and stays text": {
			rules: set(`${{ a }}`), to: widget, object: `{a: '","x":"${{ b }}', b: no}`, want: `{a: '","x":"${{ b }}', b: no, out: '","x":"${{ b }}'}`,
		},
		"a missing value is named": {
			rules: set(`${{ a.b }}`), to: widget, object: `{}`,
			findings: lines("deny r: a.b: is not set, but must be set, since the rule uses its value"),
		},
		"so is one that is not text": {
			rules: set(`${{ a | "x" }}`), to: widget, object: `{a: []}`,
			findings: lines("deny r: a: is a list, but must be text, a number or a boolean, since the rule uses it as text"),
		},
		"a value that was always missing does not wedge": {
			rules: set(`${{ a }}`), to: widget, old: `{}`, object: `{b: 1}`,
			findings: lines("warn r: a: is not set, but must be set, since the rule uses its value; allowed since this update makes it no worse"),
		},
		"a template is told what its Pods will lack": {
			rules: `{name: m, set: [{path: $pod.metadata.labels.a, value: "${{ $pod.metadata.labels.b }}"}]}, {name: v, requireImages: {digest: true}}`,
			to:    "Deployment", object: workload(pod(``)),
			findings: lines("warn m: spec.template.metadata.labels.b: its Pods will be refused: is not set, but must be set, since the rule uses its value"),
		},
	})
}
