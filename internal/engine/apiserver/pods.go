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

// preparePods plays a workload's controller, as far as the validation of a Pod from each template.
func (s *Server) preparePods(ctx context.Context, c *chain) (pods []*chain, _ error) {
	if c.Denied() || c.Final.Object == nil || c.Request.Subresource != "" || s.client != nil {
		return nil, nil
	}
	templates, _ := podview.Templates(c.Final)
	for _, template := range templates {
		req, err := podview.Creation(template)
		if err != nil {
			return nil, err
		}
		if req == nil {
			continue
		}
		pod := s.chain(req, false)
		pod.options.Predicted, pod.object.Defaulted = true, c.object.Defaulted
		pod.object.Edits = c.object.Edits.Within(func(object *patch.Document) *patch.Document { return podview.At(object, template) })
		if pod.Inherited = slices.Clip(pod.object.Edits); c.Final.Name == "" {
			pod.run(builtin.NameAfter(c.Final.Object))
		}
		if err := pod.prepare(ctx); err != nil {
			return nil, err
		}
		pods = append(pods, pod)
	}
	return pods, nil
}

// playedPods saves a webhook the prediction of a Pod that has been played already.
type playedPods struct {
	Model
	pods []*chain
}

// FuturePod gives the played Pod only if it went the way that the webhook would foresee.
func (p playedPods) FuturePod(ctx context.Context, webhook *dispatch.Webhook, workload *review.Request, options dispatch.Options) (*patch.Document, []dispatch.Finding, error) {
	for _, pod := range p.pods {
		if podview.SameTemplate(pod.Request.Workload, workload) && !pod.Denied() && !pod.object.UsedCluster &&
			slices.Equal(pod.mutators, p.Table.MutatorsBeside(webhook, pod.Request)) && pod.annotated == p.Table.AnnotatesBeside(webhook, workload.Namespace) {
			return pod.Final.Object, nil, nil
		}
	}
	return p.Model.FuturePod(ctx, webhook, workload, options)
}

// hearFromPods tells a workload what befell its Pods, but for the rules that have spoken of a template.
func (o *Outcome) hearFromPods() {
	if o.Pods == nil {
		return
	}
	spoken := map[string]bool{}
	for _, f := range o.Findings {
		spoken[dispatch.RuleName(f.Webhook, f.Rule)] = f.Webhook != ""
	}
	for _, pod := range o.Pods {
		o.Assumed = o.Assumed || pod.Assumed
		o.Unselected = merge(o.Unselected, slices.DeleteFunc(slices.Clone(pod.Unselected), func(u Unselected) bool { return u.OfObject })...)
		o.Caveats, o.Conditional = merge(o.Caveats, pod.Caveats...), merge(o.Conditional, pod.Conditional...)
		var news []dispatch.Finding
		for _, f := range pod.Findings {
			if !spoken[dispatch.RuleName(f.Webhook, f.Rule)] {
				news = append(news, ofTemplate(f, pod.Request.Workload))
			}
		}
		o.Findings = merge(o.Findings, news...)
	}
}
