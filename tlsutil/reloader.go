package tlsutil

import (
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// A Reloader serves a certificate from two files that may be replaced while the
// server runs. Give its GetCertificate to a [tls.Config], and call Reload every
// few seconds. It is safe for concurrent use.
type Reloader struct {
	certFile, keyFile string

	reloading sync.Mutex // keeps a slow reload from undoing a later one
	current   atomic.Pointer[tls.Certificate]
}

// NewReloader loads a PEM certificate and its key. It fails unless they make a
// pair now, so a Reloader always has a certificate to serve.
func NewReloader(certFile, keyFile string) (*Reloader, error) {
	r := &Reloader{certFile: certFile, keyFile: keyFile}
	if _, err := r.Reload(); err != nil {
		return nil, err
	}
	return r, nil
}

// Reload reads the files again and reports whether the certificate changed. It
// compares content, not timestamps, so it follows swapped symbolic links. After
// an error, as when only one file has been replaced yet, the last good pair
// stays in use.
func (r *Reloader) Reload() (changed bool, err error) {
	r.reloading.Lock()
	defer r.reloading.Unlock()

	next, err := tls.LoadX509KeyPair(r.certFile, r.keyFile)
	if err != nil {
		return false, fmt.Errorf("load %s and %s: %w", r.certFile, r.keyFile, err)
	}
	last := r.current.Swap(&next)
	return last == nil || !slices.EqualFunc(last.Certificate, next.Certificate, slices.Equal), nil
}

// GetCertificate returns the last good pair, with its Leaf set. It ignores its
// argument and never fails.
func (r *Reloader) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return r.current.Load(), nil
}
