package evaluate_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/engine/dispatch"
)

func TestKeysNamesEachKeyThatFails(t *testing.T) {
	const object = `{m: {a: 1, b.io/x: 2, gone: null}, ports: {"22": ssh, "8080": web}, l: [{name: v, nfs: {}}, {name: w, secret: {}}], allowed: "a, b.io/x", word: text}`
	for condition, findings := range map[string][]string{
		`{path: m, keys: {oneOf: [a, b.io/x]}}`:             nil,
		`{path: m, keys: {oneOf: "${{ allowed | list }}"}}`: nil,
		`{path: none, keys: {equals: a}}`:                   nil,
		`{path: m, keys: {like: [c*]}}`:                     lines(`m.a: is the key "a", but each key must be like "c*"`, `m["b.io/x"]: is the key "b.io/x", but each key must be like "c*"`),
		`{path: m, keys: {noneOf: [x, a, gone]}}`:           lines(`m.a: is the key "a", but must not be set`),
		`{path: m, keys: {notLike: ["*.io/*"], regex: a}}`:  lines(`m["b.io/x"]: is the key "b.io/x", but each key must match a`),
		`{path: m, count: {max: 1}, keys: {noneOf: [a]}}`:   lines("m: has 3 items, but must have at most 1 item", `m.a: is the key "a", but must not be set`),
		`{path: ports, keys: {min: 1024}}`:                  lines(`ports.22: is the key "22", but each key must be at least 1024`),
		`{path: "l[*]", keys: {oneOf: [name, secret]}}`:     lines(`l[name=v].nfs: is the key "nfs", but each key must be one of "name", "secret"`),
		`{path: word, keys: {noneOf: [a]}}`:                 lines(`word: is "text", but must be an object`),
		`{not: {path: m, keys: {noneOf: [a]}}}`:             nil,
		`{not: {path: m, keys: {noneOf: [z]}}}`:             lines(`m: is an object, but must have a key that is "z"`),
	} {
		c := scenario{rules: onWidget(`require: [` + condition + `]`), to: widget, object: object}
		for _, finding := range findings {
			c.findings = append(c.findings, "deny r: "+finding)
		}
		t.Run(condition, c.run)
	}
}

func TestKeysGetsWhatEveryRuleGets(t *testing.T) {
	const (
		banned = `{name: r, match: {kinds: [Pod]}, require: [{path: metadata.annotations, keys: {noneOf: [a, b], notLike: [c/*]}}]}`
		isSet  = `, but must not be set`
	)
	with := func(annotations string) string { return `{metadata: {annotations: {` + annotations + `}}}` }
	runAll(t, map[string]scenario{
		"an old key is tolerated while its value stays": {
			rules: banned, old: with("a: x, b: x"), object: with("a: x, b: z, c/d: x"),
			findings: lines(`warn r: metadata.annotations.a: is the key "a"`+isSet+"; allowed since this update makes it no worse",
				`deny r: metadata.annotations.b: is the key "b"`+isSet, `deny r: metadata.annotations["c/d"]: is the key "c/d"`+isSet),
		},
		"a status write": {rules: banned, to: "Pod/status", old: `{}`, object: with("a: x"), findings: lines(`deny r: metadata.annotations.a: is the key "a"` + isSet)},
		"a binding":      {rules: banned, to: "Pod/binding", object: with("c/d: x, e: x"), findings: lines(`deny r: metadata.annotations["c/d"]: is the key "c/d"` + isSet)},
		"an allow-list covers a status write": {
			rules: `{name: r, match: {kinds: [Service]}, require: [{path: metadata.annotations, keys: {equals: a}}]}`, to: "Service/status", old: `{}`, object: with("b: x"),
			findings: lines(`deny r: metadata.annotations.b: is the key "b", but each key must be "a"`),
		},
		"in a where it is still every key": {
			rules: `{name: r, deny: x, match: {kinds: [Pod], where: [{path: metadata.annotations, keys: {equals: a}}]}}`, object: with("a: x, b: x"),
		},
	})
	_, table := scenario{rules: banned}.compile(t)
	var conditions string
	for _, entry := range table.Webhooks()[0].Entries(dispatch.Validate) {
		for _, c := range entry.Conditions {
			conditions += fmt.Sprint(c)
		}
	}
	assert.Contains(t, conditions, "c/", "a status write makes a call only for a banned key")
}
