package input

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFoldersManifestsAreToldFromItsOtherFiles(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"
	files := map[Content]map[string]string{
		NoManifest: {
			"chart/Chart.yaml":           "apiVersion: v2\nname: web\nversion: 1.0.0\n",
			"chart/values.yaml":          "kind: DaemonSet\nmetadata: {}\nimage: a\n",
			"chart/values-prod.yaml":     "a: 1\na: 2\nextra: [{apiVersion: v1, kind: Secret}]\n",
			"chart/values-empty.yaml":    "# nothing\n",
			"chart/values.schema.json":   `{"properties": {"kind": {}, "spec": {}}}`,
			"chart/ci/test.yaml":         "kind: StatefulSet\nreplicas: 2\n",
			"chart/ci/daemonset.yaml":    "kind: DaemonSet\n",
			"gitlab-component.yml":       "spec:\n  inputs: {stage: {}}\n---\njob: {script: a}\n",
			"skaffold.yaml":              "apiVersion: skaffold/v4beta6\nkind: Config\nmetadata: {name: web}\nbuild: {}\n",
			"kind.yaml":                  "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes: []\n",
			"kubeconfig.yaml":            "apiVersion: v1\nkind: Config\nclusters: []\n",
			"audit-policy.yaml":          "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: []\n",
			"manager.yaml":               "apiVersion: controller-runtime.sigs.k8s.io/v1alpha1\nkind: ControllerManagerConfig\nmetadata: {labels: {a: b}}\n",
			"prefix.yaml":                "apiVersion: builtin\nkind: PrefixTransformer\nmetadata: {name: a}\nprefix: a-\n",
			"kustomization.yaml":         "kind: Kustomization\nmetadata: {name: a}\nresources: [a.yaml]\n",
			"policy.yaml":                "apiVersion: usher.internal/v1\nkind: Policy\nrules: []\n",
			"json-patch.yaml":            "- {op: add, path: /spec/a, value: 1}\n",
			"datasource.yaml":            "apiVersion: 1\ndatasources: []\n",
			"compose.yml":                "services: {}\n---\nvolumes: {}\n",
			"tsconfig.json":              "{\n  // strict\n  \"compilerOptions\": {},\n}\n",
			"helmfile.yaml":              "releases:\n{{ range .Values.a }}\n  - name: {{ . }}\n{{ end }}\n",
			".github/kind.yaml":          "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n",
			".github/workflows/ci.yml":   "on: push\njobs: {a: {steps: [{run: 'echo apiVersion: v1, kind: Pod'}]}}\n",
			".generator/deployment.yaml": "apiVersion: apps/v1\nkind: Deployment\n{{ if a }}\n",
			".empty.yaml":                "",
		},
		ChartTemplate: {
			"chart/templates/pod.yaml":        pod + "  labels: {{ toYaml .Values.labels }}\n",
			"chart/templates/tests/pod.yaml":  pod + "  namespace: \"{{ .Release.Namespace }}\"\n",
			"chart/templates/everything.yaml": `{{ include "all" . }}`,
		},
		Manifest: {
			"pod.yaml":                   pod,
			"values.yaml":                pod,
			"empty.yaml":                 "",
			"chart/templates/plain.yaml": pod,
			"chart/values-pod.yaml":      pod,
			"templates/pod.yaml":         pod + "  labels: {{ labels }}\n",
			"second.yaml":                "a: 1\n---\n" + pod,
			"list.json":                  `{"apiVersion": "v1", "kind": "List", "items": []}`,
			"review.json":                `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {}}`,
			"custom.yaml":                "apiVersion: a.io/v1\nkind: Cog\nmetadata: {name: a}\n",
			"custom-unnamed.yaml":        "apiVersion: a.io/v1\nkind: Cog\nspec: {}\n",
			"custom-no-group.yaml":       "apiVersion: v1\nkind: Cog\nmetadata: {name: a}\n",
			"wrong-group.yaml":           "apiVersion: rbac/v1\nkind: Role\nmetadata: {name: a}\n",
			"unnamed.yaml":               "apiVersion: v1\nkind: ConfigMap\n",
			"no-kind.yaml":               "apiVersion: v1\nmetadata: {name: a}\n",
			"capitals.yaml":              "ApiVersion: v1\nKind: Pod\n",
			"cut-short.yaml":             "apiVersion: apps/v1\n",
			"no-list-kind.yaml":          "apiVersion: v1\nitems:\n- {apiVersion: v1, kind: Pod}\n",
			"array.json":                 `[{"apiVersion": "v1", "kind": "Pod"}]`,
			"tabs.yaml":                  strings.ReplaceAll(pod, "  ", "\t"),
			"tabs-utf16.yaml":            "\xff\xfe" + strings.Join(strings.Split(strings.ReplaceAll(pod, "  ", "\t"), ""), "\x00") + "\x00",
			"no-mark-utf16.yaml":         strings.Join(strings.Split(pod, ""), "\x00") + "\x00",
			"comma.json":                 `{"apiVersion": "v1" "kind": "Pod"}`,
			".pod.yaml":                  pod,
			".duplicate.yaml":            pod + "  name: b\n",
			"escaped.yaml":               `{"\u0061piVersion": "v1", "\u006bind": "Pod", "a": 1, "a": 2}`,
		},
	}
	t.Chdir(t.TempDir())
	want, got := map[string]Content{}, map[string]Content{}
	for content, texts := range files {
		for name, text := range texts {
			want[name] = content
			require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
			require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
		}
	}
	for _, source := range Sources([]string{"."}, nil) {
		got[filepath.ToSlash(source.Name)] = source.Content
	}
	assert.Equal(t, want, got)
}
