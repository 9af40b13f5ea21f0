package replay_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/command"
	"github.com/usher/usher/importer/internal/report"
)

func rule(kind, body string) string {
	return "---\n{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {rules: [{name: r, match: {resources: {kinds: [" + kind + "]}}, " + body + "}]}}\n"
}

func pod(metadata, spec string) string {
	return "---\n{apiVersion: v1, kind: Pod, metadata: {name: a, " + metadata + "}, spec: {containers: [{name: a, image: a}, {name: b, image: b}], " + spec + "}}\n"
}

func denies(key, value string) string {
	return `validate: {deny: {conditions: [{key: "{{ ` + key + ` }}", operator: Equals, value: ` + value + `}]}}`
}

func TestPlay(t *testing.T) {
	named := rule("Pod", `validate: {pattern: {spec: {hostname: a}}}`)
	names := rule("Pod", `mutate: {patchStrategicMerge: {spec: {hostname: a}}}`)
	setting := `context: [{name: s, configMap: {name: s}}], `
	for _, c := range []struct {
		name, policy, resource string
		// test has more keys of the test file, and other is the file other.yaml.
		test, result, other string
		outcome             report.TestOutcome
		reason              string
	}{
		{name: "pass", policy: named, resource: pod("", "hostname: a"), result: "pass", outcome: report.Agrees},
		{name: "fail", policy: named, resource: pod("", ""), result: "fail", outcome: report.Agrees},
		{name: "a wrong pass", policy: named, resource: pod("", ""), result: "pass", outcome: report.Differs},
		{name: "a wrong fail", policy: named, resource: pod("", "hostname: a"), result: "fail", outcome: report.Differs},
		{name: "patched", policy: names, resource: pod("", ""), result: "pass, patchedResources: other.yaml", other: pod("", "hostname: a"), outcome: report.Agrees},
		{name: "patched otherwise", policy: names, resource: pod("", ""), result: "pass, patchedResources: other.yaml", other: pod("", "hostname: b"), outcome: report.Differs},
		{name: "a wrong skip", policy: names, resource: pod("", ""), result: "skip", outcome: report.Differs},
		{name: "a custom kind", policy: rule("Mouse", `validate: {deny: {}}`), resource: "---\n{apiVersion: lab.example.com/v1, kind: Mouse, metadata: {name: a}}", result: "fail", outcome: report.Agrees},
		{name: "CEL", resource: pod("", ""), result: "fail", outcome: report.Agrees, policy: "---\n" + `{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: p}, spec: {
			matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}, validations: [{expression: has(object.spec.hostname)}]}}`},
		{name: "an exception", policy: named, resource: pod("", ""), test: "exceptions: [other.yaml]", result: "skip", outcome: report.Agrees,
			other: "---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: {exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {names: [a]}}]}}}"},
		{name: "a user", policy: rule("Pod", `exclude: {clusterRoles: [admin]}, validate: {deny: {}}`), resource: pod("", ""), test: "userinfo: other.yaml",
			other: "clusterRoles: [admin]", result: "skip", outcome: report.Agrees},
		{name: "an operation", policy: rule("Pod", denies("request.operation", "DELETE")), resource: pod("", ""), test: "variables: other.yaml",
			other: "globalValues: {request.operation: DELETE}", result: "fail", outcome: report.Agrees},
		{name: "a ConfigMap", policy: rule("Pod", setting+denies("s.data.closed", "always")), resource: pod("", ""),
			test: "values: {policies: [{name: p, rules: [{name: r, values: {s.data.closed: never}}]}]}", result: "pass", outcome: report.Agrees},
		{name: "a variable for a call", policy: rule("Pod", `context: [{name: nodes, apiCall: {urlPath: /api/v1/nodes, jmesPath: length(items)}}], `+denies("nodes", "3")), resource: pod("", ""),
			test: "values: {globalValues: {nodes: 3}}", result: "fail", outcome: report.NotPlayed, reason: "in place of the objects"},
		{name: "left out", policy: rule("Pod", `generate: {kind: Secret}`), resource: pod("", ""), result: "pass", outcome: report.NotPlayed, reason: "left out"},
		{name: "a default", policy: rule("Pod", `validate: {pattern: {spec: {dnsPolicy: "?*"}}}`), resource: pod("", ""), result: "fail", outcome: report.OnPurpose, reason: "the API server fills in"},
		{name: "a namespace", policy: named, resource: pod("namespace: kube-system", ""), result: "fail", outcome: report.OnPurpose, reason: "not called for the namespace"},
		{name: "a template", policy: rule("Pod", `validate: {pattern: {spec: {serviceAccountName: "?*"}}}`), result: "fail", outcome: report.OnPurpose, reason: "a template will become",
			resource: "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"},
		{name: "an update", policy: rule("Pod", `mutate: {patchStrategicMerge: {metadata: {labels: {a: b}}}}`), resource: pod("", ""), result: "pass, operation: UPDATE", outcome: report.Agrees},
		{name: "an order", policy: rule("Pod", `mutate: {patchStrategicMerge: {spec: {containers: [{name: b, image: c}]}}}`), resource: pod("", ""), result: "pass, patchedResources: other.yaml",
			other: "---\n{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: b, image: c}, {name: a, image: a}]}}", outcome: report.OnPurpose, reason: "does not move"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(in, ".test"), 0o755))
			for name, text := range map[string]string{
				"policy.yaml": c.policy, ".test/resource.yaml": c.resource, ".test/other.yaml": c.other,
				".test/kyverno-test.yaml": "policies: [../policy.yaml]\nresources: [resource.yaml]\nresults: [{policy: p, rule: r, resources: [a], result: " + c.result + "}]\n" + c.test,
			} {
				require.NoError(t, os.WriteFile(filepath.Join(in, name), bytes.ReplaceAll([]byte(text), []byte("\t"), []byte(" ")), 0o600))
			}
			var out, problems bytes.Buffer
			code := command.Run([]string{"--out", t.TempDir(), "--test", "-o", "json", in}, nil, &out, &problems)
			var result report.Report
			require.NoError(t, json.Unmarshal(out.Bytes(), &result), problems.String())
			require.Len(t, result.Tests, 1, problems.String())
			assert.Equal(t, c.outcome, result.Tests[0].Outcome, out.String())
			assert.Contains(t, result.Tests[0].Reason, c.reason)
			assert.Equal(t, c.outcome == report.Differs || c.reason == "left out", code == 1)
		})
	}
}

func TestADamagedTestIsBadInput(t *testing.T) {
	for text, message := range map[string]string{"": "is empty", "results: [{policy: p, result: Fail}]": `result is "Fail"`, "variables: .": "is a directory"} {
		code, out, problems := importWith(t, map[string]string{"kyverno-test.yaml": text})
		assert.Equal(t, 2, code)
		assert.Contains(t, problems, message)
		assert.Contains(t, out, "1 converted")
	}
}

func TestATestThatLacksSomethingIsNotPlayed(t *testing.T) {
	const files, result = "policies: [policy.yaml]\nresources: [pod.yaml]\n", "results: [{policy: p, rule: r, resources: [a], result: fail}]"
	for text, want := range map[string]string{
		strings.Replace(files, "pod", "gone", 1) + result:                         "a file that does not exist (1 result):\n.*: gone.yaml\n",
		strings.Replace(files, "policy", "gone", 1) + result:                      "a file that does not exist (1 result):\n.*: gone.yaml\n",
		files + strings.Replace(result, "}", ", patchedResources: gone.yaml}", 1): "a file that does not exist (1 result):\n.*: gone.yaml\n",
		files + strings.Replace(result, "[a]", "[b]", 1):                          "a resource that it does not have (1 result):\n.*: b\n",
		files + strings.Replace(result, "rule: r", "rule: s", 1):                  "a policy or a rule that it does not have (1 result):\n.*: p/s\n",
	} {
		code, out, problems := importWith(t, map[string]string{"pod.yaml": pod("", ""), "kyverno-test.yaml": text})
		assert.Equal(t, 1, code, problems)
		assert.Regexp(t, "Not played, since the test names "+strings.NewReplacer("(", `\(`, ")", `\)`).Replace(want), out)
	}
}

// importWith tests a policy that refuses every Pod, in a folder with these files.
func importWith(t *testing.T, files map[string]string) (code int, stdout, stderr string) {
	in := t.TempDir()
	files["policy.yaml"] = rule("Pod", `validate: {deny: {}}`)
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(in, name), []byte(text), 0o600))
	}
	var out, problems bytes.Buffer
	code = command.Run([]string{"--out", t.TempDir(), "--test", in}, nil, &out, &problems)
	return code, out.String(), problems.String()
}
