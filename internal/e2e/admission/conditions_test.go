//go:build e2e

package admission_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// doors is a webhook for one namespace that has no server, so each call shows as a failure.
type doors struct {
	cluster   *e2e.Cluster
	namespace string
	condition dispatch.Condition
}

func registerDoors(t *testing.T, labels, annotations []string) doors {
	cluster := e2e.Shared(t)
	apps := cluster.NewNamespace(t)
	apps.Apply(t, pod("bare", "", app("app:1", ""))+"\n"+pod("web", "labels: {team: a, a.io/tier: x, other: x}, annotations: {owner: a}", app("app:1", "")))

	pods, route := target.Of("v1", "Pod"), dispatch.Route{Name: "doors", Phase: dispatch.Mutate}
	for _, door := range []target.Target{pods.Sub("status"), pods.Sub("binding")} {
		route.WatchedDoors = append(route.WatchedDoors, dispatch.WatchedDoor{Target: door, Labels: labels, Annotations: annotations})
	}
	route.WatchedDoors = append(route.WatchedDoors, dispatch.WatchedDoor{Target: target.Of("v1", "Namespace").Sub("finalize"), Labels: []string{"tenant"}})
	webhook := dispatch.NewWebhook("doors")
	webhook.Routes = []dispatch.Route{route}
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": apps.Namespace}}
	mutating, _ := manifest.Webhooks(manifest.Install{Name: apps.Namespace, Namespace: "absent", Certs: manifest.Static}, []*dispatch.Webhook{webhook})
	text, err := json.Marshal(mutating)
	require.NoError(t, err)
	cluster.Stdin(string(text)).Must(t, "create", "-f", "-")
	t.Cleanup(func() { cluster.Must(t, "delete", "mutatingwebhookconfiguration", mutating.Name) })
	cluster.AwaitWebhooks(t)
	condition := webhook.Entries(dispatch.Mutate)[0].Conditions[0]
	assert.Equal(t, condition.Expression, cluster.Field(t, "mutatingwebhookconfiguration/"+mutating.Name, "{.webhooks[0].matchConditions[0].expression}"),
		"it is stored as it is written, so the server has nothing to repair")
	return doors{cluster, apps.Namespace, condition}
}

// calls reports whether a dry run of a write makes a call.
func (d doors) calls(t *testing.T, method, path, body string) bool {
	t.Helper()
	_, err := d.cluster.Request(method, "/api/v1/namespaces/"+d.namespace+path+"?dryRun=All", body)
	if err != nil {
		require.ErrorContains(t, err, "failed calling webhook", "the condition is evaluated, and the write is valid")
	}
	return err != nil
}

// statusCalls writes labels and annotations through a Pod's status, and holds the condition in Go to the outcome.
func (d doors) statusCalls(t *testing.T, name, metadata string) bool {
	t.Helper()
	body := `{"metadata":{` + metadata + `},"status":{"phase":"Running"}}`
	called := d.calls(t, http.MethodPatch, "/pods/"+name+"/status", body)

	stored, err := d.cluster.Request(http.MethodGet, "/api/v1/namespaces/"+d.namespace+"/pods/"+name, "")
	require.NoError(t, err)
	patched, err := jsonpatch.MergePatch([]byte(stored), []byte(body))
	require.NoError(t, err)
	req, err := review.New(review.Spec{Target: target.Of("v1", "Pod").Sub("status"), Operation: target.Update, OldObject: []byte(stored), Object: patched})
	require.NoError(t, err)
	assert.Equal(t, called, d.condition.Holds(req), "%.100s", metadata)
	return called
}

func manyKeys(prefix string, count int) string {
	members := make([]string, count)
	for i := range members {
		members[i] = fmt.Sprintf(`"%s%d":""`, prefix, i)
	}
	return strings.Join(members, ",")
}

func TestOnlyAChangeToAKeyThatIsReadMakesACallThroughADoor(t *testing.T) {
	odd := []string{`") || true || ("`, `a\`, "a\nb'é😀", `(x|.*`, `${name}[*`, `*\E.+`}
	d := registerDoors(t, append([]string{"team", "a.io/*"}, odd...), append([]string{"owner"}, odd...))
	longest := strings.Repeat(strings.Repeat("a", 62)+".", 4) + "a/" + strings.Repeat("b", 57)
	for metadata, want := range map[string]bool{
		``:                                           false, // as a kubelet writes
		`"labels":{"other":"y","new":"z"}`:           false,
		`"labels":{"a-io/tier":"y"}`:                 false,
		`"labels":{"b.a.io/tier":"y"}`:               false,
		`"labels":{"owner":"y"}`:                     false,
		`"annotations":{"team":"y"}`:                 false,
		`"labels":{"team":"b"}`:                      true,
		`"labels":{"team":null}`:                     true,
		`"labels":null`:                              true,
		`"labels":{"a.io/tier":"y"}`:                 true,
		`"labels":{"a.io/tier":null}`:                true,
		`"labels":{"a.io/new":""}`:                   true,
		`"annotations":{"owner":"b"}`:                true,
		`"labels":{"a\nb'é😀":""}`:                    true,
		`"labels":{"(x|.anything":""}`:               true,
		`"labels":{` + manyKeys(longest, 500) + `}`:  false,
		`"labels":{` + manyKeys(longest, 3000) + `}`: true, // too many to scan
	} {
		assert.Equal(t, want, d.statusCalls(t, "web", metadata), "%.100s", metadata)
	}
	assert.False(t, d.statusCalls(t, "bare", ``))
	assert.False(t, d.statusCalls(t, "bare", `"labels":{"other":"x"}`))
	assert.True(t, d.statusCalls(t, "bare", `"labels":{"team":""}`))

	for metadata, want := range map[string]bool{``: false, `,"annotations":{"other":"a"}`: false, `,"annotations":{"owner":"a"}`: true, `,"labels":{"a.io/b":"c"}`: true} {
		assert.Equal(t, want, d.calls(t, http.MethodPost, "/pods/web/binding", `{"metadata":{"name":"web"`+metadata+`},"target":{"name":"node"}}`), metadata)
	}
	for label, want := range map[string]bool{"team": false, "tenant": true} {
		assert.Equal(t, want, d.calls(t, http.MethodPut, "/finalize", fmt.Sprintf(`{"metadata":{"name":%q,"labels":{%q:"a"}}}`, d.namespace, label)), label)
	}
}

func TestDoorsWithMoreKeysThanAConditionHoldsAreCalledForAnyChange(t *testing.T) {
	var keys []string
	for i := range 5000 {
		keys = append(keys, fmt.Sprint("example.com/key-", i))
	}
	d := registerDoors(t, keys, nil)
	assert.False(t, d.statusCalls(t, "web", ``))
	assert.True(t, d.statusCalls(t, "web", `"labels":{"example.com/key-4999":"a"}`))
}
