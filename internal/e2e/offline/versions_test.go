//go:build e2e

package offline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestABareDenyOfOneVersionRefusesTheOthersOfflineToo(t *testing.T) {
	const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	const gear = `{apiVersion: versions.example.com/v1, kind: Gear, metadata: {name: web}}`
	cluster := e2e.Shared(t)
	cluster.ApplyCRDs(t, write(t, "crd.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gears.versions.example.com},
  spec: {group: versions.example.com, scope: Namespaced, names: {kind: Gear, plural: gears}, versions: [
    {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object}}},
    {name: v1beta1, served: false, storage: false, schema: *schema}]}}`))
	kubectl := cluster.NewNamespace(t)
	kubectl.Apply(t, gear)
	policy := policyOf(t, `{name: old, match: {kinds: [autoscaling/v1/HorizontalPodAutoscaler, versions.example.com/v1beta1/Gear], operations: [CREATE]}, deny: too old}`)
	cluster.Install(t, e2e.Options{Policy: policy, Certs: "static"})
	args := []string{"--policy", policy, "--kubeconfig", cluster.Kubeconfig(), "-n", kubectl.Namespace}

	for _, object := range []string{autoscaler, gear} {
		offline := checkJSON(t, object, append(args, "--cluster")...)
		require.Len(t, denials(offline), 1)
		sameVerdict(t, offline.Results[0], submit(t, cluster.NewNamespace(t), object))
	}

	found := audit(t, 2, args...)
	require.Len(t, found.Problems, 1)
	assert.Contains(t, found.Problems[0].Message, "cannot audit Gear "+kubectl.Namespace+"/web: it cannot be judged by the rules for v1beta1")
}
