// Package e2e runs tests against a real Kubernetes control plane: etcd,
// kube-apiserver and kube-controller-manager, taken from PATH and bound to
// loopback. It needs Linux and the build tag e2e:
//
//	PATH=$(hack/tools.sh etcd kube-apiserver kube-controller-manager kubectl) \
//		go test -tags e2e ./internal/e2e/...
//
// A test package shares one control plane and installs what each test needs:
//
//	func TestMain(m *testing.M) { e2e.Main(m) }
//
//	func TestSidecarIsInjected(t *testing.T) {
//		cluster := e2e.Shared(t)
//		cluster.Install(t, e2e.Options{}) // deploy/, until the test ends
//		kubectl := cluster.NewNamespace(t, "usher=enabled")
//		kubectl.Apply(t, pod)
//		refused := kubectl.As("dev").Stdin(other).Try(t, "create", "-f", "-")
//		assert.Contains(t, refused.Stderr, "resource-bounds")
//	}
//
// No kubelet runs, so Pods stay Pending. An [Install] does the kubelet's part
// for the webhook's own Deployment: it projects the volumes, gets the
// ServiceAccount's token and runs the binary with the container's arguments.
//
// Each control plane has a /24 of 127.0.0.0/8 to itself, for its Services, its
// own components and its replicas, so that several can run at once.
package e2e
