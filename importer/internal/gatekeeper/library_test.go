package gatekeeper

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/kube/target"
)

type object = map[string]any

// A sample is a case of testdata/constraints.yaml.
type sample struct {
	Kind                    string
	Parameters, Old         object
	Stored, Admits, Refuses []object
}

func samples(t *testing.T) (all []sample) {
	text, err := os.ReadFile("testdata/constraints.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &all))
	return all
}

// documents fills in what the samples' objects leave out.
func documents(t *testing.T, objects ...object) (text string) {
	filled := func(defaults object, own any) object {
		given, _ := own.(object)
		maps.Copy(defaults, given)
		return defaults
	}
	for _, o := range objects {
		if o = maps.Clone(o); o["kind"] == nil {
			container := filled(object{"name": "app", "image": "app:1"}, o["container"])
			o = object{"apiVersion": "v1", "kind": "Pod", "metadata": o["metadata"], "spec": filled(object{"containers": []object{container}}, o["spec"])}
		}
		o["metadata"] = filled(object{"name": "x"}, o["metadata"])
		encoded, err := json.Marshal(o)
		require.NoError(t, err)
		text += "---\n" + string(encoded) + "\n"
	}
	return text
}

// source is the sample's constraint, which matches the kinds of its objects, and then what is stored.
func (s sample) source(t *testing.T) string {
	var kinds []object
	for _, o := range importtest.Objects(t, documents(t, slices.Concat(s.Admits, s.Refuses)...)) {
		kinds = append(kinds, object{"apiGroups": []string{target.Of(o.APIVersion, o.Kind).Group}, "kinds": []string{o.Kind}})
	}
	spec := object{"match": object{"kinds": kinds}, "parameters": s.Parameters}
	return documents(t, append([]object{{"apiVersion": constraintGroup + "/v1beta1", "kind": s.Kind, "spec": spec}}, s.Stored...)...)
}

func TestEachTemplateAdmitsAndRefuses(t *testing.T) {
	untested := library()
	for _, s := range samples(t) {
		delete(untested, s.Kind)
		t.Run(s.Kind, func(t *testing.T) {
			text := importtest.Text(t, importtest.Convert(t, s.source(t), Source))
			cluster := importtest.Install(t, text, documents(t, s.Stored...))
			for i, o := range slices.Concat(s.Admits, s.Refuses) {
				send := cluster.Create
				if s.Old != nil {
					send = func(o string) *apiserver.Outcome { return cluster.Update(documents(t, s.Old), o) }
				}
				outcome := send(documents(t, o))
				assert.Equal(t, i >= len(s.Admits), outcome.Denied(), "%v\n%v\n%s", o, outcome.Findings, text)
			}
		})
	}
	assert.Empty(t, untested)
}

func TestTheManualListsEachTemplate(t *testing.T) {
	page, err := os.ReadFile("../../../docs/import/gatekeeper.md")
	require.NoError(t, err)
	for kind := range library() {
		assert.True(t, strings.Contains(string(page), "`"+kind+"`"), kind)
	}
}

func TestAnUnknownKeyAnywhereRefusesTheRule(t *testing.T) {
	sources := []string{documents(t, object{"apiVersion": constraintGroup + "/v1beta1", "kind": "K8sPSPHostNamespace", "spec": decoded(t, `
enforcementAction: scoped
scopedEnforcementActions: [{action: warn, enforcementPoints: [{name: "*"}]}]
match: {kinds: [{kinds: [Pod]}], scope: Namespaced, namespaces: [a], excludedNamespaces: [b], name: c, source: All,
  labelSelector: {matchExpressions: [{key: a, operator: In, values: [b]}]}, namespaceSelector: {matchExpressions: [{key: a, operator: Exists}]}}`)})}
	for _, s := range samples(t) {
		sources = append(sources, s.source(t))
	}
	for _, m := range mutations() {
		sources = append(sources, m.source(t))
	}
	changed := 0
	for _, text := range sources {
		first, _, _ := strings.Cut(text, "\n---")
		for _, key := range regexp.MustCompile(`"[-\w]+":`).FindAllStringIndex(first, -1) {
			data := regexp.MustCompile(`"(value|fromList|matchLabels)":[\[{][^\]}]*$`).MatchString(first[:key[0]]) // there any key is right
			if key[0] < strings.Index(first, `"spec":`) || data {
				continue
			}
			changed++
			edited := text[:key[0]] + `"surprise":` + text[key[1]:]
			assert.Equal(t, convert.None, importtest.Convert(t, edited, Source)[0].Outcome(), edited)
		}
	}
	assert.Greater(t, changed, 500)
}

func decoded(t *testing.T, text string) (o object) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &o), text)
	return o
}
