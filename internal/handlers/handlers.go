// Package handlers holds a program's Go handlers. It is what an admission.Mux is
// made of, kept here so that the commands can read it and users cannot.
package handlers

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/endpoint"
)

// Set is safe for concurrent use, and its zero value is empty.
type Set struct {
	mu     sync.Mutex
	routes []dispatch.Route
	table  atomic.Pointer[dispatch.Table] // nil when it is out of date

	once    sync.Once
	handler http.Handler
}

// Add appends a route.
func (s *Set) Add(route dispatch.Route) error {
	if !regexp.MustCompile(dispatch.RouteNamePattern).MatchString(route.Name) {
		return fmt.Errorf("a name is %s", dispatch.RouteNameRule)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.routes, func(r dispatch.Route) bool { return r.Name == route.Name && r.Phase == route.Phase }) {
		return fmt.Errorf("another handler that is called to %s has this name", route.Phase)
	}
	s.routes = append(s.routes, route)
	s.table.Store(nil)
	return nil
}

// Webhook returns the routes so far, with the default settings.
func (s *Set) Webhook() *dispatch.Webhook {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.webhook()
}

func (s *Set) webhook() *dispatch.Webhook {
	w := dispatch.NewWebhook(dispatch.HandlersWebhook)
	w.Routes = slices.Clone(s.routes)
	return w
}

func (s *Set) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.once.Do(func() { s.handler = endpoint.New(endpoint.Config{Table: s.currentTable}) })
	s.handler.ServeHTTP(w, r)
}

func (s *Set) currentTable() *dispatch.Table {
	if table := s.table.Load(); table != nil {
		return table
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	table, _ := dispatch.NewTable(s.webhook()) // one webhook cannot clash
	s.table.Store(table)
	return table
}
