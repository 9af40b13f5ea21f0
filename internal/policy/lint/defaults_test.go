package lint_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADefaultThatTheAPIServerHasFilledInIsWarnedOf(t *testing.T) {
	const (
		alike = " before any webhook, on Pods and on the workload kinds alike, so this default never applies: "
		set   = "use set, with a where"
	)
	for rule, want := range map[string]string{
		`match: {kinds: [CronJob]}, default: [{path: $container.imagePullPolicy, value: Always}]`:     "imagePullPolicy" + alike + set,
		`default: [{path: $container.readinessProbe.timeoutSeconds, value: 5}]`:                       "timeoutSeconds" + alike + set,
		`default: [{path: "$container.ports[name=dns].protocol", value: UDP}]`:                        "protocol" + alike + set,
		`each: $pod.spec.volumes, default: [{path: $item.secret.defaultMode, value: 256}]`:            "defaultMode" + alike + set,
		`default: [{path: $pod.spec.securityContext, value: {runAsNonRoot: true}}]`:                   "securityContext" + alike + "write a default for each field",
		`default: [{path: $pod.spec.tolerations, value: [{key: a}]}]`:                                 "never applies to a Pod: write it on the workload kinds",
		`match: {kinds: [Deployment]}, default: [{path: spec.replicas, value: 2}]`:                    "replicas before any webhook, on every Deployment",
		`match: {kinds: [Job]}, default: [{path: spec.backoffLimit, value: 2}]`:                       "backoffLimit before any webhook, on every Job",
		`match: {kinds: [Service]}, default: [{path: spec.type, value: NodePort}]`:                    "type before any webhook, on every Service",
		`match: {kinds: [Deployment]}, default: [{path: spec.replicas, value: 2, replaceZero: true}]`: "",
		`match: {kinds: [Job]}, default: [{path: $pod.spec.serviceAccountName, value: a}]`:            "",
		`match: {kinds: [Job]}, default: [{path: spec.ttlSecondsAfterFinished, value: 60}]`:           "",
		`match: {kinds: [a.io/v1/Deployment]}, default: [{path: spec.replicas, value: 2}]`:            "",
		`default: [{path: $pod.spec.securityContext.runAsNonRoot, value: true}]`:                      "",
		`default: [{path: '$pod.spec.nodeSelector["a.io/b"]', value: c}]`:                             "",
	} {
		assertWarning(t, rule, want)
	}
}

func TestScalingPastARuleThatAScaleCannotShowIsWarnedOf(t *testing.T) {
	for _, rule := range []string{
		`match: {kinds: [Deployment]}, except: [{where: [{path: spec.replicas, max: 1}]}], require: [{path: $pod.spec.affinity, present: true}]`,
		`match: {kinds: [Deployment], where: [{path: spec.replicas, above: 1}]}, requireResources: {limits: [cpu]}`,
	} {
		_, report := linted(t, rule)
		assert.Contains(t, fmt.Sprint(report.Warnings), "kubectl scale and controllers get past it", rule)
	}
}

func TestATestOfTheRequestsAddressIsWarnedOfWhereItWouldFreezeObjects(t *testing.T) {
	for rule, want := range map[string]string{
		`match: {kinds: [Service]}, require: [{path: $request.namespace, noneOf: [default]}]`:                       "cannot even be labelled or scaled down: test metadata.namespace",
		`match: {kinds: [Service]}, require: [{not: {path: $request.name, like: [kube-*]}}]`:                        "test metadata.name",
		`match: {kinds: [Service], operations: [CREATE]}, require: [{path: $request.namespace, noneOf: [default]}]`: "",
		`match: {kinds: [Pod/exec, Pod/attach]}, require: [{path: $request.namespace, noneOf: [default]}]`:          "",
		`match: {kinds: [Service]}, require: [{path: metadata.name, like: ["${{ $request.namespace }}-*"]}]`:        "",
	} {
		assertWarning(t, rule, want)
	}
}

// assertWarning expects no warning if want is empty.
func assertWarning(t *testing.T, rule, want string) {
	t.Helper()
	_, report := linted(t, rule)
	require.Empty(t, report.Errors, rule)
	if want == "" {
		assert.Empty(t, report.Warnings, rule)
	} else if assert.Len(t, report.Warnings, 1, rule) {
		assert.Contains(t, fmt.Sprint(report.Warnings[0]), want, rule)
	}
}
