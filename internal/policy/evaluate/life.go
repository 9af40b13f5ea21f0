package evaluate

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/fixed"
	"github.com/usher/usher/internal/kube/labelselector"
	"github.com/usher/usher/internal/kube/ownership"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/policy/tree"
)

// restoredIn returns the fixed fields that the rule writes, if the request is an update that it gets only for them.
func (r *rule) restoredIn(req *review.Request) [][]string {
	for _, door := range r.restores {
		if req.Operation == target.Update && req.Subresource == "" && door.Is(req.Kind.Group, req.Kind.Kind) {
			return door.Fields
		}
	}
	return nil
}

// restore puts back what the rule wrote when the object was created. It has no findings: the update is not the rule's to judge.
func (r *rule) restore(ctx context.Context, call *dispatch.Call, paths [][]string) error {
	call.Skip("on UPDATE it only puts back a fixed field")
	if call.OverLimit != "" {
		return nil
	}
	p := r.edit(ctx, call, call.Object.Clone(), dispatch.Deny)
	defer p.retire()
	if p.err != nil {
		return p.err
	}
	update := fixed.Update{Kind: call.Kind, Stored: call.OldObject, Sent: call.Object, Now: call.Object}
	return update.TakeRestored(p.object, paths, r.restorer)
}

// judgeSelector reports the labels that the rule would write on a workload's Pods, and that their selector keeps as they are.
func (r *rule) judgeSelector(ctx context.Context, call *dispatch.Call) error {
	selector := ownership.SelectorIn(call.Object, call.Request)
	if selector.Len() == 0 || call.Change() != review.Anything {
		return nil
	}
	if call.OverLimit != "" {
		if r.action == dispatch.Deny {
			call.Report(dispatch.Finding{Message: call.OverLimit})
		}
		return nil
	}
	pod, err := call.FuturePod(ctx)
	if err != nil || pod == nil || !call.Selects(pod) {
		return err
	}
	creation := *call
	if creation.Request, err = podview.Creation(call.Request); err != nil {
		return err
	}
	creation.Object, creation.Predicted, creation.Trace = pod, true, false
	creation.Guard = podview.GuardFor(creation.Request)
	template, _ := podview.PathIn(call.Request)
	for _, action := range [...]dispatch.Action{dispatch.Deny, dispatch.Warn, dispatch.Audit} {
		p := r.edit(ctx, &creation, pod.Clone(), action)
		unmet := labelselector.Unmet(selector, p.object.Get("metadata", "labels"))
		if unmet != nil && action == dispatch.Deny { // a later mutation may write the label back
			final, err := call.WithoutOwner(ctx, creation.Request)
			if err != nil {
				return err
			}
			still := labelselector.Unmet(selector, final.Get("metadata", "labels"))
			unmet = slices.DeleteFunc(unmet, func(key string) bool { return !slices.Contains(still, key) })
		}
		for _, key := range unmet {
			label := []string{"metadata", "labels", key}
			if !p.object.Get(label...).Equal(pod.Get(label...)) && !ownership.IsControllersOwn(podview.Targets()[0], label) {
				f := call.Defeated(ctx, slices.Concat(template, label))
				f.Action, f.Advice = max(f.Action, action), r.advice
				call.Report(f)
			}
		}
		if p.err != nil || !slices.Contains(p.selected[action+1:tree.Exempt], true) {
			return p.err
		}
	}
	return nil
}
