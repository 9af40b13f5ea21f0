package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// objectRenewal is long, so that a quiet object costs next to nothing. Whoever acts on one refreshes it first.
const objectRenewal = 2 * time.Minute

// A Watched is one object. It is read from memory, except while its watch is broken.
// Then each read is a call. Goroutines can share it.
type Watched[T any] struct {
	Ref
	client  *Client
	changed func()

	mutex sync.Mutex
	// object is nil while there is none. Its version orders what the watch and the calls bring.
	object   *T
	version  uint64
	watching bool
	// doubted is set by a write that failed, until the next reading.
	doubted bool
}

// NewWatched makes no call. Once it is run, changed is called after each change that the watch brings.
func NewWatched[T any](client *Client, ref Ref, changed func()) *Watched[T] {
	return &Watched[T]{Ref: ref, client: client, changed: changed}
}

// Run watches until ctx ends.
func (w *Watched[T]) Run(ctx context.Context) {
	for ctx.Err() == nil {
		_ = w.client.Follow(ctx, Watch{Collection: w.Collection(), Renewal: objectRenewal}, objectMirror[T]{w})
		w.setWatching(false)
		select {
		case <-ctx.Done():
		case <-time.After(maxRetry):
		}
	}
}

// Get returns the object, whose maps and slices the caller must not change.
func (w *Watched[T]) Get(ctx context.Context) (object T, err error) {
	w.mutex.Lock()
	known := w.watching && !w.doubted
	w.mutex.Unlock()
	if !known {
		if err := w.Refresh(ctx); err != nil {
			return object, err
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.object == nil {
		return object, &statusError{code: http.StatusNotFound, text: fmt.Sprintf("there is no %s", w.Ref)}
	}
	return *w.object, nil
}

// Refresh asks the API server, in case the watch lags. That there is no such object is no error.
func (w *Watched[T]) Refresh(ctx context.Context) error {
	w.mutex.Lock()
	before := w.version
	w.mutex.Unlock()
	_, err := w.call(func(reply *jsontext.Value) error { return w.client.Get(ctx, w.Ref, reply) })
	if !IsNotFound(err) {
		return err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.doubted = false; w.version == before {
		w.object = nil
	}
	return nil
}

// Create is [Client.Create], and returns the result.
func (w *Watched[T]) Create(ctx context.Context, body any) (T, error) {
	return w.call(func(reply *jsontext.Value) error { return w.client.Create(ctx, w.Ref, body, reply) })
}

// Patch is [Client.Patch], and returns the result.
func (w *Watched[T]) Patch(ctx context.Context, patch any) (T, error) {
	return w.call(func(reply *jsontext.Value) error { return w.client.Patch(ctx, w.Ref, patch, reply) })
}

func (w *Watched[T]) call(exchange func(reply *jsontext.Value) error) (object T, err error) {
	var reply jsontext.Value
	var version uint64
	if err = exchange(&reply); err == nil {
		object, version, err = decodeObject[T](reply)
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.doubted = err != nil; err == nil && (version >= w.version || !w.watching) {
		w.object, w.version = new(object), version
	}
	return object, err
}

func decodeObject[T any](text jsontext.Value) (object T, version uint64, err error) {
	var versioned struct {
		Metadata Page `json:"metadata"`
	}
	if err := json.Unmarshal(text, &versioned); err != nil {
		return object, 0, err
	}
	version, _ = strconv.ParseUint(versioned.Metadata.ResourceVersion, 10, 64) // without one, the latest to arrive counts
	err = json.Unmarshal(text, &object)
	return object, version, err
}

func (w *Watched[T]) setWatching(watching bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.watching = watching
}

// objectMirror is a Watched, as [Client.Follow] sees it.
type objectMirror[T any] struct{ *Watched[T] }

func (m objectMirror[T]) Replace(list func(each func(jsontext.Value) error) error) error {
	var found *T
	var version uint64
	err := list(func(item jsontext.Value) (err error) {
		found = new(T)
		*found, version, err = decodeObject[T](item)
		return err
	})
	if err != nil {
		return err
	}
	// Versions may have gone back, with a restored etcd. If a write overtook the list, the watch brings it again.
	m.mutex.Lock()
	m.object, m.version = found, version
	m.mutex.Unlock()
	m.changed()
	return nil
}

func (m objectMirror[T]) Apply(item jsontext.Value, deleted bool) error {
	object, version, err := decodeObject[T](item)
	if err != nil {
		return err
	}
	m.mutex.Lock()
	if version >= m.version {
		if m.object, m.version = &object, version; deleted {
			m.object = nil
		}
	}
	m.mutex.Unlock()
	m.changed()
	return nil
}

func (m objectMirror[T]) Report(err error) { m.setWatching(err == nil) }
