// Command system judges a custom kind, all kinds by a wildcard, and cert-manager's Certificates.
package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

func main() {
	mux := admission.NewMux()
	admission.Validate(mux, "named", refuse("named"), "cache.my.domain/v1/Memcached", "cert-manager.io/v1/Certificate")
	admission.Validate(mux, "wildcard", refuse("wildcard"), "*")
	cli.Main(mux)
}

// refuse denies an object that has the label.
func refuse(label string) func(context.Context, *admission.Request[metav1.PartialObjectMetadata]) error {
	return func(_ context.Context, r *admission.Request[metav1.PartialObjectMetadata]) error {
		if r.Object.Labels[label] != "" {
			r.Deny("metadata.labels."+label, "must not be set")
		}
		return nil
	}
}
