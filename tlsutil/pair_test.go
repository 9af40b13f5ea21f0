package tlsutil

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVerify(t *testing.T) {
	hosts := []string{"a.b.svc", "::1"}
	ca, serving := newPairs(t, time.Hour, hosts...)
	otherCA, other := newPairs(t, time.Hour, hosts...)

	assert.NoError(t, serving.Verify(ca.Cert, hosts, noon()))
	assert.NoError(t, serving.Verify(ca.Cert, hosts, noon().Add(-59*time.Minute)), "a client whose clock is behind")
	assert.NoError(t, serving.Verify(slices.Concat(otherCA.Cert, ca.Cert), hosts, noon()), "a bundle")
	assert.NoError(t, serving.Verify(bytes.ReplaceAll(ca.Cert, []byte("\n"), []byte("\r\n")), hosts, noon()), "CRLF")

	assert.ErrorContains(t, serving.Verify(otherCA.Cert, hosts, noon()), "unknown authority")
	assert.ErrorContains(t, serving.Verify(nil, hosts, noon()), "holds no PEM certificate")
	assert.ErrorContains(t, serving.Verify(ca.Cert, []string{"a.b.svc", "c.b.svc"}, noon()), "not c.b.svc")
	assert.ErrorContains(t, serving.Verify(ca.Cert, hosts, noon().Add(61*time.Minute)), "expired")
	assert.ErrorContains(t, Pair{Cert: serving.Cert, Key: other.Key}.Verify(ca.Cert, hosts, noon()), "does not match")
}

func TestTheKeyPicksTheCAFromABundle(t *testing.T) {
	first, _ := newPairs(t, time.Hour, "a")
	second, _ := newPairs(t, time.Hour, "a")

	serving, err := Issue(Pair{Cert: slices.Concat(first.Cert, second.Cert), Key: second.Key}, []string{"a"}, noon(), time.Hour)
	require.NoError(t, err)

	assert.NoError(t, serving.Verify(second.Cert, nil, noon()))
	assert.Error(t, serving.Verify(first.Cert, nil, noon()))
}

func TestRenewalIsDueInTheLastThird(t *testing.T) {
	for _, lifetime := range []time.Duration{6 * time.Second, 90 * time.Hour} {
		_, serving := newPairs(t, lifetime, "a")
		due := noon().Add(lifetime * 2 / 3)

		assert.False(t, serving.NeedsRenewal(due.Add(-time.Second)), lifetime)
		assert.True(t, serving.NeedsRenewal(due), lifetime)
		assert.True(t, serving.NeedsRenewal(noon().Add(2*lifetime)), lifetime)
	}
	assert.True(t, Pair{Cert: []byte("damaged")}.NeedsRenewal(noon()))
}
