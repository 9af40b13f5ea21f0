package patch_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/patch"
)

func TestAnArenaLeavesNothingOfOneTextInTheNext(t *testing.T) {
	var (
		arena patch.Arena
		names []string
	)
	// The middle ones do not fit.
	for round, items := range []int{3, 60, 2000, 100, 1, 60} {
		name := fmt.Sprint("round-", round)
		text := `{"name":"` + name + `","items":[` + strings.Repeat(`{"a":{"b":1},"c":[]},`, items) + `{}]}`
		document, err := arena.ParseWithin(text, 10, 100_000)
		require.NoError(t, err)
		untouched := document.Clone()
		for _, item := range document.Get("items").Items() {
			require.Zero(t, item.Edits())
			require.NoError(t, item.Set(name, "a", "b"))
			item.Remove("c")
		}
		operations, err := jsonpatch.DecodePatch(document.Patch())
		require.NoError(t, err)
		patched, err := operations.Apply([]byte(text))
		require.NoError(t, err)
		edited := `{"a":{"b":"` + name + `"}}`
		assert.JSONEq(t, `{"name":"`+name+`","items":[`+strings.Repeat(edited+",", items)+edited+`]}`, string(patched))
		assert.Equal(t, "1", untouched.Get("items").Index(0).Get("a", "b").Text())

		names = append(names, document.Get("name").Text())
		arena.Reset()
	}
	assert.Equal(t, []string{"round-0", "round-1", "round-2", "round-3", "round-4", "round-5"}, names, "strings outlive a reset")
}

func TestWhatIsWrittenElsewhereOutlivesItsArena(t *testing.T) {
	const (
		original = `{"list":[{"name":"a"}],"replaced":1}`
		wanted   = `{"list":[{"name":"new","ports":[{"n":1}]},{"name":"a"}],"replaced":{"deep":[{}]},"added":{"deep":{"er":[1]}}}`
	)
	var arena patch.Arena
	for range 3 { // an arena has its memory from the second time on
		document, err := patch.Parse(original)
		require.NoError(t, err)
		before, err := arena.ParseWithin(original, 10, 100)
		require.NoError(t, err)
		after, err := arena.ParseWithin(wanted, 10, 100)
		require.NoError(t, err)
		document.Replay(before, after, "name")
		require.NoError(t, document.Set(after.Get("added"), "copy"))

		arena.Reset()
		_, err = arena.ParseWithin(`[[[[[1,2,3],[[],[]]]]],{},{},{},{},{},{},{},{}]`, 10, 100)
		require.NoError(t, err)
		assert.Equal(t, "1", document.Get("list").Index(0).Get("ports").Index(0).Get("n").Text())
		assert.Equal(t, 1, document.Get("replaced", "deep").Len())
		assert.Equal(t, "1", document.Get("added", "deep", "er").Index(0).Text())
		assert.Equal(t, "1", document.Get("copy", "deep", "er").Index(0).Text())
		arena.Reset()
	}
}

// It takes the race detector to fail this test.
func TestAnEditedDocumentMayBeClonedFromManyGoroutines(t *testing.T) {
	shared := parse(t, `{"a":1}`)
	require.NoError(t, shared.Set([]int{1, 2}, "a"))
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { _ = shared.Clone() })
	}
	all.Wait()
	assert.JSONEq(t, `{"a":[1,2]}`, string(shared.Clone().JSON()))
}

func TestACloneInAnArenaLeavesItsOriginalAlone(t *testing.T) {
	var arena patch.Arena
	shared := parse(t, `{"a":[1]}`)
	for _, value := range []string{"one", "two", "three"} {
		document := arena.Clone(shared)
		require.NoError(t, document.Append(value, "a"))
		assert.JSONEq(t, `{"a":[1,"`+value+`"]}`, string(document.JSON()))
		arena.Reset()
	}
	assert.JSONEq(t, `{"a":[1]}`, string(shared.JSON()))
	assert.Nil(t, arena.Clone(nil))
}
