package evaluate_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Every text that is private to the namespace bank starts with "vault".
const claims = `[{kind: Namespace, metadata: {name: shop, labels: {cost: c7, a.io/x: z}}},
	{kind: PersistentVolumeClaim, metadata: {namespace: shop, name: own, labels: {app: web}}, spec: {resources: {requests: {storage: 2Gi}}, accessModes: [a, b]}},
	{kind: PersistentVolumeClaim, metadata: {namespace: bank, name: vault, labels: {app: vault-app, vault-key: x}, annotations: {list: "vault-a, vault-b"},
		ownerReferences: [{name: vault-owner, uid: vault-uid}]}, spec: {resources: {requests: {storage: 1Gi}}, volumeName: vault-volume, accessModes: [vault-mode]}}]`

// waysToRead are rules that use a look-up of the claims in every place that takes one.
func waysToRead() []string {
	const (
		all  = `lookup: {c: {kind: PersistentVolumeClaim, namespace: "*"}}, `
		bank = `lookup: {c: {kind: PersistentVolumeClaim, namespace: bank, name: "va${{ suffix }}"}}, `
		none = `require: [{path: $lookup.c, present: false}]`
	)
	where := func(conditions string) string {
		return `lookup: {c: {kind: PersistentVolumeClaim, namespace: "*", where: [` + conditions + `]}}, ` + none
	}
	return []string{
		all + `require: [{path: $lookup.c, count: {max: 1}}]`,
		all + `require: [{path: "$lookup.c[*].spec.accessModes", contains: x}]`,
		all + `require: [{path: "$lookup.c[*].spec.accessModes[*]", like: ["x*"]}]`,
		all + `require: [{path: '$lookup.c[*].metadata.labels["vault*"]', equals: z}]`,
		all + `require: [{path: "$lookup.c[*].metadata.labels", selectedBy: {a: b}}]`,
		all + `require: [{path: "$lookup.c[*].metadata.ownerReferences[*].uid", regex: x}]`,
		all + `require: [{path: "$lookup.c[*].spec.resources.requests.storage", max: 1Mi}]`,
		all + `require: [{path: app, oneOf: "${{ $lookup.c[*].spec.volumeName }}"}]`,
		all + `require: [{path: selector, equals: "${{ $lookup.c[0].metadata.labels }}"}]`,
		all + `require: [{path: selector, selects: "${{ $lookup.c[0].metadata.labels }}"}]`,
		all + `require: [{path: selector, selectedBy: "${{ $lookup.c[0].metadata.labels }}"}]`,
		all + `require: [{anyOf: [{path: app, equals: "x-${{ $lookup.c[0].metadata.name }}"}, {not: {path: "$lookup.c[0].spec.volumeName", present: true}}]}]`,
		all + `each: "$lookup.c[*]", require: [{path: $item.spec.volumeName, equals: x}]`,
		all + `each: "$lookup.c[*]", deny: "by ${{ $item.metadata.name }}"`,
		all + `each: "$lookup.c[*].metadata.ownerReferences", deny: "by ${{ $item.uid }}"`,
		all + `require: [{every: $lookup.c, require: [{path: $it.spec.volumeName, equals: x}, {path: $it.metadata.labels, keys: {equals: app}}]}]`,
		all + `require: [{not: {some: $lookup.c, where: [{some: $it.metadata.ownerReferences, where: [{path: $it.uid, present: true}]}]}}]`,
		all + `require: [{every: "$lookup.c[*].spec.accessModes", as: mode, require: [{some: 'selector["*"]', where: [{path: $it, equals: "${{ $mode | lower }}"}]}]}]`,
		all + `require: [{some: $lookup.c, where: [{path: $it.metadata.labels.app, equals: "${{ $lookup.c[0].spec.volumeName }}"}]}]`,
		all + `require: [{some: 'selector["*"]', where: [{path: $it, present: true}], count: {min: "${{ $lookup.c[0].spec.resources.requests.storage }}"}}]`,
		where(`{some: metadata.ownerReferences, where: [{path: $it.name, noneOf: ["${{ $it.uid }}"]}]}`),
		where(`{some: spec.accessModes, where: [{path: $it, equals: b}]}, {path: metadata.labels, keys: {equals: app}}`),
		bank + `deny: "by ${{ $lookup.c.metadata.name }} on ${{ $lookup.c.spec.volumeName }}"`,
		bank + `require: [{path: app, oneOf: "${{ $lookup.c.metadata.annotations.list | list }}"}]`,
		bank + `require: [{path: app, regex: "${{ $lookup.c.spec.volumeName }}"}, {path: app, like: ["${{ $lookup.c.spec.volumeName }}*"]}]`,
		bank + `require: [{path: size, max: "${{ $lookup.c.spec.volumeName | number }}"}, {path: size, min: "${{ $lookup.c.spec.volumeName }}"}]`,
		bank + `require: [{path: 'selector["${{ $lookup.c.spec.volumeName }}"]', present: true}]`,
		bank + `require: [{path: '$lookup.c.metadata.labels["${{ app }}"]', present: true}, {path: $lookup.c.metadata.labels, count: {max: 1}}]`,
		where(`{path: spec.resources.requests.storage, equals: "${{ size }}"}`),
		where(`{path: spec.resources.requests.storage, equals: 1024Mi}`),
		where(`{path: metadata.labels, equals: "${{ selector }}"}`),
		where(`{path: metadata.labels, selectedBy: "${{ selector }}"}`),
		where(`{path: 'metadata.labels["a*"]', equals: "${{ app }}"}`),
		where(`{path: spec.volumeName, equals: x, optional: true}`),
		where(`{not: {path: metadata.labels.app, equals: "${{ app }}"}}`),
		where(`{anyOf: [{path: metadata.labels.app, equals: x}, {path: "spec.accessModes[1]", equals: b}]}`),
		`require: [{path: '$namespace.metadata.labels["a.io/*"]', equals: x}, {path: $namespace.metadata.labels, selectedBy: "${{ selector }}"}]`,
		`except: [{where: [{path: $namespace.metadata.labels.cost, equals: c7}], action: warn}], deny: x`,
	}
}

func repliesTo(t *testing.T, rule string, source func(needs []lookup.Need) lookup.Source) (replies []string) {
	c := scenario{rules: onWidget(rule), to: widget}
	_, table := c.compile(t)
	c.options.Cluster = source(table.Needs())
	_, result := c.phase(t, table, dispatch.Validate, toJSON(t, `{app: web, suffix: ult, size: 1024Mi, selector: {app: web}}`))
	for _, f := range result.Findings {
		replies = append(replies, f.Action.String()+" "+f.String())
	}
	return replies
}

func TestTheFieldsAndIndexesOfARulesNeedsAreEnough(t *testing.T) {
	whole := cluster(t, claims).Cluster.(stored)
	for _, rule := range waysToRead() {
		want := repliesTo(t, rule, func([]lookup.Need) lookup.Source { return whole })
		assert.NotEmpty(t, want, rule)
		assert.Equal(t, want, repliesTo(t, rule, func(needs []lookup.Need) lookup.Source {
			store := lookup.NewStore(needs...)
			for _, object := range whole.objects.Items() {
				store.Add(target.Of("v1", object.Get("kind").Text()), object)
			}
			return store
		}), rule)
	}
}

func TestNoReplyShowsWhatIsInAnotherNamespace(t *testing.T) {
	for _, rule := range waysToRead() {
		for _, reply := range repliesTo(t, rule, func([]lookup.Need) lookup.Source { return cluster(t, claims).Cluster }) {
			assert.NotRegexp(t, `vault[^*]|bank|1Gi|1073741824`, reply+" ", rule)
		}
	}
}

func TestAListThatIsTooLongIsAFinding(t *testing.T) {
	for count, want := range map[int]string{
		5000: "deny r: $lookup.c: finds another Service, but must find nothing",
		5001: "deny r: $lookup.c: cannot be looked up: more than 5,000 objects match",
	} {
		assert.Equal(t, lines(want), repliesTo(t, `lookup: {c: {kind: Service, namespace: "*"}}, require: [{path: $lookup.c, present: false}]`, func(needs []lookup.Need) lookup.Source {
			store := lookup.NewStore(needs...)
			for i := range count {
				object, err := patch.Parse(fmt.Sprintf(`{"metadata":{"namespace":"bank","name":"s%d"}}`, i))
				require.NoError(t, err)
				store.Add(target.Of("v1", "Service"), object)
			}
			return store
		}))
	}
}

func TestAFloodedNamespaceFailsOnlyItsOwnWrites(t *testing.T) {
	const (
		warning = "warn r: judged without the Ingress objects of namespaces that have more than fit in the server's cache"
		refusal = "deny r: $lookup.taken: cannot be looked up: this namespace has more Ingress objects than fit in the server's cache: delete some, or make them smaller"
	)
	two := hosts("{host: a.io}, {host: b.io}")
	for name, test := range map[string]struct {
		flooded string
		scenario
	}{
		"another's write": {"flood", scenario{object: two, findings: lines(warning)}},
		"a host that is held": {"flood", scenario{object: hosts("{host: bank.io}"), findings: lines(warning,
			`deny r: spec.rules[0].host: is "bank.io", for which $lookup.taken finds another Ingress, but must find nothing`)}},
		"its own":          {"shop", scenario{object: two, findings: lines(refusal)}},
		"one that grows":   {"shop", scenario{object: two, old: hosts("{host: a.io}"), findings: lines(refusal)}},
		"one that shrinks": {"shop", scenario{object: hosts("{host: a.io}"), old: two, findings: lines(warning)}},
	} {
		source := cluster(t, objects).Cluster.(stored)
		source.err = lookup.Incomplete{Kind: "Ingress", Lacks: func(namespace string) bool { return namespace == test.flooded }}
		test.rules, test.to, test.options.Cluster = uniqueHost, "Ingress", source
		t.Run(name, test.run)
	}
}

// manyHosts returns an Ingress with numbered hosts, and empty rules after them.
func manyHosts(namespace string, hosts, empty int) string {
	var rules []string
	for i := range hosts {
		rules = append(rules, fmt.Sprintf(`{"host":"h%d"}`, i))
	}
	return fmt.Sprintf(`{"kind":"Ingress","metadata":{"namespace":%q,"name":"wide"},"spec":{"rules":[%s%s]}}`, namespace, strings.Join(rules, ","), strings.Repeat(",{}", empty))
}

func TestOnlyTheLookUpsThatARuleStillHoldsCount(t *testing.T) {
	wide, err := patch.Parse("[" + manyHosts("bank", 40, 10_000) + "]")
	require.NoError(t, err)
	for present, wantOver := range map[bool]bool{true: false, false: true} {
		most := 0
		c := scenario{rules: fmt.Sprintf(`{%s, require: [{path: $lookup.taken, present: %t}]}`, takenHosts, present), to: "Ingress"}
		c.options = dispatch.Options{Cluster: stored{objects: wide}, Memory: &lookup.Memory{Room: func(_ context.Context, bytes int) bool {
			most = max(most, bytes)
			return true
		}}}
		_, table := c.compile(t)
		_, result := c.phase(t, table, dispatch.Validate, []byte(manyHosts("shop", 40, 0)))

		assert.Equal(t, wantOver, strings.Contains(fmt.Sprint(result.Findings), "the objects that it finds take more than 32 MiB"))
		assert.Equal(t, wantOver, most > 3<<20, "one such object takes 2.2 MiB")
		assert.LessOrEqual(t, most, lookup.MostMemory)
		assert.Zero(t, c.options.Memory.Used)
	}
}
