package admission_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/admissiontest"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

// The package internal/bench/kubebuildertest compares Defaulter and Validator with controller-runtime.

func TestDenyErrorKeepsTheFieldsOfAnError(t *testing.T) {
	size, zone := field.Invalid(field.NewPath("spec", "size"), 0, "too small"), field.Required(field.NewPath("spec", "zone"), "")
	both := []metav1.StatusCause{
		{Type: metav1.CauseTypeFieldValueInvalid, Field: "spec.size", Message: "Invalid value: 0: too small"},
		{Type: metav1.CauseTypeFieldValueRequired, Field: "spec.zone", Message: "Required value"},
	}
	whole := func(message string) []metav1.StatusCause {
		return []metav1.StatusCause{{Type: metav1.CauseTypeForbidden, Message: message}}
	}
	for name, c := range map[string]struct {
		err  error
		want []metav1.StatusCause
	}{
		"none":                   {nil, nil},
		"an empty list":          {field.ErrorList{}.ToAggregate(), nil},
		"a nil field error":      {(*field.Error)(nil), nil},
		"a field error":          {size, both[:1]},
		"an aggregate":           {field.ErrorList{size, zone}.ToAggregate(), both},
		"a nested one":           {utilerrors.NewAggregate([]error{field.ErrorList{size, zone}.ToAggregate(), errors.New("100%")}), append(both[:2:2], whole("100%")...)},
		"invalid":                {apierrors.NewInvalid(schema.GroupKind{Kind: "Widget"}, "a", field.ErrorList{size, zone}), both},
		"invalid, with no cause": {apierrors.NewInvalid(schema.GroupKind{Kind: "Widget"}, "a", nil), whole(`Widget "a" is invalid`)},
		"another status":         {apierrors.NewBadRequest("no"), whole("no")},
		"a wrapped one":          {fmt.Errorf("in the template: %w", zone), whole("in the template: spec.zone: Required value")},
	} {
		var r bareRequest
		r.DenyError(c.err)
		assert.Equal(t, c.want, r.Denials(), name)
	}
}

type podDefaulter struct{}

func (podDefaulter) Default(_ context.Context, pod *corev1.Pod) error {
	pod.Spec.Hostname = "set"
	return nil
}

// hostWebhook takes a *corev1.Pod or a runtime.Object.
type hostWebhook[O runtime.Object] struct{}

type warnings []string

func hostOf(object runtime.Object) *string { return &object.(*corev1.Pod).Spec.Hostname }

func (*hostWebhook[O]) Default(_ context.Context, object O) error {
	*hostOf(object) = strings.ToLower(*hostOf(object))
	return nil
}

func (*hostWebhook[O]) ValidateCreate(_ context.Context, object O) (warnings, error) {
	return warnings{"creates " + *hostOf(object)}, nil
}

func (*hostWebhook[O]) ValidateUpdate(_ context.Context, old, object O) (warnings, error) {
	return warnings{*hostOf(old) + " becomes " + *hostOf(object)}, nil
}

func (*hostWebhook[O]) ValidateDelete(_ context.Context, object O) (warnings, error) {
	return warnings{"deletes " + *hostOf(object)}, errors.New("it stays")
}

func TestBothFormsOfAWebhookGetTheirObjects(t *testing.T) {
	typed, custom := admission.NewMux(), admission.NewMux()
	admission.Defaulter(typed, "a", &hostWebhook[*corev1.Pod]{}, "example.com/v1/Host")
	admission.Validator(typed, "b", &hostWebhook[*corev1.Pod]{}, "example.com/v1/Host")
	admission.CustomDefaulter[corev1.Pod](custom, "a", &hostWebhook[runtime.Object]{}, "example.com/v1/Host")
	admission.CustomValidator[corev1.Pod](custom, "b", &hostWebhook[runtime.Object]{}, "example.com/v1/Host")
	host := func(name string) string {
		return "{apiVersion: example.com/v1, kind: Host, metadata: {name: a}, spec: {hostname: " + name + "}}"
	}
	for _, mux := range []*admission.Mux{typed, custom} {
		assert.Equal(t, []string{"creates one"}, admissiontest.Admit(t, mux, admissiontest.Request{Object: host("ONE")}).Warnings)
		assert.Equal(t, []string{"ONE becomes two"}, admissiontest.Admit(t, mux, admissiontest.Request{Object: host("TWO"), OldObject: host("ONE")}).Warnings)
		deleted := admissiontest.Admit(t, mux, admissiontest.Request{OldObject: host("ONE")})
		assert.Equal(t, []string{"deletes ONE"}, deleted.Warnings)
		assert.Equal(t, "b: it stays", deleted.Message)
	}
}

func TestAMuxAnswersAtTheGeneratedPathsOfItsOwnHandlers(t *testing.T) {
	mux := admission.NewMux()
	group := mux.Group("other")
	admission.Defaulter(mux, "a", podDefaulter{}, "Pod", "my-apps.example.com/*/BigWidget")
	admission.Validate(group, "b", func(_ context.Context, r *bareRequest) error { r.Deny("", "no"); return nil }, "Pod")

	for _, path := range []string{"/mutate--v1-pod", "/mutate-v1-pod", "/mutate-my-apps-example-com-v2beta1-bigwidget"} {
		_, object := post(t, mux, path, creation(`{"spec":{}}`))
		assert.Contains(t, object, `"hostname":"set"`, path)
	}
	response, _ := post(t, group, "/validate--v1-pod", creation("{}"))
	assert.False(t, response.Allowed)

	// Each of these would admit everything.
	for _, path := range []string{"/validate--v1-pod", "/mutate--v2-pod", "/mutate-apps-v1-pod", "/mutate--v1-service", "/mutate-"} {
		reply := send(mux, path, creation("{}"))
		assert.Equal(t, http.StatusNotFound, reply.Code, path)
		assert.Contains(t, reply.Body.String(), "among its targets", path)
	}
}

func TestASubresourceThatOnlyAMarkerNamesIsNotAdmitted(t *testing.T) {
	mux := admission.NewMux()
	admission.Validator(mux, "a", &hostWebhook[*corev1.Pod]{}, "Pod", "Pod/status")
	admission.Defaulter(mux, "b", &hostWebhook[*corev1.Pod]{}, "Pod")
	update := func(subresource string) string {
		spec := review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Update, Object: []byte(`{"spec":{"hostname":"b"}}`), OldObject: []byte(`{"spec":{"hostname":"a"}}`)}
		spec.Target.Subresource = subresource
		return string(spec.Encode())
	}
	response, _ := post(t, mux, "/validate--v1-pod", update("status"))
	assert.Equal(t, []string{"a becomes b"}, response.Warnings)

	for _, path := range []string{"/validate--v1-pod", "/mutate--v1-pod"} {
		reply := send(mux, path, update("ephemeralcontainers"))
		assert.Equal(t, http.StatusNotFound, reply.Code, path)
		assert.Equal(t, "no handler of this Mux has pods/ephemeralcontainers among its targets\n", reply.Body.String(), path)
	}
	response, _ = post(t, mux, "/validate", update("ephemeralcontainers"))
	assert.True(t, response.Allowed, "Usher's own entries may be ahead of a replica")
}
