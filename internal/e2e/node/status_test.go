//go:build e2e

package node

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/e2e"
)

// statusFollowsFaults breaks what only a real node shows: the Service's port, the Pods, and their volume.
func (in install) statusFollowsFaults(t *testing.T) {
	status := func(flags ...string) e2e.Result {
		return in.home.Usher(t, append([]string{"status", "--install", in.home.Namespace + "/" + in.name}, flags...)...)
	}
	awaitWell := func() {
		result := status("--wait", e2e.Patience.String())
		require.Zero(t, result.ExitCode, result.Stdout+result.Stderr)
		assert.Equal(t, 2, strings.Count(result.Stdout, ": ready\n"), result.Stdout)
	}
	awaitFault := func(reason string) {
		e2e.Await(t, "status to report "+reason, func() bool {
			result := status()
			return result.ExitCode == 1 && strings.Contains(result.Stdout, "\n"+reason+"\n")
		})
	}
	setTargetPort := func(port string) {
		in.home.Must(t, "patch", "service", in.name, "--type=json", "-p", `[{"op":"replace","path":"/spec/ports/0/targetPort","value":`+port+`}]`)
	}
	scale := func(replicas string) { in.home.Must(t, "scale", "deployment/"+in.name, "--replicas="+replicas) }

	awaitWell()
	setTargetPort("9")
	awaitFault("Unreachable")
	setTargetPort(`"https"`)
	awaitWell()

	scale("0")
	awaitFault("Down")
	if in.keepsLastPolicy {
		policy := in.home.Must(t, "get", "configmap", in.name+"-policy", "-o=json")
		in.home.Must(t, "delete", "configmap", in.name+"-policy")
		scale("2")
		in.await(t)
		awaitFault("PolicyNotLoaded")
		in.home.Stdin(policy).Must(t, "create", "-f", "-")
	} else {
		scale("2")
	}
	awaitWell()
}
