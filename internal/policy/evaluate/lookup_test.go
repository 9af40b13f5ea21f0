package evaluate_test

import (
	"context"
	"errors"
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// stored is a lookup.Source with a few objects, or one that always fails.
type stored struct {
	objects *patch.Document
	err     error
}

func cluster(t *testing.T, objects string) dispatch.Options {
	list, err := patch.Parse(toJSON(t, objects))
	require.NoError(t, err)
	return dispatch.Options{Cluster: stored{objects: list}}
}

func (s stored) List(_ context.Context, q lookup.Query) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if s.err != nil && !yield("", s.err) {
			return
		}
		for _, o := range s.objects.Items() {
			if o.Get("kind").Text() == q.Kind.Kind && (q.Namespace == "" || o.Get("metadata", "namespace").Text() == q.Namespace) && !yield(string(o.JSON()), nil) {
				return
			}
		}
	}
}

func (s stored) Get(ctx context.Context, kind target.Target, namespace, name string) (string, error) {
	for text, err := range s.List(ctx, lookup.Query{Kind: kind, Namespace: namespace}) {
		if o, _ := patch.Parse(text); err != nil || o.Get("metadata", "name").Text() == name {
			return text, err
		}
	}
	return "", nil
}

const (
	objects = `[{kind: Namespace, metadata: {name: shop, labels: {cost: c7}}},
		{kind: ConfigMap, metadata: {namespace: platform, name: settings}, data: {classes: "fast, slow"}},
		{kind: Deployment, metadata: {namespace: shop, name: web}, spec: {replicas: 2}},
		{kind: Ingress, metadata: {namespace: shop, name: own}, spec: {rules: [{host: own.io}, {}]}},
		{kind: Ingress, metadata: {namespace: bank, name: vault}, spec: {rules: [{host: bank.io}], ingressClassName: inner}}]`
	takenHosts = `name: r, match: {kinds: [Ingress]}, each: spec.rules,
		lookup: {taken: {kind: Ingress, namespace: "*", where: [{path: "spec.rules[*].host", equals: "${{ $item.host }}", optional: true}]}}`
	uniqueHost = `{` + takenHosts + `, require: [{path: $lookup.taken, present: false}]}`
)

func hosts(rules string) string { return `{spec: {rules: [` + rules + `]}}` }

func TestRulesSeeOtherObjects(t *testing.T) {
	targets := onWidget(`lookup: {target: {kind: Deployment, name: "${{ target }}"}}, require: [{path: $lookup.target, present: true}, {path: least, below: "${{ $lookup.target.spec.replicas }}", optional: true}]`)
	for name, c := range map[string]scenario{
		"the namespace's label": {
			rules: `{name: r, set: [{path: $pod.metadata.labels.cost, value: '${{ $namespace.metadata.labels.cost | "shared" }}'}]}`, object: `{}`, want: `{metadata: {labels: {cost: c7}}}`,
		},
		"a Namespace is its own": {
			rules: `{name: r, match: {kinds: [Namespace]}, require: [{path: $namespace.metadata.labels.cost, present: true}]}`, to: "Namespace", object: `{}`,
			findings: lines("deny r: $namespace.metadata.labels.cost: is not set, but must be set"),
		},
		"an allow-list": {
			rules: onWidget(`lookup: {s: {kind: ConfigMap, namespace: platform, name: settings}}, require: [{path: class, oneOf: "${{ $lookup.s.data.classes | list }}"}]`),
			to:    widget, object: `{class: gold}`, findings: lines(`deny r: class: is "gold", but must be one of "fast", "slow" (from $lookup.s.data.classes)`),
		},
		"a key that the allow-list lacks": {
			rules: onWidget(`lookup: {s: {kind: ConfigMap, namespace: platform, name: settings}}, require: [{path: class, oneOf: "${{ $lookup.s.data.sizes }}"}]`),
			to:    widget, object: `{class: gold}`, findings: lines(`deny r: $lookup.s.data.sizes: is not set, but must be set, since the rule uses its value`),
		},
		"an allow-list that is not there": {
			rules: onWidget(`lookup: {s: {kind: ConfigMap, namespace: platform, name: gone}}, require: [{path: class, oneOf: "${{ $lookup.s.data.classes }}"}]`),
			to:    widget, object: `{class: gold}`,
			findings: lines(`deny r: $lookup.s.data.classes: is not set, as the look-up finds no ConfigMap platform/gone, but must be set, since the rule uses its value`),
		},
		"an object by name":    {rules: targets, to: widget, object: `{target: web, least: 2}`, findings: lines("deny r: least: is 2, but must be below 2 (from $lookup.target.spec.replicas)")},
		"one that is absent":   {rules: targets, to: widget, object: `{target: api}`, findings: lines(`deny r: target: is "api", for which $lookup.target finds no Deployment, but must find one`)},
		"a name with no value": {rules: targets, to: widget, object: `{}`, findings: lines("deny r: target: is not set, but must be set, since the rule uses its value")},
		"a list names only what is in the request's namespace": {
			rules: uniqueHost, to: "Ingress", name: "new", object: hosts(`{host: free.io}, {host: own.io}, {host: bank.io}, {}`),
			findings: lines(
				`deny r: spec.rules[1].host: is "own.io", for which $lookup.taken finds Ingress "own", but must find nothing`,
				`deny r: spec.rules[2].host: is "bank.io", for which $lookup.taken finds another Ingress, but must find nothing`),
		},
		"and shows no value from elsewhere": {
			rules: `{` + takenHosts + `, require: [{path: "$lookup.taken[*].spec.ingressClassName", equals: outer}, {path: $item.host, equals: "${{ $lookup.taken[0].metadata.name }}"}]}`,
			to:    "Ingress", name: "new", object: hosts(`{host: bank.io}`),
			findings: lines(
				`deny r: spec.rules[0].host: is "bank.io", for which $lookup.taken[*].spec.ingressClassName is a hidden value, but must be "outer"`,
				`deny r: spec.rules[0].host: is "bank.io", but must be a hidden value (from $lookup.taken[0].metadata.name)`),
		},
		"a list never has the object under review": {rules: uniqueHost, to: "Ingress", name: "own", object: hosts(`{host: own.io}`)},
		"an old clash is tolerated, a new one is not": {
			rules: uniqueHost, to: "Ingress", name: "new", old: hosts(`{host: bank.io}`), object: hosts(`{host: own.io}, {host: bank.io}`),
			findings: lines(
				`deny r: spec.rules[0].host: is "own.io", for which $lookup.taken finds Ingress "own", but must find nothing`,
				`warn r: spec.rules[1].host: is "bank.io", for which $lookup.taken finds another Ingress, but must find nothing`+noWorse),
		},
	} {
		c.options = cluster(t, objects)
		t.Run(name, c.run)
	}
}

func TestObjectsElsewhereAreNamedOnlyForTheOperator(t *testing.T) {
	c := scenario{rules: uniqueHost, to: "Ingress", name: "new", options: cluster(t, objects)}
	_, table := c.compile(t)
	req := c.request(t, toJSON(t, hosts(`{host: bank.io}`)))
	result := c.review(t, table, dispatch.Validate, "", req)
	assert.Equal(t, "Ingress bank/vault", result.Findings[0].Others)
	assert.NotContains(t, string(result.Response(req).Encode()), "vault")
}

func TestALookUpWithNoAnswerIsAFinding(t *testing.T) {
	const (
		where     = `where: [{path: $namespace.metadata.labels.a, equals: b}]`
		throttled = "cannot be looked up: throttled"
	)
	for name, c := range map[string]scenario{
		"in require": {rules: uniqueHost, to: "Ingress", object: hosts(`{host: a.io}`), findings: lines("deny r: $lookup.taken: " + throttled)},
		"never an old one": {
			rules: uniqueHost, to: "Ingress", old: hosts(`{host: a.io}`), object: hosts(`{host: b.io}`), findings: lines("deny r: $lookup.taken: " + throttled),
		},
		"despite a fallback": {
			rules: onWidget(`set: [{path: a, value: '${{ $namespace.metadata.labels.a | "x" }}'}]`), to: widget, object: `{}`, findings: lines("deny r: $namespace: " + throttled),
		},
		"in match":                  {rules: `{name: r, action: warn, deny: x, match: {kinds: [` + widget + `], ` + where + `}}`, to: widget, object: `{}`, findings: lines("warn r: $namespace: " + throttled)},
		"but not for who is exempt": {rules: `{name: r, deny: x, except: [{users: [dev]}], match: {kinds: [` + widget + `], ` + where + `}}`, to: widget, object: `{}`},
	} {
		c.options.Cluster = stored{err: errors.New("throttled")}
		t.Run(name, c.run)
	}
}
