package kubeapi

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// Bounds on the selectors that are remembered.
const (
	mostOwners   = 4096
	mostSelector = 1024 // bytes
)

// Owners is an [ownership.Reader] that asks the API server. Goroutines can share it.
type Owners struct {
	// Connect is called until it works. It fails outside a cluster.
	Connect func() (*Client, error)

	connection connection
	mutex      sync.Mutex
	selectors  map[string]string
}

// Selectors implements [ownership.Reader].
func (o *Owners) Selectors(ctx context.Context, owner ownership.Reference) (*patch.Document, error) {
	kind := owner.Kind
	key := strings.Join([]string{kind.Group, kind.Kind, owner.Namespace, owner.Name, owner.UID}, "/")
	if text := o.recall(key); text != "" {
		return patch.Parse(text)
	}
	text, err := o.read(ctx, owner)
	if text == "" {
		return nil, err
	}
	// That of a ReplicationController or a custom kind can change.
	if len(text) <= mostSelector && (kind.Group == "apps" || kind.Group == "batch") {
		o.remember(key, text)
	}
	return review.ParseStored(text)
}

// read returns the selectors' JSON, or "" if there is no such owner.
func (o *Owners) read(ctx context.Context, owner ownership.Reference) (selector string, err error) {
	kind := owner.Kind
	if !IsName(kind.Version) || owner.Namespace == "" {
		return "", nil
	}
	api, err := o.connection.get(o.Connect)
	if err != nil {
		return "", err
	}
	if deadline, ok := ctx.Deadline(); ok { // the review needs the time to say that it got no answer
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	ref := Ref{APIVersion: kind.APIVersion(), Kind: kind.Kind, Resource: kind.Resource, Namespace: owner.Namespace, Name: owner.Name}
	err = api.Read(ctx, ref, func(text []byte) error {
		object, err := review.ParseStored(string(text))
		if err == nil && object.Get("metadata", "uid").Text() == owner.UID {
			selector = ownership.SelectorsOf(kind, object)
		}
		return err
	})
	switch {
	case IsNotFound(err):
		return "", nil
	case IsForbidden(err):
		return "", fmt.Errorf("the server has no right to get %s", strings.TrimSuffix(kind.Resource+"."+kind.Group, "."))
	case err != nil:
		return "", errNoAnswer
	}
	return selector, nil
}

func (o *Owners) recall(key string) string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.selectors[key]
}

func (o *Owners) remember(key, selector string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.selectors == nil || len(o.selectors) >= mostOwners {
		o.selectors = map[string]string{}
	}
	o.selectors[key] = selector
}
