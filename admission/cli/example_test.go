package cli_test

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/admission"
	"github.com/usher/usher/admission/cli"
)

func ExampleMain() {
	mux := admission.NewMux()
	admission.Validate(mux, "no-tty", func(_ context.Context, r *admission.Request[corev1.PodExecOptions]) error {
		if r.Object.TTY {
			r.Deny("tty", "interactive sessions are not allowed in production")
		}
		return nil
	}, "Pod/exec")
	cli.Main(mux, cli.Name("no-tty"), cli.NamespaceSelector("env=prod"), cli.Timeout(3*time.Second))
}
