package command

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"time"

	"github.com/usher/usher/internal/cluster/cache"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage/certs"
	"github.com/usher/usher/internal/install/manifest"
)

type serveFlags struct {
	policy            *policyPaths
	listen, opsListen string
	certDir, clientCA string
	shutdownDelay     time.Duration
	logLevel          slog.Level
	logFormat         string
	audit             time.Duration
	cacheLimit        byteSize

	name              string
	manage            bool
	sharedNamespace   bool
	serviceAccountDir string
	lifetimes         certs.Lifetimes
}

func defineServeFlags(p Program, flags *flag.FlagSet) *serveFlags {
	const day = 24 * time.Hour
	f := &serveFlags{policy: p.policyFlag(flags), cacheLimit: cache.DefaultLimit}
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8443", "serve reviews over HTTPS on `ADDR`")
	flags.StringVar(&f.opsListen, "ops-listen", "127.0.0.1:8080", "serve probes and metrics over plain HTTP on `ADDR`")
	flags.StringVar(&f.certDir, "cert-dir", "", "read tls.crt, tls.key and ca.crt from `DIR`, and make them if it is missing or empty")
	flags.StringVar(&f.clientCA, "client-ca", "", "require a client certificate that a CA in this PEM `FILE` signed")
	flags.DurationVar(&f.shutdownDelay, "shutdown-delay", 0, "after SIGTERM, be unready but go on serving for this `DURATION`")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "log from this `LEVEL` up: debug (every review), info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "text", "the log's `FORMAT`: text or json")
	flags.Var(&f.cacheLimit, "cache-limit", "hold at most this `SIZE` of other objects for look-ups")
	flags.StringVar(&f.name, "name", p.Name, "with --manage, the `NAME` of the install's objects, as given to manifests")
	flags.BoolVar(&f.manage, "manage", false, "in a Pod, keep the webhook configurations up to date, and the certificates unless --cert-dir has them")
	flags.BoolVar(&f.sharedNamespace, "shared-namespace", false, "with --manage, the namespace outlives the install, so the ClusterRole owns what the server makes")
	flags.StringVar(&f.serviceAccountDir, "service-account-dir", kubeapi.ServiceAccountDir, "for --manage and look-ups, read token, ca.crt and namespace from `DIR`")
	flags.DurationVar(&f.lifetimes.Serving, "cert-lifetime", 90*day, "with --manage, a new serving certificate lasts this `DURATION`")
	flags.DurationVar(&f.lifetimes.CA, "ca-lifetime", 3650*day, "with --manage, a new CA lasts this `DURATION`")
	auditFlag(flags, &f.audit, "with --manage, the holder of the Lease audits the cluster after each `INTERVAL`")
	return f
}

func (f *serveFlags) check(flags *flag.FlagSet) (err error) {
	flags.Visit(func(given *flag.Flag) {
		switch {
		case !f.manage && slices.Contains([]string{"audit", "name", "shared-namespace", "cert-lifetime", "ca-lifetime"}, given.Name):
			err = fmt.Errorf("--%s has no effect without --manage", given.Name)
		case given.Name == "name":
			err = cmp.Or(manifest.CheckName(f.name), err)
		case given.Name == "listen" || given.Name == "ops-listen":
			if _, _, bad := net.SplitHostPort(given.Value.String()); bad != nil {
				err = fmt.Errorf("--%s is %q; write HOST:PORT, or :PORT for every interface", given.Name, given.Value)
			}
		}
	})
	switch {
	case f.logFormat != "text" && f.logFormat != "json":
		return fmt.Errorf("--log-format is %q; use text or json", f.logFormat)
	case f.shutdownDelay < 0:
		return errors.New("--shutdown-delay cannot be negative")
	case f.lifetimes.Serving < certs.MinLifetime:
		return fmt.Errorf("--cert-lifetime must be at least %s, to leave time for renewal", certs.MinLifetime)
	case f.lifetimes.CA < f.lifetimes.Serving:
		return fmt.Errorf("--ca-lifetime must be at least --cert-lifetime, which is %s", f.lifetimes.Serving)
	}
	return err
}

func (f *serveFlags) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.logLevel}
	if f.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// clientCAs is nil when callers need no certificate.
func (f *serveFlags) clientCAs() (*x509.CertPool, error) {
	if f.clientCA == "" {
		return nil, nil
	}
	bundle, err := os.ReadFile(f.clientCA)
	if err != nil {
		return nil, fmt.Errorf("--client-ca: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bytes.TrimPrefix(bundle, []byte("\uFEFF"))) {
		return nil, fmt.Errorf("--client-ca: %s holds no PEM certificate", f.clientCA)
	}
	return pool, nil
}
