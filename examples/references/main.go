// Command references lets an Ingress refer only to a Secret that its author may read.
// The ingress controller may read them all, and would serve any certificate for anyone.
package main

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

type guard struct{ access admission.Access }

func main() { cli.Main(newMux()) }

func newMux() *admission.Mux {
	mux := admission.NewMux()
	g := guard{access: admission.Authorizer(mux)}
	admission.Validate(mux, "readable-secrets", g.checkSecrets, "Ingress")
	return mux
}

func (g guard) checkSecrets(ctx context.Context, r *admission.Request[networkingv1.Ingress]) error {
	for i, tls := range r.Object.Spec.TLS {
		// What is stored was allowed once. Asking again would lock out whoever only adds a label or removes a finalizer.
		same := func(old networkingv1.IngressTLS) bool { return reflect.DeepEqual(old, tls) }
		if tls.SecretName == "" || r.OldObject != nil && slices.ContainsFunc(r.OldObject.Spec.TLS, same) {
			continue
		}
		allowed, err := g.access.Can(ctx, r.User, authorizationv1.ResourceAttributes{
			Verb: "get", Resource: "secrets", Namespace: r.Namespace, Name: tls.SecretName,
		})
		if err != nil {
			return err
		}
		if !allowed {
			r.Deny(fmt.Sprintf("spec.tls[%d].secretName", i), "is %q, a Secret that %s may not read", tls.SecretName, r.User.Name)
		}
	}
	return nil
}
