// Package endpoint serves a dispatch table over HTTP, within limits on size,
// memory and time.
package endpoint

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"strings"
	"sync"
	"time"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/conversion"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/access"
	"github.com/usher/usher/internal/kube/hooklimit"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/arena"
)

// maxTimeout is the longest that the API server waits for a webhook.
const maxTimeout = hooklimit.MaxTimeoutSeconds * time.Second

// Config says what to serve. Only Table is required.
type Config struct {
	// Table returns the table in force; it is asked once a request.
	Table func() *dispatch.Table
	// Revision returns the table that a path names while the policy changes, or nil if it is not at hand.
	Revision func(name string) *dispatch.Table
	// Cluster has the other objects that routes read.
	Cluster lookup.Source
	// Owners reads the controllers of objects.
	Owners ownership.Reader
	// Authorizer tells what a user may do. It is required if a route asks.
	Authorizer access.Authorizer
	// Log is slog's default logger if nil.
	Log *slog.Logger
	// LogErrors logs the text of a handler's error, which may quote the object.
	LogErrors bool
	// Observe is told of every request to a review path.
	Observe func(Observation)
}

type handler struct {
	Config
	bodies, work, others, conversions budget
	retries                           *retries
	lastResort                        *lane
	buffers                           sync.Pool
	arenas                            arena.Pool
}

// New returns the handler of POST /mutate[/NAME[/VERSION]] and POST /validate[/NAME[/VERSION]].
// Either may follow a [dispatch.Pin]. For a table with conversions, it also has POST /convert.
func New(config Config) http.Handler {
	h := &handler{Config: config, lastResort: newLane(1, 1), retries: newRetries()}
	h.bodies, h.work, h.others = newBudgets()
	h.conversions = conversionBudget(h.work)
	h.buffers.New = func() any { return new([16 * kib]byte) }
	return h
}

// exchange is what is known of one request.
type exchange struct {
	Observation
	// table answers. During a change of policy, other must agree to its denials.
	table, other *dispatch.Table
	pin          dispatch.Pin
	// webhook is the name in the path, and entry what follows it.
	webhook string
	entry   string
	request *review.Request
	// result is a copy, since the original keeps all that its run decoded from being collected.
	result dispatch.Result
	// arena, if set, holds the request's documents.
	arena *arena.Arena
	// conversion is set in place of request.
	conversion *conversion.Request
	// failure is the cause of a refusal, or of a conversion that failed.
	failure error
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
	var path string
	x.pin, path = dispatch.CutPin(r.URL.Path)
	x.table, x.other = h.tablesOf(x.pin)
	phase, webhook, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	switch {
	case phase == dispatch.Mutate.String():
		x.Phase = dispatch.Mutate
	case phase == dispatch.Validate.String():
		x.Phase = dispatch.Validate
	case r.URL.Path == conversion.Path && x.table != nil && len(dispatch.Conversions(x.table.Webhooks())) > 0:
		x.Phase = dispatch.Convert
	default:
		http.Error(w, "no such path: POST an AdmissionReview to /mutate or /validate", http.StatusNotFound)
		return
	}
	x.webhook, x.entry, _ = strings.Cut(webhook, "/")
	refused := h.serve(w, r, &x, start)
	if refused != nil {
		x.Outcome, x.failure = outcomeOf(refused.status), refused.cause
		if x.Outcome == Throttled {
			w.Header().Set("Retry-After", "1")
		}
		http.Error(w, dispatch.Printable(refused.cause.Error()), refused.status)
	}
	x.Duration = time.Since(start)
	h.log(r.Context(), &x)
	if h.Observe != nil {
		h.Observe(x.Observation)
	}
	if x.arena != nil {
		h.arenas.Put(x.arena)
	}
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, x *exchange, start time.Time) *refusal {
	if refused := checkHeaders(w, r); refused != nil {
		return refused
	}
	deadline := start.Add(timeoutOf(r))
	// A stalled client must not keep its share. Test recorders have no deadlines.
	_ = http.NewResponseController(w).SetReadDeadline(deadline)
	body := bufio.NewReaderSize(r.Body, headBytes)
	head, _ := body.Peek(headBytes) // reading the body meets the error again
	key := h.retries.keyOf(head)
	in := newIntake(body, start, h.retries.deadlineOf(key, deadline))
	defer in.release()
	refused := h.judge(w, r, x, in)
	if refused != nil && refused.status == http.StatusTooManyRequests {
		h.retries.expect(key, in.deadline)
	}
	return refused
}

func (h *handler) judge(w http.ResponseWriter, r *http.Request, x *exchange, in *intake) *refusal {
	if x.table == nil {
		return behind(w, in.source)
	}
	ctx := r.Context()
	if x.Phase == dispatch.Convert {
		return h.convert(w, r, x, in)
	}
	if refused := h.takeIn(ctx, r, x, in); refused != nil {
		return refused
	}
	if err := h.decode(in, x); err != nil {
		return &refusal{http.StatusBadRequest, err}
	}
	t := &trial{
		model: apiserver.Model{Table: x.table}, options: dispatch.Options{Cluster: h.Cluster, Owners: h.Owners, Authorizer: h.Authorizer},
		phase: x.Phase, webhook: x.webhook, request: x.request, length: len(in.body), others: lookupShare{lanes: h.others, until: in.waitUntil},
	}
	v := x.reconsider(ctx, t, in, t.decide(ctx, in))
	if v.starved && !x.failsOpen() {
		return busy(in.source)
	}
	if ctx.Value(markedKey{}) != nil && x.request.Subresource != "" && v.err == nil && v.result.Target == "" {
		return refuse(http.StatusNotFound, "no handler of this Mux has %s/%s among its targets", x.request.Resource.Resource, x.request.Subresource)
	}
	return x.answer(w, v)
}

type markedKey struct{}

// Marked returns the context for a request to the path of a kubebuilder marker. There a subresource that no route takes
// is an error. controller-runtime would have called the kind's webhook, so to admit it would open a way round that.
func Marked(ctx context.Context) context.Context { return context.WithValue(ctx, markedKey{}, true) }

// failsOpen reports whether a failed call would admit what an enforced rule might refuse.
func (x *exchange) failsOpen() bool {
	webhook := x.table.Webhook(x.webhook)
	return webhook != nil && webhook.FailurePolicy == registration.Ignore
}

// decode reads the review, and settles which table is to answer it.
func (h *handler) decode(in *intake, x *exchange) (err error) {
	// The run of a large review may outlive its call.
	if in.ordinary && !x.table.KeepsDocuments() {
		x.arena = h.arenas.Get()
	}
	if x.request, err = review.DecodeIn(x.arena, in.body); err != nil {
		return err
	}
	x.request.OverLimit = cmp.Or(in.overLimit, x.request.OverLimit)
	// A name that is not in the table is no fault: in a rollout or just after a
	// reload, the configurations and this replica's policy may differ.
	if known := x.table.Webhook(x.webhook); known != nil {
		x.Webhook = known.Name
	}
	x.table = x.table.ForEntry(x.Phase, x.webhook, x.entry, x.request)
	return nil
}

func (x *exchange) answer(w http.ResponseWriter, v verdict) *refusal {
	x.result, x.Target = *v.result, v.result.Target
	if v.err != nil {
		return &refusal{http.StatusInternalServerError, v.err}
	}
	x.Findings, x.Outcome, x.Unanswered = v.result.Findings, verdictOf(v.result, v.response), v.result.Unanswered
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(v.response.Encode()) // fails only if the client has gone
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
	return nil
}

func timeoutOf(r *http.Request) time.Duration {
	if timeout, err := time.ParseDuration(r.URL.Query().Get("timeout")); err == nil && timeout > 0 {
		return min(timeout, maxTimeout)
	}
	return maxTimeout
}
