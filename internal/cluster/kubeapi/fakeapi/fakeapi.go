// Package fakeapi is an API server in memory, for tests under testing/synctest. It has
// compare-and-swap, merge patches, dry runs, and watches on one object. It knows no kind.
package fakeapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/usher/usher/internal/cluster/kubeapi"
)

// latency keeps a loop of calls from holding the clock still.
const latency = 2 * time.Millisecond

// A Server holds objects by their URL paths.
type Server struct {
	// Admit, if set, sees each object that a client is about to store. It returns the
	// object to store, or nil to refuse it as invalid. It may read the server.
	Admit func(path string, object []byte) []byte

	// writing is held from the reading of an object to the storing of its next version.
	writing sync.Mutex

	mutex   sync.Mutex
	objects map[string][]byte
	// history has every write. A resourceVersion is a length of it.
	history []event
	changed chan struct{}
}

type event struct {
	Type   string         `json:"type"`
	Object jsontext.Value `json:"object"`
	path   string
}

// New has no objects.
func New() *Server { return &Server{objects: map[string][]byte{}, changed: make(chan struct{})} }

// Get returns nil if there is no such object.
func (s *Server) Get(path string) []byte {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.objects[path]
}

// Changed is closed by the next write.
func (s *Server) Changed() <-chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.changed
}

// Merge patches an object, or makes it, past Admit.
func (s *Server) Merge(path, patch string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.store(path, Merged(s.Get(path), patch))
}

// Delete reports whether there was such an object.
func (s *Server) Delete(path string) (found bool) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if found = s.Get(path) != nil; found {
		s.store(path, nil)
	}
	return found
}

// Merged applies a merge patch to an object, which may be nil. It panics if either is not JSON.
func Merged(object []byte, patch string) []byte {
	if object == nil {
		object = []byte("{}")
	}
	merged, err := jsonpatch.MergePatch(object, []byte(patch))
	if err != nil {
		panic(err)
	}
	return merged
}

// store deletes with nil.
func (s *Server) store(at string, object []byte) []byte {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	e := event{Type: "MODIFIED", path: at}
	switch {
	case object == nil:
		e.Type, object = "DELETED", s.objects[at]
	case s.objects[at] == nil:
		e.Type, object = "ADDED", Merged(object, fmt.Sprintf(`{"metadata":{"name":%q,"uid":"uid-%d"}}`, path.Base(at), len(s.history)))
	}
	e.Object = Merged(object, fmt.Sprintf(`{"metadata":{"resourceVersion":"%d"}}`, len(s.history)+1))
	if s.objects[at] = e.Object; e.Type == "DELETED" {
		delete(s.objects, at)
	}
	s.history = append(s.history, e)
	close(s.changed)
	s.changed = make(chan struct{})
	return e.Object
}

// RoundTrip answers a call.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(latency)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	name, selected := strings.CutPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
	switch at := path.Join(r.URL.Path, name); {
	case r.Method == http.MethodPatch:
		patch, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		return s.patch(r, patch), nil
	case r.Method == http.MethodDelete && s.Delete(at):
		return Reply(http.StatusOK, nil), nil
	case r.URL.Query().Has("watch"):
		return s.watch(r, at), nil
	case selected:
		s.mutex.Lock()
		defer s.mutex.Unlock()
		return Reply(http.StatusOK, fmt.Appendf(nil, `{"metadata":{"resourceVersion":"%d"},"items":[%s]}`, len(s.history), s.objects[at])), nil
	default:
		if object := s.Get(at); object != nil {
			return Reply(http.StatusOK, object), nil
		}
		return Reply(http.StatusNotFound, nil), nil
	}
}

// patch takes an apply to an existing object for a conflict, unless it is forced.
func (s *Server) patch(r *http.Request, patch []byte) *http.Response {
	s.writing.Lock()
	defer s.writing.Unlock()
	at, query, applies := r.URL.Path, r.URL.Query(), strings.Contains(r.Header.Get("Content-Type"), "apply")
	old, version := s.Get(at), versionOf(patch)
	switch {
	case old == nil && !applies:
		return Reply(http.StatusNotFound, nil)
	case old != nil && applies && !query.Has("force"), version != "" && version != versionOf(old):
		return Reply(http.StatusConflict, nil)
	}
	object := Merged(old, string(patch))
	if s.Admit != nil {
		object = s.Admit(at, object)
	}
	switch {
	case object == nil:
		return Reply(http.StatusUnprocessableEntity, nil)
	case query.Has("dryRun"), bytes.Equal(object, old):
		return Reply(http.StatusOK, object)
	}
	return Reply(http.StatusOK, s.store(at, object))
}

func versionOf(object []byte) string {
	var versioned struct {
		Metadata kubeapi.Page `json:"metadata"`
	}
	_ = json.Unmarshal(object, &versioned) // Merged panics at what is not JSON
	return versioned.Metadata.ResourceVersion
}

func (s *Server) watch(r *http.Request, at string) *http.Response {
	sent, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds"))
	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for end := time.After(time.Duration(seconds) * time.Second); ; {
			s.mutex.Lock()
			events, changed := s.history[sent:], s.changed
			s.mutex.Unlock()
			for _, e := range events {
				if sent++; e.path == at && json.MarshalWrite(writer, e) != nil {
					return
				}
			}
			select {
			case <-changed:
			case <-end:
				return
			case <-r.Context().Done():
				return
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: reader}
}

// Reply is a response with a body, which may be nil.
func Reply(code int, body []byte) *http.Response {
	return &http.Response{StatusCode: code, Body: io.NopCloser(bytes.NewReader(body))}
}
