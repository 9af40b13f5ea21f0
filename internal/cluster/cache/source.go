package cache

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
)

// Get implements [lookup.Source].
func (c *Cache) Get(ctx context.Context, kind target.Target, namespace, name string) (string, error) {
	s, err := c.storeFor(scopeOf(kind, namespace, name))
	if err != nil {
		return "", err
	}
	s.mutex.RLock()
	now := s.state
	if now.resource.Plural != "" && !now.resource.Namespaced {
		namespace = ""
	}
	e, watched := s.content.get(namespace, name), now.filled && !s.content.lacks(namespace)
	s.mutex.RUnlock()
	if err = s.refusal(now); err == nil && e == nil {
		e, err = s.confirmMiss(ctx, objectName{namespace, name}, watched)
	}
	if err != nil || e == nil {
		return "", err
	}
	return e.json, nil
}

// List implements [lookup.Source].
func (c *Cache) List(ctx context.Context, query lookup.Query) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		entries, err := c.candidates(ctx, query)
		if err != nil && !yield("", err) {
			return
		}
		for _, e := range entries {
			if !yield(e.json, nil) {
				return
			}
		}
	}
}

// candidates also returns those that there are with a [lookup.Incomplete].
func (c *Cache) candidates(ctx context.Context, query lookup.Query) (entries []*entry, err error) {
	s, err := c.storeFor(scopeOf(query.Kind, query.Namespace, ""))
	if err != nil {
		return nil, err
	}
	if s.awaited() {
		select {
		case <-s.filled:
		case <-ctx.Done():
		case <-time.After(halfLeft(ctx, hooklimit.MaxTimeoutSeconds*time.Second)):
		}
	}
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if err := s.refusal(s.state); err != nil {
		return nil, err
	}
	if !s.state.filled {
		return nil, fmt.Errorf("the server has not been able to list %s objects yet; try again", s.kind)
	}
	if !s.state.resource.Namespaced {
		query.Namespace = ""
	}
	if held := s.content; held.lacks(query.Namespace) || query.Namespace == "" && len(held.leftOut) > 0 {
		err = lookup.Incomplete{Kind: s.kind, Lacks: func(namespace string) bool {
			s.mutex.RLock()
			defer s.mutex.RUnlock()
			return held.lacks(namespace)
		}}
	}
	for _, index := range s.encoder.indexes {
		if index.is(query.Index) {
			return s.content.withKey(query.Namespace, index.hash(query.Key)), err
		}
	}
	return s.content.within(query.Namespace), err
}

func (c *Cache) storeFor(asked scope) (*store, error) {
	for _, s := range *c.serving.Load() {
		if s.contains(asked) {
			return s, nil
		}
	}
	return nil, fmt.Errorf("no rule or handler has said that it reads these %s objects", asked.kind)
}

// halfLeft is how long to wait, so that a review still has the time to report that it got no answer.
func halfLeft(ctx context.Context, most time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(most, time.Until(deadline)/2)
	}
	return most
}

// refusal says why the content must not be used, in words for a requester. A policy loses its rights
// as soon as the next is applied, so for a while what is held still answers.
func (s *store) refusal(now status) error {
	if now.forbidden() && (!now.filled || now.failingFor(s.cache.pace.grace)) {
		return s.noRight()
	}
	return nil
}

func (s *store) noRight() error {
	return fmt.Errorf("the server has no right to read %s objects", s.kind)
}
