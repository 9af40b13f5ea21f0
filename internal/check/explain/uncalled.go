package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/check/apiserver"
	"github.com/usher/usher/internal/dispatch"
	"github.com/usher/usher/internal/podview"
	"github.com/usher/usher/internal/target"
)

// rulesListed keeps a large policy from burying the journey.
const rulesListed = 20

// notCalled accounts for the rules that had no turn.
func (j *journey) notCalled(o *apiserver.Outcome) {
	var notes []string
	accounted := map[string]bool{}
	for _, u := range o.Unselected {
		accounted[u.Webhook] = true
		notes = append(notes, fmt.Sprintf("every rule of %s: the namespace %s fails the selector term %q", u.Webhook, o.Request.Namespace, u.Term))
	}
	ran := map[string]bool{}
	for step := o; step != nil; step = step.Pod {
		for _, e := range step.Events {
			ran[name(e)] = true
		}
	}
	for _, webhook := range j.table.Webhooks() {
		for _, route := range webhook.Routes {
			if rule := apiserver.RuleName(webhook.Name, route.Name); !ran[rule] && !accounted[webhook.Name] {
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
		sameKind := t.Is(req.Kind.Group, req.Kind.Kind) && t.Subresource == req.Subresource
		switch {
		case sameKind && !t.Operations.Has(req.Operation):
			return fmt.Sprintf("it is for %s, not %s", t.Operations, req.Operation)
		case sameKind && t.Version != target.AnyVersion && t.Version != req.Kind.Version:
			return fmt.Sprintf("it is for version %s, not %s", t.Version, req.Kind.Version)
		case sameKind && t.Resource != req.Resource.Resource:
			return fmt.Sprintf("it is registered for the resource %s, not %s", t.Resource, req.Resource.Resource)
		case sameKind, t.Is("", "Pod") && t.Subresource == "" && t.Operations.Has(target.Create) && podview.IsWorkload(req.Kind) && o.Object != nil:
			return "admission ended before its turn"
		}
		if kind := strings.TrimSuffix(t.Kind+"/"+t.Subresource, "/"); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return "it is for " + strings.Join(kinds, ", ")
}
