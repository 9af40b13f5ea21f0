package command

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/usher/usher/internal/check/audit"
	"github.com/usher/usher/internal/cluster/cache"
	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/cluster/manage"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/install/certset"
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
				s := &serving{Program: p, flags: given, log: given.logger(streams.Err), metrics: &metrics.Registry{}}
				s.authorizer.Connect = s.connect
				return s.run(ctx, streams.Out)
			}
		},
	}
}

// serving is one run of the serve command.
type serving struct {
	Program
	flags        *serveFlags
	log          *slog.Logger
	metrics      *metrics.Registry
	cache        *cache.Cache
	policy       *server.Policy
	certificates certificateSource
	authorizer   kubeapi.Authorizer
	// manager is set with --manage, and audits with --audit.
	manager *manage.Manager
	audits  *audit.Timer
}

func (s *serving) run(ctx context.Context, out io.Writer) error {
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
	reloads, err := s.loadPolicy(ctx)
	if err != nil {
		return err
	}
	var api *kubeapi.Client
	if s.flags.manage {
		if api, err = s.connect(); err != nil {
			return badInput(fmt.Errorf("--manage works only in a cluster: %w", err))
		}
	}
	if s.certificates, err = s.certificateSource(); err != nil {
		return err
	}
	defer s.certificates.remove()
	if api != nil {
		if err := s.manage(api); err != nil {
			return err
		}
	}
	if err := s.startAudits(ctx); err != nil {
		return err
	}
	s.addHealthMetrics()

	srv, err := server.Listen(server.Config{
		Listen: s.flags.listen, OpsListen: s.flags.opsListen, ShutdownDelay: s.flags.shutdownDelay,
		Reviews: s.handler(), Certificate: s.certificates.current, ClientCAs: clientCAs,
		Metrics: s.metrics, Log: s.log,
		Ready: s.ready, Ops: s.Life.paths(s.cache), MoreMetrics: s.Life.Metrics,
	})
	if err != nil {
		return err
	}
	if source := s.certificates; source.caFile != "" && clientCAs == nil && s.manager == nil {
		line, err := server.CurlLine(s.policy.Table(), srv.Addr(), source.current().Leaf, source.caFile)
		if err != nil {
			return err
		}
		if line != "" {
			fmt.Fprintf(out, "Try it from another terminal. A patch in the reply is JSON in base64.\n\n%s\n\n", line)
		}
	}

	var upkeep sync.WaitGroup
	upkeep.Go(func() { s.certificates.maintain(ctx) })
	if dispatch.AsksAccess(s.Handlers) {
		upkeep.Go(func() { s.authorizer.CheckRight(ctx) })
	}
	if s.manager != nil {
		upkeep.Go(func() { s.manager.Run(ctx) })
		s.Life.Work = append(slices.Clip(s.Life.Work), func(ctx context.Context) error {
			if err := s.manager.Change.Run(ctx, reloads); err != nil {
				return badInput(err)
			}
			return nil
		})
	} else if reloads != nil {
		go reloads.Run(ctx, func() (bool, error) { return s.policy.Reload(nil) })
	}
	err = s.Life.runBeside(ctx, s.cache, srv.Run)
	cancel()
	upkeep.Wait()
	return err
}

func (s *serving) manage(api *kubeapi.Client) error {
	if s.flags.certDir != "" && s.certificates.caFile == "" {
		return badInput(fmt.Errorf("with --manage, %s must also hold %s", s.flags.certDir, certset.CACert))
	}
	hostname, _ := os.Hostname()
	s.manager = manage.New(manage.Config{
		API: api, Name: s.flags.name, Replica: cmp.Or(os.Getenv("POD_NAME"), fmt.Sprint(hostname, "-", os.Getpid())),
		SharedNamespace: s.flags.sharedNamespace, Lifetimes: s.flags.lifetimes, CAFile: s.certificates.caFile,
		Handlers: s.Handlers, Policy: s.policy, CheckRights: s.cache.CheckRights,
		Report: s.report, Ready: func() bool { return s.certificates.current() != nil && s.canJudge() == nil },
		Log: s.log, Metrics: s.metrics,
	})
	return nil
}

func (s *serving) handler() http.Handler {
	config := endpoint.Config{
		Table: s.policy.Table, Cluster: s.cache, Owners: &kubeapi.Owners{Connect: s.connect}, Authorizer: &s.authorizer,
		Log: s.log, Observe: server.CountReviews(s.metrics),
	}
	watchdog := server.Watchdog{Report: s.report}
	if s.manager != nil {
		config.Revision, watchdog = s.manager.Change.Revision, server.Watchdog{TakeOver: s.manager.Registrar.TakeOverEntries}
	}
	if s.Life.Configure != nil {
		config = s.Life.Configure(config)
	}
	reviews := endpoint.New(config)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == manifest.WatchdogPath {
			watchdog.ServeHTTP(w, r)
		} else {
			reviews.ServeHTTP(w, r)
		}
	})
}

// loadPolicy returns what reports on reloads, unless there can be none. It leaves the loading to a manager,
// which knows what is in force.
func (s *serving) loadPolicy(ctx context.Context) (reloads *server.Watcher, err error) {
	paths := *s.flags.policy
	if s.flags.manage && len(paths) > 1 {
		return nil, badInput(errors.New("a server with --manage reads one --policy: give several to the command manifests, or mount them all in one folder"))
	}
	// A built-in policy has no file, and a pipe cannot be read twice.
	reloadable := paths.String()
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			reloadable = ""
		}
	}
	s.policy = server.NewPolicy(reloadable, server.Loader{
		Read: func() ([]policy.File, error) { return s.read(paths) },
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
		Admit:   func(next *dispatch.Table) error { return s.cache.CheckRights(ctx, next.Needs()) },
		Prepare: func(next *dispatch.Table) (func(), error) { return s.cache.Prepare(ctx, next.Needs()) },
	})
	if reloadable != "" || s.flags.manage {
		reloads = server.NewWatcher("policy", s.log, s.metrics)
	}
	if s.flags.manage {
		return reloads, nil
	}
	if err := s.policy.Load(nil); err != nil {
		return nil, badInput(err)
	}
	return reloads, nil
}
