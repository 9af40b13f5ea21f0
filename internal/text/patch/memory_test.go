package patch_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
)

func TestAnArenaLeavesNothingOfOneTextInTheNext(t *testing.T) {
	var (
		room  arena.Arena
		names []string
	)
	// The middle ones do not fit.
	for round, items := range []int{3, 60, 2000, 100, 1, 60} {
		name := fmt.Sprint("round-", round)
		text := `{"name":"` + name + `","items":[` + strings.Repeat(`{"a":{"b":1},"c":[]},`, items) + `{}]}`
		document, err := patch.ParseIn(&room, text, 10, 100_000)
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
		room.Reset()
	}
	assert.Equal(t, []string{"round-0", "round-1", "round-2", "round-3", "round-4", "round-5"}, names, "strings outlive a reset")
}

func TestWhatIsWrittenElsewhereOutlivesItsArena(t *testing.T) {
	const (
		original = `{"list":[{"name":"a"}],"replaced":1}`
		wanted   = `{"list":[{"name":"new","ports":[{"n":1}]},{"name":"a"}],"replaced":{"deep":[{}]},"added":{"deep":{"er":[1]}}}`
	)
	var room arena.Arena
	for range 3 { // an arena has its memory from the second time on
		document, err := patch.Parse(original)
		require.NoError(t, err)
		before, err := patch.ParseIn(&room, original, 10, 100)
		require.NoError(t, err)
		after, err := patch.ParseIn(&room, wanted, 10, 100)
		require.NoError(t, err)
		document.Replay(before, after, "name")
		require.NoError(t, document.Set(after.Get("added"), "copy"))

		room.Reset()
		_, err = patch.ParseIn(&room, `[[[[[1,2,3],[[],[]]]]],{},{},{},{},{},{},{},{}]`, 10, 100)
		require.NoError(t, err)
		assert.Equal(t, "1", document.Get("list").Index(0).Get("ports").Index(0).Get("n").Text())
		assert.Equal(t, 1, document.Get("replaced", "deep").Len())
		assert.Equal(t, "1", document.Get("added", "deep", "er").Index(0).Text())
		assert.Equal(t, "1", document.Get("copy", "deep", "er").Index(0).Text())
		room.Reset()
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

func TestInATestADocumentPanicsOnceItsArenaIsPutBack(t *testing.T) {
	var pool arena.Pool
	for range 3 {
		room := pool.Get()
		root, err := patch.ParseIn(room, `{"a":[{"b":"text"}]}`, 10, 100)
		require.NoError(t, err)
		require.NoError(t, root.Set(1, "added"))
		kept := []*patch.Document{root, root.Clone(), root.Get("a"), root.Get("a").Index(0).Get("b"), root.Get("added")}
		pool.Put(room)
		_, err = patch.ParseIn(room, `{"a":[{"b":"next"}]}`, 10, 100)
		require.NoError(t, err)

		for _, d := range kept {
			for _, use := range []func(){
				func() { d.Get("a") }, func() { d.Text() }, func() { d.Len() }, func() { d.Name() }, func() { d.JSON() },
				func() { d.Clone() }, func() { d.Patch() }, func() { _ = d.Set(1, "c") }, func() { _ = parse(t, "{}").Set(d, "c") },
			} {
				assert.PanicsWithValue(t, "patch: the document is used after the end of its review", use)
			}
		}
	}
}
