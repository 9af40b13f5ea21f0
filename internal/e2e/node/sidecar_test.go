//go:build e2e

package node

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/usher/usher/internal/e2e"
)

// jobEndsWithItsSidecar waits for less than the Pod's grace period, after which the sidecar would end with 137.
func jobEndsWithItsSidecar(t *testing.T, apps e2e.Kubectl) {
	apps.Apply(t, fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app: report}
      annotations: {sidecar.example.com/inject: log-shipper}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: %.0f
      containers:
        - name: app
          image: %s
          command: [sh, -c, "exec >>/var/log/app/app.log; echo first; sleep 2; echo last"]
`, (e2e.Patience+time.Minute).Seconds(), busybox))
	awaitField(t, apps, "job/report", "{.status.succeeded}", "1")

	assert.Equal(t, "log-shipper 0", apps.Must(t, "get", "pods", "--selector=app=report",
		"-o=jsonpath={.items[*].status.initContainerStatuses[*].name} {.items[*].status.initContainerStatuses[*].state.terminated.exitCode}"))
	shipped := apps.Must(t, "logs", "job/report", "--container=log-shipper")
	assert.Contains(t, shipped, "first\n")
	assert.Contains(t, shipped, "last\n", "the line that the Job wrote as it ended")
}
