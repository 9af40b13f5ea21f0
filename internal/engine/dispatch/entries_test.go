package dispatch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

func validatorOf(t *testing.T, name string, patterns ...string) Route {
	t.Helper()
	route := Route{Name: name, Phase: Validate}
	for _, pattern := range patterns {
		parsed, err := target.Parse(pattern)
		require.NoError(t, err)
		route.Targets = append(route.Targets, parsed.OrDefault())
	}
	return route
}

func webhookWith(routes ...Route) *Webhook {
	w := NewWebhook("w")
	w.Routes = routes
	return w
}

// outlineEntries writes each entry as its suffix and rules.
func outlineEntries(routes ...Route) (lines []string) {
	for _, e := range webhookWith(routes...).Entries(Validate) {
		line := e.Suffix + ":"
		for _, rule := range e.Rules {
			line += fmt.Sprint(" ", rule.Operations, rule.APIVersions, rule.Resources)
		}
		lines = append(lines, strings.ReplaceAll(line, "CREATE UPDATE", "WRITE"))
	}
	return lines
}

func TestAVersionGetsAnEntryOnlyIfTheMainOneCouldMissItsRoute(t *testing.T) {
	on := func(patterns ...string) Route { return validatorOf(t, "r", patterns...) }
	const v1, v2, every = "a.io/v1/Cog", "a.io/v2/Cog", "a.io/*/Cog"
	assert.Empty(t, outlineEntries())
	assert.Len(t, outlineEntries(on(v1), on(v1), on("a.io/v2/Other")), 1)
	assert.Len(t, outlineEntries(on(v1, v2)), 1)
	assert.Len(t, outlineEntries(on("CREATE "+v1), on("UPDATE "+v2)), 1)
	assert.Equal(t, []string{": [WRITE] [v1] [cogs] [CREATE] [v2] [cogs]", ".as-v1: [CREATE] [v1] [cogs]", ".as-v2: [CREATE] [v2] [cogs]"},
		outlineEntries(on(v1), on("CREATE "+v2)))
	assert.Equal(t, []string{": [WRITE] [*] [cogs] [WRITE] [v1] [cogs]", ".as-v1: [WRITE] [v1] [cogs]"}, outlineEntries(on(v1), on(every)))
}

func TestAConvertedObjectGoesOnlyToRoutesThatTheMainEntryMissed(t *testing.T) {
	v1, v2 := validatorOf(t, "v1", "a.io/v1/Cog"), validatorOf(t, "v2", "a.io/v2/Cog")
	both, every := validatorOf(t, "both", "a.io/v1/Cog", "a.io/v2/Cog"), validatorOf(t, "every", "a.io/*/Cog")
	run := func(written, converted string, routes ...Route) (names []string) {
		req, err := review.Decode(fmt.Sprintf(`{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{"uid":"u","operation":"CREATE",
			"kind":{"group":"a.io","version":%q,"kind":"Cog"},"requestResource":{"version":%q},"object":{}}}`, converted, written))
		require.NoError(t, err)
		table, err := NewTable(webhookWith(routes...))
		require.NoError(t, err)
		matched, _ := table.ForEntry(Validate, "w", req.Kind.Version, req).match(Validate, req, func(*Webhook) bool { return true })
		for _, e := range matched {
			names = append(names, e.route.Name)
		}
		return names
	}
	assert.Equal(t, []string{"v1"}, run("v2", "v1", v1, v2, both, every))
	assert.Equal(t, []string{"v1"}, run("v3", "v1", v1, v2, every))
	assert.Empty(t, run("v3", "v1", v1, v2), "the main entry gets the first version")
	assert.Equal(t, []string{"v2"}, run("v3", "v2", v1, v2))
}

func TestADoorHasAConditionUnlessARouteNamesItOutright(t *testing.T) {
	rule := validatorOf(t, "rule", "Pod")
	for _, subresource := range []string{"status", "binding"} {
		rule.WatchedDoors = append(rule.WatchedDoors, WatchedDoor{Target: rule.Targets[0].Sub(subresource), Labels: []string{"team"}})
	}
	assert.Equal(t, []string{": [WRITE] [v1] [pods]", ".metadata: [CREATE] [v1] [pods/binding] [UPDATE] [v1] [pods/status]"}, outlineEntries(rule))
	assert.Equal(t, []string{": [UPDATE] [v1] [pods/status] [WRITE] [v1] [pods]", ".metadata: [CREATE] [v1] [pods/binding]"},
		outlineEntries(rule, validatorOf(t, "status", "Pod/status")))
	entries := webhookWith(rule).Entries(Validate)
	assert.Empty(t, entries[0].Conditions)
	assert.Len(t, entries[1].Conditions, 1)
}
