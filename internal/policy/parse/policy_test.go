package parse_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/policy/parse"
	"github.com/usher/usher/internal/policy/terms"
	"github.com/usher/usher/internal/policy/tree"
	"github.com/usher/usher/internal/text/yamldoc"
	"github.com/usher/usher/internal/text/yamlform"
)

// parsed takes a document from its third line on.
func parsed(t *testing.T, text string) (*tree.Policy, yamlform.Report) {
	t.Helper()
	node, err := yamldoc.NewDecoder(strings.NewReader("apiVersion: usher.internal/v1\nkind: Policy\n"+text), yamldoc.Limits{}).Next()
	require.NoError(t, err, text)
	var report yamlform.Report
	policy, _ := parse.New().Document(report.Root("p.yaml", node))
	return policy, report
}

func requiring(condition string) string { return "rules: [{name: r, require: [" + condition + "]}]" }

func TestTheTreeHasWhatWasWrittenAndWhere(t *testing.T) {
	policy, report := parsed(t, `action: warn
rules:
  - name: r
    each: spec.rules
    require:
      - anyOf:
          - not: {path: 'm["a/*"]', present: true}
          - path: $item.port
            max: '${{ limits["${{ metadata.name }}"] | "80" | number }}'
`)
	require.Empty(t, report.Errors)
	rule := policy.Rules[0]
	assert.Equal(t, terms.Warn, rule.Action)
	assert.Equal(t, "spec.rules[*]", rule.Each.String())
	either := rule.Verb.(*tree.Require).Conditions[0].AnyOf
	assert.Equal(t, fieldpath.Matching, either[0].Not.Path.Steps[1].Kind)
	test := either[1].Tests[0]
	assert.Equal(t, tree.Position{File: "p.yaml", Line: 11, Subject: "rule r"}, test.At)
	reference := test.Operands[0].Text.Whole()
	assert.Equal(t, "80", *reference.Fallback)
	assert.Equal(t, terms.Conversions{{Kind: terms.AsNumber}}, reference.Conversions)
	assert.Equal(t, "metadata.name", reference.Path.Computed[0].Name.Whole().Path.String())
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat("{not: ", depth) + "{path: a, present: true}" + strings.Repeat("}", depth)
	}
	_, report := parsed(t, requiring(nested(16)))
	assert.Empty(t, report.Errors)
	for text, want := range map[string]string{
		requiring(nested(17)):                                                        "conditions nest more than 16 deep here: split the rule",
		requiring(`{anyof: [{path: a, present: true}]}`):                             `unknown key "anyof" in require: did you mean "anyOf"?`,
		requiring(`{anyOf: []}`):                                                     "anyOf is empty: give it an item, or leave it out",
		requiring(`{path: a, anyOf: [{path: a, equals: 1}]}`):                        "anyOf stands alone in its condition: move path into it, or into a condition of its own",
		requiring(`{not: [{path: a, equals: 1}]}`):                                   "not takes one condition: put several under an anyOf or an allOf within it",
		requiring(`{path: a, count: {}}`):                                            "count tests nothing: give it min or max",
		requiring(`{path: a, like: "x*"}`):                                           "like must be a list: put it in [ ], or start each item with a dash",
		requiring(`{path: a, max: 25%}`):                                             "max must be a number or a quantity, and a percentage is not a number: test one with regex or oneOf",
		requiring(`{path: a, selects: web}`):                                         `selects takes a mapping, such as {app: web}, or one reference, such as "${{ metadata.labels }}"`,
		`rules: [{name: r, deny: x, lookup: {s: {kind: Job, namespace: "team-*"}}}]`: `namespace is one namespace's name, or "*" for all: leave it out for the request's`,
		`rules: [{name: r, deny: "${{ a | nubmer }}"}]`:                              `after | comes a fallback in quotes, or a conversion: did you mean "number"?: write ${{ PATH }} or ${{ PATH | "fallback" }}, and $${{ for a literal ${{`,
	} {
		policy, report := parsed(t, text)
		assert.Empty(t, policy.Rules, text)
		assert.Equal(t, []string{"p.yaml:3: rule r: " + want}, report.Errors, text)
	}
}

func TestWhatMayStillBeMeantOnlyGetsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"rules:":                                    "rules has nothing after it",
		"rules: []\nexcept: [{namespaces: [a]}]":    "except is only for the rules of its own document",
		requiring(`{path: a, regex: "[${{ b }}]"}`): "a group could not stand in its place",
	} {
		_, report := parsed(t, text)
		assert.Empty(t, report.Errors, text)
		require.Len(t, report.Warnings, 1, text)
		assert.Contains(t, report.Warnings[0], want)
	}
}
