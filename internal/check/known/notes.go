package known

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
)

// A notingStore notes the look-ups that its user may have forgotten to give objects for, or has no right to.
type notingStore struct {
	*lookup.Store
	// complete says that it has a real cluster's objects. So what it lacks does not exist, within what was read.
	complete bool
	// Some of what was refused has been read in parts. The rest is forbidden.
	read, refused []Want
	forbidden     []string

	mutex              sync.Mutex
	lacked, unanswered map[string]bool
}

func newNotingStore(needs []lookup.Need) *notingStore {
	return &notingStore{Store: lookup.NewStore(needs...), lacked: map[string]bool{}, unanswered: map[string]bool{}}
}

func (s *notingStore) Get(ctx context.Context, kind target.Target, namespace, name string) (string, error) {
	object, err := s.Store.Get(ctx, kind, namespace, name)
	switch {
	case object != "" || err != nil:
	case s.complete:
		err = s.unread(Want{kind, namespace, name})
	case kind.Is("", "Namespace"):
		s.note(s.lacked, "Namespace "+name)
	case s.Len(kind) == 0:
		s.note(s.lacked, kind.Kind)
	}
	return object, err
}

func (s *notingStore) List(ctx context.Context, query lookup.Query) iter.Seq2[string, error] {
	if s.complete {
		if err := s.unread(Want{Kind: query.Kind, Namespace: query.Namespace}); err != nil {
			return func(yield func(string, error) bool) { yield("", err) }
		}
	} else if s.Len(query.Kind) == 0 && !query.Kind.Is("", "LimitRange") { // most namespaces have none, so that is no sign of a slip
		s.note(s.lacked, query.Kind.Kind)
	}
	return s.Store.List(ctx, query)
}

func (s *notingStore) hasRead(want Want) bool {
	return slices.ContainsFunc(s.read, func(read Want) bool { return read.covers(want) })
}

// unread returns an error for what the cluster may have, unknown to the store.
func (s *notingStore) unread(want Want) error {
	for _, refused := range slices.Backward(s.refused) { // the narrowest first
		if refused.covers(want) && !s.hasRead(want) {
			s.note(s.unanswered, refused.String())
			return errors.New("you may not read " + refused.String())
		}
	}
	return nil
}

func (s *notingStore) note(set map[string]bool, what string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	set[strings.Clone(what)] = true
}

func (s *notingStore) notes() (notes []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.lacked) > 0 {
		notes = append(notes, "rules looked up objects that the input lacks, which --objects can give: "+report.Some(slices.Sorted(maps.Keys(s.lacked))))
	}
	if len(s.forbidden) > 0 {
		notes = append(notes, "not read, since you may not: "+report.Some(s.forbidden))
	}
	return notes
}

func (s *notingStore) problems() []*input.Problem {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.unanswered) == 0 {
		return nil
	}
	return []*input.Problem{{
		File:    report.ClusterName,
		Message: "some objects cannot be judged, since rules look up what you may not read: " + report.Some(slices.Sorted(maps.Keys(s.unanswered))),
	}}
}
