package tolerate_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy"
)

const rule = `apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: r
    require:
      - {path: $container.resources.limits.memory, min: 1Gi, max: 8Gi, optional: true}
      - {path: $container.resources.limits.cpu, max: 500m, optional: true}
      - {path: $container.image, like: ["good.io/*"]}
      - {path: $pod.metadata.labels.tier, oneOf: [gold], optional: true}
      - {path: $pod.spec.hostPID, noneOf: [true]}
`

type request = admission.Request[corev1.PodTemplateSpec]

// handler asks what [rule] does, and leaves the words to deny.
func handler(deny func(r *request, at *field.Path, found, wanted string)) *dispatch.Webhook {
	mux := admission.NewMux()
	admission.ValidatePods(mux, "h", func(_ context.Context, r *request) error {
		spec := field.NewPath("spec")
		for list, containers := range map[string][]corev1.Container{"containers": r.Object.Spec.Containers, "initContainers": r.Object.Spec.InitContainers} {
			for i, c := range containers {
				at := spec.Child(list).Index(i)
				switch memory, set := c.Resources.Limits["memory"]; {
				case !set:
				case memory.IsZero() || memory.Cmp(resource.MustParse("8Gi")) > 0:
					deny(r, at.Child("resources", "limits").Key("memory"), memory.String(), "at most 8Gi")
				case memory.Cmp(resource.MustParse("1Gi")) < 0:
					deny(r, at.Child("resources", "limits", "memory"), memory.String(), "at least 1Gi")
				}
				if cpu := c.Resources.Limits.Cpu(); cpu.MilliValue() > 500 {
					deny(r, at.Child("resources", "limits", "cpu"), cpu.String(), "at most 500m")
				}
				if !strings.HasPrefix(c.Image, "good.io/") {
					deny(r, at.Child("image"), c.Image, "from good.io")
				}
			}
		}
		if tier, set := r.Object.Labels["tier"]; set && tier != "gold" {
			deny(r, field.NewPath("metadata", "labels").Key("tier"), tier, "gold")
		}
		if r.Object.Spec.HostPID {
			deny(r, spec.Child("hostPID"), "true", "false")
		}
		return nil
	})
	return handlers.Of(mux).Webhook()
}

type change struct {
	// to is a target, and Pod by default.
	to, old, now string
	allowed      bool
}

func changes() map[string]change {
	pod := func(metadata, spec string, containers ...string) string {
		return fmt.Sprintf("{metadata: {%s}, spec: {%s containers: [%s]}}", metadata, spec, strings.Join(containers, ", "))
	}
	container := func(name, image, limits string) string {
		return fmt.Sprintf("{name: %s, image: %s, resources: {limits: {%s}}}", name, image, limits)
	}
	sized := func(limits string) string { return pod("", "", container("a", "good.io/a", limits)) }
	resize := func(from, to string, allowed bool) change {
		return change{"Pod/resize", sized(from), sized(to), allowed}
	}
	deployment := func(replicas int, template string) string {
		return fmt.Sprintf("{spec: {replicas: %d, template: %s}}", replicas, template)
	}
	good, bad, large := container("a", "good.io/a", ""), container("a", "bad.io/a", ""), container("a", "good.io/a", "memory: 16Gi")
	const mirror = "annotations: {kubernetes.io/config.mirror: a}"
	return map[string]change{
		"a new Pod":                   {now: pod("", "", bad)},
		"a label on an old Pod":       {old: pod("", "", bad), now: pod("labels: {a: b}", "", bad), allowed: true},
		"a toleration on an old Pod":  {old: pod("", "", large), now: pod("", "tolerations: [{key: a}],", large), allowed: true},
		"a new fault beside an old":   {old: pod("", "", bad), now: pod("labels: {tier: tin}", "", bad)},
		"one bad label for another":   {old: pod("labels: {tier: tin}", "", good), now: pod("labels: {tier: lead}", "", good)},
		"one bad image for another":   {old: pod("", "", bad), now: pod("", "", container("a", "bad.io/b", ""))},
		"a new image under a fault":   {old: pod("", "", large), now: pod("", "", container("a", "good.io/b", "memory: 16Gi"))},
		"a new image on the host":     {old: pod("", "hostPID: true,", good), now: pod("", "hostPID: true,", container("a", "good.io/b", ""))},
		"a new image under a label":   {old: pod("labels: {tier: tin}", "", good), now: pod("labels: {tier: tin}", "", container("a", "good.io/b", "")), allowed: true},
		"one of two images is mended": {old: pod("", "", bad, container("b", "bad.io/b", "")), now: pod("", "", bad, container("b", "good.io/b", "")), allowed: true},
		"a finalizer goes":            {old: pod("finalizers: [a]", "", bad), now: pod("", "", bad), allowed: true},
		"a static Pod":                {now: pod(mirror, "nodeName: a,", bad), allowed: true},

		"down towards the bound":    resize("memory: 16Gi", "memory: 12Gi", true),
		"down from far above":       resize("memory: 900Gi", "memory: 800Gi", true),
		"up towards the bound":      resize("memory: 100Mi", "memory: 200Mi", true),
		"a fraction of a processor": resize("cpu: 2", "cpu: 1", true),
		"up and away":               resize("memory: 16Gi", "memory: 20Gi", false),
		"down and away":             resize("memory: 200Mi", "memory: 100Mi", false),
		"past the other bound":      resize("memory: 16Gi", "memory: 100Mi", false),
		"to no limit":               resize("memory: 16Gi", `memory: "0"`, false),
		"out of the bounds":         resize("memory: 2Gi", "memory: 12Gi", false),
		"another amount":            resize("memory: 16Gi, cpu: 100m", "memory: 16Gi, cpu: 200m", true),
		"one better and one worse":  resize("memory: 16Gi, cpu: 1", "memory: 12Gi, cpu: 2", false),
		"a resize with a bad image": {"Pod/resize", pod("", "", container("a", "bad.io/a", "memory: 2Gi")), pod("", "", container("a", "bad.io/a", "memory: 3Gi")), true},

		"a workload is scaled":       {"Deployment", deployment(2, pod("", "", bad)), deployment(1, pod("", "", bad)), true},
		"a workload makes new Pods":  {"Deployment", deployment(2, pod("", "", bad)), deployment(2, pod("labels: {a: b}", "", bad)), false},
		"a template is made smaller": {"Deployment", deployment(2, sized("memory: 16Gi")), deployment(2, sized("memory: 12Gi")), false},
	}
}

func (c change) judgedBy(t *testing.T, webhook *dispatch.Webhook) *dispatch.Result {
	table, err := dispatch.NewTable(webhook)
	require.NoError(t, err)
	spec := review.Spec{Operation: target.Create, Namespace: "shop", Name: "a", User: "system:node:a", Groups: []string{"system:nodes"}}
	spec.Target, err = target.Parse(cmp.Or(c.to, "Pod"))
	require.NoError(t, err)
	spec.Object, err = yaml.YAMLToJSON([]byte(c.now))
	require.NoError(t, err)
	if c.old != "" {
		spec.Operation = target.Update
		spec.OldObject, err = yaml.YAMLToJSON([]byte(c.old))
		require.NoError(t, err)
	}
	req, err := review.New(spec)
	require.NoError(t, err)
	result, err := apiserver.Model{Table: table}.Review(t.Context(), dispatch.Validate, "", req, dispatch.Options{})
	require.NoError(t, err)
	return result
}

func TestRulesAndHandlersTolerateTheSameOldViolations(t *testing.T) {
	set, err := policy.Compile([]policy.File{{Name: "p.yaml", Data: []byte(rule)}})
	require.NoError(t, err)
	for judge, webhook := range map[string]*dispatch.Webhook{
		"a rule":    set.Webhooks[0],
		"a handler": handler(func(r *request, at *field.Path, _, wanted string) { r.Deny(at.String(), "must be %s", wanted) }),
		"a handler that quotes the value": handler(func(r *request, at *field.Path, found, wanted string) {
			r.DenyEach(field.ErrorList{field.Invalid(at, found, "must be "+wanted)})
		}),
	} {
		for name, c := range changes() {
			t.Run(judge+"/"+name, func(t *testing.T) {
				result := c.judgedBy(t, webhook)
				assert.Equal(t, c.allowed, !result.Denied(), "%v", result.Findings)
				if c.allowed && c.to != "Deployment" {
					assert.True(t, slices.ContainsFunc(result.Findings, func(f dispatch.Finding) bool { return strings.Contains(f.Message, "; allowed since ") }))
				}
			})
		}
	}
}

func TestAHandlerThatNamesNoFieldToleratesNoMoreThanARule(t *testing.T) {
	vague := handler(func(r *request, _ *field.Path, found, _ string) { r.Deny("", "%s is refused", found) })
	for name, c := range changes() {
		if !c.allowed || slices.Contains([]string{"a label on an old Pod", "a toleration on an old Pod", "down towards the bound"}, name) {
			assert.Equal(t, c.allowed, !c.judgedBy(t, vague).Denied(), name)
		}
	}
}

func TestAHandlersAmountIsNotExcusedByAnEndThatIsNoBound(t *testing.T) {
	const at = "spec.containers[0].resources.limits.cpu"
	pod := func(label, limits string) string {
		return fmt.Sprintf("{metadata: {labels: {%s}}, spec: {containers: [{name: a, resources: {limits: {%s}}}]}}", label, limits)
	}
	for name, c := range map[string]struct {
		old, now string
		// denies returns a field, or nothing.
		denies func(millicores int64, tenant string) string
	}{
		"a floor that spares 0":      {pod("", "cpu: 400m"), pod("", "cpu: 100m"), func(cpu int64, _ string) string { return when(cpu > 0 && cpu < 500, at) }},
		"a ceiling that refuses 0":   {pod("", "cpu: 4"), pod("", "cpu: '0'"), func(cpu int64, _ string) string { return when(cpu == 0 || cpu > 2000, at) }},
		"an amount that was missing": {pod("", ""), pod("", "cpu: 100m"), func(cpu int64, _ string) string { return when(cpu < 500, at) }},
		"another denial takes over": {pod("", "cpu: 3"), pod("", "cpu: 30"), func(cpu int64, _ string) string {
			return cmp.Or(when(cpu > 64_000, "spec"), when(cpu > 2000, at))
		}},
		"a label that looks like a number": {pod("tenant: '1'", ""), pod("tenant: '2'", ""), func(_ int64, tenant string) string {
			return when(tenant == "1" || tenant == "2", "metadata.labels.tenant")
		}},
	} {
		mux := admission.NewMux()
		admission.ValidatePods(mux, "h", func(_ context.Context, r *request) error {
			if field := c.denies(r.Object.Spec.Containers[0].Resources.Limits.Cpu().MilliValue(), r.Object.Labels["tenant"]); field != "" {
				r.Deny(field, "is refused")
			}
			return nil
		})
		assert.True(t, change{old: c.old, now: c.now}.judgedBy(t, handlers.Of(mux).Webhook()).Denied(), name)
	}
}

func when(holds bool, field string) string { return map[bool]string{true: field}[holds] }
