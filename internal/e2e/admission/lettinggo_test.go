//go:build e2e

package admission_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// shapeless is a kind that holds anything, anywhere.
const shapeless = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: blobs.down.example.com},
 spec: {group: down.example.com, scope: Namespaced, names: {kind: Blob, plural: blobs},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// registerWithNoServer applies a policy's webhook configurations alone, for one namespace. Each call then fails.
func registerWithNoServer(t *testing.T, apps e2e.Kubectl, rules string) {
	t.Helper()
	cluster, dir := e2e.Shared(t), t.TempDir()
	policy := writePolicy(t, fmt.Sprintf("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}\nrules: %s", apps.Namespace, rules))
	e2e.Command(t, e2e.Build(t, "."), "manifests", "--certs=static", "--name", apps.Namespace, "--policy", policy, "--out", dir)
	webhooks, err := os.ReadFile(filepath.Join(dir, "90-webhooks.yaml"))
	require.NoError(t, err)
	cluster.Apply(t, string(webhooks))
	t.Cleanup(func() { cluster.Stdin(string(webhooks)).Must(t, "delete", "-f", "-") })
	cluster.AwaitWebhooks(t)
}

func listOf(format string, from, to int) string {
	var items []string
	for i := from; i < to; i++ {
		items = append(items, fmt.Sprintf(format, i))
	}
	return strings.Join(items, ",")
}

func TestNoOtherChangeRidesAlongWithARemovedFinalizer(t *testing.T) {
	cluster := e2e.Shared(t)
	crd := filepath.Join(t.TempDir(), "crd.yaml")
	require.NoError(t, os.WriteFile(crd, []byte(shapeless), 0o600))
	cluster.ApplyCRDs(t, crd)
	t.Cleanup(func() { cluster.Must(t, "delete", "-f", crd, "--wait=false") })

	// The garbage collector leaves alone an owner whose kind it does not know.
	const owner = `{"apiVersion":"down.example.com/v1","kind":"Absent","name":"a","uid":"%d"}`
	const longest = `"a123456789.b123456789.c123456789.d123456789.e123456789.f123456789.example.com/a123456789-b123456789-c123456789-d123456789-%d"`
	const held = `"finalizers":["a.io/a","a.io/b","a.io/c"],"labels":{"a":"a"}`
	objects := map[string][2]string{
		"configmaps/plain": {held + `,"ownerReferences":[` + listOf(owner, 0, 2) + `]`, `,"data":{"a":"a","b":"b"}`},
		"configmaps/bare":  {`"finalizers":["a.io/a"]`, ``},
		"configmaps/free":  {`"labels":{"a":"a"}`, ``},
		"services/watched": {held, `,"spec":{"ports":[{"port":80}]}`},
		"blobs/odd":        {held, `,"":null,"spec":[null,1.5,{"metadata":7}],"status":"text","size":3`},
		"blobs/large":      {held, `,"text":"` + strings.Repeat("a", 900_000) + `","list":[` + strings.Repeat("0,", 100_000) + `0]`},
		"blobs/wide":       {held, `,` + listOf(`"%d":0`, 0, 20_000)},
		"blobs/most":       {`"finalizers":[` + listOf(longest, 0, 32) + `],"ownerReferences":[` + listOf(owner, 0, 32) + `]`, `,` + listOf(`"%d":0`, 0, 29)},
		"blobs/many":       {`"finalizers":[` + listOf(longest, 0, 2000) + `]`, ``},
	}
	const release = `"finalizers":["a.io/a"]`
	cases := []struct {
		object, metadata, rest string
		calls                  bool
	}{
		{"configmaps/plain", release, ``, false},
		{"configmaps/plain", `"finalizers":null`, ``, false},
		{"configmaps/plain", `"finalizers":["a.io/c","a.io/a"]`, ``, false},
		{"configmaps/plain", `"ownerReferences":[` + listOf(owner, 1, 2) + `]`, ``, false},
		{"configmaps/plain", `"ownerReferences":null,"finalizers":[]`, ``, false},
		{"configmaps/bare", `"finalizers":null`, ``, false},
		{"blobs/odd", release, ``, false},
		{"blobs/large", release, ``, false},
		{"blobs/most", `"finalizers":[` + listOf(longest, 1, 32) + `]`, ``, false},

		{"configmaps/plain", ``, ``, true},
		{"configmaps/plain", `"finalizers":["a.io/other"]`, ``, true},
		{"configmaps/plain", `"finalizers":["a.io/a","a.io/a"]`, ``, true},
		{"configmaps/plain", `"finalizers":["a.io/a","a.io/b","a.io/c","a.io/d"],"ownerReferences":null`, ``, true},
		{"configmaps/plain", release + `,"ownerReferences":[` + listOf(owner, 2, 3) + `]`, ``, true},
		{"configmaps/plain", release + `,"labels":null`, ``, true},
		{"configmaps/plain", release + `,"labels":{"a":"b"}`, ``, true},
		{"configmaps/plain", release + `,"annotations":{"a":"a"}`, ``, true},
		{"configmaps/plain", release + `,"generateName":"a"`, ``, true},
		{"configmaps/plain", release, `,"data":null`, true},
		{"configmaps/plain", release, `,"data":{"a":null}`, true},
		{"configmaps/plain", release, `,"data":{"a":"c"}`, true},
		{"configmaps/plain", release, `,"data":null,"immutable":true`, true},
		{"configmaps/bare", `"finalizers":null`, `,"data":{"a":"a"}`, true},
		{"configmaps/free", `"finalizers":["a.io/a"]`, ``, true},
		{"configmaps/free", `"labels":null`, ``, true},
		{"services/watched", release, ``, true}, // a rule names its finalizers
		{"blobs/odd", release, `,"spec":[null,1.5,{"metadata":8}]`, true},
		{"blobs/odd", release, `,"status":{}`, true},
		{"blobs/odd", release, `,"size":"3"`, true},
		{"blobs/odd", release, `,"":null,"other":0`, true},
		{"blobs/large", release, `,"text":"` + strings.Repeat("a", 899_999) + `b"`, true},
		{"blobs/wide", release, ``, true},
		{"blobs/many", `"finalizers":[` + listOf(longest, 1, 2000) + `]`, ``, true},
		{"blobs/most", `"finalizers":[` + listOf(longest, 1, 5000) + `],"ownerReferences":null`, ``, true},
	}

	// A mutating entry sees the update as it was sent, and a validating one as it would be stored.
	for _, verb := range []string{"default: [{path: %s, value: a}]", "require: [{path: %s, present: true}]"} {
		apps := cluster.NewNamespace(t)
		path := func(object string) string {
			if strings.HasPrefix(object, "blobs") {
				return "/apis/down.example.com/v1/namespaces/" + apps.Namespace + "/" + object
			}
			return "/api/v1/namespaces/" + apps.Namespace + "/" + object
		}
		for object, parts := range objects {
			resource, name, _ := strings.Cut(object, "/")
			kind := map[bool]string{true: `"apiVersion":"down.example.com/v1","kind":"Blob",`}[resource == "blobs"]
			_, err := cluster.Request(http.MethodPost, path(resource), fmt.Sprintf(`{%s"metadata":{"name":%q,%s}%s}`, kind, name, parts[0], parts[1]))
			require.NoError(t, err, object)
		}
		registerWithNoServer(t, apps, fmt.Sprintf(`[{name: any, match: {kinds: [ConfigMap, Service, down.example.com/v1/Blob]}, %s}, {name: held, match: {kinds: [Service]}, %s}]`,
			fmt.Sprintf(verb, "metadata.labels.a"), strings.Replace(fmt.Sprintf(verb, "metadata.finalizers"), "value: a", "value: [a.io/a]", 1)))

		for _, c := range cases {
			body := `{"metadata":{` + c.metadata + `}` + c.rest + `}`
			_, err := cluster.Request(http.MethodPatch, path(c.object)+"?dryRun=All", body)
			if c.calls {
				// A condition that cannot be evaluated fails in other words.
				assert.ErrorContains(t, err, "failed calling webhook", "%s: %.150s", c.object, body)
			} else {
				assert.NoError(t, err, "%s: %.150s", c.object, body)
			}
		}
		_, err := cluster.Request(http.MethodPost, path("configmaps"), `{"metadata":{"name":"new"}}`)
		assert.ErrorContains(t, err, "failed calling webhook")
	}
}

func TestDeletionsFinishWhileTheServerIsDown(t *testing.T) {
	apps := e2e.Shared(t).NewNamespace(t)
	var manifests []string
	for _, name := range []string{"background", "foreground", "orphan", "last"} {
		manifests = append(manifests, deployment(name, 1, app("app:1", "")), claim(name, ""), job(name, "", "", app("app:1", "")))
	}
	apps.Apply(t, strings.Join(manifests, "\n"))
	awaitPods(t, apps, "", 4*2)
	const kinds = "match: {kinds: [Pod, Job, ReplicaSet, Deployment, PersistentVolumeClaim]}"
	registerWithNoServer(t, apps, "[{name: fill, "+kinds+", default: [{path: metadata.labels.a, value: a}]}, {name: check, "+kinds+", require: [{path: metadata.labels.a, present: true}]}]")
	assert.Contains(t, apps.Refused(t, "label", "job/last", "b=b"), "failed calling webhook")

	for _, cascade := range []string{"background", "foreground", "orphan"} {
		apps.Must(t, "delete", "job,deployment,pvc", cascade, "--cascade="+cascade, "--timeout="+e2e.Patience.String())
	}
	awaitPods(t, apps, "app in (background, foreground)", 0)
	awaitPods(t, apps, "job-name in (background, foreground)", 0)
	assert.Empty(t, awaitPods(t, apps, "job-name=orphan", 1)[0].OwnerReferences)
	apps.Must(t, "delete", "namespace", apps.Namespace, "--timeout="+e2e.Patience.String())
}
