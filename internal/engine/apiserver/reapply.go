package apiserver

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/podschema"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// storedTemplate takes a rule's place in a result, for the edit that puts a workload's template back.
const storedTemplate = "stored-template"

// mutateUpdate keeps an apply of an unchanged manifest from starting a rollout. Such an apply undoes what
// mutations once did to the template. If they would bring back all that differs, the user has changed
// nothing, and a mutation that is newer than the template must leave it alone.
func (m Model) mutateUpdate(ctx context.Context, webhook string, req *review.Request, options dispatch.Options) (*dispatch.Result, error) {
	sent := *req
	sent.Object = req.Object.Clone()
	podview.Declare(&sent, m.Table.Templates(req))
	result, err := m.Table.Run(ctx, dispatch.Mutate, webhook, req, options)
	if err != nil || req.Object.Untouched() && !result.Denied() || req.OverLimit != "" {
		return result, err
	}
	undone := m.undoneTemplates(ctx, webhook, &sent, req.Object, result.Denied(), options)
	if len(undone) == 0 {
		return result, nil
	}

	step := dispatch.Step{Webhook: webhook, Rule: storedTemplate, Before: sent.Object.JSON()}
	for _, one := range undone {
		template := podview.In(sent.Object, one)
		template.Replay(template.Clone(), podview.In(req.OldObject, one), "name")
	}
	req.Object, step.After = sent.Object, sent.Object.JSON()
	result, err = m.Table.Run(ctx, dispatch.Mutate, webhook, req, options)
	if result.Changed = append(result.Changed, storedTemplate); options.Trace {
		result.Steps = slices.Insert(result.Steps, 0, step)
	}
	return result, err
}

// undoneTemplates lists those in which the update, as it was sent, only undoes earlier mutations.
func (m Model) undoneTemplates(ctx context.Context, webhook string, sent *review.Request, mutated *patch.Document, denied bool, options dispatch.Options) []*review.Request {
	templates, tooMany := podview.Templates(sent)
	templates = slices.DeleteFunc(templates, func(one *review.Request) bool {
		now := podview.In(mutated, one)
		return now.Untouched() && !denied || !podview.TemplateChanging(one) || now.Equal(podview.In(sent.OldObject, one))
	})
	if len(templates) == 0 || tooMany {
		return nil
	}
	_, whole := m.play(ctx, webhook, sent.WithObject(mutated), options, false)
	templates = slices.DeleteFunc(templates, func(one *review.Request) bool {
		now := podview.In(whole, one)
		return now == nil || !broughtBack(podschema.Pod(), podview.In(sent.Object, one), now, podview.In(sent.OldObject, one))
	})
	if len(templates) == 0 {
		return nil
	}
	// What else the mutations wrote must be due to a newer one, and not to something of the user's that they took out.
	reversed := *sent
	reversed.Object, reversed.OldObject = sent.OldObject, sent.Object
	before, after := m.play(ctx, webhook, &reversed, options, true)
	return slices.DeleteFunc(templates, func(one *review.Request) bool {
		now := podview.In(after, one)
		return now == nil || now.Equal(podview.In(before, one))
	})
}

// play returns an object with the API server's defaults, and then as the mutators beside a webhook leave it.
// The second is nil if one of them fails, which is for its own call to report.
func (m Model) play(ctx context.Context, webhook string, req *review.Request, options dispatch.Options, withOwn bool) (before, after *patch.Document) {
	c := m.chain(m.Table.Webhook(webhook), req, options)
	c.webhooks = slices.DeleteFunc(c.webhooks, func(w *dispatch.Webhook) bool { return !withOwn && (webhook == "" || w.Name == webhook) })
	c.run(builtin.Decoding()...)
	before = c.Final.Object.Clone()
	if c.mutate(ctx) != nil {
		return before, nil
	}
	return before, c.Final.Object
}

// broughtBack reports whether, wherever a value as it was sent differs from the stored one, the mutated one has what is stored.
func broughtBack(schema podschema.Type, sent, mutated, stored *patch.Document) bool {
	switch {
	case schema.Same(sent, stored) || schema.Same(mutated, stored):
		return true
	case !mutated.IsCollection() || stored.Kind() != mutated.Kind():
		return false
	case mutated.Kind() == patch.Array:
		return itemsBroughtBack(schema.Item(), sent, mutated, stored)
	}
	for _, object := range [...]*patch.Document{sent, stored} {
		for name := range object.Members() {
			// What both have has been compared in the first round.
			if member, _ := schema.Member(name); (object == sent || sent.Get(name) == nil) && !broughtBack(member, sent.Get(name), mutated.Get(name), stored.Get(name)) {
				return false
			}
		}
	}
	return true
}

// itemsBroughtBack wants the stored items among the mutated ones, in their order, and no other that the user wrote.
func itemsBroughtBack(item podschema.Type, sent, mutated, stored *patch.Document) bool {
	written, next := fixed.ByIdentity(sent), 0
	for _, now := range mutated.Items() {
		was, old := written[fixed.Identity(now)], stored.Index(next)
		switch {
		case old != nil && (fixed.Identity(old) == fixed.Identity(now) || item.Same(now, old)):
			if next++; !broughtBack(item, was, now, old) {
				return false
			}
		case was != nil:
			return false
		}
	}
	return next == stored.Len()
}
