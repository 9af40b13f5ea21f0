package change

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/cluster/rollout"
)

const (
	// repeatInterval is well within the time after which a change stops waiting for a silent replica.
	repeatInterval = 2 * time.Second
	// farewellTimeout is for a replica's last write, after it has stopped serving.
	farewellTimeout = 2 * time.Second
)

// A speaker keeps a replica's word in the state.
type speaker struct {
	*Follower
	// awaitedSince is when others began to wait for this replica, or last heard from it.
	awaitedSince time.Time
	// Writes are not waited for, or a slow reply would hold up the next word. sent is the latest.
	sent     rollout.Word
	writes   sync.WaitGroup
	inFlight atomic.Int32
}

// speak runs apart from the loading, which may take long. When ctx ends, it takes the word out.
func (f *Follower) speak(ctx context.Context) {
	s := speaker{Follower: f}
	for ctx.Err() == nil {
		if f.following.Load() {
			s.say(ctx)
		}
		f.said.Wait(ctx, followInterval)
	}
	s.writes.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	_, _ = f.state.Patch(ctx, wordPatch(f.Replica, nil)) // failing that, the next change waits a while and drops it
}

// say writes the word if the state has another, as it does after a write that failed.
// While others wait for this replica, it also repeats the word.
func (s *speaker) say(ctx context.Context) {
	live, err := s.state.Get(ctx)
	wanted, readErr := s.read(ctx)
	if err != nil || readErr != nil {
		return // the follower reports it
	}
	state, now := live.state(), time.Now()
	held := slices.DeleteFunc([]string{state.Current, state.Next, wanted.revision}, func(r string) bool { return s.policy.Revision(r) == nil })
	word := rollout.Word{Holds: slices.Compact(slices.Sorted(slices.Values(held))), Serves: s.policy.Serving(), Said: s.sent.Said}
	switch {
	case !state.Awaits(word, wanted.revision):
		s.awaitedSince = time.Time{}
	case s.awaitedSince.IsZero():
		s.awaitedSince = now
	case now.Sub(s.awaitedSince) >= repeatInterval:
		s.awaitedSince, word.Said = now, now.UTC().Format(time.RFC3339)
	}
	if word.Equal(s.sent) && (s.inFlight.Load() > 0 || word.Equal(state.Words[s.Replica])) {
		return
	}
	s.sent = word
	s.inFlight.Add(1)
	s.writes.Go(func() {
		defer s.inFlight.Add(-1)
		_, _ = s.state.Patch(ctx, wordPatch(s.Replica, &word))
	})
}
