package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLeaseIsTakenOnlyAfterItsHolderFallsSilent(t *testing.T) {
	l, now := lease{replica: "me"}, time.Now()
	first, second := leaseSpec{Holder: "other", RenewTime: "2001"}, leaseSpec{Holder: "other", RenewTime: "2002"}
	assert.False(t, l.mayTake(first, now), "the holder's clock does not count")
	assert.False(t, l.mayTake(second, now.Add(leaseDuration)))
	assert.False(t, l.mayTake(second, now.Add(2*leaseDuration-time.Second)))
	assert.True(t, l.mayTake(second, now.Add(2*leaseDuration)))
	assert.True(t, l.mayTake(leaseSpec{Holder: "me"}, now))
	assert.True(t, l.mayTake(leaseSpec{}, now))
}
