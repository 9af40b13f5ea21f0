// Package tlsutil makes a private certificate authority and serving
// certificates, tells when they are due for renewal, and serves them from files
// that change while the server runs. It knows nothing of Kubernetes.
//
// Keys are ECDSA P-256. The current time is always a parameter, so that a test
// of expiry need not wait.
package tlsutil

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

// clockSkew is how long before its making a certificate is already valid, for
// clients whose clock is behind.
const clockSkew = time.Hour

// NewCA makes a self-signed certificate authority that expires lifetime after
// now. It can sign serving certificates, but no further authorities.
func NewCA(name string, now time.Time, lifetime time.Duration) (Pair, error) {
	if lifetime <= 0 {
		return Pair{}, fmt.Errorf("the CA's lifetime is %s; it must be positive", lifetime)
	}
	return sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}, nil, nil)
}

// Issue has ca sign a new serving certificate for hosts, which are DNS names
// and IP addresses. It expires lifetime after now, or with ca if that is sooner.
func Issue(ca Pair, hosts []string, now time.Time, lifetime time.Duration) (Pair, error) {
	issuer, key, err := ca.parse()
	switch {
	case err != nil:
		return Pair{}, fmt.Errorf("CA: %w", err)
	case !issuer.IsCA:
		return Pair{}, errors.New("the signing certificate is not a CA")
	case !now.Before(issuer.NotAfter):
		return Pair{}, fmt.Errorf("the CA expired at %s", issuer.NotAfter.Format(time.RFC3339))
	case len(hosts) == 0:
		return Pair{}, errors.New("a serving certificate needs at least one host")
	case lifetime <= 0:
		return Pair{}, fmt.Errorf("the certificate's lifetime is %s; it must be positive", lifetime)
	}

	template := &x509.Certificate{
		// Clients ignore the common name, and a host may exceed its 64 bytes.
		Subject:               pkix.Name{CommonName: "serving certificate"},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(min(lifetime, issuer.NotAfter.Sub(now))),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, issuer, key)
}

// sign makes a key and its certificate. With no issuer, the new key signs.
func sign(template, issuer *x509.Certificate, issuerKey crypto.PrivateKey) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if issuer == nil {
		issuer, issuerKey = template, key
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	if err != nil {
		return Pair{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, nil
}
