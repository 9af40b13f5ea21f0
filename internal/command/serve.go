package command

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"

	"github.com/usher/usher/internal/cluster/cache"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/manifest"
	"github.com/usher/usher/internal/policy"
	"github.com/usher/usher/internal/serve/endpoint"
	"github.com/usher/usher/internal/serve/metrics"
	"github.com/usher/usher/internal/serve/server"
)

func serveCommand(p Program) command {
	return command{
		name:    "serve",
		summary: "Run the webhook server",
		help: `Answer admission reviews over HTTPS at /mutate and /validate, and serve /healthz,
/readyz and /metrics over plain HTTP on a second port.

With no flags it listens on loopback with a certificate of its own, and prints a
curl line to try. A changed policy or certificate is loaded without a restart.

A policy that looks up other objects can be served only in a Pod.`,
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
	cache   *cache.Cache
}

func (s serving) run(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.Life.UseLogger != nil {
		defer s.Life.UseLogger(s.log)()
	}
	clientCAs, err := s.flags.clientCAs()
	if err != nil {
		return badInput(err)
	}
	var stopCache func()
	s.cache, stopCache = s.newCache(ctx)
	defer stopCache()
	served, reloads, err := s.loadPolicy(ctx)
	if err != nil {
		return err
	}
	source, err := s.certificateSource(served)
	if err != nil {
		return err
	}
	defer source.remove()
	if err := s.startAudits(ctx, source.manager, served.Table); err != nil {
		return err
	}

	ready := s.ready
	if manager := source.manager; manager != nil {
		ready = func(ctx context.Context) error { return cmp.Or(manager.Ready(), s.ready(ctx)) }
	}
	srv, err := server.Listen(server.Config{
		Listen: s.flags.listen, OpsListen: s.flags.opsListen, ShutdownDelay: s.flags.shutdownDelay,
		Reviews: s.handler(served, source.manager), Certificate: source.current, ClientCAs: clientCAs,
		Metrics: s.metrics, Log: s.log,
		Ready: ready, Ops: s.Life.paths(s.cache), MoreMetrics: s.Life.Metrics,
	})
	if err != nil {
		return err
	}
	if source.caFile != "" && clientCAs == nil {
		line, err := server.CurlLine(served.Table(), srv.Addr(), source.current().Leaf, source.caFile)
		if err != nil {
			return err
		}
		if line != "" {
			fmt.Fprintf(out, "Try it from another terminal. A patch in the reply is JSON in base64.\n\n%s\n\n", line)
		}
	}

	if manager := source.manager; manager != nil {
		s.Life.Work = append(slices.Clip(s.Life.Work), func(ctx context.Context) error {
			if err := manager.FollowPolicy(ctx, reloads); err != nil {
				return badInput(err)
			}
			return nil
		})
	} else if reloads != nil {
		go reloads.Run(ctx, served.Reload)
	}
	maintained := make(chan struct{})
	go func() {
		defer close(maintained)
		source.maintain(ctx)
	}()
	err = s.Life.runBeside(ctx, s.cache, srv.Run)
	cancel()
	<-maintained
	return err
}

func (s serving) handler(served *server.Policy, manager *manage.Manager) http.Handler {
	config := endpoint.Config{Table: served.Table, Cluster: s.cache, Owners: &kubeapi.Owners{Connect: s.connect}, Log: s.log, Observe: server.CountReviews(s.metrics)}
	if manager != nil {
		config.Revision = manager.Revision
	}
	if s.Life.Configure != nil {
		config = s.Life.Configure(config)
	}
	reviews := endpoint.New(config)
	if manager == nil {
		return reviews
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == manifest.WatchdogPath {
			manager.ServeWatchdog(w, r)
		} else {
			reviews.ServeHTTP(w, r)
		}
	})
}

// loadPolicy also returns what reports on reloads, unless there can be none.
func (s serving) loadPolicy(ctx context.Context) (*server.Policy, *server.Watcher, error) {
	path := *s.flags.policy
	served := server.NewPolicy(path, server.Loader{
		Read: func() ([]policy.File, error) { return s.read(path) },
		Compile: func(files []policy.File) (*dispatch.Table, error) {
			next, err := s.compile(files)
			if err != nil {
				return nil, err
			}
			for _, warning := range next.warnings {
				s.log.Warn("policy warning", "warning", warning)
			}
			return next.table, nil
		},
		Start:   func(first *dispatch.Table) (func(), error) { return s.cache.Start(first.Needs()) },
		Prepare: func(next *dispatch.Table) (func(), error) { return s.cache.Prepare(ctx, next.Needs()) },
	})
	// A built-in policy has no file, and a pipe cannot be read twice.
	var reloads *server.Watcher
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		reloads = server.NewWatcher("policy", s.log, s.metrics)
	}
	// In a cluster, the last good policy may stand in for a broken one.
	if err := served.Load(); err != nil && (!s.flags.manage || reloads == nil) {
		return nil, nil, badInput(err)
	}
	return served, reloads, nil
}
