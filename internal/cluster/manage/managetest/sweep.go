package managetest

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A fault strikes one call.
type fault struct {
	name string
	// after lets the call take effect first, and kills ends the replica that made it.
	after, kills bool
	// step is the call to strike, and calls counts them.
	step, calls int
	struck      string
}

// strikes counts only writes, except for a plain failure. To the others, a read is no step.
func (f *fault) strikes(call *http.Request) bool {
	if f == nil || call.Method == http.MethodGet && (f.after || f.kills) {
		return false
	}
	if f.calls++; f.calls != f.step {
		return false
	}
	f.struck = call.Method + " " + call.URL.Path
	return true
}

func (f *fault) String() string {
	if f == nil || f.struck == "" {
		return ""
	}
	return fmt.Sprintf(" (%s at step %d, %s)", f.name, f.step, f.struck)
}

// Bounds are the times that some work may take: with no fault, after a call has failed, and after a replica is killed and not replaced.
type Bounds struct{ Sound, Failed, Killed time.Duration }

// Usual bounds let a failed call cost one back-off of 4 s. A death costs the 8 s of the Lease, and a round to notice.
func Usual(sound time.Duration) Bounds {
	return Bounds{sound, sound + 4*time.Second, sound + 10*time.Second}
}

// Sweep runs a scenario once with no fault, and then once for each kind of fault at each of its calls.
// The scenario prepares the cluster, and returns what starts the work and what tells that it is done.
func Sweep(t *testing.T, bounds Bounds, scenario func(*Cluster) (start func(), done func() bool)) {
	run := func(t *testing.T, f *fault, limit time.Duration) (took time.Duration, struck bool) {
		Run(t, func(c *Cluster) {
			start, done := scenario(c)
			c.mutex.Lock()
			c.fault = f
			c.mutex.Unlock()
			start()
			took = c.Await("the work", limit, done)
			struck = f.String() != ""
		})
		return took, struck
	}
	t.Run("no fault", func(t *testing.T) {
		took, _ := run(t, nil, bounds.Sound)
		t.Logf("took %s", took)
	})
	for _, kind := range []fault{
		{name: "a call fails"},
		{name: "a reply is lost", after: true},
		{name: "killed before a write", kills: true},
		{name: "killed after a write", kills: true, after: true},
	} {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			limit, longest := bounds.Failed, time.Duration(0)
			if kind.kills {
				limit = bounds.Killed
			}
			for kind.step = 1; ; kind.step++ {
				took, struck := run(t, new(kind), limit)
				if longest = max(longest, took); !struck {
					break
				}
			}
			require.Greater(t, kind.step, 1, "the work made no such call")
			t.Logf("%d steps, at most %s", kind.step-1, longest)
		})
	}
}
