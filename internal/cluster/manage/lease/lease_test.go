package lease

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/cluster/manage/round"
)

func TestLeaseIsTakenOnlyAfterItsHolderFallsSilent(t *testing.T) {
	l, now := Lease{Objects: &own.Objects{Replica: "me", Round: round.New()}}, time.Now()
	first, second := leaseSpec{Holder: "other", RenewTime: "2001"}, leaseSpec{Holder: "other", RenewTime: "2002"}
	assert.False(t, l.mayTake(first, now), "the holder's clock does not count")
	assert.False(t, l.mayTake(second, now.Add(leaseDuration)))
	assert.False(t, l.mayTake(second, now.Add(2*leaseDuration-time.Second)))
	assert.True(t, l.mayTake(second, now.Add(2*leaseDuration)))
	assert.True(t, l.mayTake(leaseSpec{Holder: "me"}, now))
	assert.True(t, l.mayTake(leaseSpec{}, now))
}

func TestUrgentWorkIsLeftToTheHolderForLongerWhenCallsAreSlow(t *testing.T) {
	l, now := Lease{Objects: &own.Objects{Replica: "me", Round: round.New()}}, time.Now()
	_, pending := l.stepInAt("", now)
	assert.False(t, pending)
	l.stepInAt("repair", now)
	at, pending := l.stepInAt("repair", now.Add(time.Minute))
	assert.True(t, pending)
	assert.Equal(t, now.Add(urgentGrace), at)

	l.Round.Latency = time.Second
	at, _ = l.stepInAt("repair", now)
	assert.Equal(t, now.Add(urgentGrace+urgentCalls*time.Second), at)
	l.stepped = true
	_, pending = l.stepInAt("repair", now)
	assert.False(t, pending, "replicas do not take turns at work that none can do")
}
