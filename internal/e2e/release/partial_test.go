//go:build e2e

package release

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

func TestFieldsThatAHandlersTypeLacksStayWithTheirItem(t *testing.T) {
	cluster := e2e.Shared(t)
	kubectl := cluster.NewNamespace(t, "partial=on")
	const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}"
	for kind, plural := range map[string]string{"Split": "splits", "Plan": "plans"} {
		definition := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.partial.example.com},
  spec: {group: partial.example.com, scope: Namespaced, names: {kind: %s, plural: %[1]s}, versions: [%[3]s, %s]}}`,
			plural, kind, fmt.Sprintf(version, "v1", true), fmt.Sprintf(version, "v2", false))
		cluster.Apply(t, definition)
		cluster.Must(t, "wait", "--for=condition=Established", "crd/"+plural+".partial.example.com")
	}
	cluster.Install(t, e2e.Options{Binary: e2e.Build(t, "./internal/e2e/release/testdata/partial"), Certs: "self"})
	t.Cleanup(func() { cluster.Must(t, "delete", "crd", "splits.partial.example.com", "plans.partial.example.com") })
	custom := func(kind, name, fields string) string {
		return fmt.Sprintf("{apiVersion: partial.example.com/v1, kind: %s, metadata: {name: %s}, %s}", kind, name, fields)
	}

	t.Run("an Ingress keeps its routes", func(t *testing.T) {
		kubectl.Must(t, "create", "ingress", "shop", "--rule=shop/cart=cart:80")
		assert.JSONEq(t, `[{"host":"shop.example.com","http":{"paths":[{"path":"/cart","pathType":"Exact","backend":{"service":{"name":"cart","port":{"number":80}}}}]}},
			{"host":"status.example.com"}]`, kubectl.Field(t, "ingress/shop", "{.spec.rules}"))
	})
	t.Run("two mounts of one volume keep their fields", func(t *testing.T) {
		kubectl.Apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {automountServiceAccountToken: false, volumes: [{name: data, emptyDir: {}}],
  containers: [{name: web, image: web, volumeMounts: [{name: data, mountPath: /a, readOnly: true}, {name: data, mountPath: /b, subPath: b}]}]}}`)
		assert.JSONEq(t, `[{"name":"data","mountPath":"/mnt/a","readOnly":true},{"name":"data","mountPath":"/mnt/b","subPath":"b"},{"name":"data","mountPath":"/mnt/all"}]`,
			kubectl.Field(t, "pod/web", "{.spec.containers[0].volumeMounts}"))
	})
	t.Run("swapped weights are refused with a remedy that works", func(t *testing.T) {
		const backends = "[{name: blue, weight: 100}, {name: green, weight: 0}]"
		refusal := kubectl.Stdin(custom("Split", "bare", "bare: "+backends)).Refused(t, "create", "-f", "-")
		assert.Regexp(t, "bare: cannot tell which item is which .* add the field Rest", refusal)
		kubectl.Apply(t, custom("Split", "whole", "whole: "+backends))
		assert.JSONEq(t, `[{"name":"blue","weight":0},{"name":"green","weight":100}]`, kubectl.Field(t, "splits.v1.partial.example.com/whole", "{.whole}"))
	})
	t.Run("a conversion writes its false, and does not guess", func(t *testing.T) {
		kubectl.Apply(t, custom("Plan", "short", "steps: [{name: a, index: 0}]"))
		e2e.Await(t, "the definition to have its conversion", func() bool {
			return strings.Contains(kubectl.Try(t, "get", "plans.v2.partial.example.com/short", "-o=jsonpath={.steps}").Stdout, `"index":1`)
		})
		assert.Equal(t, "false a", kubectl.Field(t, "plans.v2.partial.example.com/short", "{.enabled} {.steps[0].name}"))
		kubectl.Stdin(custom("Plan", "long", "steps: [{name: a, index: 0}, {name: b, index: 1}]")).Must(t, "create", "-f", "-")
		assert.Contains(t, kubectl.Refused(t, "get", "plans.v2.partial.example.com/long"), "steps: cannot tell which item is which")
		kubectl.Must(t, "delete", "plans.v1.partial.example.com/long", "--wait=false")
	})
}
