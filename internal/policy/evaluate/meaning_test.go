package evaluate_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/engine/dispatch"
)

// refuses reports whether a scenario's checks deny its object.
func (c scenario) refuses(t *testing.T) bool {
	t.Helper()
	_, table := c.compile(t)
	_, result := c.phase(t, table, dispatch.Validate, toJSON(t, c.object))
	return result.Denied()
}

func TestAListIsReadAsPeopleWriteOne(t *testing.T) {
	for text, want := range map[string]string{
		"gold, silver\n":                     `[gold, silver]`,
		`["gold", "silver"]`:                 `[gold, silver]`,
		"[gold,\r\n 'silver',\r\n]\r\n":      `[gold, silver]`,
		"- gold\n  - \"silver\"\n":           `[gold, silver]`,
		"- 1.10\n- *.a.io\n- no\n":           `["1.10", "*.a.io", "no"]`,
		`"CN=a,O=b", '"c"', "", it's, "d" e`: `["CN=a,O=b", '"c"', "", "it's", '"d" e']`,
		"[::1]:80, [::2]":                    `["[::1]:80", "[::2]"]`,
		`["[::1]"]`:                          `["[::1]"]`,
		"-v, --debug, [":                     `[-v, --debug, "["]`,
		"[]":                                 `[]`,
		"-  a\n\n":                           `[a]`,
	} {
		object := "{text: " + strconv.Quote(text)
		t.Run(text, scenario{
			rules: onWidget(`set: [{path: out, value: "${{ text | list }}"}]`), to: widget, object: object + "}", want: object + ", out: " + want + "}",
		}.run)
	}
}

func TestStarsArePatternsOnlyInAListThatTheRequesterCannotWrite(t *testing.T) {
	options := cluster(t, `[{kind: Namespace, metadata: {name: shop, annotations: {hosts: "*.example.com"}}},
		{kind: ConfigMap, metadata: {namespace: platform, name: c}, data: {hosts: "*.example.com", banned: "docker.io/*"}},
		{kind: ConfigMap, metadata: {namespace: shop, name: c}, data: {hosts: "*.example.com"}}]`)
	const list, plain = `"${{ $lookup.c.data.hosts | list }}"`, `deny r: host: is "a.example.com", but must be like "*.example.com", in which a star is only a star (from `
	host := func(lookup, test string, findings ...string) scenario {
		return scenario{
			rules: onWidget(`lookup: {c: {kind: ConfigMap, ` + lookup + `}}, require: [{path: host, ` + test + `}]`),
			to:    widget, object: `{host: a.example.com, name: c}`, options: options, findings: findings,
		}
	}
	const named = "namespace: platform, name: c"
	runAll(t, map[string]scenario{
		"an object that is named in full": host(named, "like: "+list),
		"the Namespace":                   host(named, `like: "${{ $namespace.metadata.annotations.hosts | list }}"`),
		"a banned registry": {
			rules:  `{name: r, lookup: {c: {kind: ConfigMap, ` + named + `}}, require: [{path: $container.image, notLike: "${{ $lookup.c.data.banned | list }}"}]}`,
			object: pod("{name: a, image: nginx}"), options: options,
			findings: lines(`deny r: spec.containers[name=a].image: is "nginx", but must not be like "docker.io/*" (from $lookup.c.data.banned)`),
		},
		"not an object of the request's namespace": host("name: c", "like: "+list, plain+"$lookup.c.data.hosts)"),
		"nor text that is no list":                 host(named, `like: "${{ $lookup.c.data.hosts }}"`, plain+"$lookup.c.data.hosts)"),
		"nor a name from the request": host(`namespace: platform, name: "${{ name }}"`, "like: "+list,
			`deny r: host: is "a.example.com", but must be like a hidden value (from $lookup.c.data.hosts)`),
		"nor the Namespace that is being written": {
			rules: `{name: r, match: {kinds: [Namespace]}, require: [{path: host, like: "${{ $namespace.metadata.annotations.hosts | list }}"}]}`, to: "Namespace",
			object: `{host: a.example.com, metadata: {annotations: {hosts: "*.example.com"}}}`, findings: lines(plain + "$namespace.metadata.annotations.hosts)"),
		},
		"a list that rules out less than it seems to says so": host("name: c", "notLike: "+list,
			"warn r: $lookup.c.data.hosts: is used in notLike, where its star is only a star"),
	})
}

func TestALineEndIsNoWayRoundARegex(t *testing.T) {
	options := cluster(t, `[{kind: ConfigMap, metadata: {namespace: shop, name: c}, text: "a\nroot"}]`)
	const other = `lookup: {c: {kind: ConfigMap, where: [%s]}}, require: [{path: $lookup.c, present: `
	for _, c := range []struct {
		// rule has a place for a condition. It refuses if that holds, or else if it does not.
		rule      string
		ifItHolds bool
	}{
		{`match: {kinds: [` + widget + `]}, require: [%s]`, false},
		{`match: {kinds: [` + widget + `]}, require: [{not: %s}]`, true},
		{`match: {kinds: [` + widget + `], where: [%s]}, deny: x`, true},
		{`match: {kinds: [` + widget + `], where: [{not: %s}]}, deny: x`, false},
		{`match: {kinds: [` + widget + `]}, except: [{where: [%s]}], deny: x`, false},
		{`match: {kinds: [` + widget + `]}, except: [{where: [{not: %s}]}], deny: x`, true},
		{`match: {kinds: [` + widget + `]}, ` + other + `true}]`, false},
		{`match: {kinds: [` + widget + `]}, ` + other + `false}]`, true},
	} {
		for regex, refused := range map[string]bool{
			".*root.*": true, "(?s).*root.*": c.ifItHolds, "(?-s).*root.*": !c.ifItHolds, ".+": c.ifItHolds, ".*": c.ifItHolds, ".*other.*": !c.ifItHolds,
		} {
			rule := "{name: r, " + fmt.Sprintf(c.rule, `{path: text, regex: "`+regex+`"}`) + "}"
			assert.Equal(t, refused, scenario{rules: rule, to: widget, object: `{text: "a\nroot"}`, options: options}.refuses(t), rule)
		}
	}
	scenario{
		rules: onWidget(`require: [{path: text, regex: "a.*"}]`), to: widget, object: `{text: "a\n"}`,
		findings: lines("deny r: text: has a line end, which a . matches only after (?s), but must match a.*"),
	}.run(t)
}

func TestANameSelectsAWorkloadAndItsPodsInBothPhases(t *testing.T) {
	under := func(pattern, to, name, metadata string, spared bool) scenario {
		except := `except: [{names: ["` + pattern + `"]}]`
		c := scenario{
			rules: `{name: m, ` + except + `, set: [{path: $pod.spec.hostname, value: a}]}, {name: r, ` + except + `, require: [{path: $pod.spec.hostPID, present: false}]}`,
			to:    to, name: name, object: `{metadata: {` + metadata + `}, spec: {hostPID: true}}`,
		}
		switch {
		case to != "Pod":
			c.object = workload(c.object)
			if !spared {
				c.findings = lines("deny r: spec.template.spec.hostPID: is true, but must not be set")
			}
		case !spared:
			c.want, c.findings = `{metadata: {`+metadata+`}, spec: {hostPID: true, hostname: a}}`, lines("deny r: spec.hostPID: is true, but must not be set")
		}
		return c
	}
	runAll(t, map[string]scenario{
		"the workload":             under("agent*", "DaemonSet", "agent", "", true),
		"by the start of its Pods": under("agent-*", "DaemonSet", "agent", "", true),
		"nor under a rule that judges no Pods": {
			rules: `{name: r, match: {kinds: [DaemonSet], names: [agent-*]}, require: [{path: $pod.spec.hostPID, present: false}]}`,
			to:    "DaemonSet", name: "agent", object: workload(`{spec: {hostPID: true}}`),
		},
		"not another workload":          under("agent-*", "DaemonSet", "agents", "", false),
		"a Pod with no name yet":        under("agent*", "Pod", "", "generateName: agent-", true),
		"not one that has a name":       under("agent*", "Pod", "web", "name: web, generateName: agent-", false),
		"nor by a pattern with an end":  under("*-", "Pod", "", "generateName: agent-", false),
		"nor by the generateName alone": under("agent-", "Pod", "", "generateName: agent-", false),
	})
}

func TestAnObjectInACollectionDeleteHasItsName(t *testing.T) {
	scenario{
		rules: `{name: r, match: {kinds: [DELETE ConfigMap], where: [{path: $request.name, equals: keep}]}, deny: x}`,
		to:    "DELETE ConfigMap", old: `{metadata: {name: keep}}`, findings: lines("deny r: x"),
	}.run(t)
}

func TestAnEqualQuantityIsNotWrittenAgainOnAnyKind(t *testing.T) {
	for _, kinds := range []string{"ResourceQuota", "ResourceQuota, Service", "ResourceQuota, " + widget, `"*"`} {
		t.Run(kinds, scenario{
			rules: `{name: r, match: {kinds: [` + kinds + `]}, set: [{path: spec.hard.cpu, value: 1}]}`, to: "ResourceQuota", object: `{spec: {hard: {cpu: 1000m}}}`,
		}.run)
	}
}
