//go:build e2e

package offline_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/serve/endpoint"
	"github.com/usher/usher/internal/text/patch"
)

// A witness is a webhook that keeps the dry runs that it is sent, in both phases.
type witness struct {
	sync.Mutex
	objects []*patch.Document
}

func (w *witness) webhook(t *testing.T) *dispatch.Webhook {
	var targets []target.Target
	for _, kind := range append(podview.Kinds(), "Service", "Secret", "PersistentVolumeClaim", "NetworkPolicy", "autoscaling/v2/HorizontalPodAutoscaler", "RoleBinding") {
		to, err := target.Parse("CREATE " + kind)
		require.NoError(t, err)
		targets = append(targets, to)
	}
	keep := func(_ context.Context, call *dispatch.Call) error {
		w.Lock()
		defer w.Unlock()
		if call.DryRun() && !call.Predicted {
			w.objects = append(w.objects, call.Object.Clone())
		}
		return nil
	}
	webhook := dispatch.NewWebhook("witness")
	webhook.Routes = []dispatch.Route{
		{Name: "keep", Phase: dispatch.Mutate, Targets: targets, Handle: keep, KeepsDocuments: true},
		{Name: "keep", Phase: dispatch.Validate, Targets: targets, Handle: keep, KeepsDocuments: true},
	}
	return webhook
}

// take returns what can be known of each object since the last call.
func (w *witness) take() (objects []string) {
	w.Lock()
	defer w.Unlock()
	for _, object := range w.objects {
		objects = append(objects, knowable(object))
	}
	w.objects = nil
	return objects
}

// knowable leaves out what docs/check/model.md lists under "What cannot be known offline".
func knowable(object *patch.Document) string {
	without := func(in *patch.Document, names ...string) {
		in.RemoveFunc(func(member *patch.Document) bool { return slices.Contains(names, member.Name()) })
	}
	metadata, spec := object.Get("metadata"), object.Get("spec")
	without(object, "status")
	without(metadata, "uid", "creationTimestamp", "generation", "managedFields")
	switch object.Get("kind").Text() {
	case "Service":
		without(spec, "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
		without(spec.Get("ports").Index(0), "nodePort")
	case "DaemonSet":
		without(metadata, "annotations")
	case "StatefulSet":
		without(spec.Get("updateStrategy", "rollingUpdate"), "maxUnavailable") // from 1.37
	case "Job":
		without(spec, "selector")
		without(metadata, "labels")
		without(spec.Get("template", "metadata"), "labels")
	}
	return regexp.MustCompile(`(kube-api-access-|generated-)\w{5}"`).ReplaceAllString(string(object.JSON()), `${1}RANDOM"`)
}

// serve registers the webhooks, for namespaces with the label model, at a server in this process.
func serve(t *testing.T, cluster *e2e.Cluster, table *dispatch.Table) {
	server := httptest.NewTLSServer(endpoint.New(endpoint.Config{Table: func() *dispatch.Table { return table }, Log: slog.New(slog.DiscardHandler)}))
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	here := func(config *registration.WebhookClientConfig, selector *metav1.LabelSelector) {
		*config = registration.WebhookClientConfig{URL: new(server.URL + *config.Service.Path), CABundle: ca}
		selector.MatchLabels = map[string]string{"model": "yes"}
	}
	mutating, validating := manifest.Webhooks(manifest.Install{Name: "model", Namespace: "usher-system", Certs: manifest.Static}, table.Webhooks())
	for i := range mutating.Webhooks {
		here(&mutating.Webhooks[i].ClientConfig, mutating.Webhooks[i].NamespaceSelector)
	}
	for i := range validating.Webhooks {
		here(&validating.Webhooks[i].ClientConfig, validating.Webhooks[i].NamespaceSelector)
	}
	for _, configuration := range []any{mutating, validating} {
		text, err := json.Marshal(configuration)
		require.NoError(t, err)
		cluster.Apply(t, string(text))
		t.Cleanup(func() { cluster.Stdin(string(text)).Must(t, "delete", "-f", "-") })
	}
	cluster.AwaitWebhooks(t)
}

func documents(t *testing.T, name string) (all []*patch.Document) {
	data, err := os.ReadFile("testdata/model/" + name)
	require.NoError(t, err)
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		all = append(all, parse(t, text))
	}
	return all
}

func TestWebhooksReceiveWhatTheModelSays(t *testing.T) {
	cluster, seen := e2e.Shared(t), &witness{}
	files, err := policy.Read("testdata/model/rules.yaml")
	require.NoError(t, err)
	set, err := policy.Compile(files)
	require.NoError(t, err)
	table, err := dispatch.NewTable(append([]*dispatch.Webhook{seen.webhook(t)}, set.Webhooks...)...)
	require.NoError(t, err)
	model, err := apiserver.New(table, "usher-system", dispatch.Options{})
	require.NoError(t, err)

	namespaces := map[string]string{}
	for objects, stored := range map[string]string{"objects.yaml": "stored.yaml", "limited-objects.yaml": "limit-range.yaml"} {
		kubectl := cluster.NewNamespace(t, "model=yes")
		namespaces[objects] = kubectl.Namespace
		kubectl.Must(t, "create", "-f", "testdata/model/"+stored)
		t.Cleanup(func() { kubectl.Must(t, "delete", "-f", "testdata/model/"+stored) })
		for _, object := range documents(t, stored) {
			model.Learn(apiserver.Client{Namespace: kubectl.Namespace}, object.Get("apiVersion").Text(), object.Get("kind").Text(), object)
		}
	}
	serve(t, cluster, table) // which also gives the plugins time to see what is stored

	for file, namespace := range namespaces {
		for _, object := range documents(t, file) {
			apiVersion, kind, name := object.Get("apiVersion").Text(), object.Get("kind").Text(), object.Get("metadata", "name").Text()
			t.Run(kind+" "+name, func(t *testing.T) {
				if release := map[string]string{"apparmor": "1.31", "label-keys": "1.34"}[name]; release != "" {
					cluster.SkipBefore(t, release, "the model's way with "+name)
				}
				root := "/apis"
				if apiVersion == "v1" {
					root = "/api"
				}
				url := path.Join(root, apiVersion, "namespaces", namespace, target.Of(apiVersion, kind).Resource) + "?dryRun=All"
				_, refusal := cluster.Request(http.MethodPost, url, string(object.JSON()))
				received := seen.take()

				client := apiserver.Client{Namespace: namespace, User: "admin"}
				addressed, err := model.Address(client, apiVersion, kind, object)
				require.NoError(t, err)
				req, err := apiserver.Request(client, addressed, nil, false)
				require.NoError(t, err)
				outcome, err := model.Admit(t.Context(), req)
				require.NoError(t, err)
				modelled := seen.take()

				refused := strings.HasSuffix(name, "-is-refused")
				assert.Equal(t, refused, refusal != nil, "the API server: %v", refusal)
				assert.Equal(t, refused, outcome.Denied(), "the model: %v", outcome.Findings)
				require.NotEmpty(t, received)
				require.Len(t, modelled, len(received), "calls")
				for i := range received {
					assert.JSONEq(t, received[i], modelled[i], "call %d", i+1)
				}
			})
		}
	}
}
