package evaluate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
)

// A drawer makes rules and objects in which one path has another type in each kind.
type drawer struct{ *rand.Rand }

func (d drawer) one(of ...string) string { return of[d.IntN(len(of))] }

func (d drawer) value() string {
	return d.one(`1`, `"1"`, `1000m`, `"0"`, `2`, `nginx`, `docker.io/library/nginx`)
}

func (d drawer) path() string {
	if d.IntN(3) == 0 {
		return d.one("spec.hard.cpu", "spec.replicas", "data.cpu", "metadata.labels.a", "spec.resources.requests.storage")
	}
	return d.one("", "spec.template.", "spec.jobTemplate.spec.template.") +
		d.one("spec.containers[*].image", "spec.containers[name=a].resources.limits.cpu", "spec.containers[*].resources.limits.cpu", "metadata.labels.a")
}

func (d drawer) condition() string {
	test := d.one("equals: "+d.value(), "noneOf: ["+d.value()+"]", `like: ["docker.io/*"]`, `notLike: ["docker.io/*"]`, "max: 1", "present: true",
		`optional: true, equals: "${{ $old.metadata.labels.a }}"`)
	leaf := fmt.Sprintf("{path: %q, %s}", d.path(), test)
	if d.IntN(4) == 0 {
		return d.one("{not: "+leaf+"}", "{anyOf: ["+leaf+", "+d.condition()+"]}")
	}
	return leaf
}

// rule has %s for its kinds.
func (d drawer) rule() string {
	verb := d.one("require: ["+d.condition()+"]", "require: ["+d.condition()+", "+d.condition()+"]", fmt.Sprintf("require: [{path: %q, immutable: true}]", d.path()),
		fmt.Sprintf("%s: [{path: %q, value: %s}]", d.one("set", "default"), d.path(), d.one("1", "2")), "deny: x")
	return "{name: r, match: {kinds: [%s]" + d.one("", "", ", where: ["+d.condition()+"]") + "}, " + d.one("", "", "except: [{where: ["+d.condition()+"]}], ") + verb + "}"
}

func (d drawer) object() string {
	metadata := func() string { return fmt.Sprintf("metadata: {labels: {a: %s}}", d.one(`"1"`, `"2"`, "1000m")) }
	containers := func() string {
		return fmt.Sprintf("containers: [{name: a, image: %s, resources: {limits: {cpu: %s}}}]", d.one("nginx", "a.io/b"), d.one(`"1"`, "1000m", `"0"`, `"2"`))
	}
	template := func() string { return "template: {" + metadata() + ", spec: {" + containers() + "}}" }
	return fmt.Sprintf("{%s, data: {cpu: 1000m}, spec: {replicas: %s, hard: {cpu: %s}, resources: {requests: {storage: 1000m}}, %s, %s, jobTemplate: {spec: {%s}}}}",
		metadata(), d.one("1", "2"), d.one(`"1"`, "1000m"), containers(), template(), template())
}

func TestPropertyARuleOnTwoKindsJudgesEachAsARuleOnThatAloneDoes(t *testing.T) {
	const rollout = "a.io/v1/Rollout"
	d := drawer{rand.New(rand.NewPCG(22, 1))}
	kinds := []string{"Pod", "Deployment", "CronJob", "ResourceQuota", "ConfigMap", "PersistentVolumeClaim", widget, rollout}
	load := func(rule, kinds string) *dispatch.Table {
		text := header + "workloads: {" + rollout + ": spec.template}\nrules: [" + strings.Replace(rule, "%s", kinds, 1) + "]"
		set, err := policy.Compile([]policy.File{{Name: "p.yaml", Data: []byte(text)}})
		require.NoError(t, err, text)
		table, err := dispatch.NewTable(set.Webhooks...)
		require.NoError(t, err)
		return table
	}
	verdict := func(c scenario, table *dispatch.Table) []string {
		patched, mutated := c.phase(t, table, dispatch.Mutate, toJSON(t, c.object))
		_, judged := c.phase(t, table, dispatch.Validate, toJSON(t, c.object))
		said := []string{string(patched)}
		for _, f := range slices.Concat(mutated.Findings, judged.Findings) {
			said = append(said, f.Action.String()+" "+f.String())
		}
		return said
	}
	const rounds = 600
	acted := 0
	for range rounds {
		rule, a, b := d.rule(), d.one(kinds...), d.one(append(kinds, `"*"`)...)
		c := scenario{to: a, object: d.object(), old: d.one("", d.object())}
		want := verdict(c, load(rule, a))
		if len(want) > 1 || want[0] != "" {
			acted++
		}
		both := d.one(a+", "+b, b+", "+a)
		require.Equal(t, want, verdict(c, load(rule, both)), "%s on %s\n%+v", rule, both, c)
	}
	assert.Greater(t, acted, rounds/4)
}
