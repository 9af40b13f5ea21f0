package model_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/importtest"
	m "github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/target"
)

func TestConditionsReadAsAPersonWouldWriteThem(t *testing.T) {
	a, b, x, y := m.Object("a"), m.Object("b"), m.Text("x"), m.Text("y")
	named := func(item m.Path) m.Condition { return m.Present(item.Field("name")) }
	for want, c := range map[string]m.Condition{
		`- {path: a, equals: x}`:                                m.All(m.Truth(true), m.Not(m.Not(m.Equals(a, x))), m.Any(m.Truth(false), m.Present(a))),
		`- {path: a, noneOf: [x, "y"]}`:                         m.Not(m.Any(m.Equals(a, x), m.Equals(a, y))),
		`- {path: a, oneOf: [x, "y"], optional: true}`:          m.Any(m.Equals(a, x), m.Absent(a), m.Equals(a, y)),
		`- {path: a, equals: "${{ b }}"}`:                       m.All(m.Present(a), m.Equals(a, m.Ref(b))),
		`- {path: b, equals: x}`:                                m.Any(m.All(m.CountMin(a, m.Int(1)), m.Absent(a)), m.Equals(b, x)),
		`- {path: a, noneOf: [x]}`:                              m.Any(m.NoneOf(a, m.Text(""), m.List(), x), m.OneOf(a, m.Text(""), m.List())),
		`- {path: a, min: 1, max: 2Gi}`:                         m.All(m.Min(a, m.Int(1)), m.All(m.Max(a, m.Text("2Gi")))),
		`- {path: a.b, present: false}`:                         m.Implies(m.Present(a), m.Absent(a.Field("b"))),
		`- {path: "a[*].b[*].name", present: true}`:             m.Every(a, func(item m.Path) m.Condition { return m.Every(item.Field("b"), named) }),
		`- {path: "a[*].name", present: false}`:                 m.Not(m.Some(a, named)),
		`- {path: a, count: {max: 0}}`:                          m.Every(a, func(m.Path) m.Condition { return m.Truth(false) }),
		`- {path: a, regex: '(?s)x\*.*'}`:                       m.Like(a, m.Prefix(m.Text("x*"))),
		`- {path: a, regex: ".+"}`:                              m.Like(a, m.Wildcard("?*")),
		`- {path: $container.image, notLike: ["*:latest"]}`:     m.Not(m.Like(m.Container("image"), m.Glob("*:latest"))),
		`- {path: $container.name, present: true}`:              m.EveryContainer(m.Object(), named),
		`- {path: a, max: "${{ $values.p_most }}"}`:             m.Max(a, m.Parameter("most", m.Int(3))),
		`- {path: a, equals: '${{ b | "x" | lower }}'}`:         m.Equals(a, m.From(b).Or("x").Lower().Value()),
		"- some: a\n  where: [{path: $it.name, present: true}]": m.Some(a, named),
		"- every: ports\n  as: port\n  require:\n    - some: b\n      where: [{path: $it, equals: \"${{ $port }}\"}]": m.Every(m.Object("ports"), func(outer m.Path) m.Condition {
			return m.Some(b, func(inner m.Path) m.Condition { return m.Equals(inner, m.Ref(outer)) })
		}),
	} {
		_, got, _ := strings.Cut(write(t, m.Rule{Name: "r", Match: onPods(), Verb: m.Require{Condition: c}}), "\n    require:")
		assert.Equal(t, want, strings.TrimSpace(strings.ReplaceAll(got, "\n      ", "\n")))
	}
}

func TestAGuardStaysWhereItDecides(t *testing.T) {
	a, b := m.Object("a"), m.Object("b")
	guarded := func(c m.Condition) m.Condition { return m.All(m.Present(a), c) }
	for _, c := range []m.Condition{
		guarded(m.NoneOf(a, m.Ref(b))),
		guarded(m.Equals(a, m.Ref(m.Old("a")))),
		m.EveryWhere(b, func(item m.Path) (_, _ m.Condition) {
			return guarded(m.Equals(a, m.Ref(item.Field("c")))), m.Absent(item.Field("d"))
		}),
	} {
		assert.Contains(t, write(t, m.Rule{Name: "r", Verb: m.Require{Condition: c}}), "{path: a, present: true}")
	}
}

func TestALongListIsWrittenOnceInARule(t *testing.T) {
	zones := m.Texts("europe-north-first", "europe-north-second", "europe-south-first", "europe-south-second")
	rule := func(name string) m.Rule {
		return m.Rule{Name: name, Match: m.Selector{Kinds: []target.Target{target.Of("v1", "ConfigMap")}},
			Verb: m.Require{Condition: m.All(m.OneOf(m.Object("data", "home"), zones...), m.OneOf(m.Object("data", "zone"), zones...))}}
	}
	text := write(t, rule("a"), rule("b"))
	assert.Equal(t, 2, strings.Count(text, "europe-north-first"), text)
	cluster := importtest.Install(t, text, "")
	for zone, findings := range map[string]int{"europe-south-first": 0, "moon": 2} {
		assert.Len(t, cluster.Create("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {home: europe-north-first, zone: "+zone+"}}").Findings, findings)
	}
}

func TestSearchAddsNoSecondEnding(t *testing.T) {
	found, err := m.Search(m.Object("metadata", "name"), "^a.*")
	require.NoError(t, err)
	assert.Contains(t, write(t, m.Rule{Name: "r", Verb: m.Require{Condition: found}}), "regex: a.*}")
}

func TestKeysTakesOnlyPlainTests(t *testing.T) {
	c, ok := m.Keys(m.Object("a"), func(key m.Path) m.Condition { return m.All(m.NoneOf(key, m.Text("x")), m.Like(key, m.Glob("b*"))) })
	require.True(t, ok)
	assert.Contains(t, write(t, m.Rule{Name: "r", Verb: m.Require{Condition: c}}), `- {path: a, keys: {noneOf: [x], like: [b*]}}`)
	_, ok = m.Keys(m.Object("a"), func(key m.Path) m.Condition { return m.Any(m.Present(m.Object("b")), m.Equals(key, m.Text("x"))) })
	assert.False(t, ok)
}

func TestTextStaysText(t *testing.T) {
	match := m.Selector{Kinds: []target.Target{target.Of("v1", "ConfigMap")}}
	for _, text := range []string{
		"${{ metadata.name }}", "$${{ x }}", "${{ $values.a }}", "${{", "yes", "No", "1e3", "0x10", "1_000", "12:30", "2001-01-01", "~", "null", "", " a", "a ", "a: b", "a #b", "a:",
		"*a", "&a", "!a", "- a", "a,b", "<<", "=", "a\nb\n", "\n  - name: x", "\t", `"'\`, "\x1b[2J", "\u2028", "é", "100m", strings.Repeat("long ", 60),
	} {
		cluster := importtest.Install(t, write(t, m.Rule{Name: "r", Match: match, Advice: text, Verb: m.Set{
			{Path: m.Object("data", "plain"), Value: m.Text(text)}, {Path: m.Object("data", "fallback"), Value: m.From(m.Object("data", "none")).Or(text).Value()},
		}}), "")
		var got struct{ Data map[string]string }
		require.NoError(t, json.Unmarshal([]byte(cluster.Mutate("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")), &got))
		assert.Equal(t, map[string]string{"plain": text, "fallback": text}, got.Data)
	}
}

func TestWhatTheFormatCannotHoldIsAnError(t *testing.T) {
	a := m.Object("a")
	for want, rule := range map[string]m.Rule{
		`no path can name "b*"`:      {Verb: m.Require{Condition: m.Present(a.Field("b*"))}},
		"is many values":             {Verb: m.Require{Condition: m.Present(a.Items())}},
		"a dollar sign cannot stand": {Verb: m.Deny{Message: m.Concat(m.Text("$"), m.Ref(a))}},
		"as a use of $values":        {Match: m.Selector{Names: []string{"${{ $values.a }}"}}, Verb: m.Deny{Message: m.Text("no")}},
	} {
		_, err := m.Document{Name: "p", Rules: []m.Rule{rule}}.YAML()
		assert.ErrorContains(t, err, want)
	}
}
