package cluster

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"
)

// authorities is a parsed CA bundle.
type authorities []*x509.Certificate

// parseAuthorities leaves out whatever in bundle is not an unexpired CA.
func parseAuthorities(bundle []byte, now time.Time) authorities {
	var cas authorities
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil && ca.IsCA && now.Before(ca.NotAfter) {
			cas = cas.with(ca)
		}
	}
	return cas
}

func (cas authorities) has(ca *x509.Certificate) bool { return slices.ContainsFunc(cas, ca.Equal) }

func (cas authorities) with(more ...*x509.Certificate) authorities {
	for _, ca := range more {
		if !cas.has(ca) {
			cas = append(slices.Clip(cas), ca)
		}
	}
	return cas
}

// issuerOf returns the CA that signed cert, or nil.
func (cas authorities) issuerOf(cert *x509.Certificate) *x509.Certificate {
	for _, ca := range cas {
		if cert.CheckSignatureFrom(ca) == nil {
			return ca
		}
	}
	return nil
}

func (cas authorities) encode() []byte {
	var bundle []byte
	for _, ca := range cas {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})...)
	}
	return bundle
}

// trust is the caBundle of each registered webhook entry.
type trust []authorities

// covers reports whether every entry trusts ca. With no entries there is no call that could fail.
func (t trust) covers(ca *x509.Certificate) bool {
	return !slices.ContainsFunc(t, func(cas authorities) bool { return !cas.has(ca) })
}
