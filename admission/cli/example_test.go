package cli_test

import (
	"context"
	"errors"
	"flag"
	"net/http"
	"net/http/pprof"
	"os"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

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

func ExampleOnServe() {
	mux := admission.NewMux()
	var key atomic.Pointer[[]byte] // for the handlers
	keepKeyFresh := func(ctx context.Context) error {
		for {
			text, err := os.ReadFile("/etc/signer/key")
			if err != nil {
				return err
			}
			key.Store(&text)
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(time.Minute):
			}
		}
	}
	hasKey := func(context.Context) error {
		if key.Load() == nil {
			return errors.New("the key is not loaded yet")
		}
		return nil
	}
	cli.Main(mux, cli.OnServe(keepKeyFresh), cli.Ready(hasKey))
}

func ExampleHandle() {
	mux := admission.NewMux()
	cli.Main(mux, cli.Handle("GET /debug/pprof/", http.HandlerFunc(pprof.Index)))
}

func ExampleRights() {
	mux := admission.NewMux()
	cli.Main(mux,
		cli.Rights(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}),
		cli.LocalRights(rbacv1.PolicyRule{APIGroups: []string{"batch"}, Resources: []string{"jobs"}, Verbs: []string{"create"}}))
}

func ExampleFlags() {
	mux := admission.NewMux()
	var home string
	settings := admission.Watch[corev1.ConfigMap](mux, "ConfigMap", "*/settings").In(&home)
	admission.Validate(mux, "freeze", func(ctx context.Context, r *admission.Request[struct{}]) error {
		found, err := settings.Get(ctx, home, "settings")
		if found != nil && found.Data["frozen"] == "true" {
			r.Deny("", "no Deployment may change now")
		}
		return err
	}, "Deployment")
	cli.Main(mux, cli.Flags(func(flags *flag.FlagSet) {
		flags.StringVar(&home, "settings-namespace", "platform", "the `NAMESPACE` of the settings")
	}))
}
