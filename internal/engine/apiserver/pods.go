package apiserver

import (
	"context"
	"slices"

	"github.com/usher/usher/internal/engine/apiserver/builtin"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/text/patch"
)

// preparePod plays a workload's controller, as far as the Pod's validation. It returns nil if there will be no Pod.
func (s *Server) preparePod(ctx context.Context, c *chain) (*chain, error) {
	if c.Denied() || c.Final.Object == nil || c.Request.Subresource != "" || s.client != nil {
		return nil, nil
	}
	req, err := podview.Creation(c.Final)
	if err != nil || req == nil {
		return nil, err
	}
	pod := s.chain(req, false)
	pod.options.Predicted, pod.object.Defaulted = true, c.object.Defaulted
	template, _ := podview.PathIn(c.Final)
	pod.object.Edits = c.object.Edits.Within(template)
	if pod.Inherited = slices.Clip(pod.object.Edits); c.Final.Name == "" {
		pod.run(builtin.NameAfter(c.Final.Object))
	}
	return pod, pod.prepare(ctx)
}

// playedPod saves a webhook the prediction of a Pod that has been played already.
type playedPod struct {
	Model
	pod *chain
	// template is the path from which a custom workload's Pod was made.
	template string
}

// FuturePod gives the played Pod only if it went the way that the webhook would foresee.
func (p playedPod) FuturePod(ctx context.Context, webhook *dispatch.Webhook, workload *review.Request, options dispatch.Options) (*patch.Document, []dispatch.Finding, error) {
	if p.template != workload.Template || p.pod.Denied() || p.pod.object.UsedCluster || !slices.Equal(p.pod.mutators, p.Table.MutatorsBeside(webhook, p.pod.Request)) {
		return p.Model.FuturePod(ctx, webhook, workload, options)
	}
	return p.pod.Final.Object, nil, nil
}

// addPod tells a workload what befell its Pod, but for the rules that have spoken of the template.
func (o *Outcome) addPod(pod *Outcome) {
	o.Pod, o.Assumed = pod, o.Assumed || pod.Assumed
	o.Unselected = merge(o.Unselected, slices.DeleteFunc(slices.Clone(pod.Unselected), func(u Unselected) bool { return u.OfObject })...)
	o.Caveats, o.Conditional = merge(o.Caveats, pod.Caveats...), merge(o.Conditional, pod.Conditional...)
	spoken := map[string]bool{}
	for _, f := range o.Findings {
		spoken[RuleName(f.Webhook, f.Rule)] = f.Webhook != ""
	}
	var news []dispatch.Finding
	for _, f := range pod.Findings {
		if !spoken[RuleName(f.Webhook, f.Rule)] {
			news = append(news, ofTemplate(f, o.Final))
		}
	}
	o.Findings = merge(o.Findings, news...)
}
