//go:build e2e

package e2e

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const apiServerPort = "16443"

// Cluster is a running control plane. Its Kubectl is an administrator's.
type Cluster struct {
	Kubectl
	dir     string
	network *network
	token   string
	client  *http.Client
	serial  atomic.Int32

	apiServerFlags               []string
	etcd, apiServer, controllers *Process
}

// Start starts a control plane for one test alone. Prefer [Shared].
func Start(t testing.TB, apiServerFlags ...string) *Cluster {
	t.Helper()
	dir, err := os.MkdirTemp("", "e2e-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c := start(t, dir, apiServerFlags...)
	t.Cleanup(c.stop)
	return c
}

func start(t testing.TB, dir string, apiServerFlags ...string) *Cluster {
	t.Helper()
	for _, tool := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		_, err := exec.LookPath(tool)
		require.NoError(t, err, "run `make e2e`, which installs what is missing")
	}
	c := &Cluster{dir: dir, network: newNetwork(t, filepath.Join(dir, "egress")), token: rand.Text(), apiServerFlags: apiServerFlags}
	c.Kubectl = Kubectl{env: []string{"PATH=" + os.Getenv("PATH"), "KUBECONFIG=" + c.Kubeconfig(), "KUBECACHEDIR=" + c.path("cache")}}
	c.writeConfiguration(t)

	c.startEtcd(t)
	c.StartAPIServer(t)
	c.controllers = spawn(t, c.path("controllers.log"), nil, "kube-controller-manager",
		"--kubeconfig", c.Kubeconfig(), "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=200", "--kube-api-burst=400", "--use-service-account-credentials",
		"--service-account-private-key-file", c.path("sa.key"), "--root-ca-file", c.caFile(),
		"--flex-volume-plugin-dir", c.path("flex"))
	c.controllers.await(t, "the controllers", func() bool { return c.Exists("/api/v1/namespaces/default/serviceaccounts/default") })
	return c
}

func (c *Cluster) startEtcd(t testing.TB) {
	t.Helper()
	peer := "http://" + c.network.controlPlaneHost() + ":12380"
	c.etcd = spawn(t, c.path("etcd.log"), nil, "etcd", "--data-dir", c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", c.etcdURL(), "--advertise-client-urls", c.etcdURL(),
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
}

// Backup copies etcd's data. Restore stops the API server and etcd, and starts them again with that copy.
func (c *Cluster) Backup(t testing.TB) (restore func()) {
	t.Helper()
	c.etcd.Signal(syscall.SIGSTOP)
	require.NoError(t, os.CopyFS(c.path("backup"), os.DirFS(c.path("etcd"))))
	c.etcd.Signal(syscall.SIGCONT)
	return func() {
		c.KillAPIServer()
		c.etcd.Kill()
		require.NoError(t, os.RemoveAll(c.path("etcd")))
		require.NoError(t, os.Rename(c.path("backup"), c.path("etcd")))
		c.startEtcd(t)
		c.StartAPIServer(t)
	}
}

// Kubeconfig returns the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.path("kubeconfig") }

// KubeconfigAs returns the path of a kubeconfig that impersonates a user.
func (c *Cluster) KubeconfigAs(t testing.TB, user string) string {
	t.Helper()
	admin, err := os.ReadFile(c.Kubeconfig())
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, bytes.Replace(admin, []byte("user: {token"), fmt.Appendf(nil, "user: {as: %q, token", user), 1), 0o600))
	return path
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }
func (c *Cluster) caFile() string          { return c.path("certs/apiserver.crt") }
func (c *Cluster) etcdURL() string         { return "http://" + c.network.controlPlaneHost() + ":12379" }
func (c *Cluster) url() string {
	return "https://" + c.network.controlPlaneHost() + ":" + apiServerPort
}

func (c *Cluster) writeConfiguration(t testing.TB) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"sa.key":      string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})),
		"tokens.csv":  c.token + ",admin,admin,system:masters\n",
		"audit.yaml":  auditPolicy,
		"egress.yaml": c.network.egressConfig(),
		"kubeconfig": fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: local
clusters: [{name: local, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: local, context: {cluster: local, user: admin}}]
`, c.url(), c.caFile(), c.token),
	} {
		require.NoError(t, os.WriteFile(c.path(name), []byte(text), 0o600))
	}
}

// StartAPIServer starts the API server, after [Cluster.KillAPIServer], and waits until it is ready.
func (c *Cluster) StartAPIServer(t testing.TB) {
	t.Helper()
	host := c.network.controlPlaneHost()
	args := []string{
		"--etcd-servers", c.etcdURL(), "--cert-dir", c.path("certs"),
		"--bind-address", host, "--advertise-address", host, "--secure-port", apiServerPort,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range", c.network.serviceRange(),
		"--token-auth-file", c.path("tokens.csv"), "--authorization-mode=RBAC", "--allow-privileged",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file", c.path("sa.key"), "--service-account-signing-key-file", c.path("sa.key"),
		"--audit-policy-file", c.path("audit.yaml"), "--audit-log-path", c.path("audit.log"), "--audit-log-maxsize=10000",
	}
	if c.network.servicePort != "443" {
		args = append(args, "--egress-selector-config-file", c.path("egress.yaml"))
	}
	c.apiServer = spawn(t, c.path("apiserver.log"), nil, "kube-apiserver", append(args, c.apiServerFlags...)...)
	c.apiServer.await(t, "the API server", func() bool { return c.connect() && c.Exists("/readyz") })
}

// KillAPIServer ends the API server. What it stored stays in etcd.
func (c *Cluster) KillAPIServer() { c.apiServer.Kill() }

func (c *Cluster) stop() {
	c.controllers.Kill()
	c.apiServer.Kill()
	c.etcd.Kill()
	c.network.close()
}
