// Package importtest converts policies in tests, and plays requests against the result.
package importtest

import (
	"io"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/check/input"
	"github.com/usher/usher/internal/check/known"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/text/patch"
)

// Objects reads YAML documents, which must have no fault.
func Objects(t testing.TB, documents string) []*source.Object {
	t.Helper()
	files := source.ReadFiles([]string{"-"}, strings.NewReader(documents))
	require.Empty(t, files.Problems)
	return files.Objects
}

// Convert runs the sources on YAML documents.
func Convert(t testing.TB, documents string, sources ...convert.Source) []*convert.Policy {
	t.Helper()
	return convert.Run(convert.NewInput(Objects(t, documents), nil), nil, sources...)
}

// Text is the files of policies that must have been converted whole, as one stream.
func Text(t testing.TB, policies []*convert.Policy) string {
	t.Helper()
	var texts []string
	for _, p := range policies {
		for _, r := range p.Rules {
			require.Nil(t, r.Refusal, "%s, rule %s", p.Object, r.Name)
		}
		if p.Text != nil {
			texts = append(texts, string(p.Text))
		}
	}
	return strings.Join(texts, "---\n")
}

// A Cluster is the model of the API server, with a policy installed.
type Cluster struct {
	// Client sends the requests.
	Client apiserver.Client
	t      testing.TB
	table  *dispatch.Table
	known  *known.Objects
}

// Install loads an Usher policy. Stored is YAML with the objects that the cluster has, or empty.
func Install(t testing.TB, text, stored string) *Cluster {
	t.Helper()
	set, err := policy.Compile([]policy.File{{Name: "policy.yaml", Data: []byte(text)}})
	require.NoError(t, err, text)
	table, err := dispatch.NewTable(set.Webhooks...)
	require.NoError(t, err)
	c := &Cluster{Client: apiserver.Client{Namespace: "default", User: "someone"}, t: t, table: table}
	c.known, err = known.New(table, "usher", dispatch.Options{})
	require.NoError(t, err)
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(stored)), nil }
	c.known.ReadFiles(t.Context(), c.Client, []input.Source{{Name: "stored", Open: open}})
	return c
}

// Create sends a new object, as YAML or JSON.
func (c *Cluster) Create(object string) *apiserver.Outcome {
	c.t.Helper()
	return c.admit(c.manifest(object), nil, false)
}

// Update sends an object in place of an old one.
func (c *Cluster) Update(old, object string) *apiserver.Outcome {
	c.t.Helper()
	return c.admit(c.manifest(object), c.manifest(old), false)
}

// Delete deletes an object.
func (c *Cluster) Delete(object string) *apiserver.Outcome {
	c.t.Helper()
	return c.admit(c.manifest(object), nil, true)
}

// Mutate creates an object, and returns it as JSON with what the rules changed, and without the API server's defaults.
// The patch of the mutations is also applied to the bytes that they got, by an independent library.
func (c *Cluster) Mutate(object string) string {
	c.t.Helper()
	outcome := c.Create(object)
	require.False(c.t, outcome.Denied(), "%v", outcome.Findings)
	sent := outcome.Request.Clone()
	before := sent.Object.JSON()
	var err error
	sent.Object, err = patch.Parse(before)
	require.NoError(c.t, err)
	_, err = apiserver.Model{Table: c.table}.Review(c.t.Context(), dispatch.Mutate, "", sent, c.known.Options)
	require.NoError(c.t, err)
	if text := sent.Object.Patch(); text != nil {
		operations, err := jsonpatch.DecodePatch(text)
		require.NoError(c.t, err)
		after, err := operations.Apply(before)
		require.NoError(c.t, err)
		require.JSONEq(c.t, string(sent.Object.JSON()), string(after))
	}
	return string(outcome.Shown(builtin.Always))
}

func (c *Cluster) manifest(object string) *apiserver.Manifest {
	c.t.Helper()
	text, err := yaml.YAMLToJSON([]byte(object))
	require.NoError(c.t, err, object)
	document, err := patch.Parse(text)
	require.NoError(c.t, err)
	manifest, err := c.known.Server.Address(c.Client, document.Get("apiVersion").Text(), document.Get("kind").Text(), document)
	require.NoError(c.t, err, object)
	return manifest
}

func (c *Cluster) admit(object, old *apiserver.Manifest, deleting bool) *apiserver.Outcome {
	c.t.Helper()
	request, err := apiserver.Request(c.Client, object, old, deleting)
	require.NoError(c.t, err)
	outcome, err := c.known.Server.Admit(c.t.Context(), request)
	require.NoError(c.t, err)
	return outcome
}
