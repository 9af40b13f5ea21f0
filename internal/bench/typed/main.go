// Typed does the benchmark's work with Usher's handlers on corev1.Pod.
package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
	"github.com/usher/usher/internal/bench/work"
)

func main() {
	w, mux := work.New(), admission.NewMux()
	admission.Mutate(mux, "work", func(_ context.Context, r *admission.Request[corev1.Pod]) error {
		w.Mutate(r.Object)
		return nil
	}, "Pod")
	admission.Validate(mux, "work", func(_ context.Context, r *admission.Request[corev1.Pod]) error {
		if err := w.Check(r.Object); err != nil {
			r.Deny("", "%v", err)
		}
		return nil
	}, "Pod")
	cli.Main(mux)
}
