package admission

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/engine/handlers"
	"github.com/usher/usher/internal/kube/access"
)

// Access tells a handler what a user may do. [Authorizer] returns one.
type Access interface {
	// Can makes a SubjectAccessReview. The context is the handler's, or one that is made from it. Under
	// serve and in a server of your own the cluster answers. Under check and admissiontest, the
	// roles and bindings among the other objects do.
	//
	// If there is no answer, the handler's context ends and the request is denied, whatever
	// the handler then does and whatever the failure policy. A call with any other context gets
	// no answer, and denies each request that a handler of the Mux is judging at that moment.
	Can(ctx context.Context, user User, action authorizationv1.ResourceAttributes) (bool, error)
}

// Authorizer lets the handlers ask what a user may do, and has the manifests command grant the right to ask.
func Authorizer(mux *Mux) Access {
	return authorizer{handlers.Of(mux).AskAccess()}
}

type authorizer struct{ asker *dispatch.Asker }

func (a authorizer) Can(ctx context.Context, user User, action authorizationv1.ResourceAttributes) (bool, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = values
	}
	return a.asker.Ask(ctx, access.Question{User: user.Name, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: &action})
}
