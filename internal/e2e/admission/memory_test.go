//go:build e2e

package admission_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// memoryBudget is what docs/performance.md gives to reviews in flight. Here the whole process must fit in it.
const memoryBudget = 328 << 20

// numbered joins count copies of an item, in which # stands for the copy's number.
func numbered(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

// A worstReview is as large as the limits allow in two things whose product a rule might build.
type worstReview struct{ name, kind, object, old string }

func worstReviews() []worstReview {
	long := strings.Repeat("x", 250_000)
	pod := func(spec string) string {
		return `{"metadata":{"labels":{"tier":"batch","trust.example.com/inject":"true"},` +
			`"annotations":{"metrics.example.com/inject":"true","secrets.example.com/inject":"true","secrets.example.com/role":"` + long + `"}},"spec":{` + spec + `}}`
	}
	containers := func(count int, image string) string {
		return `"containers":[` + numbered(count, `{"name":"c#","image":"`+image+`"}`) + `]`
	}
	return []worstReview{
		{name: "a long annotation by many containers", kind: "Deployment", object: `{"spec":{"template":` + pod(containers(49_000, "redis")) + `}}`},
		{name: "the same with edits that are dropped", kind: "Pod", object: pod(`"os":{"name":"windows"},` + containers(49_000, "redis"))},
		{name: "new containers by old ones", kind: "Pod", object: pod(containers(24_000, "registry.example.com/a")), old: pod(containers(24_000, "quay.io/a/b"))},
		{name: "a long name by many findings", kind: "Pod", object: pod(`"containers":[{"name":"` + long + `","image":"a",` +
			`"env":[` + numbered(12_000, `{"name":"A#_TOKEN","value":"a"}`) + `],"ports":[` + numbered(12_000, `{"hostPort":1#}`) + `],` +
			`"securityContext":{"capabilities":{"add":[` + numbered(400_000, `"#"`) + `],"drop":[` + numbered(400_000, `"#"`) + `]}}}],` +
			`"volumes":[` + numbered(12_000, `{"name":"v#","emptyDir":{},"hostPath":{}}`) + `],"tolerations":[` + numbered(12_000, `{}`) + `]`)},
		{name: "many subjects by old ones", kind: "RoleBinding",
			object: `{"roleRef":{"kind":"ClusterRole","name":"cluster-admin"},"subjects":[` + numbered(24_000, `{"name":"new#"}`) + `]}`,
			old:    `{"roleRef":{"kind":"ClusterRole","name":"cluster-admin"},"subjects":[` + numbered(24_000, `{"name":"old#"}`) + `]}`},
		{name: "many long hosts", kind: "Ingress", object: `{"spec":{"rules":[` + numbered(49_000, `{"host":"#`+long[:100]+`"}`) + `]}}`},
		{name: "many hosts by many certificates", kind: "Ingress", object: `{"metadata":{"namespace":"shop"},"spec":{` +
			`"rules":[` + numbered(24_000, `{"host":"#`+long[:100]+`"}`) + `],"tls":[{"hosts":[` + numbered(100_000, `"#.example.com"`) + `]}]}}`},
	}
}

// registration is the part that mutating and validating webhook configurations have in common.
type registration struct {
	Items []admissionregistrationv1.ValidatingWebhookConfiguration `json:"items"`
}

// paths returns the examples' URL paths that the API server calls for a resource.
func (r registration) paths(e examples, resource string) (paths []string) {
	for _, configuration := range r.Items {
		for _, webhook := range configuration.Webhooks {
			name, _, _ := strings.Cut(webhook.Name, ".")
			covers := func(rule admissionregistrationv1.RuleWithOperations) bool {
				return slices.Contains(rule.Resources, resource)
			}
			if e.rules[name] != "" && slices.ContainsFunc(webhook.Rules, covers) {
				paths = append(paths, *webhook.ClientConfig.Service.Path)
			}
		}
	}
	return paths
}

func (e examples) worstReviews(t *testing.T) {
	var registered registration
	e.cluster.Decode(t, &registered, "get", "mutatingwebhookconfiguration,validatingwebhookconfiguration", e.install.Name)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(registered.Items[0].Webhooks[0].ClientConfig.CABundle))
	client := &http.Client{Timeout: e2e.Patience, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: e.install.Name + "." + e.install.Namespace + ".svc"},
	}}
	defer client.CloseIdleConnections()
	replica := e.install.StartReplica(t) // one that the API server does not call

	for _, worst := range worstReviews() {
		to, err := target.Parse(worst.kind)
		require.NoError(t, err)
		spec := review.Spec{Target: to, Operation: target.Create, Namespace: "shop", Object: []byte(worst.object)}
		if worst.old != "" {
			spec.Operation, spec.OldObject = target.Update, []byte(worst.old)
		}
		body := spec.Encode()
		largest := 0
		for _, path := range registered.paths(e, to.Resource) {
			response, err := client.Post("https://"+replica.Address+path+"?timeout=30s", "application/json", bytes.NewReader(body))
			require.NoError(t, err)
			reply, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, http.StatusOK, response.StatusCode, "%s, to %s: %.200s", worst.name, path, reply)
			require.Less(t, replica.PeakMemory(t), int64(memoryBudget), "%s, to %s", worst.name, path)
			largest = max(largest, len(reply))
		}
		assert.Greater(t, largest, 1000, "%s: no rule looked at it", worst.name)
		t.Logf("%s: a review of %d kB, replies of up to %d kB, peak memory so far %d MiB", worst.name, len(body)/1000, largest/1000, replica.PeakMemory(t)>>20)
	}
}
