package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/usher/usher/internal/cluster/health"
	"github.com/usher/usher/internal/kube/review"
)

// maxWatchdogReview has room for two objects with all the annotations that one can have.
const maxWatchdogReview = 1 << 20

// A Watchdog answers the watchdog's webhook entry. It writes the time into the install's Lease, which proves to
// every replica that the API server can reach one. Into a dry run of the Deployment it writes how the server is.
type Watchdog struct {
	// Report is for a server that has no Lease, and TakeOver for one that has.
	Report   func() health.Report
	TakeOver func(context.Context)
}

func (d Watchdog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := d.answer(r.Context(), http.MaxBytesReader(w, r.Body, maxWatchdogReview))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// A kept connection would go on working when the Service no longer leads anywhere.
	w.Header().Set("Connection", "close")
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply)
}

func (d Watchdog) answer(ctx context.Context, body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	request, err := review.Decode(string(text))
	if err != nil {
		return nil, err
	}
	switch object, kind := request.Object, request.Kind.Kind; {
	case object == nil:
	case kind == "Lease":
		err = object.Set(time.Now().UTC().Format(time.RFC3339Nano), "metadata", "annotations", health.StampAnnotation)
	case kind == "Deployment" && request.DryRun() && d.Report != nil && object.Get("metadata", "annotations", health.ReportAnnotation) != nil:
		err = object.Set(d.Report().JSON(), "metadata", "annotations", health.ReportAnnotation)
	case kind == "Deployment" && !request.DryRun() && d.TakeOver != nil:
		d.TakeOver(ctx)
	}
	response := review.Response{UID: request.UID}
	response.Allow(request.Object.Patch())
	return response.Encode(), err
}
