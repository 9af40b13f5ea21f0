package manifest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/engine/dispatch"
)

func selecting(name, key, value string) *dispatch.Webhook {
	webhook := podWebhook(name, dispatch.Validate)
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	return webhook
}

func bridge(t *testing.T, old, next []*dispatch.Webhook) []registration.ValidatingWebhook {
	t.Helper()
	table, err := dispatch.NewTable(next...)
	require.NoError(t, err)
	return shop(Self).Validating(Served{Webhooks: old, Pin: dispatch.Pin{Revision: "a", Or: "b"}, Or: table}).Webhooks
}

func TestAChangeHasAnEntryForEachNewPolicyThatMayOrMayNotApply(t *testing.T) {
	guarded := podWebhook("guarded", dispatch.Validate)
	guarded.MatchConditions = []registration.MatchCondition{{Name: "example.com/people", Expression: "true"}}
	entries := bridge(t, []*dispatch.Webhook{selecting("red", "team", "red")}, []*dispatch.Webhook{
		selecting("renamed", "team", "red"), podWebhook("everywhere", dispatch.Validate), selecting("blue", "team", "blue"),
		selecting("prod", "env", "prod"), selecting("prod-too", "env", "prod"), guarded,
	})
	var lines []string
	for _, e := range entries {
		e.NamespaceSelector.MatchExpressions = e.NamespaceSelector.MatchExpressions[:len(e.NamespaceSelector.MatchExpressions)-1] // the install's own
		lines = append(lines, fmt.Sprint(e.Name, " ", *e.ClientConfig.Service.Path, " ", metav1.FormatLabelSelector(e.NamespaceSelector), " ", e.MatchConditions[:len(e.MatchConditions)-1]))
	}
	assert.Equal(t, []string{
		"red.shop.usher.internal /revision/a.b/validate/red team=red []",
		"red.and.prod.shop.usher.internal /revision/a.b.prod/validate/red env in (prod),team in (red) []",
		"red.and.guarded.shop.usher.internal /revision/a.b.guarded/validate/red team in (red) [{next-0 true}]",
	}, lines)
}

func TestTheEntriesOfAChangeAreBounded(t *testing.T) {
	var many []*dispatch.Webhook
	for i := range 40 {
		many = append(many, selecting(fmt.Sprint("p", i), fmt.Sprint("key", i), "on"))
	}
	assert.Len(t, bridge(t, many, many), len(many)+maxCrossings)
}
