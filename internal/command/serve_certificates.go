package command

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/usher/usher/internal/install/certset"
	"github.com/usher/usher/internal/serve/server"
	"github.com/usher/usher/tlsutil"
)

// certificateSource is where a server's certificate comes from.
type certificateSource struct {
	current func() *tls.Certificate
	// maintain keeps the certificate up to date until ctx ends.
	maintain func(ctx context.Context)
	// caFile, if set, verifies the certificate. A temporary one goes with the server.
	caFile    string
	temporary bool
}

func (c certificateSource) remove() {
	if c.temporary {
		_ = os.Remove(c.caFile)
	}
}

func (s *serving) certificateSource() (certificateSource, error) {
	switch {
	case s.flags.certDir != "":
		return s.certificateFromFolder(s.flags.certDir)
	case s.flags.manage:
		return certificateSource{current: func() *tls.Certificate { return s.manager.Certs.Certificate() }, maintain: func(context.Context) {}}, nil
	}
	return s.certificateInMemory()
}

func (s *serving) certificateFromFolder(dir string) (certificateSource, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return certificateSource{}, err
	}
	made, err := certset.Fill(dir, s.Name, certset.ServiceHosts(s.Name, s.Namespace), time.Now())
	if err != nil {
		return certificateSource{}, fmt.Errorf("make certificates in %s: %w", dir, err)
	}
	if made {
		s.log.Info("made a CA and a certificate", "dir", dir)
	}
	reloader, err := tlsutil.NewReloader(filepath.Join(dir, certset.Cert), filepath.Join(dir, certset.Key))
	if err != nil {
		return certificateSource{}, badInput(err)
	}
	reloads := server.NewWatcher("certificate", s.log, s.metrics)
	source := certificateSource{
		current: func() *tls.Certificate {
			certificate, _ := reloader.GetCertificate(nil)
			return certificate
		},
		maintain: func(ctx context.Context) { reloads.Run(ctx, reloader.Reload) },
	}
	if expiry := source.current().Leaf.NotAfter; time.Now().After(expiry) {
		s.log.Warn("the certificate has expired, and callers will refuse it", "dir", dir, "expired", expiry)
	}
	if _, err := os.Stat(filepath.Join(dir, certset.CACert)); err == nil {
		source.caFile = filepath.Join(dir, certset.CACert)
	}
	return source, nil
}

// certificateInMemory writes out no key, only the CA's certificate, for curl.
func (s *serving) certificateInMemory() (certificateSource, error) {
	set, err := certset.Set{}.Renew(s.Name, certset.LocalHosts(), time.Now())
	if err != nil {
		return certificateSource{}, err
	}
	pair, err := tls.X509KeyPair(set.Serving.Cert, set.Serving.Key)
	if err != nil {
		return certificateSource{}, err
	}
	file, err := os.CreateTemp("", s.Name+"-ca-*.crt")
	if err != nil {
		return certificateSource{}, fmt.Errorf("%w; give --cert-dir a folder for certificates", err)
	}
	defer file.Close()
	_, err = file.Write(set.CA.Cert)
	return certificateSource{
		current: func() *tls.Certificate { return &pair }, maintain: func(context.Context) {},
		caFile: file.Name(), temporary: true,
	}, err
}
