package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADenyThatSeemsMeantForOneVersionIsWarnedOf(t *testing.T) {
	for match, version := range map[string]string{
		`kinds: [autoscaling/v1/HorizontalPodAutoscaler]`:                                                            "v1",
		`kinds: [autoscaling/v1/HorizontalPodAutoscaler], namespaces: [shop]`:                                        "v1",
		`kinds: ["autoscaling/v1/*"]`:                                                                                "v1",
		`kinds: [flowcontrol.apiserver.k8s.io/v1beta3/FlowSchema]`:                                                   "v1beta3",
		`kinds: [a.io/v1alpha1/Cog]`:                                                                                 "v1alpha1",
		`kinds: [a.io/v1/Cog, a.io/Gear, HorizontalPodAutoscaler, "apps/v1/*"]`:                                      "",
		`kinds: [a.io/v1alpha1/Cog, a.io/v1/Cog]`:                                                                    "",
		`kinds: [a.io/v1alpha1/Cog], labels: {a: b}`:                                                                 "",
		`kinds: [apps/v1beta1/Deployment, autoscaling/v2beta2/HorizontalPodAutoscaler]`:                              "",
		`kinds: [autoscaling/v1/HorizontalPodAutoscaler], where: [{path: $request.requestKind.version, equals: v1}]`: "",
	} {
		set, err := compile(oneRule("match: {" + match + "}, deny: x"))
		require.NoError(t, err, match)
		if version == "" {
			assert.Empty(t, set.Warnings, match)
		} else if assert.Len(t, set.Warnings, 1, match) {
			assert.Contains(t, set.Warnings[0], "where: [{path: $request.requestKind.version, equals: "+version+"}]")
		}
	}
}
