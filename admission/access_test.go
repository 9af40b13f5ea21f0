package admission_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/serve/endpoint"
)

type answering func(context.Context, access.Question) (bool, error)

func (a answering) Allows(ctx context.Context, q access.Question) (bool, error) { return a(ctx, q) }

func readSecrets() authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets"}
}

// sendAsking gives a review nine seconds, and returns the reply and the log.
func sendAsking(mux *admission.Mux, authorizer answering, path, body string) (*httptest.ResponseRecorder, string) {
	var log strings.Builder
	request, recorder := httptest.NewRequest(http.MethodPost, path+"?timeout=9s", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	endpoint.New(endpoint.Config{Table: handlers.Of(mux).Table, Authorizer: authorizer, Log: slog.New(slog.NewTextHandler(&log, nil))}).ServeHTTP(recorder, request)
	return recorder, log.String()
}

func TestAnAccessReviewHasTheWholeUser(t *testing.T) {
	mux := admission.NewMux()
	authorizer := admission.Authorizer(mux)
	admission.Validate(mux, "asks", func(ctx context.Context, r *bareRequest) error {
		r.User.UID = "7"
		allowed, err := authorizer.Can(ctx, r.User, readSecrets())
		r.Warn("", "%t", allowed)
		return err
	}, "Pod")
	spec := review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Object: []byte("{}"), User: "ann", Groups: []string{"dev"}, Extra: map[string][]string{"scopes": {"read"}}}
	for answer, warning := range map[bool]string{true: "asks: true", false: "asks: false"} {
		recorder, _ := sendAsking(mux, func(_ context.Context, q access.Question) (bool, error) {
			assert.Equal(t, access.Question{
				User: "ann", UID: "7", Groups: []string{"dev"}, Extra: map[string]authorizationv1.ExtraValue{"scopes": {"read"}}, ResourceAttributes: new(readSecrets()),
			}, q)
			return answer, nil
		}, "/validate", string(spec.Encode()))
		response, _ := replyTo(t, string(spec.Encode()), recorder)
		assert.Equal(t, []string{warning}, response.Warnings)
	}
}

func TestAFailedAccessReviewIsADenialWhateverTheHandlerDoes(t *testing.T) {
	const pod = `{"spec":{"containers":[{"name":"a","image":"a"}]}}`
	//nolint:unparam // most of these hide the error on purpose
	reactions := map[string]func(ctx context.Context, r *bareRequest, ask func() error) error{
		"returns the error": func(_ context.Context, _ *bareRequest, ask func() error) error { return ask() },
		"ignores it":        func(_ context.Context, _ *bareRequest, ask func() error) error { _ = ask(); return nil },
		"takes it for a no": func(_ context.Context, r *bareRequest, ask func() error) error { r.DenyError(ask()); return nil },
		"panics":            func(_ context.Context, _ *bareRequest, ask func() error) error { panic(ask()) },
		"asks in a goroutine, and waits": func(ctx context.Context, _ *bareRequest, ask func() error) error {
			go ask() //nolint:errcheck // that is the mistake
			<-ctx.Done()
			return nil
		},
		"tries again": func(ctx context.Context, _ *bareRequest, ask func() error) error {
			for ask() != nil && ctx.Err() == nil {
				time.Sleep(time.Second)
			}
			return nil
		},
	}
	failures := map[string]answering{
		"fails": func(context.Context, access.Question) (bool, error) { return true, errors.New("no answer") },
		"hangs": func(ctx context.Context, _ access.Question) (bool, error) {
			<-ctx.Done()
			return false, errors.New("no answer")
		},
	}
	type handler = func(context.Context, *bareRequest) error
	idle, failing := func(context.Context, *bareRequest) error { return nil }, func(context.Context, *bareRequest) error { return errors.New("later") }
	podReview := review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Object: []byte(pod)}
	oldPodReview := review.Spec{Target: podReview.Target, Operation: target.Update, Object: []byte(pod), OldObject: []byte(pod)}
	jobReview := review.Spec{Target: target.Of("batch/v1", "Job"), Operation: target.Create, Object: []byte(`{"spec":{"template":` + pod + `}}`)}
	places := map[string]struct {
		path     string
		spec     review.Spec
		register func(*admission.Mux, handler)
	}{
		"a mutator": {"/mutate/open", podReview, func(m *admission.Mux, h handler) { admission.Mutate(m, "asks", h, "Pod") }},
		"before a validator that fails": {"/validate/open", podReview, func(m *admission.Mux, h handler) {
			admission.Validate(m, "asks", h, "Pod")
			admission.Validate(m, "fails", failing, "Pod")
		}},
		"an old Pod, whose faults are tolerated": {"/validate/open", oldPodReview, func(m *admission.Mux, h handler) { admission.ValidatePods(m, "asks", h) }},
		"the prediction of a Pod": {"/validate/open", jobReview, func(m *admission.Mux, h handler) {
			admission.MutatePods(m, "asks", h)
			admission.ValidatePods(m, "idle", idle)
		}},
	}
	for reaction, react := range reactions {
		for failure, fail := range failures {
			for name, place := range places {
				t.Run(reaction+"/"+failure+"/"+name, func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						mux := admission.NewMux()
						authorizer := admission.Authorizer(mux)
						place.register(mux.Group("open", admission.FailOpen()), func(ctx context.Context, r *bareRequest) error {
							return react(ctx, r, func() error {
								allowed, err := authorizer.Can(ctx, r.User, readSecrets())
								assert.False(t, allowed)
								return err
							})
						})
						start, body := time.Now(), string(place.spec.Encode())
						recorder, log := sendAsking(mux, fail, place.path, body)

						response, _ := replyTo(t, body, recorder)
						require.False(t, response.Allowed)
						assert.Equal(t, "asks: cannot tell what the user may do: no answer", response.Result.Message)
						assert.LessOrEqual(t, time.Since(start), 6*time.Second, "the API server must still be waiting")
						assert.Regexp(t, `level=ERROR .* error="cannot tell what the user may do: no answer"`, log)
					})
				})
			}
		}
	}
}

func TestAQuestionThatIsStillOpenWhenTheReviewEndsIsADenial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mux := admission.NewMux()
		authorizer := admission.Authorizer(mux)
		admission.Validate(mux, "asks", func(ctx context.Context, r *bareRequest) error {
			go authorizer.Can(ctx, r.User, readSecrets()) //nolint:errcheck // that is the mistake
			synctest.Wait()
			return nil
		}, "Pod")
		body := string(review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Object: []byte("{}")}.Encode())
		recorder, _ := sendAsking(mux, func(ctx context.Context, _ access.Question) (bool, error) {
			<-ctx.Done()
			return true, nil
		}, "/validate", body)

		response, _ := replyTo(t, body, recorder)
		require.False(t, response.Allowed)
		assert.Equal(t, "asks: cannot tell what the user may do: no answer", response.Result.Message)
	})
}

func TestAQuestionWithAnotherContextDeniesThoughTheHandlerFailsOpen(t *testing.T) {
	for name, react := range map[string]func(error) error{
		"returns the error": func(err error) error { return err },
		"ignores it":        func(error) error { return nil },
		"panics":            func(err error) error { panic(err) },
	} {
		mux := admission.NewMux()
		authorizer := admission.Authorizer(mux)
		admission.Validate(mux.Group("open", admission.FailOpen()), "asks", func(_ context.Context, r *bareRequest) error {
			if r.Name == "unasked" {
				return nil
			}
			_, err := authorizer.Can(t.Context(), r.User, readSecrets())
			return react(err)
		}, "Pod")
		send := func(name string) *admissionv1.AdmissionResponse {
			body := string(review.Spec{Target: target.Of("v1", "Pod"), Operation: target.Create, Name: name, Object: []byte("{}")}.Encode())
			recorder, _ := sendAsking(mux, func(context.Context, access.Question) (bool, error) { return true, nil }, "/validate/open", body)
			response, _ := replyTo(t, body, recorder)
			return response
		}

		response := send("asked")
		require.False(t, response.Allowed, name)
		assert.Equal(t, "asks: cannot tell what the user may do: a question was not asked with a handler's own context", response.Result.Message, name)
		assert.True(t, send("unasked").Allowed, "a later request is not denied for it")
	}
}

func TestAQuestionThatCannotBeAskedIsNeverAYes(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for cause, action := range map[string]authorizationv1.ResourceAttributes{"needs a Verb and a Resource": {Verb: "get"}, "does not run in a cluster": readSecrets()} {
		mux := admission.NewMux()
		mux.SetLogger(slog.New(slog.DiscardHandler))
		authorizer := admission.Authorizer(mux)
		admission.Validate(mux, "asks", func(ctx context.Context, r *bareRequest) error {
			_, err := authorizer.Can(ctx, r.User, action)
			return err
		}, "Pod")
		response, _ := post(t, mux, "/validate", creation("{}"))
		require.False(t, response.Allowed)
		assert.Contains(t, response.Result.Message, cause)

		allowed, err := authorizer.Can(t.Context(), admission.User{Groups: []string{"system:masters"}}, action)
		assert.False(t, allowed)
		assert.ErrorContains(t, err, "a handler's own context")
	}
}
