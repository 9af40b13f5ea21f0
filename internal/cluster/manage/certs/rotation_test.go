package certs

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/install/certset"
)

func testIssuer() issuer {
	return issuer{"test", []string{"test.home.svc"}, Lifetimes{CA: 90 * time.Second, Serving: MinLifetime}}
}

func advanced(t *testing.T, s state, v view) state {
	t.Helper()
	next, err := testIssuer().advance(s, v)
	require.NoError(t, err)
	return next
}

func registeredAs(s state, now time.Time) trust {
	return trust{certset.ParseAuthorities(s.CA.Cert, now)}
}

func TestSoundCertificatesAreLeftAlone(t *testing.T) {
	now := time.Now()
	first := advanced(t, state{}, view{now: now})
	assert.NotNil(t, testIssuer().chainOf(first, now).leaf)
	assert.Equal(t, first, advanced(t, first, view{now: now.Add(time.Second)}))
	assert.Equal(t, []string{"tls.crt", "tls.key"}, advanced(t, first, view{now: now.Add(21 * time.Second)}).changedKeys(first))
}

func TestNewCAIsTrustedThenUsedThenAlone(t *testing.T) {
	now := time.Now()
	first := advanced(t, state{}, view{now: now})
	first.rotate = true

	added := advanced(t, first, view{now: now, settled: registeredAs(first, now)})
	assert.Equal(t, []string{"ca.crt", "ca.key"}, added.changedKeys(first))
	assert.Equal(t, certset.Authorities{added.signer(), first.signer()}, certset.ParseAuthorities(added.CA.Cert, now))

	halfRegistered := slices.Concat(registeredAs(first, now), registeredAs(added, now))
	assert.Equal(t, added, advanced(t, added, view{now: now, settled: halfRegistered}))

	used := advanced(t, added, view{now: now, settled: registeredAs(added, now)})
	assert.Equal(t, []string{"tls.crt", "tls.key"}, used.changedKeys(added))
	assert.Equal(t, testIssuer().chainOf(first, now).leaf.NotAfter, used.keepOldCAsUntil)

	assert.Len(t, certset.ParseAuthorities(advanced(t, used, view{now: used.keepOldCAsUntil.Add(-time.Second)}).CA.Cert, now), 2)
	assert.Equal(t, certset.Authorities{added.signer()}, certset.ParseAuthorities(advanced(t, used, view{now: used.keepOldCAsUntil}).CA.Cert, now))
}

func TestDamageKeepsTheCAThatIsInUse(t *testing.T) {
	now := time.Now()
	sound := advanced(t, state{}, view{now: now})
	for name, damage := range map[string]func(*state){
		"deleted":  func(s *state) { *s = state{} },
		"ca.crt":   func(s *state) { s.CA.Cert = []byte("junk") },
		"ca.key":   func(s *state) { s.CA.Key = nil },
		"tls.crt":  func(s *state) { s.Serving.Cert = s.Serving.Cert[:90] },
		"tls.key":  func(s *state) { s.Serving.Key = s.CA.Key },
		"not a CA": func(s *state) { s.CA = s.Serving },
	} {
		t.Run(name, func(t *testing.T) {
			broken := sound
			damage(&broken)
			assert.Equal(t, sound.CA, advanced(t, broken, view{now: now, remembered: sound}).CA)

			byNewcomer := advanced(t, broken, view{now: now, settled: registeredAs(sound, now)})
			assert.NotNil(t, testIssuer().chainOf(byNewcomer, now).leaf)
			assert.True(t, certset.ParseAuthorities(byNewcomer.CA.Cert, now).Has(sound.signer()))
		})
	}
}

func TestReplicaKeepsItsCAInAReplacedSecret(t *testing.T) {
	now := time.Now()
	mine, other := advanced(t, state{}, view{now: now}), advanced(t, state{}, view{now: now})
	merged := advanced(t, other, view{now: now, served: testIssuer().chainOf(mine, now)})
	assert.Equal(t, certset.Authorities{other.signer(), mine.signer()}, certset.ParseAuthorities(merged.CA.Cert, now))
	assert.Equal(t, merged, advanced(t, merged, view{now: now}), "another replica must not undo it")
}

// Three replicas take their rounds in any order, restart, and lose the Secret, through several CAs.
func TestEveryServedCertificateIsTrustedAtAllTimes(t *testing.T) {
	type replica struct {
		view
		before trust
	}
	for seed := range uint64(5) {
		random, is, now := rand.New(rand.NewPCG(seed, 0)), testIssuer(), time.Now()
		var secret state
		var registered trust
		var cas certset.Authorities
		replicas := make([]replica, 3)
		for turn := range 100 {
			now = now.Add(round.Interval)
			switch event := random.IntN(20); {
			case event == 0:
				secret = state{}
			case event <= 2:
				replicas[1+random.IntN(2)] = replica{}
			}
			for _, i := range random.Perm(len(replicas)) {
				r := &replicas[i]
				r.now, r.settled, r.before = now, slices.Concat(registered, r.before), registered
				secret = advanced(t, secret, r.view)
				r.remembered = secret
				if next := is.chainOf(secret, now); r.mayServe(next, registered) {
					r.served, cas = next, cas.With(next.ca)
				}
				if i == 0 {
					registered = registeredAs(secret, now)
				}
				for _, other := range replicas {
					if served := other.served; served.leaf != nil {
						require.True(t, served.validAt(now) && registered.covers(served.ca), "seed %d, round %d", seed, turn)
					}
				}
			}
		}
		assert.GreaterOrEqual(t, len(cas), 3)
	}
}

func TestABundleSettlesByTimeAndNotByRounds(t *testing.T) {
	var h history
	start, old := time.Now(), trust{nil}
	assert.Len(t, h.add(old, start), 1)
	for i := range 10 {
		assert.Len(t, h.add(nil, start.Add(time.Duration(i+1)*100*time.Millisecond)), 1, "an API server may still have the old one")
	}
	assert.Empty(t, h.add(nil, start.Add(round.Interval)))
}
