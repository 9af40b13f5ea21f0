package command

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"

	"github.com/usher/usher/internal/cluster"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/endpoint"
	"github.com/usher/usher/internal/manifest"
	"github.com/usher/usher/internal/metrics"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/server"
)

func serveCommand(p Program) command {
	return command{
		name:    "serve",
		summary: "Run the webhook server",
		help: `Answer admission reviews over HTTPS at /mutate and /validate, and serve /healthz,
/readyz and /metrics over plain HTTP on a second port.

With no flags it listens on loopback with a certificate of its own, and prints a
curl line to try. A changed policy or certificate is loaded without a restart.`,
		define: func(flags *flag.FlagSet) runner {
			given := defineServeFlags(p, flags)
			return func(ctx context.Context, streams Streams, _ []string) error {
				if err := given.check(flags); err != nil {
					return badInput(err)
				}
				s := serving{Program: p, flags: given, log: given.logger(streams.Err), metrics: &metrics.Registry{}}
				return s.run(ctx, streams.Out)
			}
		},
	}
}

// serving is one run of the serve command.
type serving struct {
	Program
	flags   *serveFlags
	log     *slog.Logger
	metrics *metrics.Registry
}

func (s serving) run(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	clientCAs, err := s.flags.clientCAs()
	if err != nil {
		return badInput(err)
	}
	table, err := s.watchPolicy(ctx)
	if err != nil {
		return err
	}
	source, err := s.certificateSource(table)
	if err != nil {
		return err
	}
	defer source.remove()

	srv, err := server.Listen(server.Config{
		Listen: s.flags.listen, OpsListen: s.flags.opsListen, ShutdownDelay: s.flags.shutdownDelay,
		Reviews: s.handler(table), Certificate: source.current, ClientCAs: clientCAs,
		Metrics: s.metrics, Log: s.log,
	})
	if err != nil {
		return err
	}
	if source.caFile != "" && clientCAs == nil {
		line, err := server.CurlLine(table(), srv.Addr(), source.current().Leaf, source.caFile)
		if err != nil {
			return err
		}
		if line != "" {
			fmt.Fprintf(out, "Try it from another terminal. A patch in the reply is JSON in base64.\n\n%s\n\n", line)
		}
	}

	maintained := make(chan struct{})
	go func() {
		defer close(maintained)
		source.maintain(ctx)
	}()
	err = srv.Run(ctx)
	cancel()
	<-maintained
	return err
}

func (s serving) handler(table func() *dispatch.Table) http.Handler {
	reviews := endpoint.New(endpoint.Config{Table: table, Log: s.log, Observe: server.CountReviews(s.metrics)})
	if !s.flags.manage {
		return reviews
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == manifest.WatchdogPath {
			cluster.Stamp(w, r)
		} else {
			reviews.ServeHTTP(w, r)
		}
	})
}

// watchPolicy loads the policy, and keeps it up to date until ctx ends.
func (s serving) watchPolicy(ctx context.Context) (func() *dispatch.Table, error) {
	path := *s.flags.policy
	first, err := s.load(path)
	if err != nil {
		return nil, err
	}
	s.logWarnings(first)
	current := server.NewPolicy(path, first.files, first.table, func(files []policy.File) (*dispatch.Table, error) {
		next, err := s.compile(files)
		if err != nil {
			return nil, err
		}
		s.logWarnings(next)
		return next.table, nil
	})
	// A built-in policy has no file, and a pipe cannot be read twice.
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		go server.NewWatcher("policy", current.Reload, s.log, s.metrics).Run(ctx)
	}
	return current.Table, nil
}

func (s serving) logWarnings(l *loaded) {
	for _, warning := range l.warnings {
		s.log.Warn("policy warning", "warning", warning)
	}
}
