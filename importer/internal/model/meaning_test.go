package model_test

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/importtest"
	m "github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/internal/kube/target"
)

type object = map[string]any

// A twin is a condition and, written plainly in Go, what it means. The scope has the pod, and then each item.
type twin struct {
	build func(scope []m.Path) m.Condition
	holds func(scope []any) bool
}

// A shape says which fields of an object hold text, and which hold lists.
type shape struct {
	texts []string
	lists map[string]*shape
}

func podShape() *shape {
	container := &shape{[]string{"image", "workingDir", "securityContext.seLinuxOptions.user", "livenessProbe.httpGet.host", "resources.limits.cpu"}, map[string]*shape{
		"env": {texts: []string{"name", "value"}}, "args": {texts: []string{""}}, "ports": {texts: []string{"name"}},
	}}
	return &shape{[]string{"spec.hostname", "spec.os.name", "spec.os"}, map[string]*shape{
		"spec.containers": container, "spec.initContainers": container, "spec.ephemeralContainers": container,
	}}
}

func words() []string { return []string{"a", "b", "ab", "a*", "0", "docker.io/library/a"} }

func pick[T any](r *rand.Rand, all []T) T { return all[r.IntN(len(all))] }

func dig(value any, path string) any {
	for _, name := range strings.FieldsFunc(path, isDot) {
		parent, _ := value.(object)
		value = parent[name]
	}
	return value
}

func isDot(r rune) bool { return r == '.' }

func randomLeaf(r *rand.Rand, shapes []*shape) twin {
	level := max(r.IntN(len(shapes)+2)-2, 0)
	level = len(shapes) - 1 - level
	field, a, b := pick(r, shapes[level].texts), pick(r, words()), pick(r, words())
	type form struct {
		build func(m.Path) m.Condition
		holds func(any) bool
	}
	text := func(passes func(string) bool) func(any) bool {
		return func(v any) bool { s, ok := v.(string); return ok && passes(s) }
	}
	forms := []form{{m.Present, func(v any) bool { return v != nil }}, {m.Absent, func(v any) bool { return v == nil }}}
	switch field {
	case "spec.os":
	case "resources.limits.cpu":
		forms = append(forms,
			form{func(p m.Path) m.Condition { return m.Max(p, m.Int(1)) }, text(func(s string) bool { return s <= "1" })},
			form{func(p m.Path) m.Condition { return m.Below(p, m.Int(1)) }, text(func(s string) bool { return s < "1" })})
	default:
		forms = append(forms,
			form{func(p m.Path) m.Condition { return m.Equals(p, m.Text(a)) }, func(v any) bool { return v == a }},
			form{func(p m.Path) m.Condition { return m.Optional(p, m.OneOf(p, m.Texts(a, b)...)) }, func(v any) bool { return v == nil || v == a || v == b }},
			form{func(p m.Path) m.Condition { return m.NoneOf(p, m.Texts(a, b)...) }, func(v any) bool { return v != a && v != b }},
			form{func(p m.Path) m.Condition { return m.Like(p, m.Prefix(m.Text(a))) }, text(func(s string) bool { return strings.HasPrefix(s, a) })},
			form{func(p m.Path) m.Condition { return m.Like(p, m.Wildcard("?b"), m.Text(b)) }, text(func(s string) bool { return s == "ab" || s == b })})
	}
	f := pick(r, forms)
	return twin{
		func(scope []m.Path) m.Condition {
			return f.build(scope[level].Field(strings.FieldsFunc(field, isDot)...))
		},
		func(scope []any) bool { return f.holds(dig(scope[level], field)) },
	}
}

func randomCondition(r *rand.Rand, shapes []*shape, depth int) twin {
	choice, level := r.IntN(9), len(shapes)-1
	if shapes[level].lists == nil || r.IntN(6) == 0 {
		level = 0
	}
	if depth == 0 || choice == 0 {
		return randomLeaf(r, shapes)
	}
	if choice <= 4 {
		a, b := randomCondition(r, shapes, depth-1), randomCondition(r, shapes, r.IntN(depth))
		return []twin{
			{func(s []m.Path) m.Condition { return m.Not(a.build(s)) }, func(s []any) bool { return !a.holds(s) }},
			{func(s []m.Path) m.Condition { return m.All(a.build(s), b.build(s)) }, func(s []any) bool { return a.holds(s) && b.holds(s) }},
			{func(s []m.Path) m.Condition { return m.Any(a.build(s), b.build(s)) }, func(s []any) bool { return a.holds(s) || b.holds(s) }},
			{func(s []m.Path) m.Condition { return m.Implies(a.build(s), b.build(s)) }, func(s []any) bool { return !a.holds(s) || b.holds(s) }},
		}[choice-1]
	}
	lists := []string{pick(r, []string{"env", "args", "ports"})}
	if level == 0 {
		all := []string{"spec.containers", "spec.initContainers", "spec.ephemeralContainers"}
		lists = pick(r, [][]string{all, all, all[:1], all[:2], all[1:]})
	}
	body := randomCondition(r, append(slices.Clip(shapes), shapes[level].lists[lists[0]]), depth-1)
	quantify, join, isEvery := m.Some, m.Any, choice > 6
	if isEvery {
		quantify, join = m.Every, m.All
	}
	return twin{
		func(scope []m.Path) m.Condition {
			var parts []m.Condition
			for _, list := range lists {
				parts = append(parts, quantify(scope[level].Field(strings.Split(list, ".")...), func(item m.Path) m.Condition { return body.build(append(slices.Clip(scope), item)) }))
			}
			return join(parts...)
		},
		func(scope []any) bool {
			return isEvery != slices.ContainsFunc(lists, func(list string) bool {
				items, _ := dig(scope[level], list).([]any)
				return slices.ContainsFunc(items, func(item any) bool { return body.holds(append(slices.Clip(scope), item)) != isEvery })
			})
		},
	}
}

// randomPod gives no container a field that it cannot have.
func randomPod(r *rand.Rand) object {
	word := func() any { return pick(r, words()) }
	sparse := func(o object) object {
		for _, key := range []string{"hostname", "os", "initContainers", "ephemeralContainers", "workingDir", "securityContext", "livenessProbe", "resources", "env", "args", "ports", "value"} {
			if r.IntN(3) == 0 {
				delete(o, key)
			}
		}
		return o
	}
	list := func(least int, item func() any) []any {
		items := make([]any, least+r.IntN(3-least))
		for i := range items {
			items[i] = item()
		}
		return items
	}
	containers := func(least int, lacks ...string) []any {
		return list(least, func() any {
			c := sparse(object{
				"name": "c" + string(rune('a'+r.IntN(26))) + string(rune('a'+r.IntN(26))), "image": word(), "workingDir": word(), "securityContext": object{"seLinuxOptions": object{"user": word()}},
				"livenessProbe": object{"httpGet": object{"host": word(), "port": 80}}, "resources": object{"limits": object{"cpu": pick(r, []string{"0", "1", "2"})}},
				"env": list(0, func() any { return sparse(object{"name": word(), "value": word()}) }), "args": list(0, word),
				"ports": list(0, func() any { return object{"name": word(), "containerPort": 80} }),
			})
			for _, field := range lacks {
				delete(c, field)
			}
			return c
		})
	}
	return object{"apiVersion": "v1", "kind": "Pod", "metadata": object{"name": "p"}, "spec": sparse(object{
		"hostname": word(), "os": object{"name": word()}, "automountServiceAccountToken": false, "containers": containers(1),
		"initContainers": containers(0, "livenessProbe"), "ephemeralContainers": containers(0, "livenessProbe", "ports", "resources"),
	})}
}

func write(t *testing.T, rules ...m.Rule) string {
	t.Helper()
	text, err := m.Document{Name: "p", Rules: rules}.YAML()
	require.NoError(t, err)
	return string(text)
}

func onPods() m.Selector { return m.Selector{Kinds: []target.Target{target.Of("v1", "Pod")}} }

func TestSimplifyingAndWritingKeepTheMeaning(t *testing.T) {
	r := rand.New(rand.NewPCG(24, 1))
	verdicts := map[bool]int{}
	for range 400 {
		c := randomCondition(r, []*shape{podShape()}, 1+r.IntN(4))
		built, selected := c.build([]m.Path{pick(r, []m.Path{m.Pod(), m.Object()})}), onPods()
		selected.Where = m.Not(built)
		rules := []m.Rule{{Name: "require", Match: onPods(), Verb: m.Require{Condition: built}}, {Name: "where", Match: selected, Verb: m.Deny{Message: m.Text("no")}}}
		rules = append(rules, m.Rule{Name: "simplified", Match: onPods(), Verb: m.Require{Condition: m.Simplify(built)}})
		text := write(t, slices.DeleteFunc(rules, m.Rule.IsIdle)...)
		cluster := importtest.Install(t, text, "")
		for range 12 {
			pod := randomPod(r)
			manifest, err := json.Marshal(pod)
			require.NoError(t, err)
			refusedBy := map[string]bool{}
			for _, finding := range cluster.Create(string(manifest)).Findings {
				refusedBy[finding.Rule] = true
			}
			want, holds := map[string]bool{}, c.holds([]any{pod})
			if verdicts[holds]++; !holds {
				want = map[string]bool{"require": true, "where": true, "simplified": true}
			}
			require.Equal(t, want, refusedBy, "%s\n%s", text, manifest)
		}
	}
	require.Greater(t, min(verdicts[true], verdicts[false]), 1000)
}

func TestSearchAgreesWithGo(t *testing.T) {
	expressions := []string{``, `a`, `^a`, `a$`, `^a$`, `^a|b$`, `^a|^b`, `a$|b$`, `^(a|b)$`, `a.b`, `^a.*$`, `(?i)^A`, `(?m)^b$`, `^a(?m)$`, `a\$`, `\Qa$`, `^*a`, `[^a]`, `^.+$`, `.*`, `(?s)a.b`, `\bb`, `^$`, `ab|ac`}
	for _, expression := range expressions {
		found, err := m.Search(m.Object("data", "v"), expression)
		require.NoError(t, err)
		match := m.Selector{Kinds: []target.Target{target.Of("v1", "ConfigMap")}}
		text := write(t, m.Rule{Name: "is", Match: match, Verb: m.Require{Condition: found}}, m.Rule{Name: "is-not", Match: match, Verb: m.Require{Condition: m.Not(found)}})
		cluster := importtest.Install(t, text, "")
		for _, value := range []string{"", "a", "b", "ab", "ba", "xa", "a$", "a\nb", "axb", "a\n", "\nb", "xac", "A"} {
			quoted, err := json.Marshal(value)
			require.NoError(t, err)
			findings := cluster.Create(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"},"data":{"v":` + string(quoted) + `}}`).Findings
			require.Len(t, findings, 1, "%q on %q:\n%s", expression, value, text)
			require.Equal(t, regexp.MustCompile(expression).MatchString(value), findings[0].Rule == "is-not", "%q on %q:\n%s", expression, value, text)
		}
	}
}
