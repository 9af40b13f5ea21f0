package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/usher/usher/internal/kube/review"
)

// An intake is a body that has been read, and the memory that is set aside for it.
type intake struct {
	source io.Reader
	// deadline is when the caller stops waiting. Before it, the review stops waiting for memory, and then its rules are stopped.
	waitUntil, judgeUntil, deadline time.Time
	body                            string
	// overLimit is the denial for a body that had to be shortened.
	overLimit  string
	ordinary   bool
	text, work share
}

// newIntake leaves time for a retry, which may go to a replica that takes it for a first try:
// of 10 s, 2 for the wait, 1 before the retry, and two thirds for its rules.
func newIntake(source io.Reader, start, deadline time.Time) *intake {
	left := deadline.Sub(start)
	return &intake{source: source, waitUntil: start.Add(left / 5), judgeUntil: start.Add(left * 2 / 3), deadline: deadline}
}

func (in *intake) release() {
	// The collector lets the heap grow to twice what a review held. If that is more than the lane
	// has, the next review must not land on top of it.
	if 2*in.work.size > largestWork {
		runtime.GC()
	}
	in.work.release()
	in.text.release()
}

// takeIn reads the body once there is memory for it, and waits for the memory to work on it.
func (h *handler) takeIn(ctx context.Context, r *http.Request, x *exchange, in *intake) *refusal {
	size := int(r.ContentLength)
	if size < 0 || size > maxBody {
		size = maxBody
	}
	var ok bool
	if in.text, ok = h.bodies.laneFor(size).take(ctx, size, in.waitUntil); !ok {
		return h.withoutRoom(ctx, in.source, size > ordinaryBody, x, in)
	}
	if err := h.read(r, in); err != nil {
		return unreadable(err)
	}
	work := workFor(in.body)
	in.ordinary = len(in.body) <= ordinaryBody && work <= ordinaryWork
	lane := h.work.laneFor(work)
	if in.work, ok = lane.takeNow(work); ok {
		return nil
	}
	// A short body can be costly. While it waits, it must not fill the lane of ordinary bodies.
	if in.ordinary || len(in.body) > ordinaryBody || in.text.moveTo(h.bodies.last()) {
		if in.work, ok = lane.take(ctx, work, in.waitUntil); ok {
			return nil
		}
	}
	return h.withoutRoom(ctx, strings.NewReader(in.body), !in.ordinary, x, in)
}

// read keeps the body as a string, so that documents can share it without a copy.
func (h *handler) read(r *http.Request, in *intake) (err error) {
	var body strings.Builder
	if r.ContentLength <= maxBody {
		body.Grow(max(int(r.ContentLength), 0))
		buffer := h.buffers.Get().(*[16 * kib]byte)
		defer h.buffers.Put(buffer)
		_, err = io.CopyBuffer(&body, io.LimitReader(in.source, maxBody+1), buffer[:])
		if in.body = body.String(); err != nil {
			return err
		}
		if len(in.body) <= maxBody {
			_ = r.Body.Close() // or net/http tries to read more before it replies
			return nil
		}
	}
	in.overLimit = fmt.Sprintf("the object is too large to be judged: its review is larger than %d MiB", maxBody/mib)
	in.body, err = review.Shorten(io.MultiReader(strings.NewReader(in.body), in.source))
	return err
}

// withoutRoom is for a review that got no memory in time. It is told to try again. But under
// failurePolicy Ignore, whoever sends many large reviews could then have one admitted unjudged.
// So there a large review is shortened, one at a time, and counts as over a limit.
func (h *handler) withoutRoom(ctx context.Context, body io.Reader, large bool, x *exchange, in *intake) *refusal {
	var ok bool
	if large && x.failsOpen() {
		in.work, ok = h.lastResort.take(ctx, 1, in.judgeUntil)
	}
	if !ok {
		in.body = ""
		in.release()
		return busy(body)
	}
	in.overLimit = "the object is too large to be judged now: the memory for reviews of its size is in use, so try again"
	var err error
	if in.body, err = review.Shorten(body); err != nil {
		return unreadable(err)
	}
	return nil
}

func busy(body io.Reader) *refusal {
	// Unread, the body would end in a reset, which the API server does not retry.
	_, _ = io.Copy(io.Discard, body)
	return refuse(http.StatusTooManyRequests, "too many reviews of this size are in flight: try again")
}

func unreadable(err error) *refusal {
	if errors.Is(err, review.ErrTooLong) {
		return &refusal{http.StatusRequestEntityTooLarge, err}
	}
	return refuse(http.StatusBadRequest, "the body could not be read whole and in time: %w", err)
}
