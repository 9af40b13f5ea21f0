package tlsutil

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func noon() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC) }

func newPairs(t *testing.T, lifetime time.Duration, hosts ...string) (ca, serving Pair) {
	t.Helper()
	ca, err := NewCA("test", noon(), 100*time.Hour)
	require.NoError(t, err)
	serving, err = Issue(ca, hosts, noon(), lifetime)
	require.NoError(t, err)
	return ca, serving
}

func TestIssueSortsHostsIntoNamesAndAddresses(t *testing.T) {
	_, serving := newPairs(t, time.Hour, "a.b.svc", "127.0.0.1", "::1")
	cert, err := serving.Certificate()
	require.NoError(t, err)

	assert.Equal(t, []string{"a.b.svc"}, cert.DNSNames)
	assert.Len(t, cert.IPAddresses, 2)
	assert.Equal(t, elliptic.P256(), cert.PublicKey.(*ecdsa.PublicKey).Curve)
	assert.Equal(t, noon().Add(time.Hour), cert.NotAfter)
	assert.False(t, cert.IsCA)
}

func TestACertificateNeverOutlivesItsCA(t *testing.T) {
	_, serving := newPairs(t, 1000*time.Hour, "a")
	cert, err := serving.Certificate()
	require.NoError(t, err)
	assert.Equal(t, noon().Add(100*time.Hour), cert.NotAfter)
}

func TestIssueRefuses(t *testing.T) {
	ca, serving := newPairs(t, time.Hour, "a")
	hosts := []string{"a"}
	failure := func(_ Pair, err error) error { return err }

	assert.ErrorContains(t, failure(Issue(Pair{}, hosts, noon(), time.Hour)), "no PEM certificate")
	assert.ErrorContains(t, failure(Issue(Pair{Cert: ca.Cert, Key: serving.Key}, hosts, noon(), time.Hour)), "does not match")
	assert.ErrorContains(t, failure(Issue(serving, hosts, noon(), time.Hour)), "not a CA")
	assert.ErrorContains(t, failure(Issue(ca, hosts, noon().Add(100*time.Hour), time.Hour)), "expired at 2030-01-05T16:00:00Z")
	assert.ErrorContains(t, failure(Issue(ca, nil, noon(), time.Hour)), "at least one host")
	assert.ErrorContains(t, failure(Issue(ca, hosts, noon(), 0)), "must be positive")
	assert.ErrorContains(t, failure(NewCA("test", noon(), -time.Hour)), "must be positive")
}
