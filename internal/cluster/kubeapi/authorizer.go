package kubeapi

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/usher/usher/internal/kube/access"
)

const accessReviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"

// An Authorizer is an [access.Authorizer] that asks the API server. Goroutines can share it.
type Authorizer struct {
	// Connect is called until it works. It fails outside a cluster.
	Connect func() (*Client, error)

	connection connection
	forbidden  atomic.Bool
}

// rightInterval is how often the right to ask is checked.
const rightInterval = 10 * time.Second

// CheckRight keeps [Authorizer.Forbidden] up to date until ctx ends. The reviews would not do: a replica may get none for days.
func (a *Authorizer) CheckRight(ctx context.Context) {
	for {
		if api, err := a.connection.get(a.Connect); err == nil {
			if allowed, err := api.May(ctx, Access{Verb: "create", Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"}); err == nil {
				a.forbidden.Store(!allowed)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rightInterval):
		}
	}
}

// Forbidden reports that the account was last seen to lack the right to make access reviews.
func (a *Authorizer) Forbidden() bool { return a.forbidden.Load() }

// Allows implements [access.Authorizer]. It remembers no answer, so a right that is taken away is gone at once.
func (a *Authorizer) Allows(ctx context.Context, q access.Question) (bool, error) {
	api, err := a.connection.get(a.Connect)
	if err != nil {
		return false, err
	}
	body, err := json.Marshal(map[string]access.Question{"spec": q})
	if err != nil {
		return false, errors.New("the question is not valid UTF-8")
	}
	var reply struct {
		Status authorizationv1.SubjectAccessReviewStatus `json:"status"`
	}
	err = api.exchange(ctx, request{method: http.MethodPost, path: accessReviews, about: "SubjectAccessReview", contentType: "application/json", body: body}, &reply)
	switch {
	case IsForbidden(err):
		return false, errors.New("the right to create subjectaccessreviews.authorization.k8s.io is missing")
	case IsInvalid(err):
		return false, errors.New("the API server takes the question for invalid")
	case err != nil:
		return false, errNoAnswer
	case !reply.Status.Allowed && reply.Status.EvaluationError != "":
		return false, errors.New("one of the cluster's authorizers failed; try again")
	}
	return reply.Status.Allowed, nil
}
