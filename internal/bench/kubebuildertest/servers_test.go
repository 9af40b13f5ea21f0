//go:build e2e

package kubebuildertest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/tlsutil"
)

// servers starts webhook servers, each for a namespace of its own. They share a certificate and a loopback address.
type servers struct {
	cluster       *e2e.Cluster
	config        *rest.Config
	host, certDir string
	ca            []byte
	port          int
	running       sync.WaitGroup
}

func newServers(t *testing.T, cluster *e2e.Cluster, config *rest.Config) *servers {
	s := &servers{cluster: cluster, config: config, host: fmt.Sprintf("127.0.%d.%d", 1+rand.IntN(250), 1+rand.IntN(250)), certDir: t.TempDir(), port: 19443}
	t.Cleanup(s.running.Wait)
	ca, err := tlsutil.NewCA("test", time.Now(), time.Hour)
	require.NoError(t, err)
	pair, err := tlsutil.Issue(ca, []string{s.host}, time.Now(), time.Hour)
	require.NoError(t, err)
	s.ca = ca.Cert
	require.NoError(t, os.WriteFile(filepath.Join(s.certDir, "tls.crt"), pair.Cert, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(s.certDir, "tls.key"), pair.Key, 0o600))
	return s
}

func (s *servers) address() string { return net.JoinHostPort(s.host, strconv.Itoa(s.port)) }

// manager returns the namespace of a manager that is called at the paths which kubebuilder's markers generate.
func (s *servers) manager(t *testing.T, setUp func(manager.Manager)) string {
	s.port++
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: "apps.example.com", Version: "v1"}, &Widget{})
	mgr, err := manager.New(s.config, manager.Options{
		Scheme: scheme, Metrics: metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Host: s.host, Port: s.port, CertDir: s.certDir}),
	})
	require.NoError(t, err)
	setUp(mgr)
	s.running.Go(func() { assert.NoError(t, mgr.Start(t.Context())) })
	return s.register(t, "-apps-example-com-v1-widget")
}

// serve returns the namespace of the command serve.
func (s *servers) serve(t *testing.T, mux *admission.Mux) string {
	s.port++
	args := []string{"serve", "--listen", s.address(), "--ops-listen=127.0.0.1:0", "--cert-dir", s.certDir}
	s.running.Go(func() {
		assert.Zero(t, cli.Run(t.Context(), mux, args, cli.Name("widgets"), cli.Streams(nil, io.Discard, io.Discard)))
	})
	return s.register(t, "")
}

// register has the entries fail open, so that a failed call does not pass for a denial.
func (s *servers) register(t *testing.T, suffix string) string {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.ca)
	e2e.Await(t, s.address(), func() bool {
		connection, err := tls.Dial("tcp", s.address(), &tls.Config{RootCAs: roots})
		return err == nil && connection.Close() == nil
	})
	namespace := s.cluster.NewNamespace(t).Namespace
	for kind, path := range map[string]string{"Mutating": "mutate", "Validating": "validate"} {
		s.cluster.Apply(t, fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: %sWebhookConfiguration
metadata: {name: %s}
webhooks:
  - name: widget.example.com
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}
    clientConfig: {url: "https://%s/%s", caBundle: %s}
    rules: [{operations: [CREATE, UPDATE, DELETE], apiGroups: [apps.example.com], apiVersions: [v1], resources: [widgets]}]
    failurePolicy: Ignore
    sideEffects: None
    admissionReviewVersions: [v1]
`, kind, namespace, s.address(), path+suffix, base64.StdEncoding.EncodeToString(s.ca)))
	}
	return namespace
}
