package apiserver

import (
	"fmt"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/usher/usher/internal/engine/dispatch"
	"github.com/usher/usher/internal/kube/review"
	"github.com/usher/usher/internal/kube/target"
	"github.com/usher/usher/internal/kube/wellknown"
	"github.com/usher/usher/patch"
)

// hook is a webhook's registration.
type hook struct {
	entries   [2][]dispatch.Entry // by phase
	selector  labels.Requirements
	foresight string
}

func newHook(webhook *dispatch.Webhook, namespaces *metav1.LabelSelector) (h hook, err error) {
	selector, err := metav1.LabelSelectorAsSelector(namespaces)
	if err != nil {
		return h, fmt.Errorf("the namespaceSelector of %s: %w", webhook.Name, err)
	}
	h.selector, _ = selector.Requirements()
	h.foresight = foresightOf(webhook)
	for phase := range h.entries {
		h.entries[phase] = webhook.Entries(dispatch.Phase(phase))
	}
	return h, nil
}

// selects reports whether the webhook is called for the request as it now stands, and notes in o why not.
func (s *Server) selects(phase dispatch.Phase, webhook *dispatch.Webhook, req *review.Request, o *Outcome) bool {
	h, called, converted := s.hooks[webhook], s.client != nil, false
	for _, entry := range h.entries[phase] {
		switch covered, version := covers(entry, req); {
		case !covered && version == "", !conditionsHold(entry, req):
		case covered:
			called = true
		default:
			kind := s.conversionOf(req)
			called, converted = called || kind != nil && versionFor(entry, kind, req) != "", s.client == nil
		}
	}
	if !called && !converted {
		return false
	}
	term, assumed := s.rejection(h, req)
	if o.Assumed = o.Assumed || assumed; term != "" {
		o.Unselected = merge(o.Unselected, Unselected{Webhook: webhook.Name, Term: term})
		return false
	}
	if !s.model.selects(phase, webhook, req, o) {
		return false
	}
	if converted {
		s.noteUnconverted(phase, webhook, req, o)
	}
	if called && len(webhook.MatchConditions) > 0 {
		o.Caveats = merge(o.Caveats, fmt.Sprintf("the matchConditions of %q count as met: only a cluster can evaluate them", webhook.Name))
		o.Conditional = merge(o.Conditional, webhook.Name)
	}
	return called
}

// conditionsHold takes those that a user wrote as met.
func conditionsHold(entry dispatch.Entry, req *review.Request) bool {
	return !slices.ContainsFunc(entry.Conditions, func(c dispatch.Condition) bool { return c.Holds != nil && !c.Holds(req) })
}

func namespaceLabels(namespace *patch.Document) labels.Set {
	set := labels.Set{}
	for key, value := range namespace.Get("metadata", "labels").Members() {
		set[key] = value.Text()
	}
	set[wellknown.NamespaceNameLabel] = namespace.Get("metadata", "name").Text()
	return set
}

// covers reports whether the entry is registered for the request. If it is, but
// only in another version, that version is returned instead.
func covers(entry dispatch.Entry, req *review.Request) (covered bool, otherVersion string) {
	if req.Resource.Group == registration.GroupName {
		return false, "" // never sent to webhooks, so that a broken one can be removed
	}
	for _, rule := range entry.Rules {
		if !hasResource(rule.Rule, req) || !slices.Contains(rule.Operations, registration.OperationType(req.Operation.String())) {
			continue
		}
		if otherVersion = rule.APIVersions[0]; otherVersion == req.Resource.Version || otherVersion == target.AnyVersion {
			return true, ""
		}
	}
	return false, otherVersion
}

func hasResource(rule registration.Rule, req *review.Request) bool {
	has := func(resource string) bool {
		if req.Subresource != "" {
			resource += "/" + req.Subresource
		}
		return slices.Contains(rule.Resources, resource)
	}
	group := rule.APIGroups[0]
	return (group == req.Resource.Group || group == target.Any) &&
		(has(req.Resource.Resource) || has(target.Any) && req.Namespaced() && !target.IsSpared(req.Resource.Group, req.Resource.Resource))
}

// rejection returns the term of the hook's selector that the request's
// namespace fails, if any. Of a namespace that was not learned only the name is
// known, and terms on other labels are assumed to hold.
func (s *Server) rejection(h hook, req *review.Request) (term string, assumed bool) {
	set, known := s.namespaces[req.Namespace]
	switch {
	case req.Kind.Group == "" && req.Kind.Kind == "Namespace" && req.Subresource == "":
		set, known = namespaceLabels(req.Subject()), true
	case req.Namespace == "":
		return "", false
	case !known:
		set = labels.Set{wellknown.NamespaceNameLabel: req.Namespace}
	}
	for i := range h.selector {
		if requirement := &h.selector[i]; !known && requirement.Key() != wellknown.NamespaceNameLabel {
			assumed = true
		} else if !requirement.Matches(set) {
			return requirement.String(), false
		}
	}
	return "", assumed
}
