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
	"github.com/usher/usher/internal/policy/terms"
)

// Restore puts back the fixed fields that the rule wrote when the object was created. It has no findings: the update is not the rule's to judge.
func (r *Rule) Restore(ctx context.Context, call *dispatch.Call, paths [][]string) error {
	call.Restorer = r.restorer
	call.Skip("on UPDATE it only puts back a fixed field")
	if call.OverLimit != "" {
		return nil
	}
	p := r.edit(ctx, call, call.Object.Clone(), terms.Enforce)
	if p.err != nil {
		return p.err
	}
	update := fixed.Update{Kind: call.Kind, Stored: call.OldObject, Sent: call.Object, Now: call.Object}
	return update.TakeRestored(p.object, paths, r.restorer)
}

// JudgeSelector reports the labels that the rule would write on a workload's Pods, and that their selector keeps as they are.
func (r *Rule) JudgeSelector(ctx context.Context, call *dispatch.Call) error {
	selector := ownership.SelectorIn(call.Object, call.Request)
	if selector.Len() == 0 || call.Change() != review.Anything {
		return nil
	}
	if call.OverLimit != "" {
		if r.Action == terms.Enforce {
			call.Report(dispatch.Finding{Message: call.OverLimit})
		}
		return nil
	}
	pod, err := call.FuturePod(ctx)
	if err != nil || pod == nil || !call.Selects(pod) || !slices.ContainsFunc(labelselector.Keys(selector), r.WritesLabel) {
		return err
	}
	creation := *call
	if creation.Request, err = podview.Creation(call.Request); err != nil {
		return err
	}
	creation.Object, creation.Predicted, creation.Trace = pod, true, false
	creation.Guard = podview.GuardFor(creation.Request)
	for _, action := range [...]terms.Action{terms.Enforce, terms.Warn, terms.Audit} {
		p := r.edit(ctx, &creation, pod.Clone(), action)
		unmet := labelselector.Unmet(selector, p.object.Get("metadata", "labels"))
		if unmet != nil && action == terms.Enforce { // a later mutation may write the label back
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
				f := call.Defeated(ctx, label)
				f.Action, f.Advice = max(f.Action, reported(action)), r.Advice
				call.Report(f)
			}
		}
		if p.err != nil || !slices.Contains(p.selected[action+1:terms.Exempt], true) {
			return p.err
		}
	}
	return nil
}
