package manage

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyARecentChangeOfTheStampIsProof(t *testing.T) {
	now := time.Now()
	w := &watchdog{started: now}
	w.observe("from an earlier install", now)
	assert.False(t, w.reachable(now))
	w.observe("", now)
	assert.False(t, w.reachable(now))
	w.observe("new", now.Add(time.Second))
	w.observe("new", now.Add(staleAfter))
	assert.True(t, w.reachable(now.Add(staleAfter)))
	assert.False(t, w.reachable(now.Add(staleAfter+time.Second)))
}

func TestTheWayIsBlamedOnlyWhenTheReplicaHasBeenReady(t *testing.T) {
	now, log := time.Now(), slog.New(slog.DiscardHandler)
	w := &watchdog{started: now}
	w.report(log, false, now.Add(time.Hour))
	w.report(log, true, now.Add(time.Hour+staleAfter/2))
	assert.False(t, w.stale.Load())
	w.report(log, true, now.Add(time.Hour+staleAfter))
	assert.True(t, w.stale.Load())
}
