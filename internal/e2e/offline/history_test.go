//go:build e2e

package offline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

func TestAnAuditLeavesOutWhatHasFinished(t *testing.T) {
	cluster := e2e.Shared(t)
	kubectl := cluster.NewNamespace(t)
	end := func(selector, status string) {
		pod := strings.Fields(kubectl.Must(t, "get", "pods", "-o=name", "-l="+selector))[0]
		kubectl.Must(t, "patch", pod, "--subresource=status", "--type=merge", `-p={"status":`+status+`}`)
	}
	kubectl.Must(t, "create", "deployment", "web", "--image=app:latest", "--replicas=2")
	kubectl.Must(t, "create", "cronjob", "mended", "--image=app:latest", "--schedule=0 0 30 2 *")
	kubectl.Must(t, "create", "job", "mended-1", "--from=cronjob/mended")
	kubectl.Must(t, "set", "image", "cronjob/mended", "*=app:2")
	kubectl.Must(t, "create", "job", "once", "--image=app:latest")
	kubectl.Must(t, "run", "bare", "--image=app:latest", "--restart=Never")
	awaitPods(t, kubectl, 5)
	args := []string{"--policy", policyOf(t, "{name: tags, requireImages: {denyTags: [latest]}}"), "--kubeconfig", cluster.Kubeconfig(), "-n", kubectl.Namespace}
	assert.Len(t, audit(t, 1, args...).findings(), 4)

	end("app=web", `{"phase":"Failed","reason":"Evicted"}`)
	for _, selector := range []string{"job-name=mended-1", "job-name=once", "run=bare"} {
		end(selector, `{"phase":"Succeeded"}`)
	}
	awaitPods(t, kubectl, 6)
	kubectl.Must(t, "wait", "--for=condition=Complete", "job/mended-1", "job/once", "--timeout="+e2e.Patience.String())
	assert.Equal(t, []string{"Deployment web: deny tags, 2 Pods", "Job once: deny tags, 0 Pods"}, audit(t, 1, args...).findings())
}
