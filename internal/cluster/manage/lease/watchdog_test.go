package lease

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyARecentChangeOfTheStampIsProof(t *testing.T) {
	now := time.Now()
	w := &Watchdog{started: now}
	w.observe("from an earlier install", now)
	assert.False(t, w.Reachable(now))
	w.observe("", now)
	assert.False(t, w.Reachable(now))
	w.observe("new", now.Add(time.Second))
	w.observe("new", now.Add(staleAfter))
	assert.True(t, w.Reachable(now.Add(staleAfter)))
	assert.False(t, w.Reachable(now.Add(staleAfter+time.Second)))
}

func TestTheWayIsBlamedOnlyWhenTheReplicaHasBeenReady(t *testing.T) {
	now, log := time.Now(), slog.New(slog.DiscardHandler)
	w := &Watchdog{started: now}
	w.Report(log, false, now.Add(time.Hour))
	w.Report(log, true, now.Add(time.Hour+staleAfter/2))
	assert.False(t, w.Stale.Load())
	w.Report(log, true, now.Add(time.Hour+staleAfter))
	assert.True(t, w.Stale.Load())
}
