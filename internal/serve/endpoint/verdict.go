package endpoint

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/lookup"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

const (
	// maxPatch is ten times the largest object that etcd stores.
	maxPatch = 16 * mib
	// A shorter body cannot hold both a key long enough and items enough to pass maxPatch by much.
	harmlessBody = 16 * kib
)

// A verdict is what one run of the routes came to. Its result is never nil.
type verdict struct {
	result   *dispatch.Result
	response *review.Response
	// overLimit is the denial for a limit that the run met, in place of a response.
	overLimit string
	// starved says that a look-up got no memory in time.
	starved bool
	err     error
}

// A trial is a request with the routes that are to judge it.
type trial struct {
	model   apiserver.Model
	options dispatch.Options
	phase   dispatch.Phase
	webhook string
	request *review.Request
	length  int
	others  lookupShare
}

// decide never lets the object turn a verdict into a failed call, which failurePolicy Ignore
// would admit. If the run meets a limit, a second run lets the routes that select the request deny it.
func (t *trial) decide(ctx context.Context, in *intake) verdict {
	var v verdict
	first := t.afresh()
	// If a Go handler is late for an ordinary object, that is the failure that failurePolicy is for.
	if t.request.OverLimit != "" || in.ordinary && t.model.Table.HasGoHandlers() {
		v = first.runUntil(ctx, in.deadline)
	} else {
		v = first.runInTime(ctx, in)
	}
	if v.overLimit == "" {
		return v
	}
	t.request.OverLimit = v.overLimit
	return t.afresh().runUntil(ctx, in.deadline)
}

// afresh returns a copy for one run.
func (t *trial) afresh() *trial {
	fresh := *t
	fresh.request = t.request.Clone()
	return &fresh
}

func (t *trial) runUntil(ctx context.Context, end time.Time) verdict {
	ctx, cancel := context.WithDeadline(ctx, end)
	defer cancel()
	return t.run(ctx)
}

func (t *trial) run(ctx context.Context) (v verdict) {
	req := t.request
	stored := req.Object.Clone()
	t.options.Memory = &lookup.Memory{Room: t.others.grow}
	defer t.others.release()
	v.result, v.err = t.model.Review(ctx, t.phase, t.webhook, req, t.options)
	if v.starved = t.others.starved; v.err != nil {
		return v
	}
	// With an edit, a spared update would ask for more than letting go, and be denied.
	if req.Spared || req.OverLimit != "" {
		req.Object = nil
	}
	if v.result.Denied() || t.length <= harmlessBody || pathBytes(req.Object, stored, 0) <= maxPatch {
		if v.response = v.result.Response(req); len(v.response.Patch) <= maxPatch {
			return v
		}
	}
	return verdict{result: v.result, overLimit: fmt.Sprintf("the object is too large to be changed: its patch would be larger than %d MiB", maxPatch/mib)}
}

// runInTime stops early. The API server rounds its timeout up, and a second run needs time too.
func (t *trial) runInTime(ctx context.Context, in *intake) (v verdict) {
	allowed := time.Until(in.judgeUntil)
	early, cancel := context.WithDeadline(ctx, in.judgeUntil)
	defer cancel()
	if in.ordinary {
		v = t.run(early)
	} else {
		v = t.runAside(early, in)
	}
	if v.err != nil && ctx.Err() == nil && time.Now().Before(in.deadline) && errors.Is(early.Err(), context.DeadlineExceeded) {
		v.overLimit = fmt.Sprintf("the object takes too long to be judged: it passed the time limit of %s", allowed.Round(10*time.Millisecond))
	}
	return v
}

// runAside returns when ctx ends, even if a route does not. Such a route keeps the request's
// memory until it is done.
func (t *trial) runAside(ctx context.Context, in *intake) verdict {
	done := make(chan verdict, 1)
	go func() {
		defer func() {
			if recover() != nil {
				done <- verdict{result: &dispatch.Result{}, err: &dispatch.HandlerError{Err: errors.New("panic"), Stack: debug.Stack()}}
			}
		}()
		done <- t.run(ctx)
	}()
	select {
	case v := <-done:
		return v
	case <-ctx.Done():
		held := *in
		in.text, in.work = share{}, share{}
		go func() {
			<-done
			held.release()
		}()
		return verdict{result: &dispatch.Result{}, err: ctx.Err()}
	}
}

// pathBytes estimates the bytes that the paths in a patch will take, without writing it.
// They are a product: one long key may stand above many edited items.
func pathBytes(now, was *patch.Document, pathLength int) (total int) {
	switch {
	case now.Edits() == 0:
		return 0
	case now.Kind() != was.Kind() || !now.IsCollection():
		return pathLength // it is written whole
	}
	own := now.Edits()
	visit := func(child, old *patch.Document, nameLength int) {
		own -= child.Edits()
		total += pathBytes(child, old, pathLength+1+nameLength)
	}
	for name, member := range now.Members() {
		visit(member, was.Get(name), len(name))
	}
	for i, item := range now.Items() {
		visit(item, was.Index(i), 1)
	}
	return total + pathLength*max(own, now.Len()-was.Len(), was.Len()-now.Len())
}
