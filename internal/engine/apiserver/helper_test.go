package apiserver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/text/patch"
)

const (
	app    = `containers: [{name: app, image: "app:1"}]`
	webPod = `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {` + app + `}}`
	web    = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {` + app + `}}}}`
)

func parse(t testing.TB, text string) *patch.Document {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err, text)
	document, err := patch.Parse(data)
	require.NoError(t, err)
	return document
}

// compile takes each policy as the inside of a flow mapping.
func compile(t testing.TB, policies ...string) []*dispatch.Webhook {
	t.Helper()
	var text strings.Builder
	for _, p := range policies {
		text.WriteString("---\n{apiVersion: usher.internal/v1, kind: Policy, " + p + "}\n")
	}
	set, err := policy.Compile([]policy.File{{Name: "p.yaml", Data: []byte(text.String())}})
	require.NoError(t, err, text.String())
	return set.Webhooks
}

// cluster is a model in which manifests go to the namespace shop.
type cluster struct {
	*apiserver.Server
	t     testing.TB
	table *dispatch.Table
}

func newCluster(t testing.TB, webhooks []*dispatch.Webhook, stored ...string) cluster {
	t.Helper()
	table, err := dispatch.NewTable(webhooks...)
	require.NoError(t, err)
	server, err := apiserver.New(table, "usher-system", dispatch.Options{})
	require.NoError(t, err)
	for _, text := range stored {
		object := parse(t, text)
		server.Learn(apiserver.Client{Namespace: "shop"}, object.Get("apiVersion").Text(), object.Get("kind").Text(), object)
	}
	return cluster{server, t, table}
}

// request is a CREATE or, with an old object, an UPDATE.
func (c cluster) request(object string, old ...string) *review.Request {
	c.t.Helper()
	client := apiserver.Client{Namespace: "shop", User: "dev"}
	var manifests [2]*apiserver.Manifest
	for i, text := range append([]string{object}, old...) {
		document := parse(c.t, text)
		var err error
		manifests[i], err = c.Address(client, document.Get("apiVersion").Text(), document.Get("kind").Text(), document)
		require.NoError(c.t, err)
	}
	req, err := apiserver.Request(client, manifests[0], manifests[1], false)
	require.NoError(c.t, err)
	return req
}

func (c cluster) admit(object string, old ...string) *apiserver.Outcome {
	c.t.Helper()
	outcome, err := c.Admit(c.t.Context(), c.request(object, old...))
	require.NoError(c.t, err)
	return outcome
}

func lines(findings []dispatch.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Action.String()+" "+f.String())
	}
	return all
}

func fields(findings []dispatch.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Action.String()+" "+f.Rule+" "+f.Field)
	}
	return all
}

func requireSame(t testing.TB, wantYAML string, got []byte) {
	t.Helper()
	require.JSONEq(t, string(parse(t, wantYAML).JSON()), string(got))
}
