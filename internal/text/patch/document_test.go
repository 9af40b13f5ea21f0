package patch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/text/patch"
)

func parse(t testing.TB, text string) *patch.Document {
	t.Helper()
	d, err := patch.Parse(text)
	require.NoError(t, err)
	return d
}

// apply is the oracle: an independent library on the original bytes.
func apply(t testing.TB, original string, operations []byte) string {
	t.Helper()
	if operations == nil {
		return original
	}
	decoded, err := jsonpatch.DecodePatch(operations)
	require.NoError(t, err, "%s", operations)
	options := jsonpatch.NewApplyOptions()
	options.SupportNegativeIndices, options.EscapeHTML = false, false
	result, err := decoded.ApplyWithOptions([]byte(original), options)
	require.NoError(t, err, "%s on %s", operations, original)
	return string(result)
}

// exact decodes JSON and keeps the spelling of its numbers.
func exact(t testing.TB, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), text)
	return value
}

func TestReading(t *testing.T) {
	d := parse(t, ` { "a" : [ 1.50 , "x\n\\\"" , { "b\u0063" : null } , true ] , "e" : { } , "dup": 1, "dup": [2] } `)
	list := d.Get("a")
	assert.Equal(t, 4, list.Len())
	assert.Equal(t, "1.50", list.Index(0).Text())
	assert.Equal(t, "x\n\\\"", list.Index(1).Text())
	assert.Equal(t, patch.Null, list.Index(2).Get("bc").Kind())
	assert.Equal(t, "true", list.Index(3).Text())
	assert.Equal(t, "2", list.Index(2).Name())
	assert.Same(t, d, list.Parent())
	assert.Equal(t, "[2]", string(d.Get("dup").JSON()), "the last of a repeated name counts")
	assert.Equal(t, 3, d.Len())

	absent := d.Get("a", "nothing").Index(7).Get("deeper")
	assert.Equal(t, patch.Absent, absent.Kind())
	assert.Empty(t, absent.Text())
	assert.Zero(t, absent.Len())
	assert.Nil(t, absent.Clone())
	assert.Nil(t, d.Patch(), "reading is no edit")

	var decoded struct{ A []any }
	require.NoError(t, d.Decode(&decoded))
	assert.Equal(t, 1.5, decoded.A[0])
}

func TestPredicatesSortTheKinds(t *testing.T) {
	d := parse(t, `{"null":null,"boolean":false,"number":0,"string":"","array":[],"object":{}}`)
	for name, want := range map[string][3]bool{
		"absent": {}, "null": {},
		"boolean": {true, true, false}, "number": {true, true, false}, "string": {true, true, false},
		"array": {true, false, true}, "object": {true, false, true},
	} {
		value := d.Get(name)
		assert.Equal(t, want, [3]bool{value.HasValue(), value.IsScalar(), value.IsCollection()}, name)
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		``:                        "the text ends where it needs a value",
		`{"a":1,}`:                "at byte 7: expected a member name",
		`[1 2]`:                   "at byte 3: expected a comma",
		`{"a" 1}`:                 "expected a colon",
		`"abc`:                    "needs a closing quote",
		`"\x"`:                    "a valid escape",
		`"\u12g4"`:                "a hexadecimal digit",
		"\"a\nb\"":                "control character",
		`01`:                      "expected the end of the text",
		`1.`:                      "needs a digit",
		`nul`:                     "expected a value",
		"\"\xff\"":                "not valid UTF-8",
		strings.Repeat("[", 1001): "nested more than 1000 deep",
		"[" + strings.Repeat("0,", 1_000_000) + "0]": "more than 1000000 values",
	} {
		_, err := patch.Parse(text)
		assert.ErrorContains(t, err, cause, "%.30q", text)
	}
	parse(t, strings.Repeat("[", 1000)+strings.Repeat("]", 1000))
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{`{"a":1,"b":[true]}`, `{ "b":[true], "a":1.0 }`, true},
		{`"\u003c"`, `"<"`, true},
		{`1e3`, `1000`, true},
		{`9223372036854775807`, `9223372036854775806`, false},
		{`[1,2]`, `[2,1]`, false},
		{`{"a":null}`, `{"b":null}`, false},
		{`"1"`, `1`, false},
	} {
		assert.Equal(t, c.equal, parse(t, c.a).Equal(parse(t, c.b)), "%s and %s", c.a, c.b)
	}
}

func TestAWrittenNumberEqualsItselfWhateverItsSize(t *testing.T) {
	for _, number := range []string{"1e700", "-1.5e700", "1e-700"} {
		d := parse(t, `{"v":0}`)
		require.NoError(t, d.Set(parse(t, number), "v"))
		assert.True(t, d.Equal(parse(t, `{"v":`+number+`}`)), number)
		assert.False(t, d.Equal(parse(t, `{"v":2e700}`)), number)
	}
}

func TestEditsBecomeAPatch(t *testing.T) {
	type doc = *patch.Document
	for name, c := range map[string]struct {
		before string
		edit   func(doc) error
		patch  string
	}{
		"a key is escaped and its parent made": {
			`{"metadata":{}}`,
			func(d doc) error { return d.Set("x", "metadata", "annotations", "example.com/a") },
			`[{"op":"add","path":"/metadata/annotations","value":{"example.com/a":"x"}}]`,
		},
		"other annotations are kept": {
			`{"annotations":{"b":"y"}}`,
			func(d doc) error { return d.Set("x", "annotations", "example.com/a~") },
			`[{"op":"add","path":"/annotations/example.com~1a~0","value":"x"}]`,
		},
		"digits are exact": {
			`{"big":9223372036854775807,"n":1}`,
			func(d doc) error { return d.Set(int64(9223372036854775806), "n") },
			`[{"op":"replace","path":"/n","value":9223372036854775806}]`,
		},
		"a null parent becomes an object": {
			`{"a":null}`,
			func(d doc) error { return d.Set(1, "a", "b") },
			`[{"op":"replace","path":"/a","value":{"b":1}}]`,
		},
		"the same value keeps its spelling": {
			`{"a":1.0}`, func(d doc) error { return d.Set(1, "a") }, ``,
		},
		"an edit that is undone leaves nothing": {
			`{"a":1,"l":[1]}`,
			func(d doc) error {
				d.Remove("a")
				d.Get("l").Index(0).Remove()
				_ = d.Append(1, "l")
				return d.Set(1, "a")
			}, ``,
		},
		"an item that is added and then edited is one add": {
			`{"l":[{"name":"a"}]}`,
			func(d doc) error {
				_ = d.Insert(0, map[string]string{"name": "s"}, "l")
				_ = d.Get("l").Index(1).Set(true, "seen")
				return d.Get("l").Index(0).Set("1", "resources", "cpu")
			},
			`[{"op":"add","path":"/l/0","value":{"name":"s","resources":{"cpu":"1"}}},{"op":"add","path":"/l/1/seen","value":true}]`,
		},
		"removals go downwards": {
			`[0,1,2,3]`,
			func(d doc) error {
				d.RemoveFunc(func(item doc) bool { return item.Text() == "0" || item.Text() == "2" })
				return nil
			},
			`[{"op":"remove","path":"/2"},{"op":"remove","path":"/0"}]`,
		},
		"append makes its list": {
			`{}`, func(d doc) error { return d.Append("x", "a", "b") }, `[{"op":"add","path":"/a","value":{"b":["x"]}}]`,
		},
		"text stays text": {
			`{}`,
			func(d doc) error { return d.Set(`"},{"op":"remove"`, `"/`) },
			`[{"op":"add","path":"/\"~1","value":"\"},{\"op\":\"remove\""}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := parse(t, c.before)
			require.NoError(t, c.edit(d))
			assert.Equal(t, c.patch, string(d.Patch()))
			if c.patch != "" {
				assert.Equal(t, exact(t, string(d.JSON())), exact(t, apply(t, c.before, d.Patch())))
			}
		})
	}
}

func TestAFailedEditChangesNothing(t *testing.T) {
	d := parse(t, `{"s":"text","l":[1]}`)
	assert.ErrorContains(t, d.Set(1, "s", "x"), `"x" of a JSON string`)
	assert.ErrorContains(t, d.Append(1, "s"), "into a JSON string")
	assert.ErrorContains(t, d.Insert(2, 1, "l"), "at 2 in an array of 1")
	assert.ErrorContains(t, d.Insert(1, 1, "new"), "at 1 in an array of 0")
	assert.Error(t, d.Set(func() {}, "f"))
	assert.ErrorContains(t, d.Get("none").Set(1), "absent")
	assert.Zero(t, d.Edits())
}

func TestLargeObjectsAreIndexedThroughEdits(t *testing.T) {
	d := parse(t, `{}`)
	for i := range 100 {
		require.NoError(t, d.Set(i, fmt.Sprint("k", i)))
	}
	d = d.Clone()
	original := string(d.JSON())
	d.Remove("k7")
	require.NoError(t, d.Set("new", "k100"))
	assert.Nil(t, d.Get("k7"))
	assert.Equal(t, "99", d.Get("k99").Text())
	assert.Equal(t, "new", d.Get("k100").Text())
	assert.JSONEq(t, string(d.JSON()), apply(t, original, d.Patch()))
}

// An object changes how it finds a member at 32 of them, so the sizes lie on both sides.
func TestMembersAreFoundAsInAMap(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		names := make([]string, 2+seed*2)
		for i := range names {
			names[i] = fmt.Sprint("k", i)
		}
		want := map[string]int{}
		var members []string
		for i := range len(names) / 2 {
			name := names[random.IntN(len(names))] // may repeat, and then the last one counts
			want[name] = i
			members = append(members, fmt.Sprintf("%q:%d", name, i))
		}
		d := parse(t, "{"+strings.Join(members, ",")+"}")
		for step := range 100 {
			got := map[string]int{}
			for _, name := range names {
				if member := d.Get(name); member != nil {
					var value int
					require.NoError(t, json.Unmarshal(member.JSON(), &value))
					got[name] = value
				}
			}
			require.Equal(t, want, got, "seed %d, step %d", seed, step)

			if name := names[random.IntN(len(names))]; random.IntN(2) == 0 {
				delete(want, name)
				d.Remove(name)
			} else {
				want[name] = step
				require.NoError(t, d.Set(step, name))
			}
		}
	}
}

func TestCopiesAreIndependent(t *testing.T) {
	shared := parse(t, `{"a":{"b":1}}`)
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			d := shared.Clone()
			assert.NoError(t, d.Set(shared, "copy"))
			assert.NoError(t, d.Set(i+2, "copy", "a", "b"))
			assert.Equal(t, "1", d.Get("a", "b").Text())
		})
	}
	wg.Wait()
	assert.Equal(t, `{"a":{"b":1}}`, string(shared.JSON()))
}

func TestUntouchedIsWhatTheTextHad(t *testing.T) {
	d, err := patch.Parse(`{"kept":{"a":1},"edited":{"a":1,"b":{"c":1}},"replaced":{"a":{"b":1}},"list":[{"a":1}]}`)
	require.NoError(t, err)
	require.NoError(t, d.Set(2, "edited", "a"))
	require.NoError(t, d.Set(map[string]any{"a": map[string]int{"b": 1}, "c": 1}, "replaced"))
	require.NoError(t, d.Set(d.Get("kept"), "added"))
	require.NoError(t, d.Insert(0, d.Get("kept"), "list"))

	for _, value := range []*patch.Document{d.Get("kept"), d.Get("kept", "a"), d.Get("edited", "b", "c"), d.Get("list").Index(1), d.Clone().Get("added")} {
		assert.True(t, value.Untouched(), value.Name())
	}
	for _, value := range []*patch.Document{
		d, d.Get("edited"), d.Get("edited", "a"), d.Get("replaced", "a", "b"), d.Get("added"), d.Get("added", "a"), d.Get("list").Index(0), d.Get("absent"),
	} {
		assert.False(t, value.Untouched(), value.Name())
	}
}

func TestAnEditThatIsUndoneLeavesNoPatch(t *testing.T) {
	document := parse(t, `{"a":1}`)
	require.NoError(t, document.Set(2, "a"))
	require.NoError(t, document.Set(1, "a"))
	assert.Nil(t, document.Patch())
}
