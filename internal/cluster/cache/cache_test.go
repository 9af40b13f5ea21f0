package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/lookup"
)

func TestOnlyTheFieldsThatAreReadAreKept(t *testing.T) {
	const name = `"metadata":{"namespace":"a","name":"one"`
	for field, want := range map[string]string{
		"data.x":          `{` + name + `},"data":{"x":"1"}}`,
		"metadata.labels": `{` + name + `,"labels":{"a":"b"}}}`,
		"kind":            `{` + name + `},"kind":"ConfigMap"}`,
		"":                `{` + name + `,"resourceVersion":"2","labels":{"a":"b"}},"data":{"x":"1","y":"2"},"apiVersion":"v1","kind":"ConfigMap"}`,
	} {
		s := newStub(t, 0)
		s.store("configmaps/a/one", `"data":{"x":"1","y":"2"}`)
		s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/api/v1/configmaps" {
				assert.Equal(t, field == "metadata.labels", strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata"), field)
			}
			return false
		})
		s.prepare(t, configMaps(field))
		assert.JSONEq(t, want, s.get(t, "a", "one"))
		assert.Zero(t, s.callsWith("/one"), "a hit makes no call")
	}
}

func TestOneObjectsDataIsNotKeptOfEveryObject(t *testing.T) {
	s := newStub(t, 0)
	s.store("configmaps/a/settings", `"data":{"x":"1"}`)
	s.store("configmaps/a/other", `"data":{"x":"2"}`)
	named := configMaps("data")
	named.Namespace, named.Name = "a", "settings"
	s.prepare(t, named, configMaps("metadata.labels"))
	assert.JSONEq(t, `{"metadata":{"namespace":"a","name":"settings","labels":{"a":"b"}},"data":{"x":"1"}}`, s.get(t, "a", "settings"))
	assert.JSONEq(t, `{"metadata":{"namespace":"a","name":"other","labels":{"a":"b"}}}`, s.get(t, "a", "other"))
}

func TestAnIndexFollowsChanges(t *testing.T) {
	s := newStub(t, 0)
	need := services("spec.ports[*].port")
	need.Index = &need.Fields[0]
	ports := func(a, b int) string { return fmt.Sprintf(`"spec":{"ports":[{"port":%d},{"port":%d}]}`, a, b) }
	with := func(namespace, port string) func() string {
		return func() string {
			return "[" + s.names(t, lookup.Query{Kind: need.Kind, Namespace: namespace, Index: need.Index, Key: port}) + "]"
		}
	}
	s.store("services/a/one", ports(80, 80))
	s.store("services/a/two", ports(81, 82))
	s.store("services/b/three", ports(80, 82))
	s.store("services/c/four", ports(80, 83))
	s.prepare(t, need)
	assert.Equal(t, "[four one three]", with("", "80")())
	assert.Equal(t, "[one]", with("a", "80")())
	assert.Equal(t, "[two]", with("a", "82")())

	s.send("MODIFIED", "services/a/one", ports(81, 81))
	s.send("DELETED", "services/b/three", ports(80, 82))
	becomes(t, "[four]", with("", "80"))
	assert.Equal(t, "[one two]", with("", "81")())
}

func TestANewClaimIsServedOnlyOnceItIsFilledAndAnOldOneIsDropped(t *testing.T) {
	s := newStub(t, 0)
	s.store("configmaps/a/one", `"data":{"x":"1","y":"2"}`)
	releaseOld := s.prepare(t, configMaps("data.x"), services())
	calls := s.callsWith("/api/v1")
	s.prepare(t, configMaps("data.x"))()
	assert.Equal(t, calls, s.callsWith("/api/v1"), "nothing new is needed")

	listing, resume, prepared := make(chan bool), make(chan bool), make(chan error)
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("limit") {
			s.intercept(nil)
			listing <- true
			<-resume
		}
		return false
	})
	go func() {
		_, err := s.Prepare(t.Context(), []lookup.Need{configMaps("data.y")})
		prepared <- err
	}()
	<-listing
	assert.Contains(t, s.get(t, "a", "one"), `"data":{"x":"1"}`)
	assert.Empty(t, prepared)
	close(resume)
	require.NoError(t, <-prepared)
	assert.Contains(t, s.get(t, "a", "one"), `"data":{"x":"1","y":"2"}`)

	releaseOld()
	becomes(t, `"data":{"y":"2"}`, func() string { return s.get(t, "a", "one") })
	assert.NotContains(t, s.scrape(), `usher_cache_objects{objects="v1/Service"}`)
}

func TestAMissingRightIsNamedWithNoList(t *testing.T) {
	s := newStub(t, 0)
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		asked, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"status":{"allowed":%t}}`, !strings.Contains(string(asked), `"watch"`))
		return true
	})
	need := configMaps()
	need.Namespace, need.Name = "platform", "it's"
	err := s.CheckRights(t.Context(), []lookup.Need{need})
	require.ErrorContains(t, err, `a Role of the ServiceAccount in the namespace platform: {apiGroups: [''], resources: ['configmaps'], resourceNames: ['it''s'], verbs: [get, list, watch]}`)
	assert.Zero(t, s.callsWith("/api/v1"))
}

func TestNothingNeededTakesNoCluster(t *testing.T) {
	s := newStub(t, 0)
	s.config.Connect = func() (*kubeapi.Client, error) { return nil, errors.New("not in a Pod") }
	_, err := s.Start(nil)
	require.NoError(t, err)
	require.NoError(t, s.Ready())
	s.prepare(t)
	_, err = s.Prepare(t.Context(), []lookup.Need{services()})
	require.ErrorContains(t, err, "not in a Pod")
}

// refuse answers the calls that have the query parameter with a status, or all calls but discovery for "".
func (s *stub) refuse(parameter string, code int) {
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.URL.Query().Has(parameter) || parameter == "" && r.URL.Path != "/api/v1"
		if refused {
			w.WriteHeader(code)
		}
		return refused
	})
}

func (s *stub) readiness() string { return fmt.Sprint(s.Ready()) }

func (s *stub) faults(needs ...lookup.Need) func() string {
	return func() string { return fmt.Sprintf("%+q", s.Faults(needs)) }
}

func TestAServerIsUnreadyUntilItHasListedAndWatches(t *testing.T) {
	s := newStub(t, 0)
	s.refuse("watch", http.StatusServiceUnavailable)
	_, err := s.Start([]lookup.Need{configMaps()})
	require.NoError(t, err)
	becomes(t, `reason="unavailable"} 2`, s.scrape)
	require.EqualError(t, s.Ready(), "the cache of v1/ConfigMap is not filled yet")
	s.intercept(nil)
	becomes(t, "<nil>", s.readiness)
}

func TestAServerDoesNotWaitForWhatItCannotHave(t *testing.T) {
	for code, want := range map[int][2]string{
		http.StatusForbidden:           {"the server has no right to read ConfigMap objects", "add this rule to the ServiceAccount's ClusterRole"},
		http.StatusInternalServerError: {"the server has not been able to list ConfigMap objects yet; try again", "such as its conversion webhook"},
	} {
		s := newStub(t, 0)
		if code != http.StatusForbidden {
			s.pace.grace = 0
		}
		s.refuse("", code)
		_, err := s.Start([]lookup.Need{configMaps()})
		require.NoError(t, err)
		becomes(t, "<nil>", s.readiness)
		assert.Equal(t, want[0], s.names(t, lookup.Query{Kind: configMaps().Kind}))
		assert.Contains(t, s.faults(configMaps())(), want[1])
		assert.Empty(t, s.Faults(nil), "a policy that reads nothing has no part in it")

		s.intercept(nil)
		becomes(t, "[]", s.faults(configMaps()))
	}
}

func TestWhatIsHeldAnswersForAWhileAfterItsRightIsGone(t *testing.T) {
	for grace, want := range map[time.Duration]string{time.Hour: `"x":"1"`, 0: "no right to read"} {
		s := newStub(t, 0)
		s.pace.grace = grace
		s.store("configmaps/a/one", `"data":{"x":"1"}`)
		s.prepare(t, configMaps("data"))
		s.refuse("", http.StatusForbidden)
		s.sendText("configmaps", "broken off")
		becomes(t, "may not read v1/ConfigMap", s.faults(configMaps()))
		becomes(t, `usher_cache_failing{objects="v1/ConfigMap"} 1`, s.scrape)
		assert.Contains(t, s.get(t, "a", "one"), want)
	}
}

func TestAWithdrawnRightHoldsBackANewClaimToo(t *testing.T) {
	s := newStub(t, 0)
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			_, _ = io.WriteString(w, `{"status":{"allowed":false}}`)
		} else if r.URL.Path != "/api/v1" {
			w.WriteHeader(http.StatusForbidden)
		}
		return r.URL.Path != "/api/v1"
	})
	_, err := s.Start([]lookup.Need{services()})
	require.NoError(t, err)
	becomes(t, "may not read", func() string {
		err := s.CheckRights(t.Context(), []lookup.Need{services()})
		return fmt.Sprint(err)
	})
}

func TestAListWaitsForTheFirstFill(t *testing.T) {
	s := newStub(t, 0)
	s.store("services/a/one", `"spec":{}`)
	resume := make(chan bool)
	s.intercept(func(http.ResponseWriter, *http.Request) bool { return <-resume })
	_, err := s.Start([]lookup.Need{services()})
	require.NoError(t, err)
	all := lookup.Query{Kind: services().Kind}
	hurried, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	for _, err = range s.List(hurried, all) {
		break
	}
	time.AfterFunc(50*time.Millisecond, func() { close(resume) })
	assert.Equal(t, "one", s.names(t, all))
	assert.EqualError(t, err, "the server has not been able to list Service objects yet; try again")
}

func padded(kibibytes int) string { return `"data":{"x":"` + strings.Repeat("x", kibibytes<<10) + `"}` }

func TestTheLargestNamespaceGivesWayAndComesBack(t *testing.T) {
	s := newStub(t, 64<<10)
	s.pace.rest /= 1000
	s.store("configmaps/flood/large", padded(45))
	s.store("configmaps/shop/small", padded(1))
	s.prepare(t, configMaps("data"), services())
	for i := range 60 {
		s.send("ADDED", fmt.Sprint("services/shop/s", i), `"spec":{}`)
	}
	in := func(namespace string) func() string {
		return func() string { return s.names(t, lookup.Query{Kind: configMaps().Kind, Namespace: namespace}) }
	}
	becomes(t, "(incomplete)", in("flood"))
	assert.Equal(t, "(incomplete) small", in("")())
	assert.Equal(t, "small", in("shop")())
	becomes(t, `usher_cache_objects{objects="v1/Service"} 60`, s.scrape)
	assert.Contains(t, s.scrape(), `usher_cache_namespaces_left_out{objects="v1/ConfigMap"} 1`)
	assert.Contains(t, s.scrape(), `usher_cache_failing{objects="v1/ConfigMap"} 0`)
	assert.Contains(t, s.faults(configMaps())(), "within its limit of 64Ki, above all in the namespace flood")

	assert.Contains(t, s.get(t, "flood", "large"), "xxx", "a look-up by name reads live")
	assert.Equal(t, "null", s.get(t, "flood", "later"))
	exhaust(s, func(l *liveReads) *pacer { return &l.repeat })
	s.store("configmaps/flood/later", `"data":{"x":"made since"}`)
	assert.Contains(t, s.get(t, "flood", "later"), "made since", "the watch cannot vouch for a miss there")

	s.store("configmaps/flood/large", padded(1))
	becomes(t, "[large later small]", func() string { return "[" + in("")() + "]" })
	assert.Empty(t, s.Faults([]lookup.Need{configMaps()}))
}

// Whichever is listed first, a namespace that fits beside the rest is held in the end.
func TestOnlyAsManyNamespacesAreLeftOutAsMustBe(t *testing.T) {
	s := newStub(t, 64<<10)
	s.pace.rest /= 1000
	s.store("configmaps/large/one", padded(35))
	s.prepare(t, configMaps("data"))
	for i := range 10 {
		s.send("ADDED", fmt.Sprint("configmaps/flood/f", i), padded(10))
	}
	becomes(t, `usher_cache_errors_total{objects="v1/ConfigMap",reason="limit"} 2`, s.scrape)
	becomes(t, "(incomplete) one", func() string { return s.names(t, lookup.Query{Kind: configMaps().Kind}) })
}

func TestAnObjectThatNoReviewCouldReadFailsOnlyItsOwnNamespace(t *testing.T) {
	s := newStub(t, 0)
	s.store("configmaps/shop/small", padded(1))
	s.prepare(t, configMaps("data"))
	s.send("ADDED", "configmaps/odd/wide", `"data":[`+strings.Repeat("{},", 200_000)+`{}]`)
	becomes(t, "(incomplete) small", func() string { return s.names(t, lookup.Query{Kind: configMaps().Kind}) })
}

func TestAFloodDoesNotHoldUpAChangeOfPolicy(t *testing.T) {
	s := newStub(t, 64<<10)
	s.store("configmaps/flood/large", padded(70))
	s.store("configmaps/shop/small", padded(1))
	_, err := s.Start([]lookup.Need{configMaps("data")})
	require.NoError(t, err)
	becomes(t, "<nil>", s.readiness)
	s.prepare(t, configMaps("data", "metadata.labels"))
	assert.Contains(t, s.get(t, "shop", "small"), `"labels"`)
}

func TestAClaimThatDoesNotFitLeavesTheOneInForce(t *testing.T) {
	s := newStub(t, 64<<10)
	s.store("configmaps/a/one", `"data":{"x":"`+strings.Repeat("x", 40<<10)+`"}`)
	s.store("services/a/one", `"spec":{"x":"`+strings.Repeat("x", 30<<10)+`"}`)
	s.prepare(t, configMaps("data"))
	for range 3 {
		_, err := s.Prepare(t.Context(), []lookup.Need{configMaps("data"), services("spec")})
		require.EqualError(t, err, "the cache cannot hold v1/Service within its limit of 64Ki, above all in the namespace a; "+
			"delete or shrink those objects, read fewer fields or objects, or raise --cache-limit, and the Pods' memory limit by twice as much")
	}
	assert.Equal(t, 1, s.callsWith("services?limit"))
	assert.Contains(t, s.get(t, "a", "one"), "xxx")
	s.prepare(t, configMaps("data"), services("metadata.labels"))
}

func TestTheSizeThatCountsIsCloseToTheHeap(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	need := services("spec.hosts[*]")
	need.Index = &need.Fields[0]
	encoder := newEncoder(plan([]lookup.Need{need})[0])
	for _, namespaces := range []int{1, 5000, 20000} {
		before, held := heap(), newContent()
		for i := range 20000 {
			e, err := encoder.encode(fmt.Appendf(nil, `{"metadata":{"namespace":"n%d","name":"web-%d"},"spec":{"hosts":["%[2]d.example.com","%[2]d.example.org"]},"status":%q}`,
				i%namespaces, i, strings.Repeat("unread", 100)), "v1")
			require.NoError(t, err)
			held.put(e)
		}
		assert.InEpsilon(t, heap()-before, held.size, 0.3)
		for _, e := range held.within("") {
			held.remove(e)
		}
		assert.Equal(t, newContent(), held)
	}
}

// The API server passes raw fields on unchecked, such as a ControllerRevision's data.
func TestAnObjectThatIsNotCleanJSONDoesNotBlockItsKind(t *testing.T) {
	const odd = `"data":{"x":"0","x":"a` + "\xff" + `"}`
	s := newStub(t, 0)
	s.store("configmaps/a/listed", odd)
	s.prepare(t, configMaps("data.x"))
	s.send("ADDED", "configmaps/a/watched", odd)
	becomes(t, "listed watched", func() string { return s.names(t, lookup.Query{Kind: configMaps().Kind}) })
	s.store("configmaps/a/read", odd)
	for _, name := range []string{"listed", "watched", "read"} {
		assert.Contains(t, s.get(t, "a", name), "\"a\uFFFD\"", name)
	}
}
