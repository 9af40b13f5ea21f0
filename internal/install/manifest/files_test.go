package manifest

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/engine/dispatch"
)

func onePolicy() []File { return []File{{Name: "policy.yaml", Data: []byte("rules: []\n")}} }

// byKind returns an install's documents, and their kinds in order.
func byKind(t *testing.T, in Install, policy []File, webhooks ...*dispatch.Webhook) (documents map[string][]byte, kinds string) {
	t.Helper()
	files, err := Files(in, webhooks, policy)
	require.NoError(t, err)
	documents = map[string][]byte{}
	for document := range strings.SplitSeq(string(Join(files)), "\n---\n") {
		var meta metav1.TypeMeta
		require.NoError(t, yaml.Unmarshal([]byte(document), &meta))
		documents[meta.Kind] = []byte(document + "\n")
		kinds += meta.Kind + " "
	}
	return documents, kinds
}

func TestEachModeHasItsObjectsWithTheWebhooksLast(t *testing.T) {
	for certs, want := range map[Certs]string{
		Self:        "Role RoleBinding ClusterRole ClusterRoleBinding ConfigMap",
		Static:      "ConfigMap",
		CertManager: "Role RoleBinding ClusterRole ClusterRoleBinding ConfigMap Issuer Certificate Issuer Certificate",
	} {
		_, kinds := byKind(t, shop(certs), onePolicy())
		assert.Equal(t, "Namespace ServiceAccount "+want+" Service ResourceQuota Deployment PodDisruptionBudget MutatingWebhookConfiguration ValidatingWebhookConfiguration ", kinds)
	}
}

func TestThePodGetsOnlyWhatItsModeNeeds(t *testing.T) {
	for _, c := range []struct {
		certs         Certs
		policy        []File
		args, volumes []string
	}{
		{Self, nil, []string{"--manage"}, nil},
		{Self, onePolicy(), []string{"--policy=/etc/shop/policy", "--manage"}, []string{"policy"}},
		{Static, nil, []string{"--cert-dir=/etc/shop/tls"}, []string{"tls"}},
		{CertManager, onePolicy(), []string{"--policy=/etc/shop/policy", "--manage", "--cert-dir=/etc/shop/tls"}, []string{"policy", "tls"}},
	} {
		documents, _ := byKind(t, shop(c.certs), c.policy)
		var deployment appsv1.Deployment
		require.NoError(t, yaml.UnmarshalStrict(documents["Deployment"], &deployment))
		pod := deployment.Spec.Template.Spec

		assert.Equal(t, c.args, pod.Containers[0].Args[4:])
		assert.Equal(t, c.certs != Static, pod.AutomountServiceAccountToken == nil || *pod.AutomountServiceAccountToken)
		require.Len(t, pod.Volumes, len(c.volumes))
		for i, name := range c.volumes {
			assert.Equal(t, name, pod.Volumes[i].Name)
			assert.Equal(t, "/etc/shop/"+name, pod.Containers[0].VolumeMounts[i].MountPath)
		}
	}
}

func TestWhenTheServerRegistersAPolicyChangesOnlyItsConfigMap(t *testing.T) {
	in := shop(Self)
	byManifests, _ := byKind(t, in, onePolicy())
	in.Register = ByServer
	empty, _ := byKind(t, in, onePolicy())
	documents, kinds := byKind(t, in, onePolicy(), podWebhook("default", dispatch.Mutate, dispatch.Validate))

	assert.Equal(t, empty, documents)
	assert.True(t, strings.HasSuffix(kinds, " ValidatingWebhookConfiguration MutatingWebhookConfiguration "), kinds)
	assert.NotContains(t, string(documents["ValidatingWebhookConfiguration"]), "webhooks:", "even an empty list would replace the server's")
	assert.Equal(t, 1, strings.Count(string(documents["MutatingWebhookConfiguration"]), "clientConfig:"))

	var before, after appsv1.Deployment
	require.NoError(t, yaml.UnmarshalStrict(byManifests["Deployment"], &before))
	require.NoError(t, yaml.UnmarshalStrict(documents["Deployment"], &after))
	assert.Equal(t, before.Spec, after.Spec, "switching restarts no Pod")
	assert.Equal(t, map[string]string{RegisterAnnotation: "server"}, after.Annotations)
}

func TestEveryRightNamesItsObject(t *testing.T) {
	documents, _ := byKind(t, shop(Self), nil)
	for _, kind := range []string{"Role", "ClusterRole"} {
		var role rbacv1.Role
		require.NoError(t, yaml.UnmarshalStrict(documents[kind], &role))
		require.NotEmpty(t, role.Rules)
		for _, rule := range role.Rules {
			assert.Len(t, rule.ResourceNames, map[bool]int{false: 1, true: len(health.Reasons())}[rule.Resources[0] == "events"])
			assert.Subset(t, []string{"get", "list", "watch", "create", "update", "patch", "delete"}, rule.Verbs)
		}
		assert.NotContains(t, string(documents[kind]), "*")
	}
}

func TestValuesThatLookLikeYAMLStayText(t *testing.T) {
	in := Install{Name: "no", Namespace: "123", Image: "1:30", Certs: Self}
	webhook := podWebhook("default", dispatch.Mutate)
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"on": "yes", "a": "010", "b": "", "c": "null", "d": "1e3", "e": "2030-01-01"}}
	documents, _ := byKind(t, in, nil, webhook)

	// Given a typed target, the library would turn a number back into text.
	decode := func(kind string, into any) {
		data, err := yaml.YAMLToJSON(documents[kind])
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, into))
	}
	var deployment appsv1.Deployment
	decode("Deployment", &deployment)
	assert.Equal(t, []string{"no", "123", "1:30"}, []string{deployment.Name, deployment.Namespace, deployment.Spec.Template.Spec.Containers[0].Image})
	var written registration.MutatingWebhookConfiguration
	decode("MutatingWebhookConfiguration", &written)
	want, _ := Webhooks(in, []*dispatch.Webhook{webhook})
	assert.Equal(t, want, &written)
}

func TestFilesRefuses(t *testing.T) {
	for want, change := range map[string]func(*Install){
		`name "Shop" cannot be a Service's`: func(in *Install) { in.Name = "Shop" },
		`namespace "a\nb" is not valid`:     func(in *Install) { in.Namespace = "a\nb" },
		`"kube-system" is Kubernetes' own`:  func(in *Install) { in.Namespace = "kube-system" },
		`"default" is Kubernetes' own`:      func(in *Install) { in.Namespace = "default" },
		`image "a b" is not a reference`:    func(in *Install) { in.Image = "a b" },
		"port 443 is not from 1024":         func(in *Install) { in.Network.Port = 443 },
		"port 70000 is not from 1024":       func(in *Install) { in.Network.OpsPort = 70000 },
		"cannot share the port 8080":        func(in *Install) { in.Network.Port = 8080 },
		"10250 is the kubelet's":            func(in *Install) { in.Network = Network{Port: 10250, Host: true} },
		"use manifests or server":           func(in *Install) { in.Register = "helm" },
		"needs --certs self":                func(in *Install) { in.Register, in.Certs = ByServer, Static },
		"use self, static or cert-manager":  func(in *Install) { in.Certs = "policy" },
	} {
		in := shop(Self)
		change(&in)
		_, err := Files(in, nil, nil)
		assert.ErrorContains(t, err, want)
	}
	_, err := Files(shop(Self), nil, []File{{Name: "a.yaml", Data: make([]byte, 1<<20+1)}})
	assert.ErrorContains(t, err, "a ConfigMap holds at most 1048576")
}

func TestWithCertManagerTheServerHasNoRightToTheKeys(t *testing.T) {
	documents, _ := byKind(t, shop(CertManager), nil)
	assert.NotContains(t, string(documents["Role"]), "shop-tls")
}
