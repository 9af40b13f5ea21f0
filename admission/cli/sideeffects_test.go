package cli_test

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
)

func TestOnlyAGroupWithSideEffectsIsRegisteredSo(t *testing.T) {
	mux := idle()
	writing := mux.Group("writing", admission.SideEffects())
	for _, group := range []*admission.Mux{writing, writing.Group("within"), mux.Group("reading")} {
		admission.Validate(group, "a", func(context.Context, *request) error { return nil }, "example.com/v1/Widget(widgets)")
	}
	_, out, _ := run(t, mux, []string{"manifests", "--register=manifests"})
	classes := map[registration.SideEffectClass][]string{}
	for _, entry := range find[registration.ValidatingWebhookConfiguration](t, out, "ValidatingWebhookConfiguration").Webhooks {
		classes[*entry.SideEffects] = append(classes[*entry.SideEffects], *entry.ClientConfig.Service.Path)
	}
	assert.Equal(t, map[registration.SideEffectClass][]string{
		"None":         {"/validate/handlers", "/validate/reading", "/validate/reading/system"},
		"NoneOnDryRun": {"/validate/writing", "/validate/writing/system", "/validate/within", "/validate/within/system"},
	}, classes)
}

func TestNoOfflineCommandHasASideEffect(t *testing.T) {
	const template = `{"metadata":{"name":"a"},"spec":{"restartPolicy":"Never","containers":[{"name":"a","image":"a"}]}}`
	saved := fileOf(t, string(review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Namespace: "default", Object: []byte(template)}.Encode()))
	job := fileOf(t, "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: "+template+"}}")
	stored := fileOf(t, "{apiVersion: v1, kind: Pod, metadata: {name: a, uid: b}, spec: {containers: [{name: a, image: a}]}}")
	for _, args := range [][]string{
		{"check", "-"}, {"check", job}, {"check", saved}, {"check", stored, "--old", stored}, {"check", stored, "--delete"},
		{"test", filepath.Dir(saved), "--update"}, {"audit", "-"}, {"audit", stored}, {"audit", job},
	} {
		var calls, writes atomic.Int32
		write := func(_ context.Context, r *request) error {
			if calls.Add(1); !r.DryRun {
				writes.Add(1)
			}
			return nil
		}
		mux := admission.NewMux()
		writing := mux.Group("writing", admission.SideEffects())
		admission.MutatePods(writing, "mutates", write)
		admission.ValidatePods(writing, "validates", write, "CREATE,UPDATE,DELETE Pod", "Job")

		code, out, errOut := run(t, mux, args)
		require.Zero(t, code, out+errOut)
		assert.Positive(t, calls.Load(), args)
		assert.Zero(t, writes.Load(), args)
	}
}
