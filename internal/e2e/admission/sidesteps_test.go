//go:build e2e

package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// tight is rules that a user might hope to get round, or that read text as people write it.
const tight = `name: tight
namespaceSelector: {matchLabels: {tight: "on"}}
rules:
  - {name: probe, match: {kinds: [Secret], names: [probe]}, deny: in force}
  - {name: no-host-path, require: [{path: "$pod.spec.volumes[*].hostPath", present: false}]}
  - {name: class, match: {kinds: [Ingress]}, set: [{path: spec.ingressClassName, value: inner}]}
  - {name: snippets, match: {kinds: [Ingress]}, require: [{not: {path: metadata.annotations.snippet, regex: ".*root.*"}}]}
  - {name: notes, match: {kinds: [Ingress]}, require: [{path: metadata.annotations.note, regex: ".+", optional: true}]}
  - name: size
    match: {kinds: [ConfigMap], names: [sized]}
    require: [{path: data.size, min: "${{ data.least }}", max: 20}, {path: data.owner, equals: "${{ $old.data.owner }}"}]
  - {name: no-wildcards, match: {kinds: [Role]}, require: [{path: "rules[*].verbs[*]", noneOf: ["*"]}]}
  - {name: held, match: {kinds: [Service]}, require: [{path: metadata.finalizers, contains: example.com/hold}]}
  - {name: billed, match: {kinds: [Service]}, set: [{path: metadata.labels.cost-centre, value: shared}]}
  - {name: keep, match: {kinds: [DELETE ConfigMap], where: [{path: $request.name, equals: keep}]}, deny: it is to be kept}
  - name: banned
    match: {labels: {listed: "yes"}}
    lookup: {c: {kind: ConfigMap, namespace: default, name: lists}}
    require:
      - {path: $container.image, notLike: "${{ $lookup.c.data.images | list }}"}
      - {path: $pod.metadata.labels.tier, noneOf: "${{ $lookup.c.data.json | list }}"}
      - {path: $pod.metadata.labels.tier, noneOf: "${{ $lookup.c.data.yaml | list }}"}
  - {name: no-tty, except: [{names: [agent*]}], require: [{path: $container.tty, noneOf: [true]}]}
  - {name: quiet, except: [{names: [agent*]}], set: [{path: $pod.spec.enableServiceLinks, value: false}]}
`

func TestNoRuleIsSidestepped(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.Apply(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: lists, namespace: default},
  data: {images: "docker.io/*", json: '["gold", "silver"]', yaml: "- bronze\n- '1.10'\n"}}`)
	install := cluster.Install(t, e2e.Options{Policy: writePolicy(t, tight)})
	// under gives a namespace its older objects, and then brings it under the rules.
	under := func(t *testing.T, older string) e2e.Kubectl {
		kubectl := cluster.NewNamespace(t)
		kubectl.Apply(t, "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: older}}\n"+older)
		kubectl.Must(t, "label", "namespace", kubectl.Namespace, "tight=on")
		e2e.Await(t, "the policy to apply", func() bool {
			return strings.Contains(kubectl.Try(t, "create", "secret", "generic", "probe", "--dry-run=server").Stderr, "in force")
		})
		return kubectl
	}
	merge := func(object, patch string, flags ...string) []string {
		return append([]string{"patch", object, "--type=merge", "-p", patch}, flags...)
	}
	ingress := func(metadata string) string {
		return "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, " + metadata + "}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}"
	}

	t.Run("a debug container inherits no volume", func(t *testing.T) {
		kubectl := under(t, pod("web", "", "volumes: [{name: root, hostPath: {path: /}}], "+app("app:1", "")))
		assert.Contains(t, kubectl.Refused(t, "debug", "pod/web", "--profile=baseline", "--image=busybox:1"), "no-host-path: spec.volumes[name=root].hostPath")
	})
	t.Run("an object that is being deleted is still mutated, and still goes", func(t *testing.T) {
		kubectl := under(t, "")
		kubectl.Apply(t, ingress("finalizers: [example.com/hold]"))
		kubectl.Must(t, "delete", "ingress/web", "--wait=false")
		kubectl.Must(t, merge("ingress/web", `{"spec":{"ingressClassName":"outer"}}`)...)
		assert.Equal(t, "inner", kubectl.Field(t, "ingress/web", "{.spec.ingressClassName}"))
		kubectl.Must(t, merge("ingress/web", `{"metadata":{"finalizers":null}}`)...)
		kubectl.Must(t, "wait", "--for=delete", "ingress/web")
	})
	t.Run("an old violation excuses no other", func(t *testing.T) {
		kubectl := under(t, `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: sized}, data: {size: "3", least: "4"}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: all}, rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]}`)
		assert.Contains(t, kubectl.Refused(t, merge("configmap/sized", `{"data":{"size":"999","least":"1000"}}`)...), `size: data.size: is "999"`)
		assert.Empty(t, kubectl.Try(t, merge("configmap/sized", `{"data":{"size":"5"}}`)...).Stderr, "neither object has an owner")
		assert.Contains(t, kubectl.Refused(t, merge("role/all", `{"rules":[{"apiGroups":[""],"resources":["secrets"],"verbs":["*"]}]}`)...), "no-wildcards")
		kubectl.Must(t, "label", "role/all", "a=b")
	})
	t.Run("status is no way to write metadata", func(t *testing.T) {
		kubectl := under(t, "")
		kubectl.Apply(t, "{apiVersion: v1, kind: Service, metadata: {name: web, finalizers: [example.com/hold]}, spec: {clusterIP: None}}")
		assert.Contains(t, kubectl.Refused(t, merge("service/web", `{"metadata":{"finalizers":null}}`, "--subresource=status")...), "held: metadata.finalizers")
		kubectl.Must(t, merge("service/web", `{"metadata":{"labels":{"cost-centre":"free"}}}`, "--subresource=status")...)
		assert.Equal(t, "shared", kubectl.Field(t, "service/web", "{.metadata.labels.cost-centre}"))

		calls := install.Replicas()[0].Metric(t, "usher_reviews_total")
		kubectl.Must(t, merge("service/web", `{"metadata":{"labels":{"other":"label"}}}`, "--subresource=status")...)
		assert.Equal(t, calls, install.Replicas()[0].Metric(t, "usher_reviews_total"), "a write of what no rule reads makes no call")
	})
	t.Run("a collection is deleted by its names, and a namespace says why it stays", func(t *testing.T) {
		kubectl := under(t, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: keep}}")
		assert.Contains(t, kubectl.Refused(t, "delete", "--raw", "/api/v1/namespaces/"+kubectl.Namespace+"/configmaps"), "it is to be kept")
		kubectl.Must(t, "delete", "namespace", kubectl.Namespace, "--wait=false")
		e2e.Await(t, "the namespace to give the way out", func() bool {
			return strings.Contains(kubectl.Field(t, "namespace/"+kubectl.Namespace, "{.status.conditions[*].message}"), "give the rule except: [{users:")
		})
	})
	t.Run("lists and lines are read as people write them", func(t *testing.T) {
		kubectl := under(t, "")
		listed := func(image, tier string) string {
			return pod("web", fmt.Sprintf(`labels: {listed: "yes", tier: %q}`, tier), app(image, ""))
		}
		assert.Contains(t, refusal(t, kubectl, listed("nginx", "free")), `must not be like "docker.io/*"`)
		for _, tier := range []string{"gold", "bronze", "1.10"} {
			assert.Contains(t, refusal(t, kubectl, listed("example.com/a", tier)), "banned: metadata.labels.tier")
		}
		kubectl.Apply(t, listed("example.com/a", "1.1"))
		assert.Contains(t, refusal(t, kubectl, ingress(`annotations: {snippet: "a;\nroot /;\n"}`)), "snippets")
		kubectl.Apply(t, ingress(`annotations: {note: "two\nlines"}`))
	})
	t.Run("a name spares a workload and its Pods in both phases", func(t *testing.T) {
		kubectl := under(t, "")
		assert.Contains(t, refusal(t, kubectl, deployment("web", 1, app("app:1", "tty: true"))), "no-tty")
		result := kubectl.Stdin(deployment("agent", 1, app("app:1", "tty: true"))).Try(t, "apply", "-f", "-")
		require.Empty(t, result.Stderr)
		assert.True(t, *awaitPods(t, kubectl, "app=agent", 1)[0].Spec.EnableServiceLinks)
		assert.Contains(t, refusal(t, kubectl, pod("web", "generateName: agent-", app("app:1", "tty: true"))), "no-tty")
	})
}

func TestARecentKindIsCoveredInEveryVersion(t *testing.T) {
	// Each release has these kinds in another version, and has the earlier ones off by default.
	storage, flags := "v1", []string{"--runtime-config=resource.k8s.io/v1beta1=true"}
	latest := e2e.Shared(t).AtLeast(t, "1.34")
	if !latest {
		storage, flags = "v1alpha1", []string{"--runtime-config=storage.k8s.io/v1alpha1=true", "--feature-gates=VolumeAttributesClass=true"}
	}
	cluster := e2e.Start(t, flags...)
	cluster.Install(t, e2e.Options{Policy: writePolicy(t, `rules:
  - {name: drivers, match: {kinds: [VolumeAttributesClass]}, require: [{path: driverName, equals: ours.example.com}]}
  - {name: devices, match: {kinds: [ResourceClaim]}, require: [{path: "spec.devices.requests[*].exactly.deviceClassName", noneOf: [costly]}]}`)})
	assert.Contains(t, refusal(t, cluster.Kubectl, "{apiVersion: storage.k8s.io/"+storage+", kind: VolumeAttributesClass, metadata: {name: a}, driverName: b.example.com, parameters: {a: b}}"), "drivers: driverName")
	if latest {
		for version, request := range map[string]string{"v1": "exactly: {deviceClassName: costly}", "v1beta1": "deviceClassName: costly"} {
			claim := "{apiVersion: resource.k8s.io/" + version + ", kind: ResourceClaim, metadata: {name: a}, spec: {devices: {requests: [{name: a, " + request + "}]}}}"
			assert.Contains(t, refusal(t, cluster.Kubectl, claim), "devices: ", version)
			cluster.Apply(t, strings.Replace(claim, "costly", "cheap", 1), "--dry-run=server")
		}
	}
}
