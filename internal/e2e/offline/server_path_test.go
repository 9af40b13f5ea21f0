//go:build e2e

package offline_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

func TestAServerWhoseURLHasAPathIsReadThereByAnyKubectl(t *testing.T) {
	cluster := e2e.Shared(t)
	kubectl := cluster.NewNamespace(t, "tier=behind-a-path")
	kubectl.Must(t, "run", "web", "--image=app:latest")

	// As with Rancher, the host's root is another cluster, which has no objects.
	const prefix = "/k8s/clusters/c-1"
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "example.com", r.TLS.ServerName)
		reply := `{"metadata":{},"items":[]}`
		if path, within := strings.CutPrefix(r.URL.RequestURI(), prefix); within {
			var err error
			reply, err = cluster.Request(http.MethodGet, path, "")
			assert.NoError(t, err)
		}
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(proxy.Close)
	ca := write(t, "ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
	kubeconfig := write(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: root, users: [{name: a, user: {token: a}}],
  contexts: [{name: root, context: {cluster: root, user: a}}, {name: below, context: {cluster: below, user: a}}],
  clusters: [{name: root, cluster: {server: %q, %[3]s}}, {name: below, cluster: {server: %[2]q, %s}}]}`,
		proxy.URL, proxy.URL+prefix+"/", "tls-server-name: example.com, certificate-authority: "+ca))
	policy := write(t, "policy.yaml", `{apiVersion: usher.internal/v1, kind: Policy, namespaceSelector: {matchLabels: {tier: behind-a-path}},
  rules: [{name: tags, requireImages: {denyTags: [latest]}}]}`)
	args := []string{"--policy", policy, "--kubeconfig", kubeconfig, "--context", "below", "-n", kubectl.Namespace}

	oldest := strings.TrimSpace(e2e.Command(t, e2e.Path(t, "hack/tools.sh"), "kubernetes=1.30.3"))
	for name, path := range map[string]string{"1.30": oldest, "usual": os.Getenv("PATH")} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PATH", path)
			assert.Equal(t, []string{"Pod web: deny tags, 1 Pods"}, audit(t, 1, args...).findings())
			checked := checkJSON(t, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}", append(args, "--cluster")...)
			assert.Empty(t, checked.Summary.AssumedNamespaces)
		})
	}
}
