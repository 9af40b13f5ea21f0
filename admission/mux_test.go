package admission_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/patch"
)

type untyped = admission.Request[patch.Document]

func nothing(context.Context, *untyped) error { return nil }

func TestRouting(t *testing.T) {
	mux := admission.NewMux()
	for name, targets := range map[string][]string{
		"pod":        {"Pod", "v1/Pod"},
		"pod-delete": {"DELETE Pod"},
		"workloads":  {"CREATE Job", "batch/CronJob", "UPDATE apps/v1/Deployment"},
		"scale":      {"Deployment/scale"},
		"other":      {"StatefulSet/scale", "school.example.com/v2/Exam"},
		"access":     {"Pod/exec", "Pod/eviction"},
		"resize":     {"Pod/resize"},
		"exam":       {"school.example.com/*/Exam"},
		"status":     {"school.example.com/v1/Exam/status"},
	} {
		admission.Validate(mux, name, func(_ context.Context, r *untyped) error {
			r.Warn("", "called")
			return nil
		}, targets...)
	}
	for review, handler := range map[string]string{
		"pod-create": "pod", "pod-update-label": "pod", "pod-delete": "pod-delete", "job-create": "workloads",
		"cronjob-create": "workloads", "deployment-update": "workloads", "deployment-create": "",
		"deployment-scale": "scale", "pod-exec": "access", "pod-eviction": "access", "pod-resize": "resize",
		"pod-ephemeralcontainers": "", "exam-create": "exam", "exam-status-update": "status", "memcached-create": "",
	} {
		response, _ := post(t, mux, "/validate", sample(t, review))
		assert.True(t, response.Allowed, review)
		if handler == "" {
			assert.Empty(t, response.Warnings, review)
		} else {
			assert.Equal(t, []string{handler + ": called"}, response.Warnings, review)
		}
	}
}

func TestRulesFollowTheRoutes(t *testing.T) {
	mux := admission.NewMux()
	admission.Mutate(mux, "a", nothing, "CREATE Pod", "Job", "CronJob")
	admission.Mutate(mux, "b", nothing, "UPDATE Pod")
	admission.Validate(mux, "a", nothing, "Pod/exec", "example.com/Mouse(mice)/status")
	mutating, validating := mux.Rules()
	var got []string
	for _, rule := range append(mutating, validating...) {
		got = append(got, fmt.Sprint(rule.Operations, rule.APIGroups, rule.APIVersions, rule.Resources))
	}
	assert.Equal(t, []string{
		"[CREATE UPDATE] [] [v1] [pods]", "[CREATE UPDATE] [batch] [v1] [cronjobs jobs]",
		"[CONNECT] [] [v1] [pods/exec]", "[UPDATE] [example.com] [*] [mice/status]",
	}, got)
}

func TestMutatorsSeeEarlierEditsAndMakeOnePatch(t *testing.T) {
	mux := admission.NewMux()
	admission.Mutate(mux, "first", func(_ context.Context, r *untyped) error {
		return r.Object.Set("a", "metadata", "labels", "first")
	}, "Pod")
	admission.Mutate(mux, "idle", nothing, "Pod")
	admission.Mutate(mux, "second", func(_ context.Context, r *admission.Request[corev1.Pod]) error {
		r.Object.Labels["second"] = r.Object.Labels["first"] + "b"
		return nil
	}, "Pod")
	response, _ := post(t, mux, "/mutate", creation(`{"metadata":{}}`))
	assert.JSONEq(t, `[{"op":"add","path":"/metadata/labels","value":{"first":"a","second":"ab"}}]`, string(response.Patch))
	assert.Equal(t, map[string]string{"changed-by": "first,second"}, response.AuditAnnotations)
}

func TestAllValidatorsRunAndNoneEdits(t *testing.T) {
	mux := admission.NewMux()
	admission.Validate(mux, "a", func(_ context.Context, r *untyped) error {
		r.Deny("spec.size", "must be at most %d", 9)
		r.Warn("spec", "two\nlines\x00")
		r.Annotate("ticket", "42")
		r.Annotate("denied-by", "nobody")
		r.Annotate("changed-by", "free")
		return r.Object.Set(1, "edited")
	}, "Pod")
	admission.Validate(mux, "b", func(_ context.Context, r *untyped) error {
		r.Deny("", "edited is %s", r.Object.Get("edited").Kind())
		return nil
	}, "Pod")
	response, _ := post(t, mux, "/validate", creation(`{}`))
	assert.False(t, response.Allowed)
	assert.Nil(t, response.Patch)
	assert.EqualValues(t, http.StatusForbidden, response.Result.Code)
	assert.Equal(t, "\n- a: spec.size: must be at most 9\n- b: edited is absent", response.Result.Message)
	assert.Equal(t, []string{`a: spec: two lines\x00`}, response.Warnings)
	assert.Equal(t, map[string]string{"ticket": "42", "changed-by": "free", "denied-by": "a,b", "warned-by": "a"}, response.AuditAnnotations)
}

func TestADenialCarriesNoPatch(t *testing.T) {
	mux := admission.NewMux()
	admission.Mutate(mux, "a", func(_ context.Context, r *untyped) error {
		r.Deny("", "no")
		return r.Object.Set(1, "edited")
	}, "Pod")
	response, _ := post(t, mux, "/mutate", creation(`{}`))
	assert.False(t, response.Allowed)
	assert.Nil(t, response.Patch)
}

func TestDeleteGivesTheOldObjectAndTakesNoPatch(t *testing.T) {
	var seen admission.Request[corev1.Pod]
	mux := admission.NewMux()
	admission.Mutate(mux, "a", func(_ context.Context, r *admission.Request[corev1.Pod]) error {
		r.Object.Spec.Hostname, seen = "edited", *r
		return nil
	}, "DELETE Pod")
	response, _ := post(t, mux, "/mutate", sample(t, "pod-delete"))
	assert.Nil(t, response.Patch)
	assert.Equal(t, admission.Delete, seen.Operation)
	assert.Equal(t, "small", seen.OldObject.Name)
	assert.Equal(t, "small", seen.Object.Name)
	assert.Empty(t, seen.OldObject.Spec.Hostname)
}

func TestARequestDescribesItself(t *testing.T) {
	var seen untyped
	var left time.Duration
	mux := admission.NewMux()
	admission.Validate(mux, "a", func(ctx context.Context, r *untyped) error {
		deadline, _ := ctx.Deadline()
		seen, left = *r, time.Until(deadline)
		return nil
	}, "Pod", "Deployment/scale")

	post(t, mux, "/validate?timeout=7s", sample(t, "deployment-scale"))
	assert.Equal(t, []string{"autoscaling/v1", "Scale", "scale", "shop", "checkout"}, []string{seen.APIVersion, seen.Kind, seen.Subresource, seen.Namespace, seen.Name})
	assert.Equal(t, "1", seen.OldObject.Get("spec", "replicas").Text())
	assert.True(t, left > 0 && left <= 7*time.Second, left)

	post(t, mux, "/validate", sample(t, "pod-create"))
	assert.Nil(t, seen.OldObject)
	assert.Equal(t, "0fcae17f-f00e-44e6-b74d-6dd618357b28", seen.UID)
	assert.Equal(t, "system:serviceaccount:kube-system:replicaset-controller", seen.User.Name)
	assert.Contains(t, seen.User.Groups, "system:authenticated")
	assert.Len(t, seen.User.Extra["authentication.kubernetes.io/credential-id"], 1)
}

func TestAHandlersFailureIsHTTP500(t *testing.T) {
	succeeding := func(do func(*untyped)) func(context.Context, *untyped) error {
		return func(_ context.Context, r *untyped) error { do(r); return nil }
	}
	for cause, handler := range map[string]func(context.Context, *untyped) error{
		"a failed: the look-up failed": func(context.Context, *untyped) error { return errors.New("the look-up failed") },
		"a failed: panic: oh":          func(context.Context, *untyped) error { panic("oh") },
		"set Object to nil":            succeeding(func(r *untyped) { r.Object = nil }),
		`key "a/b"`:                    succeeding(func(r *untyped) { r.Annotate("a/b", "") }),
	} {
		mux := admission.NewMux()
		admission.Mutate(mux, "a", handler, "Pod")
		recorder := send(mux, "/mutate", creation(`{}`))
		assert.Equal(t, http.StatusInternalServerError, recorder.Code)
		assert.Contains(t, recorder.Body.String(), cause)
	}
}

func TestMutatePodsIsGuarded(t *testing.T) {
	mux := admission.NewMux()
	admission.MutatePods(mux, "priority", func(_ context.Context, r *admission.Request[corev1.PodTemplateSpec]) error {
		r.Object.Spec.PriorityClassName = "low"
		return nil
	}, "Pod", "Job", "CronJob", "ReplicaSet", "Pod/ephemeralcontainers")
	for review, path := range map[string]string{
		"pod-create": "/spec", "job-create": "/spec/template/spec", "cronjob-create": "/spec/jobTemplate/spec/template/spec",
		"pod-update-label": "", "replicaset-create-owned": "", "pod-ephemeralcontainers": "",
	} {
		response, _ := post(t, mux, "/mutate", sample(t, review))
		if path == "" {
			assert.Empty(t, string(response.Patch), review)
		} else {
			assert.JSONEq(t, `[{"op":"add","path":"`+path+`/priorityClassName","value":"low"}]`, string(response.Patch), review)
		}
	}
}

func TestAPodHandlerCanTellThatTheSpecIsFixed(t *testing.T) {
	var fixed []bool
	mux := admission.NewMux()
	admission.MutatePods(mux, "a", func(_ context.Context, r *untyped) error {
		fixed = append(fixed, r.SpecIsFixed)
		return nil
	}, "Pod", "Job", "ReplicaSet")
	for _, review := range []string{"pod-create", "job-create", "pod-update-label", "replicaset-create-owned"} {
		post(t, mux, "/mutate", sample(t, review))
	}
	assert.Equal(t, []bool{false, false, true, true}, fixed)
}

func TestNoMarkerClaimsAContainerThatWasDropped(t *testing.T) {
	for _, addsContainer := range []bool{true, false} {
		mux := admission.NewMux()
		admission.MutatePods(mux, "a", func(_ context.Context, r *admission.Request[corev1.PodTemplateSpec]) error {
			if r.Object.Labels["marker"] = "yes"; addsContainer {
				r.Object.Spec.Containers = append(r.Object.Spec.Containers, corev1.Container{Name: "proxy"})
			}
			return nil
		})
		response, _ := post(t, mux, "/mutate", sample(t, "pod-update-label"))
		if addsContainer {
			assert.Empty(t, string(response.Patch))
		} else {
			assert.JSONEq(t, `[{"op":"add","path":"/metadata/labels/marker","value":"yes"}]`, string(response.Patch))
		}
	}
}

func TestBadRegistrationPanicsAndSaysWhy(t *testing.T) {
	for cause, register := range map[string]func(*admission.Mux){
		"it needs a target":         func(m *admission.Mux) { admission.Mutate(m, "a", nothing) },
		`did you mean "Pod"?`:       func(m *admission.Mux) { admission.Mutate(m, "a", nothing, "pod") },
		"never sends CREATE for it": func(m *admission.Mux) { admission.Validate(m, "a", nothing, "CREATE Pod/exec") },
		"Service has no pod":        func(m *admission.Mux) { admission.MutatePods(m, "a", nothing, "Service") },
		"a name is 1 to 63":         func(m *admission.Mux) { admission.Mutate(m, "a,b", nothing, "Pod") },
		"has this name": func(m *admission.Mux) {
			admission.Mutate(m, "a", nothing, "Pod")
			admission.Mutate(m, "a", nothing, "Job")
		},
	} {
		func() {
			defer func() { require.Contains(t, recover(), cause) }()
			register(admission.NewMux())
		}()
	}
}

func TestTheZeroMuxWorksAndShowsNothingOfItsInsides(t *testing.T) {
	var mux admission.Mux
	admission.Validate(&mux, "a", func(_ context.Context, r *untyped) error { r.Deny("", "no"); return nil }, "Pod")
	response, _ := post(t, &mux, "/validate", creation(`{}`))
	assert.Equal(t, "a: no", response.Result.Message)

	var exported []string
	for method := range reflect.TypeOf(&mux).Methods() {
		exported = append(exported, method.Name)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[admission.Mux]()) {
		if field.IsExported() {
			exported = append(exported, field.Name)
		}
	}
	assert.Equal(t, []string{"Group", "LogErrors", "Observe", "Rules", "ServeHTTP", "SetContext", "SetLogger", "Workload"}, exported)
}
