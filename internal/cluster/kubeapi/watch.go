package kubeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	minRetry = 200 * time.Millisecond
	maxRetry = 5 * time.Second
	// defaultRenewal bounds how long a silent watch, or a withdrawn right, goes unnoticed.
	defaultRenewal = 30 * time.Second
)

// A Mirror is a copy of a collection. Its methods are called by one goroutine, and an
// item's bytes are valid only during the call. After an error from it, all is listed again.
type Mirror interface {
	// Replace is given a function that lists every object. If that fails, the mirror
	// must return the error, and should keep what it had.
	Replace(list func(each func(item jsontext.Value) error) error) error
	// Apply takes in an object that was added, changed or deleted.
	Apply(item jsontext.Value, deleted bool) error
	// Report is told of each failure, and with nil of each sign that the mirror is current.
	Report(err error)
}

// A Watch is a collection to follow.
type Watch struct {
	Collection
	// Renewal is how long the API server is asked to keep each watch open, in whole seconds.
	// A watch that outlives it by a sixth has gone silent, and is dropped. The default is 30 s.
	Renewal time.Duration
}

// Follow keeps a mirror equal to a collection: it lists, watches from there, and tries
// again after any failure. It returns when ctx ends, or when the resource is not found.
func (c *Client) Follow(ctx context.Context, watch Watch, mirror Mirror) error {
	f := follower{client: c, Watch: watch, mirror: mirror, limit: pageSize}
	backoff := Backoff{Min: minRetry, Max: maxRetry}
	for {
		start := time.Now()
		err := f.round(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case IsNotFound(err):
			return err
		case err != nil && !IsExpired(err):
			mirror.Report(err)
		}
		if time.Since(start) > 2*maxRetry {
			backoff.Next(false)
		}
		if !backoff.Wait(ctx, err) {
			return ctx.Err()
		}
	}
}

type follower struct {
	Watch
	client *Client
	mirror Mirror
	// version is where to watch from. It is empty when a list is due.
	version string
	limit   int
}

func (f *follower) round(ctx context.Context) error {
	if f.version == "" {
		var version string
		err := f.mirror.Replace(func(each func(jsontext.Value) error) (err error) {
			version, err = f.client.list(ctx, f.Collection, f.limit, each)
			return err
		})
		if IsExpired(err) {
			f.limit = 0 // pages may well outlast their token again
		}
		if err != nil {
			return err
		}
		f.version, f.limit = version, pageSize
	}
	renewal := cmp.Or(f.Renewal, defaultRenewal)
	query := url.Values{
		"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {f.version},
		"timeoutSeconds": {strconv.Itoa(int(renewal.Seconds()))},
	}
	start := time.Now()
	err := f.client.stream(ctx, f.request(query, "PartialObjectMetadata"), renewal+max(renewal/6, time.Second), f.readEvents)
	// The API server may have stopped for etcd to be restored. A watch from the old version
	// would then get no error, and miss what is gone or has changed.
	if interrupted := err != nil || time.Since(start) < renewal*9/10; interrupted && !IsThrottled(err) && !IsForbidden(err) {
		f.version = ""
	}
	return err
}

func (f *follower) readEvents(body io.Reader) error {
	decoder := jsontext.NewDecoder(body, lenient())
	for {
		f.mirror.Report(nil)
		var e event
		if err := json.UnmarshalDecode(decoder, &e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the watch broke off: %w", err)
		}
		if err := f.take(e); err != nil {
			return err
		}
	}
}

type event struct {
	Type   string         `json:"type"`
	Object jsontext.Value `json:"object"`
}

func (f *follower) take(e event) error {
	if e.Type == "ERROR" {
		var s status
		_ = json.Unmarshal(e.Object, &s) // it is an error even if it cannot be read
		return &statusError{code: s.Code, text: fmt.Sprintf("the watch ended with %d: %s", s.Code, s.Message)}
	}
	var object struct {
		Metadata Page `json:"metadata"`
	}
	if err := json.Unmarshal(e.Object, &object, lenient()); err != nil {
		return err
	}
	f.version = object.Metadata.ResourceVersion
	if e.Type == "BOOKMARK" {
		return nil
	}
	return f.mirror.Apply(e.Object, e.Type == "DELETED")
}
