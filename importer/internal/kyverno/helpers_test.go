package kyverno_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/importer/internal/importtest"
	"github.com/usher/usher/importer/internal/kyverno"
)

// policy is an enforced ClusterPolicy. Its rule is in flow style, without its braces and its name.
func policy(rule string, settings ...string) string {
	return `{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}, spec: {validationFailureAction: Enforce, ` +
		strings.Join(append(settings, `rules: [{name: r, `+strings.ReplaceAll(rule, "\t", " ")+`}]}}`), ", ")
}

func on(kind, rule string) string {
	return `match: {any: [{resources: {kinds: [` + kind + `], operations: [CREATE]}}]}, ` + rule
}

func converted(t *testing.T, documents string) string {
	t.Helper()
	return importtest.Text(t, importtest.Convert(t, "---\n"+documents, kyverno.Source))
}

func install(t *testing.T, documents, stored string) *importtest.Cluster {
	t.Helper()
	return importtest.Install(t, converted(t, documents), stored)
}

func pod(spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {` + spec + `}}`
}

func podWith(spec string) string { return pod(`containers: [{name: app, image: app}], ` + spec) }

func container(fields string) string { return pod(`containers: [{name: app, ` + fields + `}]`) }

func deployment(spec string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {` + spec + `}}}}`
}

func configMap(metadata string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, ` + metadata + `}}`
}

func labelled(labels string) string { return configMap(`labels: {` + labels + `}`) }

// verdicts are new objects that a policy must admit, and must refuse.
type verdicts struct {
	name, policy, stored string
	admits, refuses      []string
}

func play(t *testing.T, all ...verdicts) {
	for _, v := range all {
		t.Run(v.name, func(t *testing.T) {
			cluster := install(t, v.policy, v.stored)
			for _, object := range v.admits {
				outcome := cluster.Create(object)
				assert.False(t, outcome.Denied(), "%s\n%v\n%s", object, outcome.Findings, converted(t, v.policy))
			}
			for _, object := range v.refuses {
				outcome := cluster.Create(object)
				assert.True(t, outcome.Denied() && outcome.Findings[0].Webhook == "p", "%s\n%v\n%s", object, outcome.Findings, converted(t, v.policy))
			}
		})
	}
}

func all(build func(string) string, parts ...string) (objects []string) {
	for _, part := range parts {
		objects = append(objects, build(part))
	}
	return objects
}
