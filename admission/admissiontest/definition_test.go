package admissiontest

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/admission"
)

// Its second version is the stored one.
const defaultingBoxes = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: boxes.example.com},
spec: {group: example.com, scope: Cluster, names: {kind: Box, plural: boxes}, conversion: {strategy: Webhook}, versions: [
  {name: v1, schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {default: 7}, colour: {}, lid: {}}}}}}},
  {name: v2, storage: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {length: {}, colour: {default: brown}}}}}}}]}}`

const plainBox = "{apiVersion: example.com/v1, kind: Box, metadata: {name: b}, spec: {lid: true}}"

func TestAResultIsWhatComesBackFromTheStoredVersion(t *testing.T) {
	admit := func(spoil func(*newBox) error) *Result {
		mux := boxes(spoil)
		admission.Validate(mux, "see", func(_ context.Context, r *admission.Request[oldBox]) error {
			r.Warn("", "size %d in the namespace %q", r.Object.Spec.Size, r.Namespace)
			return nil
		}, "example.com/v1/Box(boxes)")
		return Admit(t, mux, Request{Object: plainBox, Objects: []any{defaultingBoxes}})
	}

	result := admit(sound)
	assert.Equal(t, []string{`see: size 7 in the namespace ""`}, result.Warnings)
	assert.JSONEq(t, `{"apiVersion": "example.com/v1", "kind": "Box", "metadata": {"name": "b"}, "spec": {"size": 7, "colour": "brown"}}`, string(result.Object))
	assert.Empty(t, result.Patch)

	result = admit(func(*newBox) error { return errors.New("no room") })
	assert.False(t, result.Allowed)
	assert.Regexp(t, "kube-apiserver.*the conversion failed.*no room", result.Message)
}

func TestAWatchedObjectHasTheDefaultsOfADefinitionThatComesAfterIt(t *testing.T) {
	mux := boxes(sound)
	stored := admission.Watch[oldBox](mux, "example.com/v1/Box(boxes)")
	var found *oldBox
	admission.Validate(mux, "find", func(ctx context.Context, _ *admission.Request[struct{}]) (err error) {
		found, err = stored.Get(ctx, "", "b")
		return err
	}, "Pod")

	Admit(t, mux, Request{Target: "Pod", Object: barePod, Objects: []any{plainBox, defaultingBoxes}})

	require.NotNil(t, found)
	assert.EqualValues(t, 7, found.Spec.Size)
}
