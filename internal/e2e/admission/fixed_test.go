//go:build e2e

package admission_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/kube/fieldpath"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// A sample is an object, and other values for some of its fixed fields.
type sample struct {
	Since  string                    `json:"since"`
	Object jsontext.Value            `json:"object"`
	Writes map[string]jsontext.Value `json:"writes"`

	index int
}

func samples(t *testing.T, cluster *e2e.Cluster) []sample {
	text, err := os.ReadFile("testdata/fixed.yaml")
	require.NoError(t, err)
	text, err = yaml.YAMLToJSON(text)
	require.NoError(t, err)
	var all []sample
	require.NoError(t, json.Unmarshal(text, &all))
	for i := range all {
		all[i].index = i
	}
	return slices.DeleteFunc(all, func(s sample) bool { return s.Since != "" && !cluster.AtLeast(t, s.Since) })
}

// copy returns the object under a name of its own, with labels by which a policy and a rule select it.
func (s sample) copy(t *testing.T, number int, policy string) *patch.Document {
	object := parse(t, strings.ReplaceAll(string(s.Object), "NUMBER", fmt.Sprint(number)))
	if object.Get("metadata", "name") == nil {
		require.NoError(t, object.Set(fmt.Sprintf("s%d-%d", s.index, number), "metadata", "name"))
	}
	require.NoError(t, object.Set(map[string]string{"policy": policy, "sample": fmt.Sprint(s.index)}, "metadata", "labels"))
	return object
}

func (s sample) edits(t *testing.T) (edits []edit) {
	for _, text := range slices.Sorted(maps.Keys(s.Writes)) {
		path, err := fieldpath.Parse(text)
		require.NoError(t, err)
		edits = append(edits, edit{"set", path, string(s.Writes[text])})
	}
	return edits
}

func manifestsOf(t *testing.T, all []sample, number int, policy string) string {
	var manifests strings.Builder
	for _, s := range all {
		fmt.Fprintf(&manifests, "---\n%s\n", s.copy(t, number, policy).JSON())
	}
	return manifests.String()
}

// The samples include Nodes and other cluster-scoped objects, so they get a cluster of their own.
func TestFixedFields(t *testing.T) {
	cluster := e2e.Start(t)
	all := samples(t, cluster)
	cluster.Apply(t, manifestsOf(t, all, 1, "none")+manifestsOf(t, all, 2, "always")+manifestsOf(t, all, 3, "on-create"))
	cluster.Must(t, "wait", "--for=condition=Established", "crd", "--all")

	t.Run("the table is the API server's", func(t *testing.T) {
		for _, s := range all {
			holdToTheAPIServer(t, cluster, s)
		}
	})

	var policies []string
	for name, operations := range map[string]string{"always": "CREATE, UPDATE", "on-create": "CREATE"} {
		policy := fmt.Sprintf("name: %s\nobjectSelector: {matchLabels: {policy: %[1]s}}\nrules:\n", name)
		for _, s := range all {
			kind := kindOf(parse(t, string(s.Object)))
			for i, e := range s.edits(t) {
				policy += fmt.Sprintf("- {name: r%d-%d, match: {kinds: [%s], operations: [%s], labels: {sample: %[1]d}}, %[5]s}\n", s.index, i, kind, operations, e)
			}
		}
		policies = append(policies, policy)
	}
	cluster.Install(t, e2e.Options{Policy: writePolicy(t, strings.Join(policies, "---\n"+header))})

	t.Run("an older object can be labelled", func(t *testing.T) {
		older := manifestsOf(t, all, 2, "always") + manifestsOf(t, all, 3, "on-create")
		cluster.Stdin(older).Must(t, "label", "-f", "-", "team=a")
	})
	number := 3
	for _, policy := range []string{"always", "on-create"} {
		for _, flag := range []string{"--server-side=false", "--server-side=true"} {
			number++
			t.Run("a manifest applies twice "+policy+" "+flag, func(t *testing.T) {
				manifests := manifestsOf(t, all, number, policy)
				cluster.Apply(t, manifests, flag)
				cluster.Must(t, "wait", "--for=condition=Established", "crd", "--all")
				cluster.Apply(t, manifests, flag)
				for _, s := range all {
					stored, _ := storedOf(t, cluster, s.copy(t, number, policy))
					dropNulls(stored)
					for _, e := range s.edits(t) {
						assert.JSONEq(t, string(e.on(t, stored).JSON()), string(stored.JSON()), "the rule's value is stored: %s", e)
					}
				}
			})
		}
	}
}

// dropNulls is for Kubernetes 1.30, which writes some absent fields as null.
func dropNulls(value *patch.Document) {
	value.RemoveFunc(func(child *patch.Document) bool {
		dropNulls(child)
		return value.Kind() == patch.Object && !child.HasValue()
	})
}

func storedOf(t *testing.T, cluster *e2e.Cluster, object *patch.Document) (stored *patch.Document, path string) {
	path = collectionOf(kindOf(object), "default") + "/" + object.Get("metadata", "name").Text()
	text, err := cluster.Request(http.MethodGet, path, "")
	require.NoError(t, err)
	return parse(t, text), path
}

// holdToTheAPIServer tries each edit to a stored object that leaves it a valid one. The table must take
// back those that the API server refuses, and no other.
func holdToTheAPIServer(t *testing.T, cluster *e2e.Cluster, s sample) {
	object := s.copy(t, 1, "none")
	kind := kindOf(object)
	// Later releases let these change, and a driver can be taken out of a CSINode.
	alsoFixed := map[string]string{"StatefulSet": "spec.revisionHistoryLimit", "CSINode": "spec"}
	first, _ := storedOf(t, cluster, object)
	edits, refusals := slices.Concat(s.edits(t), editsOf(first)), 0
	for i := 0; i < len(edits); i++ {
		e := edits[i]
		stored, path := storedOf(t, cluster, object)
		update := func(object *patch.Document) (string, error) {
			return cluster.Request(http.MethodPut, path+"?dryRun=All", string(object.JSON()))
		}
		edited, named := e.on(t, stored), i < len(s.Writes)
		if !named && (e.path.HasPrefix("metadata") || !isValid(t, cluster, kind, "default", edited)) {
			continue
		}
		kept := stored.Clone()
		require.NoError(t, kept.Set(edited))
		u := fixed.Update{Kind: review.KindSentFor(kind), Stored: stored, Sent: stored, Now: kept}
		_, err := u.Keep(fixed.Of(kind.Group, kind.Kind), stored, fixed.Restorer{})
		require.NoError(t, err)

		reply, refusal := update(edited)
		keptReply, err := update(kept)
		switch {
		case strings.Contains(reply+keptReply, `"Conflict"`):
			i-- // a controller has written the object meanwhile
		case strings.Contains(reply, "status.storedVersions"): // a CRD's versions can change, once nothing is stored in them
		case refusal != nil:
			refusals++
			assert.NoError(t, err, "%s: %s is fixed", kind.Kind, e)
		case named:
			assert.Fail(t, "the sample's field is not fixed", "%s: %s", kind.Kind, e)
		case alsoFixed[kind.Kind] == "" || !strings.HasPrefix(e.path.String(), alsoFixed[kind.Kind]):
			// What the API server fills in again is no change.
			want, got := parse(t, reply), parse(t, keptReply)
			want.Remove("metadata")
			got.Remove("metadata")
			assert.JSONEq(t, string(want.JSON()), string(got.JSON()), "%s: %s is not fixed", kind.Kind, e)
		}
	}
	assert.NotZero(t, refusals, kind.Kind)
}
