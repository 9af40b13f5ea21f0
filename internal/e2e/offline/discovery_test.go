//go:build e2e

package offline_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/target"
)

// discover returns the resources of every version that the API server serves.
func discover(t *testing.T, cluster *e2e.Cluster) []metav1.APIResourceList {
	t.Helper()
	get := func(path string, into any) {
		reply, err := cluster.Request(http.MethodGet, path, "")
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(reply), into))
	}
	var groups metav1.APIGroupList
	get("/apis", &groups)
	paths := []string{"/api/v1"}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			paths = append(paths, "/apis/"+version.GroupVersion)
		}
	}
	lists := make([]metav1.APIResourceList, len(paths))
	for i, path := range paths {
		get(path, &lists[i])
	}
	return lists
}

func TestTheBuiltInKindsAreThoseOfTheAPIServer(t *testing.T) {
	// Kinds that gained a status after the oldest API server that these tests run on.
	laterStatus := map[string]bool{"CSINode": true, "DeviceTaintRule": true}
	subresources := []string{
		"status", "scale", "resize", "ephemeralcontainers", "eviction", "binding", "exec", "attach", "portforward",
		"proxy", "token", "finalize", "approval",
	}
	seen := map[string]bool{}
	for _, list := range discover(t, e2e.Start(t, "--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true")) {
		served := map[string]bool{}
		for _, resource := range list.APIResources {
			served[resource.Name] = true
		}
		for _, resource := range list.APIResources {
			if _, sub, found := strings.Cut(resource.Name, "/"); found {
				assert.Contains(t, append(subresources, "log"), sub) // admission never sees a read
				continue
			}
			seen[resource.Kind] = true
			got, err := target.Parse(list.GroupVersion + "/" + resource.Kind)
			require.NoError(t, err)
			assert.True(t, got.Builtin(), got)
			assert.Empty(t, got.Doubt(), got)
			assert.False(t, got.Removed(), got)
			assert.Equal(t, resource.Name, got.Resource, got)
			assert.Equal(t, !resource.Namespaced, got.ClusterScoped(), got)
			for _, sub := range subresources {
				if has := served[resource.Name+"/"+sub]; has || sub != "status" || !laterStatus[got.Kind] {
					assert.Equal(t, has, got.HasSubresource(sub), "%s/%s", got, sub)
				}
			}
		}
	}
	for _, kind := range []string{"Pod", "ClusterTrustBundle", "DeviceTaintRule", "PodCertificateRequest", "LeaseCandidate"} {
		assert.True(t, seen[kind], "%s is served", kind)
	}
}

func TestAKindWithNoVersionMeansOneThatIsServed(t *testing.T) {
	served, meant := map[string]bool{}, map[string]bool{}
	for _, list := range discover(t, e2e.Shared(t)) {
		for _, resource := range list.APIResources {
			if of := target.Of(list.GroupVersion, resource.Kind); of.Builtin() && !strings.Contains(resource.Name, "/") {
				got, err := target.Parse(strings.TrimPrefix(of.Group+"/"+of.Kind, "/"))
				require.NoError(t, err)
				served[of.String()], meant[got.String()] = true, got.Version != target.AnyVersion
			}
		}
	}
	require.True(t, meant["apps/v1/Deployment"])
	for name, hasVersion := range meant {
		assert.True(t, !hasVersion || served[name], name)
	}
}
