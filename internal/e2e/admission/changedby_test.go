//go:build e2e

package admission_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/text/patch"
)

const (
	changedBy = "usher.internal/changed-by"
	// annotating has two policies. The rule memory has work only once another webhook has added a container.
	annotating = `name: first
annotate: true
namespaceSelector: {matchLabels: {annotated: "on"}}
objectSelector: {matchExpressions: [{key: spared, operator: DoesNotExist}]}
rules:
  - {name: memory, match: {containers: [mesh]}, defaultResources: {limits: {memory: 64Mi}}}
  - {name: team, default: [{path: $pod.metadata.labels.team, value: shop}]}
  - {name: preview, action: warn, default: [{path: $pod.metadata.labels.owner, value: ops}]}
  - {name: tidy, remove: ['$pod.metadata.annotations["*.internal/*"]']}
---
` + header + `name: second
annotate: true
namespaceSelector: {matchLabels: {annotated: "on"}}
objectSelector: {matchExpressions: [{key: spared, operator: DoesNotExist}]}
rules:
  - {name: mirror, rewriteImages: [{from: docker.io, to: mirror.example.com}]}
`
)

// addMesh registers a webhook, after Usher's, that adds a container to the Pods of one namespace that have the label mesh.
func addMesh(t *testing.T, cluster *e2e.Cluster, namespace string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		review, err := patch.Parse(body)
		assert.NoError(t, err)
		add := `[{"op":"add","path":"/spec/containers/-","value":{"name":"mesh","image":"example.com/mesh:1"}}]`
		fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":true,"patchType":"JSONPatch","patch":%q}}`,
			review.Get("request", "uid").Text(), base64.StdEncoding.EncodeToString([]byte(add)))
	}))
	t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	cluster.Apply(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: zz-mesh}, webhooks: [{
  name: mesh.e2e.internal, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, objectSelector: {matchLabels: {mesh: "on"}},
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]}`, server.URL, ca, namespace))
	t.Cleanup(func() { cluster.Must(t, "delete", "mutatingwebhookconfiguration", "zz-mesh") })
}

func TestAPodNamesTheRulesThatChangedItAndNobodyElseCan(t *testing.T) {
	cluster := e2e.Shared(t)
	kubectl := cluster.NewNamespace(t, "annotated=on")
	addMesh(t, cluster, kubectl.Namespace)
	policy := writePolicy(t, annotating)
	install := cluster.Install(t, e2e.Options{Policy: policy})
	const path = `{.metadata.annotations.usher\.internal/changed-by}`
	const forged = `annotations: {` + changedBy + `: "invented,first/memory"}`
	const both = "first/team,second/mirror"
	hub, own := app("nginx:1", ""), app("example.com/app:1", "")

	for _, c := range []struct{ metadata, spec, want string }{
		{"", hub, both},
		{forged, hub, both},
		{forged + ", labels: {team: a}", hub, "second/mirror"},
		{forged + ", labels: {team: a}", own, ""},
		{forged + ", labels: {spared: a}", hub, ""},
		{forged + `, labels: {mesh: "on"}`, hub, "first/memory," + both},
		{`labels: {mesh: "on", team: a}`, own, "first/memory"},
	} {
		manifest := pod("web", c.metadata, c.spec)
		assert.Equal(t, c.want, kubectl.Apply(t, manifest, "--dry-run=server", "-o=jsonpath="+path), manifest)
	}

	kubectl.Apply(t, strings.Replace(deployment("web", 1, hub), "template: {metadata: {", "template: {metadata: {"+forged+", ", 1))
	made := awaitPods(t, kubectl, "app=web", 1)[0]
	assert.Equal(t, both, made.Annotations[changedBy])
	assert.Contains(t, kubectl.Must(t, "describe", "pod", made.Name), changedBy+": "+both)

	for i, flag := range []string{"--server-side=false", "--server-side=true"} {
		manifests := pod(fmt.Sprint("plain-", i), "", hub) + "\n" + pod(fmt.Sprint("forged-", i), forged, hub)
		for range 2 {
			assert.Equal(t, both+" "+both, kubectl.Apply(t, manifests, flag, `-o=jsonpath={.items[*]`+path[1:]), flag)
		}
	}

	pods := "/api/v1/namespaces/" + kubectl.Namespace + "/pods/"
	const metadata = `"metadata":{"name":%q,"annotations":{"` + changedBy + `":%s}}`
	binding := `{` + metadata + `,"target":{"kind":"Node","name":"n"}}`
	for _, c := range []struct{ method, path, body, pod, value string }{
		{http.MethodPatch, pods + "plain-0", "{" + metadata + "}", "plain-0", `"invented"`},
		{http.MethodPatch, pods + "plain-0", "{" + metadata + "}", "plain-0", "null"},
		{http.MethodPatch, pods + "plain-0/status", "{" + metadata + "}", "plain-0", `"invented"`},
		{http.MethodPost, pods + "plain-0/binding", binding, "plain-0", `"invented"`},
		{http.MethodPost, strings.Replace(pods, "pods/", "bindings", 1), binding, "plain-1", `"invented"`},
	} {
		_, err := cluster.Request(c.method, c.path, fmt.Sprintf(c.body, c.pod, c.value))
		require.NoError(t, err)
		assert.Equal(t, both, kubectl.Field(t, "pod/"+c.pod, path), c.path)
	}

	audited := kubectl.Usher(t, "audit", "--policy", policy, "-n", kubectl.Namespace, "-o", "json")
	assert.Contains(t, audited.Stdout, "first/preview", audited.Stderr)
	assert.NotRegexp(t, `annotate"|first/team|second/mirror`, audited.Stdout)

	// With no replica, only the writes that touch the annotation depend on the entry that guards it.
	install.Replicas()[0].Kill()
	assert.Contains(t, refusal(t, kubectl, pod("late", forged+", labels: {spared: a}", hub)), `failed calling webhook "first.changed-by.`)
	kubectl.Apply(t, pod("late", "labels: {spared: a}", hub))
	kubectl.Must(t, "patch", "pod/plain-0", "--subresource=status", "-p", `{"status":{"message":"running"}}`)
}
