//go:build e2e

package offline_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/check/report"
	"github.com/usher/usher/internal/e2e"
)

func denials(c checked) (all []string) {
	for _, result := range c.Results {
		if result.Verdict == report.Denied {
			all = append(all, result.Object.String())
		}
	}
	return all
}

func TestAWholeClusterFromKubectlGet(t *testing.T) {
	cluster := e2e.Shared(t)
	selected, other := cluster.NewNamespace(t, "usher=enabled"), cluster.NewNamespace(t)
	for _, kubectl := range []e2e.Kubectl{selected, other} {
		kubectl.Must(t, "create", "deployment", "fine", "--image=app:1")
		kubectl.Must(t, "create", "deployment", "greedy", "--image=app:1", "--replicas=0")
		kubectl.Must(t, "set", "resources", "deployment/greedy", "--limits=memory=64Gi")
	}
	const kinds = "deployments,services,configmaps,secrets,serviceaccounts,clusterroles,namespaces"
	for _, format := range []string{"yaml", "json"} {
		dump := cluster.Must(t, "get", kinds, "-A", "--show-managed-fields", "-o", format)
		c := checkJSON(t, dump)
		assert.Greater(t, c.Summary.Objects, 100)
		assert.Empty(t, c.Summary.AssumedNamespaces)
		require.Equal(t, []string{"Deployment " + selected.Namespace + "/greedy"}, denials(c))
		finding := c.Results[slices.IndexFunc(c.Results, func(r report.Result) bool { return r.Verdict == report.Denied })].Findings
		assert.Contains(t, strings.Split(dump, "\n")[finding[len(finding)-1].Line-1], "64Gi")
	}
}

func TestKustomizeOutput(t *testing.T) {
	built := e2e.Command(t, "kubectl", "kustomize", "testdata/kustomize")
	c := checkJSON(t, built, "--policy", e2e.Path(t, "examples/policies/no-latest-tag/policy.yaml"))
	require.Len(t, c.Results, 3)
	require.Equal(t, []string{"Deployment kustomized/web"}, denials(c))
	assert.Contains(t, strings.Split(built, "\n")[c.Results[2].Findings[0].Line-1], "image: web:latest")
}

func TestAuditAnnotationsNameTheRulesThatChangedAWorkloadsPods(t *testing.T) {
	cluster := e2e.Shared(t)
	cluster.Install(t, e2e.Options{Certs: "static"})
	kubectl := cluster.NewNamespace(t, "usher=enabled")
	const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {sidecar.example.com/inject: log-shipper}
    spec: {containers: [{name: app, image: "app:1"}]}
`
	predicted := checkJSON(t, deployment).Results[0].PodsChangedBy
	require.Equal(t, []string{"log-shipper", "default-resources"}, predicted)

	kubectl.Apply(t, deployment)
	var created e2e.AuditEvent
	e2e.Await(t, "the Pod", func() bool {
		return slices.ContainsFunc(cluster.Audit(t), func(e e2e.AuditEvent) bool {
			created = e
			return e.Verb == "create" && e.Object.Resource == "pods" && e.Object.Namespace == kubectl.Namespace && e.Status.Code == 201
		})
	})
	assert.Equal(t, predicted, changedBy(created))
}
