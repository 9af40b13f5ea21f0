package patch_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/text/patch"
)

func TestReplay(t *testing.T) {
	for name, c := range map[string]struct{ sent, before, after, patch string }{
		"what the type invents is not added": {
			`{"a":1}`, `{"a":1,"status":{},"time":null}`, `{"a":2,"status":{},"time":null}`,
			`[{"op":"replace","path":"/a","value":2}]`,
		},
		"an invented parent is written with its zeros": {
			`{}`, `{"r":{"on":false,"port":0,"tls":{"on":false}}}`, `{"r":{"on":false,"port":443,"tls":{"on":false}}}`,
			`[{"op":"add","path":"/r","value":{"on":false,"port":443,"tls":{"on":false}}}]`,
		},
		"an invented parent is written without what holds no value": {
			`{}`, `{"r":{"time":null,"a":{"b":{}},"dir":null}}`, `{"r":{"time":null,"a":{"b":{}},"dir":{}}}`,
			`[{"op":"add","path":"/r","value":{"dir":{}}}]`,
		},
		"an object that the type left out keeps its unknown members": {
			`{"spec":{"u":1}}`, `{}`, `{"spec":{"size":3}}`,
			`[{"op":"add","path":"/spec/size","value":3}]`,
		},
		"an empty list that the type left out": {
			`{"l":[]}`, `{}`, `{"l":[1]}`, `[{"op":"add","path":"/l/0","value":1}]`,
		},
		"a null that the type saw as an object": {
			`{"r":null}`, `{"r":{"x":0}}`, `{"r":{"x":0,"y":1}}`, `[{"op":"replace","path":"/r","value":{"x":0,"y":1}}]`,
		},
		"a removal": {
			`{"a":1,"u":2}`, `{"a":1}`, `{}`, `[{"op":"remove","path":"/a"}]`,
		},
		"the first goes last in one move": {
			`[{"name":"a","u":1},{"name":"b"},{"name":"c"}]`, `[{"name":"a"},{"name":"b"},{"name":"c"}]`, `[{"name":"b"},{"name":"c"},{"name":"a"}]`,
			`[{"op":"move","from":"/0","path":"/2"}]`,
		},
		"an item with another name is another item": {
			`[{"name":"a","image":"x","u":1}]`, `[{"name":"a","image":"x"}]`, `[{"name":"b","image":"x"}]`,
			`[{"op":"remove","path":"/0"},{"op":"add","path":"/0","value":{"name":"b","image":"x"}}]`,
		},
		"another item, where only the name is known": {
			`[{"name":"a","u":1}]`, `[{"name":"a"}]`, `[{"name":"b"}]`,
			`[{"op":"remove","path":"/0"},{"op":"add","path":"/0","value":{"name":"b"}}]`,
		},
		"another item, by a nested name": {
			`[{"metadata":{"name":"a"},"u":1}]`, `[{"metadata":{"name":"a"}}]`, `[{"metadata":{"name":"b"}}]`,
			`[{"op":"remove","path":"/0"},{"op":"add","path":"/0","value":{"metadata":{"name":"b"}}}]`,
		},
		"an item that is given its first name is the same item": {
			`[{"port":80,"u":1}]`, `[{"port":80}]`, `[{"name":"http","port":80}]`, `[{"op":"add","path":"/0/name","value":"http"}]`,
		},
		"a half-alike item in another place inherits nothing": {
			`[{"k":"a","e":"x","u":1},{"k":"b"}]`, `[{"k":"a","e":"x"},{"k":"b"}]`, `[{"k":"b"},{"k":"c","e":"x"}]`,
			`[{"op":"remove","path":"/0"},{"op":"add","path":"/1","value":{"k":"c","e":"x"}}]`,
		},
		"a sorted list loses the item that was meant, and keeps its order": {
			`["write","admin","read"]`, `["admin","read","write"]`, `["list","read","write"]`, `[{"op":"replace","path":"/1","value":"list"}]`,
		},
		"a sorted list gains an item at its end": {
			`["write","admin"]`, `["admin","write"]`, `["admin","read","write"]`, `[{"op":"add","path":"/2","value":"read"}]`,
		},
		"a sorted list of objects is edited in the right item": {
			`[{"name":"b","u":1},{"name":"a","u":2}]`, `[{"name":"a"},{"name":"b"}]`, `[{"name":"a","on":true},{"name":"b"}]`,
			`[{"op":"add","path":"/1/on","value":true}]`,
		},
		"a set loses every copy of an item": {
			`["admin","write","admin"]`, `["admin","write"]`, `["write"]`, `[{"op":"remove","path":"/2"},{"op":"remove","path":"/0"}]`,
		},
		"an item that the type passed over is kept": {
			`["a","future","b"]`, `["a","b"]`, `["b","c"]`, `[{"op":"remove","path":"/0"},{"op":"add","path":"/2","value":"c"}]`,
		},
		"an invented item is written once its list changes": {
			`[]`, `["default"]`, `["default","x"]`, `[{"op":"add","path":"/0","value":"default"},{"op":"add","path":"/1","value":"x"}]`,
		},
		"respelled items keep their spelling": {
			`["1.5Gi","0.5"]`, `["1536Mi","500m"]`, `["1","1536Mi","500m"]`, `[{"op":"add","path":"/0","value":"1"}]`,
		},
		"a stranger inherits nothing": {
			`[{"name":"a","image":"x","u":1}]`, `[{"name":"a","image":"x"}]`, `[{"name":"b","image":"y"}]`,
			`[{"op":"remove","path":"/0"},{"op":"add","path":"/0","value":{"name":"b","image":"y"}}]`,
		},
		"items with one name are told apart by the rest": {
			`[{"name":"v","path":"/a","u":1},{"name":"v","path":"/b","u":2}]`,
			`[{"name":"v","path":"/a"},{"name":"v","path":"/b"}]`, `[{"name":"v","path":"/b","ro":true}]`,
			`[{"op":"remove","path":"/0"},{"op":"add","path":"/0/ro","value":true}]`,
		},
		"items with nothing in common are edited in place": {
			`[{"i":"a","u":1},{"i":"b","u":2}]`, `[{"i":"a"},{"i":"b"}]`, `[{"i":"m/a"},{"i":"m/b"}]`,
			`[{"op":"replace","path":"/0/i","value":"m/a"},{"op":"replace","path":"/1/i","value":"m/b"}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := parse(t, c.sent)
			d.Replay(parse(t, c.before), parse(t, c.after), "name", "/metadata/name")
			assert.Equal(t, c.patch, string(d.Patch()))
			assert.JSONEq(t, string(d.JSON()), apply(t, c.sent, d.Patch()))
		})
	}
}

// An item is generated JSON. Unknown is what a handler's type would not have.
type item struct {
	Name     string            `json:"name,omitempty"`
	Host     string            `json:"host"`
	Path     string            `json:"path"`
	Port     int64             `json:"port"`
	Labels   map[string]string `json:"labels,omitempty"`
	Children []*item           `json:"children,omitempty"`
	Unknown  json.RawMessage   `json:"x-unknown,omitempty"`
}

func (it *item) encode(t *testing.T, withUnknown bool) string {
	text, err := json.Marshal(it)
	require.NoError(t, err)
	if withUnknown {
		return string(text)
	}
	var known item
	require.NoError(t, json.Unmarshal(text, &known))
	known.forget()
	return known.encode(t, true)
}

func (it *item) forget() {
	it.Unknown = nil
	for _, child := range it.Children {
		child.forget()
	}
}

type generator struct {
	*rand.Rand
	named  bool
	serial int64
}

func (g *generator) item(depth int, withUnknown bool) *item {
	g.serial++
	it := &item{Host: fmt.Sprint("h", g.serial), Path: fmt.Sprint("/p~", g.serial), Port: 1<<62 + g.serial}
	if g.named {
		it.Name = fmt.Sprint("n", g.serial)
	}
	if withUnknown && g.IntN(4) > 0 {
		it.Unknown = fmt.Appendf(nil, `{"of":%d,"spelling":1.500e+2}`, g.serial)
	}
	for range g.IntN(depth*5 + 1) {
		it.Children = append(it.Children, g.item(depth-1, withUnknown))
	}
	return it
}

// edit changes an item in place. Without names, an item must stay recognisable, so
// it changes in one field at most and nothing is edited beneath it.
func (g *generator) edit(it *item) {
	switch g.IntN(5) {
	case 0:
		it.Port = -it.Port
	case 1:
		it.Labels = map[string]string{"example.com/a~b": "<&>"}
	}
	it.Children = slices.DeleteFunc(it.Children, func(*item) bool { return g.IntN(5) == 0 })
	for _, child := range it.Children {
		if g.named {
			g.edit(child)
		} else if g.IntN(2) == 0 {
			child.Host += "-edited"
		}
	}
	if g.IntN(3) == 0 {
		g.Shuffle(len(it.Children), func(i, j int) { it.Children[i], it.Children[j] = it.Children[j], it.Children[i] })
	}
}

func (g *generator) insert(it *item) {
	for _, child := range it.Children {
		if g.named {
			g.insert(child)
		}
	}
	for g.IntN(3) == 0 {
		it.Children = slices.Insert(it.Children, g.IntN(len(it.Children)+1), g.item(0, false))
	}
}

func TestPropertyUnknownFieldsStayOnTheirItems(t *testing.T) {
	moves := 0
	for seed := range uint64(600) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), named: seed%2 == 0}
		root := g.item(2, true)
		sent, before, count := root.encode(t, true), root.encode(t, false), len(root.Children)
		g.edit(root)
		// Without names, a new item in the place of a removed one is an edit of it.
		if g.named || len(root.Children) == count {
			g.insert(root)
		}

		d := parse(t, sent)
		d.Replay(parse(t, before), parse(t, root.encode(t, false)), "name")
		require.Equal(t, exact(t, root.encode(t, true)), exact(t, apply(t, sent, d.Patch())), "seed %d", seed)
		require.NotContains(t, string(d.Patch()), "x-unknown", "seed %d", seed)
		moves += strings.Count(string(d.Patch()), `"move"`)
	}
	assert.Greater(t, moves, 100, "the generator reorders lists")
}

func TestReorderingTakesTheFewestMoves(t *testing.T) {
	operations, err := patch.Diff([]byte(`[1,2,3,4,5,6]`), []byte(`[6,1,2,4,5,3]`))
	require.NoError(t, err)
	assert.Equal(t, 2, parse(t, string(operations)).Len())
	assert.JSONEq(t, `[6,1,2,4,5,3]`, apply(t, `[1,2,3,4,5,6]`, operations))
}

// reshuffled returns a list, and the same with every item edited and in another order.
func reshuffled(n int, key string) (before, after []byte) {
	var was, now []string
	for i := range n {
		was = append(was, fmt.Sprintf(`{"%s":"c%d","image":"i%[2]d","policy":"Always","size":1}`, key, i))
		now = append(now, fmt.Sprintf(`{"%s":"c%d","image":"i%[2]d","policy":"Always","size":2}`, key, i))
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(n, func(i, j int) { now[i], now[j] = now[j], now[i] })
	return []byte("[" + strings.Join(was, ",") + "]"), []byte("[" + strings.Join(now, ",") + "]")
}

func TestDiffMemoryIsLinear(t *testing.T) {
	allocated := func(n int, key string) float64 {
		before, after := reshuffled(n, key)
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		operations, err := patch.Diff(before, after, "name")
		runtime.ReadMemStats(&end)
		require.NoError(t, err)
		assert.Equal(t, n, strings.Count(string(operations), `"replace"`), "every item was followed")
		return float64(end.TotalAlloc - start.TotalAlloc)
	}
	for _, key := range []string{"name", "unkeyed"} {
		assert.Less(t, allocated(10_000, key)/allocated(1000, key), 15.0, key)
	}
}

func BenchmarkDiffReshuffled(b *testing.B) {
	for _, key := range []string{"name", "unkeyed"} {
		for _, n := range []int{1000, 10_000} {
			before, after := reshuffled(n, key)
			b.Run(fmt.Sprintf("%s/%d", key, n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := patch.Diff(before, after, "name"); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
