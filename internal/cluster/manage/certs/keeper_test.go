package certs_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/manage/certs"
	"github.com/usher/usher/internal/cluster/manage/managetest"
	"github.com/usher/usher/internal/cluster/manage/own"
	"github.com/usher/usher/internal/install/certset"
)

func stored(c *managetest.Cluster) certset.Set {
	var secret own.Secret
	if text := c.Get(managetest.Secret); text != nil {
		require.NoError(c.T, json.Unmarshal(text, &secret))
	}
	return certset.FromData(secret.Data)
}

// installed also sees to it that each entry trusts each replica, and did a second before the replica changed its certificate.
func installed(c *managetest.Cluster) {
	c.Install(2)
	seenAt := map[string]time.Time{}
	c.Always = func() error {
		for _, e := range slices.Concat(c.Read(managetest.Mutating).Webhooks, c.Read(managetest.Validating).Webhooks) {
			seenAt[string(e.ClientConfig.CABundle)] = time.Now()
		}
		for bundle, at := range seenAt {
			for _, r := range c.Ready() {
				if time.Since(at) < time.Second && !r.IsTrustedBy([]byte(bundle)) {
					return fmt.Errorf("a call to %s would fail", r.Replica)
				}
			}
		}
		return nil
	}
}

func allTrustedBy(c *managetest.Cluster, bundle []byte) bool {
	return !slices.ContainsFunc(c.Ready(), func(r *managetest.Replica) bool { return !r.IsTrustedBy(bundle) })
}

func TestAChangeOfCAFailsNoCall(t *testing.T) {
	managetest.Sweep(t, managetest.Usual(5*time.Second), func(c *managetest.Cluster) (func(), func() bool) {
		installed(c)
		old := stored(c).CA.Cert
		return func() { c.Merge(managetest.Secret, `{"metadata":{"annotations":{"usher.internal/rotate-ca":"now"}}}`) }, func() bool {
			return len(c.Ready()) > 0 && !slices.ContainsFunc(c.Ready(), func(r *managetest.Replica) bool { return r.IsTrustedBy(old) })
		}
	})
}

func TestADeletedSecretComesBackAsItWas(t *testing.T) {
	managetest.Sweep(t, managetest.Usual(time.Second), func(c *managetest.Cluster) (func(), func() bool) {
		installed(c)
		before := stored(c)
		return func() { c.Delete(managetest.Secret) }, func() bool { return assert.ObjectsAreEqual(before, stored(c)) }
	})
}

func TestCertificatesAreRenewedBeforeTheyExpire(t *testing.T) {
	managetest.Run(t, func(c *managetest.Cluster) {
		c.Config.Lifetimes = certs.Lifetimes{CA: 3 * certs.MinLifetime, Serving: certs.MinLifetime}
		installed(c)
		first := stored(c).CA
		c.Pass(2 * c.Config.Lifetimes.CA)
		assert.Len(c.T, c.Ready(), 2)
		assert.True(c.T, allTrustedBy(c, stored(c).CA.Cert))
		assert.NotContains(c.T, string(stored(c).CA.Cert), string(first.Cert))
	})
}
