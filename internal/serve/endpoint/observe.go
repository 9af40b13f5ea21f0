package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
)

// Outcome is how a request ended.
type Outcome string

// The first five are answered with a review.
const (
	Allowed   Outcome = "allowed"
	Patched   Outcome = "patched"
	Denied    Outcome = "denied"
	Unrouted  Outcome = "unrouted"
	Converted Outcome = "converted"
	Malformed Outcome = "malformed"
	Throttled Outcome = "throttled"
	Failed    Outcome = "error"
)

// An Observation describes a finished request. Webhook, Target and the findings'
// Webhook and Rule come from the table, never from the request, so they are few.
type Observation struct {
	Phase dispatch.Phase
	// Webhook is empty on the bare paths, and Target when no route matched.
	Webhook, Target string
	Outcome         Outcome
	Findings        []dispatch.Finding
	Duration        time.Duration
	// Unanswered is the failure of an access review, for which the request was denied.
	Unanswered error
}

func verdictOf(result *dispatch.Result, response *review.Response) Outcome {
	switch {
	case result.Target == "":
		return Unrouted
	case !response.Allowed:
		return Denied
	case response.Patch != nil:
		return Patched
	}
	return Allowed
}

func outcomeOf(status int) Outcome {
	switch status {
	case http.StatusTooManyRequests:
		return Throttled
	case http.StatusInternalServerError:
		return Failed
	}
	return Malformed
}

// log names the request and the rules. Messages, patches and handlers' errors can
// quote the object, so they stay out.
func (h *handler) log(ctx context.Context, x *exchange) {
	level := slog.LevelDebug
	switch {
	case x.Outcome == Failed, x.Unanswered != nil:
		level = slog.LevelError
	case x.failure != nil:
		level = slog.LevelWarn
	case len(x.Findings) > 0:
		level = slog.LevelInfo
	}
	logger := h.Log
	if logger == nil {
		logger = slog.Default()
	}
	if !logger.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{slog.String("phase", x.Phase.String()), slog.String("outcome", string(x.Outcome))}
	text := func(key, value string) {
		const longest = 253 // of any Kubernetes name
		if value != "" {
			attrs = append(attrs, slog.String(key, value[:min(len(value), longest)]))
		}
	}
	rules := func(key string, names []string) {
		if len(names) > 0 {
			attrs = append(attrs, slog.Any(key, names))
		}
	}
	text("webhook", x.Webhook)
	if r := x.request; r != nil {
		text("uid", r.UID)
		text("operation", r.Operation.String())
		text("kind", r.Kind.Kind)
		text("subresource", r.Subresource)
		text("namespace", r.Namespace)
		text("name", r.Name)
		text("user", r.User())
		rules("changedBy", x.result.Changed)
		rules("deniedBy", x.result.Rules(dispatch.Deny))
		rules("warnedBy", x.result.Rules(dispatch.Warn))
		rules("auditedBy", x.result.Rules(dispatch.Audit))
		rules("others", othersOf(x.result.Findings))
	}
	if c := x.conversion; c != nil {
		text("uid", c.UID)
		text("kind", x.Target)
		text("to", c.DesiredAPIVersion)
		attrs = append(attrs, slog.Int("objects", len(c.Objects)))
	}
	if failure := cmp.Or(x.failure, x.Unanswered); failure != nil {
		attrs = append(attrs, h.causeOf(failure)...)
	}
	logger.LogAttrs(ctx, level, "review", append(attrs, slog.Duration("took", x.Duration))...)
}

func (h *handler) causeOf(err error) []slog.Attr {
	if failure, ok := errors.AsType[*dispatch.HandlerError](err); ok {
		return h.failureOf(failure.Rule, failure.Err, failure.Stack)
	}
	if failure, ok := errors.AsType[*conversion.StepError](err); ok {
		return h.failureOf(failure.From+" to "+failure.To, failure.Err, failure.Stack)
	}
	return []slog.Attr{slog.String("error", err.Error())}
}

// failureOf describes the error or panic of a program's own function.
func (h *handler) failureOf(name string, err error, stack []byte) []slog.Attr {
	text := fmt.Sprintf("%T, whose text went to the caller", err)
	switch {
	case h.LogErrors:
		text = fmt.Sprintf("%.2000v", err)
	case stack != nil:
		text = "panic"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		text = "the caller stopped waiting"
	}
	attrs := []slog.Attr{slog.String("handler", name), slog.String("error", text)}
	if stack != nil {
		attrs = append(attrs, slog.String("stack", string(stack)))
	}
	return attrs
}

// othersOf names the first few objects that a reply had to leave unnamed.
func othersOf(findings []dispatch.Finding) []string {
	const most = 5
	var others []string
	for _, f := range findings {
		if f.Others != "" && len(others) < most && !slices.Contains(others, f.Others) {
			others = append(others, f.Others)
		}
	}
	return others
}
