package endpoint

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/review"
)

// Outcome is how a request ended.
type Outcome string

// The first four are answered with a review.
const (
	Allowed   Outcome = "allowed"
	Patched   Outcome = "patched"
	Denied    Outcome = "denied"
	Unrouted  Outcome = "unrouted"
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
func (h *handler) log(ctx context.Context, x *exchange, refused *refusal) {
	level := slog.LevelDebug
	switch {
	case x.Outcome == Failed:
		level = slog.LevelError
	case refused != nil:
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
	}
	if refused != nil {
		attrs = append(attrs, causeOf(refused.cause)...)
	}
	logger.LogAttrs(ctx, level, "review", append(attrs, slog.Duration("took", x.Duration))...)
}

func causeOf(err error) []slog.Attr {
	failure, ok := errors.AsType[*dispatch.HandlerError](err)
	if !ok {
		return []slog.Attr{slog.String("error", err.Error())}
	}
	handler := slog.String("handler", failure.Rule)
	switch {
	case failure.Stack != nil:
		return []slog.Attr{handler, slog.String("error", "panic"), slog.String("stack", string(failure.Stack))}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return []slog.Attr{handler, slog.String("error", "the caller stopped waiting")}
	}
	return []slog.Attr{handler, slog.String("error", fmt.Sprintf("%T, whose text went to the caller", failure.Err))}
}
