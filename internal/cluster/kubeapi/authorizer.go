package kubeapi

import (
	"context"
	"errors"
	"net/http"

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
}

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
