//go:build e2e

package admission_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/internal/e2e"
	"github.com/usher/usher/internal/e2e/podgen"
)

// reasonsOfControls are the words with which the API server's Pod Security admission names each control.
func reasonsOfControls(level string) map[string]string {
	reasons := map[string]string{
		"appArmorProfile": "forbidden AppArmor profile", "hostNamespaces": "host namespaces", "hostPorts": "hostPort",
		"hostProbesAndHostLifecycle": "probe or lifecycle host", "privileged": "privileged", "seLinuxOptions": "seLinuxOptions",
		"sysctls": "forbidden sysctls", "windowsHostProcess": "hostProcess",
	}
	maps.Copy(reasons, map[string]map[string]string{
		"baseline": {
			"capabilities_baseline": "non-default capabilities", "hostPathVolumes": "hostPath volumes",
			"procMount": "procMount", "seccompProfile_baseline": "seccompProfile",
		},
		"restricted": {
			"capabilities_restricted": "unrestricted capabilities", "restrictedVolumes": "restricted volume types",
			"procMount_restricted": "procMount", "seccompProfile_restricted": "seccompProfile",
			"allowPrivilegeEscalation": "allowPrivilegeEscalation != false", "runAsNonRoot": "runAsNonRoot != true", "runAsUser": "runAsUser=0",
		},
	}[level])
	return reasons
}

// tryPod returns the API server's refusal, which is empty if it would store the Pod.
func tryPod(t *testing.T, cluster *e2e.Cluster, in e2e.Kubectl, pod string) (refusal metav1.Status) {
	if reply, err := cluster.Request(http.MethodPost, "/api/v1/namespaces/"+in.Namespace+"/pods?dryRun=All", pod); err != nil {
		require.NoError(t, json.Unmarshal([]byte(reply), &refusal), err)
	}
	return refusal
}

func TestPodSecurityAgreesWithTheAPIServers(t *testing.T) {
	cluster := e2e.Shared(t)
	minor := 25
	for cluster.AtLeast(t, fmt.Sprint("1.", minor+1)) {
		minor++
	}
	standard := func(level string) string {
		return policyFor(level, fmt.Sprintf("[{name: standard, podSecurity: {level: %s, version: v1.%d}}]", level, minor))
	}
	cluster.Install(t, e2e.Options{Policy: writePolicy(t, standard("baseline")+"---\n"+header+standard("restricted"))})
	pods := append(podgen.NearlyRestricted(1, 1100), podgen.Pods(1, 100)...)

	for _, level := range []string{"baseline", "restricted"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			builtIn := cluster.NewNamespace(t, "pod-security.kubernetes.io/enforce="+level)
			usher := cluster.NewNamespace(t, level+"=enforced")
			reasons := map[string]*regexp.Regexp{}
			for control, reason := range reasonsOfControls(level) {
				reasons[control] = regexp.MustCompile(`(?::latest": |\), )` + regexp.QuoteMeta(reason) + `s? \(`)
			}
			if minor < 33 { // the API server drops procMount before admission
				delete(reasons, "procMount")
				delete(reasons, "procMount_restricted")
			}
			if minor < 34 {
				delete(reasons, "hostProbesAndHostLifecycle")
			}
			named := regexp.MustCompile(`\(` + level + ` control (\w+)\)`)

			compared, admitted, timesBroken := 0, 0, map[string]int{}
			for _, pod := range pods {
				body, err := json.Marshal(pod)
				require.NoError(t, err)
				theirs := tryPod(t, cluster, builtIn, string(body))
				if theirs.Reason == metav1.StatusReasonInvalid {
					continue
				}
				want, got := map[string]bool{}, map[string]bool{}
				for control, reason := range reasons {
					if reason.MatchString(theirs.Message) {
						timesBroken[control]++
						want[control] = true
					}
				}
				require.Equal(t, theirs.Message == "", len(want) == 0, "an unknown refusal: %s", theirs.Message)
				ours := tryPod(t, cluster, usher, string(body))
				for _, match := range named.FindAllStringSubmatch(ours.Message, -1) {
					got[match[1]] = true
				}
				require.Equal(t, want, got, "%s\n%s\n%s", pod.Name, theirs.Message, ours.Message)
				require.Equal(t, len(want) == 0, ours.Message == "", ours.Message)
				compared++
				if ours.Message == "" {
					admitted++
				}
			}
			t.Logf("v1.%d: %d Pods, %d admitted; times that each control was broken: %v", minor, compared, admitted, timesBroken)
			assert.GreaterOrEqual(t, compared, 1000)
			assert.Greater(t, admitted, compared/4)
			assert.Len(t, timesBroken, len(reasons), "every control is broken by some Pod")
		})
	}

	t.Run("a refusal says what would do", func(t *testing.T) {
		kubectl := cluster.NewNamespace(t, "restricted=enforced")
		container := app("a", "securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}}")
		assert.Contains(t, refusal(t, kubectl, deployment("web", 0, container)),
			`spec.template.spec.containers[name=app].securityContext.seccompProfile.type: is not set, but must be one of "RuntimeDefault", "Localhost"; `+
				"or give the whole pod spec.securityContext.seccompProfile.type: RuntimeDefault")

		kubectl.Apply(t, pod("web", "", "securityContext: {seccompProfile: {type: RuntimeDefault}}, "+container))
		debugged := kubectl.Refused(t, "debug", "web", "--image=a", "--container=shell", "--profile=sysadmin")
		assert.Contains(t, debugged, "spec.ephemeralContainers[name=shell].securityContext.privileged")
		assert.NotContains(t, debugged, "[name=app]")
		kubectl.Must(t, "debug", "web", "--image=a", "--container=shell", "--profile=restricted")
	})
}
