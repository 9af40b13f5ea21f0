package admission_test

import (
	"context"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/patch"
)

// Later reviews use the memory of earlier ones again.
func TestAHandlerMayKeepTheDocumentsThatItIsGiven(t *testing.T) {
	const reviews = 20
	var kept []*patch.Document
	typed, untyped := admission.NewMux(), admission.NewMux()
	admission.Mutate(typed, "options", func(_ context.Context, r *admission.Request[corev1.Pod]) error {
		kept = append(kept, r.Options)
		return nil
	}, "Pod")
	admission.ValidatePods(untyped, "object", func(_ context.Context, r *admission.Request[patch.Document]) error {
		kept = append(kept, r.Object)
		return nil
	}, "Pod")
	for range reviews {
		post(t, typed, "/mutate", sample(t, "pod-create"))
		post(t, untyped, "/validate", sample(t, "pod-create"))
	}
	require.Len(t, kept, 2*reviews)
	for i, document := range kept {
		assert.Equal(t, []string{"CreateOptions", "Pod"}[i%2], document.Get("kind").Text())
	}
}

// stringsOf returns all that a request hands out, apart from its objects.
func stringsOf[T any](r *admission.Request[T]) []any {
	return []any{
		r.Operation, r.APIVersion, r.Kind, r.RequestKind, r.Resource, r.Subresource, r.Namespace, r.Name, r.UID, r.User,
		r.Options.Get("kind").Text(), r.Logger(),
	}
}

func TestAStringThatIsKeptDoesNotKeepItsReviewInMemory(t *testing.T) {
	const reviews, size = 100, 100_000
	object := `{"metadata":{"name":"web","generation":1,"labels":{"a":"b"}},"spec":{"containers":[{"name":"a"}]},"pad":"` + strings.Repeat("x", size/2) + `"}`
	body := `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","operation":"UPDATE","name":"web","namespace":"shop",
		"kind":{"group":"","version":"v1","kind":"Pod"},"requestKind":{"group":"old","version":"v1","kind":"Pod"},"subResource":"status",
		"resource":{"group":"","version":"v1","resource":"pods"},"options":{"kind":"UpdateOptions"},
		"userInfo":{"username":"ann","uid":"2","groups":["dev"],"extra":{"scopes":["a"]}},"object":` + object + `,"oldObject":` + object + `}}`

	var kept []any
	typed := func(ctx context.Context, r *admission.Request[corev1.Pod]) error {
		kept = append(kept, stringsOf(r), r.Object, r.OldObject)
		return ctx.Err()
	}
	untyped := func(_ context.Context, r *admission.Request[patch.Document]) error {
		kept = append(kept, stringsOf(r))
		err := r.Object.Set(r.OldObject.Get("metadata", "name"), "metadata", "copied")
		for _, object := range []*patch.Document{r.Object, r.OldObject, r.Object.Clone()} {
			for name, member := range object.Get("metadata").Members() {
				kept = append(kept, name, member.Name(), member.Text())
			}
		}
		return err
	}
	for name, register := range map[string]func(*admission.Mux){
		"a typed mutator":      func(mux *admission.Mux) { admission.Mutate(mux, "keep", typed, "Pod/status") },
		"a typed validator":    func(mux *admission.Mux) { admission.Validate(mux, "keep", typed, "Pod/status") },
		"an untyped mutator":   func(mux *admission.Mux) { admission.Mutate(mux, "keep", untyped, "Pod/status") },
		"an untyped validator": func(mux *admission.Mux) { admission.Validate(mux, "keep", untyped, "Pod/status") },
		"an observer": func(mux *admission.Mux) {
			admission.Validate(mux.Group("strict"), "deny", func(_ context.Context, r *bareRequest) error { r.Deny("", "no"); return nil }, "Pod/status")
			mux.Observe(func(o admission.Observation) { kept = append(kept, o) })
		},
	} {
		mux := admission.NewMux()
		mux.SetLogger(slog.New(slog.DiscardHandler))
		register(mux)
		kept = nil
		before := liveBytes()
		for range reviews {
			send(mux, "/mutate", body)
			send(mux, "/validate", body)
		}
		assert.Less(t, liveBytes()-before, reviews*size/10, name)
		assert.GreaterOrEqual(t, len(kept), reviews, name)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // a pool lets go in the second
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
