package rollout

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const never = time.Hour

// A replica learns of everything after its lag. If it is busy, it repeats its word until then.
type replica struct {
	lag  time.Duration
	busy bool
}

// play has a holder of the Lease see the revisions at the times given, and lists the steps that it takes in a minute.
func play(wanted map[time.Duration]string, replicas ...replica) (steps []string) {
	const tick = 100 * time.Millisecond
	var timetable Timetable
	start, progress, dropped := time.Now(), Progress{Current: "a"}, map[string]bool{}
	history := map[time.Duration]struct{ wanted, current string }{}
	for now, latest := time.Duration(0), "a"; now < time.Minute; now += tick {
		if wanted[now] != "" {
			latest = wanted[now]
		}
		history[now] = struct{ wanted, current string }{latest, progress.Current}
		state := State{progress, map[string]Word{}}
		for i, r := range replicas {
			word := Word{Holds: []string{"a"}, Serves: "a"}
			if seen, ok := history[now-r.lag]; ok {
				word = Word{Holds: []string{seen.current, seen.wanted}, Serves: seen.current}
			}
			if r.busy {
				word.Said = fmt.Sprint(min(now, r.lag) / (2 * time.Second))
			}
			if name := fmt.Sprint(i); !dropped[name] {
				state.Words[name] = word
			}
		}
		timetable.Observe(state, latest, true, start.Add(now))
		if step, ok := timetable.Next(); ok && !step.Due.After(start.Add(now)) {
			progress = step.Progress
			steps = append(steps, fmt.Sprintf("%v {%s %s %s} %v", now, step.Current, step.Next, step.Stage, step.Silent))
			for _, name := range step.Silent {
				dropped[name] = true
			}
		}
	}
	return steps
}

func TestAChangeWaitsForEachReplicaButIsInForceWithinTenSeconds(t *testing.T) {
	change := map[time.Duration]string{0: "b"}
	assert.Equal(t, []string{"1s {a b either} []", "2.1s {a b mutating} []", "5.2s {b  pinned} []", "6.3s {b  } []"}, play(change, replica{}, replica{}))
	assert.Equal(t, []string{"6s {a b either} []", "7.1s {a b mutating} []", "8.5s {b  pinned} []", "14.6s {b  } []"}, play(change, replica{}, replica{lag: 6 * time.Second}))
	assert.Equal(t, []string{"6.5s {a b either} []", "7.6s {a b mutating} []", "8.7s {b  pinned} []", "28.8s {b  } [1]"}, play(change, replica{}, replica{lag: never}))
}

func TestAReplicaThatSaysItIsNotReadyHoldsAChangeUp(t *testing.T) {
	change := map[time.Duration]string{0: "b"}
	assert.Equal(t, "30s {a b either} []", play(change, replica{}, replica{lag: 30 * time.Second, busy: true})[0])
	assert.Empty(t, play(change, replica{}, replica{lag: never, busy: true}))
}

func TestChangesInQuickSuccessionAreTakenOneAtATime(t *testing.T) {
	assert.Empty(t, play(map[time.Duration]string{0: "b", 500 * time.Millisecond: "a"}, replica{}), "it was taken back before it began")
	assert.Equal(t, []string{
		"1s {a b either} []", "2.1s {a b mutating} []", "5.2s {b  pinned} []",
		"5.3s {b d either} []", "6.4s {b d mutating} []", "9.5s {d  pinned} []", "10.6s {d  } []",
	}, play(map[time.Duration]string{0: "b", 1500 * time.Millisecond: "c", 2 * time.Second: "d"}, replica{}))
}

func TestNoStepIsTakenBeforeTheLastIsRegistered(t *testing.T) {
	var timetable Timetable
	now, state := time.Now(), State{Progress: Progress{Current: "a", Next: "b", Stage: Either}}
	timetable.Observe(state, "b", true, now)
	timetable.Observe(state, "b", false, now.Add(time.Minute))
	_, ok := timetable.Next()
	assert.False(t, ok)
	timetable.Observe(state, "b", true, now.Add(time.Hour))
	step, _ := timetable.Next()
	assert.Equal(t, now.Add(time.Hour+SpreadTime), step.Due)
}

func TestAReplicaIsAwaitedOnlyForWhatAnotherHolds(t *testing.T) {
	word := Word{Holds: []string{"a"}, Serves: "a"}
	state := State{Progress{Current: "a"}, map[string]Word{"me": word, "other": word}}
	assert.False(t, state.Awaits(word, "broken"))
	state.Words["other"] = Word{Holds: []string{"a", "b"}, Serves: "a"}
	assert.True(t, state.Awaits(word, "b"))
	assert.False(t, state.Awaits(state.Words["other"], "b"))
	state.Current = "b"
	assert.True(t, state.Awaits(state.Words["other"], "b"))
}
