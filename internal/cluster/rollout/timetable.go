package rollout

import (
	"slices"
	"time"
)

const (
	// applyTime lets an apply of a whole folder finish before the configurations are touched.
	applyTime = time.Second
	// loadPatience is how long a change waits for a replica that says nothing. It may be dead.
	loadPatience = 6500 * time.Millisecond
	// SpreadTime lets every API server read a changed configuration.
	SpreadTime = time.Second
	// A write that was mutated by the old policy has up to flightTime to reach validation.
	// That is cut short, down to SpreadTime, to have the change in force within changeTime.
	flightTime = 3 * time.Second
	changeTime = 8500 * time.Millisecond
	// servePatience is how long the URLs go on naming the revision, for a replica that says nothing.
	servePatience = 20 * time.Second
)

// A Timetable times a change by one replica's own clock, so nodes' clocks need not agree.
type Timetable struct {
	state  State
	wanted string
	// wantedAt has when the wanted revision, and the next one, were first seen.
	wantedAt map[string]time.Time
	// heardAt has when each replica last repeated itself.
	heardAt map[string]time.Time
	// registeredAt is zero until the configurations have been seen to match the progress.
	registeredAt time.Time
}

// Observe notes how things stand. Wanted is the ConfigMap's revision, or empty if this
// replica cannot use it. Registered says that the configurations match the state's progress.
func (t *Timetable) Observe(state State, wanted string, registered bool, now time.Time) {
	since := func(earlier time.Time) time.Time {
		if earlier.IsZero() {
			return now
		}
		return earlier
	}
	heardAt := map[string]time.Time{}
	for replica, word := range state.Words {
		if heardAt[replica] = t.heardAt[replica]; word.Said != t.state.Words[replica].Said {
			heardAt[replica] = now
		}
	}
	if state.Progress != t.state.Progress || !registered {
		t.registeredAt = time.Time{}
	}
	if registered {
		t.registeredAt = since(t.registeredAt)
	}
	t.wantedAt = map[string]time.Time{wanted: since(t.wantedAt[wanted]), state.Next: since(t.wantedAt[state.Next])}
	t.state, t.wanted, t.heardAt = state, wanted, heardAt
}

// A Step is the next progress, and the time for it.
type Step struct {
	Progress
	Due time.Time
	// Silent are the replicas whose words are to be dropped. One that is alive speaks again.
	Silent []string
}

// Next returns the step to take, unless there is none or the last one is not registered yet.
func (t *Timetable) Next() (step Step, ok bool) {
	if t.registeredAt.IsZero() {
		return step, false
	}
	now, spread := t.state.Progress, t.registeredAt.Add(SpreadTime)
	switch now.Stage {
	case Either:
		return Step{Progress: Progress{Current: now.Current, Next: now.Next, Stage: Mutating}, Due: spread}, true
	case Mutating:
		landed := slices.MinFunc([]time.Time{t.registeredAt.Add(flightTime), t.wantedAt[now.Next].Add(changeTime)}, time.Time.Compare)
		return Step{Progress: Progress{Current: now.Next, Stage: Pinned, Last: now.Current}, Due: latest(spread, landed)}, true
	case Steady:
	default:
		step, ok = Step{Progress: Progress{Current: now.Current}, Due: spread}, true
		t.await(&step, t.registeredAt, servePatience, func(w Word) bool { return w.Serves == now.Current })
	}
	if t.wanted == "" || t.wanted == now.Current {
		return step, ok
	}
	begin := Step{Progress: Progress{Current: now.Current, Next: t.wanted, Stage: Either}, Due: t.wantedAt[t.wanted].Add(applyTime)}
	t.await(&begin, t.wantedAt[t.wanted], loadPatience, func(w Word) bool { return slices.Contains(w.Holds, t.wanted) })
	if ok && step.Due.Before(begin.Due) {
		return step, true
	}
	// A replica that is given up on keeps its word, so that the URLs stay pinned for it.
	begin.Silent = nil
	return begin, true
}

// await puts a step off for each replica that is not ready, until it has been silent for too long.
func (t *Timetable) await(step *Step, since time.Time, patience time.Duration, ready func(Word) bool) {
	for replica, word := range t.state.Words {
		if !ready(word) {
			step.Due = latest(step.Due, latest(since, t.heardAt[replica]).Add(patience))
			step.Silent = append(step.Silent, replica)
		}
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
