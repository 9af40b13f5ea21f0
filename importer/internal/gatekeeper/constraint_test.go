package gatekeeper

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/importer/internal/convert"
	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/importer/internal/source"
)

func constraintOf(kind, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1beta1, kind: %s, metadata: {name: c}, spec: {%s}}\n", constraintGroup, kind, spec)
}

// always is a constraint that refuses whatever it matches.
func always(spec string) string {
	return constraintOf("K8sRequiredLabels", "parameters: {labels: [{key: never}]}, "+spec)
}

func TestMatch(t *testing.T) {
	const (
		kinds  = `kinds: [{apiGroups: ["", rbac.authorization.k8s.io, example.com], kinds: [ConfigMap, Namespace, ClusterRole, Widget, Gadget]}], `
		stored = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1}]}}`
	)
	objects := []string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: map, namespace: shop, labels: {tier: web}}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: system, generateName: ma, namespace: kube-system}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role, labels: {tier: web}}}",
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: widget, namespace: shop}}",
		"{apiVersion: example.com/v1, kind: Gadget, metadata: {name: gadget}}",
	}
	for match, want := range map[string]string{
		"source: Original":                                   "map system shop role widget gadget",
		"scope: Cluster":                                     "shop role gadget",
		"scope: Namespaced":                                  "map system widget",
		"namespaces: [kube-*]":                               "system role gadget",
		`excludedNamespaces: ["*op"]`:                        "system role gadget",
		"name: ma*":                                          "map system",
		`name: "*get"`:                                       "widget gadget",
		"labelSelector: {matchLabels: {tier: web}}":          "map role",
		"namespaceSelector: {matchLabels: {env: prod}}":      "map shop role widget gadget",
		"namespaceSelector: {matchLabels: {env: somewhere}}": "role gadget",
	} {
		cluster := importtest.Install(t, importtest.Text(t, importtest.Convert(t, always("match: {"+kinds+match+"}"), Source)), stored)
		var refused []string
		for _, o := range objects {
			if outcome := cluster.Create(o); outcome.Denied() {
				refused = append(refused, outcome.Request.Name)
			}
		}
		assert.Equal(t, want, strings.Join(refused, " "), match)
	}
}

func TestActionsAndTheInstallsSettingsAreKept(t *testing.T) {
	const match, scoped = `match: {kinds: [{apiGroups: [""], kinds: [Secret]}]}, `, "enforcementAction: scoped, scopedEnforcementActions: "
	for text, want := range map[string]string{
		always(match): "name: c\nfailurePolicy: Ignore\nincludeNamespaces: [kube-system, kube-node-lease]\nrules:",
		always(match + "enforcementAction: warn"):                                                     "action: warn",
		always(match + "enforcementAction: dryrun"):                                                   "action: audit",
		always(match + scoped + "[{action: deny, enforcementPoints: [{name: audit.gatekeeper.sh}]}]"): "action: audit",
		always(match + scoped + `[{action: deny, enforcementPoints: [{name: gator.gatekeeper.sh}]}, {action: warn, enforcementPoints: [{name: "*"}]}]`): "action: warn",
		always(match) + `---
{apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, metadata: {name: config},
  spec: {match: [{processes: [webhook], excludedNamespaces: [kube-*]}, {processes: [audit], excludedNamespaces: [shop]}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [{name: validation.gatekeeper.sh, failurePolicy: Fail}]}`: `failurePolicy: Fail
rules:
  - name: c
    match: {kinds: [Secret]}
    except:
      - {namespaces: [kube-*]}
`,
		constraintOf("K8sReplicaLimits", "match: {kinds: [{apiGroups: [autoscaling], kinds: [Scale]}]}, parameters: {ranges: [{min_replicas: 1, max_replicas: 2}]}"): "kinds: [Deployment/scale, ",
	} {
		assert.Contains(t, importtest.Text(t, importtest.Convert(t, text, Source)), want)
	}
}

func TestWhatCannotBeExactIsLeftOut(t *testing.T) {
	const pods = `match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}, `
	type result struct {
		outcome convert.Outcome
		reason  string
	}
	for text, want := range map[string]result{
		always(""):                                   {convert.Partly, "no cluster-scoped kind"},
		constraintOf("K8sPSPHostNamespace", ""):      {convert.Partly, "custom kinds"},
		always("match: {source: Generated}"):         {convert.None, "ExpansionTemplate"},
		always("match: {kinds: [{kinds: [Mouse]}]}"): {convert.None, "custom kind is not known"},
		always(pods + "enforcementAction: block"):    {convert.None, `"block"`},
		constraintOf("K8sOurOwn", pods):              {convert.None, "Rego is not converted"},
		always(pods + "enforcementAction: scoped, scopedEnforcementActions: [{action: deny, enforcementPoints: [{name: vap.k8s.io}]}]"): {convert.None, "ValidatingAdmissionPolicy"},
		constraintOf("K8sRequiredLabels", pods+"parameters: {labels: [team]}"):                                                          {convert.None, "must be a mapping"},
		constraintOf("K8sRequiredLabels", pods+`parameters: {labels: [{key: a, allowedRegex: "(?=a)"}]}`):                               {convert.None, "regexp"},
		constraintOf("K8sPSPSeccomp", pods+"parameters: {allowedProfiles: [RuntimeDefault]}"):                                           {convert.None, "its CEL does not"},
		constraintOf("K8sHorizontalPodAutoscaler", "parameters: {minimumReplicaSpread: 2}"):                                             {convert.None, "arithmetic"},
		constraintOf("K8sHorizontalPodAutoscaler", "parameters: {enforceScaleTargetRef: true}"):                                         {convert.None, "syncs"},
		constraintOf("K8sPSPFSGroup", "match: {kinds: [{kinds: [Pod, Job]}]}, parameters: {rule: MustRunAs}"):                           {convert.Partly, "for lack of a field"},
		"{apiVersion: expansion.gatekeeper.sh/v1beta1, kind: ExpansionTemplate, metadata: {name: e}}":                                   {convert.None, "ExpansionTemplate"},
		mutation{kind: "Assign", spec: "location: spec.a, parameters: {assign: {externalData: {provider: p}}}"}.source(t):               {convert.None, "external data"},
		mutation{kind: "Assign", spec: "location: 'spec.a[', parameters: {assign: {value: 1}}"}.source(t):                               {convert.None, "no location"},
		mutation{kind: "Assign", spec: "location: metadata.labels.a, parameters: {assign: {value: a}}"}.source(t):                       {convert.None, "does not let"},
	} {
		p := importtest.Convert(t, text, Source)[0]
		require.Equal(t, want.outcome, p.Outcome(), text)
		assert.ErrorContains(t, p.Rules[len(p.Rules)-1].Refusal, want.reason)
	}
}

func TestATemplateMustBeTheKnownOne(t *testing.T) {
	const given = `
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
spec:
  crd: {spec: {names: {kind: Own}, validation: {openAPIV3Schema: {properties: {size: {type: integer}}}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - {engine: K8sNativeValidation, source: {validations: [{expression: object.size < 2, message: too large}]}}
        - engine: Rego
          source:
            rego: |
              package own
              violation[{"msg": "too # large"}] { input.size > 1 }
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Own, spec: {parameters: {size: 1}}}`
	own := template{digests: digest(`package own violation[{"msg":"too # large"}]{input.size>1}`) + " " + digest("object.size<2")}
	check := func(text string) error {
		objects := importtest.Objects(t, text)
		c := conversion{install: readInstall(convert.NewInput([]*source.Object{objects[1]}, objects[:1])), object: objects[1]}
		return c.checkTemplate(own, objects[1].Peek().Get("spec", "parameters"))
	}
	require.NoError(t, check(given))
	require.NoError(t, check(strings.Replace(given, "package own", "package  own # ours", 1)))
	for _, edit := range [][2]string{
		{"> 1", "> 2"}, {"# large", "# big"}, {"< 2", "< 3"}, {"type: integer", "default: 1"}, {"{size: {type", "{width: {type"},
		{"            rego: |", "            libs: [package lib.own]\n            rego: |"}, {"      code:", "      operations: [DELETE]\n      code:"},
	} {
		assert.Error(t, check(strings.Replace(given, edit[0], edit[1], 1)), edit)
	}
	p := importtest.Convert(t, strings.ReplaceAll(given, "Own", "K8sPSPHostNamespace"), Source)[0]
	assert.ErrorContains(t, p.Rules[0].Refusal, "the template differs")
}
