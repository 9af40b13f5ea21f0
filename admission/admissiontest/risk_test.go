package admissiontest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/usher/usher/admission"
)

type rule struct {
	Host string `json:"host"`
}

type ruleWithRest struct {
	Host string         `json:"host"`
	Rest map[string]any `json:",embed"` //nolint:staticcheck // it does not know the option
}

type rules[T any] struct {
	Spec struct {
		Rules []T `json:"rules"`
	} `json:"spec"`
}

func sorting[T any](host func(T) string) *admission.Mux {
	sorted := func(all []T) []T {
		return slices.SortedFunc(slices.Values(all), func(a, b T) int { return strings.Compare(host(a), host(b)) })
	}
	mux := admission.NewMux()
	admission.Mutate(mux, "sort", func(_ context.Context, r *admission.Request[rules[T]]) error {
		r.Object.Spec.Rules = sorted(r.Object.Spec.Rules)
		return nil
	}, "Ingress", "example.com/*/Mouse(mice)")
	convert := func(from, to *rules[T]) error { to.Spec.Rules = sorted(from.Spec.Rules); return nil }
	admission.Convert(mux, "example.com/Mouse(mice)", "v1", "v2", convert, convert)
	return mux
}

func TestAnEditThatARicherObjectWouldFailIsShown(t *testing.T) {
	const (
		spec    = "metadata: {name: a}, spec: {rules: [{host: b}, {host: a}]}}"
		ingress = "{apiVersion: networking.k8s.io/v1, kind: Ingress, " + spec
		custom  = "{apiVersion: example.com/v1, kind: Mouse, " + spec
		risk    = `spec.rules: cannot tell which item is which .* add the field Rest .* to admissiontest.rule`
	)
	partial := sorting(func(r rule) string { return r.Host })
	assert.Regexp(t, "would fail on an object that has more fields:\n"+risk, failureOf(t, func(t testing.TB) { Admit(t, partial, Request{Object: ingress}) }))
	for _, result := range []*Result{Admit(t, partial, Request{Object: custom}), Convert(t, partial, custom, "v2")} {
		require.Len(t, result.Risks, 1)
		assert.Regexp(t, risk, result.Risks[0])
		assert.True(t, result.Allowed, "the type may be all that a custom kind has")
	}
	richer := strings.Replace(custom, "{host: a}", "{host: a, http: {}}", 1)
	assert.Regexp(t, risk, failureOf(t, func(t testing.TB) { Admit(t, partial, Request{Object: richer}) }))

	for _, exact := range []*admission.Mux{
		sorting(func(r ruleWithRest) string { return r.Host }),
		sorting(func(r networkingv1.IngressRule) string { return r.Host }),
	} {
		assert.Empty(t, Admit(t, exact, Request{Object: ingress}).Risks)
	}
}
