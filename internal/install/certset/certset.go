// Package certset keeps a CA and a serving certificate together, under the four
// names that they have in a certificate folder and in the TLS Secret.
package certset

import (
	"errors"
	"fmt"
	"time"

	"github.com/usher/usher/tlsutil"
)

// The names of the files in a folder, and of the keys in a Secret.
const (
	CACert = "ca.crt"
	CAKey  = "ca.key"
	Cert   = "tls.crt"
	Key    = "tls.key"
)

// The lifetimes of certificates that nothing renews unaided.
const (
	caLifetime      = 10 * year
	servingLifetime = year
	year            = 365 * 24 * time.Hour
)

// NearItsEnd is the time left with which a certificate is renewed, however short its lifetime.
const NearItsEnd = 14 * 24 * time.Hour

// A Set is a serving certificate and the CA that signs it. CA.Cert is the
// bundle that clients trust.
type Set struct {
	CA, Serving tlsutil.Pair
}

// FromData reads a Set from a Secret's data. Absent parts stay empty.
func FromData(data map[string][]byte) Set {
	return Set{
		CA:      tlsutil.Pair{Cert: data[CACert], Key: data[CAKey]},
		Serving: tlsutil.Pair{Cert: data[Cert], Key: data[Key]},
	}
}

// Data returns the Set as a Secret's data.
func (s Set) Data() map[string][]byte {
	return map[string][]byte{CACert: s.CA.Cert, CAKey: s.CA.Key, Cert: s.Serving.Cert, Key: s.Serving.Key}
}

// IsEmpty reports whether the Set has none of its four parts.
func (s Set) IsEmpty() bool {
	return len(s.CA.Cert)+len(s.CA.Key)+len(s.Serving.Cert)+len(s.Serving.Key) == 0
}

// LocalHosts returns the names under which a server is reached from its own machine.
func LocalHosts() []string {
	return []string{"localhost", "127.0.0.1", "::1"}
}

// ServiceHosts returns the names of a Service. The API server asks for the first.
func ServiceHosts(name, namespace string) []string {
	short := name + "." + namespace
	return []string{short + ".svc", short + ".svc.cluster.local", short, name}
}

// Renew returns a Set that is good for hosts, keeping every part of s that still
// is. From the zero Set it makes everything, with a CA named after name.
//
// It refuses to replace a CA that it cannot sign with: those certificates are
// damaged or somebody else's, and clients may trust them.
func (s Set) Renew(name string, hosts []string, now time.Time) (Set, error) {
	if _, err := s.CA.Certificate(); err != nil && !s.IsEmpty() {
		unfit := s.Serving.Verify(s.CA.Cert, hosts, now)
		if unfit == nil && len(s.CA.Key) == 0 {
			return s, nil
		}
		return Set{}, errors.Join(unfit, fmt.Errorf("cannot sign with %s and %s: %w", CACert, CAKey, err))
	}

	if s.CA.NeedsRenewal(now) {
		ca, err := tlsutil.NewCA(name+" CA", now, caLifetime)
		if err != nil {
			return Set{}, err
		}
		// The old CA stays trusted and its certificate in use, so that clients
		// learn of the new CA before any server depends on it.
		ca.Cert = append(ca.Cert, ParseAuthorities(s.CA.Cert, now).Encode()...)
		s.CA = ca
	}
	if s.Serving.NeedsRenewal(now) || s.Serving.Verify(s.CA.Cert, hosts, now) != nil || s.Serving.Verify(s.CA.Cert, hosts, now.Add(NearItsEnd)) != nil {
		serving, err := tlsutil.Issue(s.CA, hosts, now, servingLifetime)
		if err != nil {
			return Set{}, err
		}
		s.Serving = serving
	}
	return s, nil
}
