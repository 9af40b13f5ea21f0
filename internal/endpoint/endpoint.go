// Package endpoint serves a dispatch table over HTTP, within limits on size,
// memory and time.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/review"
)

// maxTimeout is the longest that the API server waits for a webhook.
const maxTimeout = dispatch.MaxTimeoutSeconds * time.Second

// Config says what to serve. Only Table is required.
type Config struct {
	// Table returns the table in force; it is asked once a request.
	Table func() *dispatch.Table
	// Log is slog's default logger if nil.
	Log *slog.Logger
	// Observe is told of every request to a review path.
	Observe func(Observation)
}

type handler struct {
	Config
	bodies, work budget
	buffers      sync.Pool
}

// New returns the handler of POST /mutate[/NAME] and POST /validate[/NAME].
func New(config Config) http.Handler {
	h := &handler{Config: config}
	h.bodies, h.work = newBudgets()
	h.buffers.New = func() any { return new([16 * kib]byte) }
	return h
}

// exchange is what is known of one request.
type exchange struct {
	Observation
	request *review.Request
	result  *dispatch.Result
}

// A refusal is an answer that is not a review.
type refusal struct {
	status int
	cause  error
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Errorf(format, args...)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	var x exchange
	phase, webhook, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch phase {
	case dispatch.Mutate.String():
		x.Phase = dispatch.Mutate
	case dispatch.Validate.String():
		x.Phase = dispatch.Validate
	default:
		http.Error(w, "no such path: POST an AdmissionReview to /mutate or /validate", http.StatusNotFound)
		return
	}
	refused := h.serve(w, r, webhook, &x)
	if refused != nil {
		x.Outcome = outcomeOf(refused.status)
		http.Error(w, dispatch.Printable(refused.cause.Error()), refused.status)
	}
	x.Duration = time.Since(start)
	h.log(r.Context(), &x, refused)
	if h.Observe != nil {
		h.Observe(x.Observation)
	}
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, webhook string, x *exchange) *refusal {
	if refused := checkHeaders(w, r); refused != nil {
		return refused
	}
	timeout := timeoutOf(r)
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	// A stalled client must not keep its share. Test recorders have no deadlines.
	deadline, _ := ctx.Deadline()
	_ = http.NewResponseController(w).SetReadDeadline(deadline)

	size := int(r.ContentLength)
	if size < 0 {
		size = maxBody
	}
	// Half the time is left for the API server to try again, perhaps on another replica.
	bodyShare, ok := h.bodies.take(ctx, size, timeout/2)
	if !ok {
		return busy(w, r)
	}
	defer bodyShare.release()
	body, refused := h.read(w, r)
	if refused != nil {
		return refused
	}
	workShare, ok := h.work.take(ctx, workFor(body), time.Until(deadline)/2)
	if !ok {
		return busy(w, r)
	}
	defer workShare.release()
	return h.answer(ctx, w, body, webhook, x)
}

func (h *handler) answer(ctx context.Context, w http.ResponseWriter, body, webhook string, x *exchange) *refusal {
	var err error
	if x.request, err = review.Decode(strings.TrimPrefix(body, "\uFEFF")); err != nil {
		return &refusal{http.StatusBadRequest, err}
	}
	if hasTooManyItems(body, x.request.Object) {
		x.result = &dispatch.Result{}
		return refuse(http.StatusRequestEntityTooLarge, "the object's lists hold more than %d objects", maxItems)
	}
	// A name that is not in the table is no fault: in a rollout or just after a
	// reload, the configurations and this replica's policy may differ.
	table := h.Table()
	if known := table.Webhook(webhook); known != nil {
		x.Webhook = known.Name
	}
	x.result, err = table.Run(ctx, x.Phase, webhook, x.request, dispatch.Options{})
	x.Target = x.result.Target
	if err != nil {
		return &refusal{http.StatusInternalServerError, err}
	}
	response := x.result.Response(x.request)
	reply, err := response.Encode()
	if err != nil {
		return &refusal{http.StatusInternalServerError, err}
	}
	x.Findings, x.Outcome = x.result.Findings, verdictOf(x.result, response)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply) // fails only if the client has gone
	return nil
}

func checkHeaders(w http.ResponseWriter, r *http.Request) *refusal {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return refuse(http.StatusMethodNotAllowed, "a review must be sent with POST")
	}
	if given := r.Header.Get("Content-Type"); given != "application/json" {
		if mediaType, _, _ := mime.ParseMediaType(given); mediaType != "application/json" {
			return refuse(http.StatusUnsupportedMediaType, "the Content-Type header must be application/json")
		}
	}
	if r.ContentLength > maxBody {
		return tooLarge()
	}
	return nil
}

func timeoutOf(r *http.Request) time.Duration {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 {
		return maxTimeout
	}
	return min(timeout, maxTimeout)
}

// read returns the body as a string, so that documents can share it without a copy.
func (h *handler) read(w http.ResponseWriter, r *http.Request) (string, *refusal) {
	var body strings.Builder
	body.Grow(max(int(r.ContentLength), 0))
	buffer := h.buffers.Get().(*[16 * kib]byte)
	defer h.buffers.Put(buffer)
	_, err := io.CopyBuffer(&body, http.MaxBytesReader(w, r.Body, maxBody), buffer[:])
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return "", tooLarge()
	}
	if err != nil {
		return "", refuse(http.StatusBadRequest, "the body did not arrive whole and in time: %w", err)
	}
	return body.String(), nil
}

func tooLarge() *refusal {
	return refuse(http.StatusRequestEntityTooLarge, "the review is larger than %d MiB", maxBody/mib)
}

func busy(w http.ResponseWriter, r *http.Request) *refusal {
	// Unread, the body would end in a reset, which the API server does not retry.
	_, _ = io.CopyN(io.Discard, r.Body, maxBody)
	w.Header().Set("Retry-After", "1")
	return refuse(http.StatusTooManyRequests, "too many reviews of this size are in flight: try again")
}
