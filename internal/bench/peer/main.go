// Peer does the benchmark's work with controller-runtime's typed handlers.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/usher/usher/internal/bench/work"
)

type hooks struct{ *work.Work }

func (h hooks) Default(_ context.Context, p *corev1.Pod) error {
	h.Mutate(p)
	return nil
}

func (h hooks) ValidateCreate(_ context.Context, p *corev1.Pod) (admission.Warnings, error) {
	return nil, h.Check(p)
}

func (h hooks) ValidateUpdate(_ context.Context, _, p *corev1.Pod) (admission.Warnings, error) {
	return nil, h.Check(p)
}

func (hooks) ValidateDelete(context.Context, *corev1.Pod) (admission.Warnings, error) {
	return nil, nil
}

func main() {
	logf.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		log.Fatal(err)
	}
	http.Handle("/mutate", admission.WithDefaulter[*corev1.Pod](scheme, hooks{work.New()}))
	http.Handle("/validate", admission.WithValidator[*corev1.Pod](scheme, hooks{work.New()}))
	log.Fatal(http.ListenAndServeTLS(os.Args[1], os.Args[2], os.Args[3], nil))
}
