package dispatch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/usher/usher/internal/kube/access"
)

// AsksAccess reports whether a route of the webhooks may ask what a user may do.
func AsksAccess(webhooks []*Webhook) bool {
	return slices.ContainsFunc(webhooks, func(w *Webhook) bool { return w.AsksAccess && len(w.Routes) > 0 })
}

// An inquiry is the access reviews of one request, those for its predictions included.
type inquiry struct {
	authorizer access.Authorizer
	// until is zero if the request has no deadline.
	until time.Time
	// end cancels the request's context.
	end context.CancelCauseFunc
	// webhook and rule are the route that asks.
	webhook, rule string
	// open has a key for each question that is still waiting, which is the failure that it would be.
	open *sync.Map
}

func (q inquiry) failure(cause string) *unanswered {
	return &unanswered{errors.New("cannot tell what the user may do: " + cause), q.webhook, q.rule}
}

type inquiryKey struct{}

// unanswered is the cause with which a failed access review ends its request's context.
type unanswered struct {
	error
	webhook, rule string
}

// Inquiring calls run with a context in which routes can call [Asker.Ask]. If one gets no answer, that context ends and
// the request is denied, whatever run returns. A failed call would not do: failurePolicy Ignore admits it.
func (t *Table) Inquiring(ctx context.Context, authorizer access.Authorizer, run func(context.Context) (*Result, error)) (*Result, error) {
	if !t.asksAccess || ctx.Value(inquiryKey{}) != nil {
		return run(ctx)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	q := inquiry{authorizer: authorizer, end: end, open: &sync.Map{}}
	if deadline, ok := ctx.Deadline(); ok { // the denial must still be in time
		q.until = deadline.Add(-time.Until(deadline) / 3)
	}
	result, err := run(context.WithValue(ctx, inquiryKey{}, q))
	for waiting := range q.open.Range { // its route ran out of time, or did not wait
		end(waiting.(*unanswered))
	}
	if failure, failed := errors.AsType[*unanswered](context.Cause(ctx)); failed {
		// What else the route has said rests on an answer that it did not get.
		result.Findings = slices.DeleteFunc(result.Findings, func(f Finding) bool { return f.Webhook == failure.webhook && f.Rule == failure.rule })
		denial := Finding{Webhook: failure.webhook, Rule: failure.rule, Message: failure.Error()}
		result.Findings = append(result.Findings, denial)
		result.Steps = append(result.Steps, Step{Webhook: denial.Webhook, Rule: denial.Rule, Findings: []Finding{denial}})
		result.Unanswered, err = failure, nil
	}
	return result, err
}

// asking returns the context for the running route.
func (c *Call) asking(ctx context.Context) context.Context {
	if !c.running.webhook.AsksAccess {
		return ctx
	}
	q, ok := ctx.Value(inquiryKey{}).(inquiry)
	if !ok {
		return ctx
	}
	q.webhook, q.rule = c.running.webhook.Name, c.running.route.Name
	return context.WithValue(ctx, inquiryKey{}, q)
}

// An Asker makes the access reviews of one program's routes.
type Asker struct {
	// strays counts the questions whose context was no route's.
	strays atomic.Int64
}

const strayed = "a question was not asked with a handler's own context"

// Guard denies a request if a stray question is asked while its route runs. Nothing tells whose that question
// was, so another request may be denied with it. That is a mistake in the program, and must not admit.
func (a *Asker) Guard(handle func(context.Context, *Call) error) func(context.Context, *Call) error {
	return func(ctx context.Context, c *Call) error {
		before := a.strays.Load()
		defer func() {
			if a.strays.Load() == before {
				return
			}
			if q, ok := ctx.Value(inquiryKey{}).(inquiry); ok {
				q.end(q.failure(strayed))
			}
		}()
		return handle(ctx, c)
	}
}

// Ask makes an access review for the route that was given the context. Any goroutine may call it.
func (a *Asker) Ask(ctx context.Context, question access.Question) (bool, error) {
	q, ok := ctx.Value(inquiryKey{}).(inquiry)
	if !ok {
		a.strays.Add(1)
		return false, q.failure(strayed)
	}
	if !q.until.IsZero() {
		var cancel func()
		ctx, cancel = context.WithDeadline(ctx, q.until)
		defer cancel()
	}
	waiting := q.failure("no answer")
	q.open.Store(waiting, nil)
	defer q.open.Delete(waiting)
	allowed, err := false, errors.New("the question needs a Verb and a Resource")
	if asked := question.ResourceAttributes; asked.Verb != "" && asked.Resource != "" {
		allowed, err = q.authorizer.Allows(ctx, question)
	}
	if err != nil {
		err = q.failure(err.Error())
		q.end(err)
		return false, err
	}
	return allowed, nil
}
