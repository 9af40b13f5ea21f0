package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/policy"
)

const valuesHeader = "apiVersion: usher.internal/v1\nkind: Values\n"

// compileWith takes a policy with these values on line 3 and its rule r on line 5, and a cluster's values on line 3 of another file.
func compileWith(declared, rule, overridden string) (*policy.Set, error) {
	return policy.Compile([]policy.File{
		{Name: "p.yaml", Data: []byte(header + "values: " + declared + "\nrules:\n- {name: r, " + rule + "}\n")},
		{Name: "v.yaml", Data: []byte(valuesHeader + "values: " + overridden)},
	})
}

func TestAValueIsAsIfTheAuthorHadWrittenIt(t *testing.T) {
	const values = `{mode: warn, none: [], names: [a.io, b.io], count: 3, version: 1.10, key: team, star: "re*", limits: {cpu: 1m, memory: [1Ki]}, text: "a: [b"}`
	for used, written := range map[string]string{
		`action: "${{ $values.mode }}", requireImages: {registries: "${{$values.names}}"}`:                                                       `action: warn, requireImages: {registries: [a.io, b.io]}`,
		`require: [{path: $container.name, oneOf: [x, "${{ $values.names }}", "${{ $values.none }}"]}]`:                                          `require: [{path: $container.name, oneOf: [x, a.io, b.io]}]`,
		`match: {kinds: [Pod]}, set: [{path: extra, value: {n: "${{ $values.count }}", t: "x${{ $values.count }}", l: "${{ $values.names }}"}}]`: `match: {kinds: [Pod]}, set: [{path: extra, value: {n: 3, t: x3, l: [a.io, b.io]}}]`,
		`set: [{path: '$pod.metadata.labels["${{ $values.key }}"]', value: "${{ $values.version }}"}]`:                                           `set: [{path: $pod.metadata.labels.team, value: "1.10"}]`,
		`require: [{path: $container.image, notLike: ["${{ $values.star }}", "*"]}]`:                                                             `require: [{path: $container.image, notLike: ["re*", "*"]}]`,
		`requireResources: {max: {cpu: "${{ $values.limits.cpu }}", memory: "${{ $values.limits.memory[0] }}"}, limits: [cpu]}`:                  `requireResources: {max: {cpu: 1m, memory: 1Ki}, limits: [cpu]}`,
		`match: {kinds: [Pod]}, deny: '${{ $values.text }} ${{ metadata.labels.none | "${{ $values.key }}" }} $${{ $values.key }}'`:              `match: {kinds: [Pod]}, deny: 'a: [b team $${{ $values.key }}'`,
	} {
		want, err := compile(oneRule(written))
		require.NoError(t, err)
		wantReplies, err := answers(t, want, "pod-create-small")
		require.NoError(t, err)
		require.Regexp(t, `"(patch|warnings|status)"`, wantReplies, written)
		for declared, overridden := range map[string]string{values: "{}", `{mode: audit, none: [c], names: , count: 0, version: 1, key: a, star: a, limits: {a: b}, text: a}`: values} {
			got, err := compileWith(declared, used, overridden)
			require.NoError(t, err, used)
			replies, err := answers(t, got, "pod-create-small")
			require.NoError(t, err)
			assert.Equal(t, wantReplies, replies, used)
		}
	}
}

func TestAListThatValuesLeaveEmptyMatchesNothing(t *testing.T) {
	const none = `"${{ $values.l }}"`
	refuses := func(text string) bool {
		set, err := compile(text + "\nvalues: {l: []}")
		require.NoError(t, err, text)
		assert.Empty(t, set.Warnings, text)
		replies, err := answers(t, set, "pod-create-small")
		require.NoError(t, err)
		return strings.Contains(replies, `"allowed":false`)
	}
	const failing = `require: [{path: $container.name, equals: none}]`
	for _, key := range []string{"kinds", "operations", "namespaces", "names", "users", "userGroups", "containers", "images", "containerTypes"} {
		for _, list := range []string{none, "[" + none + "]"} {
			assert.False(t, refuses(oneRule("match: {"+key+": "+list+"}, accept: [literal-star], "+failing)), key)
			assert.True(t, refuses(oneRule("except: [{"+key+": "+list+"}], "+failing)), key)
		}
	}
	for test, want := range map[string]bool{"oneOf": true, "like": true, "noneOf": false, "notLike": false} {
		assert.Equal(t, want, refuses(oneRule("require: [{path: $container.name, "+test+": "+none+"}]")), test)
	}
	assert.True(t, refuses(oneRule("podSecurity: restricted, except: [{controls: "+none+"}]")))
	assert.False(t, refuses(oneRule("requireImages: {denyTags: "+none+"}")))
	for operator, want := range map[string]bool{"In": false, "NotIn": true} {
		assert.Equal(t, want, refuses(oneRule(failing)+"namespaceSelector: {matchExpressions: [{key: a, operator: "+operator+", values: "+none+"}]}"), operator)
	}
	const team = "apiVersion: usher.internal/v1\nkind: Exceptions\nnamespaces: %s\nexcept: [{rules: [r]}]\n---\n"
	assert.True(t, refuses(fmt.Sprintf(team, none)+oneRule(failing)))
	assert.False(t, refuses(fmt.Sprintf(team, "[shop]")+oneRule("match: {names: "+none+"}, "+failing)), "a team may name a rule that is switched off")
}

func TestARuleThatValuesSwitchOffLeavesNothingBehind(t *testing.T) {
	const (
		text     = "values: {l: []}\nannotate: true\nworkloads: {a.io/v1/Job: spec.template}\n"
		defaults = "defaultResources: {limits: {cpu: 1}}"
	)
	assert.Empty(t, warningsOf(t, oneRule(`match: {namespaces: "${{ $values.l }}"}, `+defaults)+text), "the keys are for that rule")

	set, err := compile(oneRule(defaults) + text + `namespaceSelector: {matchExpressions: [{key: a, operator: In, values: "${{ $values.l }}"}]}`)
	require.NoError(t, err)
	assert.Empty(t, set.Warnings)
	assert.Empty(t, set.Webhooks[0].ChangedByEntries(), "a policy for no namespace guards the annotation in none")
}

func TestAnItemsNameMayStartWithValues(t *testing.T) {
	set, err := compile(oneRule(`require: [{every: $pod.spec.containers, as: valuesFrom, require: [{path: $pod.spec.hostname, equals: "${{ $valuesFrom.name }}"}]}]`))
	require.NoError(t, err)
	replies, err := answers(t, set, "pod-create-small")
	require.NoError(t, err)
	assert.Contains(t, replies, "(from $valuesFrom.name)")
}

func TestManyDocumentsCannotEachTakeALargeValue(t *testing.T) {
	declared := header + "rules: []\nvalues: {a: " + strings.Repeat("x", 900_000) + "}\n"
	const user = "---\napiVersion: usher.internal/v1\nkind: Exceptions\nnamespaces: [a]\nexcept: [{rules: [r], reason: 'a ${{ $values.a }}'}]\n"
	_, err := compile(declared + strings.Repeat(user, 4))
	require.NoError(t, err)
	_, err = compile(declared + strings.Repeat(user, 5))
	assert.EqualError(t, err, "p.yaml:29: values add more than 4 MiB to all documents together: keep a long list in a ConfigMap, and look it up")
}

func TestAMistakeWithValuesNamesTheUseAndTheValue(t *testing.T) {
	const deny = "match: {kinds: [Pod]}, deny: x"
	for _, c := range []struct{ declared, rule, overridden, want string }{
		{"{mode: warn}", `action: "${{ $values.mode }}", ` + deny, "{mode: wran}", `p.yaml:5: rule r: action cannot be "wran": did you mean "warn"? (with $values.mode from v.yaml:3)`},
		{"{low: 5}", `require: [{path: $pod.spec.priority, min: "${{ $values.low }}", max: 1}]`, "{}", "p.yaml:5: rule r: min is above max, so nothing can pass (with $values.low from p.yaml:3)"},
		{"{l: [a]}", `requireImages: {registries: "${{ $values.l }}"}`, "{l: []}", "p.yaml:5: rule r: registries is empty, which would refuse every image: give it an item (with $values.l from v.yaml:3)"},
		{"{l: []}", `require: "${{ $values.l }}"`, "{}", "p.yaml:5: rule r: require is empty: give it an item, or leave it out (with $values.l from p.yaml:3)"},
		{"{mode: warn}", deny, "{mod: warn}", `v.yaml:3: no policy declares the value "mod": did you mean "mode"?`},
		{"{mode: warn}", `action: "${{ $values.mod }}", ` + deny, "{}", `p.yaml:5: no policy declares the value "mod": did you mean "mode"?`},
		{"{a: 1}", deny, "{a: 1}\n---\n" + valuesHeader + "values: {a: 1}", "v.yaml:7: the value a is also set at v.yaml:3: set it in one Values document only"},
		{"{a: 1.10}", deny, "{}\n---\n" + header + "values: {a: 1.1}\nrules: []", "v.yaml:7: the value a is declared otherwise at p.yaml:3: make the two equal, or rename one"},
		{"{a: 1}", deny, `{a: [{b: "${{ metadata.name }}"}]}`, "v.yaml:3: the value a holds ${{, but a value is plain data: write the reference in the rule"},
		{"{a.b: 1}", deny, "{}", `p.yaml:3: "a.b" cannot follow $values: name a value with letters, digits, - and _`},
		{"{l: [a]}", `advice: "use ${{ $values.l }}", ` + deny, "{}", "p.yaml:5: $values.l from p.yaml:3 is not text or a number, so nothing may stand beside it"},
		{"{m: {a: 1}}", `advice: "${{ $values.m.a }}", ` + deny, "{m: {b: 1}}", "p.yaml:5: there is no $values.m.a from v.yaml:3: a Values document replaces a value whole, and a path into one takes only names and indexes"},
		{"{a: b}", `advice: "${{ $values.a | lower }}", ` + deny, "{}", "p.yaml:5: write ${{ $values.NAME }}: a value is filled in as it is, so it takes no fallback or conversion"},
		{"{a: b}", `match: {kinds: [Pod], labels: {"${{ $values.a }}": c}}, deny: x`, "{}", "p.yaml:5: $values is filled in only in values, and this is a key: put the whole mapping in a value"},
		{"{a: b}", `require: [{path: $values.a, equals: b}]`, "{}", `p.yaml:5: rule r: path "$values.a": $values starts no path: it is filled in at load, where a value has ${{ $values.NAME }}`},
		{"{a: b}", deny, "{}\nrules: []", `v.yaml:4: unknown key "rules" in the document: use one of: apiVersion, kind, values`},
		{"{a: " + strings.Repeat("x", 100_000) + "}", `advice: "` + strings.Repeat("${{ $values.a }}", 11) + `", ` + deny, "{}", "p.yaml:5: values add more than 1 MiB to this document: split it"},
	} {
		_, err := compileWith(c.declared, c.rule, c.overridden)
		assert.EqualError(t, err, c.want)
	}
	_, err := compileWith("{m: {a: 1, b: [2]}}", deny, "{}\n---\n"+header+"values: {m: {b: [2], a: 1}}\nrules: []")
	assert.NoError(t, err, "two declarations may be equal")
}

func TestSeveralPathsAreReadInTheirOrder(t *testing.T) {
	shared, own := t.TempDir(), t.TempDir()
	for path, text := range map[string]string{
		filepath.Join(shared, "policy.yaml"): oneRule("podSecurity: baseline"), filepath.Join(shared, "values.yaml"): "replicas: 2",
		filepath.Join(own, "policy.yaml"): header + "rules: []", filepath.Join(own, "values.yaml"): "kind: Values\nvalues: {}",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	files, err := policy.Read(own, shared)
	require.NoError(t, err)
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	assert.Equal(t, []string{filepath.Join(own, "policy.yaml"), filepath.Join(own, "values.yaml"), filepath.Join(shared, "policy.yaml")}, names,
		"a values.yaml is Helm's only if it cannot be Usher's")

	_, err = policy.Read(shared, filepath.Join(shared, "policy.yaml"))
	assert.ErrorContains(t, err, "policy.yaml is given twice")

	empty := filepath.Join(own, "empty.yaml")
	require.NoError(t, os.WriteFile(empty, []byte("# a failed export\n"), 0o600))
	_, err = policy.Read(shared, empty)
	assert.ErrorContains(t, err, "empty.yaml is empty")
}
