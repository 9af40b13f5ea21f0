package evaluate_test

import (
	"strings"
	"testing"
)

func TestConversionsFollowOneAnother(t *testing.T) {
	const object = `{user: "Ann@Example.com", csv: "A, B", ports: "80, 443", l: [X, Z], m: {}, cost: "$1 ${{ user }}"`
	for reference, want := range map[string]string{
		`user | lower`: `ann@example.com`,
		`user | lower | replace "[^a-z0-9]+" "-"`:      `ann-example-com`,
		`user | replace '^(.*)@(.*)\.com$' '$2/${1}s'`: `Example/Anns`,
		`none | "A.B" | lower | replace "\\." "$$"`:    `a$b`,
		`user | replace "x" "}} |"`:                    `"Ann@E}} |ample.com"`,
		`cost | replace "^(.)" "<$1>"`:                 `"<$>1 ${{ user }}"`,
		`csv | lower | list`:                           `[a, b]`,
		`csv | list | replace "^" "p-"`:                `[p-A, p-B]`,
		`ports | list | number`:                        `[80, 443]`,
		`ports | replace ",.*" "" | number`:            `80`,
		`l | lower | value`:                            `[x, z]`,
	} {
		rule := "rules:\n- name: r\n  match: {kinds: [" + widget + "]}\n  set:\n  - path: out\n    value: ${{ " + reference + " }}\n"
		t.Run(reference, scenario{policy: rule, to: widget, object: object + "}", want: object + ", out: " + want + "}"}.run)
	}
	for condition, finding := range map[string]string{
		`{path: name, oneOf: "${{ l[*] | lower }}"}`: `name: is "a", but must be one of "x", "z" (from l[*])`,
		`{path: name, equals: "${{ m | lower }}"}`:   "m: is an object, but must be text or a list of texts, since the rule uses it in lower",
		`{path: name, equals: '${{ long | replace "a" "b" }}'}`: `long: is "` + strings.Repeat("a", 200) +
			`…", but must have at most 16 KiB of text, since the rule uses it in replace`,
		`{path: name, oneOf: '${{ many | replace "" "` + strings.Repeat("b", 250) + `" }}'}`: "many: is a list, but must have at most 50,000 items that come to 3 MiB, since the rule converts each",
	} {
		large := `, name: a, long: ` + strings.Repeat("a", 16385) + `, many: [` + strings.Repeat(strings.Repeat("a", 9000)+",", 2) + `]}`
		t.Run(condition[:min(len(condition), 50)], scenario{rules: onWidget(`require: [` + condition + `]`), to: widget, object: object + large, findings: lines("deny r: " + finding)}.run)
	}
	t.Run("a field can be converted in place", scenario{
		rules: onWidget(`set: [{path: a, value: '${{ a | lower | replace "^old/" "new/" }}'}]`), to: widget, object: `{a: OLD/x}`, want: `{a: new/x}`,
	}.run)
}

func TestAppendFirstKeepsTheOrderOfItsRule(t *testing.T) {
	rule := onWidget(`append: [{path: l, value: a, first: true}, {path: l, value: z}, {path: l, value: b, first: true}]`)
	runAll(t, map[string]scenario{
		"before the others":          {rules: rule, to: widget, object: `{l: [m]}`, want: `{l: [a, b, m, z]}`},
		"in a new list":              {rules: rule, to: widget, object: `{}`, want: `{l: [a, b, z]}`},
		"one that is there stays so": {rules: rule, to: widget, object: `{l: [m, a]}`, want: `{l: [b, m, a, z]}`},
		"in each container": {
			rules: `{name: r, append: [{path: $container.args, value: a, first: true}]}`, object: pod(`{name: p, args: [m]}, {name: q}`), want: pod(`{name: p, args: [a, m]}, {name: q, args: [a]}`),
		},
	})
}
