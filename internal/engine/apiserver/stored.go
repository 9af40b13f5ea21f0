package apiserver

import (
	"context"
	"fmt"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Listed returns the manifest of an object that a real API server gave as this kind.
func Listed(kind target.Target, object *patch.Document) *Manifest {
	metadata := object.Get("metadata")
	return &Manifest{Key: Key{kind.Group, kind.Kind, metadata.Get("namespace").Text(), metadata.Get("name").Text()}, target: kind, object: object}
}

// Stored returns a manifest's creation by nobody, with the object as the API server would
// store it if there were no webhook.
func Stored(m *Manifest) (*review.Request, error) {
	req, err := Request(Client{}, m, nil, false)
	if err != nil || req.Object.Get("metadata", "uid") != nil { // then an API server has stored it
		return req, err
	}
	update := *req
	update.OldObject = req.Object
	c := newChain(req.WithObject(stored(&update, false)), &builtin.Cluster{}, dispatch.Options{})
	c.run(builtin.Completion()...)
	return req.WithObject(c.Final.Object), nil
}

// Judge calls only the validating webhooks, so an object gets no credit for a mutation that
// it never got. A workload's template is still judged by the Pod that it would become now.
func (s *Server) Judge(ctx context.Context, stored *review.Request) (*Outcome, error) {
	c := s.chain(stored, true)
	if c.schema != nil && stored.Object.Get("metadata", "uid") == nil {
		object, err := s.asStored(ctx, stored.Kind, stored.Object, stored.Kind.Version)
		if err != nil {
			return nil, fmt.Errorf("the conversion failed: %w", err)
		}
		c.setObject(object)
	}
	c.options.Predictor = s.sharing(s.model)
	err := c.validate(ctx)
	s.notePlural(&c.Outcome)
	return &c.Outcome, err
}

// Recreate plays the mutation of a new Pod: one from a workload's template, or a Pod itself.
// The outcome has the events of the rules. It is nil if the object holds no pod, or can hold several.
func (s *Server) Recreate(ctx context.Context, stored *review.Request) (_ *Outcome, err error) {
	req := new(*stored)
	podview.Declare(req, s.model.Table.Templates(req))
	workload := podview.IsWorkload(req)
	if workload {
		req, err = podview.Creation(req)
	}
	if err != nil || req == nil || podview.In(req.Object, req) == nil {
		return nil, err
	}
	c := s.chain(req, !workload)
	c.options.Trace, c.rulesOnly, c.options.Predicted, c.object.Record = true, true, workload, false
	return &c.Outcome, c.prepare(ctx)
}

// Resubmit plays the mutation of a stored workload as if it were new, and then that of its Pods.
// The outcome has those that are not refused.
func (s *Server) Resubmit(ctx context.Context, stored *review.Request) (*Outcome, error) {
	c := s.chain(stored, true)
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	pods, err := s.preparePods(ctx, c)
	for _, pod := range pods {
		if !pod.Denied() {
			c.Pods = append(c.Pods, &pod.Outcome)
		}
	}
	return &c.Outcome, err
}
