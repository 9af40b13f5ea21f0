package evaluate_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
)

const readOnlyHostMounts = `{name: r, require: [{every: $container.volumeMounts, as: mount,
	where: [{some: $pod.spec.volumes, where: [{path: $it.name, equals: "${{ $mount.name }}"}, {path: $it.hostPath, present: true}]}],
	require: [{path: $mount.readOnly, equals: true}]}]}`

func TestSomeAndEveryNameWhatIsToBlame(t *testing.T) {
	const object = `{name: dns, word: text, m: {a: 1, b: 2}, words: [a, null, b],
		ports: [{name: dns, port: 53, protocol: UDP}, {name: web, port: 80, protocol: TCP}, {name: ntp, port: 123, protocol: UDP}]}`
	const udp = `{path: $it.protocol, equals: UDP}`
	for condition, findings := range map[string][]string{
		`{every: ports, require: [{path: $it.port, max: 200}]}`: nil,
		`{every: none, require: [{path: $it.port, max: 1}]}`:    nil,
		`{every: ports, where: [` + udp + `], require: [{path: $it.port, above: 100}, {path: $it.name, equals: web}]}`: lines(
			"ports[name=dns].port: is 53, but must be above 100", `ports[name=dns].name: is "dns", but must be "web"`, `ports[name=ntp].name: is "ntp", but must be "web"`),
		`{every: ports, require: [{anyOf: [` + udp + `, {path: $it.port, equals: 443}]}]}`: lines(
			`ports[name=web].protocol: is "TCP", but must be "UDP"; or else ports[name=web].port is 80, but must be 443`),
		`{anyOf: [{every: ports, require: [{path: $it.port, max: 60}]}, {path: name, equals: x}]}`: lines(
			`ports[name=web].port: is 80, but must be at most 60; or else name is "dns", but must be "x"`),
		`{every: 'm["*"]', require: [{path: $it, max: 1}]}`:    lines("m.b: is 2, but must be at most 1"),
		`{every: words, require: [{path: $it, equals: a}]}`:    lines(`words[2]: is "b", but must be "a"`),
		`{every: word, require: [{path: $it, present: true}]}`: lines(`word: is "text", but must be a list`),

		`{some: ports, where: [` + udp + `, {path: $it.port, equals: 53}]}`: nil,
		`{some: ports, where: [` + udp + `, {path: $it.port, equals: 80}]}`: lines(
			`ports: has no such item, but must have at least 1 item whose protocol is "UDP" and whose port is 80`),
		`{some: none, where: [{anyOf: [{path: $it, like: [a*]}, {not: {path: name, equals: "${{ $it }}"}}]}]}`: lines(
			`none: has no such item, but must have at least 1 item (that is like "a*" or for which name does not pass equals $it)`),
		`{some: ports, where: [` + udp + `], count: {max: 2}}`: nil,
		`{some: none, where: [` + udp + `], count: {max: 2}}`:  nil,
		`{some: ports, where: [` + udp + `], count: {max: 1}}`: lines(`ports: has 2 such items, but must have at most 1 item whose protocol is "UDP"`),
		`{some: ports, where: [` + udp + `], count: {min: "${{ ports[0].port }}"}}`: lines(
			`ports: has 2 such items, but must have at least 53 items whose protocol is "UDP"`),

		`{not: {some: ports, where: [` + udp + `]}}`: lines(
			`ports[name=dns]: is an object, but must not be an item whose protocol is "UDP"`, `ports[name=ntp]: is an object, but must not be an item whose protocol is "UDP"`),
		`{not: {some: words, where: [{path: $it, noneOf: [a]}]}}`:             lines(`words[2]: is "b", but must not be an item that is not "a"`),
		`{not: {some: ports, where: [` + udp + `], count: {min: 2}}}`:         lines(`ports: has 2 such items, but must have at most 1 item whose protocol is "UDP"`),
		`{not: {some: ports, where: [` + udp + `], count: {min: 1, max: 2}}}`: lines(`ports: has 2 such items, but must have fewer than 1 or more than 2 items whose protocol is "UDP"`),
		`{not: {every: ports, where: [` + udp + `], require: [{path: $it.port, max: 200}]}}`: lines(
			`ports: has no such item, but must have at least 1 item whose protocol is "UDP" and whose port is not at most 200`),

		`{every: words, as: word, require: [{some: ports, where: [{path: $it.name, like: ["*${{ $word }}"]}]}]}`: lines(
			`ports: has no such item, but must have at least 1 item whose name is like "*a"`),
		`{some: ports, where: [{path: $it.name, equals: "${{ none }}"}]}`:                            lines("none: is not set, but must be set, since the rule uses its value"),
		`{some: ports, where: [{anyOf: [` + udp + `, {path: $it.name, equals: "${{ none }}"}]}]}`:    nil,
		`{every: ports, require: [{path: $it.name, equals: "${{ none }}", optional: true}]}`:         nil,
		`{every: ports, require: [{every: "$it.none", require: [{path: $it.port, present: true}]}]}`: nil,
	} {
		c := scenario{rules: onWidget(`require: [` + condition + `]`), to: widget, object: object}
		for _, finding := range findings {
			c.findings = append(c.findings, "deny r: "+finding)
		}
		t.Run(condition, c.run)
	}
}

func TestSomeAndEveryGetWhatEveryRuleGets(t *testing.T) {
	const (
		volumes  = `volumes: [{name: host, hostPath: {path: /}}, {name: tmp, emptyDir: {}}]`
		writable = "spec.containers[name=a].volumeMounts[name=host].readOnly: is not set, but must be true"
		noWorse  = "; allowed since this update makes it no worse"
	)
	mounting := `{spec: {containers: [{name: a, volumeMounts: [{name: host}, {name: tmp}]}, {name: b, volumeMounts: [{name: host, readOnly: true}]}], ` + volumes + `}}`
	noUDP := onWidget(`require: [{not: {some: ports, where: [{path: $it.protocol, equals: UDP}]}}]`)
	const udp = `: is an object, but must not be an item whose protocol is "UDP"`
	targets := onWidget(`require: [{every: wanted, as: name, require: [{some: ports, where: [{path: $it.name, equals: "${{ $name }}"}]}]}]`)
	const lacks = `ports: has no such item, but must have at least 1 item whose name is `
	const hosted = `: is an object, but must not be an item whose hosts[*] has at least 1 item for which $it.m["${{ $host }}"] is set`
	few := onWidget(`require: [{some: l, where: [{path: $it, equals: a}], count: {max: 1}}]`)
	added := onWidget(`require: [{every: l, as: new, where: [{not: {some: $old.l, where: [{path: $it, equals: "${{ $new }}"}]}}], require: [{path: $new, like: [ok*]}]}]`)
	kept := onWidget(`require: [{some: $old.l, where: [{path: $it, equals: "${{ first }}"}]}]`)
	runAll(t, map[string]scenario{
		"a join":      {rules: readOnlyHostMounts, object: mounting, findings: lines("deny r: " + writable)},
		"a template":  {rules: readOnlyHostMounts, to: "Deployment", object: workload(mounting), findings: lines("deny r: spec.template." + writable)},
		"a soft rule": {rules: strings.Replace(readOnlyHostMounts, "require:", "action: audit, require:", 1), object: mounting, findings: lines("audit r: " + writable)},
		"a debug container": {
			rules: readOnlyHostMounts, to: "Pod/ephemeralcontainers",
			old: `{spec: {` + volumes + `}}`, object: `{spec: {ephemeralContainers: [{name: e, volumeMounts: [{name: host}]}], ` + volumes + `}}`,
			findings: lines("deny r: spec.ephemeralContainers[name=e].volumeMounts[name=host].readOnly: is not set, but must be true"),
		},
		"a resize": {
			rules: `{name: r, require: [{every: $pod.spec.containers, require: [{path: $it.resources.limits.memory, max: 1Gi}]}]}`, to: "Pod/resize",
			old: withResources(`{limits: {memory: 1024Mi}}`), object: withResources(`{limits: {memory: 2Gi}}`),
			findings: lines(`deny r: spec.containers[name=a].resources.limits.memory: is "2Gi", but must be at most 1Gi`),
		},
		"a status write": {
			rules: `{name: r, match: {kinds: [Service]}, require: [{not: {some: metadata.finalizers, where: [{path: $it, like: [a/*]}]}}]}`, to: "Service/status",
			old: `{}`, object: `{metadata: {finalizers: [a/b]}}`, findings: lines(`deny r: metadata.finalizers[0]: is "a/b", but must not be an item that is like "a/*"`),
		},
		"a binding": {
			rules: `{name: r, require: [{every: '$pod.metadata.labels["a/*"]', require: [{path: $it, equals: ok}]}]}`, to: "Pod/binding",
			object: `{metadata: {labels: {a/b: bad}}}`, findings: lines(`deny r: metadata.labels["a/b"]: is "bad", but must be "ok"`),
		},
		"a container that can have no ports is not asked for one": {
			rules: `{name: r, require: [{some: $container.ports, where: [{path: $it.name, equals: web}]}]}`, object: `{spec: {ephemeralContainers: [{name: e}]}}`,
		},
		"a match picks containers": {
			rules:  `{name: r, match: {where: [{some: $container.env, where: [{path: $it.name, equals: A}, {path: $it.value, equals: "1"}]}]}, set: [{path: $container.tty, value: true}]}`,
			object: pod(`{name: a, env: [{name: A, value: "1"}]}, {name: b, env: [{name: A, value: "2"}, {name: B, value: "1"}]}`),
			want:   pod(`{name: a, env: [{name: A, value: "1"}], tty: true}, {name: b, env: [{name: A, value: "2"}, {name: B, value: "1"}]}`),
		},
		"an old item is tolerated, and a new one is not": {
			rules: noUDP, to: widget, old: `{ports: [{name: a, protocol: UDP}]}`, object: `{ports: [{name: b, protocol: UDP}, {name: a, protocol: UDP}]}`,
			findings: lines("deny r: ports[name=b]"+udp, "warn r: ports[name=a]"+udp+noWorse),
		},
		"the rest of an old item may change": {
			rules: noUDP, to: widget, old: `{ports: [{name: a, protocol: UDP, target: 1}]}`, object: `{ports: [{name: a, protocol: UDP, target: 2}]}`,
			findings: lines("warn r: ports[name=a]" + udp + noWorse),
		},
		"what is read of it may not": {
			rules: onWidget(`require: [{not: {some: l, where: [{some: $it.hosts, as: host, where: [{path: '$it.m["${{ $host }}"]', present: true}]}]}}]`), to: widget,
			old:      `{l: [{name: a, hosts: [x], m: {x: 1}}, {name: b, hosts: [x], m: {x: 1}}, {name: c, hosts: [x], m: {x: 1}}]}`,
			object:   `{l: [{name: a, hosts: [x, z], m: {x: 1}}, {name: b, hosts: [x], m: {x: 2}}, {name: c, hosts: [x], m: {x: 1}, more: 1}]}`,
			findings: lines("deny r: l[name=a]"+hosted, "deny r: l[name=b]"+hosted, "warn r: l[name=c]"+hosted+noWorse),
		},
		"an outer item's list is part of what a join lacked": {
			rules: onWidget(`require: [{every: l, as: x, require: [{some: ports, where: [{path: $it.name, oneOf: "${{ $x.names[*] }}"}]}]}]`), to: widget,
			old: `{l: [{names: [a]}, {names: [b]}]}`, object: `{l: [{names: [c]}, {names: [b]}]}`,
			findings: lines("deny r: "+lacks+`one of "c" (from $x.names[*])`, "warn r: "+lacks+`one of "b" (from $x.names[*])`+noWorse),
		},
		"a Secret's value is no bound to be shown": {
			rules: `{name: r, match: {kinds: [Secret]}, require: [{some: 'data["*"]', where: [{path: $it, present: true}], count: {min: "${{ data.pin }}"}},
				{some: 'data["*"]', where: [{path: $it, equals: a}]}, {path: data, keys: {equals: a}}]}`, to: "Secret", object: `{data: {pin: "4711"}}`,
			findings: lines(`deny r: data["*"]: must have another number of items that is set`, `deny r: data["*"]: must have at least 1 item that is "a"`,
				`deny r: data.pin: is the key "pin", but each key must be "a"`),
		},
		"what a join lacked before is tolerated, and no more": {
			rules: targets, to: widget, old: `{wanted: [a], ports: [{name: x}]}`, object: `{wanted: [b, a], ports: [{name: z}]}`,
			findings: lines("deny r: "+lacks+`"b" (from $name)`, "warn r: "+lacks+`"a" (from $name)`+noWorse),
		},
		"a count may move towards its bound": {
			rules: few, to: widget, old: `{l: [a, a, a]}`, object: `{l: [a, a, b]}`, findings: lines(`warn r: l: has 2 such items, but must have at most 1 item that is "a"` + noWorse),
		},
		"and not away": {
			rules: few, to: widget, old: `{l: [a, a]}`, object: `{l: [a, a, a]}`, findings: lines(`deny r: l: has 3 such items, but must have at most 1 item that is "a"`),
		},
		"every item is new on CREATE":    {rules: added, to: widget, object: `{l: [a]}`, findings: lines(`deny r: l[0]: is "a", but must be like "ok*"`)},
		"only some are on UPDATE":        {rules: added, to: widget, old: `{l: [a]}`, object: `{l: [a, b]}`, findings: lines(`deny r: l[1]: is "b", but must be like "ok*"`)},
		"a some of $old passes a CREATE": {rules: kept, to: widget, object: `{first: a}`},
		"a line end is no way round a where": {
			rules: onWidget(`require: [{every: l, where: [{path: $it.a, regex: ".*root.*"}], require: [{path: $it.ok, present: true}]}]`), to: widget,
			object: `{l: [{a: "x\nroot"}]}`, findings: lines("deny r: l[0].ok: is not set, but must be set"),
		},
		"nor a way to count": {
			rules: onWidget(`require: [{some: l, where: [{path: $it, regex: "safe-.*"}]}]`), to: widget,
			object: `{l: ["safe-\nx"]}`, findings: lines("deny r: l: has no such item, but must have at least 1 item that matches safe-.*"),
		},
	})
}

func TestATraceSaysWhyASomeDoesNotHold(t *testing.T) {
	c := scenario{rules: `{name: r, deny: x, match: {kinds: [` + widget + `], where: [{some: l, where: [{path: $it.a, equals: 1}]}]}}`, to: widget, options: dispatch.Options{Trace: true}}
	_, table := c.compile(t)
	result := c.review(t, table, dispatch.Validate, "", c.request(t, []byte(`{"l":[{"a":2}]}`)))
	assert.Contains(t, fmt.Sprint(result.Steps), "match.where: l has no such item, but must have at least 1 item whose a is 1")
}

func TestALookUpIsIndexedThroughSome(t *testing.T) {
	_, table := scenario{rules: onWidget(`require: [{path: $lookup.c, present: false}], lookup: {c: {kind: Ingress, where: [
		{some: spec.rules, where: [{path: $it.host, equals: "${{ host }}"}, {every: $it.http.paths, require: [{path: $it.path, like: [/a*]}]}]}]}}`)}.compile(t)
	need := table.Needs()[0]
	assert.Equal(t, "spec.rules[*].host", need.Index.String())
	assert.Equal(t, "[spec.rules[*].host spec.rules[*].http.paths[*].path]", fmt.Sprint(need.Fields))
}

func TestAJoinStaysWithinItsLimitOrGetsAFinding(t *testing.T) {
	const (
		join    = `{every: a, as: outer, require: [{some: b, where: [{path: $it, equals: "${{ $outer }}"}]}]}`
		tooMany = "deny r: a: has too many items: the some and every of one rule look at 2,000,000 values at most"
	)
	judge := func(rule string, items int) (findings []string, bytes uint64) {
		c := scenario{rules: rule, to: widget}
		_, table := c.compile(t)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, result := c.phase(t, table, dispatch.Validate, fmt.Appendf(nil, `{"a":[%s],"b":[%[1]s]}`, numbers(items)))
		runtime.ReadMemStats(&after)
		for _, f := range result.Findings {
			findings = append(findings, f.Action.String()+" "+f.String())
		}
		return findings, after.TotalAlloc - before.TotalAlloc
	}
	for rule, within := range map[string][]string{
		onWidget(`require: [` + join + `]`):                                           nil,
		onWidget(`require: [{not: ` + join + `}], except: [{namespaces: [shop]}]`):    nil,
		`{name: r, deny: x, match: {kinds: [` + widget + `], where: [` + join + `]}}`: lines("deny r: x"),
	} {
		findings, small := judge(rule, 300)
		require.Equal(t, within, findings)
		findings, large := judge(rule, 3000)
		if assert.Less(t, large, 20*small+1<<20, rule); strings.Contains(rule, "except") {
			assert.Empty(t, findings)
		} else {
			assert.Equal(t, lines(tooMany), findings, rule)
		}
	}
}

// numbers is the inside of a list, from 1 to last.
func numbers(last int) string {
	list := make([]string, last)
	for i := range list {
		list[i] = fmt.Sprint(i + 1)
	}
	return strings.Join(list, ",")
}

func TestAJoinThatCanBeDecidedCanBeExplained(t *testing.T) {
	both := fmt.Sprintf(`a: [%s, none], b: [%[1]s]`, numbers(1000))
	runAll(t, map[string]scenario{
		"an old violation": {
			rules: onWidget(`require: [{every: a, as: outer, require: [{some: b, where: [{path: $it, equals: "${{ $outer }}"}]}]}]`), to: widget,
			old: `{` + both + `}`, object: `{more: 1, ` + both + `}`,
			findings: lines(`warn r: b: has no such item, but must have at least 1 item that is "none" (from $outer); allowed since this update makes it no worse`),
		},
		"an unresolved some": {
			rules: onWidget(`require: [{some: a, as: x, where: [{some: b, where: [{path: $it, equals: "${{ $x }}"}, {path: $it, equals: "${{ none }}"}]}]}]`), to: widget,
			object: fmt.Sprintf(`{a: [%s], b: [%[1]s]}`, numbers(440)), findings: lines("deny r: none: is not set, but must be set, since the rule uses its value"),
		},
	})
}

func TestAFaultKeepsNoTextThatWasMadeForIt(t *testing.T) {
	const items, long = 500, 200_000
	c := scenario{rules: onWidget(`require: [{every: l, require: [{path: $it, equals: "${{ long }}${{ $it }}"}]}, {path: $lookup.last, present: false}],
		lookup: {last: {kind: ConfigMap, name: a}}`), to: widget}
	_, table := c.compile(t)
	var before, held runtime.MemStats
	c.options.Cluster = watched{look: func() {
		runtime.GC()
		runtime.ReadMemStats(&held)
	}}
	runtime.GC()
	runtime.ReadMemStats(&before)
	_, result := c.phase(t, table, dispatch.Validate, fmt.Appendf(nil, `{"long":%q,"l":[0%s]}`, strings.Repeat("x", long), strings.Repeat(",0", items-1)))
	require.Len(t, result.Findings, items)
	require.NotZero(t, held.HeapAlloc)
	assert.Less(t, held.HeapAlloc, before.HeapAlloc+items*long/4)
}

// watched is a cluster with no objects, which lets a test look in while a rule runs.
type watched struct {
	lookup.Source
	look func()
}

func (w watched) Get(context.Context, target.Target, string, string) (string, error) {
	w.look()
	return "", nil
}

func TestAFailureWhileSelectingIsNotLostOnAnExemptContainer(t *testing.T) {
	scenario{
		rules: `{name: r, deny: x, lookup: {c: {kind: ConfigMap, name: a}}, except: [{containers: [a]}],
			match: {where: [{path: $container.name, equals: "${{ $lookup.c.data.name }}"}]}}`,
		object: pod(`{name: a}, {name: b}`), options: dispatch.Options{Cluster: stored{err: errors.New("it is down")}},
		findings: lines("deny r: $lookup.c: cannot be looked up: it is down"),
	}.run(t)
}
