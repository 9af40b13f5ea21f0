package dispatch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
)

func requestIn(t *testing.T, namespace, to string) *review.Request {
	t.Helper()
	req := emptyRequest(t, to)
	req.Namespace = namespace
	return req
}

// outline writes each of the webhook's entries as its suffix, rules, selector and conditions.
func outline(webhook *dispatch.Webhook) (lines []string) {
	for _, e := range webhook.Entries(dispatch.Mutate) {
		line := e.Suffix + ":"
		for _, rule := range e.Rules {
			if line += fmt.Sprint(" ", rule.APIGroups, rule.APIVersions, rule.Resources); rule.Scope != nil {
				line += " " + string(*rule.Scope)
			}
		}
		if e.ObjectSelector != nil {
			line += " selected"
		}
		for _, c := range e.Conditions {
			line += " if " + c.Name
		}
		lines = append(lines, line)
	}
	return lines
}

func TestWildcardRoutesRunInOrderAmongTheOthersUnderFewLabels(t *testing.T) {
	table := tableWith(t, webhookOf("w",
		routeFor(t, "first", "Deployment", warns), routeFor(t, "all", "*", warns), routeFor(t, "apps", "apps/*/*", warns),
		routeFor(t, "sets", "StatefulSet", warns), routeFor(t, "leases", "Lease", warns), routeFor(t, "last", "*", warns),
	))
	for _, c := range []struct{ namespace, to, routes, label string }{
		{"shop", "CREATE Deployment", "first all apps last", "apps/Deployment"},
		{"shop", "CREATE StatefulSet", "all apps sets last", "apps/StatefulSet"},
		{"shop", "UPDATE DaemonSet", "all apps last", "apps/*"},
		{"shop", "CREATE a.io/v1/Cog", "all last", "*"},
		{"shop", "CREATE b.io/v1/Wheel", "all last", "*"},
		{"shop", "UPDATE Lease", "leases", "coordination.k8s.io/Lease"},
		{"shop", "CREATE Event", "", ""},
		{"shop", "DELETE Secret", "", ""},
		{"shop", "UPDATE Deployment/status", "", ""},
		{"shop", "UPDATE Deployment/scale", "", ""},
		{"shop", "CREATE Namespace", "", ""},
		{"", "CREATE a.io/v1/Cog", "", ""},
	} {
		result, err := table.Run(t.Context(), dispatch.Mutate, "", requestIn(t, c.namespace, c.to), dispatch.Options{})
		require.NoError(t, err)
		assert.Equal(t, c.routes, strings.Join(result.Rules(dispatch.Warn), " "), c.to)
		assert.Equal(t, c.label, result.Target, c.to)
	}
}

func TestAWildcardsEntrySparesLeasesUnlessARouteNamesThem(t *testing.T) {
	webhook := webhookOf("w", routeFor(t, "all", "*", warns), routeFor(t, "pods", "Pod", warns), routeFor(t, "leases", "CREATE Lease", warns))
	main := webhook.Entries(dispatch.Mutate)[0]
	assert.Equal(t, ": [] [v1] [pods] [*] [*] [*] Namespaced [coordination.k8s.io] [v1] [leases] if not-spared", outline(webhook)[0])
	for to, sent := range map[string]bool{"CREATE Lease": true, "UPDATE Lease": false, "CREATE Event": false, "CREATE Secret": true} {
		assert.Equal(t, sent, main.Conditions[0].Holds(requestIn(t, "shop", to)), to)
	}
	assert.Equal(t, []string{": [apps] [*] [*] Namespaced"}, outline(webhookOf("w", routeFor(t, "apps", "apps/*/*", warns))))
}

func TestAWildcardDoesNotKeepAnObjectFromTheVersionThatARouteNames(t *testing.T) {
	webhook := webhookOf("w", routeFor(t, "all", "a.io/*/*", warns), routeFor(t, "v2", "a.io/v2/Cog", warns))
	assert.Equal(t, []string{
		": [a.io] [*] [*] Namespaced [a.io] [v2] [cogs]",
		".as-v2: [a.io] [v2] [cogs] if written-in-another-version",
	}, outline(webhook))

	converted := requestIn(t, "shop", "CREATE a.io/v2/Cog")
	require.NoError(t, converted.Fields().Set("v1", "requestResource", "version"))
	result, err := tableWith(t, webhook).ForEntry(dispatch.Mutate, "w", converted.Kind.Version, converted).Run(t.Context(), dispatch.Mutate, "w", converted, dispatch.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"v2"}, result.Rules(dispatch.Warn), "the main entry runs the wildcard")
}
