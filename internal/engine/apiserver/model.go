// Package apiserver is the one model of the API server's part in admission: it defaults an
// object, picks the webhooks, calls them in order and again, and follows their failure policies.
//
// A [Model] foresees that for a webhook that judges a workload. A [Server] plays all of it
// with no cluster. Both go through one chain, and package builtin has the API server's own steps.
package apiserver

import (
	"cmp"
	"context"
	"strings"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/text/patch"
)

// Model is the API server as a webhook can foresee it. It costs nothing to make.
//
// A webhook cannot see a namespace's labels, so it counts on the mutators of only
// those webhooks that are sure to cover its namespace. Their object selectors are
// applied, and their match conditions count as met.
type Model struct {
	Table *dispatch.Table
}

// Review is [dispatch.Table.Run], for routes that may ask what a template will become, or what a user may do.
func (m Model) Review(ctx context.Context, phase dispatch.Phase, webhook string, req *review.Request, options dispatch.Options) (*dispatch.Result, error) {
	if options.Predictor == nil {
		options.Predictor = m
	}
	return m.Table.Inquiring(ctx, options.Authorizer, func(ctx context.Context) (*dispatch.Result, error) {
		if phase == dispatch.Mutate && req.Operation == target.Update && req.Subresource == "" && !options.Predicted {
			return m.mutateUpdate(ctx, webhook, req, options)
		}
		return m.Table.Run(ctx, phase, webhook, req, options)
	})
}

// FuturePod plays the creation of a workload's Pod, as far as the validating webhooks.
// What would refuse the Pod before then is only a warning: the controller may yet add
// the value that a mutation lacks.
func (m Model) FuturePod(ctx context.Context, webhook *dispatch.Webhook, workload *review.Request, options dispatch.Options) (*patch.Document, []dispatch.Finding, error) {
	req, err := podview.Creation(workload)
	if err != nil || req == nil {
		return nil, nil, err
	}
	if options.AsWritten {
		return req.Object, nil, nil
	}
	req.UID = workload.UID
	c := m.chain(webhook, req, options)
	var warnings []dispatch.Finding
	if webhook != nil && webhook.LimitRanges && options.Cluster != nil {
		// The Pod itself will be judged with the real defaults, so this need not refuse the workload.
		if err := c.object.Cluster.ReadLimitRanges(ctx, options.Cluster, cmp.Or(options.Memory, &lookup.Memory{}), req.Namespace); err != nil {
			warnings = append(warnings, dispatch.Finding{
				Webhook: webhook.Name, Rule: "limitRanges", Action: dispatch.Warn,
				Message: "the template is judged without LimitRanges, which cannot be looked up: " + err.Error(),
			})
		}
	}
	if err := c.prepare(ctx); err != nil {
		return nil, nil, err
	}
	for _, f := range c.Findings {
		if f.Action == dispatch.Deny {
			warnings = append(warnings, ofTemplate(f, workload))
		}
	}
	return c.Final.Object, warnings, nil
}

// MutatedOldObject plays the mutation of an update that changes nothing.
func (m Model) MutatedOldObject(ctx context.Context, webhook *dispatch.Webhook, update *review.Request, options dispatch.Options) (*patch.Document, error) {
	idle := *update
	idle.Object = update.OldObject
	c := m.chain(webhook, &idle, options)
	c.object.Saved, c.object.Record = true, true
	if err := c.mutate(ctx); err != nil {
		return nil, err
	}
	// The real object shows which of the model's defaults this cluster's version has.
	return c.object.Edits.NotIn(update.Object).Undo(c.Final.Object, builtin.Always), nil
}

func (m Model) chain(webhook *dispatch.Webhook, req *review.Request, options dispatch.Options) *chain {
	options.Trace, options.Predictor, options.Predicted = false, nil, true
	c := newChain(req, &builtin.Cluster{}, options)
	c.webhooks, c.call, c.foreseeing = m.Table.MutatorsBeside(webhook, req), m.Review, true
	c.selects, c.annotated = m.selects, m.Table.AnnotatesBeside(webhook, req.Namespace)
	return c
}

// selects applies the webhook's object selector, and notes in o a term that does not hold.
func (m Model) selects(_ dispatch.Phase, webhook *dispatch.Webhook, req *review.Request, o *Outcome) bool {
	term := m.Table.UnmetObjectTerm(webhook, req)
	if term != "" {
		o.Unselected = merge(o.Unselected, Unselected{Webhook: webhook.Name, Term: term, OfObject: true})
	}
	return term == ""
}

// ofTemplate words a Pod's finding for the workload, which it cannot refuse.
func ofTemplate(f dispatch.Finding, workload *review.Request) dispatch.Finding {
	if f.Action == dispatch.Deny {
		f.Action, f.Message = dispatch.Warn, "its Pods will be refused: "+f.Message
	} else {
		f.Message = "in its Pods: " + f.Message
	}
	if !strings.HasPrefix(f.Field, "$") {
		f.Field = podview.FieldIn(workload, f.Field)
	}
	return f
}
