// Package handlers holds a program's Go handlers. It is what an admission.Mux is
// made of, kept here so that the commands can read it and users cannot.
package handlers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/serve/endpoint"
)

// A Set is what a Mux and its groups share. It is safe for concurrent use, and its zero value is empty.
type Set struct {
	// DeriveContext, if set, makes the context of a method that was written for controller-runtime.
	DeriveContext func(context.Context, admissionv1.AdmissionRequest) context.Context

	asker dispatch.Asker

	mu          sync.Mutex
	groups      []subgroup // each after its parent
	routes      map[string][]dispatch.Route
	conversions conversion.Kinds
	watches     []Watch
	asksAccess  bool
	workloads   []target.Target
	observers   []func(endpoint.Observation)
	logErrors   bool

	logger atomic.Pointer[slog.Logger]
	table  atomic.Pointer[dispatch.Table] // nil when it is out of date

	once    sync.Once
	handler http.Handler
}

// change runs an edit under the lock.
func (s *Set) change(edit func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.Store(nil)
	return edit()
}

// AddConversion joins two versions of a kind.
func (s *Set) AddConversion(kind target.Target, forth, back conversion.Step) error {
	return s.change(func() error {
		all, err := s.conversions.With(kind, forth, back)
		if err == nil {
			s.conversions = all
		}
		return err
	})
}

// A Watch returns what it reads, which may depend on the program's flags.
type Watch func() ([]lookup.Need, error)

// AddWatch lets every handler read other objects.
func (s *Set) AddWatch(watch Watch) {
	_ = s.change(func() error {
		s.watches = append(s.watches, watch)
		return nil
	})
}

// GiveNeeds tells the routes of [Set.Webhooks] what the watches read, with the flags as they are now.
func (s *Set) GiveNeeds(webhooks []*dispatch.Webhook) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.giveNeeds(webhooks)
}

func (s *Set) giveNeeds(webhooks []*dispatch.Webhook) (failed error) {
	var all []lookup.Need
	for _, watch := range s.watches {
		needs, err := watch()
		all, failed = append(all, needs...), errors.Join(failed, err)
	}
	for _, webhook := range webhooks {
		for i := range webhook.Routes {
			webhook.Routes[i].Needs = slices.Clip(all)
		}
	}
	return failed
}

// AskAccess lets every handler ask what a user may do.
func (s *Set) AskAccess() *dispatch.Asker {
	_ = s.change(func() error {
		s.asksAccess = true
		return nil
	})
	return &s.asker
}

// AddWorkload declares a custom kind, whose target says where its pod template is.
func (s *Set) AddWorkload(kind target.Target) error {
	return s.change(func() error {
		if slices.ContainsFunc(s.workloads, func(t target.Target) bool { return t.Is(kind.Group, kind.Kind) && t.Version == kind.Version }) {
			return fmt.Errorf("%s is declared already", kind.Kind)
		}
		s.workloads = append(s.workloads, kind)
		return nil
	})
}

// Workloads are the custom kinds that have been declared.
func (s *Set) Workloads() []target.Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.workloads)
}

// IsEmpty reports that there is no handler and no conversion.
func (s *Set) IsEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.routes) == 0 && len(s.conversions) == 0
}

// Webhooks returns what is registered so far. The first is top, with the handlers that are in
// no group and with the conversions. Each group follows, with what it inherits of top's settings.
func (s *Set) Webhooks(top dispatch.Webhook) []*dispatch.Webhook {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.webhooks(top)
}

func (s *Set) webhooks(top dispatch.Webhook) []*dispatch.Webhook {
	all := []*dispatch.Webhook{&top}
	for _, group := range s.groups {
		parent := slices.IndexFunc(all, func(w *dispatch.Webhook) bool { return w.Name == group.parent })
		all = append(all, narrowed(all[parent], group.settings))
	}
	for _, webhook := range all {
		webhook.Routes, webhook.AsksAccess = slices.Clone(s.routes[webhook.Name]), s.asksAccess
	}
	_ = s.giveNeeds(all) // a flag may have yet to be parsed
	top.Conversions, top.Workloads = s.conversions, slices.Clone(s.workloads)
	return all
}

// Top returns the default settings of the handlers that are in no group.
func Top() dispatch.Webhook { return *dispatch.NewWebhook(dispatch.HandlersWebhook) }

// Table returns what is registered so far, with the default settings.
func (s *Set) Table() *dispatch.Table {
	if table := s.table.Load(); table != nil {
		return table
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	table, _ := dispatch.NewTable(s.webhooks(Top())...) // the names were checked as they came
	s.table.Store(table)
	return table
}
