package cache

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/serve/metrics"
	"github.com/usher/usher/internal/text/patch"
)

// A stub serves ConfigMaps and Services, for what a real API server cannot be made to do on cue.
// Its watches carry only what a test sends, so an object can be stored and not yet seen.
type stub struct {
	*Cache
	registry metrics.Registry

	mutex   sync.Mutex
	objects map[string]string // by resource/namespace/name
	watches map[string][]chan string
	calls   []string
	// hook may answer a call in the stub's place.
	hook func(http.ResponseWriter, *http.Request) bool
}

func newStub(t testing.TB, limit int64) *stub {
	s := &stub{objects: map[string]string{}, watches: map[string][]chan string{}}
	server := httptest.NewTLSServer(s)
	t.Cleanup(server.Close)
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	require.NoError(t, err)
	dir := t.TempDir()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, name := range []string{"ca.crt", "token", "namespace"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), ca, 0o600))
		ca = []byte("x")
	}
	s.Cache = New(t.Context(), Config{
		Connect: func() (*kubeapi.Client, error) { return kubeapi.New(kubeapi.Config{Host: host, Port: port, Dir: dir}) },
		Limit:   limit, Log: slog.New(slog.DiscardHandler), Metrics: &s.registry,
	})
	s.pace.linger, s.pace.patience = 0, time.Minute
	return s
}

func (s *stub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path, namespace := strings.TrimPrefix(r.URL.Path, "/api/v1/"), ""
	if rest, ok := strings.CutPrefix(path, "namespaces/"); ok {
		namespace, path, _ = strings.Cut(rest, "/")
	}
	resource, name, byName := strings.Cut(path, "/")
	events := make(chan string, 1000)
	s.mutex.Lock()
	hook, objects := s.hook, maps.Clone(s.objects)
	if s.calls = append(s.calls, r.URL.RequestURI()); r.URL.Query().Has("watch") {
		s.watches[resource] = append(s.watches[resource], events)
	}
	s.mutex.Unlock()
	switch object := objects[resource+"/"+namespace+"/"+name]; {
	case hook != nil && hook(w, r):
	case r.Method == http.MethodPost:
		_, _ = io.WriteString(w, `{"status":{"allowed":true}}`)
	case r.URL.Path == "/api/v1":
		_, _ = io.WriteString(w, `{"resources":[{"name":"configmaps","kind":"ConfigMap","namespaced":true},{"name":"services","kind":"Service","namespaced":true}]}`)
	case byName && object == "":
		w.WriteHeader(http.StatusNotFound)
	case byName:
		_, _ = io.WriteString(w, object)
	case r.URL.Query().Has("watch"):
		for http.NewResponseController(w).Flush() == nil {
			select {
			case event := <-events:
				_, _ = io.WriteString(w, event)
			case <-r.Context().Done():
				return
			}
		}
	default:
		name = strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
		maps.DeleteFunc(objects, func(key, _ string) bool {
			id := strings.Split(key, "/")
			return id[0] != resource || namespace != "" && id[1] != namespace || name != "" && id[2] != name
		})
		fmt.Fprintf(w, `{"metadata":{"resourceVersion":"1"},"items":[%s]}`, strings.Join(slices.Collect(maps.Values(objects)), ","))
	}
}

// store saves an object, whose id is resource/namespace/name, and returns it.
func (s *stub) store(id, fields string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	parts := strings.Split(id, "/")
	s.objects[id] = fmt.Sprintf(`{"metadata":{"namespace":%q,"name":%q,"resourceVersion":"2","labels":{"a":"b"},"managedFields":[{}]},%s}`, parts[1], parts[2], fields)
	return s.objects[id]
}

func (s *stub) send(kind, id, fields string) {
	resource, _, _ := strings.Cut(id, "/")
	s.sendText(resource, fmt.Sprintf(`{"type":%q,"object":%s}`, kind, s.store(id, fields)))
}

func (s *stub) sendText(resource, text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, events := range s.watches[resource] {
		events <- text
	}
}

func (s *stub) intercept(hook func(http.ResponseWriter, *http.Request) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.hook = hook
}

func (s *stub) callsWith(text string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return !strings.Contains(call, text) }))
}

func (s *stub) prepare(t testing.TB, needs ...lookup.Need) (release func()) {
	t.Helper()
	release, err := s.Prepare(t.Context(), needs)
	require.NoError(t, err)
	return release
}

// get returns a ConfigMap's JSON, null, or an error's text.
func (s *stub) get(t testing.TB, namespace, name string) string {
	object, err := s.Get(t.Context(), configMaps().Kind, namespace, name)
	if err != nil {
		return err.Error()
	}
	return cmp.Or(object, "null")
}

// names returns the sorted names of a list, after a mark if that is incomplete, or an error's text.
func (s *stub) names(t testing.TB, query lookup.Query) string {
	var names []string
	for text, err := range s.List(t.Context(), query) {
		if _, incomplete := errors.AsType[lookup.Incomplete](err); incomplete {
			names = append(names, "(incomplete)")
			continue
		} else if err != nil {
			return err.Error()
		}
		object, err := patch.Parse(text)
		require.NoError(t, err)
		names = append(names, object.Get("metadata", "name").Text())
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (s *stub) scrape() string {
	reply := httptest.NewRecorder()
	s.registry.ServeHTTP(reply, nil)
	return reply.Body.String()
}

func needOf(kind string, fields []string) lookup.Need {
	need := lookup.Need{Kind: target.Of("v1", kind), ByName: true}
	for _, field := range fields {
		path, _ := fieldpath.Parse(field) // "" is the whole object
		need.Fields = append(need.Fields, path)
	}
	return need
}

func configMaps(fields ...string) lookup.Need { return needOf("ConfigMap", fields) }
func services(fields ...string) lookup.Need   { return needOf("Service", fields) }

func becomes(t testing.TB, want string, got func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(got(), want) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	require.Contains(t, got(), want)
}
