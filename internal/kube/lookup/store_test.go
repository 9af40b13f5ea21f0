package lookup_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

func fields(t *testing.T, texts ...string) []fieldpath.Path {
	var paths []fieldpath.Path
	for _, text := range texts {
		path, err := fieldpath.Parse(text)
		require.NoError(t, err)
		paths = append(paths, path)
	}
	return paths
}

func document(t *testing.T, text string) *patch.Document {
	d, err := patch.Parse(text)
	require.NoError(t, err)
	return d
}

func TestOnlyTheFieldsThatAreReadAreKept(t *testing.T) {
	object := document(t, `{"metadata":{"name":"a","labels":{"x":"1"},"managedFields":[{}]},
		"spec":{"ports":[{"name":"http","port":80,"protocol":"TCP"},7],"odd":"text","other":1}}`)
	some := lookup.Project(lookup.Need{Fields: fields(t, "spec.ports[name=http].port", "spec.odd.deeper", "status")})
	assert.JSONEq(t, `{"metadata":{"name":"a"},"spec":{"ports":[{"name":"http","port":80},7],"odd":"text"}}`, some.Apply(object))
	metadata := lookup.Project(lookup.Need{Fields: fields(t, "metadata")})
	assert.JSONEq(t, `{"metadata":{"name":"a","labels":{"x":"1"}}}`, metadata.Apply(object))
	assert.NotNil(t, object.Get("metadata", "managedFields"), "the caller's object is left as it is")
}

func TestAStoreAnswersByNameNamespaceAndIndex(t *testing.T) {
	ingress, class, hosts := target.Of("networking.k8s.io/v1", "Ingress"), target.Of("example.com/v1", "Class"), &fields(t, "hosts[*]")[0]
	store := lookup.NewStore(lookup.Need{Kind: ingress, Index: hosts}, lookup.Need{Kind: class})
	for _, text := range []string{
		`{"metadata":{"namespace":"shop","name":"web"},"hosts":["a.io"]}`,
		`{"metadata":{"namespace":"shop","name":"web"},"hosts":["a.io","a.io","b.io"]}`,
		`{"metadata":{"namespace":"bank","name":"vault"},"hosts":["b.io"]}`,
	} {
		store.Add(ingress, document(t, text))
	}
	store.Add(class, document(t, `{"metadata":{"name":"gold"}}`))
	list := func(query lookup.Query) (names []string) {
		for object, err := range store.List(t.Context(), query) {
			require.NoError(t, err)
			names = append(names, document(t, object).Get("metadata", "name").Text())
		}
		return names
	}
	assert.ElementsMatch(t, []string{"web", "vault"}, list(lookup.Query{Kind: ingress}))
	assert.Equal(t, []string{"vault"}, list(lookup.Query{Kind: ingress, Namespace: "bank"}))
	assert.Equal(t, []string{"web"}, list(lookup.Query{Kind: ingress, Index: hosts, Key: "a.io"}))
	assert.Equal(t, []string{"web"}, list(lookup.Query{Kind: ingress, Namespace: "shop", Index: hosts, Key: "b.io"}))
	assert.Equal(t, []string{"gold"}, list(lookup.Query{Kind: class, Namespace: "shop"}), "a cluster-scoped object is in sight of every namespace")

	web, err := store.Get(t.Context(), ingress, "shop", "web")
	require.NoError(t, err)
	assert.Equal(t, 3, document(t, web).Get("hosts").Len(), "the later object counts")
	elsewhere, err := store.Get(t.Context(), ingress, "bank", "web")
	require.NoError(t, err)
	assert.Empty(t, elsewhere)
	_, err = store.Get(t.Context(), target.Of("v1", "Pod"), "shop", "web")
	assert.EqualError(t, err, "no rule or handler has said that it reads Pod", "that is not the same as no such object")
}

func TestTheCostCoversWhatReadingAnObjectTakes(t *testing.T) {
	var visit func(*patch.Document)
	visit = func(value *patch.Document) {
		for _, item := range value.Items() {
			visit(item)
		}
		for name := range value.Members() {
			visit(value.Get(name))
		}
	}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, item := range []string{`{}`, `0`, `{"host":"a"}`, `[[[]]]`, `{"a":{"b":{}}}`} {
		text := "[" + strings.Repeat(item+",", 30_000) + "0]"
		before := heap()
		object, cost, err := new(lookup.Memory).Parse(t.Context(), text)
		require.NoError(t, err)
		visit(object)
		assert.Less(t, heap()-before, cost+cost/20, item)
		runtime.KeepAlive(object)
	}
	assert.Less(t, lookup.Cost(`"`+strings.Repeat(",", 1<<20)+`"`), 2<<20, "text is not taken for values")
}
