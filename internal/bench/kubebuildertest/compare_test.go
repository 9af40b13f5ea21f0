//go:build e2e

package kubebuildertest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/usher/usher/internal/e2e"
)

// spec is as a person writes one: with fields left out, in other spellings, or unknown to the type.
func spec(random *rand.Rand) string {
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	join := func(texts ...string) string { return strings.Join(strings.Fields(strings.Join(texts, " ")), ",") }
	port := func(name string) string {
		return pick("", "{"+join(`"name":"`+name+`"`, pick(`"number":80`, `"number":443`, `"number":8080`, `"number":9999`, `"number":53`, ""), pick("", `"protocol":"UDP"`))+"}")
	}
	return "{" + join(
		pick("", "", `"replicas":0`, `"replicas":2`, `"replicas":3`, `"replicas":5`, `"replicas":9`),
		pick("", "", `"class":"fast"`, `"class":"fast"`, `"class":"manual"`, pick(`"class":"retired"`, `"class":"broken"`, `"class":""`)),
		pick("", `"paused":false`, `"paused":true`), pick("", `"memory":"1024Mi"`, `"memory":"1Gi"`, `"memory":1000`),
		pick("", `"rollout":{}`, `"rollout":{"strategy":"Recreate"}`), pick("", `"unknown":{"kept":[1]}`),
		pick("", `"settings":{"legacy":"x"}`, `"settings":{"legacy":"x","a/b~":"<>"}`),
		pick("", `"ports":[`+join(port("web"), port("dns"), port("metrics"))+"]"),
	) + "}"
}

// An answer is what the API server says to a write, but for a refusal's wording.
type answer struct {
	Allowed  bool
	Warnings []string
	Metadata struct{ Annotations map[string]string }
	Spec     json.RawMessage
}

func send(t *testing.T, request *rest.Request) (a answer, refusal string) {
	result := request.Do(t.Context())
	for _, warning := range result.Warnings() {
		a.Warnings = append(a.Warnings, warning.Text)
	}
	if err := result.Error(); err != nil {
		var status *apierrors.StatusError
		require.ErrorAs(t, err, &status)
		return a, status.Error()
	}
	body, _ := result.Raw()
	require.NoError(t, json.Unmarshal(body, &a))
	a.Allowed = true
	return a, ""
}

func TestWebhooksDoUnderUsherWhatTheyDoUnderControllerRuntime(t *testing.T) {
	log.SetLogger(logr.Discard())
	cluster := e2e.Start(t)
	cluster.ApplyCRDs(t, "testdata/crd.yaml")
	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
	require.NoError(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()

	s, generic, older := newServers(t, cluster, config), &Webhook[*Widget]{}, &Webhook[runtime.Object]{}
	own := s.manager(t, func(mgr manager.Manager) {
		require.NoError(t, builder.WebhookManagedBy(mgr, &Widget{}).WithDefaulter(generic).WithValidator(generic).Complete())
	})
	ways := map[string]string{
		"generic, under cli":    s.serve(t, NewMux(generic)),
		"older, under cli":      s.serve(t, NewCustomMux(older)),
		"generic, in a manager": s.manager(t, func(mgr manager.Manager) { Mount(mgr, NewMux(generic)) }),
		"older, in a manager": s.manager(t, func(mgr manager.Manager) {
			mux := NewCustomMux(older)
			mgr.GetWebhookServer().Register("/mutate-apps-example-com-v1-widget", mux)
			mgr.GetWebhookServer().Register("/validate-apps-example-com-v1-widget", mux)
		}),
	}
	cluster.AwaitWebhooks(t)

	random, counts := rand.New(rand.NewPCG(25, 2)), map[string]int{}
	compare := func(operation, body string, request func(collection string) *rest.Request) bool {
		in := func(namespace string) (answer, string) {
			return send(t, request("/apis/apps.example.com/v1/namespaces/"+namespace+"/widgets").Body([]byte(body)))
		}
		want, reason := in(own)
		for way, namespace := range ways {
			got, refusal := in(namespace)
			require.Equal(t, want, got, "%s: %s %s\n%s\n%s", way, operation, body, reason, refusal)
			for _, words := range []string{"retired", "a bug", "at most 5", "number: Required value", "taken away", "resume it first"} {
				assert.Equal(t, strings.Contains(reason, words), strings.Contains(refusal, words), "%s: %s\n%s", way, reason, refusal)
			}
		}
		counts[fmt.Sprintf("%s, allowed: %t", operation, want.Allowed)]++
		counts["warnings"] += len(want.Warnings)
		return want.Allowed
	}
	for i := range 100 {
		name := fmt.Sprint("widget-", i)
		object := fmt.Sprintf(`{"apiVersion":"apps.example.com/v1","kind":"Widget","metadata":{"name":%q},"spec":%s}`, name, spec(random))
		if i%10 == 0 {
			compare("CREATE", object, func(path string) *rest.Request { return client.Post().AbsPath(path).Param("dryRun", "All") })
		}
		if compare("CREATE", object, func(path string) *rest.Request { return client.Post().AbsPath(path) }) {
			update := `[{"op":"replace","path":"/spec","value":` + spec(random) + "}]"
			compare("UPDATE", update, func(path string) *rest.Request { return client.Patch(types.JSONPatchType).AbsPath(path, name) })
			compare("DELETE", "", func(path string) *rest.Request { return client.Delete().AbsPath(path, name) })
		}
	}
	t.Log(counts)
	assert.Len(t, counts, 7, "each operation must be both allowed and refused")
	assert.Positive(t, counts["warnings"])
}
