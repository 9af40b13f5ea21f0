package certs

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/usher/usher/internal/cluster/manage/round"
	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/tlsutil"
)

// MinLifetime leaves, in the third of a lifetime that remains at renewal, the
// four rounds that a change of CA takes and one to spare.
const MinLifetime = 3 * 5 * round.Interval

// Lifetimes are those of new certificates. Each is replaced after two thirds of its own.
type Lifetimes struct {
	CA, Serving time.Duration
}

// state is what the Secret holds.
type state struct {
	certset.Set
	// keepOldCAsUntil is when the last certificate of an earlier CA expires.
	// Until then a replica that is cut off from the API server may serve it.
	keepOldCAsUntil time.Time
	// rotate is an operator's request for a new CA.
	rotate bool
}

// signer returns the CA whose key the state has, or nil.
func (s state) signer() *x509.Certificate {
	if ca, err := s.CA.Certificate(); err == nil && ca.IsCA {
		return ca
	}
	return nil
}

func (s *state) keepOldCAs(until time.Time) {
	if until.After(s.keepOldCAsUntil) {
		s.keepOldCAsUntil = until
	}
}

// chain is a serving certificate and its CA.
type chain struct {
	leaf, ca *x509.Certificate
}

func (c chain) validAt(now time.Time) bool {
	return c.leaf != nil && now.Before(c.leaf.NotAfter) && now.Before(c.ca.NotAfter)
}

// view is what a replica knows besides the Secret.
type view struct {
	now time.Time
	// remembered is the last sound state that it saw.
	remembered state
	served     chain
	// settled is all that has been registered for the last two seconds. Every
	// API server has had time to learn of a CA that it covers.
	settled trust
}

// issuer decides what the Secret should hold.
type issuer struct {
	name      string
	hosts     []string
	lifetimes Lifetimes
}

// advance takes the Secret as far as is safe now. A change of CA takes three
// calls: add the new CA to the bundle; once that is registered, have it sign the
// serving certificate; once the old one's certificates have expired, drop it.
func (is issuer) advance(s state, v view) (state, error) {
	if s.signer() == nil && v.remembered.signer() != nil {
		s = v.remembered
	}
	if err := is.renewCA(&s, v); err != nil {
		return s, err
	}
	if err := is.renewServing(&s, v); err != nil {
		return s, err
	}

	cas := certset.ParseAuthorities(s.CA.Cert, v.now)
	if signer := s.signer(); is.chainOf(s, v.now).ca.Equal(signer) && !v.now.Before(s.keepOldCAsUntil) {
		cas, s.keepOldCAsUntil = certset.Authorities{signer}, time.Time{}
	}
	// Whoever replaced the Secret, each replica speaks up for the CA that it serves.
	if v.served.validAt(v.now) && !cas.Has(v.served.ca) {
		cas = cas.With(v.served.ca)
		s.keepOldCAs(v.served.leaf.NotAfter)
	}
	s.CA.Cert = cas.Encode()
	return s, nil
}

func (is issuer) renewCA(s *state, v view) error {
	lost := s.signer() == nil
	if !lost && !s.rotate && !s.CA.NeedsRenewal(v.now) {
		return nil
	}
	old := certset.ParseAuthorities(s.CA.Cert, v.now)
	if lost {
		// Other replicas may still serve under whatever is registered.
		if old = old.With(slices.Concat(v.settled...)...); len(old) > 0 {
			s.keepOldCAs(v.now.Add(is.lifetimes.Serving))
		}
	}
	ca, err := tlsutil.NewCA(is.name+" CA", v.now, is.lifetimes.CA)
	if err != nil {
		return err
	}
	ca.Cert = append(ca.Cert, old.Encode()...)
	s.CA, s.rotate = ca, false
	return nil
}

func (is issuer) renewServing(s *state, v view) (err error) {
	switch current, signer := is.chainOf(*s, v.now), s.signer(); {
	case current.leaf == nil:
	case current.ca.Equal(signer):
		if !s.Serving.NeedsRenewal(v.now) {
			return nil
		}
	case v.settled.covers(signer):
		s.keepOldCAs(current.leaf.NotAfter)
	default:
		return nil
	}
	s.Serving, err = tlsutil.Issue(s.CA, is.hosts, v.now, is.lifetimes.Serving)
	return err
}

// chainOf is empty unless the API server, given the state's bundle, would accept its serving certificate.
func (is issuer) chainOf(s state, now time.Time) chain {
	leaf, err := s.Serving.Certificate()
	if err != nil || s.Serving.Verify(s.CA.Cert, is.hosts[:1], now) != nil {
		return chain{}
	}
	if ca := certset.ParseAuthorities(s.CA.Cert, now).IssuerOf(leaf); ca != nil {
		return chain{leaf, ca}
	}
	return chain{}
}

// mayServe reports whether a replica can change to next without failing a call that would have worked.
func (v view) mayServe(next chain, registered trust) bool {
	if next.ca.Equal(v.served.ca) || v.settled.covers(next.ca) {
		return true
	}
	working := v.served.validAt(v.now) && registered.covers(v.served.ca)
	return !working && registered.covers(next.ca)
}

// trust is the caBundle of each registered webhook entry.
type trust []certset.Authorities

// covers reports whether every entry trusts ca. With no entries there is no call that could fail.
func (t trust) covers(ca *x509.Certificate) bool {
	return !slices.ContainsFunc(t, func(cas certset.Authorities) bool { return !cas.Has(ca) })
}

// history is what rounds found registered, oldest first.
type history []struct {
	trust
	at time.Time
}

// add notes what is registered now, and returns all that has been since a round's interval ago.
func (h *history) add(registered trust, now time.Time) (settled trust) {
	*h = append(*h, history{{registered, now}}...)
	for len(*h) > 1 && now.Sub((*h)[1].at) >= round.ShortestInterval {
		*h = (*h)[1:]
	}
	for _, found := range *h {
		settled = append(settled, found.trust...)
	}
	return settled
}
