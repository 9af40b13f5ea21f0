package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An exchange is a query that is expected next, and its reply. An empty body never ends, and one with a bookmark lasts its time.
type exchange struct {
	query string
	code  int
	body  string
}

// transcript is a mirror that notes what it is told.
type transcript struct{ lines []string }

func (m *transcript) Replace(list func(func(jsontext.Value) error) error) error {
	var items []string
	err := list(func(item jsontext.Value) error {
		items = append(items, string(item))
		return nil
	})
	if err == nil {
		m.lines = append(m.lines, "all "+strings.Join(items, ""))
	}
	return err
}

func (m *transcript) Apply(_ jsontext.Value, deleted bool) error {
	m.lines = append(m.lines, fmt.Sprint("deleted ", deleted))
	return nil
}

func (m *transcript) Report(err error) {
	if err != nil {
		m.lines = append(m.lines, "failed")
	}
}

func TestFollowRecoversFromEachFailure(t *testing.T) {
	watchFrom := func(version string) string {
		return "allowWatchBookmarks=true&resourceVersion=" + version + "&timeoutSeconds=1&watch=true"
	}
	eventOf := func(kind, version string) string {
		return `{"type":"` + kind + `","object":{"metadata":{"resourceVersion":"` + version + `"}}}` + "\n"
	}
	listed := exchange{"limit=500", 200, `{"metadata":{"resourceVersion":"5"},"items":[1,2]}`}
	firstPage := exchange{"limit=500", 200, `{"items":[1],"metadata":{"continue":"t"}}`}
	for name, test := range map[string]struct {
		script []exchange
		want   []string
	}{
		"a watch that ends early": {[]exchange{listed, {watchFrom("5"), 200, eventOf("ADDED", "6")}, listed, {watchFrom("5"), 404, "{}"}}, []string{"all 12", "deleted false", "all 12"}},
		"a throttled watch":       {[]exchange{listed, {watchFrom("5"), 429, "{}"}, {watchFrom("5"), 404, "{}"}}, []string{"all 12", "failed"}},
		"a watch resumes at its last event or bookmark": {
			[]exchange{listed, {watchFrom("5"), 200, eventOf("ADDED", "6") + eventOf("DELETED", "7") + eventOf("BOOKMARK", "9")}, {watchFrom("9"), 404, "{}"}},
			[]string{"all 12", "deleted false", "deleted true"},
		},
		"a watch that is cut short": {
			[]exchange{listed, {watchFrom("5"), 200, eventOf("ADDED", "6") + `{"type":"ADD`}, listed, {watchFrom("5"), 404, "{}"}},
			[]string{"all 12", "deleted false", "failed", "all 12"},
		},
		"a silent watch": {[]exchange{listed, {watchFrom("5"), 200, ""}, listed, {watchFrom("5"), 404, "{}"}}, []string{"all 12", "failed", "all 12"}},
		"an expired version": {
			[]exchange{listed, {watchFrom("5"), 200, `{"type":"ERROR","object":{"code":410}}`}, listed, {watchFrom("5"), 410, "{}"}, listed, {watchFrom("5"), 404, "{}"}},
			[]string{"all 12", "all 12", "all 12"},
		},
		"an expired token": {
			[]exchange{firstPage, {"continue=t&limit=500", 410, "{}"}, {"limit=0", 200, listed.body}, {watchFrom("5"), 404, "{}"}},
			[]string{"all 12"},
		},
		"a throttled page": {
			[]exchange{firstPage, {"continue=t&limit=500", 429, "{}"}, {"continue=t&limit=500", 200, listed.body}, {watchFrom("5"), 404, "{}"}},
			[]string{"all 112"},
		},
		"a reply that is no list": {[]exchange{{"limit=500", 200, "{}"}, {"limit=500", 404, "{}"}}, []string{"failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			client := newClient(t, func(w http.ResponseWriter, r *http.Request) {
				next := test.script[min(int(calls.Add(1)), len(test.script))-1]
				assert.Equal(t, next.query, r.URL.RawQuery)
				w.WriteHeader(next.code)
				if _, _ = io.WriteString(w, next.body); next.body == "" {
					assert.NoError(t, http.NewResponseController(w).Flush())
					<-r.Context().Done()
				} else if strings.Contains(next.body, "BOOKMARK") {
					time.Sleep(time.Second)
				}
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			mirror := &transcript{}
			err := client.Follow(ctx, Watch{Collection: Collection{APIVersion: "v1", Resource: "pods"}, Renewal: time.Second}, mirror)
			assert.True(t, IsNotFound(err), err)
			assert.Equal(t, test.want, mirror.lines)
			assert.Len(t, test.script, int(calls.Load()))
		})
	}
}

func TestANameStaysAName(t *testing.T) {
	client := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"metadata":{},"items":[%q]}`, r.URL.EscapedPath()+" "+r.URL.Query().Get("fieldSelector"))
	})
	ref := Ref{APIVersion: "networking.k8s.io/v1", Resource: "ingresses", Namespace: "a", Name: "b?watch=1,c#d"}
	var got struct {
		Items []string `json:"items"`
	}
	require.NoError(t, client.Get(t.Context(), ref, &got))
	assert.Equal(t, []string{"/apis/networking.k8s.io/v1/namespaces/a/ingresses/b%3Fwatch=1%2Cc%23d "}, got.Items)

	stop := errors.New("enough")
	require.ErrorIs(t, client.List(t.Context(), ref.Collection(), func(item jsontext.Value) error {
		assert.JSONEq(t, `"/apis/networking.k8s.io/v1/namespaces/a/ingresses metadata.name=b?watch\\=1\\,c#d"`, string(item))
		return stop
	}), stop)

	for _, ref.Name = range []string{"", ".", "..", "../secrets/a", "a/status", "%2e%2e"} {
		assert.True(t, IsNotFound(client.Get(t.Context(), ref, &got)), ref.Name)
	}
}
