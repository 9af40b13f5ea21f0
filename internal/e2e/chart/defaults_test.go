//go:build e2e

package chart

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/e2e"
)

// An outline is an install with no trace of the tool that wrote it.
type outline struct {
	// objects holds YAML by kind, namespace and name. Roles have no rules there.
	objects map[string]string
	// rights has a line for each verb on each resource, so that their grouping does not matter.
	rights []string
}

func outlineOf(t *testing.T, manifests string) outline {
	t.Helper()
	o := outline{objects: map[string]string{}}
	for _, document := range regexp.MustCompile(`(?m)^---\n`).Split(manifests, -1) {
		if strings.TrimSpace(document) == "" {
			continue
		}
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document), &object), document)
		id := object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
		labels := object.GetLabels()
		maps.DeleteFunc(labels, func(key, _ string) bool {
			return slices.Contains([]string{"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "helm.sh/chart"}, key)
		})
		object.SetLabels(labels)

		var role rbacv1.Role
		require.NoError(t, yaml.Unmarshal([]byte(document), &role))
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					o.rights = append(o.rights, strings.Join(slices.Concat([]string{id + ":", verb, strings.Join(rule.APIGroups, ",") + "/" + resource}, rule.ResourceNames), " "))
				}
			}
		}
		delete(object.Object, "rules")
		text, err := yaml.Marshal(object.Object)
		require.NoError(t, err)
		o.objects[id] = string(text)
	}
	return o
}

// inSharedNamespace makes the changes that the chart intends, to what manifests writes.
func (o outline) inSharedNamespace() outline {
	maps.DeleteFunc(o.objects, func(id, _ string) bool { return strings.HasPrefix(id, "Namespace ") })
	for id, text := range o.objects {
		text = strings.Replace(text, "        - --manage\n", "        - --manage\n        - --shared-namespace\n", 1)
		// The chart does not know which program its image has.
		text = strings.Replace(text, "=10s\n        - --policy", "=10s\n        - --name=usher\n        - --policy", 1)
		o.objects[id] = strings.Replace(text, "  starter.yaml: |", "  starter-unless-handlers.yaml: |", 1)
	}
	// The server gives its RBAC objects no owner, so it only reads the ClusterRole.
	o.rights = slices.DeleteFunc(o.rights, regexp.MustCompile(`/(clusterrolebindings|rolebindings|roles) |(patch|delete) \S+/clusterroles `).MatchString)
	return o
}

func TestTheChartRendersWhatManifestsWrites(t *testing.T) {
	t.Parallel()
	policy := writeFile(t, `apiVersion: usher.internal/v1
kind: Policy
namespaceSelector: {matchLabels: {team: blue}}
rules:
  - {name: defaults, defaultResources: {limits: {memory: 1Gi}}}
  - {name: limits, requireResources: {limits: [memory]}}
  - name: classes
    match: {kinds: [PersistentVolumeClaim]}
    lookup: {settings: {kind: ConfigMap, namespace: platform, name: admission}}
    require: [{path: spec.storageClassName, oneOf: "${{ $lookup.settings.data.classes | list }}"}]
`)
	owners := writeFile(t, `apiVersion: usher.internal/v1
kind: Policy
rules: [{name: prefix, match: {kinds: [Pod, ReplicaSet, Job]}, default: [{path: metadata.generateName, value: a-}]}]
`)
	for name, test := range map[string]struct{ manifests, chart []string }{
		"defaults": {},
		"owners":   {[]string{"--policy", owners}, []string{"--set-file=policy=" + owners}},
		"names": {
			[]string{"--name=gate", "--namespace=platform", "--image=example.com/gate:1"},
			[]string{"--set=fullnameOverride=gate,image.repository=example.com/gate", "--set-string=image.tag=1", "--namespace=platform"},
		},
		"excluded namespaces": {
			[]string{"--exclude-namespace=west", "--exclude-namespace=east,west"},
			[]string{"--set=excludeNamespaces={west,east,west}"},
		},
		"look-ups and the audit": {
			[]string{"--policy", policy, "--audit=1h"},
			[]string{
				"--set-file=policy=" + policy, "--set=audit.interval=1h0m0s,audit.kinds={Pod,PersistentVolumeClaim}",
				`--set-json=reads=[{"kind":"ConfigMap","namespace":"platform","name":"admission"}]`,
			},
		},
		"network": {
			[]string{"--host-network", "--port=9443", "--ops-port=9080"},
			[]string{"--set=hostNetwork=true,port=9443,opsPort=9080"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			written := e2e.Command(t, e2e.Build(t, "."), append([]string{"manifests", "--register=server"}, test.manifests...)...)
			if name != "owners" { // the chart cannot tell that a policy needs none of them
				test.chart = append(test.chart, "--set=readOwners=false")
			}
			want, got := outlineOf(t, written).inSharedNamespace(), outlineOf(t, render(t, test.chart...))

			assert.ElementsMatch(t, want.rights, got.rights)
			require.ElementsMatch(t, slices.Collect(maps.Keys(want.objects)), slices.Collect(maps.Keys(got.objects)))
			for id, text := range want.objects {
				assert.Equal(t, text, got.objects[id], id)
			}
		})
	}
}

func TestReadsKnowsEveryKindThatTheAPIServerServes(t *testing.T) {
	t.Parallel()
	cluster := e2e.Shared(t)
	var served metav1.APIResourceList
	cluster.Decode(t, &served, "api-resources", "--verbs=list,watch")
	kinds := []string{"example.com/v1/Policy", "example.com/*/Gateway", "example.com/Mouse(mice)", "v1/Pod", "events.k8s.io/v1/Event"}
	want := []string{"example.com/policies", "example.com/gateways", "example.com/mice", "/pods", "events.k8s.io/events"}
	for _, resource := range served.APIResources {
		if resource.Kind != "Secret" && resource.Group != "events.k8s.io" && resource.Group != "monitoring.coreos.com" {
			kinds, want = append(kinds, resource.Kind), append(want, resource.Group+"/"+resource.Name)
		}
	}
	require.Greater(t, len(kinds), 50)

	rights := outlineOf(t, render(t, "--set", "reads={"+strings.Join(kinds, ",")+"}")).rights
	for _, resource := range want {
		assert.Contains(t, rights, "ClusterRole /usher: watch "+resource)
	}
}
