package register

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/target"
)

// entriesSelecting returns a policy's mutating entry, for namespaces with a label, and the watchdog's.
func entriesSelecting(label string) []own.Entry {
	webhook := dispatch.NewWebhook("policy")
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []term{{Key: label, Operator: metav1.LabelSelectorOpExists}}}
	webhook.Routes = []dispatch.Route{{Targets: []target.Target{target.Of("v1", "Pod").OrDefault()}}}
	mutating, _ := manifest.Webhooks(manifest.Install{Name: "test", Namespace: "home", Certs: manifest.Self}, []*dispatch.Webhook{webhook})
	return mutating.Webhooks
}

func repaired(live own.Configuration, wanted []own.Entry, reachable bool) (own.Configuration, bool) {
	return repair(live, own.Configuration{Webhooks: wanted}, []byte("bundle"), reachable)
}

func TestEntriesAreAddedOnlyWhenReachableButNeverTakenAway(t *testing.T) {
	wanted := entriesSelecting("a")
	live, _ := repaired(own.Configuration{}, wanted, false)
	require.Len(t, live.Webhooks, 1)
	assert.Equal(t, "watchdog.test.usher.internal", live.Webhooks[0].Name)

	live, needed := repaired(live, wanted, true)
	assert.True(t, needed)
	assert.Len(t, live.Webhooks, 2)
	_, needed = repaired(live, wanted, false)
	assert.False(t, needed)
}

func TestPlatformTermsStayAndAnOldPolicysGo(t *testing.T) {
	live, _ := repaired(own.Configuration{}, entriesSelecting("old"), true)
	selector := live.Webhooks[0].NamespaceSelector
	selector.MatchExpressions = append([]term{{Key: "platform", Operator: metav1.LabelSelectorOpDoesNotExist}}, selector.MatchExpressions...)
	_, needed := repaired(live, entriesSelecting("old"), true)
	assert.False(t, needed)

	live, _ = repaired(live, entriesSelecting("new"), true)
	var keys []string
	for _, term := range live.Webhooks[0].NamespaceSelector.MatchExpressions {
		keys = append(keys, term.Key)
	}
	assert.Equal(t, []string{"platform", "kubernetes.io/metadata.name", "new"}, keys)
}
