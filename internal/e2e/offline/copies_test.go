//go:build e2e

package offline_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

func TestAnAppArmorAnnotationIsJudgedAsTheFieldThatItBecomes(t *testing.T) {
	const (
		annotations = `annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}`
		spec        = `spec: {containers: [{name: app, image: "app:1"}]}`
		pod         = `{apiVersion: v1, kind: Pod, metadata: {name: web, ` + annotations + `}, ` + spec + `}`
		deployment  = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}, ` + annotations + `}, ` + spec + `}}}`
	)
	policy := policyOf(t, `{name: confined, require: [{path: $container.securityContext.appArmorProfile.type, noneOf: [Unconfined]}]}`)
	cluster := e2e.Shared(t)
	cluster.Install(t, e2e.Options{Policy: policy, Certs: "static"})
	kubectl := cluster.NewNamespace(t)
	for _, object := range []string{pod, deployment} {
		offline := checkJSON(t, object, "--policy", policy)
		require.Len(t, denials(offline), 1)
		assert.Contains(t, kubectl.Stdin(object).Refused(t, "create", "-f", "-"), offline.Results[0].Findings[0].Text())
		assert.Len(t, audit(t, 1, "--policy", policy, write(t, "object.yaml", object)).findings(), 1)
	}
}
