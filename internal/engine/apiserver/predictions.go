package apiserver

import (
	"context"
	"fmt"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// foresightOf is the same for webhooks that count on the same mutators and defaults, and so foresee the same.
func foresightOf(w *dispatch.Webhook) string {
	return fmt.Sprint(w.NamespaceSelector.String(), w.IncludeNamespaces, w.LimitRanges)
}

// predictions shares what is foreseen of one request among its validating webhooks. Each
// prediction runs every policy's mutators, so one for each policy would take quadratic work.
type predictions struct {
	dispatch.Predictor
	hooks map[*dispatch.Webhook]hook
	made  map[question]prediction
}

type question struct {
	foresight, version string
	// template is what a Pod is wanted of, and old says that the mutated old object is.
	template *patch.Document
	old      bool
}

type prediction struct {
	object   *patch.Document
	warnings []dispatch.Finding
	err      error
}

func (p *predictions) answer(webhook *dispatch.Webhook, req *review.Request, old bool, predict func() prediction) prediction {
	q := question{foresight: p.hooks[webhook].foresight, version: req.Kind.Version, old: old}
	if !old && req.Template != nil {
		q.template = podview.In(req.Subject(), req)
	}
	made, known := p.made[q]
	if !known {
		// A failure, such as the end of its time, may be the asking webhook's alone.
		if made = predict(); made.err == nil {
			p.made[q] = made
		}
	}
	return made
}

func (p *predictions) FuturePod(ctx context.Context, webhook *dispatch.Webhook, workload *review.Request, options dispatch.Options) (*patch.Document, []dispatch.Finding, error) {
	if podview.HasSeveral(workload) { // they are too many to keep
		return p.Predictor.FuturePod(ctx, webhook, workload, options)
	}
	made := p.answer(webhook, workload, false, func() (made prediction) {
		made.object, made.warnings, made.err = p.Predictor.FuturePod(ctx, webhook, workload, options)
		return made
	})
	return made.object, made.warnings, made.err
}

func (p *predictions) MutatedOldObject(ctx context.Context, webhook *dispatch.Webhook, update *review.Request, options dispatch.Options) (*patch.Document, error) {
	made := p.answer(webhook, update, true, func() (made prediction) {
		made.object, made.err = p.Predictor.MutatedOldObject(ctx, webhook, update, options)
		return made
	})
	return made.object, made.err
}

// sharing returns a predictor for the validators of one request.
func (s *Server) sharing(predictor dispatch.Predictor) dispatch.Predictor {
	return &predictions{predictor, s.hooks, map[question]prediction{}}
}
