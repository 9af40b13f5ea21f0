package convert_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
	m "github.com/usher/usher/importer/internal/model"
	"github.com/usher/usher/importer/internal/source"
	"github.com/usher/usher/internal/kube/target"
)

// making is a source that gives each Thing the same rules.
func making(rules ...convert.Rule) convert.Source {
	return func(in *convert.Input) (policies []*convert.Policy) {
		for _, o := range in.Take(func(o *source.Object) bool { return o.Kind == "Thing" }) {
			p := &convert.Policy{Object: o}
			for _, r := range rules {
				r.Parts = append([]m.Rule(nil), r.Parts...)
				p.Rules = append(p.Rules, &r)
			}
			policies = append(policies, p)
		}
		return policies
	}
}

func things(metadata ...string) (text string) {
	for _, one := range metadata {
		text += "---\n{apiVersion: example.com/v1, kind: Thing, metadata: {" + one + "}}\n"
	}
	return text
}

func requiring(t *testing.T, kind string, fields ...string) m.Rule {
	parsed, err := target.Parse(kind)
	require.NoError(t, err)
	return m.Rule{Match: m.Selector{Kinds: []target.Target{parsed}}, Verb: m.Require{Condition: m.Present(m.Object(fields...))}}
}

func TestTheGateAcceptsOrRefuses(t *testing.T) {
	fine, slip := requiring(t, "Service", "spec", "selector"), requiring(t, "Service", "spec", "selektor")
	system := requiring(t, "Pod", "spec", "hostname")
	system.Match.Namespaces, system.Action = []string{"kube-system"}, m.Enforce
	p := importtest.Convert(t, things("name: p"), making(
		convert.Rule{Name: "a rule!", Parts: []m.Rule{fine, requiring(t, "Pod/exec", "container")}},
		convert.Rule{Name: "slip", Parts: []m.Rule{fine, slip}},
		convert.Rule{Name: "own slip", Parts: []m.Rule{slip}, Expected: []string{"unknown-field"}},
		convert.Rule{Name: "no-kinds", Parts: []m.Rule{{Verb: fine.Verb}}},
		convert.Rule{Name: "star", Parts: []m.Rule{requiring(t, "Service", "a*")}},
		convert.Rule{Name: "idle", Parts: []m.Rule{{Verb: m.Require{}}}},
		convert.Rule{Name: "system", Parts: []m.Rule{system}},
	))[0]
	assert.Equal(t, `apiVersion: usher.internal/v1
kind: Policy
name: p
rules:
  - name: a-rule
    match: {kinds: [Service]}
    require:
      - {path: spec.selector, present: true}

  - name: a-rule-2
    accept: [attach-gets-past]
    match: {kinds: [Pod/exec]}
    require:
      - {path: container, present: true}

  - name: own-slip
    accept: [unknown-field]
    match: {kinds: [Service]}
    require:
      - {path: spec.selektor, present: true}
---
apiVersion: usher.internal/v1
kind: Policy
name: p-system
includeNamespaces: [kube-system]
accept: [system-pods]
rules:
  - name: system
    match:
      kinds: [Pod]
      namespaces: [kube-system]
    require:
      - {path: spec.hostname, present: true}
`, string(p.Text))
	assert.Equal(t, convert.Partly, p.Outcome())
	assert.Contains(t, p.Rules[0].Notes[0], "attach-gets-past")
	assert.ErrorContains(t, p.Rules[1].Refusal, "the warning unknown-field")
	assert.ErrorContains(t, p.Rules[3].Refusal, "match.kinds is missing")
	assert.ErrorContains(t, p.Rules[4].Refusal, "no path can name")
	assert.Contains(t, p.Rules[5].Notes[0], "nothing is written")
}

func TestNamesAreLegalAndUnique(t *testing.T) {
	long := strings.Repeat("x", 70)
	objects := importtest.Objects(t, things("name: a.b", "name: a-b", "name: a-b, namespace: shop", "name: watchdog", "name: "+long, "name: "+long+"y", "name: ../..", "name: mine", "name: other", "name: again"))
	earlier := []convert.Earlier{
		{Name: "handmade", Policies: []string{"mine"}}, {Name: "other", Origin: "Gadget other", Policies: []string{"other"}},
		{Name: "again-2", Origin: "Thing again", Policies: []string{"again-2"}},
	}
	policies := convert.Run(convert.NewInput(objects, nil), earlier, making(convert.Rule{Parts: []m.Rule{requiring(t, "Service", "spec")}}))
	var names []string
	for _, p := range policies {
		names = append(names, p.Name)
	}
	assert.Equal(t, []string{"a-b-2", "a-b", "a-b-shop", "watchdog-2", long[:63], long[:61] + "-2", "policy", "mine-2", "other-2", "again-2"}, names)
	importtest.Install(t, importtest.Text(t, policies), "")
}

func TestAPolicyThatNoSourceTakesIsLeftOut(t *testing.T) {
	policies := importtest.Convert(t, things("name: a")+"---\n{apiVersion: kyverno.io/v9, kind: FuturePolicy, metadata: {name: p}, spec: {}}")
	require.Len(t, policies, 1)
	assert.Equal(t, convert.None, policies[0].Outcome())
}

func TestKindsAreResolvedFromObjects(t *testing.T) {
	kinds := convert.NewInput(nil, importtest.Objects(t, things("name: a")+`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: lab.example.com, scope: Cluster, names: {kind: Mouse, plural: mice}}}
---
{apiVersion: serving.example.com/v1, kind: Service}`)).Kinds
	spell := func(found []target.Target, err error) (text string) {
		if err != nil {
			return err.Error()
		}
		for _, t := range found {
			text += t.String() + " " + t.Resource + ";"
		}
		return text
	}
	assert.Equal(t, "lab.example.com/*/Mouse mice;", spell(kinds.Named("*", "*", "Mouse", "")))
	assert.Equal(t, "v1/Service services;serving.example.com/*/Service services;", spell(kinds.Named("*", "*", "Service", "")))
	assert.Equal(t, "a custom kind is not known: Rat", spell(kinds.Named("*", "*", "Rat", "")))
	assert.Equal(t, "a kind cannot be named in Usher: apps/Pod", spell(kinds.Named("apps", "*", "Pod", "")))
	assert.Equal(t, "lab.example.com/v2/Mouse mice;", spell(kinds.OfResource("lab.example.com", "v2", "mice", "")))
	assert.Equal(t, "apps/v1/Deployment/scale deployments;", spell(kinds.OfResource("apps", "*", "deployments", "scale")))
	assert.Equal(t, "events.k8s.io/v1/Event events;", spell(kinds.OfResource("events.k8s.io", "*", "events", "")))
	cluster, known := kinds.ClusterScoped(target.Of("lab.example.com/v1", "Mouse"))
	assert.True(t, cluster && known)
}
