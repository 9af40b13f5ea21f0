package admissiontest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/admission"
)

const smallMouse = "{apiVersion: example.com/v1, kind: Mouse, metadata: {name: m}, spec: {colour: grey}}"

type mouse struct {
	Spec struct {
		Size int `json:"size,omitempty"`
	} `json:"spec"`
}

func mutating(handler func(*admission.Request[mouse]) error) *admission.Mux {
	mux := admission.NewMux()
	admission.Mutate(mux, "size", func(_ context.Context, r *admission.Request[mouse]) error { return handler(r) }, "example.com/v1/Mouse(mice)")
	return mux
}

// sizeMux defaults a size to 3, and refuses one over 9.
func sizeMux() *admission.Mux {
	mux := mutating(func(r *admission.Request[mouse]) error {
		if r.Object.Spec.Size == 0 {
			r.Object.Spec.Size = 3
			r.Warn("spec.size", "defaulted")
		}
		return nil
	})
	admission.Validate(mux, "bound", func(_ context.Context, r *admission.Request[mouse]) error {
		if r.Annotate("size", fmt.Sprint(r.Object.Spec.Size)); r.Object.Spec.Size > 9 {
			r.Deny("spec.size", "is over 9")
		}
		return nil
	}, "example.com/v1/Mouse(mice)")
	return mux
}

// recorder is a test whose failure is itself under test.
type recorder struct {
	testing.TB
	strings.Builder
}

func (r *recorder) Errorf(format string, args ...any) { fmt.Fprintf(r, format, args...) }

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func failureOf(t *testing.T, test func(testing.TB)) string {
	r, done := &recorder{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	return r.String()
}

func TestValidatorsSeeThePatchedObject(t *testing.T) {
	result := Admit(t, sizeMux(), Request{Object: smallMouse})

	assert.True(t, result.Allowed)
	assert.JSONEq(t, `[{"op":"add","path":"/spec/size","value":3}]`, result.Patch)
	assert.JSONEq(t, `{"apiVersion":"example.com/v1","kind":"Mouse","metadata":{"name":"m"},"spec":{"colour":"grey","size":3}}`, string(result.Object))
	assert.Equal(t, "3", result.AuditAnnotations["size"])
	assert.Len(t, result.Warnings, 1)
}

func TestADenialIsAResult(t *testing.T) {
	result := Admit(t, sizeMux(), Request{Object: "spec: {size: 10}", Target: "example.com/v1/Mouse"})

	assert.False(t, result.Allowed)
	assert.Contains(t, result.Message, "is over 9")
	assert.Nil(t, result.Object)
}

func failureWith(t *testing.T, handler func(*admission.Request[mouse]) error) string {
	return failureOf(t, func(t testing.TB) { Admit(t, mutating(handler), Request{Object: smallMouse}) })
}

func TestASecondChangeStopsTheTestWithADiff(t *testing.T) {
	failure := failureWith(t, func(r *admission.Request[mouse]) error {
		r.Object.Spec.Size++
		return nil
	})
	assert.Contains(t, failure, "the mutators change their own output")
	assert.Contains(t, failure, "-   size: 1\n+   size: 2")
}

func TestDenyingOnesOwnOutputStopsTheTest(t *testing.T) {
	assert.Contains(t, failureWith(t, func(r *admission.Request[mouse]) error {
		if r.Object.Spec.Size != 0 {
			r.Deny("spec.size", "is not yours to set")
		}
		r.Object.Spec.Size = 1
		return nil
	}), "deny their own output")
}

func TestAHandlersErrorStopsTheTest(t *testing.T) {
	failure := failureWith(t, func(*admission.Request[mouse]) error { return errors.New("no cheese") })
	assert.Regexp(t, "/mutate answered HTTP 500: .*no cheese", failure)
}

// A test that expects a denial would otherwise pass for the wrong reason.
func TestAFailedAccessReviewStopsTheTest(t *testing.T) {
	mux := admission.NewMux()
	access := admission.Authorizer(mux)
	admission.Validate(mux, "asks", func(ctx context.Context, r *admission.Request[mouse]) error {
		_, _ = access.Can(ctx, r.User, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets"})
		return nil
	}, "example.com/v1/Mouse(mice)")
	const binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: ann}]}"

	failure := failureOf(t, func(t testing.TB) { Admit(t, mux, Request{Object: smallMouse, User: "ann", Objects: []any{binding}}) })
	assert.Contains(t, failure, `the ClusterRole "edit", to which the ClusterRoleBinding "b" refers, is not among the objects`)
}

func TestAPodsRequestsComeFromItsLimits(t *testing.T) {
	mux := admission.NewMux()
	admission.Validate(mux, "any", func(context.Context, *admission.Request[struct{}]) error { return nil }, "Pod", "PodTemplate")
	const spec = "spec: {containers: [{name: app, resources: {limits: {cpu: '1'}}}]}"

	assert.Contains(t, string(Admit(t, mux, Request{Target: "Pod", Object: spec}).Object), `"requests":{"cpu":"1"}`)
	assert.NotContains(t, string(Admit(t, mux, Request{Target: "PodTemplate", Object: "template: {" + spec + "}"}).Object), "requests")
}

func TestAGoValueGivesTheSameObjectWithEveryVersionOfTheAPI(t *testing.T) {
	type litter struct {
		metav1.ObjectMeta `json:"metadata"`
		Templates         []corev1.PodTemplateSpec `json:"templates"`
	}
	object := litter{metav1.ObjectMeta{Name: "m"}, []corev1.PodTemplateSpec{
		{ObjectMeta: metav1.ObjectMeta{Name: "new"}}, {ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(86400, 0)}},
	}}
	result := Admit(t, mutating(func(*admission.Request[mouse]) error { return nil }), Request{Object: object, Target: "example.com/v1/Mouse"})
	assert.Equal(t, 1, strings.Count(string(result.Object), "creationTimestamp"), string(result.Object))
	assert.Contains(t, string(result.Object), `"creationTimestamp":"1970-01-02T00:00:00Z"`)
}
