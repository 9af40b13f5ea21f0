package admission_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/admissiontest"
)

type bareRequest = admission.Request[struct{}]

func validating(handler func(context.Context, *bareRequest) error, targets ...string) *admission.Mux {
	mux := admission.NewMux()
	admission.Validate(mux, "test", handler, targets...)
	return mux
}

// capturing returns a Mux, and where it puts a copy of the request.
func capturing(targets ...string) (*admission.Mux, *bareRequest) {
	seen := new(bareRequest)
	return validating(func(_ context.Context, r *bareRequest) error { *seen = *r; return nil }, targets...), seen
}

func TestAnErrorListIsA403WithCauses(t *testing.T) {
	var errs field.ErrorList
	mux := validating(func(_ context.Context, r *bareRequest) error {
		r.DenyEach(errs)
		if r.Name == "" && len(errs) > 0 {
			r.Deny("metadata.name", "is missing")
		}
		return nil
	}, "Pod")
	response, _ := post(t, mux, "/validate", creation("{}"))
	assert.True(t, response.Allowed)

	errs = field.ErrorList{field.Invalid(field.NewPath("spec", "ports").Index(1), 0, "must be positive"), nil, field.Required(nil, "give more")}
	response, _ = post(t, mux, "/validate", creation("{}"))
	assert.Equal(t, &metav1.Status{
		Status: "Failure", Code: 403, Reason: "Forbidden",
		Message: "\n- test: spec.ports[1]: Invalid value: 0: must be positive\n- test: Required value: give more\n- test: metadata.name: is missing",
		Details: &metav1.StatusDetails{Kind: "Pod", Causes: []metav1.StatusCause{
			{Type: "FieldValueInvalid", Field: "spec.ports[1]", Message: "Invalid value: 0: must be positive"},
			{Type: "FieldValueRequired", Message: "Required value: give more"},
			{Type: "FieldValueForbidden", Field: "metadata.name", Message: "is missing"},
		}},
	}, response.Result)

	for range 1000 {
		errs = append(errs, errs[0])
	}
	response, _ = post(t, mux, "/validate", creation("{}"))
	assert.Len(t, response.Result.Details.Causes, 25)
}

func TestAPlainDenialHasNoDetailsButIsListedInATest(t *testing.T) {
	mux := validating(func(_ context.Context, r *bareRequest) error { r.Deny("spec", "is odd"); return nil }, "Pod")
	response, _ := post(t, mux, "/validate", creation("{}"))
	assert.Nil(t, response.Result.Details)
	assert.Equal(t, []metav1.StatusCause{{Type: "FieldValueForbidden", Field: "spec", Message: "is odd"}},
		admissiontest.Admit(t, mux, admissiontest.Request{Target: "Pod", Object: "{}"}).Denials)
}

func TestARequestHasItsResourceItsKindAsRequestedAndItsOptions(t *testing.T) {
	mux, seen := capturing("Deployment/scale", "DELETE Pod", "HorizontalPodAutoscaler")
	post(t, mux, "/validate", sample(t, "deployment-scale"))
	assert.Equal(t, "apps/v1, Resource=deployments", seen.Resource.String())
	assert.Equal(t, "autoscaling/v1, Kind=Scale", seen.RequestKind.String())

	post(t, mux, "/validate", sample(t, "pod-delete"))
	var options metav1.DeleteOptions
	require.NoError(t, seen.Options.Decode(&options))
	assert.Equal(t, "DeleteOptions", options.Kind)

	post(t, mux, "/validate", `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","operation":"CREATE","object":{},
		"kind":{"group":"autoscaling","version":"v2","kind":"HorizontalPodAutoscaler"},
		"requestKind":{"group":"autoscaling","version":"v1","kind":"HorizontalPodAutoscaler"}}}`)
	assert.Equal(t, "autoscaling/v2 v1", seen.APIVersion+" "+seen.RequestKind.Version)
	assert.Nil(t, seen.Options)
}

func TestAnEvictionsDryRunCountsAsOne(t *testing.T) {
	mux, seen := capturing("Pod/eviction")
	for options, want := range map[string]bool{"{dryRun: [All]}": true, "{dryRun: []}": false, "null": false} {
		admissiontest.Admit(t, mux, admissiontest.Request{Target: "Pod/eviction", Object: "deleteOptions: " + options})
		assert.Equal(t, want, seen.DryRun, options)
	}
}

func TestATestGivesAContextExtrasAndOptions(t *testing.T) {
	type key struct{}
	mux := validating(func(ctx context.Context, r *bareRequest) error {
		r.Warn("", "%v %v %s", ctx.Value(key{}), r.User.Extra, r.Options.Get("gracePeriodSeconds").Text())
		return nil
	}, "DELETE Pod")
	result := admissiontest.Admit(t, mux, admissiontest.Request{
		Target: "Pod", OldObject: "{}", Context: context.WithValue(t.Context(), key{}, "value"),
		Extra: map[string][]string{"scopes": {"a", "b"}}, Options: metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))},
	})
	assert.Equal(t, []string{"test: value map[scopes:[a b]] 0"}, result.Warnings)
}

func TestAHandlersErrorIsLoggedOnlyByChoice(t *testing.T) {
	for _, chosen := range []bool{false, true} {
		var log strings.Builder
		mux := validating(func(_ context.Context, r *bareRequest) error {
			r.Logger().Info("trying")
			return errors.New("the store said no")
		}, "Pod")
		mux.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
		if chosen {
			mux.LogErrors()
		}
		send(mux, "/validate", sample(t, "pod-create"))
		assert.Regexp(t, `msg=trying uid=[-0-9a-f]{36} handler=test\n.*outcome=error`, log.String())
		assert.Equal(t, chosen, strings.Contains(log.String(), `handler=test error="the store said no"`), log.String())
	}
}

func TestARequestThatATestMadeKeepsTheAnswer(t *testing.T) {
	r := &bareRequest{Object: &struct{}{}, Operation: admission.Create}
	assert.Empty(t, r.Denials())
	r.Deny("spec.size", "is %d", 10)
	r.DenyEach(field.ErrorList{field.Required(field.NewPath("spec", "tier"), "choose one")})
	r.Warn("spec.old", "is going away")
	r.Warn("", "mind the step")
	r.Annotate("size", "10")
	r.Annotate("no/slash", "x")
	r.Logger().Debug("judged")
	assert.Equal(t, []metav1.StatusCause{
		{Type: "FieldValueForbidden", Field: "spec.size", Message: "is 10"},
		{Type: "FieldValueRequired", Field: "spec.tier", Message: "Required value: choose one"},
	}, r.Denials())
	assert.Equal(t, []string{"spec.old: is going away", "mind the step"}, r.Warnings())
	assert.Equal(t, map[string]string{"size": "10"}, r.AuditAnnotations())
}

func TestAnObserverIsToldOfEachRequest(t *testing.T) {
	var seen []admission.Observation
	mux := boxes()
	mux.Observe(func(o admission.Observation) {
		assert.Positive(t, o.Duration)
		o.Duration = 0
		seen = append(seen, o)
	})
	announce(mux, "fine", "Pod")
	admission.Validate(mux.Group("strict"), "never", func(_ context.Context, r *bareRequest) error { r.Deny("", "no"); return nil }, "Pod")
	send(mux, "/validate", creation("{}"))
	send(mux, "/validate/strict", creation("{}"))
	send(mux, "/mutate", "{")
	converted(t, mux, "v2", box("v1", "{}"))
	assert.Equal(t, []admission.Observation{
		{Phase: "validate", Target: "Pod", Outcome: "allowed"},
		{Phase: "validate", Group: "strict", Target: "Pod", Outcome: "denied", DeniedBy: []string{"never"}},
		{Phase: "mutate", Outcome: "malformed"},
		{Phase: "convert", Target: "example.com/Box", Outcome: "converted"},
	}, seen)
}
