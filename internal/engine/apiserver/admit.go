package apiserver

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Admit takes a request through admission, and then a workload's Pods. Its objects are as
// their authors wrote them. A refusal is an outcome. That it cannot be judged is an error.
func (s *Server) Admit(ctx context.Context, req *review.Request) (*Outcome, error) {
	written := req.OldObject
	req, oldVersion, err := s.withOldInItsVersion(ctx, req)
	if err != nil {
		return nil, err
	}
	played, err := s.withOldAsStored(ctx, req, written)
	if err != nil {
		return nil, err
	}
	c := s.chain(played, false)
	c.Request = req
	o, err := s.admit(ctx, c)
	if err != nil || oldVersion == "" || s.client != nil || len(c.mutators)+len(o.Validators) == 0 {
		return o, err
	}
	old := target.Target{Group: req.Kind.Group, Version: oldVersion, Kind: req.Kind.Kind}
	if s.unserved(old) == nil {
		return nil, errors.New("it cannot be compared with the old object: " + onlyACluster(req, oldVersion))
	}
	// The change that leaves such a version must be able to pass.
	o.Caveats = merge(o.Caveats, fmt.Sprintf("an old %s in %s, which no cluster serves, was compared as it is written", old.Kind, old.APIVersion()))
	return o, nil
}

// AdmitSaved is Admit, for a request that an API server once sent.
func (s *Server) AdmitSaved(ctx context.Context, req *review.Request) (*Outcome, error) {
	return s.admit(ctx, s.chain(req, true))
}

func (s *Server) chain(req *review.Request, saved bool) *chain {
	c := newChain(req, &s.cluster, s.options)
	c.webhooks, c.selects, c.call = s.model.Table.Webhooks(), s.selects, s.callEntry
	if kind := s.conversionOf(req.Kind); kind != nil {
		c.call = s.converting(c, kind)
	}
	c.annotated = slices.ContainsFunc(c.webhooks, func(w *dispatch.Webhook) bool { return w.Annotates && s.coversNamespace(w, req) })
	podview.Declare(c.Final, s.model.Table.Templates(req))
	c.object.Saved, c.object.Record, c.object.HasStatus = saved, !s.SkipEdits, s.hasStatusSubresource(req.Kind)
	c.schema = s.schemaOf(req.Kind, req.Kind.Version)
	c.object.Defined = c.schema != nil
	if req.OldObject != nil {
		// The objects of today say nothing of what the stored one was given.
		c.Final.OldObject, c.object.Cluster = stored(req, saved), &builtin.Cluster{}
		withStored := *req
		withStored.OldObject = c.Final.OldObject
		c.object.Request = &withStored
	}
	return c
}

// stored returns the old object with what its creation gave it.
func stored(req *review.Request, saved bool) *patch.Document {
	creation := *req
	creation.Operation, creation.Subresource, creation.Object, creation.OldObject = target.Create, "", req.OldObject, nil
	c := newChain(&creation, &builtin.Cluster{}, dispatch.Options{})
	c.object.Saved = saved || req.OldObject.Get("metadata", "uid") != nil
	if c.run(builtin.Decoding()...); !saved && req.Kind.Kind == "Pod" {
		c.run(builtin.Plugins()...)
	}
	return c.Final.Object.Clone()
}

// Decode returns an object as the API server leaves it after each patch.
func (s *Server) Decode(req *review.Request, object *patch.Document, saved bool) *patch.Document {
	o := builtin.Object{Document: s.schemaOf(req.Kind, req.Kind.Version).Defaulted(object), Request: req, Saved: saved}
	for _, step := range builtin.Decoding() {
		o.Run(step)
	}
	return o.Document
}

func (s *Server) admit(ctx context.Context, c *chain) (*Outcome, error) {
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	pods, err := s.preparePods(ctx, c)
	if err != nil {
		return nil, err
	}
	c.options.Predictor = s.sharing(playedPods{s.model, pods})
	if err := c.finish(ctx); err != nil {
		return nil, err
	}
	s.store(ctx, c)
	s.notePlural(&c.Outcome)
	if err := c.Unjudged(); err != nil {
		return nil, err
	}
	for _, pod := range pods {
		if err := pod.finish(ctx); err != nil {
			return nil, err
		}
		c.Pods = append(c.Pods, &pod.Outcome)
	}
	c.hearFromPods()
	return &c.Outcome, nil
}

// notePlural points out rules that are registered under the wrong resource.
func (s *Server) notePlural(o *Outcome) {
	kind := o.Request.Kind
	d, defined := s.definitions[groupKind{kind.Group, kind.Kind}]
	if !defined {
		return
	}
	for _, t := range s.targets(kind.Group, kind.Kind) {
		if t.Resource != d.Plural {
			o.Caveats = merge(o.Caveats, fmt.Sprintf("the rules for %s never run: they are registered for %q, but its plural is %q", kind.Kind, t.Resource, d.Plural))
		}
	}
}
