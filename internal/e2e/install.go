//go:build e2e

package e2e

import (
	"cmp"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Options says what to install. The zero value is deploy/, as committed, with the usher binary.
// With Binary, Policy, Certs or ManifestArgs, the manifests are what that binary's `manifests` writes.
type Options struct {
	// Binary comes from [Build].
	Binary string
	// Policy is the path of a policy file or folder.
	Policy string
	// Certs is self, static or cert-manager.
	Certs string
	// ManifestArgs are more flags for `manifests`. Unless they say otherwise, the manifests hold the entries,
	// so that the API server calls a replica as soon as it is ready. An empty --register= gives the command's default.
	ManifestArgs []string
	// ServeArgs follow the container's own arguments.
	ServeArgs []string
}

// Install is a folder of manifests, and the processes that stand in for its Deployment's Pods.
type Install struct {
	// Dir holds the manifests.
	Dir string
	// Name, Namespace and ServiceAddress are known once the manifests are applied.
	Name, Namespace, ServiceAddress string

	cluster *Cluster
	options Options
	pod     corev1.PodSpec
	// apiPort is set by Intercept.
	apiPort string

	mu       sync.Mutex
	replicas []*Replica
}

// Install runs `certs --inject` on the manifests, applies them and runs one replica on the Service's
// cluster IP. It returns when the API server calls the webhooks, and uninstalls when the test ends.
// A cluster takes one install of a given name at a time.
func (c *Cluster) Install(t testing.TB, options Options) *Install {
	t.Helper()
	in := c.Prepare(t, options)
	in.InjectCertificates(t)
	in.Apply(t)
	in.launch(t, in.ServiceAddress, nil).AwaitReady(t)
	c.AwaitWebhooks(t)
	return in
}

// Prepare only writes the manifests, for a test that takes the other steps itself.
func (c *Cluster) Prepare(t testing.TB, options Options) *Install {
	t.Helper()
	in := c.newInstall(t, options)
	if options.Binary == "" && options.Policy == "" && options.Certs == "" && options.ManifestArgs == nil {
		require.NoError(t, os.CopyFS(in.Dir, os.DirFS(Path(t, "deploy"))))
	} else {
		in.WriteManifests(t, options.Policy)
	}
	return in
}

func (c *Cluster) newInstall(t testing.TB, options Options) *Install {
	t.Helper()
	// Not t.TempDir: it has the test's name in it, and kubectl splits a path at commas.
	dir, err := os.MkdirTemp(c.dir, "install-")
	require.NoError(t, err)
	in := &Install{Dir: filepath.Join(dir, "deploy"), cluster: c, options: options}
	if options.Binary == "" {
		in.options.Binary = Build(t, ".")
	}
	t.Cleanup(func() { in.remove(t) })
	return in
}

// WriteManifests writes the manifests for a policy, or for the binary's own if its path is empty.
func (in *Install) WriteManifests(t testing.TB, paths ...string) {
	t.Helper()
	args := []string{"manifests", "--out", in.Dir, "--certs", cmp.Or(in.options.Certs, "self"), "--register=manifests"}
	for _, path := range paths {
		if path != "" {
			args = append(args, "--policy", path)
		}
	}
	Command(t, in.options.Binary, append(args, in.options.ManifestArgs...)...)
}

// InjectCertificates runs `certs --inject` on the manifests.
func (in *Install) InjectCertificates(t testing.TB) {
	t.Helper()
	Command(t, in.options.Binary, "certs", "--inject", in.Dir)
}

// Apply runs kubectl apply on the manifests, or on those that the flags select, and returns what it warned of.
func (in *Install) Apply(t testing.TB, flags ...string) []string {
	t.Helper()
	result := in.cluster.Try(t, append([]string{"apply", "-o=json", "-f", in.Dir}, flags...)...)
	var applied struct {
		Items []struct {
			Kind     string            `json:"kind"`
			Metadata metav1.ObjectMeta `json:"metadata"`
			Spec     struct {
				ClusterIP string                 `json:"clusterIP"`
				Template  corev1.PodTemplateSpec `json:"template"`
			} `json:"spec"`
		} `json:"items"`
	}
	decode(t, result.must(t), &applied)
	for _, object := range applied.Items {
		switch object.Kind {
		case "Deployment":
			in.Name, in.Namespace, in.pod = object.Metadata.Name, object.Metadata.Namespace, object.Spec.Template.Spec
		case "Service":
			in.ServiceAddress = net.JoinHostPort(object.Spec.ClusterIP, in.cluster.network.servicePort)
		}
	}
	return result.Warnings()
}

// Replicas returns the replicas that are running, oldest first.
func (in *Install) Replicas() []*Replica {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(in.replicas), (*Replica).Exited)
}

// remove deletes all that would affect a later install. The namespace stays: deleting it is slow.
func (in *Install) remove(t testing.TB) {
	t.Helper()
	for _, replica := range in.replicas {
		replica.Kill()
		if t.Failed() {
			t.Logf("end of the log of %s:\n%s", replica.Name, replica.logTail())
		}
	}
	if in.Name == "" {
		return
	}
	for _, path := range []string{
		"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/" + in.Name,
		"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/" + in.Name,
		"/apis/coordination.k8s.io/v1/namespaces/" + in.Namespace + "/leases",
		"/api/v1/namespaces/" + in.Namespace + "/secrets",
	} {
		_, _ = in.cluster.Request(http.MethodDelete, path, "")
	}
	in.cluster.AwaitWebhooks(t)
}
