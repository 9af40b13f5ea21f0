//go:build e2e

package lifecycle

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/e2e"
)

func findAll(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func TestAlertsAndTheManualNameMetricsThatExist(t *testing.T) {
	t.Parallel()
	cluster := e2e.Start(t)
	var exposed string
	for _, options := range []e2e.Options{{Certs: "self", ManifestArgs: []string{"--audit=1h"}}, {Certs: "static"}} {
		t.Run(options.Certs, func(t *testing.T) {
			replica := cluster.Install(t, options).Replicas()[0]
			apps := cluster.NewNamespace(t, "usher=enabled")
			apps.Must(t, "run", "app", "--image=app:1")
			apps.Stdin(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"big"},
				"spec":{"containers":[{"name":"app","image":"app:1","resources":{"limits":{"cpu":"64"}}}]}}`).Refused(t, "create", "-f", "-")

			assert.Equal(t, 2.0, replica.Metric(t, "usher_reviews_total", `target="Pod"`, `outcome="patched"`))
			assert.Equal(t, 1.0, replica.Metric(t, "usher_reviews_total", `phase="validate"`, `outcome="denied"`))
			assert.Positive(t, replica.Metric(t, "usher_findings_total", `rule="resource-bounds"`, `action="deny"`))
			exposed += replica.Metrics(t)
		})
	}

	alerts, err := os.ReadFile(e2e.Path(t, "examples/alerts.yaml"))
	require.NoError(t, err)
	_, err = yaml.YAMLToJSONStrict(alerts)
	require.NoError(t, err)
	used := findAll(`\b(usher_\w+)`, string(alerts))
	assert.NotEmpty(t, used)
	assert.Subset(t, findAll(`(?m)^(?:# TYPE )?(\w+)`, exposed), used)

	manual, err := os.ReadFile(e2e.Path(t, "docs/operating/metrics.md"))
	require.NoError(t, err)
	assert.Equal(t, findAll(`# TYPE (\w+)`, exposed), findAll("(?m)^\\| `((?:usher|go)_\\w+)`", string(manual)))
}
