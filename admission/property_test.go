package admission_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// set is written as a sorted array.
type set map[string]bool

func (s set) MarshalJSON() ([]byte, error) {
	return json.Marshal(append([]string{}, slices.Sorted(maps.Keys(s))...))
}

func (s *set) UnmarshalJSON(text []byte) error {
	var items []string
	err := json.Unmarshal(text, &items)
	*s = set{}
	for _, item := range items {
		(*s)[item] = true
	}
	return err
}

// foldedSet ignores case too, so its text may share nothing with what was sent.
type foldedSet struct{ set }

func (s *foldedSet) UnmarshalJSON(text []byte) error {
	return s.set.UnmarshalJSON([]byte(strings.ToLower(string(text))))
}

// sizes is a map that is written as a list, sorted by name.
type sizes map[string]int

func (s sizes) MarshalJSON() ([]byte, error) {
	items := []partialVolume{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		items = append(items, partialVolume{Name: name, Size: s[name]})
	}
	return json.Marshal(items)
}

func (s *sizes) UnmarshalJSON(text []byte) error {
	var items []partialVolume
	err := json.Unmarshal(text, &items)
	*s = sizes{}
	for _, item := range items {
		(*s)[item.Name] = item.Size
	}
	return err
}

type listener struct {
	Enabled bool `json:"enabled"`
	Port    int  `json:"port"`
}

type partialVolume struct {
	Name string `json:"name"`
	Size int    `json:"size,omitempty"`
}

// partial is a handler's view of whole.
type partial struct {
	Volumes  []partialVolume `json:"volumes"`
	Disks    sizes           `json:"disks"`
	Rights   set             `json:"rights"`
	Hosts    foldedSet       `json:"hosts"`
	Listener listener        `json:"listener"`
}

type wholeVolume struct {
	partialVolume
	HostPath string `json:"hostPath,omitempty"`
}

type whole struct {
	Volumes  []wholeVolume   `json:"volumes"`
	Disks    []wholeVolume   `json:"disks"`
	Rights   []string        `json:"rights"`
	Hosts    []string        `json:"hosts"`
	Listener json.RawMessage `json:"listener,omitempty"`
	Unknown  string          `json:"unknown"`
}

func generateWhole(random *rand.Rand) whole {
	w := whole{Volumes: []wholeVolume{}, Disks: []wholeVolume{}, Rights: []string{}, Hosts: []string{}, Unknown: "kept"}
	for _, i := range random.Perm(random.IntN(6)) {
		volume := wholeVolume{partialVolume{fmt.Sprint("old", i), random.IntN(2)}, fmt.Sprint("/path", i)}
		w.Volumes, w.Disks = append(w.Volumes, volume), append(w.Disks, volume)
		w.Rights = append(w.Rights, fmt.Sprint("old", random.IntN(6)))
		w.Hosts = append(w.Hosts, fmt.Sprint([]string{"old", "Old", "OLD"}[random.IntN(3)], random.IntN(6)))
	}
	return w
}

// An edit is done twice: by a handler on its partial view, and by the test on the whole.
type edit struct {
	removed, resized set
	added            []string
	reversed, listen bool
}

func generateEdit(random *rand.Rand) edit {
	e := edit{removed: set{}, resized: set{}, reversed: random.IntN(4) == 0, listen: random.IntN(2) == 0}
	for i := range 6 {
		name := fmt.Sprint("old", i)
		e.removed[name], e.resized[name] = random.IntN(3) == 0, random.IntN(3) == 0
	}
	for i := range random.IntN(3) {
		e.added = append(e.added, fmt.Sprint("new", i))
	}
	return e
}

func (e edit) onPartial(p *partial) {
	p.Volumes = slices.DeleteFunc(p.Volumes, func(v partialVolume) bool { return e.removed[v.Name] })
	maps.DeleteFunc(p.Disks, func(name string, _ int) bool { return e.removed[name] })
	for _, s := range []set{p.Rights, p.Hosts.set} {
		maps.DeleteFunc(s, func(name string, _ bool) bool { return e.removed[name] })
	}
	for i, v := range p.Volumes {
		if e.resized[v.Name] {
			p.Volumes[i].Size, p.Disks[v.Name] = 9, 9
		}
	}
	for _, name := range e.added {
		p.Volumes = append(p.Volumes, partialVolume{name, 1})
		p.Disks[name], p.Rights[name], p.Hosts.set[name] = 1, true, true
	}
	if e.reversed {
		slices.Reverse(p.Volumes)
	}
	if e.listen {
		p.Listener.Port = 443
	}
}

func (e edit) onWhole(w whole) whole {
	edited := whole{Volumes: []wholeVolume{}, Unknown: w.Unknown}
	for _, v := range w.Volumes {
		if e.resized[v.Name] {
			v.Size = 9
		}
		if !e.removed[v.Name] {
			edited.Volumes = append(edited.Volumes, v)
		}
	}
	for _, name := range e.added {
		edited.Volumes = append(edited.Volumes, wholeVolume{partialVolume: partialVolume{name, 1}})
	}
	edited.Disks = slices.Clone(edited.Volumes)
	gone := func(name string) bool { return e.removed[strings.ToLower(name)] }
	edited.Rights = slices.DeleteFunc(slices.Concat(w.Rights, e.added), gone)
	edited.Hosts = slices.DeleteFunc(slices.Concat(w.Hosts, e.added), gone)
	if e.reversed {
		slices.Reverse(edited.Volumes)
	}
	if e.listen {
		edited.Listener = json.RawMessage(`{"enabled":false,"port":443}`)
	}
	return edited
}

// meaning drops the order, repeats and spellings that the types give no meaning.
func (w whole) meaning() whole {
	slices.SortFunc(w.Disks, func(a, b wholeVolume) int { return strings.Compare(a.Name, b.Name) })
	w.Rights = slices.Compact(slices.Sorted(slices.Values(w.Rights)))
	w.Hosts = slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(strings.Join(w.Hosts, " ")))))
	return w
}

func TestPropertyAnEditOfAPartialTypeIsThatEditOfTheWhole(t *testing.T) {
	swaps := 0
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 1))
		object, e := generateWhole(random), generateEdit(random)
		sent, err := json.Marshal(object)
		require.NoError(t, err)

		recorder := send(editing(e.onPartial), "/mutate", creation(string(sent)))
		swapped := len(e.added) > 0 && slices.ContainsFunc(object.Volumes, func(v wholeVolume) bool { return e.removed[v.Name] })
		if swapped && recorder.Code == http.StatusInternalServerError { // a rename would have left the same list
			require.Regexp(t, `(volumes|disks): cannot tell which item is which .* "hostPath"`, recorder.Body.String(), "seed %d", seed)
			continue
		}
		response, patched := replyTo(t, creation(string(sent)), recorder)
		var got whole
		require.NoError(t, json.Unmarshal([]byte(patched), &got))
		require.Equal(t, e.onWhole(object).meaning(), got.meaning(), "seed %d: %s on %s", seed, response.Patch, sent)
		require.NotContains(t, string(response.Patch), "hostPath", "seed %d", seed)

		response, _ = post(t, editing(func(*partial) {}), "/mutate", creation(string(sent)))
		require.Nil(t, response.Patch, "seed %d: no edit", seed)
		if swapped {
			swaps++
		}
	}
	assert.Greater(t, swaps, 100, "edits remove and add at once")
}

func TestASortedSetLosesTheItemThatWasDeleted(t *testing.T) {
	response, _ := post(t, editing(func(p *partial) { delete(p.Rights, "admin") }), "/mutate", creation(`{"rights":["write","admin"]}`))
	assert.JSONEq(t, `[{"op":"remove","path":"/rights/1"}]`, string(response.Patch))
}

func TestANewVolumeInheritsNothingFromARemovedOne(t *testing.T) {
	mux := editing(func(p *partial) { p.Volumes = append(p.Volumes[:0], partialVolume{Name: "tmp", Size: 1}) })
	_, object := post(t, mux, "/mutate", creation(`{"volumes":[{"name":"host","hostPath":{"path":"/"}}]}`))
	assert.JSONEq(t, `{"volumes":[{"name":"tmp","size":1}]}`, object)
}

func TestAnAbsentStructIsWrittenWithItsZeros(t *testing.T) {
	_, object := post(t, editing(func(p *partial) { p.Listener = listener{Enabled: false, Port: 443} }), "/mutate", creation(`{}`))
	assert.JSONEq(t, `{"listener":{"enabled":false,"port":443}}`, object)
}
