// Labeller replaces all labels of each Pod.
package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

func main() {
	mux := admission.NewMux()
	admission.Mutate(mux, "label", func(_ context.Context, r *admission.Request[metav1.PartialObjectMetadata]) error {
		r.Object.Labels = map[string]string{"app": "other", "team": "a"}
		return nil
	}, "Pod")
	cli.Main(mux, cli.NamespaceSelector("labeller=on"))
}
