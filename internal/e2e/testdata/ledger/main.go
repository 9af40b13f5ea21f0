// Command ledger is a program with all that an install must carry over: flags, one of them named as
// one of the server's, a watched Secret, a side effect, an access review and rights of its own.
// It tells a service of each Pod, and labels the Pod with the ledger's name.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

type (
	request = admission.Request[metav1.PartialObjectMetadata]
	secret  struct {
		Data map[string][]byte `json:"data"`
	}
)

func main() {
	var name, url, namespace string
	mux := admission.NewMux()
	tokens, access := admission.Watch[secret](mux, "Secret", "*/token").In(&namespace), admission.Authorizer(mux)

	writing := mux.Group("writing", admission.SideEffects())
	admission.MutatePods(writing, "enter", func(ctx context.Context, r *request) error {
		token, err := tokens.Get(ctx, namespace, "token")
		if err != nil || token == nil {
			return errors.Join(err, errors.New("there is no token"))
		}
		metav1.SetMetaDataLabel(&r.Object.ObjectMeta, "ledger", name)
		reply, err := http.Post(fmt.Sprintf("%s/?token=%s&dryRun=%t", url, token.Data["token"], r.DryRun), "", nil)
		if err != nil {
			return err
		}
		return reply.Body.Close()
	}, "CREATE Pod")
	admission.ValidatePods(mux, "entered", func(_ context.Context, r *request) error {
		if r.Object.Labels["ledger"] != name {
			r.Deny("metadata.labels.ledger", "is missing")
		}
		return nil
	})

	// This one makes every mistake that could let a request through.
	admission.Validate(mux.Group("careless", admission.FailOpen()), "asks", func(ctx context.Context, r *request) error {
		_, _ = access.Can(ctx, r.User, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets"})
		return nil
	}, "CREATE Service", "UPDATE ClusterRole")

	cli.Main(mux, cli.NamespaceSelector("ledger=true"),
		cli.Rights(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}),
		cli.LocalRights(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"totals"}, Verbs: []string{"patch"}}),
		cli.Flags(func(flags *flag.FlagSet) {
			flags.StringVar(&name, "name", "main", "the ledger's `NAME`")
			flags.StringVar(&url, "url", "", "the service's `URL`")
			flags.StringVar(&namespace, "token-namespace", "default", "the `NAMESPACE` of the Secret token")
		}))
}
