package review_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/arena"
)

func TestARequestFromDocumentsEqualsOneFromText(t *testing.T) {
	for name, body := range samples(t) {
		sent, err := review.Decode(body)
		require.NoError(t, err)
		spec := review.Spec{
			Target:    target.Target{Group: sent.Kind.Group, Version: "v1", Kind: sent.Kind.Kind, Resource: sent.Resource.Resource, Subresource: sent.Subresource},
			Operation: sent.Operation, Namespace: sent.Namespace, Name: sent.Name, User: sent.User(), Groups: sent.Groups(), DryRun: true,
		}
		got := review.NewIn(new(arena.Arena), spec, sent.Object, sent.OldObject)
		if sent.Object != nil {
			spec.Object = sent.Object.JSON()
		}
		if sent.OldObject != nil {
			spec.OldObject = sent.OldObject.JSON()
		}
		want, err := review.New(spec)
		require.NoError(t, err)

		facts := func(r *review.Request) []any {
			return []any{r.UID, r.Name, r.Namespace, r.Subresource, r.Kind, r.Resource, r.Operation, r.User(), r.Groups(), r.DryRun()}
		}
		for _, r := range []*review.Request{got.Resent(), got, got.Resent(), got.Clone()} {
			assert.Equal(t, facts(want), facts(r), name)
			assert.JSONEq(t, string(want.Fields().JSON()), string(r.Fields().JSON()), name)
		}
		assert.JSONEq(t, string(spec.Encode()), string(got.Fields().Parent().JSON()), name)
	}
}
