//go:build e2e

package admission_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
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

// A standard is the API server's own. With [standard.allowedSince134], its fields are
// every way in which it differs from that of internal/latest's version.
type standard struct {
	// hasUserNamespaces is false if the API server drops hostUsers and procMount before admission.
	hasUserNamespaces bool
	checksProbeHosts  bool
	// unknown swaps each value that only later versions allow for one that all allow.
	unknown *strings.Replacer
}

func standardOf(t *testing.T, cluster *e2e.Cluster) standard {
	var unknown []string
	if !cluster.AtLeast(t, "1.31") {
		unknown = append(unknown, "container_engine_t", "container_t")
	}
	if !cluster.AtLeast(t, "1.32") {
		unknown = append(unknown, "tcp_rmem", "tcp_syncookies", "tcp_wmem", "tcp_syncookies")
	}
	return standard{cluster.AtLeast(t, "1.33"), cluster.AtLeast(t, "1.34"), strings.NewReplacer(unknown...)}
}

// allowedSince134 returns the controls that the Pod breaks only up to that version.
func (s standard) allowedSince134(pod corev1.Pod) (controls []string) {
	if s.hasUserNamespaces && pod.Spec.HostUsers != nil && !*pod.Spec.HostUsers {
		controls = append(controls, "runAsNonRoot", "runAsUser", "procMount")
	}
	if security := pod.Spec.SecurityContext; security != nil && slices.ContainsFunc(security.Sysctls, func(s corev1.Sysctl) bool {
		return s.Name == "net.ipv4.tcp_slow_start_after_idle" || s.Name == "net.ipv4.tcp_notsent_lowat"
	}) {
		controls = append(controls, "sysctls")
	}
	return controls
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
	cluster.Install(t, e2e.Options{Policy: writePolicy(t,
		policyFor("baseline", "[{name: standard, podSecurity: baseline}]")+"---\n"+header+
			policyFor("restricted", "[{name: standard, podSecurity: restricted}]"))})
	pods := append(podgen.NearlyRestricted(1, 1100), podgen.Pods(1, 100)...)
	standard := standardOf(t, cluster)

	for _, level := range []string{"baseline", "restricted"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			builtIn := cluster.NewNamespace(t, "pod-security.kubernetes.io/enforce="+level)
			usher := cluster.NewNamespace(t, level+"=enforced")
			reasons := map[string]*regexp.Regexp{}
			for control, reason := range reasonsOfControls(level) {
				reasons[control] = regexp.MustCompile(`(?::latest": |\), )` + regexp.QuoteMeta(reason) + `s? \(`)
			}
			if !standard.hasUserNamespaces {
				delete(reasons, "procMount")
				delete(reasons, "procMount_restricted")
			}
			named := regexp.MustCompile(`\(` + level + ` control (\w+)\)`)

			compared, admitted, timesBroken := 0, 0, map[string]int{}
			for _, pod := range pods {
				body, err := json.Marshal(pod)
				require.NoError(t, err)
				theirs := tryPod(t, cluster, builtIn, standard.unknown.Replace(string(body)))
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
				if !standard.checksProbeHosts && strings.Contains(string(body), `"host":`) {
					timesBroken["hostProbesAndHostLifecycle"]++
					want["hostProbesAndHostLifecycle"] = true
				}
				for _, control := range standard.allowedSince134(pod) {
					delete(want, control)
				}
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
			t.Logf("%d Pods, %d admitted; times that each control was broken: %v", compared, admitted, timesBroken)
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
