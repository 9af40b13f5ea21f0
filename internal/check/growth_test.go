package check_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check"
	"github.com/usher/usher/internal/check/audit"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
)

// manyPolicies each fill in a label and check it. Their rules count their runs.
func manyPolicies(t testing.TB, n int, runs *atomic.Int64) *dispatch.Table {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, `---
{apiVersion: usher.internal/v1, kind: Policy, name: p%d, namespaceSelector: {matchLabels: {tier: web}}, rules: [
  {name: fill, default: [{path: $pod.metadata.labels.l%[1]d, value: a}]},
  {name: check, require: [{path: $pod.metadata.labels.l%[1]d, present: true}]},
  {name: old, require: [{path: $pod.spec.hostNetwork, noneOf: [true]}]}]}
`, i)
	}
	set, err := policy.Compile([]policy.File{{Name: "policy.yaml", Data: []byte(text.String())}})
	require.NoError(t, err)
	for _, webhook := range set.Webhooks {
		for i, route := range webhook.Routes {
			webhook.Routes[i].Handle = func(ctx context.Context, call *dispatch.Call) error {
				runs.Add(1)
				return route.Handle(ctx, call)
			}
		}
	}
	table, err := dispatch.NewTable(set.Webhooks...)
	require.NoError(t, err)
	return table
}

// commandsOnWorkloads are the ways in which twenty Deployments meet a table.
func commandsOnWorkloads(t testing.TB) map[string]func(*dispatch.Table) {
	deployments := func(labels, spec string) string {
		var stream strings.Builder
		for i := range 20 {
			fmt.Fprintf(&stream, `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-%d, labels: {%s}}, spec: {template: {spec: {%s containers: [{name: app, image: "app:1"}]}}}}
`, i, labels, spec)
		}
		return stream.String()
	}
	sources := func(stream string) []input.Source { return input.Sources([]string{"-"}, strings.NewReader(stream)) }
	checking := func(stream, old string) func(*dispatch.Table) {
		return func(table *dispatch.Table) {
			config := check.Config{Table: table, OwnNamespace: "usher-system", Client: apiserver.Client{Namespace: "shop"}}
			if old != "" {
				config.Old = sources(old)
			}
			summary, err := check.Run(t.Context(), config, sources(stream), discard())
			require.NoError(t, err)
			require.Equal(t, [2]int{}, [2]int{summary.Denied, summary.Problems})
		}
	}
	const limitRange = "---\n{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, default: {memory: 1Gi}}]}}"
	return map[string]func(*dispatch.Table){
		"audit": func(table *dispatch.Table) {
			found, err := audit.Run(t.Context(), audit.Config{Table: table, OwnNamespace: "usher-system", Files: sources(deployments("", ""))})
			require.NoError(t, err)
			require.Equal(t, [2]int{20, 0}, [2]int{found.Summary.Objects, found.Summary.Findings})
		},
		"check":                   checking(deployments("", ""), ""),
		"check with a LimitRange": checking(deployments("", "")+limitRange, ""),
		"check of old violations": checking(deployments("a: b", "hostNetwork: true,"), deployments("", "hostNetwork: true,")),
	}
}

func TestTenTimesThePoliciesIsTenTimesTheWork(t *testing.T) {
	for name, run := range commandsOnWorkloads(t) {
		work := func(policies int) (runs, allocations float64) {
			var counter atomic.Int64
			table := manyPolicies(t, policies, &counter)
			allocations = testing.AllocsPerRun(1, func() { run(table) })
			return float64(counter.Load()), allocations
		}
		fewRuns, fewAllocations := work(10)
		runs, allocations := work(100)
		assert.Less(t, runs/fewRuns, 11.0, "%s: runs of a rule", name)
		// The Pod has ten times the labels too, which each policy reads. Quadratic work would give 100.
		assert.Less(t, allocations/fewAllocations, 15.0, "%s: allocations", name)
	}
}

func BenchmarkPolicies(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(commandsOnWorkloads(b))) {
		for _, n := range []int{10, 100} {
			b.Run(fmt.Sprint(name, "/policies=", n), func(b *testing.B) {
				table, run := manyPolicies(b, n, new(atomic.Int64)), commandsOnWorkloads(b)[name]
				b.ReportAllocs()
				for b.Loop() {
					run(table)
				}
			})
		}
	}
}
