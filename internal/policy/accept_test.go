package policy_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func warningsOf(t *testing.T, text string) []string {
	t.Helper()
	set, err := compile(text)
	require.NoError(t, err, text)
	return set.Warnings
}

func TestAWarningIsAcceptedOnlyWhereItsIDIsListed(t *testing.T) {
	const (
		starred = `require: [{path: $pod.spec.hostname, noneOf: [a*]}]`
		warning = "noneOf takes a star for a star, so nothing with other text there is refused: use notLike for patterns [literal-star]"
		second  = "- {name: s, " + starred + "}\n"
	)
	for text, want := range map[string][]string{
		oneRule(starred): {"p.yaml:4: rule r: " + warning},
		oneRule(starred+", accept: [literal-star]") + second:                                         {"p.yaml:5: rule s: " + warning},
		oneRule(starred) + second + "accept: [literal-star]":                                         nil,
		header + "accept: [literal-star]\nrules:\n" + second + "---\n" + oneRule(starred):            {"p.yaml:10: rule r: " + warning},
		oneRule(starred+", accept: [literal-star]") + "accept: [literal-star]":                       nil,
		oneRule(`match: {kinds: [Pod], names: ["${{ a }}*"]}, deny: x, accept: [literal-reference]`): nil,
		oneRule("podSecurity: baseline, accept: [literal-star]"):                                     {`p.yaml:4: rule r: the warning "literal-star" does not occur here: take it out of accept [unused-accept]`},
		oneRule("podSecurity: baseline, accept: [literal-star, unused-accept]"):                      nil,
		oneRule(starred + ", accept: [literal-stra]"): {
			"p.yaml:4: rule r: " + warning, `p.yaml:4: rule r: the warning "literal-stra" does not occur here: take it out of accept; did you mean "literal-star"? [unused-accept]`,
		},
		oneRule("podSecurity: baseline") + "---\napiVersion: usher.internal/v1\nkind: Exceptions\nnamespaces: [a]\naccept: [generated-names]\nexcept: [{rules: [r], names: [web]}]": nil,
	} {
		assert.Equal(t, want, warningsOf(t, text), text)
	}
}

func TestTheManualListsTheIDOfEveryWarning(t *testing.T) {
	sources, err := filepath.Glob("*/*.go")
	require.NoError(t, err)
	given := map[string]bool{"unused-accept": true}
	for _, path := range slices.DeleteFunc(sources, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, call := range regexp.MustCompile(`\.Warn\((?:[\w.\[\]]+, )?(.{0,40})`).FindAllStringSubmatch(string(source), -1) {
			id := regexp.MustCompile(`^"([a-z]+(?:-[a-z]+)+)", `).FindStringSubmatch(call[1])
			require.NotNil(t, id, "%s: %s", path, call[0])
			given[id[1]] = true
		}
	}
	manual, err := os.ReadFile("../../docs/policy/warnings.md")
	require.NoError(t, err)
	listed := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllStringSubmatch(string(manual), -1) {
		listed[row[1]] = true
	}
	assert.Equal(t, slices.Sorted(maps.Keys(given)), slices.Sorted(maps.Keys(listed)))
}

func TestAnExceptionThatHasEndedIsNoMistake(t *testing.T) {
	set, err := compile(oneRule("podSecurity: baseline, except: [{namespaces: [a], until: 2020-01-01}, {names: [web]}]"))
	require.NoError(t, err)
	assert.Len(t, set.Warnings, 2)
	assert.Equal(t, 1, set.Mistakes())
}

func TestAWarningThatAnExceptionHasMadeUntrueDoesNotAppear(t *testing.T) {
	const replicas = `require: [{path: spec.replicas, max: 5}]`
	for _, c := range []struct{ id, rule, exceptions, exception string }{
		{"scale-gets-past", `match: {kinds: [Deployment], labels: {a: b}}, ` + replicas, "", "kinds: [Deployment/scale]"},
		{"scale-gets-past", `match: {kinds: [Deployment], labels: {a: b}}, ` + replicas, "", "operations: [UPDATE]"},
		{"scale-gets-past", `match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: "${{ spec.minReadySeconds }}"}, {path: spec.replicas, min: 1}]`, "", "kinds: [Deployment/scale]"},
		{"alternative-on-scale", `match: {kinds: [Deployment]}, require: [{anyOf: [{path: spec.replicas, max: 5}, {path: spec.paused, equals: true}]}]`, "", "kinds: [Deployment/scale]"},
		{"exception-on-subresource", `match: {kinds: [Deployment]}, ` + replicas, "{labels: {a: b}}, ", "kinds: [Deployment/scale]"},
		{"scale-gets-past", `match: {kinds: [Deployment]}, require: [{path: spec.replicas, max: "${{ $pod.spec.priority }}"}]`, "", "kinds: [Deployment/scale]"},
		{"attach-gets-past", `match: {kinds: [Pod/exec]}, deny: x`, "", "kinds: [Pod/attach]"},
		{"blocks-namespace-deletion", `match: {kinds: [Secret, Node], operations: [DELETE]}, deny: x`, "", "kinds: [Secret]"},
		{"kind-lacks-field", `match: {kinds: [Job, Service]}, require: [{path: spec.type, equals: a}]`, "", "kinds: [Job]"},
		{"job-never-ends", `match: {kinds: [Job, Deployment]}, inject: {containers: [{name: a, image: a}]}`, "", "kinds: [Job]"},
	} {
		with := func(exception string) string {
			return strings.Join(warningsOf(t, oneRule(c.rule+", except: ["+c.exceptions+exception+"]")), "\n")
		}
		assert.Empty(t, with("{"+c.exception+"}"), c.rule)
		for _, partial := range []string{"namespaces: [a]", "action: warn", "until: 2099-01-01"} {
			assert.Contains(t, with("{"+c.exception+", "+partial+"}"), "["+c.id+"]", c.rule)
		}
	}
}

func TestAWrongUseOfItemsKeysOrConversionsHasItsRemedy(t *testing.T) {
	const volume = `{path: $it.name, equals: a}`
	for condition, want := range map[string]string{
		`{some: $pod.spec.volumes}`:                                                   "some needs where, with the conditions that an item must pass: to count all items, use path with count",
		`{every: $pod.spec.volumes, where: [` + volume + `]}`:                         "every needs require, with the conditions that each item must pass",
		`{some: $pod.spec.volumes, where: [` + volume + `], require: []}`:             `unknown key "require" in require: `,
		`{some: $pod.spec.volumes, as: $v, where: [` + volume + `]}`:                  "as takes a name of letters, digits, - and _, with no dollar sign, as in as: mount",
		`{some: $pod.spec.volumes, as: item, where: [{path: $item.a, max: 1}]}`:       "$item has a meaning here already: give as another name",
		`{some: $pod.spec.volumes, as: volume, where: [{path: $volum, max: 1}]}`:      `unknown start $volum: did you mean "$volume"?`,
		`{some: $it.a, where: [` + volume + `]}`:                                      "$it is the item of a some or an every, and is known only in their where and require",
		`{every: $pod.spec.volumes, require: [{path: $it, immutable: true}]}`:         "immutable cannot stand within anyOf, not or every: put [*] in its path",
		`{some: $pod.spec.volumes, where: [` + volume + `], count: {min: 2, max: 1}}`: "count.min is above count.max, so nothing can pass",
		`{some: $pod.spec.volumes, where: [{path: $pod.spec.hostPID, equals: true}]}`: "no condition in it reads the item of $pod.spec.volumes[*], so all items pass or fail alike: start a path at $it",
		`{some: $pod.spec.volumes, where: [{path: $it.hostpath, present: true}]}`:     `$it.hostpath finds nothing, since there is no field "hostpath": did you mean "hostPath"?`,
		`{path: $pod.metadata.labels, keys: [a]}`:                                     "keys takes tests: to allow only these keys, write keys: {oneOf: [...]}",
		`{path: $pod.metadata.labels, keys: {}}`:                                      "keys tests nothing: give it one of equals, oneOf, noneOf, regex, like, notLike, min, max, above, below",
		`{path: $pod.spec.volumes, keys: {equals: a}}`:                                "$pod.spec.volumes is a list, which has no keys: put [*] after it to test those of its items",
		`{path: "$pod.spec.volumes[*]", keys: {noneOf: [hostpath]}}`:                  `$pod.spec.volumes[*] has no field "hostpath": did you mean "hostPath"?`,
		`{path: $pod.spec.hostname, equals: '${{ a | replace "\." "-" }}'}`:           "a backslash must be doubled unless the quotes are single",
		`{path: $pod.spec.hostname, equals: '${{ a | replace "(" "-" }}'}`:            "replace: error parsing regexp: missing closing ): `(` (the syntax is RE2's)",
		`{path: $pod.spec.hostname, equals: '${{ a | replace "(a)" "$1x" }}'}`:        "the pattern of replace has no group 1x: write ${1} for a group that text follows",
		`{path: $pod.spec.hostname, equals: '${{ a | replace "a" "${{ b }}" }}'}`:     "the arguments of replace are constants, so they hold no reference",
		`{path: $pod.spec.hostname, equals: '${{ a | lower | "b" }}'}`:                "a reference has one fallback, which comes before its conversions",
		`{path: $pod.spec.hostname, equals: 'x${{ a | list | lower }}'}`:              "| list gives no text, so nothing may stand beside its reference",
	} {
		set, err := compile(oneRule("require: [" + condition + "]"))
		if err == nil {
			require.Len(t, set.Warnings, 1, condition)
			assert.Contains(t, set.Warnings[0], "p.yaml:4: rule r: "+want)
		} else {
			assert.Regexp(t, "^p.yaml:4: rule r: .*"+regexp.QuoteMeta(want), err.Error())
		}
	}
	for rule, want := range map[string]string{
		`set: [{path: $container.image, value: '${{ $container.image | replace "^" "m/" }}'}]`: "$container.image is built from itself, so it would grow",
		`podSecurity: {level: baseline, version: v1.38}`:                                       `version cannot be "v1.38": write one from v1.25 to v1.37, or latest`,
		`podSecurity: {level: baseline, version: 1.30}`:                                        `version cannot be "1.30": write one from v1.25 to v1.37, or latest`,
		`podSecurity: {version: v1.30}`:                                                        "level is missing",
	} {
		_, err := compile(oneRule(rule))
		assert.ErrorContains(t, err, "p.yaml:4: rule r: "+want)
	}
}
