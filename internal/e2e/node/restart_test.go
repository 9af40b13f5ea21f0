//go:build e2e

package node

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

const printLimit = `-o=jsonpath={.spec.containers[0].resources.limits.memory}{"\n"}`

// gatedPod is stored but never scheduled, so it costs the nodes nothing.
func gatedPod(resources string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {generateName: gated-, labels: {app: gated}},
  spec: {schedulingGates: [{name: example.com/never}], containers: [{name: app, image: %q, resources: %s}]}}
`, busybox, resources)
}

// keepWriting has one kubectl create ten Pods a second. finish requires that the policy admitted and changed each.
func keepWriting(t *testing.T, apps e2e.Kubectl) (finish func()) {
	t.Helper()
	var limits, failures strings.Builder
	create := apps.Command("create", "-f", "-", "--validate=false", printLimit)
	create.Stdout, create.Stderr = &limits, &failures
	input, err := create.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, create.Start())

	ctx, cancel := context.WithCancel(t.Context())
	sent := 0
	var writer sync.WaitGroup
	writer.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			_, _ = io.WriteString(input, gatedPod("{}")) // a Pod that is lost is missed in the count
			sent++
		}
		_ = input.Close()
		err = create.Wait()
	})
	t.Cleanup(writer.Wait)
	return func() {
		cancel()
		writer.Wait()
		t.Logf("%d writes", sent)
		assert.NoError(t, err, failures.String())
		assert.Equal(t, sent, strings.Count(limits.String(), "256Mi\n"), "the Pods that were stored with the policy's limit")
	}
}

func (in install) restartUnderLoad(t *testing.T, apps e2e.Kubectl) {
	pods := func(kubectl e2e.Kubectl) []string { return strings.Fields(kubectl.Must(t, "get", "pods", "-o=name")) }
	awaitWrites := func() {
		before := len(pods(apps))
		e2e.Await(t, "ten more writes", func() bool { return len(pods(apps)) >= before+10 })
	}
	old := pods(in.home)
	require.Len(t, old, 2)

	finish := keepWriting(t, apps)
	awaitWrites()
	in.home.Must(t, "rollout", "restart", "deployment/"+in.name)
	in.home.Must(t, "rollout", "status", "deployment/"+in.name, timeout())
	// The API server's open connections stay with the old replicas for as long as those run.
	in.home.Must(t, slices.Concat([]string{"wait", "--for=delete", timeout()}, old)...)
	awaitWrites()
	finish()

	assert.Equal(t, "true true", in.home.Field(t, "pods", "{.items[*].status.containerStatuses[*].ready}"))
	assert.Equal(t, "0 0", in.home.Field(t, "pods", "{.items[*].status.containerStatuses[*].restartCount}"))
}
