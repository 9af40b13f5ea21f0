package evaluate_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
)

// A growth is a policy and an object, one of which is made ten times as large.
// With a # in it, the rule is repeated, and numbered there. Otherwise a container's env grows.
type growth struct{ name, rule string }

func growths() []growth {
	const everywhere = `match: {kinds: [Pod, Job, Deployment]}, `
	const eachVariable = everywhere + `each: $container.env, `
	return []growth{
		{"labels", everywhere + `default: [{path: $pod.metadata.labels.l#, value: a}]`},
		{"warned-labels", everywhere + `action: warn, default: [{path: $pod.metadata.labels.l#, value: a}]`},
		{"spec-fields", everywhere + `default: [{path: $pod.spec.nodeSelector.s#, value: a}]`},
		{"variables", everywhere + `inject: {app: {env: [{name: V#, value: a}]}}`},
		{"mounts", everywhere + `inject: {volumes: [{name: v#, emptyDir: {}}], app: {volumeMounts: [{name: v#, mountPath: /m#}]}}`},
		{"appended-variables", everywhere + `append: [{path: $container.env, key: name, value: {name: V#}}]`},
		{"tolerations", everywhere + `append: [{path: $pod.spec.tolerations, value: {key: k#, operator: Exists}}]`},
		{"passing-checks", `require: [{path: $container.image, noneOf: [i#]}]`},
		{"failing-checks", `require: [{path: $pod.metadata.labels.l#, present: true}]`},
		{"each-append", eachVariable + `append: [{path: $container.args, value: "${{ $item.name }}"}]`},
		{"each-append-env", eachVariable + `except: [{where: [{path: $item.name, like: [X*]}]}], append: [{path: $container.env, key: name, value: {name: "X${{ $item.name }}"}}]`},
		{"each-inject", eachVariable + `except: [{where: [{path: $item.name, like: [X*]}]}], inject: {app: {env: [{name: "X${{ $item.name }}"}]}}`},
		{"each-set", eachVariable + `set: [{path: $item.value, value: w}]`},
		{"each-remove", eachVariable + `remove: [$item]`},
		{"each-label", eachVariable + `set: [{path: '$pod.metadata.labels["${{ $item.name }}"]', value: w}]`},
		{"each-failing", eachVariable + `require: [{path: $item.value, equals: w}]`},
		{"each-exception", eachVariable + `except: [{where: [{path: "$container.env[name=SKIP].value", equals: a}]}], require: [{path: $item.value, equals: v}]`},
		{"every-failing", everywhere + `require: [{every: $container.env, require: [{path: $it.value, equals: w}]}]`},
		{"every-among-all", everywhere + `require: [{every: $container.env, require: [{path: $it.name, oneOf: "${{ $container.env[*].name | lower }}"}]}]`},
		{"converted", everywhere + `require: [{path: $container.name, noneOf: '${{ $container.env[*].name | replace "E" "F" }}'}]`},
		{"each-some", eachVariable + `except: [{where: [{some: $container.env, where: [{path: $it.name, equals: SKIP}]}]}], require: [{path: $item.value, equals: v}]`},
		{"each-among-all", eachVariable + `require: [{path: $item.name, oneOf: "${{ $container.env[*].name }}"}]`},
	}
}

// ways are the requests on which a growth is tried: a target, and how the stored object differs.
func ways() map[string][3]string {
	return map[string][3]string{
		"create": {"Pod"}, "label": {"Pod", "team", "squad"}, "image": {"Pod", "redis", "nginx"},
		"job": {"Job", "redis", "nginx"}, "scale": {"Deployment", `"replicas":1`, `"replicas":2`}, "rollout": {"Deployment", "redis", "nginx"},
	}
}

// at returns a run of both phases.
func (g growth) at(tb testing.TB, way [3]string, size int) func(context.Context) error {
	rules, variables := []string{"{name: r, " + g.rule + "}"}, []string{`{"name":"E","value":"v"}`}
	for i := range size - 1 {
		if strings.Contains(g.rule, "#") {
			rules = append(rules, strings.ReplaceAll("{name: r#, "+g.rule+"}", "#", strconv.Itoa(i)))
		} else {
			variables = append(variables, fmt.Sprintf(`{"name":"E%d","value":"v"}`, i))
		}
	}
	object := `{"metadata":{"labels":{"team":"a"}},"spec":{"containers":[{"name":"c","image":"redis","env":[` + strings.Join(variables, ",") + `]}]}}`
	if way[0] != "Pod" {
		object = `{"spec":{"replicas":1,"template":` + object + `}}`
	}
	c := scenario{rules: strings.ReplaceAll(strings.Join(rules, ","), "#", ""), to: way[0]}
	if way[1] != "" {
		c.old = strings.Replace(object, way[1], way[2], 1)
	}
	_, table := c.compile(tb)
	sent := c.request(tb, []byte(object))
	return func(ctx context.Context) error {
		for _, phase := range []dispatch.Phase{dispatch.Mutate, dispatch.Validate} {
			req := sent.Clone()
			result, err := apiserver.Model{Table: table}.Review(ctx, phase, "", req, dispatch.Options{})
			if err != nil {
				return err
			}
			result.Response(req)
		}
		return nil
	}
}

func (g growth) sizes() [2]int {
	if strings.Contains(g.rule, "#") {
		return [2]int{100, 1000}
	}
	return [2]int{1000, 10_000}
}

func BenchmarkGrowth(b *testing.B) {
	for _, g := range growths() {
		for name, way := range ways() {
			for _, size := range g.sizes() {
				b.Run(fmt.Sprintf("%s/%s/%d", g.name, name, size), func(b *testing.B) {
					run := g.at(b, way, size)
					for b.Loop() {
						require.NoError(b, run(b.Context()))
					}
				})
			}
		}
	}
}

func TestTenTimesTheRulesOrItemsTakeTenTimesTheMemory(t *testing.T) {
	for _, g := range growths() {
		for name, way := range ways() {
			allocated := func(size int) float64 {
				run := g.at(t, way, size)
				var start, end runtime.MemStats
				runtime.ReadMemStats(&start)
				require.NoError(t, run(t.Context()))
				runtime.ReadMemStats(&end)
				return float64(end.TotalAlloc - start.TotalAlloc)
			}
			assert.Less(t, allocated(400)/allocated(40), 20.0, "%s on %s", g.name, name)
		}
	}
}

// lateContext has passed its deadline from the second time that it is asked, which is within the first rule.
type lateContext struct {
	context.Context
	asked *int
}

func (c lateContext) Err() error {
	if *c.asked++; *c.asked > 1 {
		return context.DeadlineExceeded
	}
	return nil
}

func TestARuleStopsAtItsDeadline(t *testing.T) {
	for _, g := range growths() {
		err := g.at(t, ways()["create"], g.sizes()[1]/3)(lateContext{t.Context(), new(0)})
		assert.ErrorIs(t, err, context.DeadlineExceeded, g.name)
	}
}
