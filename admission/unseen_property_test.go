package admission_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/admission"
)

const trials = 300

// A route is what a handler sees of an item. Each sort of list fills other fields.
type route struct {
	Name   string `json:"name,omitempty"`
	Host   string `json:"host,omitempty"`
	Weight *int   `json:"weight,omitempty"`
}

type wholeRoute struct {
	route
	ID string `json:"id,omitempty"`
}

type routeWithRest struct {
	route
	Rest map[string]any `json:",embed"` //nolint:staticcheck // it does not know the option
}

func (r *route) seen() *route { return r }

type seesRoute[T any] interface {
	*T
	seen() *route
}

type routes[T any] struct {
	Routes []T `json:"routes"`
}

// A sort of list says which fields its items have.
type listSort struct{ name, sharedName, host, weight bool }

// verbs are the edits that can change such a list.
func (s listSort) verbs() []string {
	verbs := []string{"append", "prepend", "remove", "sort"}
	if s.name || s.sharedName {
		verbs = append(verbs, "prefix name", "rename")
	}
	if s.host {
		verbs = append(verbs, "suffix host", "move domain")
	}
	if s.weight {
		verbs = append(verbs, "reweigh")
	}
	return verbs
}

func listSorts() map[string]listSort {
	return map[string]listSort{
		"only a name":         {name: true},
		"a name and more":     {name: true, host: true, weight: true},
		"names that repeat":   {sharedName: true, host: true},
		"only a host":         {host: true},
		"a host and a weight": {host: true, weight: true},
		"only a weight":       {weight: true},
	}
}

// word returns random letters, so two have next to nothing in common.
func word(random *rand.Rand) string {
	letters := make([]byte, 8)
	for i := range letters {
		letters[i] = byte('a' + random.IntN(26))
	}
	return string(letters)
}

func (s listSort) generate(random *rand.Rand) (r route) {
	if s.name {
		r.Name = word(random)
	}
	if s.sharedName {
		r.Name = fmt.Sprint("volume", random.IntN(2))
	}
	if s.host {
		r.Host = word(random) + ".example.com"
	}
	if s.weight {
		r.Weight = new(random.IntN(5))
	}
	return r
}

// A step is one edit. It takes the items that its bits choose, and may use the fresh one.
type step struct {
	verb   string
	chosen uint
	fresh  route
}

func run[T any, P seesRoute[T]](items []T, steps []step) []T {
	for _, s := range steps {
		var added T
		*P(&added).seen() = s.fresh
		switch s.verb {
		case "append":
			items = append(items, added)
		case "prepend":
			items = slices.Insert(items, 0, added)
		case "remove":
			if at := int(s.chosen) % 8; at < len(items) {
				items = slices.Delete(items, at, at+1)
			}
		case "sort":
			slices.SortStableFunc(items, func(x, y T) int {
				a, b := P(&x).seen(), P(&y).seen()
				return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Host, b.Host), *cmp.Or(a.Weight, new(0))-*cmp.Or(b.Weight, new(0)))
			})
		}
		for i := range items {
			if s.chosen>>i&1 == 1 {
				s.edit(P(&items[i]).seen(), i)
			}
		}
	}
	return items
}

func (s step) edit(r *route, i int) {
	switch {
	case s.verb == "suffix host" && r.Host != "":
		r.Host += ".internal"
	case s.verb == "move domain":
		r.Host = strings.Replace(r.Host, ".com", ".org", 1)
	case s.verb == "reweigh" && r.Weight != nil:
		r.Weight = new(*r.Weight + 1)
	case s.verb == "prefix name" && r.Name != "":
		r.Name = "team-" + r.Name
	case s.verb == "rename" && r.Name != "":
		r.Name = fmt.Sprint(s.fresh.Name, i)
	}
}

// A trial is a list, and what is done to it.
type trial struct {
	sent  []wholeRoute
	steps []step
}

func generateTrial(random *rand.Rand, sort listSort, verbs ...string) (c trial) {
	for i := range 1 + random.IntN(4) {
		c.sent = append(c.sent, wholeRoute{sort.generate(random), fmt.Sprint("id", i)})
	}
	for _, verb := range verbs {
		c.steps = append(c.steps, step{verb, random.UintN(32), sort.generate(random)})
	}
	return c
}

// mixedTrials calls try on each sort of list, with up to three edits of any kind.
func mixedTrials(each uint64, try func(c trial, sort listSort, label string)) {
	for name, sort := range listSorts() {
		for seed := range each {
			random := rand.New(rand.NewPCG(seed, 2))
			verbs := make([]string, 1+random.IntN(3))
			for i := range verbs {
				verbs[i] = sort.verbs()[random.IntN(len(sort.verbs()))]
			}
			try(generateTrial(random, sort, verbs...), sort, fmt.Sprintf("%s, seed %d: %q", name, seed, verbs))
		}
	}
}

func (c trial) want() []wholeRoute { return run(slices.Clone(c.sent), c.steps) }

// outcomes returns what a mutator and a conversion make of the trial. Each is a list or a failure.
func outcomes[T any, P seesRoute[T]](t *testing.T, c trial) (lists [][]wholeRoute, failures []string) {
	mux := editing(func(o *routes[T]) { o.Routes = run[T, P](o.Routes, c.steps) })
	admission.Convert(mux, boxKind, "v1", "v2",
		func(from, to *routes[T]) error { to.Routes = run[T, P](from.Routes, c.steps); return nil },
		func(_, _ *routes[T]) error { return nil })
	mux.SetLogger(slog.New(slog.DiscardHandler))
	items, err := json.Marshal(c.sent)
	require.NoError(t, err)
	object := `{"apiVersion":"example.com/v1","kind":"Box","routes":` + string(items) + `}`

	for _, outcome := range []string{"[" + mutated(t, mux, object) + "]", converted(t, mux, "v2", object)} {
		var got []routes[wholeRoute]
		if json.Unmarshal([]byte(outcome), &got) == nil {
			lists = append(lists, got[0].Routes)
		} else {
			failures = append(failures, outcome)
		}
	}
	return lists, failures
}

// mutated returns the patched object, or else the failure's message.
func mutated(t *testing.T, mux *admission.Mux, object string) string {
	t.Helper()
	recorder := send(mux, "/mutate", creation(object))
	if recorder.Code == http.StatusInternalServerError {
		return recorder.Body.String()
	}
	_, patched := replyTo(t, creation(object), recorder)
	return patched
}

func (c trial) has(verbs ...string) bool {
	return slices.ContainsFunc(c.steps, func(s step) bool { return slices.Contains(verbs, s.verb) })
}

// leavesNoTrace reports that the edited list is the very one that an ordinary edit would leave.
func (c trial) leavesNoTrace(sort listSort) bool {
	takesOver := slices.ContainsFunc(c.want(), func(now wholeRoute) bool {
		return slices.ContainsFunc(c.sent, func(was wholeRoute) bool {
			return now.ID == "" && (was.Name != "" && was.Name == now.Name || assert.ObjectsAreEqual(was.route, now.route))
		})
	})
	// An item that is added with the name or all the values of one that was there, or a bare number that changes and moves.
	return takesOver && (c.has("remove", "prefix name", "rename") || !sort.host) ||
		!sort.name && !sort.host && c.has("reweigh") && c.has("append", "prepend", "remove", "sort")
}

// asEdited gives a new item the id that it got, if that is of a removed item whose very place it took.
// Where no name says otherwise, that is an edit of the item.
func (c trial) asEdited(got []wholeRoute) []wholeRoute {
	want := c.want()
	for i := range min(len(want), len(got), len(c.sent)) {
		removed := !slices.ContainsFunc(want, func(r wholeRoute) bool { return r.ID == got[i].ID })
		if want[i].ID == "" && want[i].Name == "" && removed && c.sent[i].ID == got[i].ID {
			want[i].ID = got[i].ID
		}
	}
	return want
}

func TestPropertyUnseenFieldsStayWithTheirItemOrTheHandlerSaysWhyNot(t *testing.T) {
	kept, failed := 0, 0
	mixedTrials(trials, func(c trial, sort listSort, label string) {
		lists, failures := outcomes[route](t, c)
		for _, failure := range failures {
			require.Regexp(t, `routes: cannot tell which item is which .* "id".* add the field Rest .* to admission_test.route`, failure, label)
			failed++
		}
		for _, got := range lists {
			if !c.leavesNoTrace(sort) {
				require.Equal(t, c.asEdited(got), got, label)
				kept++
			}
		}
	})
	assert.Greater(t, failed, 500)
	assert.Greater(t, kept, failed)
}

func requireExact[T any, P seesRoute[T]](t *testing.T, c trial, label string) {
	lists, failures := outcomes[T, P](t, c)
	require.Empty(t, failures, label)
	for _, got := range lists {
		require.Equal(t, c.want(), got, label)
	}
}

func TestPropertyATypeThatHasEveryFieldOrCarriesTheRestIsAlwaysExact(t *testing.T) {
	mixedTrials(trials/2, func(c trial, _ listSort, label string) {
		requireExact[wholeRoute](t, c, label)
		requireExact[routeWithRest](t, c, label)
	})
}

func TestPropertyOrdinaryEditsOfAPartialTypeNeverFail(t *testing.T) {
	alone := []string{"append", "prepend", "remove"}
	for name, c := range map[string]struct{ edits, beside []string }{
		"only a name":         {[]string{"sort"}, alone},
		"a name and more":     {[]string{"sort", "suffix host", "move domain", "reweigh"}, append(alone, "sort")},
		"names that repeat":   {[]string{"suffix host"}, alone},
		"only a host":         {[]string{"suffix host"}, alone},
		"a host and a weight": {[]string{"suffix host", "reweigh"}, alone},
	} {
		sort := listSorts()[name]
		scripts := [][]string{{"prefix name"}, {"prefix name", "append"}, {"move domain"}, {"append", "prepend"}, {"remove", "remove"}}
		if sort.sharedName {
			scripts = scripts[2:]
		}
		for _, edit := range c.edits {
			for _, other := range c.beside {
				scripts = append(scripts, []string{edit}, []string{other}, []string{edit, other}, []string{other, edit})
			}
		}
		for seed := range uint64(trials) {
			verbs := scripts[int(seed)%len(scripts)]
			requireExact[route](t, generateTrial(rand.New(rand.NewPCG(seed, 3)), sort, verbs...), fmt.Sprintf("%s, seed %d: %q", name, seed, verbs))
		}
	}
}
