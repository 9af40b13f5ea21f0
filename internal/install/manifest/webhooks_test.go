package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/target"
)

func shop(certs Certs) Install {
	return Install{Name: "shop", Namespace: "shop-system", Image: "shop:dev", Certs: certs}
}

func podWebhook(name string, phases ...dispatch.Phase) *dispatch.Webhook {
	webhook := dispatch.NewWebhook(name)
	for _, phase := range phases {
		webhook.Routes = append(webhook.Routes, dispatch.Route{Phase: phase, Targets: []target.Target{target.Of("v1", "Pod").OrDefault()}})
	}
	return webhook
}

func TestEachWebhookHasAnEntryForThePhasesThatItHandles(t *testing.T) {
	lenient := podWebhook("lenient", dispatch.Validate)
	lenient.FailurePolicy, lenient.TimeoutSeconds = registration.Ignore, 3

	mutating, validating := Webhooks(shop(Static), []*dispatch.Webhook{podWebhook("default", dispatch.Mutate), lenient})

	require.Len(t, mutating.Webhooks, 2, "with the watchdog's")
	m := mutating.Webhooks[0]
	assert.Equal(t, "default.shop.usher.internal", m.Name)
	assert.Equal(t, "/mutate/default", *m.ClientConfig.Service.Path)
	assert.Equal(t, registration.IfNeededReinvocationPolicy, *m.ReinvocationPolicy)
	assert.Equal(t, registration.Fail, *m.FailurePolicy)

	require.Len(t, validating.Webhooks, 1)
	v := validating.Webhooks[0]
	assert.Equal(t, "/validate/lenient", *v.ClientConfig.Service.Path)
	rules := lenient.Rules(dispatch.Validate)
	rules[0].Scope = new(registration.AllScopes)
	assert.Equal(t, rules, v.Rules)
	assert.Equal(t, registration.Ignore, *v.FailurePolicy)
	assert.EqualValues(t, 3, *v.TimeoutSeconds)
}

func TestSystemNamespacesAreLeftOutWhateverThePolicySelects(t *testing.T) {
	for _, own := range []*metav1.LabelSelector{nil, {MatchLabels: map[string]string{"shop": "on"}}} {
		webhook := podWebhook("default", dispatch.Validate)
		webhook.NamespaceSelector = own.DeepCopy()
		_, validating := Webhooks(shop(Self), []*dispatch.Webhook{webhook})
		selector, err := metav1.LabelSelectorAsSelector(validating.Webhooks[0].NamespaceSelector)
		require.NoError(t, err)

		for namespace, want := range map[string]bool{"prod": true, "shop-system": false, "kube-system": false, "kube-node-lease": false} {
			assert.Equal(t, want, selector.Matches(labels.Set{"shop": "on", "kubernetes.io/metadata.name": namespace}), namespace)
		}
		assert.Equal(t, own == nil, selector.Matches(labels.Set{"kubernetes.io/metadata.name": "prod"}))
		assert.Equal(t, own, webhook.NamespaceSelector, "the argument is not changed")
	}
}

func TestEveryInstallHasAWatchdogThatFailsOpen(t *testing.T) {
	mutating, _ := Webhooks(shop(Self), nil)
	require.Len(t, mutating.Webhooks, 1)
	assert.Equal(t, "watchdog.shop.usher.internal", mutating.Webhooks[0].Name)
	assert.Equal(t, registration.Ignore, *mutating.Webhooks[0].FailurePolicy)

	mutating, _ = Webhooks(shop(CertManager), nil)
	assert.Len(t, mutating.Webhooks, 1)
	assert.Equal(t, "shop-system/shop", mutating.Annotations["cert-manager.io/inject-ca-from"])
}
