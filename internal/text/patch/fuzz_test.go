package patch_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/text/arena"
	"github.com/usher/usher/internal/text/patch"
)

// rebuild reads a document through its own methods, into what encoding/json would give.
func rebuild(d *patch.Document) any {
	switch d.Kind() {
	case patch.Object:
		members := map[string]any{}
		for name, member := range d.Members() {
			members[name] = rebuild(member)
		}
		return members
	case patch.Array:
		items := []any{}
		for _, item := range d.Items() {
			items = append(items, rebuild(item))
		}
		return items
	case patch.Number:
		return json.Number(d.Text())
	case patch.Bool:
		return d.Text() == "true"
	case patch.String:
		return d.Text()
	}
	return nil
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e+3,"\u00e9\\",null],"a":{}}`, ` [true,false] `, `"\ud800"`, `{"a":1,}`, `-`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := patch.Parse(text)
		if err != nil && strings.Contains(err.Error(), "deep") {
			return
		}
		require.Equal(t, json.Valid([]byte(text)) && utf8.ValidString(text), err == nil, "%v", err)
		if err == nil {
			require.Equal(t, exact(t, text), rebuild(d))
		}
	})
}

// member wraps a value for the oracle, which patches only objects and arrays. It
// reports false for what the oracle cannot judge: it reads the empty name as the
// parent itself, and loses its way among repeated names.
func member(text string) (string, bool) {
	d, err := patch.Parse(text)
	if err != nil || len(text) > 1000 {
		return "", false
	}
	canonical, err := json.Marshal(map[string]any{"v": rebuild(d)})
	return string(canonical), err == nil && !strings.Contains(string(canonical), `"":`)
}

func FuzzDiff(f *testing.F) {
	f.Add(`[{"name":"a","x":1},{"name":"b"},3,3]`, `[3,{"name":"b","y":null},{"name":"c"},{"name":"a","x":[]}]`)
	f.Add(`{"a/b":{"~":1},"c":null}`, `{"a/b":{"~":"1"},"c":{"d":null}}`)
	f.Add(`[[1,2],[2,1],null]`, `[null,[2,1,1],[1]]`)
	f.Fuzz(func(t *testing.T, a, b string) {
		before, okBefore := member(a)
		after, okAfter := member(b)
		if !okBefore || !okAfter {
			return
		}
		operations, err := patch.Diff([]byte(before), []byte(after), "name")
		require.NoError(t, err)
		result := apply(t, before, operations)
		require.True(t, parse(t, result).Equal(parse(t, after)), "%s gave %s", operations, result)
		require.Equal(t, operations == nil, parse(t, before).Equal(parse(t, after)), "%s", operations)
	})
}

// FuzzReplay takes any three values, since a type may see a document in any way.
func FuzzReplay(f *testing.F) {
	f.Add(`["w","a","w",{"name":"n","u":1}]`, `[{"name":"n"},"a","w"]`, `["w",{"name":"n","x":1},"z"]`)
	f.Add(`{"l":[2,1]}`, `{"l":[1,2,3],"r":{"a":null,"b":0}}`, `{"l":[3,2],"r":{"a":null,"b":1}}`)
	f.Add(`0`, `0`, `1e700`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		sent, okSent := member(a)
		before, okBefore := member(b)
		after, okAfter := member(c)
		if !okSent || !okBefore || !okAfter {
			return
		}
		d := parse(t, sent)
		d.Replay(parse(t, before), parse(t, before), "name")
		require.Nil(t, d.Patch())
		d.ReplayNoting(parse(t, before), parse(t, after), func(guess patch.Guess) {
			require.Len(t, guess.Sent, len(guess.Seen))
			require.NotNil(t, guess.Seen[0].Parent())
		}, "name")
		require.True(t, parse(t, apply(t, sent, d.Patch())).Equal(d), "%s does not give %s", d.Patch(), d.JSON())
	})
}

// FuzzEdits takes each byte of a script as a step down, back to the top, or an edit. It runs
// the script with no arena and then twice in one, which has its memory from the second time on.
func FuzzEdits(f *testing.F) {
	f.Add(`{"a":[1,{"b":null},[2]],"c":{"a":"x"}}`, []byte{0, 0, 8, 3, 1, 0, 0, 4, 12, 5, 2, 10, 6, 1, 0, 14})
	f.Add(`[{"a":[[],{}]},"\u00e9",[{"b":[1]},2]]`, []byte{0, 16, 20, 22, 249, 0, 0, 19, 23, 250, 1, 249, 0, 13, 250})
	f.Fuzz(func(t *testing.T, text string, script []byte) {
		before, ok := member(text)
		if !ok || len(script) > 40 {
			return
		}
		want := string(runScript(t, nil, before, script).JSON())
		var room arena.Arena
		for range 2 {
			kept := parse(t, "{}")
			require.NoError(t, kept.Set(runScript(t, &room, before, script), "v"))
			room.Reset()
			require.Equal(t, exact(t, want), rebuild(kept.Get("v")), "a copy outlives the arena")
		}
	})
}

func runScript(t *testing.T, room *arena.Arena, before string, script []byte) *patch.Document {
	root, err := patch.ParseIn(room, before, 2000, 2000)
	require.NoError(t, err)
	at := root
	for _, step := range script {
		n := int(step / 8)
		name, value := []string{"a", "b", "c/~", "v"}[n%4], parse(t, []string{`1`, `null`, `{"a":[]}`, `[1,"x"]`, `"x"`}[n%5])
		if n == 31 && len(root.JSON()) < 500 {
			value = root // with its edits
		}
		switch step % 8 {
		case 0:
			if next := child(at, n); next != nil {
				at = next
			}
		case 1:
			if n == 31 { // go on in a clone, whose outline was written and not scanned
				requirePatchFits(t, before, root)
				before, root = string(root.JSON()), root.Clone()
			}
			at = root
		case 2:
			_ = at.Set(value, name)
		case 3:
			_ = at.Set(value, name, "a")
		case 4:
			_ = at.Insert(n%(at.Len()+1), value)
		case 5:
			child(at, n).Remove()
		case 6:
			_ = child(at, n).Set(value)
		case 7:
			if inner := child(at, n); inner != nil {
				inner.Replay(inner.Clone(), value.Clone(), "a")
			}
		}
		require.Equal(t, exact(t, string(at.JSON())), rebuild(at.Clone()))
	}
	requirePatchFits(t, before, root)
	require.Equal(t, exact(t, string(root.JSON())), rebuild(root.Clone()))
	return root
}

func requirePatchFits(t *testing.T, before string, edited *patch.Document) {
	result := apply(t, before, edited.Patch())
	require.True(t, parse(t, result).Equal(parse(t, string(edited.JSON()))), "%s gave %s, not %s", edited.Patch(), result, edited.JSON())
}

func child(d *patch.Document, n int) *patch.Document {
	n %= max(d.Len(), 1)
	for _, member := range d.Members() {
		if n--; n < 0 {
			return member
		}
	}
	return d.Index(n)
}
