// Package access is the meeting point of handlers that ask what a user may do and
// whatever knows that: a cluster, or the roles and bindings of an offline check.
package access

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// A Question has its ResourceAttributes set.
type Question = authorizationv1.SubjectAccessReviewSpec

// An Authorizer answers access reviews. An error says why there is no answer, in words
// that the requester and the log may read.
type Authorizer interface {
	Allows(context.Context, Question) (bool, error)
}
