package tlsutil

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"
)

// A Pair is a certificate and its private key, both in PEM.
//
// Cert may hold several certificates: a chain, or a bundle of authorities while
// one replaces another. The pair's own is the one that Key belongs to.
type Pair struct {
	Cert, Key []byte
}

// Certificate returns the certificate in p.Cert that p.Key belongs to.
func (p Pair) Certificate() (*x509.Certificate, error) {
	cert, _, err := p.parse()
	return cert, err
}

// Verify reports why a client that trusts the authorities in bundle would not
// accept p, at the time now, from every one of hosts. It is nil if it would.
func (p Pair) Verify(bundle []byte, hosts []string, now time.Time) error {
	// Unlike parse, this insists that the certificate is first, as TLS does.
	served, err := tls.X509KeyPair(p.Cert, p.Key)
	if err != nil {
		return err
	}
	roots, chain := x509.NewCertPool(), x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return errors.New("the CA bundle holds no PEM certificate")
	}
	chain.AppendCertsFromPEM(p.Cert)
	if _, err := served.Leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: chain, CurrentTime: now}); err != nil {
		return err
	}
	for _, host := range hosts {
		if err := served.Leaf.VerifyHostname(host); err != nil {
			return err
		}
	}
	return nil
}

// NeedsRenewal reports whether p is unreadable, has expired, or has less than a
// third of its lifetime left.
func (p Pair) NeedsRenewal(now time.Time) bool {
	cert, err := p.Certificate()
	if err != nil {
		return true
	}
	lifetime := cert.NotAfter.Sub(cert.NotBefore)
	// Counting the backdated time would make a short-lived certificate due at once.
	if lifetime >= clockSkew {
		lifetime -= clockSkew
	}
	return cert.NotAfter.Sub(now) <= lifetime/3
}

func (p Pair) parse() (*x509.Certificate, crypto.PrivateKey, error) {
	failure := errors.New("found no PEM certificate")
	for block, rest := pem.Decode(p.Cert); block != nil; block, rest = pem.Decode(rest) {
		pair, err := tls.X509KeyPair(pem.EncodeToMemory(block), p.Key)
		if err == nil {
			return pair.Leaf, pair.PrivateKey, nil
		}
		failure = err
	}
	return nil, nil, failure
}
