package command_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/command"
	"github.com/usher/usher/importer/internal/report"
)

func constraint(name, more string) string {
	return `apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sRequiredLabels
metadata: {name: ` + name + `}
spec:
  match: {kinds: [{apiGroups: [apps], kinds: [Deployment]}], excludedNamespaces: [kube-*]}
  parameters: {labels: [{key: team}], message: name the team}
` + more
}

// inFolder makes the files in a new working folder.
func inFolder(t testing.TB, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func run(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = command.Run(args, strings.NewReader(stdin), &out, &errs)
	return code, out.String(), errs.String()
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func TestTheReportSaysWhatToDoNext(t *testing.T) {
	inFolder(t, map[string]string{
		"in/a.yaml":        constraint("a", "---\n") + constraint("b", "  extra: 1\n---\n") + constraint(`"c\e[2J"`, "  other: 1\n"),
		"in/resource.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}",
		"in/notes.yaml":    "title: no object",
		"in/.test/a.yaml":  constraint("hidden", ""),
	})
	code, stdout, stderr := run("", "in", "--out", "out", "in/a.yaml")
	assert.Equal(t, 1, code)
	assert.Empty(t, stderr)
	assert.Equal(t, `Note: Gatekeeper admits requests while it is down, so these have failurePolicy: Ignore; take that line out to refuse them.
  a

Left out, since a key is not known to the importer (2 rules):
  in/a.yaml:14: K8sRequiredLabels b: spec.extra
  in/a.yaml:22: K8sRequiredLabels c\x1b[2J: spec.other
  What to do: if it is a slip or has no effect, take it out and import again; otherwise write these by hand (docs/policy.md), or keep them with the old engine.

Policies: 1 converted, 0 converted in part, 2 left out.
Rules: 1 converted, 2 left out.
Wrote 1 file to out. Next, read them, and see what they find: usher audit --policy out
Keep the old engine for what is left out.
`, stdout)

	_, stdout, _ = run("", "--out", "out", "-o", "json", "in")
	var got struct{ Policies []map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(stdout), &got))
	require.Len(t, got.Policies, 3)
	for key, want := range map[string]string{"name": "a", "kind": "K8sRequiredLabels", "source": "in/a.yaml", "outcome": "converted", "output": "out/a.yaml"} {
		assert.JSONEq(t, `"`+want+`"`, string(got.Policies[0][key]))
	}
	var rules []report.Rule
	require.NoError(t, json.Unmarshal(got.Policies[1]["rules"], &rules))
	assert.Equal(t, []string{"b", "none", "a key is not known to the importer"}, []string{rules[0].Name, string(rules[0].Outcome), rules[0].Reason})
}

func TestBadFilesDoNotStopTheOthers(t *testing.T) {
	const head = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nspec:"
	bomb := head + "\n  a0: &a0 [" + strings.Repeat("x,", 99) + "x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 20))
	}
	inFolder(t, map[string]string{
		"in/damaged.yaml": head + " {a: [\n---\n" + constraint("after", ""),
		"in/deep.yaml":    head + " " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
		"in/huge.yaml":    head + "\n#" + strings.Repeat("x", 17<<20),
		"in/bomb.yaml":    bomb,
		"in/fine.yaml":    constraint("fine", ""),
	})
	code, stdout, stderr := run("", "--out", "out", "in", "missing.yaml")
	assert.Equal(t, 2, code)
	assert.Regexp(t, `^in/bomb.yaml:\d+: .*alias.*\nin/damaged.yaml:\d+: .*\nin/deep.yaml:3: .*deep.*\nin/huge.yaml: it is longer than 16 MiB.*\nmissing.yaml: no such file.*\n$`, stderr)
	assert.Contains(t, stdout, "Policies: 2 converted")
	assert.FileExists(t, "out/after.yaml")
	assert.FileExists(t, "out/fine.yaml")
}

func TestAFileAsPeopleSaveItGivesTheSameResult(t *testing.T) {
	inFolder(t, nil)
	clean := constraint("a", "")
	var outputs []string
	for i, text := range []string{
		clean, "\uFEFF---\r\n# ours\r\n---\r\n" + strings.ReplaceAll(clean, "\n", " # why\r\n") + "---\r\n",
		"apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(clean, "\n", "\n  "),
		strings.NewReplacer("{name: a}", "{name: a, labels: {x: &key team}}", "key: team", "key: *key").Replace(clean),
	} {
		code, _, stderr := run(text, "--out", fmt.Sprint(i), "-")
		require.Equal(t, 0, code, stderr)
		outputs = append(outputs, read(t, fmt.Sprint(i, "/a.yaml")))
		assert.Equal(t, outputs[0], outputs[i])
	}
	assert.Contains(t, outputs[0], "      - {path: metadata.labels.team, present: true}\n    advice: name the team\n")
}

func TestOnlyItsOwnUneditedFilesAreReplaced(t *testing.T) {
	const own = "{apiVersion: usher.internal/v1, kind: Policy, name: mine, rules: []}"
	inFolder(t, map[string]string{"out/mine.yaml": own})
	all := constraint("mine", "---\n") + constraint("edited", "---\n") + constraint("kept", "")
	code, stdout, _ := run(all, "--out", "out", "-")
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "which a person has written or edited (1 rule)")

	edited := read(t, "out/edited.yaml") + "# reviewed\n"
	require.NoError(t, os.WriteFile("out/edited.yaml", []byte(edited), 0o644))
	require.NoError(t, os.WriteFile("out/kept.yaml", []byte(strings.ReplaceAll(read(t, "out/kept.yaml"), "\n", "\r\n")), 0o644))
	_, stdout, _ = run(strings.ReplaceAll(all, "key: team", "key: owner"), "--out", "out", "-")
	assert.Contains(t, stdout, "which a person has written or edited (2 rules)")
	assert.Equal(t, own, read(t, "out/mine.yaml"))
	assert.Equal(t, edited, read(t, "out/edited.yaml"))
	assert.Contains(t, read(t, "out/kept.yaml"), "labels.owner")

	code, _, _ = run(strings.NewReplacer("Labels", "Annotations", "labels", "annotations").Replace(constraint("kept", "")), "--out", "out", "-")
	assert.Equal(t, 0, code)
	assert.Contains(t, read(t, "out/kept.yaml"), "labels.owner")
	assert.Contains(t, read(t, "out/kept-2.yaml"), "annotations.team")

	_, stdout, _ = run(constraint("kept", "  extra: 1"), "--out", "out", "-")
	assert.Contains(t, stdout, "kept.yaml is from an earlier import")
}

func TestTheTestsBesideAPolicyShowAKindsGroup(t *testing.T) {
	const policy = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: %s}, spec: {rules: [{name: r, match: {resources: {kinds: [Cage]}}, validate: {deny: {}}}]}}"
	cage := func(group string) string {
		return "---\n{apiVersion: " + group + "/v1, kind: Cage, metadata: {name: a}}\n"
	}
	inFolder(t, map[string]string{
		"in/one/p.yaml": "---\n" + fmt.Sprintf(policy, "one"), "in/one/.chainsaw-test/good.yaml": cage("lab.example.com"), "in/one/.chainsaw-test/bad.yaml": "kind: [",
		"in/two/p.yaml": "---\n" + fmt.Sprintf(policy, "two"), "in/two/.chainsaw-test/good.yaml": cage("lab.example.com") + cage("zoo.example.com"),
		"in/none/p.yaml": "---\n" + fmt.Sprintf(policy, "none"),
		"in/cel/p.yaml": `---
{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: cel}, spec: {validations: [{expression: "false"}],
  matchConstraints: {resourceRules: [{apiGroups: [zoo.example.com], apiVersions: [v1], resources: [cages], operations: [CREATE]}]}}}`,
		"in/cel/.chainsaw-test/good.yaml": cage("zoo.example.com"),
	})
	code, stdout, stderr := run("", "--out", "out", "in")
	assert.Equal(t, 1, code, stderr)
	assert.Contains(t, stdout, "a custom kind is not known (2 rules)")
	assert.Contains(t, read(t, "out/one.yaml"), "[lab.example.com/Cage]")
	assert.Contains(t, read(t, "out/cel.yaml"), "zoo.example.com/v1/Cage")
}

func TestTheReportNamesEachOnce(t *testing.T) {
	_, stdout, _ := run(constraint("a", "---\n")+constraint("b", "---\n")+strings.NewReplacer("Labels", "Annotations", "labels", "annotations").Replace(constraint("a", "---\n"))+
		"{apiVersion: policies.kyverno.io/v1, kind: GeneratingPolicy, metadata: {name: g}, spec: {}}", "--out", t.TempDir(), "-")
	assert.Contains(t, stdout, "\n  a, b, a-2\n")
	assert.Contains(t, stdout, "since Usher does not generate objects")
}

func TestMistakesInUse(t *testing.T) {
	inFolder(t, map[string]string{"a.yaml": constraint("a", ""), "map.yaml": "{apiVersion: v1, kind: ConfigMap}", "broken/b.yaml": "kind: Policy"})
	for args, want := range map[string]string{
		"a.yaml":                   "name the output folder",
		"--out out":                "name the output folder",
		"--out out -o yaml a.yaml": "write text or json",
		"--out out --objects - -":  "only once",
		"--out out map.yaml":       "there is no policy",
		"--out a.yaml a.yaml":      "not a directory",
		"--out broken a.yaml":      "the folder does not load",
	} {
		code, _, stderr := run("", strings.Fields(args)...)
		assert.Equal(t, 2, code, args)
		assert.Contains(t, stderr, want)
	}
}

// BenchmarkImport converts the folder that USHER_BENCH_POLICIES names, or else 400 constraints.
func BenchmarkImport(b *testing.B) {
	folder := os.Getenv("USHER_BENCH_POLICIES")
	if folder == "" {
		files := map[string]string{}
		for i := range 400 {
			files[fmt.Sprint("in/", i, ".yaml")] = constraint(fmt.Sprint("c", i), "")
		}
		inFolder(b, files)
		folder = "in"
	}
	for b.Loop() {
		require.Less(b, command.Run([]string{"--out", b.TempDir(), folder}, nil, io.Discard, os.Stderr), 2)
	}
}
