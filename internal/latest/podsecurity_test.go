package latest_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	upstream "k8s.io/pod-security-admission/policy"

	"github.com/usher/usher/internal/e2e/podgen"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy"
)

// The end-to-end tests have API servers of only two versions.
func TestPodSecurityAgreesWithKubernetesOwnChecksAtEveryVersion(t *testing.T) {
	theirs, err := upstream.NewEvaluator(upstream.DefaultChecks(), nil)
	require.NoError(t, err)
	pods, control := podgen.NearlyRestricted(2, 700), regexp.MustCompile(` control (\w+)\)$`)
	pods = slices.DeleteFunc(pods, isInvalid)
	for _, pod := range pods {
		for i := range pod.Spec.Volumes {
			if source := &pod.Spec.Volumes[i].VolumeSource; *source == (corev1.VolumeSource{}) {
				source.EmptyDir = &corev1.EmptyDirVolumeSource{} // as the API server does first
			}
		}
	}
	for _, level := range []api.Level{api.LevelBaseline, api.LevelRestricted} {
		var changedIn, earlier []int
		for minor := 25; minor <= 38; minor++ {
			version, written := api.MajorMinorVersion(1, minor), fmt.Sprintf("{level: %s, version: v1.%d}", level, minor)
			if minor == 38 {
				version, written = api.LatestVersion(), string(level)
			}
			set, err := policy.Compile([]policy.File{{Name: "p.yaml", Data: []byte("{apiVersion: usher.internal/v1, kind: Policy, rules: [{name: r, podSecurity: " + written + "}]}")}})
			require.NoError(t, err)
			table, err := dispatch.NewTable(set.Webhooks...)
			require.NoError(t, err)

			broken := make([]int, len(pods))
			for i, pod := range pods {
				want := upstream.AggregateCheckResults(theirs.EvaluatePod(api.LevelVersion{Level: level, Version: version}, &pod.ObjectMeta, &pod.Spec))
				object, err := json.Marshal(pod)
				require.NoError(t, err)
				request, err := review.New(review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Namespace: "shop", Object: object})
				require.NoError(t, err)
				result, err := apiserver.Model{Table: table}.Review(t.Context(), dispatch.Validate, "", request, dispatch.Options{})
				require.NoError(t, err)
				got := map[string]bool{}
				for _, f := range result.Findings {
					got[control.FindStringSubmatch(f.Message)[1]] = true
				}
				require.Len(t, got, len(want.ForbiddenReasons), "%s: %s\n%s", written, want.ForbiddenDetail(), object)
				broken[i] = len(got)
			}
			if earlier != nil && !slices.Equal(earlier, broken) {
				changedIn = append(changedIn, minor)
			}
			earlier = broken
		}
		assert.Equal(t, []int{27, 29, 31, 32, 34, 35, 37}, changedIn, "the Pods tell each version of %s from the one before", level)
	}
}

// isInvalid knows the Pods that the API server refuses before any standard would matter.
func isInvalid(pod corev1.Pod) bool {
	probed := func(c corev1.Container) bool {
		return c.RestartPolicy == nil && (cmp.Or(c.StartupProbe, c.LivenessProbe, c.ReadinessProbe) != nil || c.Lifecycle != nil)
	}
	twoSources := func(v corev1.Volume) bool {
		sources := 0
		for _, source := range reflect.ValueOf(v.VolumeSource).Fields() {
			if !source.IsNil() {
				sources++
			}
		}
		return sources > 1
	}
	return slices.ContainsFunc(pod.Spec.InitContainers, probed) || slices.ContainsFunc(pod.Spec.Volumes, twoSources)
}
