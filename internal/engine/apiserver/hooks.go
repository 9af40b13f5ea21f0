package apiserver

import (
	"fmt"
	"slices"
	"strings"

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
	entries  [2][]dispatch.Entry // by phase
	selector labels.Requirements
}

func newHook(webhook *dispatch.Webhook, ownNamespace string) (h hook, err error) {
	selector, err := metav1.LabelSelectorAsSelector(webhook.RegisteredSelector(ownNamespace))
	if err != nil {
		return h, err
	}
	h.selector, _ = selector.Requirements()
	for phase := range h.entries {
		// The entries for other versions get converted objects. They are called only for a kind that the program converts.
		h.entries[phase] = slices.DeleteFunc(webhook.Entries(dispatch.Phase(phase)), func(e dispatch.Entry) bool { return e.Version != "" })
	}
	return h, nil
}

// selects reports whether the webhook is called for the request as it now stands, and notes in o why not.
func (s *Server) selects(phase dispatch.Phase, webhook *dispatch.Webhook, req *review.Request, o *Outcome) bool {
	h, called, converted := s.hooks[webhook], s.client != nil, s.conversionOf(req)
	for _, entry := range h.entries[phase] {
		covered, version := covers(entry, req)
		if converted != nil && versionFor(entry, converted, req) != "" {
			covered = true
		} else if version != "" {
			r := req.Resource
			o.Caveats = merge(o.Caveats, fmt.Sprintf("%s in %s were not checked by the rules for %s: only a cluster can convert them",
				strings.TrimSuffix(r.Resource+"."+r.Group, "."), r.Version, version))
		}
		called = called || covered && conditionsHold(entry, req)
	}
	if !called {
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
	if len(webhook.MatchConditions) > 0 {
		o.Caveats = merge(o.Caveats, fmt.Sprintf("the matchConditions of %q count as met: only a cluster can evaluate them", webhook.Name))
		o.Conditional = merge(o.Conditional, webhook.Name)
	}
	return true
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
