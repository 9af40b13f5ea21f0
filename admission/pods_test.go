package admission_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/admissiontest"
)

type podRequest = admission.Request[corev1.PodTemplateSpec]

// noLatest puts a container before a Pod's own, and refuses the tag latest. It notes each call of the mutator.
func noLatest(calls *[]string, mutated ...string) *admission.Mux {
	mux := admission.NewMux()
	mux.Workload("argoproj.io/v1alpha1/Rollout", "spec.template")
	admission.MutatePods(mux, "proxy", func(_ context.Context, r *podRequest) error {
		if calls != nil {
			*calls = append(*calls, fmt.Sprint(r.Kind, " predicted=", r.Predicted, " dryRun=", r.DryRun))
		}
		if spec := &r.Object.Spec; spec.Containers[0].Name != "proxy" {
			spec.Containers = slices.Insert(spec.Containers, 0, corev1.Container{Name: "proxy", Image: "proxy:1"})
		}
		return nil
	}, mutated...)
	admission.ValidatePods(mux, "tag", func(_ context.Context, r *podRequest) error {
		if r.Object.Spec.Containers[0].Name != "proxy" && r.Operation == admission.Create {
			r.Deny("", "has no proxy")
		}
		for i, c := range r.Object.Spec.Containers {
			if strings.HasSuffix(c.Image, ":latest") {
				r.Deny(fmt.Sprintf("spec.containers[%d].image", i), "is latest")
			}
		}
		if len(r.Object.Spec.EphemeralContainers) > 0 {
			r.Deny("spec.ephemeralContainers", "are not allowed")
		}
		return nil
	})
	return mux
}

func template(image string) string {
	return "{metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: '" + image + "'}]}}"
}

func TestAWorkloadIsJudgedByThePodThatItWillMake(t *testing.T) {
	for kind, c := range map[string]struct{ object, path string }{
		"Deployment":                   {"spec: {template: %s}", "spec.template"},
		"CronJob":                      {"spec: {jobTemplate: {spec: {template: %s}}}", "spec.jobTemplate.spec.template"},
		"argoproj.io/v1alpha1/Rollout": {"spec: {template: %s}", "spec.template"},
	} {
		var calls []string
		admit := func(image string) *admissiontest.Result {
			return admissiontest.Admit(t, noLatest(&calls), admissiontest.Request{Target: kind, Object: fmt.Sprintf(c.object, template(image))})
		}
		good := admit("app:1")
		assert.True(t, good.Allowed, "%s: %s", kind, good.Message)
		assert.Empty(t, good.Patch, kind)
		assert.Equal(t, []string{"Pod predicted=true dryRun=true"}, slices.Compact(calls), kind)
		assert.Equal(t, "tag: "+c.path+".spec.containers[name=app].image: is latest", admit("app:latest").Message, kind)
	}
}

func TestAMutatorCanTellARealPod(t *testing.T) {
	var calls []string
	result := admissiontest.Admit(t, noLatest(&calls), admissiontest.Request{Target: "Pod", Object: template("app:latest")})
	assert.Equal(t, "tag: spec.containers[1].image: is latest", result.Message)
	assert.Equal(t, []string{"Pod predicted=false dryRun=false"}, slices.Compact(calls))
}

func TestACustomWorkloadIsMutatedAsADeploymentIs(t *testing.T) {
	rollout := func(replicas int, image string) string {
		return fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: a}, spec: {replicas: %d, template: %s}}", replicas, template(image))
	}
	mux := noLatest(nil, "argoproj.io/Rollout")
	assert.Contains(t, admissiontest.Admit(t, mux, admissiontest.Request{Object: rollout(1, "app:1")}).Patch, `"path":"/spec/template/spec/containers/0"`)
	assert.Empty(t, admissiontest.Admit(t, mux, admissiontest.Request{OldObject: rollout(1, "app:1"), Object: rollout(2, "app:1")}).Patch, "scaling starts no rollout")

	assert.Contains(t, panicOf(func() { noLatest(nil, "example.com/v1/Box") }), "has no pod")
	assert.Contains(t, panicOf(func() { mux.Workload("argoproj.io/v1alpha1/Rollout", "spec.other") }), "declared already")
	assert.Contains(t, panicOf(func() { mux.Workload("example.com/v1/Box", "") }), `workload "example.com/v1/Box"`)
}

func TestHandlersAreCalledForEachTemplate(t *testing.T) {
	mux := admission.NewMux()
	mux.Workload("ray.io/v1/RayCluster", "spec.head", "spec.groups[*].template")
	admission.MutatePods(mux, "host", func(_ context.Context, r *podRequest) error {
		r.Object.Spec.Hostname = "h"
		return nil
	}, "ray.io/RayCluster")
	admission.ValidatePods(mux, "tag", func(_ context.Context, r *podRequest) error {
		if strings.HasSuffix(r.Object.Spec.Containers[0].Image, ":latest") {
			r.Deny("spec.containers[0].image", "is latest")
		}
		return nil
	})
	cluster := func(head, worker string) string {
		return "{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: a}, spec: {head: " + template(head) + ", groups: [{groupName: gpu, template: " + template(worker) + "}]}}"
	}
	assert.Equal(t, "\n- tag: spec.head.spec.containers[name=app].image: is latest\n- tag: spec.groups[groupName=gpu].template.spec.containers[name=app].image: is latest",
		admissiontest.Admit(t, mux, admissiontest.Request{Object: cluster("app:latest", "app:latest")}).Message)

	update := admissiontest.Admit(t, mux, admissiontest.Request{OldObject: cluster("app:latest", "app:1"), Object: cluster("app:latest", "app:2")})
	assert.True(t, update.Allowed, update.Message)
	assert.JSONEq(t, `[{"op":"add","path":"/spec/groups/0/template/spec/hostname","value":"h"}]`, update.Patch)
}

func TestAPodFromBeforeTheCheckIsNotWedged(t *testing.T) {
	pod := func(metadata, image, more string) string {
		return "{metadata: {name: a, " + metadata + "}, spec: {nodeName: n1, containers: [{name: app, image: '" + image + "'}], " + more + "}}"
	}
	deployment := func(replicas int, image string) string {
		return fmt.Sprintf("spec: {replicas: %d, template: %s}", replicas, template(image))
	}
	stored := pod("finalizers: [a.io/b]", "app:latest", "")
	for name, c := range map[string]struct {
		request admissiontest.Request
		verdict string
	}{
		"losing a finalizer": {admissiontest.Request{Target: "Pod", OldObject: stored, Object: pod("", "app:latest", "")}, "allowed since this update makes it no worse"},
		"a label":            {admissiontest.Request{Target: "Pod", OldObject: stored, Object: pod("labels: {a: b}", "app:latest", "")}, "allowed since this update makes it no worse"},
		"another image":      {admissiontest.Request{Target: "Pod", OldObject: stored, Object: pod("", "other:latest", "")}, "denied"},
		"a debug container": {admissiontest.Request{
			Target: "Pod/ephemeralcontainers", OldObject: pod("", "app:1", ""), Object: pod("", "app:1", "ephemeralContainers: [{name: debug, image: debug}]"),
		}, "denied"},
		"a kubelet's mirror Pod": {admissiontest.Request{
			Target: "Pod", Object: pod("annotations: {kubernetes.io/config.mirror: x}", "app:latest", ""), User: "system:node:n1", Groups: []string{"system:nodes"},
		}, "allowed since its node runs a static Pod"},
		"scaling":          {admissiontest.Request{Target: "Deployment", OldObject: deployment(1, "app:latest"), Object: deployment(0, "app:latest")}, "allowed"},
		"another template": {admissiontest.Request{Target: "Deployment", OldObject: deployment(1, "app:latest"), Object: deployment(1, "other:latest")}, "denied"},
	} {
		result := admissiontest.Admit(t, noLatest(nil), c.request)
		assert.Equal(t, c.verdict != "denied", result.Allowed, "%s: %s", name, result.Message)
		assert.NotContains(t, result.Message, "kube-apiserver", name)
		if strings.Contains(c.verdict, "since") {
			assert.Contains(t, strings.Join(result.Warnings, "\n"), "is latest; "+c.verdict, name)
		}
	}
}

func TestANewFaultOfAnExistingPodIsDenied(t *testing.T) {
	mux := admission.NewMux()
	admission.ValidatePods(mux, "labels", func(_ context.Context, r *podRequest) error {
		r.Annotate("labels", fmt.Sprint(len(r.Object.Labels)))
		for key := range r.Object.Labels {
			r.Deny("metadata.labels."+key, "is not allowed")
		}
		return nil
	})
	result := admissiontest.Admit(t, mux, admissiontest.Request{
		Target: "Pod", OldObject: template("app:1"), Object: strings.Replace(template("app:1"), "app: a", "app: a, fresh: a", 1),
	})
	assert.Equal(t, "labels: metadata.labels.fresh: is not allowed", result.Message)
	assert.Len(t, result.Warnings, 1)
	assert.Equal(t, "2", result.AuditAnnotations["labels"], "the call on the stored Pod leaves no trace")
}
