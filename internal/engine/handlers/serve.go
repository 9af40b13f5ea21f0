package handlers

import (
	"cmp"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/usher/usher/internal/cluster/kubeapi"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/serve/endpoint"
)

// SetLogger replaces slog's default logger.
func (s *Set) SetLogger(logger *slog.Logger) { s.logger.Store(logger) }

// Logger is never nil.
func (s *Set) Logger() *slog.Logger { return cmp.Or(s.logger.Load(), slog.Default()) }

// LogErrors puts the text of a handler's error into the log.
func (s *Set) LogErrors() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logErrors = true
}

// Observe adds a function that is told of every request.
func (s *Set) Observe(observer func(endpoint.Observation)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observers = append(s.observers, observer)
}

// Configure adds what the program has asked for so far to the settings of an endpoint.
func (s *Set) Configure(config endpoint.Config) endpoint.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	config.Log, config.LogErrors = cmp.Or(config.Log, s.logger.Load()), s.logErrors
	if observers := slices.Clone(s.observers); len(observers) > 0 {
		if config.Observe != nil {
			observers = append(observers, config.Observe)
		}
		config.Observe = func(o endpoint.Observation) {
			for _, observe := range observers {
				observe(o)
			}
		}
	}
	return config
}

// ServeHTTP keeps the bare paths and kubebuilder's to the group's own handlers. Only the API server applies
// another group's selectors, so its handlers must not run for a call that was not theirs.
func (g Group) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.once.Do(func() {
		connect := func() (*kubeapi.Client, error) { return kubeapi.InPod(kubeapi.ServiceAccountDir, "usher") }
		g.handler = endpoint.New(g.Configure(endpoint.Config{Table: g.Table, Owners: &kubeapi.Owners{Connect: connect}, Authorizer: &kubeapi.Authorizer{Connect: connect}}))
	})
	path := r.URL.Path
	if phase, generated := g.phaseAt(path); generated {
		path, r = "/"+phase, r.WithContext(endpoint.Marked(r.Context()))
	} else if strings.HasPrefix(path, "/mutate-") || strings.HasPrefix(path, "/validate-") {
		http.Error(w, "no handler of this Mux has the kind in this path among its targets", http.StatusNotFound)
		return
	}
	if bare := path == "/"+dispatch.Mutate.String() || path == "/"+dispatch.Validate.String(); bare && len(g.Table().Webhooks()) > 1 {
		path += "/" + g.Name
	}
	if path != r.URL.Path {
		r = r.Clone(r.Context())
		r.URL.Path = path
	}
	g.handler.ServeHTTP(w, r)
}
