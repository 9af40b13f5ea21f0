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
	"github.com/usher/usher/internal/text/patch"
)

// hook is a webhook's registration.
type hook struct {
	entries   [2][]dispatch.Entry // by phase
	selector  labels.Requirements
	foresight string
	// inSystem has the entries for each of the system namespaces.
	inSystem map[string]*hook
}

// installed returns the registration that an install in ownNamespace has.
func installed(webhook *dispatch.Webhook, ownNamespace string) (hook, error) {
	h, err := newHook(webhook, webhook.RegisteredSelector(ownNamespace), webhook.Entries)
	if err != nil {
		return h, err
	}
	system, err := newHook(webhook, webhook.SystemSelector(ownNamespace), func(phase dispatch.Phase) []dispatch.Entry { return webhook.SystemEntries(phase, ownNamespace) })
	h.inSystem = map[string]*hook{}
	for _, namespace := range webhook.SystemNamespaces(ownNamespace) {
		h.inSystem[namespace] = &system
	}
	return h, err
}

// hookFor returns the registration by which a request would reach a webhook, and whether that is the one for the system namespaces.
func (s *Server) hookFor(phase dispatch.Phase, webhook *dispatch.Webhook, req *review.Request) (h hook, system bool) {
	h = s.hooks[webhook]
	if other := h.inSystem[req.Namespace]; other != nil && slices.ContainsFunc(other.entries[phase], func(e dispatch.Entry) bool {
		covered, version := covers(e, req)
		return (covered || version != "") && conditionsHold(e, req)
	}) {
		return *other, true
	}
	return h, false
}

func newHook(webhook *dispatch.Webhook, namespaces *metav1.LabelSelector, entries func(dispatch.Phase) []dispatch.Entry) (h hook, err error) {
	selector, err := metav1.LabelSelectorAsSelector(namespaces)
	if err != nil {
		return h, fmt.Errorf("the namespaceSelector of %s: %w", webhook.Name, err)
	}
	h.selector, _ = selector.Requirements()
	h.foresight = foresightOf(webhook)
	for phase := range h.entries {
		h.entries[phase] = entries(dispatch.Phase(phase))
	}
	return h, nil
}

// selects reports whether the webhook is called for the request as it now stands, and notes in o why not.
func (s *Server) selects(phase dispatch.Phase, webhook *dispatch.Webhook, req *review.Request, o *Outcome) bool {
	h, _ := s.hookFor(phase, webhook, req)
	called, converted := s.client != nil, false
	for _, entry := range h.entries[phase] {
		switch covered, version := covers(entry, req); {
		case !covered && version == "", !conditionsHold(entry, req):
		case covered:
			called = true
		default:
			kind := s.conversionOf(req.Kind)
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

func (s *Server) coversNamespace(webhook *dispatch.Webhook, req *review.Request) bool {
	term, _ := s.rejection(s.hooks[webhook], req)
	return term == ""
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
