package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/engine/apiserver"
	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/podview"
	"github.com/usher/usher/internal/kube/target"
)

// rulesListed keeps a large policy from burying the journey.
const rulesListed = 20

// notCalled accounts for the rules that had no turn.
func (j *journey) notCalled(o *apiserver.Outcome) {
	var notes []string
	accounted := map[string]bool{}
	for _, u := range o.Unselected {
		accounted[u.Webhook] = true
		if u.OfObject {
			notes = append(notes, fmt.Sprintf("every rule of %s: the labels of the %s fail the objectSelector term %q", u.Webhook, o.Request.Kind.Kind, u.Term))
		} else {
			notes = append(notes, fmt.Sprintf("every rule of %s: the namespace %s fails the selector term %q", u.Webhook, o.Request.Namespace, u.Term))
		}
	}
	for _, pod := range o.Pods {
		for _, u := range pod.Unselected {
			if u.OfObject {
				accounted[u.Webhook] = true
				notes = append(notes, fmt.Sprintf("every rule of %s: the labels of its Pods%s fail the objectSelector term %q", u.Webhook, from(pod), u.Term))
			}
		}
	}
	ran := map[string]bool{}
	for _, step := range withPods(o) {
		for _, e := range step.Events {
			ran[name(e)] = true
		}
	}
	for _, webhook := range j.model.Table.Webhooks() {
		for _, route := range webhook.Routes {
			if rule := dispatch.RuleName(webhook.Name, route.Name); !ran[rule] && !accounted[webhook.Name] {
				notes = append(notes, rule+": "+whyNotCalled(o, route))
			}
		}
	}
	if len(notes) > rulesListed+1 {
		notes = append(notes[:rulesListed], fmt.Sprintf("and %d more", len(notes)-rulesListed))
	}
	j.notes("Rules that were not called", notes)
}

func whyNotCalled(o *apiserver.Outcome, route dispatch.Route) string {
	req := o.Request
	var kinds []string
	for _, t := range route.Targets {
		sameKind := t.Covers(req.Kind.Group, req.Kind.Kind) && t.Subresource == req.Subresource && (!t.IsWildcard() || req.Namespaced())
		switch {
		case sameKind && !t.Operations.Has(req.Operation):
			return fmt.Sprintf("it is for %s, not %s", t.Operations, req.Operation)
		case sameKind && t.Version != target.AnyVersion && t.Version != req.Kind.Version:
			return fmt.Sprintf("it is for version %s, not %s", t.Version, req.Kind.Version)
		case sameKind && !t.IsWildcard() && t.Resource != req.Resource.Resource:
			return fmt.Sprintf("it is registered for the resource %s, not %s", t.Resource, req.Resource.Resource)
		case sameKind, t.Covers("", "Pod") && t.Subresource == "" && t.Operations.Has(target.Create) && podview.IsWorkload(o.Final) && o.Final.Object != nil:
			return "admission ended before its turn"
		}
		kind := strings.TrimSuffix(t.Kind+"/"+t.Subresource, "/")
		if t.IsWildcard() {
			if kind = t.String(); t.Subresource == "" && t.InGroup(req.Kind.Group) {
				kind += " (which leaves out subresources, cluster-scoped kinds, Leases, Events, Bindings and reviews)"
			}
		}
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return "it is for " + strings.Join(kinds, ", ")
}
