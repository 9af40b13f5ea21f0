package admission_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/usher/usher/admission"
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

func TestADefaulterOfAnotherTypeIsRefused(t *testing.T) {
	assert.PanicsWithValue(t, `admission: handler "a": its methods do not take a *v1.Service`, func() {
		admission.Defaulter[corev1.Service](admission.NewMux(), "a", podDefaulter{}, "Service")
	})
}

func TestAMuxAnswersAtTheGeneratedPathsOfItsOwnHandlers(t *testing.T) {
	mux := admission.NewMux()
	group := mux.Group("other")
	admission.Defaulter[corev1.Pod](mux, "a", podDefaulter{}, "Pod", "my-apps.example.com/*/BigWidget")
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
