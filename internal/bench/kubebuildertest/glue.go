package kubebuildertest

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrladmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/usher/usher/admission"
)

// NewMux is all that the webhooks need under cli.Main.
func NewMux(webhook *Webhook[*Widget]) *admission.Mux {
	mux := admission.NewMux()
	admission.Defaulter(mux, "defaults", webhook, "apps.example.com/v1/Widget")
	admission.Validator(mux, "checks", webhook, "apps.example.com/v1/Widget")
	return withRequests(mux)
}

// NewCustomMux is the same for their older form.
func NewCustomMux(webhook *Webhook[runtime.Object]) *admission.Mux {
	mux := admission.NewMux()
	admission.CustomDefaulter[Widget](mux, "defaults", webhook, "apps.example.com/v1/Widget")
	admission.CustomValidator[Widget](mux, "checks", webhook, "apps.example.com/v1/Widget")
	return withRequests(mux)
}

func withRequests(mux *admission.Mux) *admission.Mux {
	mux.SetContext(func(ctx context.Context, r admissionv1.AdmissionRequest) context.Context {
		return ctrladmission.NewContextWithRequest(ctx, ctrladmission.Request{AdmissionRequest: r})
	})
	return mux
}

// Mount is what they need besides in a manager.
func Mount(mgr manager.Manager, mux *admission.Mux) {
	mgr.GetWebhookServer().Register("/", mux)
}
