package endpoint

import (
	"context"
	"io"
	"net/http"

	registration "k8s.io/api/admissionregistration/v1"

	"github.com/usher/usher/internal/engine/dispatch"
)

// tablesOf returns the tables that a pin names. The first is nil if this replica lacks either.
func (h *handler) tablesOf(pin dispatch.Pin) (table, other *dispatch.Table) {
	switch {
	case pin.Revision == "":
		return h.Table(), nil
	case h.Revision == nil:
		return nil, nil
	case pin.Or == "":
		return h.Revision(pin.Revision), nil
	}
	if other = h.Revision(pin.Or); other == nil {
		return nil, nil
	}
	return h.Revision(pin.Revision), other
}

// behind sends the API server to another replica, or back to this one when it has caught up.
// Any answer by another revision could be wrong.
func behind(w http.ResponseWriter, body io.Reader) *refusal {
	_, _ = io.Copy(io.Discard, io.LimitReader(body, maxBody)) // as in busy
	w.Header().Set("Connection", "close")
	return refuse(http.StatusTooManyRequests, "this replica has not loaded that revision of the policy yet: try again")
}

// reconsider lets a denial stand only if the other table has one too, in a webhook that is sure to
// apply. The object may have been mutated for either. Further entries cover the webhooks that are not sure.
// Go handlers are the same in both tables, so none is called a second time.
func (x *exchange) reconsider(ctx context.Context, t *trial, in *intake, denial verdict) verdict {
	if x.other == nil || x.Phase != dispatch.Validate || denial.err != nil || !denial.result.Denied() {
		return denial
	}
	called := x.table.Webhook(x.webhook)
	if called == nil || called.HasGoHandlers() {
		return denial
	}
	t.model.Table = x.other
	for _, webhook := range x.other.ValidatorsBeside(called.Within(x.other.Webhook(x.pin.Beside)), t.request) {
		t.webhook = webhook.Name
		v := t.decide(ctx, in)
		if v.err == nil && v.result.Denied() || v.err != nil && webhook.FailurePolicy != registration.Ignore {
			return denial
		}
	}
	admitted := &dispatch.Result{Target: denial.result.Target}
	return verdict{result: admitted, response: admitted.Response(t.request)}
}
